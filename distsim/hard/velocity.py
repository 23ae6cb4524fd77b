"""The cone complementarity problem of one step: `pgs`, and `apgs`, which adds momentum between sweeps."""

from __future__ import annotations

import math
from functools import cached_property
from types import SimpleNamespace

from distsim.backend.tally import Tally
from distsim.bodies.clock import Clock
from distsim.bodies.model import Model
from distsim.contacts.graph import Contacts, Graph
from distsim.contacts.sweeps import Residual, Sweeps
from distsim.hard.coarse import CoarseCorrection
from distsim.hard.stack_stopping import StackStopping
from distsim.hard.stopping import MOMENTUM, BedStopping
from distsim.joints.mechanisms import Mechanisms
from distsim.stages.stage import NO_SWEEPS, Solution

_CONTACTS_PER_BODY = 3


def solver_kernels(model: Model) -> SimpleNamespace:
    return model.kernels("hard/manifolds.cpp" if model.laws.manifolds else "hard/spheres.cpp")


class VelocitySolver:
    """`momentum` is the most that a bed of spheres gets."""

    def __init__(
        self, model: Model, clock: Clock, mechanisms: Mechanisms | None, momentum: float = MOMENTUM
    ) -> None:
        self._model, self._clock, self._mechanisms, self._momentum = model, clock, mechanisms, momentum
        self._accelerated = model.scene.solver.method == "apgs"
        self._sweeps, self._speeds = Sweeps(model, "velocity", moving=6), Tally(model.device, 0, 2)
        self._graph: Graph | None = None

    def solve(self, contacts: Contacts, last_step: float, usual_speed: float) -> Solution:
        """Turn the slots' free velocities into the velocities at the end of the step."""
        model, clock, graph = self._model, self._clock, contacts.graph
        graph.rows.carried = graph.rows.impulse
        if contacts.count:
            self._attach(graph)
            self._sweeps.set_parameter(clock.step / last_step)
            self._warm_start(1)
        if self._mechanisms:
            self._mechanisms.begin_solve(graph.slots, clock.time, clock.step)
        if not contacts.count:
            return NO_SWEEPS
        stopping = (
            StackStopping(model, contacts, clock, usual_speed, self._speeds)
            if model.laws.manifolds
            else BedStopping(model, contacts, clock.step, usual_speed, self._momentum)
        )

        def sweep(done: int, count: int) -> Residual:
            if self._accelerated and stopping.deep:
                energy = self._coarse.apply(graph, clock.step)
                stopping.smooth_error = math.sqrt(2 * energy * _CONTACTS_PER_BODY / contacts.count)
            momentum = stopping.momentum(done, count) * self._accelerated
            return self._sweeps.run(done, count, momentum, 1 / clock.step, stopping.target, contacts.count)

        return stopping.iterate(sweep)

    @cached_property
    def _coarse(self) -> CoarseCorrection:
        return CoarseCorrection(self._model, self._sweeps)

    def _attach(self, graph: Graph) -> None:
        if graph is self._graph:
            return
        self._graph, rows, slots, sweeps = graph, graph.rows, graph.slots, self._sweeps
        kernels, joints = solver_kernels(self._model), self._mechanisms
        state = rows.ends, rows.geometry, slots.inertia, slots.motion, rows.impulse, rows.previous
        sweeps.attach(graph, slots.motion)
        self._warm_start = sweeps.plain_pass(kernels.warm_start, *state, sweeps.control)
        after = [joints.hold_velocities(slots.motion, sweeps.control)] if joints else []
        sweeps.prepare(kernels.sweep, self._accelerated, *state, 1 / self._model.gravity_scale, after=after)
