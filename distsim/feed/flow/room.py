"""Random free places in an inlet. Every rank finds the same ones, from the same few spheres."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cache
from types import SimpleNamespace

import numpy as np
from numpy.typing import NDArray

from distsim.backend.cpu import CpuDevice
from distsim.domain.periodic import wrap
from distsim.fields import BodyTable
from distsim.scene import BoxWall, MeshWall, Scene, Wall
from distsim.scene.geometry.solids import Solid, closed_walls, is_outermost, solids_among
from distsim.scene.geometry.space import Floats, Space, Spheres, clear_of_walls, wall_distance

_FIRST_ROUND = 256  # bodies
_FEWEST_IN_ROUND = 8
_ATTEMPTS = (3, 16, 128)  # For each body, as the inlet proves fuller.
_MOST_OVERSIZED = 16
_SAMPLES = 8000


@dataclass(frozen=True)
class InletWalls:
    near: list[Wall]
    solids: list[Solid]

    def admit(self, spheres: Spheres, time: float, material: str) -> NDArray[np.bool_]:
        clear = clear_of_walls(self.near, spheres, time, material)
        for solid in self.solids:
            clear[clear] = ~solid.buries(spheres[clear, :3], time, material)
        return clear


@cache
def _kernels() -> SimpleNamespace:
    return CpuDevice().load("feed/flow/room.cpp")


def find_places(
    scene: Scene,
    space: Space,
    walls: InletWalls,
    waiting: BodyTable,
    taken: Spheres,
    time: float,
    random: np.random.Generator,
) -> Floats:
    """A centre for each waiting body, or NaN where none was found. The first have the best chance."""
    occupancy = _Occupancy(space, np.array(scene.domain.period), taken, waiting.radius)
    places = np.full((len(waiting), 3), np.nan)
    pending, size, effort = np.arange(len(waiting)), _FIRST_ROUND, 0
    while len(pending) and effort < len(_ATTEMPTS):
        trying, attempts = pending[:size], _ATTEMPTS[effort]
        spheres, kept = _propose(space, np.repeat(waiting.radius[trying], attempts), random)
        wrap(spheres, scene.domain)
        occupancy.keep_free(spheres, kept)
        material = np.repeat(waiting.material[trying], attempts)
        for index in np.unique(material) if walls.near else ():
            rows = np.flatnonzero(kept & (material == index))
            kept[rows] = walls.admit(spheres[rows], time, scene.material_names[index])
        chosen = occupancy.choose(spheres, kept, attempts)
        found = chosen >= 0
        places[trying[found]] = spheres[chosen[found], :3]
        pending = np.concatenate([trying[~found], pending[size:]])
        if 2 * found.sum() > len(trying):
            size *= 2
        else:
            size, effort = max(size // 4, _FEWEST_IN_ROUND), effort + 1
    return places


def _propose(space: Space, radius: Floats, random: np.random.Generator) -> tuple[Spheres, NDArray[np.int32]]:
    """Spheres anywhere in the space's box, and which of them are in the space."""
    unit = random.uniform(-1, 1, (len(radius), 3))
    spheres = np.column_stack([space.to_world(unit * space.room(radius)), radius])
    kept = np.zeros(len(radius), np.int32)
    kept[space.admitted(spheres)] = 1
    if space.round:
        kept &= unit[:, 0] * unit[:, 0] + unit[:, 1] * unit[:, 1] <= 1
    return spheres, kept


def walls_near(scene: Scene, space: Space) -> InletWalls:
    """Those that may ever reach into the space."""
    centre, reach = space.centre[None], math.hypot(*space.half)
    near = [
        wall
        for wall in scene.walls
        # Across a periodic face, parts of the space are far from its centre.
        if scene.domain.periodic
        or wall.moves
        or wall_distance(wall, centre, wall.active[0], None, reach)[0] < reach
    ]
    if not closed_walls(near):
        return InletWalls(near, [])
    places = space.open_places(_SAMPLES)
    wrap(places, scene.domain)
    solids = [
        Solid(solid.wall, 0) if _is_piston(solid.wall, scene) else solid
        for solid in solids_among(scene.walls, places, scene.domain)
        if solid.wall in near
    ]
    return InletWalls(near, solids)


def _is_piston(wall: BoxWall | MeshWall, scene: Scene) -> bool:
    """One may cover a whole inlet at the start. One that is filled before it moves is a vessel."""
    under_way = any(wall.velocity) and wall.moving[0] <= min(inlet.active[0] for inlet in scene.inlets)
    return under_way and not is_outermost(wall, scene.walls, scene.domain)


class _Occupancy:
    """The spheres in and round a space, with room for newcomers of the given radii."""

    def __init__(self, space: Space, period: Floats, taken: Spheres, radii: Floats) -> None:
        total = len(taken) + len(radii)
        ordinary = np.sort(taken[:, 3])[:-_MOST_OVERSIZED]
        largest = max(radii.max(), ordinary.max(initial=0))
        low, high = space.bounds()
        span = np.where(period > 0, period, np.where(high > low, high - low, largest))
        counts = np.clip(np.floor(span / (2 * largest)), 1, 1 << 20)
        while counts.prod() > 8 * total + 64:
            counts[counts.argmax()] = math.ceil(counts.max() / 2)
        self._layout = np.concatenate([low, counts / span, counts, period, [largest]])
        self._members, self._count = np.concatenate([taken, np.empty((len(radii), 4))]), len(taken)
        self._links = np.full(int(counts.prod()) + 1, -1, np.int32), np.empty(total, np.int32)
        _kernels().link_all(1, self._layout, self._count, self._members, *self._links)

    def keep_free(self, spheres: Spheres, kept: NDArray[np.int32]) -> None:
        _kernels().keep_free(len(spheres), self._layout, self._members, *self._links, spheres, kept)

    def choose(self, spheres: Spheres, kept: NDArray[np.int32], attempts: int) -> NDArray[np.int64]:
        """For each run of `attempts` spheres, the row of the one that now takes up room, or -1."""
        chosen = np.empty(len(spheres) // attempts, np.int64)
        choice = len(chosen), attempts, spheres, kept
        _kernels().choose(1, self._layout, *choice, self._count, self._members, *self._links, chosen)
        self._count += int((chosen >= 0).sum())
        return chosen
