"""Whether a discharge has stopped by the last frame, and why."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from distsim.analysis.beds import grains_of, is_grain, typical_diameter
from distsim.analysis.cuts import Floats
from distsim.analysis.flow.events import outlets_of
from distsim.analysis.frame import Frame
from distsim.analysis.obstacles import Facets
from distsim.analysis.periodic import shortest
from distsim.analysis.vertical import vertical_of
from distsim.analysis.weights import gravity
from distsim.fields import BodyTable
from distsim.ranks.world import World
from distsim.scene import Wall
from distsim.scene.geometry.walls import posed

State = Literal["flowing", "jammed", "drained", "closed", "waiting"]

_LONG_GAP = 20  # typical gaps between exits; a Poisson stream has one such in 500 million
_SHORT_GAP = 3
_ARCH_TIME = 10  # in √(d/g): longer than an arch that is already falling takes
_AT_REST = 0.01  # of √(gd)
_FALLING = 0.5  # of √(gd)
_ROUND_OFF = 1 + 1e-9


@dataclass(frozen=True)
class Patience:
    """The longest times without an exit that are still ordinary flow, s."""

    usual: float  # less the most that an exit's time may be late by
    by_chance: float
    longest: float  # allowing also for a brief arch, and for how well exits are timed

    @staticmethod
    def of(time: Floats, last: Frame, resolution: float) -> Patience:
        gaps = np.sort(np.diff(time))
        typical = float(gaps[: max(1, int(0.9 * len(gaps)))].mean() / 0.75) if len(gaps) else 0.0
        falling = _speed_scale(last) / float(np.linalg.norm(gravity(last)) or 1.0)
        usual, by_chance = _SHORT_GAP * typical - resolution, _LONG_GAP * typical
        return Patience(usual, by_chance, max(by_chance, _ARCH_TIME * falling, resolution))


def state_of(
    last: Frame, time: Floats, places: Floats, patience: Patience, outlet: str | None, plane: float | None
) -> State:
    """`time` and `places` are those of the exits."""
    arch = _arch(last, outlet)
    if not len(time):
        # The way must have been open for a while.
        earlier = replace(last, time=last.time - patience.longest)
        stood = len(arch) and earlier.time > 0 and np.isin(arch.id, _arch(earlier, outlet).id).any()
        return "jammed" if stood else "waiting"
    if not len(last):
        return "drained"
    outlets, walls = outlets_of(last, outlet), last.scene.walls if last.scene else ()
    windows = [each.active for each in outlets]
    shut = bool(outlets) and not any(start <= last.time <= end * _ROUND_OFF for start, end in windows)
    grains, silence = grains_of(last), last.time - time[-1]
    if not (
        silence > patience.longest
        or (silence > patience.by_chance and _is_still(grains))
        or (shut and plane is None)
        or (silence > patience.usual and len(arch) and not _falls_below(grains, arch))
    ):
        return "flowing"
    if not (len(arch) or _is_covered(places, grains)):
        return "drained"
    gated = any(
        time[0] < wall.active[0] <= time[-1] + patience.longest and wall.is_active(last.time)
        for wall in walls
    )
    return "closed" if shut or gated else "jammed"


def _speed_scale(frame: Frame) -> float:
    """√(gd)"""
    diameter = typical_diameter(grains_of(frame).radius) if len(frame) else 0.0
    return float(np.sqrt(np.linalg.norm(gravity(frame)) * diameter))


def _arch(frame: Frame, outlet: str | None) -> BodyTable:
    """The bodies at rest on the underside of any arch, or of one over that outlet."""
    from distsim.feed.flow.arches import arched, outlets_beneath, shaking_speed

    assert frame.scene
    columns = {name: getattr(frame, name) for name in ("id", "position", "radius", "velocity")}
    bodies = replace(BodyTable.zeros(len(frame)), **columns, material=frame._material, fixed=~is_grain(frame))
    arch = arched(frame.scene, frame.time, bodies, World(), _wall_distance)
    slow = _AT_REST * _speed_scale(frame) + shaking_speed(frame.scene, frame.time)
    arch = arch.take(np.linalg.norm(arch.velocity, axis=1) < slow)
    if outlet is None:
        return arch
    names = [each.name for each in frame.scene.outlets]
    return arch.take(outlets_beneath(frame.scene, arch.position) == names.index(outlet))


def _wall_distance(
    wall: Wall, points: Floats, time: float, material: str | None, reach: float
) -> tuple[Floats, Floats]:
    """As a run's own, which needs a compiler for walls of triangles."""
    from distsim.scene.geometry.walls import stops, wall_distance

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


def _is_still(grains: Frame) -> bool:
    return bool(np.sqrt((grains.velocity**2).sum(axis=1).mean()) < _AT_REST * _speed_scale(grains))


def _falls_below(grains: Frame, arch: BodyTable) -> bool:
    """Whether bodies are on their way out, as through another opening."""
    vertical = vertical_of(grains)
    height, rise, arch_height = (
        vertical.height(each[:, vertical.axis]) for each in (grains.position, grains.velocity, arch.position)
    )
    return bool(((height < arch_height.max()) & (rise < -_FALLING * _speed_scale(grains))).any())


def _is_covered(places: Floats, grains: Frame) -> bool:
    """Whether bodies still lie straight above the way out. A heap round a flat floor's hole does not."""
    middle = places[np.argmin(np.linalg.norm(places - np.median(places, axis=0), axis=1))]
    vertical = vertical_of(grains)
    offset = vertical.vectors(shortest(grains, grains.position - middle))
    above = vertical.vectors(grains.position - middle)[:, 2] > 0
    return bool(np.count_nonzero(above & (np.hypot(*offset[:, :2].T) < 2 * grains.radius)) >= 3)
