"""Colour contacts so that no two of one colour share a body, from their keys alone."""

import itertools

import numpy as np

from distsim.backend import shared_buffers
from distsim.backend.device import Array, Device
from distsim.backend.tally import Tally

_WAITING = -1
_BATCH = 4  # Rounds. A check may follow each batch, and stalls a GPU.
_COLOUR_STEP = 16  # A GPU's count is rounded up, so that its graphs' ranges stay in place.


class Colouring:
    def __init__(self, device: Device) -> None:
        self._device = device
        self._kernels = device.load("contacts/colouring.cpp")
        self._highest = Tally(device, 1, 0)
        self._progress = Tally(device, 3, 0)
        self._usual_batches = 1

    def run(self, edges: Array, key: Array, vertices: int, colour: Array, block: Array, blocks: int) -> int:
        """Fill in each edge's `colour`, and return a number above them all. Blocks must share no vertex."""
        if self._device.wide_launches:
            colours = self.in_rounds(edges, key, vertices, colour)
            return colours + -colours % _COLOUR_STEP
        return self.in_order(edges, key, vertices, colour, block, blocks)

    def in_order(
        self, edges: Array, key: Array, vertices: int, colour: Array, block: Array, blocks: int
    ) -> int:
        device, count = self._device, len(edges)
        if blocks > 1:
            order, starts = device.group(shared_buffers.PAIR_ENDS, block, blocks)
        else:
            order, starts = block, device.upload(np.array([0, count], np.int32))
        scratch = device.buffer(shared_buffers.GEOMETRY, (2, count), np.uint64)
        used = device.filled(shared_buffers.PER_BODY, vertices, np.uint64)
        inputs = edges, key, order, starts, blocks > 1, scratch[0], scratch[1]
        self._kernels.colour_in_order(blocks, *inputs, used, colour, self._highest.cleared())
        return int(max(self._highest.read()[0], 0)) + 1

    def in_rounds(self, edges: Array, key: Array, vertices: int, colour: Array) -> int:
        device, kernels, count = self._device, self._kernels, len(edges)
        colour.fill(_WAITING)
        lowest = device.buffer(shared_buffers.GEOMETRY, vertices, np.uint64)
        lowest.view(np.int64).fill(-1)
        for base in itertools.count(0, 64):
            used = device.filled(shared_buffers.PER_BODY, vertices, np.uint64)
            bid = kernels.bid.bind(count, edges, key, colour, lowest)
            award = kernels.award.bind(count, edges, key, base, lowest, used, colour)
            rounds = device.program([bid, award] * _BATCH)
            waiting, done, unchecked = 1.0, 0, 1 if base else self._usual_batches
            while waiting > 0:
                rounds(unchecked)
                kernels.review(count, colour, self._progress.cleared())
                highest, waiting, deferred = self._progress.read()
                done, unchecked = done + unchecked, 1
            if not base:  # The next colouring will be much like this one.
                self._usual_batches = max(done - 1, 1)
            if deferred <= 0:
                break
            kernels.reopen(count, colour)
        return int(max(highest, 0)) + 1
