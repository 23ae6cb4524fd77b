"""Whether a discharge has stopped by the last frame, and why."""

from __future__ import annotations

from dataclasses import replace
from typing import Literal

import numpy as np

from distsim.analysis.arrays import Floats
from distsim.analysis.flow.exits import Exits, outlets_of
from distsim.analysis.frame import Frame
from distsim.analysis.grains import grains_of, gravity, is_grain, speed_scale
from distsim.analysis.obstacles import Facets
from distsim.analysis.periodic import to_nearest_image
from distsim.analysis.surfaces import active_walls
from distsim.analysis.vertical import vertical_of
from distsim.fields import BodyTable
from distsim.ranks.world import World
from distsim.scene import Wall
from distsim.scene.geometry.walls import posed, stops, wall_distance

State = Literal["flowing", "jammed", "drained", "closed", "waiting"]

_LONG_GAP = 20  # typical gaps between exits; a Poisson stream has one such in 500 million
_SHORT_GAP = 3  # typical gaps, which are enough under an arch
_ARCH_TIME = 10  # in √(d/g): longer than an arch that is already falling takes
_AT_REST = 0.01  # of √(gd)
_FALLING = 0.5  # of √(gd)
_ROUND_OFF = 1 + 1e-9


def shortest_pause(last: Frame, time: Floats, resolution: float) -> float:
    """s without an exit: longer than chance, a brief arch or the timing of the exits can explain."""
    falling = speed_scale(grains_of(last)) / float(np.linalg.norm(gravity(last)) or 1.0)
    return max(_LONG_GAP * _typical_gap(time), _ARCH_TIME * falling, resolution)


def _typical_gap(time: Floats) -> float:
    gaps = np.sort(np.diff(time))
    # In a Poisson stream, the shortest nine tenths of the gaps average three quarters of the mean.
    return float(gaps[: max(1, int(0.9 * len(gaps)))].mean() / 0.75) if len(gaps) else 0.0


def state_of(last: Frame, time: Floats, exits: Exits, outlet: str | None, plane: float | None) -> State:
    """`time` is that of each exit that raised the mass discharged."""
    arch, pause = _arch(last, outlet), shortest_pause(last, time, exits.resolution)
    if not len(time):
        # The way must have been open for a while.
        before = replace(last, time=last.time - pause)
        stood = len(arch) and before.time > 0 and np.isin(arch.id, _arch(before, outlet).id).any()
        return "jammed" if stood else "waiting"
    if not len(last):
        return "drained"
    windows = [each.active for each in outlets_of(last, outlet)]
    shut = bool(windows) and not any(start <= last.time <= end * _ROUND_OFF for start, end in windows)
    grains, gap, typical = grains_of(last), last.time - time[-1], _typical_gap(time)
    rms_speed = np.sqrt((grains.velocity**2).sum(axis=1).mean())
    if not (
        gap > pause
        or (gap > _LONG_GAP * typical and rms_speed < _AT_REST * speed_scale(grains))
        or (shut and plane is None)
        or (gap > _SHORT_GAP * typical - exits.resolution and len(arch) and not _falls_below(grains, arch))
    ):
        return "flowing"
    if not (len(arch) or _is_covered(exits.places, grains)):
        return "drained"
    gated = any(time[0] < wall.active[0] <= time[-1] + pause for wall in active_walls(last).values())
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
