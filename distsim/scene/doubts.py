"""Scenes that can be run, but probably not as was meant."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from distsim.scene.walls import PlaneWall, Wall

if TYPE_CHECKING:
    from distsim.scene.model import Scene

_FEWEST_STEPS = 10  # In a wall's cycle.
_AT_FACE = 0.005  # Of a period: more than the triangles of a round wall fall short of it.


def scene_doubts(scene: Scene) -> Iterator[str]:
    for doubt in (*_idle_diameters(scene), *_hurried_walls(scene), *_cut_walls(scene)):
        yield f"{scene.origin}: {doubt}"


def _idle_diameters(scene: Scene) -> Iterator[str]:
    for inlet in scene.inlets:
        if inlet.pace is None and inlet.diameter is not None:
            yield (
                f"inlets.{inlet.name} has a diameter but no rate, so it makes no new bodies and only "
                "lets returning ones in. Remove `diameter`, or add `rate`."
            )


def _hurried_walls(scene: Scene) -> Iterator[str]:
    for wall in scene.walls:
        if scene.time.step and wall.cycle * (1 + 1e-9) < _FEWEST_STEPS * scene.time.step:
            yield (
                f"walls.{wall.name} shakes or turns once in {wall.cycle:.3g} s, which steps of "
                f"{scene.time.step:g} s cannot follow. Set time.step to {wall.cycle / 20:.2g} or less."
            )


def _cut_walls(scene: Scene) -> Iterator[str]:
    """Walls have no periodic images. One that has a copy a period along needs none."""
    walls = [wall for wall in scene.walls if not isinstance(wall, PlaneWall)]
    for name, (low, high) in scene.domain.periodic.items():
        axis, slack = "xyz".index(name), _AT_FACE * (high - low)
        spans = np.array([_span(wall, axis, scene.time.end) for wall in walls])
        for wall, (start, end, travel) in zip(walls, spans, strict=True):
            shifts = np.array([[high - low, high - low, 0], [low - high, low - high, 0]])
            if (np.abs(spans[:, None] - (start, end, travel) - shifts).max(axis=2) < slack).any():
                continue
            for shift, when in ((0.0, "runs"), (travel, "moves until it runs")):
                first, last = start + shift, end + shift
                if (first < low - slack and last < high - slack) or (
                    first > low + slack and last > high + slack
                ):
                    yield (
                        f"walls.{wall.name} {when} from {first:.4g} to {last:.4g} m in {name}, but bodies "
                        f"meet only what is between the periodic faces, {low:g} and {high:g} m. Move the "
                        "wall or the faces, or add a copy of the wall one period along."
                    )
                    break


def _span(wall: Wall, axis: int, end: float) -> tuple[float, float, float]:
    """Where it starts and ends along the axis, and how far its velocity takes it."""
    along, moving = wall.triangles()[:, :, axis], max(min(end, wall.moving[1]) - wall.moving[0], 0.0)
    return along.min(), along.max(), wall.velocity[axis] * moving
