"""Cut a row of layers into runs of equal work."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

SAMPLES = 2048  # Work is estimated from about this many bodies or contacts: to 2% or so.


def sample_stride(count: int) -> int:
    """Odd, so that it does not always sample the same place in a tile."""
    return count // SAMPLES | 1


def add_up(layers: NDArray[Any], work: NDArray[Any]) -> tuple[NDArray[Any], NDArray[np.float64]]:
    """The distinct layers in order, and the work in each."""
    distinct, index = np.unique(layers, return_inverse=True)
    return distinct, np.bincount(index, work, len(distinct)).astype(np.float64)


def cut(layers: NDArray[Any], work: NDArray[np.float64], parts: int) -> NDArray[np.int32]:
    """The first layer of every part but the first, given `add_up`'s result. Parts may be empty."""
    if not len(layers):
        return np.zeros(parts - 1, np.int32)
    middles = np.cumsum(work) - work / 2
    index = np.searchsorted(middles, np.arange(1, parts) * (work.sum() / parts))
    return np.array(np.append(layers, layers[-1] + 1)[index], np.int32)


def cut_tightly(layers: NDArray[Any], work: NDArray[np.float64], parts: int) -> NDArray[np.int32]:
    """As `cut`, but the heaviest part is as light as can be, to 1% of a layer. It matters with few layers."""
    if not len(layers):
        return cut(layers, work, parts)
    before = np.append(0, np.cumsum(work))
    # Fill each part up to a limit, for many limits at once. The highest leaves nothing over.
    limits = before[-1] / parts + np.linspace(0, 1.01, 102) * work.max()
    ends = [np.zeros(len(limits), np.intp)]
    for _ in range(parts):
        ends.append(np.searchsorted(before, before[ends[-1]] + limits, side="right") - 1)
    index = np.array(ends)[1:-1, np.argmax(ends[-1] == len(layers))]
    filled = np.array(np.append(layers, layers[-1] + 1)[index], np.int32)
    return min(cut(layers, work, parts), filled, key=lambda cuts: heaviest(layers, work, cuts))


def heaviest(layers: NDArray[Any], work: NDArray[np.float64], cuts: NDArray[np.int32]) -> float:
    return float(np.bincount(np.searchsorted(cuts, layers, side="right"), work).max(initial=0))
