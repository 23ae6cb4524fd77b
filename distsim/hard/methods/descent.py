"""Descent along the residual."""

from __future__ import annotations

from collections.abc import Iterator

from distsim.hard.methods.linear import first_residual, ratio
from distsim.hard.methods.problem import Problem, Vector
from distsim.hard.methods.spectrum import largest_eigenvalue


def gd(problem: Problem) -> Iterator[Vector]:
    """With a fixed step, which is shortened only if the residual grows."""
    x, r, floor = first_residual(problem)
    length, squared = 1 / largest_eigenvalue(problem, problem.apply, r), problem.dot(r, r)
    while not squared <= floor:
        x, r = x + r * length, r - problem.apply(r) * length
        yield x
        before, squared = squared, problem.dot(r, r)
        if ratio(squared, before, "the residual") > 1.01:
            length /= 2


def sd(problem: Problem) -> Iterator[Vector]:
    """With the step that lowers the energy most."""
    x, r, floor = first_residual(problem)
    while not (squared := problem.dot(r, r)) <= floor:
        q = problem.apply(r)
        length = ratio(squared, problem.dot(r, q), "the curvature")
        x, r = x + r * length, r - q * length
        yield x
