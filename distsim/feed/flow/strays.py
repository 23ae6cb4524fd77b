"""Bodies that fall past every wall. Left alone, they would speed up and slow the run without end."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from distsim.bodies.model import Model
from distsim.bodies.state import Bodies
from distsim.feed.flow import pace
from distsim.feed.flow.zones import Rows, Zone, upwards
from distsim.fields import BodyTable
from distsim.scene import PlaneWall, Wall
from distsim.scene.geometry.space import Floats, Space, dot

LOST = "lost"  # The name in their events.
LOOK_EVERY = 16  # steps

# They are followed a long way, so that a deliberate free fall is not cut short.
_LEAST_DROP = 50.0  # m
_DROP_IN_HEIGHTS = 10
_LEVEL = 1e-9  # A plane's normal is vertical or horizontal to within this.


@dataclass
class Losses:
    falling: int = 0  # At the last look.
    removed: int = 0


class Strays:
    def __init__(self, model: Model, bodies: Bodies) -> None:
        self._model, self._bodies, self._scene = model, bodies, model.scene
        self._up = upwards(model.scene)
        self._spans: dict[int, tuple[float, float]] = {}
        self.losses = Losses()

    def take(self, now: float, gone: Rows) -> tuple[BodyTable, Rows]:
        """Collective: as `Drain.take`."""
        self.losses.falling = 0
        span = self._span(now)
        if span is not None:
            self.losses.falling = self._zone.count_fallen(span[0])
        if span is None or not self.losses.falling:
            return BodyTable.zeros(), gone[:0]
        candidates = self._zone.inside(
            span[0] - max(_LEAST_DROP, _DROP_IN_HEIGHTS * (span[1] - span[0])), gone
        )
        lost = self._zone.gather(candidates, len(candidates.rows))
        self.losses.falling = max(self.losses.falling - len(lost), 0)
        self.losses.removed += len(lost)
        return lost, candidates.rows

    def notes(self) -> list[str]:
        falling, removed = self.losses.falling, self.losses.removed
        if not falling + removed:
            return []
        count = f"{falling + removed:,} bod{'ies' if falling + removed > 1 else 'y'}"
        return [
            f"{count} left the scene by falling past every wall: {falling:,} still falling, and {removed:,} "
            f'removed far below, as "{LOST}" in the events. Close the gap, or add an outlet with `below`.'
        ]

    @cached_property
    def _zone(self) -> Zone:
        return Zone(self._model, self._bodies, None)

    def _span(self, now: float) -> tuple[float, float] | None:
        """The least and greatest height of the plant, or None if nothing can fall past it."""
        scene, up = self._scene, self._up
        if up is None or not (scene.walls or scene.inlets) or self._is_caught(up, now):
            return None
        heights = [height for index in range(len(scene.walls)) for height in self._wall_span(index, up, now)]
        regions = [inlet.region for inlet in scene.inlets]
        for region in regions + [outlet.region for outlet in scene.outlets if outlet.region]:
            space = Space.of(region)
            reach = float(dot(np.abs(dot(space.axes, up)), space.half))
            heights += [float(dot(space.centre, up)) + side * reach for side in (-1, 1)]
        heights += [
            float(dot(np.array(body.centre_of_mass), up)) - body.bounding_radius
            for body in scene.bodies
            if body.fixed
        ]
        return (min(heights), max(heights)) if heights else None

    def _is_caught(self, up: Floats, now: float) -> bool:
        """Whether an endless floor or outlet awaits whatever falls."""
        scene = self._scene
        if up[2] > 0 and any(out.below is not None and not pace.is_over(out, now) for out in scene.outlets):
            return True
        for wall in scene.walls:
            if isinstance(wall, PlaneWall) and now < wall.active[1]:
                facing = float(dot(np.array(wall.normal), up))
                # A slope has no lowest point, so it counts even if it stops only some materials.
                if any(wall.angular_velocity) or _LEVEL < facing < (
                    math.inf if not wall.acts_on else 1 - _LEVEL
                ):
                    return True
        return False

    def _wall_span(self, index: int, up: Floats, now: float) -> list[float]:
        wall = self._scene.walls[index]
        if isinstance(wall, PlaneWall) and dot(np.array(wall.normal), up) < _LEVEL:
            return []
        if index not in self._spans:
            self._spans[index] = _span_about_pivot(wall, up)
        return [float(dot(wall.pose(now)[1], up)) + offset for offset in self._spans[index]]


def _span_about_pivot(wall: Wall, up: Floats) -> tuple[float, float]:
    corners = np.array([wall.point]) if isinstance(wall, PlaneWall) else wall.triangles().reshape(-1, 3)
    arms = corners - wall.pivot
    stroke = 2 * math.hypot(*wall.oscillation.amplitude) if wall.oscillation else 0.0
    if np.cross(wall.angular_velocity, up).any():
        reach = math.sqrt(dot(arms, arms).max()) + stroke
        return -reach, reach
    return float(dot(arms, up).min()) - stroke, float(dot(arms, up).max()) + stroke
