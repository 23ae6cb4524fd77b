"""Dot products over all ranks, in fixed point, so that no order of the contacts changes them."""

from __future__ import annotations

import math

from distsim.backend.device import TILE
from distsim.backend.tally import Tally
from distsim.bodies.model import Model
from distsim.hard.methods.problem import Vector

_LARGEST_TERM = 10  # A power of two. It leaves 62 bits below, and room for 2³³ rows.


class Products:
    def __init__(self, model: Model) -> None:
        self._stack, self._kernels = model.world.stack, model.kernels("hard/methods/products.cpp")
        self._largest, self._total = Tally(model.device, 1, 0), Tally(model.device, 0, 1)

    def largest_and_sum(self, x: Vector, y: Vector) -> tuple[float, float]:
        """Of the rows' products. Both are NaN unless all are finite."""
        rows = len(x) * TILE, x.shape[1], x, y
        self._kernels.find_largest(*rows, self._largest.cleared())
        largest = self._largest.read(self._stack)[0]
        if largest >= 1e300:
            return math.nan, math.nan
        if largest < 1e-300:
            return 0.0, 0.0
        scale = math.ldexp(1, _LARGEST_TERM - math.frexp(largest)[1])
        self._kernels.add_products(*rows, scale, self._total.cleared())
        return largest, self._total.read(self._stack)[0] / scale
