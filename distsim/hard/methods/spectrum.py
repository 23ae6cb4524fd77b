"""The largest eigenvalue, which bounds the step of any method that moves all contacts at once."""

from __future__ import annotations

import math
from collections.abc import Callable

from distsim.hard.methods.problem import Problem, Vector

_ITERATIONS = 8


def largest_eigenvalue(problem: Problem, operator: Callable[[Vector], Vector], guess: Vector) -> float:
    """By power iteration, so somewhat too low. It is 1 if the guess is in the null space."""
    growth = math.sqrt(problem.dot(guess, guess))
    for _ in range(_ITERATIONS):
        if not growth > 1e-30:
            return 1.0
        guess = operator(guess * (1 / growth))
        growth = math.sqrt(problem.dot(guess, guess))
    return growth or 1.0
