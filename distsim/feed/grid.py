"""One rank's spheres, sorted into cells for overlap tests."""

from __future__ import annotations

from functools import cache
from types import SimpleNamespace

import numpy as np
from numpy.typing import NDArray

from distsim.backend.cpu import CpuDevice
from distsim.scene.geometry.vectors import Ints, Spheres

_SLOTS_PER_SPHERE = 2
_FEW = 16  # Spheres that cost less to test one by one than to sort by size.


@cache
def kernels() -> SimpleNamespace:
    """Bodies are placed on the host, whichever device the run uses."""
    return CpuDevice().load("feed/placement.cpp")


class Grid:
    """Spheres in cells as wide as the largest. `rows` has a number for each, and is sorted with them."""

    def __init__(self, spheres: Spheres, rows: Ints | NDArray[np.int32]) -> None:
        sample = spheres[:: len(spheres) // 4096 + 1, :3]  # The extent affects speed alone.
        largest, low = float(spheres[:, 3].max()), sample.min(axis=0)
        slots = min(1 << (_SLOTS_PER_SPHERE * len(spheres)).bit_length(), 1 << 30)
        nx, ny, _ = (
            int(min(span / (2 * largest), 1e9)) + 3 | 1 for span in (sample.max(axis=0) - low).tolist()
        )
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
    if len(spheres) <= _FEW or largest < 2 * spheres[:, 3].min():
        return [Grid(spheres, rows)]
    level = np.frexp(largest / spheres[:, 3])[1]
    return [Grid(spheres[level == k], rows[level == k]) for k in np.flatnonzero(np.bincount(level))]
