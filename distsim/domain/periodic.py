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

    shift: Array  # (images, 3) float32, m
    site: Array  # (images, 8): the shift again, as a site record
    periodic_wraps: Array  # (images,): the shift in periods, coded as a body's is


def images_within(model: Model, reach: tuple[int, ...]) -> Images:
    """`reach` is in periods, along each axis."""
    if math.prod(2 * periods + 1 for periods in reach) > _MOST_IMAGES:
        raise DistsimError(
            "A body crosses the periodic domain several times in one step. Set a shorter "
            "time.step, or lengthen domain.periodic."
        )
    every = np.array(list(itertools.product(*(range(-periods, periods + 1) for periods in reach))))
    half = every[: len(every) // 2]
    periods = np.vstack([np.zeros((1, 3), int), np.hstack([half, -half]).reshape(-1, 3)])
    shift = periods * np.array(model.scene.domain.period)
    site = np.zeros((len(periods), 8), model.real)
    site[:, :3] = shift
    site[:, 4:7] = shift - site[:, :3]
    arrays = shift.astype(np.float32), site, (periods @ _WRAP_CODES).astype(np.int32)
    return Images(*map(model.device.upload, arrays))
