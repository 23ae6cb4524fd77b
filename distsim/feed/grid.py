"""One rank's spheres, sorted into cells for overlap tests."""

from __future__ import annotations

from functools import cache
from types import SimpleNamespace

import numpy as np
from numpy.typing import NDArray

from distsim.backend.cpu import CpuDevice
from distsim.scene.geometry.vectors import Ints, Spheres

_SLOTS_PER_SPHERE = 2


@cache
def kernels() -> SimpleNamespace:
    """Bodies are placed on the host, whichever device the run uses."""
    return CpuDevice().load("feed/placement.cpp")


class Grid:
    """Spheres in cells as wide as the largest. `rows` has a number for each, and is sorted with them."""

    def __init__(self, spheres: Spheres, rows: Ints | NDArray[np.int32]) -> None:
        sample = spheres[:: len(spheres) // 4096 + 1, :3]  # The extent affects speed alone.
        largest, low = spheres[:, 3].max(), sample.min(axis=0)
        slots = min(1 << (_SLOTS_PER_SPHERE * len(spheres)).bit_length(), 1 << 30)
        nx, ny, _ = (int(min(span / (2 * largest), 1e9)) + 3 | 1 for span in sample.max(axis=0) - low)
        self._layout = np.array([*low, 0.5 / largest, largest, nx % slots, nx * ny % slots, slots])
        order, self._starts = CpuDevice().group("cells", self._slots(spheres), slots)
        self.members: Spheres = spheres.take(np.asarray(order, np.intp), axis=0)
        self.rows = rows[order]
        self.arguments = self._layout, self._starts, self.members  # As the kernels take them.

    def visiting_order(self, spheres: Spheres) -> NDArray[np.int32]:
        """An order in which successive spheres meet members that are still in the cache."""
        order, _ = CpuDevice().group("runs", self._slots(spheres) >> 8, (len(self._starts) >> 8) + 1)
        return np.asarray(order)

    def _slots(self, spheres: Spheres) -> NDArray[np.int32]:
        slots = np.empty(len(spheres), np.int32)
        kernels().find_slots(len(spheres), self._layout, spheres, slots)
        return slots


def build_grids(spheres: Spheres) -> list[Grid]:
    """A grid for each factor of two in size, so that one large sphere does not widen the cells of all."""
    if not len(spheres):
        return []
    level = np.frexp(spheres[:, 3].max() / spheres[:, 3])[1]
    rows = np.arange(len(spheres), dtype=np.int32)
    levels = np.flatnonzero(np.bincount(level))
    if len(levels) == 1:
        return [Grid(spheres, rows)]
    return [Grid(spheres[level == k], rows[level == k]) for k in levels]
