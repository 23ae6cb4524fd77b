"""Projected Gauss–Seidel in its orders (Tasora and Anitescu 2010; Negrut, Tasora and Anitescu 2008)."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator

from distsim.hard.methods.problem import Problem, Sweep, Vector

_MOST_MOMENTUM = 0.9  # With Coulomb friction, more never settles.
_EASING = 0.2

# Sweeps are in a cycle if, over a window, their strides hardly shrink and take them nowhere.
_WINDOW = 16
_SHRINKING = 0.9
_STRAIGHT = 0.25


def pgs(problem: Problem, omega: float = 1.0, smoothing: float = 1.0) -> Iterator[Vector]:
    return problem.sweeps(problem.start, itertools.repeat(Sweep("forward", omega, smoothing)))


def sgs(problem: Problem, omega: float = 1.0, smoothing: float = 1.0) -> Iterator[Vector]:
    """An iteration is a sweep there and a sweep back."""
    both = Sweep("forward", omega, smoothing), Sweep("backward", omega, smoothing)
    return itertools.islice(problem.sweeps(problem.start, itertools.cycle(both)), 1, None, 2)


def random_gs(problem: Problem, omega: float = 1.0, smoothing: float = 1.0) -> Iterator[Vector]:
    return problem.sweeps(problem.start, itertools.repeat(Sweep("random", omega, smoothing)))


def apgs(problem: Problem, omega: float = 1.0, smoothing: float = 1.0) -> Iterator[Vector]:
    """Sweeps with momentum, which is eased when sliding contacts keep them in a cycle."""
    most = _MOST_MOMENTUM

    def plan() -> Iterator[Sweep]:
        for done in itertools.count():
            yield Sweep("forward", omega, smoothing, min(done / (done + 2), most))

    before = earlier = problem.start
    last_stride = math.inf
    for done, x in enumerate(problem.sweeps(before, plan()), 1):
        yield x
        if done % _WINDOW == 0:
            stride, distance = (math.sqrt(problem.dot(way, way)) for way in (x - before, x - earlier))
            if stride > _SHRINKING * last_stride and distance < _STRAIGHT * _WINDOW * stride:
                most = max(most - _EASING, 0.0)
            earlier, last_stride = x, stride
        before = x
