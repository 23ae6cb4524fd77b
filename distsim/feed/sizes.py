"""The sizes of new spheres. They are spread evenly over the distribution, so few spheres already match it."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from distsim.scene.geometry.vectors import Floats
from distsim.scene.sizes import Diameter, number_curve

_GOLDEN = 0x9E3779B97F4A7C15  # 2⁶⁴ / φ: its multiples fill a circle most evenly.
_SEED_STEP = 0xD1342543DE82EF95


def draw_radii(diameter: Diameter, seed: int, ids: NDArray[np.int64]) -> Floats:
    """For a stream of unknown length. Each radius depends on (seed, id) alone, and any run of
    consecutive ids follows the distribution to within a few spheres."""
    turns = np.asarray(ids).astype(np.uint64) * np.uint64(_GOLDEN) + np.uint64(seed * _SEED_STEP % 2**64)
    return number_curve(diameter).quantile((turns >> np.uint64(11)) * 2.0**-53) / 2


def graded_radii(diameter: Diameter, count: int, members: NDArray[np.int64]) -> Floats:
    """Members of a set of `count`, largest first, each at the middle of its own equal share."""
    return number_curve(diameter).quantile((count - 0.5 - members) / count) / 2
