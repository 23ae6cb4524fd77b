"""Methods that solve N x + b = 0, and know nothing of cones. Letters are those of Barrett et al. (1994)."""

import math
from collections.abc import Callable, Iterator

import numpy as np

from distsim.hard.methods.problem import Breakdown, Problem, Vector

_POWER_ITERATIONS = 8


def gd(problem: Problem) -> Iterator[Vector]:
    """Gradient descent with a fixed step, which is shortened only if the residual grows."""
    x, r, floor = _first_residual(problem)
    length, squared = 1 / largest_eigenvalue(problem, problem.apply, r), problem.dot(r, r)
    while not squared <= floor:
        x, r = x + r * length, r - problem.apply(r) * length
        yield x
        before, squared = squared, problem.dot(r, r)
        if _ratio(squared, before, "the residual") > 1.01:
            length /= 2


def sd(problem: Problem) -> Iterator[Vector]:
    """Steepest descent: each step is the one that lowers the energy most."""
    x, r, floor = _first_residual(problem)
    while not (squared := problem.dot(r, r)) <= floor:
        q = problem.apply(r)
        length = _ratio(squared, problem.dot(r, q), "the curvature")
        x, r = x + r * length, r - q * length
        yield x


def cg(problem: Problem) -> Iterator[Vector]:
    x, r, floor = _first_residual(problem)
    p, rho = r, problem.dot(r, r)
    while not rho <= floor:
        q = problem.apply(p)
        alpha = _ratio(rho, problem.dot(p, q), "the curvature")
        x, r = x + p * alpha, r - q * alpha
        yield x
        before, rho = rho, problem.dot(r, r)
        p = r + p * (rho / before)


def bicg(problem: Problem) -> Iterator[Vector]:
    """N is its own transpose, so the iterates are those of `cg`, at twice the cost."""
    x, r, floor = _first_residual(problem)
    p = shadow_r = shadow_p = r
    rho = problem.dot(r, r)
    while not problem.dot(r, r) <= floor:
        q = problem.apply(p)
        alpha = _ratio(rho, problem.dot(shadow_p, q), "the curvature")
        x, r, shadow_r = x + p * alpha, r - q * alpha, shadow_r - problem.apply(shadow_p) * alpha
        yield x
        before, rho = rho, problem.dot(shadow_r, r)
        beta = _ratio(rho, before, "the product of the two residuals")
        p, shadow_p = r + p * beta, shadow_r + shadow_p * beta


def cgs(problem: Problem) -> Iterator[Vector]:
    x, r, floor = _first_residual(problem)
    p = u = shadow = r
    rho = problem.dot(r, r)
    while not problem.dot(r, r) <= floor:
        v = problem.apply(p)
        alpha = _ratio(rho, problem.dot(shadow, v), "the curvature")
        q = u - v * alpha
        change = (u + q) * alpha
        x, r = x + change, r - problem.apply(change)
        yield x
        before, rho = rho, problem.dot(shadow, r)
        beta = _ratio(rho, before, "the product of the two residuals")
        u = r + q * beta
        p = u + (q + p * beta) * beta


def bicgstab(problem: Problem) -> Iterator[Vector]:
    x, r, floor = _first_residual(problem)
    p = shadow = r
    rho = problem.dot(r, r)
    while not problem.dot(r, r) <= floor:
        v = problem.apply(p)
        alpha = _ratio(rho, problem.dot(shadow, v), "the curvature")
        x, s = x + p * alpha, r - v * alpha
        if problem.dot(s, s) <= floor:
            yield x
            return
        t = problem.apply(s)
        omega = _ratio(problem.dot(t, s), problem.dot(t, t), "the stabilising direction")
        x, r = x + s * omega, s - t * omega
        yield x
        before, rho = rho, problem.dot(shadow, r)
        beta = _ratio(rho, before, "the product of the two residuals")
        p = r + (p - v * omega) * (beta * _ratio(alpha, omega, "the stabilising step"))


def minres(problem: Problem) -> Iterator[Vector]:
    """Lanczos vectors v, and plane rotations of their tridiagonal matrix (Paige and Saunders 1975)."""
    x, unscaled, floor = _first_residual(problem)
    remaining = beta = math.sqrt(problem.dot(unscaled, unscaled))
    usual_pivot = remaining * remaining / (problem.dot(unscaled, problem.precondition(unscaled)) or 1.0)
    rounding = 10 * float(np.finfo(x.dtype).eps) * usual_pivot
    v = direction = older_direction = x * 0.0
    cosine, older_cosine, sine, older_sine = 1.0, 1.0, 0.0, 0.0
    while not remaining * remaining <= floor:
        older_v, v = v, unscaled * _ratio(1, beta, "the Lanczos vector")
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
        x, remaining = x + direction * (cosine * remaining), -sine * remaining
        yield x


def qmr(problem: Problem) -> Iterator[Vector]:
    """The form for symmetric matrices (Freund and Nachtigal 1994): `cg`'s recurrence, smoothed."""
    x, r, floor = _first_residual(problem)
    p, change = r, x * 0.0
    rho = remaining = problem.dot(r, r)  # `remaining` and `theta` are squares.
    theta = 0.0
    while not remaining <= floor:
        q = problem.apply(p)
        alpha = _ratio(rho, problem.dot(p, q), "the curvature")
        r = r - q * alpha
        before, rho = rho, problem.dot(r, r)
        older_theta, theta = theta, _ratio(rho, remaining, "the residual")
        weight = 1 / (1 + theta)
        change = change * (weight * older_theta) + p * (weight * alpha)
        x, remaining = x + change, remaining * theta * weight
        yield x
        p = r + p * _ratio(rho, before, "the residual")


def largest_eigenvalue(problem: Problem, operator: Callable[[Vector], Vector], guess: Vector) -> float:
    """By power iteration, so somewhat too low. It is 1 if the guess is in the null space."""
    growth = math.sqrt(problem.dot(guess, guess))
    for _ in range(_POWER_ITERATIONS):
        if not growth > 1e-30:
            return 1.0
        guess = operator(guess * (1 / growth))
        growth = math.sqrt(problem.dot(guess, guess))
    return growth or 1.0


def _first_residual(problem: Problem) -> tuple[Vector, Vector, float]:
    """The first guess, -(N x + b), and the square of a residual that is all rounding."""
    x = problem.start
    residual = problem.velocity(x) * -1.0
    precision = np.finfo(x.dtype)
    rounding = problem.dot(residual, residual) * float(precision.eps) ** 2
    return x, residual, max(rounding, float(precision.tiny))


def _ratio(above: float, below: float, name: str) -> float:
    """A quotient that a method cannot do without. `name` says what `below` is."""
    if not math.isfinite(above + below):
        raise Breakdown(f"{name} is not finite")
    if abs(below) <= 1e-30 * abs(above):
        raise Breakdown(f"{name} vanished")
    return above / below
