"""The order in which a CPU's threads take the blocks of a pass.

A pass has three parts: work on each body, the inner rows, and the seams. Taken one after another, each would
fetch a large bed from memory. A wave does all three for one block while it is in cache. Each body still meets
them in that order, so no result changes.
"""

import itertools
from collections.abc import Sequence
from functools import cache, partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from distsim.backend.cpu import CpuDevice
from distsim.backend.device import Array, Call, Device

_BODIES, _INNER, _SEAMS = range(3)

_Pieces = list[tuple[int, int, int]]  # Which part, and its first element or block, and its end.


class _Span(NamedTuple):
    """A block, with any after it that have no bodies."""

    opening: _Pieces  # Its bodies, then its inner rows.
    seams: _Pieces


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
    spans: list[list[_Span]] = [[] for _ in range(shares)]
    for first, end in itertools.pairwise(edges):
        span = _Span([(_BODIES, starts[first], starts[end]), (_INNER, first, end)], [(_SEAMS, first, end)])
        spans[((first + 1) * shares - 1) // blocks].append(span)  # As the pool shares out blocks.
    stages = _ends_first if exchanging and shares == 1 else _last_seams_later
    return [_padded(stage) for stage in zip(*map(stages, filter(None, spans)), strict=True)]


def _last_seams_later(spans: list[_Span]) -> tuple[_Pieces, _Pieces, _Pieces]:
    """A thread's last seams reach into the next one's blocks, so they wait for a second call."""
    return spans[0].opening + _wave(spans), spans[-1].seams, []


def _ends_first(spans: list[_Span]) -> tuple[_Pieces, _Pieces, _Pieces]:
    """The messages need only the two ends, so half of the rest hides each."""
    first, last, middle = spans[0], spans[-1], len(spans) // 2
    spans = [*spans[:-1], last._replace(opening=[])]
    ends = first.opening + (last.opening if len(spans) > 1 else [])
    return ends, _wave(spans[: middle + 1]), _wave(spans[middle:]) + last.seams


def _wave(spans: list[_Span]) -> _Pieces:
    """All but the first opening and the last seams."""
    return [piece for lower, upper in itertools.pairwise(spans) for piece in upper.opening + lower.seams]


def _padded(of_threads: Sequence[_Pieces]) -> NDArray[np.int32]:
    """With empty pieces."""
    longest = max(map(len, of_threads))
    return np.array([pieces + [(0, 0, 0)] * (longest - len(pieces)) for pieces in of_threads], np.int32)
