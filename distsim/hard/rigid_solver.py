"""The velocity and position passes over rows of several points."""

from __future__ import annotations

import math
from dataclasses import replace

from distsim.backend.device import TILE
from distsim.backend.tally import Tally
from distsim.bodies.clock import Clock
from distsim.bodies.model import Model
from distsim.bodies.state import Bodies
from distsim.contacts.detection import Contacts, Graph
from distsim.contacts.manifolds.detection import RigidGraph
from distsim.hard.overlap import separate
from distsim.hard.sweeps import Residual, Sweeps
from distsim.hard.velocity import Solution, slowest_impact
from distsim.joints.mechanisms import Mechanisms

_MOMENTUM = 0.9
_BOLD_MOMENTUM = 0.99  # A stack's sway needs it...
_RIPPLE = 2.0  # ...but it is given up for the step if the residual grows by more than this.
_PROGRESS = 0.95  # A block that leaves more of the residual than this has stalled.
_BLOCK = 8
_MOST_SWEEPS = 400
_USUAL_SWEEPS = 16
_PATIENCE = 64
_BUSY_PATIENCE = 32
_FREE_WORK = 10_000  # Row-sweeps that cost less than the rest of any step.
_MOST_FREE_SWEEPS = 200

# Residuals, in diameters a step.
_STILL = 1e-7
_TIGHTEST = 3e-7
_LOOSEST = 1e-3
_CALM = 3e-3  # An rms speed.

# In diameters:
_SLOP = 2e-3
_TRIGGER = 3e-3
_MOST = 0.3


class RigidVelocitySolver:
    def __init__(self, model: Model, clock: Clock, mechanisms: Mechanisms | None) -> None:
        self._model, self._settings = model, model.scene.solver
        self._clock, self._mechanisms = clock, mechanisms
        self._kernels = model.kernels("hard/rigid_solver.cpp")
        self._sweeps = Sweeps(model, "velocity", moving=6)
        self._speeds = Tally(model.device, 0, 2)

    def solve(self, contacts: Contacts, step: float, last_step: float, rms_speed: float) -> Solution:
        """Turn the slots' free velocities into the velocities at the end of the step."""
        graph = contacts.graph
        assert isinstance(graph, RigidGraph)
        graph.rows.carried = graph.rows.impulse
        if contacts.count:
            self._warm_start(graph, step / last_step)
        if self._mechanisms:
            self._mechanisms.begin_solve(graph.slots, self._clock.time, step)
        if not contacts.count:
            return Solution(0, 0.0, True)
        return self._sweep(contacts, step, rms_speed)

    def note_impacts(self, graph: Graph, step: float) -> None:
        """Once a step's solution is accepted."""
        model, rows = self._model, graph.rows
        if model.laws.restitution:
            slowest = slowest_impact(model, step)
            for schedule in rows.schedules.values():
                self._kernels.note_impacts(schedule, rows.geometry, slowest, step, rows.impulse)

    def _sweep(self, contacts: Contacts, step: float, rms_speed: float) -> Solution:
        """A stack sways at about a hundred times the residual, so the target falls with the square of the
        usual speed: slow scenes then come to rest, and fast ones stay cheap."""
        settings, rows, unit = self._settings, contacts.count, self._model.scales.diameter / step
        limit = settings.max_iterations or _MOST_SWEEPS
        momentum = _BOLD_MOMENTUM if settings.method == "apgs" else 0.0
        usual = self._usual_speed(contacts.graph.bodies) / unit
        target = min(max(usual * usual, _TIGHTEST), _LOOSEST) * unit
        least = min(max(_USUAL_SWEEPS, min(_FREE_WORK // rows, _MOST_FREE_SWEEPS)), limit)
        patience = _PATIENCE if rms_speed < _CALM * unit else _BUSY_PATIENCE
        patience = min(max(least, patience), limit) if self._clock.steps or contacts.preloaded else limit
        last_resort = max(patience, min(limit, _MOST_SWEEPS) // 2)
        done, converged, residual = 0, False, Residual(math.inf, math.inf, 0.0)
        while done < limit and not converged:
            count, before = min(max(_BLOCK, done // 4), limit - done), residual.rms
            if done + count >= patience:
                target = _LOOSEST * unit
            residual = self._sweeps.run(done, count, momentum, 1 / step, target, rows)
            done += count
            if residual.rms > _RIPPLE * before:
                momentum = min(momentum, _MOMENTUM)
            stalled = residual.rms > _PROGRESS * before and residual.largest > _LOOSEST * unit
            if stalled and done >= last_resort:  # Momentum can keep sliding contacts in a cycle for ever.
                momentum /= 2
            if settings.tolerance is not None:
                converged = residual.largest < settings.tolerance
            else:
                converged = residual.largest < _STILL * unit if done < least else residual.rms <= target
        return Solution(done, residual.largest, converged or settings.tolerance == 0)

    def _usual_speed(self, bodies: Bodies) -> float:
        """Unlike the rms, it takes little notice of a few fast bodies."""
        tally = self._speeds
        self._kernels.add_root_speeds(bodies.count, bodies.motion, bodies.first_counted, tally.cleared())
        roots, count = tally.read(self._model.world.stack)
        return roots * roots / max(count * count, 1)

    def _warm_start(self, graph: RigidGraph, scale: float) -> None:
        rows, sweeps = graph.rows, self._sweeps
        state = rows.ends, rows.geometry, graph.inertia, graph.slots.motion, rows.impulse, rows.previous
        sweeps.attach(graph, graph.slots.motion)
        sweeps.set_parameter(scale)
        sweeps.plain_pass(self._kernels.warm_start, *state, sweeps.control)(1)
        joints = self._mechanisms
        after = [joints.hold_velocities(graph.slots.motion, sweeps.control)] if joints else []
        sweeps.prepare(self._kernels.sweep, self._settings.method == "apgs", *state, after=after)


class RigidOverlapSolver:
    def __init__(self, model: Model, mechanisms: Mechanisms | None) -> None:
        self._model, self._mechanisms = model, mechanisms
        self._kernels = model.kernels("hard/rigid_solver.cpp")
        self._sweeps = Sweeps(model, "overlap", moving=6)
        self._deepest = Tally(model.device, 2, 0)

    def correct(self, contacts: Contacts) -> Contacts:
        """Fill the slots' shifts and open the rows' gaps to match."""
        diameter, graph = self._model.scales.diameter, contacts.graph
        assert isinstance(graph, RigidGraph)
        if contacts.excess <= _TRIGGER * diameter:
            return contacts
        self._attach(graph)
        separate(self._sweeps, diameter, contacts.count, 0)
        self._kernels.limit_shifts(graph.slots.first_proxy, _MOST * diameter, graph.slots.shift)
        self._sweeps.refresh_proxies()
        rows, tally = graph.rows, self._deepest.cleared()
        for schedule in rows.schedules.values():
            self._kernels.update_gaps(
                schedule, rows.ends, graph.inertia, graph.slots.shift, rows.geometry, tally
            )
        overlap, excess = (max(0.0, depth) for depth in self._deepest.read(self._model.world.stack))
        return replace(contacts, overlap=overlap, excess=excess)

    def _attach(self, graph: RigidGraph) -> None:
        model, rows, shift = self._model, graph.rows, graph.slots.shift
        pushes = model.device.buffer("pushes", (len(rows.ends), 8, TILE), model.real)
        limits = _SLOP * model.scales.diameter, _MOST * model.scales.diameter
        self._sweeps.attach(graph, shift)
        arguments = rows.ends, rows.geometry, graph.inertia, *limits, shift, pushes
        after = [self._mechanisms.hold_shifts(shift)] if self._mechanisms else []
        self._sweeps.prepare(self._kernels.separate, True, *arguments, after=after)
