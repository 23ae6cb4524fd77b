"""The order in which a CPU's threads take the blocks of a pass.

A pass has three parts: work on each body, the inner rows, and the seams. Taken one after another, each would
fetch a large bed from memory. A wave does all three for one block while it is in cache. Each body still meets
them in that order, so no result changes.
"""

import itertools
from collections.abc import Sequence
from functools import cache, partial

import numpy as np
from numpy.typing import NDArray

from distsim.backend.cpu import CpuDevice
from distsim.backend.device import Array, Call, Device

_BODIES, _INNER, _SEAMS = range(3)

_Pieces = list[tuple[int, int, int]]  # Which part, and its first element or block, and its end.


class Wave:
    def __init__(self, device: Device, block_of_body: Array, blocks: int) -> None:
        assert isinstance(device, CpuDevice)
        self._device = device
        self.bodies, starts = device.group("bodies by block", block_of_body, blocks)
        self._stages = cache(partial(_plan, starts.tolist(), device.threads))

    def bind(self, parts: Sequence[Call | None], exchanging: bool) -> list[list[Call]]:
        """The calls before the first message, between the two, and after the second.

        The first of the three `parts` must take the bodies in the order of `bodies`."""
        return [
            [self._device.interleave(parts, pieces)] if pieces.size else []
            for pieces in self._stages(exchanging)
        ]


def _plan(starts: Sequence[int], threads: int, exchanging: bool) -> list[NDArray[np.int32]]:
    blocks = len(starts) - 1
    shares = min(threads, blocks)
    # A block's seams reach the next block that has bodies, so one with none joins the block before it.
    edges = [0, *[block for block in range(blocks) if starts[block + 1] > starts[block]][1:], blocks]
    spans: list[list[tuple[int, int]]] = [[] for _ in range(shares)]
    for first, end in itertools.pairwise(edges):
        spans[((first + 1) * shares - 1) // blocks].append((first, end))  # As the pool shares out blocks.
    stages = zip(*(_plan_share(own, starts, exchanging) for own in spans if own), strict=True)
    return [_padded(stage) for stage in stages]


def _plan_share(
    spans: list[tuple[int, int]], starts: Sequence[int], exchanging: bool
) -> tuple[_Pieces, _Pieces, _Pieces]:
    """One thread's work. It opens its first span ahead of the rest, as the seams of the thread below need
    that. Messages need the first and the last."""

    def opening(index: int) -> _Pieces:
        first, end = spans[index]
        return [(_BODIES, starts[first], starts[end]), (_INNER, first, end)]

    early = {0, len(spans) - 1} if exchanging else {0}
    later = [
        [*(opening(index + 1) if index + 1 < len(spans) and index + 1 not in early else []), (_SEAMS, *span)]
        for index, span in enumerate(spans)
    ]
    half = (len(later) + 1) // 2 if exchanging else len(later)
    chain = itertools.chain
    return [*chain(*map(opening, sorted(early)))], [*chain(*later[:half])], [*chain(*later[half:])]


def _padded(of_threads: Sequence[_Pieces]) -> NDArray[np.int32]:
    longest = max(map(len, of_threads))
    return np.array([pieces + [(0, 0, 0)] * (longest - len(pieces)) for pieces in of_threads], np.int32)
