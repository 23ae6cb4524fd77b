"""One rank's spheres, sorted into cells for overlap tests."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache
from types import SimpleNamespace

import numpy as np
from numpy.typing import NDArray

from distsim.backend.cpu import CpuDevice
from distsim.scene.geometry.space import Floats, Spheres

_SLOTS_PER_SPHERE = 2


@cache
def kernels() -> SimpleNamespace:
    """Placing is start-up work, so it runs on the host whichever device the run uses."""
    return CpuDevice().load("feed/placement.cpp")


@dataclass(frozen=True)
class Grid:
    """Spheres of similar size, in cells as wide as the largest."""

    layout: Floats  # As `Cells` in the kernels reads it.
    starts: NDArray[np.int32]
    members: Spheres
    rows: NDArray[np.int32]  # Where each member was in the array that the grid was built from.

    @property
    def arguments(self) -> tuple[Floats, NDArray[np.int32], Spheres]:
        return self.layout, self.starts, self.members

    def visiting_order(self, spheres: Spheres) -> NDArray[np.int32]:
        """An order in which successive spheres meet members that are still in the cache."""
        keys = np.empty(len(spheres), np.int32)
        kernels().find_slots(len(spheres), self.layout, spheres, keys)
        order: NDArray[np.int32] = CpuDevice().group("runs", keys >> 8, (len(self.starts) >> 8) + 1)[0]
        return order


def build_grids(spheres: Spheres) -> list[Grid]:
    """A grid for each factor of two in size, so that one large sphere does not widen the cells of all."""
    if not len(spheres):
        return []
    level = np.frexp(spheres[:, 3].max() / spheres[:, 3])[1]
    rows = np.arange(len(spheres), dtype=np.int32)
    levels = np.flatnonzero(np.bincount(level))
    if len(levels) == 1:
        return [_build_grid(spheres, rows)]
    return [_build_grid(spheres[level == k], rows[level == k]) for k in levels]


def _build_grid(spheres: Spheres, rows: NDArray[np.int32]) -> Grid:
    sample = spheres[:: len(spheres) // 4096 + 1, :3]  # The extent bears on speed alone.
    largest, low = spheres[:, 3].max(), sample.min(axis=0)
    slots = min(1 << (_SLOTS_PER_SPHERE * len(spheres)).bit_length(), 1 << 30)
    across_x, across_y, _ = (int(min(span / (2 * largest), 1e9)) + 3 | 1 for span in sample.max(axis=0) - low)
    layout = np.array([*low, 0.5 / largest, largest, across_x % slots, across_x * across_y % slots, slots])
    keys = np.empty(len(spheres), np.int32)
    kernels().find_slots(len(spheres), layout, spheres, keys)
    order, starts = CpuDevice().group("cells", keys, slots)
    return Grid(layout, starts, spheres.take(np.asarray(order, np.intp), axis=0), rows[order])
