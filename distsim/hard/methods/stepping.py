"""A run's steps by any method but the default."""

from __future__ import annotations

import itertools
import math
import warnings
from collections import deque
from collections.abc import Iterator
from typing import Any

import numpy as np

from distsim.bodies.clock import Clock
from distsim.bodies.model import Model
from distsim.contacts.detection import Contacts, Graph
from distsim.hard import sweeps
from distsim.hard.methods import LINEAR, method_named
from distsim.hard.methods.bdf2 import Bdf2
from distsim.hard.methods.bonds import BondedProblem
from distsim.hard.methods.contacts import ContactProblem
from distsim.hard.methods.problem import Breakdown, Vector
from distsim.hard.rigid_solver import RigidVelocitySolver
from distsim.hard.stopping import Stopping
from distsim.hard.velocity import Solution, VelocitySolver
from distsim.joints.mechanisms import Mechanisms


class MethodSolver:
    """It stands in for the `usual` solver, which still takes steps without contacts."""

    def __init__(
        self,
        model: Model,
        clock: Clock,
        mechanisms: Mechanisms | None,
        usual: VelocitySolver | RigidVelocitySolver,
    ) -> None:
        self._model, self._clock, self._mechanisms, self._usual = model, clock, mechanisms, usual
        self._settings = settings = model.scene.solver
        self._method = method_named(settings.method, settings.omega, settings.smoothing)
        self._bdf2 = Bdf2(model) if model.scene.time.integrator == "bdf2" else None
        self._begun = -1
        self._strained = 0
        self._best: Vector = None
        self.troubles: dict[str, Any] = {"breakdowns": 0, "reason": "", "strained_steps": 0}

    def solve(self, contacts: Contacts, step: float, last_step: float, rms_speed: float) -> Solution:
        model, clock, self._strained = self._model, self._clock, 0
        if self._bdf2:
            if self._begun != clock.steps:  # A step that is solved again is told its own length as the last.
                self._begun = clock.steps
                self._bdf2.begin(step, last_step if clock.steps else None)
            self._bdf2.anticipate(contacts.graph, step)
        if not contacts.count:
            return self._usual.solve(contacts, step, last_step, rms_speed)
        gain = self._bdf2.gain if self._bdf2 else 1.0
        problem = ContactProblem(
            model, contacts, clock, last_step, self._mechanisms, self._settings.warm_start, gain
        )
        if self._settings.method in LINEAR:
            problem = BondedProblem(problem)
        with np.errstate(all="ignore"):  # The residual and the survey catch what is not finite.
            x, solution = self._iterate(problem, Stopping.for_step(model, contacts, step, rms_speed))
        problem.commit(x)
        if isinstance(problem, BondedProblem):
            self._strained = problem.strained
        return solution

    def note_impacts(self, graph: Graph, step: float) -> None:
        """Once a step's solution is accepted."""
        self._usual.note_impacts(graph, step)
        if self._bdf2:
            self._bdf2.conclude(graph, step)
        if self._strained:
            self.troubles["strained_steps"] += 1
            if self.troubles["strained_steps"] == 1 and not self._model.world.rank:
                warnings.warn(self._strain(f"at step {self._clock.steps + 1:,}"), stacklevel=2)

    def notes(self) -> list[str]:
        troubles, notes = self.troubles, []
        if troubles["breakdowns"]:
            notes.append(
                f"Breakdowns of {self._settings.method}: {troubles['breakdowns']:,}, the last because "
                f"{troubles['reason']}. Each time it began again from its best impulses. Raise the "
                'compliance, or set solver.method = "apgs".'
            )
        if troubles["strained_steps"]:
            notes.append(self._strain(f"in {troubles['strained_steps']:,} of {self._clock.steps:,} steps"))
        return notes

    def _strain(self, when: str) -> str:
        return (
            f"Bonds were pulled harder than their cohesion {when}, and {self._settings.method} held them all "
            'the same. Raise the cohesion, or set solver.method = "apgs", which lets them part.'
        )

    def _iterate(self, problem: ContactProblem, stopping: Stopping) -> tuple[Vector, Solution]:
        """A linear method may stray far between good iterates, so its best one counts."""
        linear = isinstance(problem, BondedProblem)
        self._best, least = problem.start, problem.residual(problem.start) if linear else None
        iterates, done = self._iterates(problem), 0
        while True:
            count = stopping.next_block(done)
            x, done = deque(itertools.islice(iterates, count), maxlen=1)[0], done + count
            residual = problem.residual(x)
            if not linear or least is None or residual.rms < least.rms:
                self._best, least = x, residual
            converged = stopping.reached(done, sweeps.Residual(*least, load=0.0), 0.0)
            if converged or done == stopping.limit or not math.isfinite(least.rms):
                return self._best, Solution(done, least.largest, converged or self._settings.tolerance == 0)

    def _iterates(self, problem: ContactProblem) -> Iterator[Vector]:
        """Without end: a method that stops begins again, which counts as an iteration."""
        while True:
            x = problem.start
            try:
                for x in self._method(problem):
                    yield x
            except Breakdown as reason:
                self.troubles.update(breakdowns=self.troubles["breakdowns"] + 1, reason=str(reason))
                if not problem.residual(x).rms < problem.residual(self._best).rms:
                    x = self._best
            problem.start = x
            yield x
