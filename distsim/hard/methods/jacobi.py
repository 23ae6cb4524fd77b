"""Projected Gauss–Jacobi (Tasora and Anitescu 2010; Tasora and Negrut)."""

from __future__ import annotations

import itertools
from collections.abc import Iterator

from distsim.hard.methods.problem import Problem, Vector
from distsim.hard.methods.spectrum import largest_eigenvalue

_USUAL_OMEGA = 0.3
_STABLE = 1.5  # Over the largest eigenvalue. It diverges at 2.
_WATCH_EVERY = 4


def pgj(problem: Problem, omega: float | None = None, smoothing: float = 1.0) -> Iterator[Vector]:
    """Every contact steps from the same velocities. `velocity` then reduces the impulses onto the bodies."""
    x = problem.start
    velocity = problem.velocity(x)
    automatic = omega is None
    if omega is None:
        stiffest = largest_eigenvalue(
            problem, lambda y: problem.precondition(problem.apply(y)), problem.precondition(velocity)
        )
        omega = min(_USUAL_OMEGA, _STABLE / stiffest)
    for done in itertools.count(1):
        projected = problem.project(x, velocity, omega)
        before, x = x, projected if smoothing == 1 else x + (projected - x) * smoothing
        yield x
        if automatic and done % _WATCH_EVERY == 0:
            omega = _stable(problem, x - before, omega)
        velocity = problem.velocity(x)


def _stable(problem: Problem, change: Vector, omega: float) -> float:
    """In a regular stack the first estimate misses the stiffest modes. They grow, so show in the change."""
    answer = problem.apply(change)
    met, work = problem.dot(answer, problem.precondition(answer)), problem.dot(answer, change)
    return _STABLE * work / met if 0 < _STABLE * work < omega * met else omega
