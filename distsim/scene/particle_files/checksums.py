"""Checksums of columns. Unlike a CRC, a sum of words is the same however ranks share the rows."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

CHECKSUM = "checksum"  # The attribute of a snapshot's dataset.


def word_sum(rows: NDArray[Any]) -> int:
    words = np.ascontiguousarray(rows).reshape(-1).view(f"u{_word_size(rows.dtype)}")
    return int(words.sum(dtype=words.dtype))


def combined(sums: Iterable[int], dtype: np.dtype[Any]) -> int:
    """The `word_sum` of a column, from those of its parts."""
    return sum(sums) % (1 << 8 * _word_size(dtype))


def _word_size(dtype: np.dtype[Any]) -> int:
    return math.gcd(dtype.itemsize, 8)
