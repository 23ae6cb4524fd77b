"""Running one method, and recording its residual after every iteration."""

import math
from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import dataclass, field
from time import perf_counter
from typing import Literal

import numpy as np

from distsim.backend.device import Device
from distsim.comparing.methods import ChosenMethod, reporting_user_errors
from distsim.errors import InputError
from distsim.hard.methods.problem import Problem, Vector

_DIVERGED = 1e8  # Times the first residual. The peaks of cgs, from which it recovers, are lower.


@dataclass(frozen=True)
class Limits:
    iterations: int
    tolerance: float  # m/s, rms

    def __post_init__(self) -> None:
        if self.iterations < 1:
            raise InputError(f"--iterations {self.iterations}: give 1 or more.")
        if not 0 <= self.tolerance < math.inf:
            raise InputError(
                f"--tolerance {self.tolerance}: give a speed in m/s, or 0 to run every iteration."
            )


@dataclass
class Trial:
    """The lists have an entry for each measurement, from iteration 0."""

    method: str
    outcome: Literal["converged", "limit", "stopped", "breakdown", "diverged"] = "stopped"
    reason: str = ""  # Of a breakdown.
    iteration: list[int] = field(default_factory=list)
    seconds: list[float] = field(default_factory=list)  # The method's own so far.
    residual: list[float] = field(default_factory=list)  # m/s: the rms over contacts
    largest: list[float] = field(default_factory=list)  # m/s
    impulses: Vector = None  # The last iterate.
    merit: float | None = None  # FCLib's, for a file.

    def measure(self, problem: Problem, x: Vector, iteration: int, seconds: float, limits: Limits) -> bool:
        """Records an iterate. Returns whether the trial is over."""
        largest, rms = problem.residual(x)
        self.impulses = x
        self.iteration.append(iteration)
        self.seconds.append(seconds)
        self.residual.append(rms)
        self.largest.append(largest)
        if not math.isfinite(rms + largest) or rms > _DIVERGED * self.residual[0]:
            self.outcome = "diverged"
        elif rms <= limits.tolerance:
            self.outcome = "converged"
        elif iteration >= limits.iterations:
            self.outcome = "limit"
        return self.outcome != "stopped"


def run_trial(method: ChosenMethod, problem: Problem, limits: Limits, device: Device) -> Trial:
    """Collective. `device` holds the problem's vectors."""
    trial = Trial(method.label)
    with np.errstate(all="ignore"), nullcontext() if method.name else reporting_user_errors(method.label):
        try:
            for iteration, (x, seconds) in enumerate(_timed(method, problem, device)):
                if trial.measure(problem, x, iteration, seconds, limits):
                    break
        except (ArithmeticError, np.linalg.LinAlgError) as error:
            trial.outcome, trial.reason = "breakdown", str(error)
    return trial


def _timed(method: ChosenMethod, problem: Problem, device: Device) -> Iterator[tuple[Vector, float]]:
    """Each iterate and the seconds so far, without the time that the caller takes between them."""
    start, seconds = problem.start, 0.0
    yield start, seconds
    began = perf_counter()
    iterates = method.solve(problem)
    if not isinstance(iterates, Iterator):
        raise InputError(f"{method.label}: must `yield` the impulses after each iteration, not return them.")
    for x in iterates:
        if not isinstance(x, type(start)) or x.shape != start.shape:
            found = f"{type(x).__name__} of shape {getattr(x, 'shape', ())}"
            raise InputError(f"{method.label}: yielded a {found}. Yield an array like problem.start.")
        device.download(x[:1])  # Waits for the work that is queued.
        seconds += perf_counter() - began
        yield x.astype(start.dtype, copy=False), seconds
        began = perf_counter()
