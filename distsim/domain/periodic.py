"""Periodic axes: the images that a body may meet another through."""

from __future__ import annotations

import itertools
import math
from dataclasses import dataclass

import numpy as np

from distsim.backend.device import Array
from distsim.bodies.model import Model
from distsim.errors import DistsimError

_MOST_IMAGES = 255  # A pair's list entry has eight bits for one.
_WRAP_CODES = (1, 1 << 10, 1 << 20)  # As in records.h.


@dataclass(frozen=True)
class Images:
    """Image 0 is the body itself. Images 2k − 1 and 2k are opposite."""

    count: int
    shift: Array  # (count, 3) float32, m
    site: Array  # (count, 8): the shift again, as a site record
    periodic_wraps: Array  # (count,): the shift in periods, coded as a body's is


class Periods:
    def __init__(self, model: Model) -> None:
        self._model, self._period = model, model.scene.domain.period
        self._known: dict[tuple[int, ...], Images] = {}

    def images(self, widest: float) -> Images:
        """All that envelopes of this radius can reach."""
        reach = tuple(math.ceil(2.01 * widest / period) if period else 0 for period in self._period)
        if reach not in self._known:
            if math.prod(2 * periods + 1 for periods in reach) > _MOST_IMAGES:
                raise DistsimError(
                    "A body crosses the periodic domain several times in one step. Set a shorter "
                    "time.step, or lengthen domain.periodic."
                )
            self._known[reach] = self._list(reach)
        return self._known[reach]

    def _list(self, reach: tuple[int, ...]) -> Images:
        every = np.array(list(itertools.product(*(range(-periods, periods + 1) for periods in reach))))
        half = every[: len(every) // 2]
        periods = np.vstack([np.zeros((1, 3), int), np.hstack([half, -half]).reshape(-1, 3)])
        shift = periods * np.array(self._period)
        site = np.zeros((len(periods), 8), self._model.real)
        site[:, :3] = shift
        site[:, 4:7] = shift - site[:, :3]
        arrays = shift.astype(np.float32), site, (periods @ _WRAP_CODES).astype(np.int32)
        return Images(len(periods), *map(self._model.device.upload, arrays))
