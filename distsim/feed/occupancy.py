"""The space already taken, spread over the ranks.

Space is cut into one slab a rank, and a sphere goes to every slab that it touches. Two spheres that
overlap share a point, so some rank sees both, whatever their sizes and wherever the cuts are.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cache
from types import SimpleNamespace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from distsim.backend.cpu import CpuDevice
from distsim.fields import Columns
from distsim.ranks.world import World
from distsim.scene import Domain, Scene
from distsim.scene.geometry.space import Space
from distsim.scene.geometry.vectors import Floats, Ints, Mask, Spheres, wrapped
from distsim.shapes.rotations import apply, matrices
from distsim.shapes.table import cover

_SLOTS_PER_SPHERE = 2
_SINGLE_GRID = 16  # Up to this many spheres share a grid, as sorting them by size would cost more.
_CHUNK = 1 << 13  # Spheres that stay in the cache from one grid to the next.
_COVERED_RATIO = 3  # A shaped body this many times the new spheres' size is covered with small spheres.


@cache
def kernels() -> SimpleNamespace:
    """Bodies are placed on the host, whichever device the run uses."""
    return CpuDevice().load("feed/placement.cpp")


class Grid:
    """One rank's spheres, in cells as wide as the largest. `rows` numbers them, and is sorted too."""

    def __init__(self, spheres: Spheres, rows: Ints | NDArray[np.int32]) -> None:
        sample = spheres[:: len(spheres) // 4096 + 1, :3]  # The extent affects speed alone.
        largest, low = float(spheres[:, 3].max()), sample.min(axis=0)
        slots = min(1 << (_SLOTS_PER_SPHERE * len(spheres)).bit_length(), 1 << 30)
        spans = (sample.max(axis=0) - low).tolist()
        nx, ny, _ = (int(min(span / (2 * largest), 1e9)) + 3 | 1 for span in spans)
        self._layout = np.array([*low, 0.5 / largest, largest, nx % slots, nx * ny % slots, slots])
        order, starts = self.sort(spheres)
        self.members: Spheres = spheres.take(order, axis=0)
        self.rows = rows.take(order)
        self.arguments = self._layout, starts, self.members  # As the kernels take them.

    def sort(self, spheres: Spheres, shift: int = 0) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
        """Their order by runs of 2**shift cells, and where each run starts in it."""
        keys, order = np.empty(len(spheres), np.int32), np.empty(len(spheres), np.int32)
        starts = np.zeros((int(self._layout[-1]) >> shift) + 3, np.int32)
        kernels().sort_by_slot(1, self._layout, len(spheres), spheres, shift, keys, starts, order)
        return order, starts


def build_grids(spheres: Spheres) -> list[Grid]:
    """A grid for each factor of two in size, so that one large sphere does not widen the cells of all."""
    if not len(spheres):
        return []
    rows, largest = np.arange(len(spheres), dtype=np.int32), spheres[:, 3].max()
    if len(spheres) <= _SINGLE_GRID or largest < 2 * spheres[:, 3].min():
        return [Grid(spheres, rows)]
    level = np.frexp(largest / spheres[:, 3])[1]
    return [Grid(spheres[level == k], rows[level == k]) for k in np.flatnonzero(np.bincount(level))]


@dataclass(frozen=True)
class Slabs:
    world: World = field(default_factory=World)
    axis: int = 0
    cuts: Floats = field(default_factory=lambda: np.empty(0))

    @staticmethod
    def through(world: World, spaces: Sequence[Space], counts: Sequence[int]) -> Slabs:
        """Slabs with about equal shares of the spheres that the spaces will hold."""
        bounds = np.array([space.bounds() for space in spaces])
        axis = int(np.argmax(np.average(bounds[:, 1] - bounds[:, 0], axis=0, weights=counts)))
        ends = np.unique(bounds[:, :, axis])
        below = np.zeros(len(ends))
        for span, count in zip(bounds[:, :, axis], counts, strict=True):
            below += np.interp(ends, span, [0, count])
        return Slabs(world, axis, np.interp(np.arange(1, world.size) / world.size * below[-1], below, ends))

    def spread(self, columns: Columns) -> Columns:
        """Send each row to the slabs that its entry in the "spheres" column touches."""
        if self.world.size == 1:
            return columns
        centre, reach = columns["spheres"][:, self.axis], columns["spheres"][:, 3] * (1 + 1e-6)
        first = np.searchsorted(self.cuts, centre - reach)
        copies = np.searchsorted(self.cuts, centre + reach, side="right") - first + 1
        rows = np.repeat(np.arange(len(first)), copies)
        ranks = np.arange(len(rows)) + (first + copies - np.cumsum(copies))[rows]
        return self.world.route({name: column.take(rows, axis=0) for name, column in columns.items()}, ranks)

    def sum_of(self, function: Callable[..., NDArray[Any]], **columns: NDArray[Any]) -> NDArray[Any]:
        """For each row, the sum of the integers that `function` gives it in the slabs that it touches."""
        size, count = self.world.size, len(columns["spheres"])
        if size == 1:
            return function(**columns)
        copies = self.spread({**columns, "origin": np.arange(count) * size + self.world.rank})
        rows, ranks = np.divmod(copies.pop("origin"), size)
        replies = self.world.route({"row": rows, "value": function(**copies)}, ranks)
        sums = np.zeros((count, *replies["value"].shape[1:]), replies["value"].dtype)
        np.add.at(sums, replies["row"], replies["value"])
        return sums


@dataclass(frozen=True)
class Occupancy:
    """Spheres that new spheres must avoid. Its methods are collective over the ranks of `slabs`.

    It never changes, so a failed way of placing leaves nothing to undo.
    """

    domain: Domain
    reach: float  # The largest radius of a new sphere.
    slabs: Slabs = field(default_factory=Slabs)
    # Each tier is several times smaller than the one before: adding a few spheres sorts only a few.
    tiers: tuple[list[Grid], ...] = ()

    @property
    def world(self) -> World:
        return self.slabs.world

    @property
    def grids(self) -> list[Grid]:
        return [grid for tier in self.tiers for grid in tier]

    def adding(self, spheres: Spheres) -> Occupancy:
        parts = [self.slabs.spread({"spheres": self.with_images(spheres)[0]})["spheres"]]
        tiers = list(self.tiers)
        while tiers and sum(len(grid.members) for grid in tiers[-1]) <= 6 * sum(map(len, parts)):
            parts += [grid.members for grid in tiers.pop()]
        return Occupancy(self.domain, self.reach, self.slabs, (*tiers, build_grids(np.concatenate(parts))))

    def free_rows(self, spheres: Spheres, space: Space | None = None) -> Ints:
        """The rows of the spheres that the space allows and that overlap nothing here, but each other."""
        rows = np.flatnonzero(self.slabs.sum_of(self._overlaps, spheres=wrapped(spheres, self.domain)) == 0)
        return rows if space is None else rows[space.allows(spheres.take(rows, axis=0))]

    def overlap_lower_ids(self, spheres: Spheres, ids: Ints) -> Mask:
        """Which of these spheres overlap another of them that has a lower id, on any rank."""
        copies, rows = self.with_images(spheres)
        return self.slabs.sum_of(_overlap_lower_ids, spheres=copies, ids=ids[rows])[: len(spheres)] > 0

    def choose_in_turn(self, spheres: Spheres, bodies: Ints) -> Mask:
        """On one rank: for each run of one body's spheres, the first that overlaps none chosen before."""
        if not len(bodies) or bodies[0] == bodies[-1]:  # The usual case in an inlet needs no grid.
            return np.arange(len(bodies)) < 1
        grid, chosen = Grid(*self.with_images(spheres)), np.zeros(len(spheres), np.int32)
        choice = len(spheres), wrapped(spheres, self.domain), bodies, chosen
        kernels().choose_in_turn(1, *grid.arguments, grid.rows, *choice)
        return chosen > 0

    def with_images(self, spheres: Spheres) -> tuple[Spheres, Ints]:
        """The wrapped spheres and then their copies across periodic faces, and the row that each is from."""
        spheres, rows = wrapped(spheres, self.domain), np.arange(len(spheres))
        for name, (low, high) in self.domain.periodic.items():
            axis, period = "xyz".index(name), high - low
            along = spheres[:, axis] - low
            margin = 1.02 * (spheres[:, 3] + self.reach)  # Relaxing enlarges the spheres.
            up, down = np.flatnonzero(along < margin), np.flatnonzero(along > period - margin)
            copied = np.concatenate([up, down])
            copies = spheres[copied]
            copies[:, axis] += np.repeat([period, -period], [len(up), len(down)])
            spheres, rows = np.concatenate([spheres, copies]), np.concatenate([rows, rows[copied]])
        return spheres, rows

    def _overlaps(self, spheres: Spheres) -> NDArray[np.int32]:
        grids, overlaps = self.grids, np.zeros(len(spheres), np.int32)
        order = np.arange(len(spheres), dtype=np.int32)
        if grids and len(spheres) > _CHUNK:  # In cell order, successive spheres meet cached members.
            order, _ = max(grids, key=lambda grid: len(grid.members)).sort(spheres, shift=8)
        for first in range(0, len(order), _CHUNK):
            rows = order[first : first + _CHUNK]
            chunk, marks = spheres.take(rows, axis=0), np.zeros(len(rows), np.int32)
            for grid in grids:
                kernels().mark_overlaps(len(rows), *grid.arguments, chunk, marks)
            overlaps[rows] = marks
        return overlaps


def _overlap_lower_ids(spheres: Spheres, ids: Ints) -> NDArray[np.int32]:
    grids, result = [(grid, ids[grid.rows]) for grid in build_grids(spheres)], np.empty(len(ids), np.int32)
    for own, own_ids in grids:  # In cell order, for the cache.
        marks = np.zeros(len(own_ids), np.int32)
        for grid, grid_ids in grids:
            kernels().mark_lower_ids(len(marks), *grid.arguments, grid_ids, own.members, own_ids, marks)
        result[own.rows] = marks
    return result


def covering_spheres(scene: Scene, poses: Floats, new_radius: float) -> Spheres:
    """Spheres that cover some bodies: rows of centre, bounding radius, and perhaps orientation and shape.

    The bounding sphere of a piston, a blade or a bucket would shut the new spheres out of most of their
    vessel, so such a body becomes many small spheres.
    """
    if poses.shape[1] == 4:
        return poses
    large = (poses[:, 8] > 0) & (poses[:, 3] > _COVERED_RATIO * new_radius)
    spheres = [poses[~large, :4]]
    for pose in poses[large]:
        radius = pose[3]
        slack = 2.0 ** math.floor(math.log2(new_radius / radius))  # Bodies of about one size share a cover.
        own = cover(scene.shape_table, int(pose[8]), slack) * radius
        spheres.append(np.column_stack([pose[:3] + apply(matrices(pose[4:8]), own[:, :3]), own[:, 3]]))
    return np.concatenate(spheres)
