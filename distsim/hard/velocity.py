"""The cone complementarity problem of one step: `pgs`, and `apgs`, which adds momentum between sweeps."""

from __future__ import annotations

import math
from dataclasses import dataclass

from distsim.bodies.model import Model
from distsim.contacts.detection import Contacts, Graph
from distsim.hard.coarse import CoarseCorrection
from distsim.hard.stopping import MOMENTUM, Stopping
from distsim.hard.sweeps import Sweeps

_SLOWEST_IMPACT = 1e-3  # diameters a step
_CONTACTS_PER_BODY = 3


@dataclass(frozen=True)
class Solution:
    sweeps: int
    residual: float  # m/s: the most that the last sweep changed any contact's velocity
    converged: bool


def slowest_impact(model: Model, step: float) -> float:
    """The least approach speed that rebounds. A slower rebound would end within two steps."""
    return max(model.gravity * step, _SLOWEST_IMPACT * model.scales.diameter / step)


class VelocitySolver:
    def __init__(self, model: Model, momentum: float = MOMENTUM) -> None:
        self._model, self._settings, self._momentum = model, model.scene.solver, momentum
        self._kernels = model.kernels("hard/velocity.cpp")
        self._sweeps = Sweeps(model, "velocity", moving=6)
        self._coarse = CoarseCorrection(model, self._sweeps)
        self._graph: Graph | None = None

    def solve(self, contacts: Contacts, step: float, last_step: float, rms_speed: float) -> Solution:
        """Turn the slots' free velocities into the velocities at the end of the step."""
        rows, settings, sweeps = contacts.graph.rows, self._settings, self._sweeps
        rows.carried = rows.impulse
        if not contacts.count:
            return Solution(0, 0.0, True)
        self._attach(contacts.graph)
        sweeps.set_parameter(step / last_step)
        self._warm_start(1)
        accelerated = settings.method == "apgs"
        stopping = Stopping.for_step(self._model, contacts, step, rms_speed)
        done, smooth_error, deep = 0, 0.0, False
        while True:
            count = stopping.next_block(done)
            momentum = stopping.momentum(done, deep, self._momentum) if accelerated else 0.0
            residual = sweeps.run(done, count, momentum, 1 / step, stopping.target, contacts.count)
            done += count
            converged = stopping.reached(done, residual, smooth_error)
            if converged or done == stopping.limit:
                return Solution(done, residual.largest, converged or settings.tolerance == 0)
            deep = deep or stopping.deep(residual)  # For the whole step, or the smooth error would go stale.
            if accelerated and deep:
                energy = self._coarse.apply(contacts.graph, step)
                smooth_error = math.sqrt(2 * energy * _CONTACTS_PER_BODY / contacts.count)

    def note_impacts(self, graph: Graph, step: float) -> None:
        """Once a step's solution is accepted."""
        model, rows = self._model, graph.rows
        if model.laws.restitution:
            slowest = slowest_impact(model, step)
            for schedule in rows.schedules.values():
                self._kernels.note_impacts(schedule.any_order, rows.geometry, slowest, rows.impulse)

    def _attach(self, graph: Graph) -> None:
        if graph is self._graph:
            return
        self._graph, rows, sweeps, kernels = graph, graph.rows, self._sweeps, self._kernels
        state = graph.slots.motion, rows.impulse, rows.previous
        sweeps.attach(graph, graph.slots.motion)
        self._warm_start = sweeps.plain_pass(
            kernels.warm_start, rows.ends, rows.geometry, sweeps.control, *state
        )
        sweeps.prepare(
            kernels.sweep,
            self._settings.method == "apgs",
            rows.ends,
            rows.geometry,
            *state,
            1 / self._model.gravity_scale,
        )
