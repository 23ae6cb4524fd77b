"""A run's steps by any method but the default."""

import itertools
import warnings
from collections import deque
from collections.abc import Iterator
from typing import Any

import numpy as np

from distsim.contacts.sweeps import Residual
from distsim.hard.methods import LINEAR, method_named
from distsim.hard.methods.contacts import BondedProblem, ContactProblem
from distsim.hard.methods.problem import Breakdown, Vector
from distsim.hard.stopping import BedStopping
from distsim.hard.velocity import SolveVelocities
from distsim.stages.stage import SavedState, Solution, StepState


class SolveByMethod(SolveVelocities):
    def __init__(self, state: StepState) -> None:
        super().__init__(state)
        self._settings = settings = self.model.scene.solver
        self._method = method_named(settings.method, settings.omega, settings.smoothing)
        self._failures: dict[str, Any] = {"breakdowns": 0, "reason": "", "strained_steps": 0}

    def run(self) -> None:
        self._strained = 0
        super().run()
        if self._strained:
            self._failures["strained_steps"] += 1
            if self._failures["strained_steps"] == 1 and not self.model.world.rank:
                warnings.warn(self._bond_warning(f"at step {self.clock.steps + 1:,}"), stacklevel=2)

    @np.errstate(all="ignore")  # The residual and the survey catch what is not finite.
    def solve(self, usual_speed: float) -> Solution:
        state = self.state
        if not state.contacts.count:
            return super().solve(usual_speed)
        problem = ContactProblem(state, self._settings.warm_start)
        if linear := self._settings.method in LINEAR:
            problem = BondedProblem(problem)
        iterates, self._best = self._iterates(problem), problem.start
        least = problem.residual(problem.start) if linear else None

        def iterate(done: int, count: int) -> Residual:
            """A linear method may get much worse between good iterates, so its best one counts."""
            nonlocal least
            x = deque(itertools.islice(iterates, count), maxlen=1)[0]
            residual = problem.residual(x)
            if not linear or least is None or residual.rms < least.rms:
                self._best, least = x, residual
            return Residual(*least, load=0.0)

        solution = BedStopping(self.model, state, usual_speed).iterate(iterate)
        problem.commit(self._best)
        self._strained = problem.strained
        return solution

    def save(self, saved: SavedState) -> None:
        saved.values["method"] = dict(self._failures)

    def restore(self, saved: SavedState) -> None:
        self._failures |= saved.values.get("method", {})  # A comparison may have changed the method.

    def notes(self) -> list[str]:
        failures, notes = self._failures, []
        if failures["breakdowns"]:
            notes.append(
                f"Breakdowns of {self._settings.method}: {failures['breakdowns']:,}, the last because "
                f"{failures['reason']}. Each time it began again from its best impulses. Raise the "
                'compliance, or set solver.method = "apgs".'
            )
        if steps := failures["strained_steps"]:
            notes.append(self._bond_warning(f"in {steps:,} of {self.clock.steps:,} steps"))
        return notes

    def _bond_warning(self, when: str) -> str:
        return (
            f"Bonds were pulled harder than their cohesion {when}, and {self._settings.method} held them all "
            'the same. Raise the cohesion, or set solver.method = "apgs", which lets them part.'
        )

    def _iterates(self, problem: ContactProblem) -> Iterator[Vector]:
        """Without end: a method that stops begins again, which counts as an iteration."""
        while True:
            x = problem.start
            try:
                for x in self._method(problem):
                    yield x
            except Breakdown as reason:
                self._failures.update(breakdowns=self._failures["breakdowns"] + 1, reason=str(reason))
                if not problem.residual(x).rms < problem.residual(self._best).rms:
                    x = self._best
            problem.start = x
            yield x
