"""The broad phase: sort envelopes into bins, and pair those that overlap."""

import itertools
import math
from functools import partial

import numpy as np

from distsim.backend import shared_buffers
from distsim.backend.device import TILE, Array, Device
from distsim.backend.tally import Tally
from distsim.bodies.model import Model
from distsim.errors import DistsimError

_BINS_PER_BODY = 4
_ORDINARY = 1.5  # Times the rms envelope. Larger ones search further instead of enlarging the bins.
_MOST_BINS_ALONG = 2**30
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
        self._expected = 0

    def order(self, envelope: Array, first: int) -> Array:
        return self._sort(envelope, first)[0]

    def pairs(self, envelope: Array, first: int, first_ghost: int, shifts: Array, spare: int = 0) -> Array:
        """Each overlapping pair once for each periodic image in `shifts`, unless both are ghosts; then
        `spare` entries for the caller to fill. records.h describes an entry."""
        device, count = self._device, len(envelope) - first
        if not count:
            return device.buffer(shared_buffers.ENDS, spare, np.int64)
        order, starts, grid, ordinary = self._sort(envelope, first)
        stride = count + TILE  # The search reads whole vectors.
        binned = device.buffer(shared_buffers.PER_BODY, 4 * stride, np.float32)
        self._kernels.arrange(count, envelope, first, self._axis, order, stride, binned)
        search = binned, stride, order, starts, grid, ordinary, first, first_ghost, shifts, len(shifts)
        find = partial(self._kernels.find_pairs, count, *search, self._axis)
        pairs = device.collect(shared_buffers.ENDS, max(self._expected, 6 * count), find, spare)
        self._expected = len(pairs) + len(pairs) // 4
        return pairs

    def _sort(self, envelope: Array, first: int) -> tuple[Array, Array, Array, float]:
        """The order by bin, each bin's start in it, the grid of bins.cpp, and the largest ordinary size."""
        device, count = self._device, len(envelope) - first
        self._kernels.measure(count, envelope, first, self._axis, self._per_unit, self._tally.cleared())
        *bounds, largest, squares = self._tally.read()
        ordinary = min(largest, _ORDINARY * math.sqrt((squares / count + 1) / self._per_unit))
        per_metre = 1 / (2.001 * ordinary)
        span = [min(int((bounds[k] + bounds[3 + k]) * per_metre) + 1, _MOST_BINS_ALONG) for k in range(3)]
        table = span.copy()
        while math.prod(table) > _BINS_PER_BODY * count + 64:
            table[table.index(max(table))] = (max(table) + 1) // 2
        grid = device.upload(np.array([*(-low for low in bounds[3:]), per_metre, *span, *table, *bounds[:3]]))
        keys = device.buffer(shared_buffers.PER_ROW, count, np.int32)
        self._kernels.assign(count, envelope, first, self._axis, grid, keys)
        order, starts = device.group(shared_buffers.PREVIOUS_IMPULSES, keys, math.prod(table))
        return order, starts, grid, ordinary
