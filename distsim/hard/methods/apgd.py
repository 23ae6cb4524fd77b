"""Accelerated projected gradient descent (Mazhar, Heyn, Negrut and Tasora 2015), preconditioned."""

from __future__ import annotations

import math
from collections.abc import Iterator

from distsim.hard.methods.problem import Problem, Vector

_EASING = 0.9
_FLATTEST = 1.0  # The curvature that one contact has alone.
_STEEPEST = 1e6


def apgd(problem: Problem) -> Iterator[Vector]:
    x = ahead = problem.start
    theta, curvature = 1.0, 4.0
    while True:
        before = x
        x, curvature = _backtrack(problem, ahead, max(_EASING * curvature, _FLATTEST))
        yield x
        if problem.dot(ahead - x, x - before) > 0:  # The momentum has begun to climb.
            ahead, theta = x, 1.0
        else:
            following = theta * (math.sqrt(theta * theta + 4) - theta) / 2
            ahead = x + (x - before) * (theta * (1 - theta) / (theta * theta + following))
            theta = following


def _backtrack(problem: Problem, x: Vector, curvature: float) -> tuple[Vector, float]:
    """Halves the step until the curvature along it is no more than was assumed."""
    velocity = problem.velocity(x)
    while True:
        stepped = problem.project(x, velocity, 1 / curvature)
        change = stepped - x
        answer = problem.apply(change)
        met = problem.dot(answer, problem.precondition(answer))
        if not met > curvature * abs(problem.dot(answer, change)) or curvature > _STEEPEST:
            return stepped, curvature
        curvature *= 2
