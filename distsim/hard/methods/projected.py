"""Methods that project every iterate on to the contacts' cones.

Gauss–Seidel and Gauss–Jacobi are those of Tasora and Anitescu (2010), and Negrut, Tasora and Anitescu (2008).
"""

import itertools
import math
from collections.abc import Iterator

from distsim.hard.methods.linear import largest_eigenvalue
from distsim.hard.methods.problem import Problem, Sweep, Vector

_MOST_MOMENTUM = 0.9  # With Coulomb friction, more never converges.
_MOMENTUM_DECREMENT = 0.2

# Sweeps are in a cycle if, over a window, their changes hardly shrink and add up to little.
_WINDOW = 16
_SLOW_DECAY = 0.9
_LEAST_NET_CHANGE = 0.25

_JACOBI_OMEGA = 0.3
_STABLE_STEP = 1.5  # Over the largest eigenvalue. Jacobi diverges at 2.
_CHECK_EVERY = 4

_CURVATURE_DECAY = 0.9
_LEAST_CURVATURE = 1.0  # That of one contact alone.
_MOST_CURVATURE = 1e6


def pgs(problem: Problem, omega: float = 1.0, smoothing: float = 1.0) -> Iterator[Vector]:
    return problem.sweeps(problem.start, itertools.repeat(Sweep("forward", omega, smoothing)))


def sgs(problem: Problem, omega: float = 1.0, smoothing: float = 1.0) -> Iterator[Vector]:
    """An iteration is a sweep there and a sweep back."""
    both = Sweep("forward", omega, smoothing), Sweep("backward", omega, smoothing)
    return itertools.islice(problem.sweeps(problem.start, itertools.cycle(both)), 1, None, 2)


def random_gs(problem: Problem, omega: float = 1.0, smoothing: float = 1.0) -> Iterator[Vector]:
    return problem.sweeps(problem.start, itertools.repeat(Sweep("random", omega, smoothing)))


def apgs(problem: Problem, omega: float = 1.0, smoothing: float = 1.0) -> Iterator[Vector]:
    """Sweeps with momentum, which is lowered when sliding contacts keep them in a cycle."""
    most = _MOST_MOMENTUM
    plan = (Sweep("forward", omega, smoothing, min(k / (k + 2), most)) for k in itertools.count())
    before = window_start = problem.start
    last_change = math.inf
    for done, x in enumerate(problem.sweeps(before, plan), 1):
        yield x
        if done % _WINDOW == 0:
            change, distance = (math.sqrt(problem.dot(v, v)) for v in (x - before, x - window_start))
            if change > _SLOW_DECAY * last_change and distance < _LEAST_NET_CHANGE * _WINDOW * change:
                most = max(most - _MOMENTUM_DECREMENT, 0.0)
            window_start, last_change = x, change
        before = x


def pgj(problem: Problem, omega: float | None = None, smoothing: float = 1.0) -> Iterator[Vector]:
    """Every contact steps from the same velocities. `velocity` then reduces the impulses onto the bodies."""
    x = problem.start
    velocity = problem.velocity(x)
    automatic = omega is None
    if omega is None:
        guess = problem.precondition(velocity)
        stiffest = largest_eigenvalue(problem, lambda y: problem.precondition(problem.apply(y)), guess)
        omega = min(_JACOBI_OMEGA, _STABLE_STEP / stiffest)
    for done in itertools.count(1):
        projected = problem.project(x, velocity, omega)
        before, x = x, projected if smoothing == 1 else x + (projected - x) * smoothing
        yield x
        if automatic and done % _CHECK_EVERY == 0:
            omega = _stable_omega(problem, x - before, omega)
        velocity = problem.velocity(x)


def _stable_omega(problem: Problem, change: Vector, omega: float) -> float:
    """In a regular stack the first estimate misses the stiffest modes. They grow, so show in the change."""
    response = problem.apply(change)
    stiffness, work = problem.dot(response, problem.precondition(response)), problem.dot(response, change)
    return _STABLE_STEP * work / stiffness if 0 < _STABLE_STEP * work < omega * stiffness else omega


def apgd(problem: Problem) -> Iterator[Vector]:
    """Accelerated projected gradient descent (Mazhar, Heyn, Negrut and Tasora 2015), preconditioned."""
    x = extrapolated = problem.start
    theta, curvature = 1.0, 4.0
    while True:
        before = x
        x, curvature = _backtrack(problem, extrapolated, max(_CURVATURE_DECAY * curvature, _LEAST_CURVATURE))
        yield x
        if problem.dot(extrapolated - x, x - before) > 0:  # The momentum points uphill.
            extrapolated, theta = x, 1.0
        else:
            next_theta = theta * (math.sqrt(theta * theta + 4) - theta) / 2
            extrapolated = x + (x - before) * (theta * (1 - theta) / (theta * theta + next_theta))
            theta = next_theta


def _backtrack(problem: Problem, x: Vector, curvature: float) -> tuple[Vector, float]:
    """Halves the step until the curvature along it is no more than was assumed."""
    velocity = problem.velocity(x)
    while True:
        stepped = problem.project(x, velocity, 1 / curvature)
        change = stepped - x
        response = problem.apply(change)
        stiffness = problem.dot(response, problem.precondition(response))
        if not stiffness > curvature * abs(problem.dot(response, change)) or curvature > _MOST_CURVATURE:
            return stepped, curvature
        curvature *= 2
