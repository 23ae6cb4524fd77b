"""The space already taken, spread over the ranks.

Space is cut into one slab a rank, and a sphere goes to every slab that it touches. Two spheres that
overlap share a point, so some rank sees both, whatever their sizes and wherever the cuts are.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from distsim.feed.grid import Grid, build_grids, kernels
from distsim.fields import Columns
from distsim.ranks.world import World
from distsim.scene.geometry.images import Images
from distsim.scene.geometry.space import Floats, Space, Spheres

_CHUNK = 1 << 13  # Spheres that stay in the cache from one grid to the next.


@dataclass(frozen=True)
class Slabs:
    world: World
    axis: int
    cuts: Floats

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

    def ask(self, columns: Columns, answer: Callable[[Columns], NDArray[Any]]) -> NDArray[Any]:
        """For each row, the sum of the integers that `answer` gives it in the slabs that it touches."""
        size, count = self.world.size, len(columns["spheres"])
        if size == 1:
            return answer(columns)
        copies = self.spread({**columns, "home": np.arange(count) * size + self.world.rank})
        answers = answer(copies)
        rows, ranks = np.divmod(copies["home"], size)
        replies = self.world.route({"row": rows, "answer": answers}, ranks)
        sums = np.zeros((count, *answers.shape[1:]), answers.dtype)
        np.add.at(sums, replies["row"], replies["answer"])
        return sums

    def outranked(self, spheres: Spheres, ids: NDArray[np.int64]) -> NDArray[np.bool_]:
        """Which spheres overlap one with a lower id, on any rank."""
        lost: NDArray[np.bool_] = self.ask({"spheres": spheres, "id": ids}, _outranked) > 0
        return lost


def _outranked(copies: Columns) -> NDArray[np.int32]:
    ids, grids = copies["id"], build_grids(copies["spheres"])
    member_ids = [ids[grid.rows] for grid in grids]
    result = np.empty(len(ids), np.int32)
    for asking, asking_ids in zip(grids, member_ids, strict=True):  # In cell order, for the cache.
        blocked = np.zeros(len(asking_ids), np.int32)
        for grid, grid_ids in zip(grids, member_ids, strict=True):
            kernels().block_outranked(
                len(blocked), *grid.arguments, grid_ids, asking.members, asking_ids, blocked
            )
        result[asking.rows] = blocked
    return result


@dataclass(frozen=True)
class Occupancy:
    """Spheres that new spheres must avoid. Every method is collective.

    It never changes, so a failed way of placing leaves nothing to undo.
    """

    slabs: Slabs
    images: Images
    # Each tier is several times smaller than the one before: adding a few spheres sorts only a few.
    tiers: tuple[list[Grid], ...] = ()

    def adding(self, spheres: Spheres) -> Occupancy:
        parts, tiers = (
            [self.slabs.spread({"spheres": self.images.of(spheres)[0]})["spheres"]],
            list(self.tiers),
        )
        while tiers and sum(len(grid.members) for grid in tiers[-1]) <= 6 * sum(map(len, parts)):
            parts += [grid.members for grid in tiers.pop()]
        return replace(self, tiers=(*tiers, build_grids(np.concatenate(parts))))

    def free_rows(self, spheres: Spheres, space: Space | None = None) -> NDArray[np.intp]:
        """The rows of the spheres that the space admits and that overlap nothing here, but each other."""
        rows = np.flatnonzero(self.slabs.ask({"spheres": self.images.wrap(spheres)}, self._blocked) == 0)
        return rows if space is None else rows[space.admitted(spheres.take(rows, axis=0))]

    def outranked(self, spheres: Spheres, ids: NDArray[np.int64]) -> NDArray[np.bool_]:
        """Which spheres overlap one with a lower id, or an image of one."""
        copies, originals = self.images.of(spheres)
        return self.slabs.outranked(copies, ids[originals])[: len(spheres)]

    def _blocked(self, copies: Columns) -> NDArray[np.int32]:
        spheres, grids = copies["spheres"], [grid for tier in self.tiers for grid in tier]
        blocked = np.zeros(len(spheres), np.int32)
        if not grids:
            return blocked
        order = max(grids, key=lambda grid: len(grid.members)).visiting_order(spheres)
        for first in range(0, len(order), _CHUNK):
            rows = order[first : first + _CHUNK]
            chunk, answers = spheres.take(rows, axis=0), np.zeros(len(rows), np.int32)
            for grid in grids:
                kernels().block_overlapping(len(rows), *grid.arguments, chunk, answers)
            blocked[rows] = answers
        return blocked
