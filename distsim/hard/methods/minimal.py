"""The methods that minimise the residual over the Krylov space."""

from __future__ import annotations

import math
from collections.abc import Iterator

import numpy as np

from distsim.hard.methods.linear import first_residual, ratio
from distsim.hard.methods.problem import Breakdown, Problem, Vector


def minres(problem: Problem) -> Iterator[Vector]:
    """Lanczos vectors v, and plane rotations of their tridiagonal matrix (Paige and Saunders 1975)."""
    x, unscaled, floor = first_residual(problem)
    left = beta = math.sqrt(problem.dot(unscaled, unscaled))
    usual_pivot = left * left / (problem.dot(unscaled, problem.precondition(unscaled)) or 1.0)
    rounding = 10 * float(np.finfo(x.dtype).eps) * usual_pivot
    v = direction = older_direction = x * 0.0
    cosine, older_cosine, sine, older_sine = 1.0, 1.0, 0.0, 0.0
    while not left * left <= floor:
        older_v, v = v, unscaled * ratio(1, beta, "the Lanczos vector")
        unscaled = problem.apply(v) - older_v * beta
        alpha = problem.dot(v, unscaled)
        unscaled = unscaled - v * alpha
        above, beside = older_sine * beta, sine * alpha + older_cosine * cosine * beta
        diagonal = cosine * alpha - older_cosine * sine * beta
        beta = math.sqrt(problem.dot(unscaled, unscaled))
        if not (pivot := math.sqrt(diagonal * diagonal + beta * beta)) > rounding:
            raise Breakdown("the pivot vanished")
        per_pivot = 1 / pivot
        older_cosine, older_sine, cosine, sine = cosine, sine, diagonal * per_pivot, beta * per_pivot
        older_direction, direction = direction, (v - older_direction * above - direction * beside) * per_pivot
        x, left = x + direction * (cosine * left), -sine * left
        yield x


def qmr(problem: Problem) -> Iterator[Vector]:
    """The form for symmetric matrices (Freund and Nachtigal 1994): `cg`'s recurrence, smoothed."""
    x, r, floor = first_residual(problem)
    p, change = r, x * 0.0
    rho = left = problem.dot(r, r)  # `left` and `theta` are squares.
    theta = 0.0
    while not left <= floor:
        q = problem.apply(p)
        alpha = ratio(rho, problem.dot(p, q), "the curvature")
        r = r - q * alpha
        before, rho = rho, problem.dot(r, r)
        older_theta, theta = theta, ratio(rho, left, "the residual")
        weight = 1 / (1 + theta)
        change = change * (weight * older_theta) + p * (weight * alpha)
        x, left = x + change, left * theta * weight
        yield x
        p = r + p * ratio(rho, before, "the residual")
