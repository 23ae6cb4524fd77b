"""Whether a discharge has stopped by the last frame, and why."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from distsim.analysis.arrays import Floats
from distsim.analysis.flow.exits import outlets_of
from distsim.analysis.frame import Frame
from distsim.analysis.grains import grains_of, gravity, is_grain, speed_scale
from distsim.analysis.obstacles import Facets
from distsim.analysis.periodic import to_nearest_image
from distsim.analysis.vertical import vertical_of
from distsim.fields import BodyTable
from distsim.ranks.world import World
from distsim.scene import Wall
from distsim.scene.geometry.walls import posed, stops, wall_distance

State = Literal["flowing", "jammed", "drained", "closed", "waiting"]

_LONG_GAP = 20  # typical gaps between exits; a Poisson stream has one such in 500 million
_SHORT_GAP = 3
_ARCH_TIME = 10  # in √(d/g): longer than an arch that is already falling takes
_AT_REST = 0.01  # of √(gd)
_FALLING = 0.5  # of √(gd)
_ROUND_OFF = 1 + 1e-9


@dataclass(frozen=True)
class GapLimits:
    """How long a time without an exit shows that the flow has stopped, s."""

    under_arch: float  # less the most that an exit's time may be late by
    at_rest: float  # longer than chance allows
    moving: float  # allowing also for a brief arch, and for how well exits are timed

    @staticmethod
    def of(time: Floats, last: Frame, resolution: float) -> GapLimits:
        gaps = np.sort(np.diff(time))
        # In a Poisson stream, the shortest nine tenths of the gaps average three quarters of the mean.
        typical = float(gaps[: max(1, int(0.9 * len(gaps)))].mean() / 0.75) if len(gaps) else 0.0
        falling = speed_scale(grains_of(last)) / float(np.linalg.norm(gravity(last)) or 1.0)
        under_arch, at_rest = _SHORT_GAP * typical - resolution, _LONG_GAP * typical
        return GapLimits(under_arch, at_rest, max(at_rest, _ARCH_TIME * falling, resolution))


def state_of(
    last: Frame, time: Floats, places: Floats, limits: GapLimits, outlet: str | None, plane: float | None
) -> State:
    """`time` and `places` are those of the exits."""
    arch = _arch(last, outlet)
    if not len(time):
        # The way must have been open for a while.
        before = replace(last, time=last.time - limits.moving)
        stood = len(arch) and before.time > 0 and np.isin(arch.id, _arch(before, outlet).id).any()
        return "jammed" if stood else "waiting"
    if not len(last):
        return "drained"
    windows = [each.active for each in outlets_of(last, outlet)]
    shut = bool(windows) and not any(start <= last.time <= end * _ROUND_OFF for start, end in windows)
    grains, gap = grains_of(last), last.time - time[-1]
    rms_speed = np.sqrt((grains.velocity**2).sum(axis=1).mean())
    if not (
        gap > limits.moving
        or (gap > limits.at_rest and rms_speed < _AT_REST * speed_scale(grains))
        or (shut and plane is None)
        or (gap > limits.under_arch and len(arch) and not _falls_below(grains, arch))
    ):
        return "flowing"
    if not (len(arch) or _is_covered(places, grains)):
        return "drained"
    gates = [wall for wall in (last.scene.walls if last.scene else ()) if wall.is_active(last.time)]
    gated = any(time[0] < wall.active[0] <= time[-1] + limits.moving for wall in gates)
    return "closed" if shut or gated else "jammed"


def _arch(frame: Frame, outlet: str | None) -> BodyTable:
    """The bodies at rest on the underside of any arch, or of one over that outlet."""
    from distsim.feed.flow.arches import arched, outlets_beneath, shaking_speed

    assert frame.scene
    columns = {name: getattr(frame, name) for name in ("id", "position", "radius", "velocity")}
    bodies = replace(BodyTable.zeros(len(frame)), **columns, material=frame._material, fixed=~is_grain(frame))
    arch = arched(frame.scene, frame.time, bodies, World(), _wall_distance)
    slow = _AT_REST * speed_scale(grains_of(frame)) + shaking_speed(frame.scene, frame.time)
    arch = arch.take(np.linalg.norm(arch.velocity, axis=1) < slow)
    if outlet is None:
        return arch
    names = [each.name for each in frame.scene.outlets]
    return arch.take(outlets_beneath(frame.scene, arch.position) == names.index(outlet))


def _wall_distance(
    wall: Wall, points: Floats, time: float, material: str | None, reach: float
) -> tuple[Floats, Floats]:
    """As `wall_distance`, but with no need of a compiler for walls of triangles."""
    if wall.shape not in ("box", "mesh") or not stops(wall, time, material):
        return wall_distance(wall, points, time, material, reach)
    surface = Facets(posed(wall, time, wall.triangles()))
    rows, facets = surface.near(points, np.full(len(points), reach))
    gaps, directions = surface.distances(points[rows], facets)
    order = np.argsort(gaps, kind="stable")
    nearest = order[np.unique(rows[order], return_index=True)[1]]
    distance, away = np.full(len(points), np.inf), np.zeros((len(points), 3))
    distance[rows[nearest]], away[rows[nearest]] = gaps[nearest], directions[nearest]
    return distance, away


def _falls_below(grains: Frame, arch: BodyTable) -> bool:
    """Whether bodies are on their way out, as through another opening."""
    up = vertical_of(grains).up
    below = grains.position @ up < (arch.position @ up).max()
    return bool((below & (grains.velocity @ up < -_FALLING * speed_scale(grains))).any())


def _is_covered(places: Floats, grains: Frame) -> bool:
    """Whether bodies still lie straight above the way out. A heap round a flat floor's hole does not."""
    middle = places[np.argmin(np.linalg.norm(places - np.median(places, axis=0), axis=1))]
    up, offset = vertical_of(grains).up, grains.position - middle
    sideways = np.linalg.norm(np.cross(to_nearest_image(grains, offset), up), axis=1)
    return bool(np.count_nonzero((offset @ up > 0) & (sideways < 2 * grains.radius)) >= 3)
