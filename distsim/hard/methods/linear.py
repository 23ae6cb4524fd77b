"""What the linear methods share. They solve N x + b = 0, and know nothing of cones."""

from __future__ import annotations

import math

import numpy as np

from distsim.hard.methods.problem import Breakdown, Problem, Vector


def first_residual(problem: Problem) -> tuple[Vector, Vector, float]:
    """The first guess, -(N x + b), and the square of a residual that is all rounding."""
    x = problem.start
    residual = problem.velocity(x) * -1.0
    precision = np.finfo(x.dtype)
    rounding = problem.dot(residual, residual) * float(precision.eps) ** 2
    return x, residual, max(rounding, float(precision.tiny))


def ratio(above: float, below: float, name: str) -> float:
    """A quotient that a method cannot do without. `name` says what `below` is."""
    if not math.isfinite(above + below):
        raise Breakdown(f"{name} is not finite")
    if abs(below) <= 1e-30 * abs(above):
        raise Breakdown(f"{name} vanished")
    return above / below
