"""Arithmetic on rows of points.

Only +, ×, ÷ and square roots act on positions, row by row. Matrix products and trigonometry may round
differently with the length of an array, and so with the rank count.
"""

from __future__ import annotations

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Spheres: TypeAlias = Floats  # (n, 4): x, y, z, radius

ROUND_OFF = 1e-9  # Of a radius: lets a sphere into a gap of exactly its size.
_EVEN_STEPS = np.array([0.8191725133961645, 0.6710436067037893, 0.5497004779019703])  # 1/g^k, g⁴ = g + 1.


def even_points(count: int) -> Floats:
    """Spread evenly through the unit cube."""
    points: Floats = (0.5 + np.arange(count)[:, None] * _EVEN_STEPS) % 1
    return points


def dot(a: Floats, b: Floats) -> Floats:
    return a[..., 0] * b[..., 0] + a[..., 1] * b[..., 1] + a[..., 2] * b[..., 2]
