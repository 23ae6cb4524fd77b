"""The broad phase: sort envelopes into bins, and pair those that overlap."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable
from functools import partial

import numpy as np

from distsim.backend import shared_buffers
from distsim.backend.device import TILE, Array, Device
from distsim.backend.posted import Posted
from distsim.backend.tally import Tally
from distsim.bodies.model import Model
from distsim.errors import DistsimError

_BINS_PER_BODY = 4
_GRID_WORDS, _GRID_BINS = 15, 14  # As in bins.cpp.
_MOST_IMAGES = 255  # A pair's list entry has eight bits for one.
_WRAP_CODES = (1, 1 << 10, 1 << 20)  # As in records.h.


class Images:
    """The periodic images within so many periods along each axis. Image 0 is the body itself, and images
    2k − 1 and 2k are opposite."""

    def __init__(self, model: Model, reach: tuple[int, ...]) -> None:
        if math.prod(2 * periods + 1 for periods in reach) > _MOST_IMAGES:
            raise DistsimError(
                "A body crosses the periodic domain several times in one step. Set a shorter "
                "time.step, or lengthen domain.periodic."
            )
        every = np.array(list(itertools.product(*(range(-periods, periods + 1) for periods in reach))))
        half = every[: len(every) // 2]
        periods = np.vstack([np.zeros((1, 3), int), np.hstack([half, -half]).reshape(-1, 3)])
        shift, upload = periods * np.array(model.scene.domain.period), model.device.upload
        site = np.zeros((len(periods), 8), model.real)
        site[:, :3] = shift
        site[:, 4:7] = shift - site[:, :3]
        self.shift, self.site = upload(shift.astype(np.float32)), upload(site)  # m, and as site records
        self.periodic_wraps = upload((periods @ _WRAP_CODES).astype(np.int32))  # Coded as a body's are.


class Bins:
    """Works on `envelope[first:]`. The pairs found do not depend on the bins, which are each rank's own."""

    def __init__(self, device: Device, axis: int, diameter: float, periodic: bool) -> None:
        self._device, self._axis = device, axis
        self._kernels = device.load("collision/bins.cpp", {"PERIODIC": periodic})
        self._tally = Tally(device, 7, 1)
        self._per_unit = 256 / diameter**2
        self._grid = device.xp.zeros(_GRID_WORDS, np.float64)
        self._expected = 0

    def order(self, envelope: Array, first: int) -> Array:
        return self._sort(envelope, first)[0]

    def pairs(self, envelope: Array, first: int, first_ghost: int, shifts: Array) -> Array:
        """Each overlapping pair once for each periodic image in `shifts`, unless both are ghosts.
        records.h describes an entry."""
        return self.search(envelope, first, first_ghost, shifts)(0)

    def search(self, envelope: Array, first: int, first_ghost: int, shifts: Array) -> Callable[[int], Array]:
        """It does not wait. Its result gives the `pairs`, then so many entries for the caller to fill."""
        device, count = self._device, len(envelope) - first
        if not count:
            return partial(device.buffer, shared_buffers.ENDS, dtype=np.int64)
        order, starts = self._sort(envelope, first)
        stride = count + TILE  # The search reads whole vectors.
        binned = device.buffer(shared_buffers.PER_BODY, 4 * stride, np.float32)
        self._kernels.arrange(count, envelope, first, self._axis, order, stride, binned)
        search = binned, stride, order, starts, self._grid, first, first_ghost, shifts, len(shifts)
        find = partial(self._kernels.find_pairs, count, count, *search, self._axis)
        listed = device.buffer(shared_buffers.ENDS, 1 + max(self._expected, 6 * count), np.int64)
        listed[:1].fill(0)
        find(listed)
        length = Posted(device, listed[:1])

        def with_spare(spare: int) -> Array:
            found = int(length.read()[0])
            self._expected = (found + spare) * 5 // 4
            if found + spare < len(listed):
                return listed[1 : 1 + found + spare]
            return device.collect(shared_buffers.ENDS, found, find, spare)

        return with_spare

    def _sort(self, envelope: Array, first: int) -> tuple[Array, Array]:
        """Lay the grid. Returns the order by bin, and each bin's start in it."""
        device, kernels, count = self._device, self._kernels, len(envelope) - first
        measures, most = self._tally.cleared(), _BINS_PER_BODY * count + 64
        kernels.measure(count, envelope, first, self._axis, self._per_unit, measures)
        kernels.lay_grid(1, measures.view(np.float64), measures[7:], count, self._per_unit, most, self._grid)
        bins = device.buffer(shared_buffers.PER_ROW, count, np.int32)
        kernels.assign(count, envelope, first, self._axis, self._grid, bins)
        if not device.queues:
            return device.group(shared_buffers.PREVIOUS_IMPULSES, bins, int(self._grid[_GRID_BINS]))
        # CuPy's sort would wait, and so would a look at the number of bins.
        order, mixed = device.buffer(shared_buffers.PREVIOUS_IMPULSES, (2, count), np.int32)
        sizes = device.filled("sizes of bins", most + 1, np.int32)
        kernels.count_entries(count, bins, sizes)
        starts = device.xp.cumsum(sizes, dtype=np.int32)
        kernels.take_places(count, bins, starts, mixed)
        kernels.order_within_bins(count, bins, starts, mixed, order)
        return order, starts
