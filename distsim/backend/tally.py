"""Maxima and sums that come out the same in any order, and so on any number of ranks and threads."""

import struct
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from distsim.backend.device import Array, Device
from distsim.backend.posted import Posted, Reading, fetch

# The two words of a sum count these units; see `to_fixed` in common.h.
COARSE_UNIT = 2.0**-20
FINE_UNIT = 2.0**-52


def from_fixed(words: NDArray[np.int64]) -> NDArray[np.float64]:
    """Sums from their words, which lie along the last axis."""
    return words[..., 0] * COARSE_UNIT + words[..., 1] * FINE_UNIT


def to_fixed(values: NDArray[np.float64]) -> NDArray[np.int64]:
    coarse, fine = np.divmod(values, COARSE_UNIT)
    return np.stack([coarse, fine / FINE_UNIT], axis=-1).astype(np.int64)


class Ranks(Protocol):
    size: int

    def stack(self, values: NDArray[Any]) -> NDArray[Any]: ...


class Tally:
    """The storage behind a kernel's `Tally<maxima, sums>&`."""

    def __init__(self, device: Device, maxima: int, sums: int) -> None:
        self._device = device
        self._maxima, self._sums_at = maxima, range(maxima, maxima + 2 * sums, 2)
        self._unpack = struct.Struct(f"{maxima}d{2 * sums}q").unpack
        empty = np.zeros(maxima + 2 * sums, np.int64)
        empty[:maxima].view(np.float64)[:] = -np.inf
        self._empty = device.upload(empty)
        self.words = self._empty.copy()
        self._posted: Posted | None = None

    def cleared(self) -> Array:
        if self._posted:
            self._posted.release()
            self._posted = None
        self.words[...] = self._empty
        return self.words

    def read(self, ranks: Ranks | None = None) -> list[float]:
        """The maxima (−inf of nothing), then the sums."""
        return self._decode(fetch(self._device, self.words), ranks)

    def post(self, ranks: Ranks | None = None) -> Reading[list[float]]:
        """As `read`, but a GPU is waited for only when the result is needed. Nothing may be added until
        the tally is `cleared`."""
        if not self._device.queues:
            return self._decode(self.words, ranks).copy
        self._posted = posted = Posted(self._device, self.words)
        return lambda: self._decode(posted.read(), ranks)

    def _decode(self, words: NDArray[Any], ranks: Ranks | None) -> list[float]:
        if ranks and ranks.size > 1:
            rows = ranks.stack(words)
            maxima = rows[:, : self._maxima].view(np.float64).max(axis=0)
            words = np.concatenate([maxima.view(np.int64), rows[:, self._maxima :].sum(axis=0)])
        values = self._unpack(words.tobytes())  # Quicker than the array's own buffer.
        results = [*values[: self._maxima]]
        for coarse in self._sums_at:
            results.append(values[coarse] * COARSE_UNIT + values[coarse + 1] * FINE_UNIT)
        return results
