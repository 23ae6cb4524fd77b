"""Overlap correction, which moves bodies and leaves their velocities alone."""

import math
from dataclasses import replace

import numpy as np

from distsim.backend import shared_buffers
from distsim.backend.device import TILE
from distsim.backend.posted import Reading
from distsim.backend.tally import Tally
from distsim.contacts.graph import Graph
from distsim.contacts.sweeps import Sweeps
from distsim.hard.velocity import solver_kernels
from distsim.stages.stage import Stage, StepState

# In diameters. Each shift disturbs the network of forces, and a bed that is corrected all the time packs
# denser and never rests. So small overlaps stay.
_TRIGGER = 3e-3
_ALLOWED = 2e-3  # What a correction leaves.
_TARGET = 1e-3  # The residual at which the sweeps stop.
_MOST_OPENING, _MOST_MANIFOLD_OPENING = 0.1, 0.3  # In one round.

# A few spheres have no network of forces to disturb, and are held to a share of those limits.
_MANY_CONTACTS = 1000
_LEAST_SHARE = 0.1
_PASSING = 0.012  # While they rebound, they undo this much themselves. To lift them would add energy.

# A correction is linear, and knows only the rows at hand. After one that goes far or leaves much, the
# contacts are found again and corrected anew.
_SAFE_SHIFT, _DEEP = 0.025, 0.01  # diameters
_OLD = 0.03  # diameters: the last step left a deeper overlap than this
_UNSEEN_MISS = 0.25  # radii: a survey measures none below SMALL_TRAVEL
_STUCK = 0.95  # The share of the overlap that a round leaves where the bodies have no room.
_MOST_ROUNDS = 8

_MOMENTUM = 0.9
_BLOCK = 4
_MOST_SWEEPS = 40


class CorrectOverlaps(Stage):
    """Fills the slots' shifts, and opens the rows' gaps to match."""

    writes = "bodies", "slots", "rows"  # It may find the contacts again.

    def __init__(self, state: StepState) -> None:
        super().__init__(state)
        manifolds = self.model.laws.manifolds
        self._kernels = solver_kernels(self.model)
        self._sweeps = Sweeps(self.model, "overlap", moving=6 if manifolds else 3, layered=True)
        self._most = (_MOST_MANIFOLD_OPENING if manifolds else _MOST_OPENING) * self.model.scales.diameter
        self._extremes = Tally(self.model.device, 3, 0)
        self._finishing = self.model.device.xp.ones(1, np.int32)  # See gates.h.
        self._may_skip, self._last_sweeps = self.model.runs_ahead and not state.mechanisms, _BLOCK
        self._likely_rounds = 0  # Those to come in which a correction among many contacts is likely.

    def run(self) -> None:
        """Leaves the last correction pending."""
        state, diameter = self.state, self.model.scales.diameter
        # Any other overlap may be a squeeze, which the check for crushing must see.
        is_new = state.report.max_overlap < _OLD * diameter
        first = state.contacts
        for rounds_left in reversed(range(_MOST_ROUNDS)):
            before, furthest = state.contacts, self.correct()
            missed = first.excess < max(state.survey.miss, _UNSEEN_MISS) * diameter
            by_motion = is_new and (missed or self.model.oriented)  # A corner also swings off its line.
            done = furthest < _SAFE_SHIFT * diameter and state.contacts.excess < _DEEP * diameter
            if done or not (by_motion and rounds_left) or state.contacts.excess > _STUCK * before.excess:
                return
            state.motion.apply_shifts(self.graph.slots)
            state.detect_again()

    def correct(self) -> float:
        """One round, on contacts that were just found. Returns the longest shift."""
        model, contacts = self.model, self.state.contacts
        # It comes back with the contacts' figures, and does nothing unless they are many and overlap.
        early = self._post_sweeps(0, _MANY_CONTACTS) if self._likely_rounds else None
        rows = min(contacts.count, _MANY_CONTACTS)
        is_needed, many = contacts.excess > self._limits(rows)[0], rows == _MANY_CONTACTS
        # A settling bed needs one at every other step.
        self._likely_rounds = 2 if is_needed and many and self._may_skip else max(self._likely_rounds - 1, 0)
        if not is_needed:
            return 0.0
        with model.stopwatch("solver"):
            if pressing := self.state.pressing:
                pressing.begin_shifts()
            extremes = (early if early and many else self._post_sweeps(0, rows))()
            if pressing:
                pressing.keep_shifts()
        overlap, excess, furthest = (max(0.0, most) for most in extremes)
        figures = contacts.count, overlap, excess
        self.state.contacts = replace(contacts, figures=lambda: figures)
        return furthest

    def _limits(self, rows: int) -> tuple[float, float, float]:
        """m, among so many contacts: the trigger, the overlap allowed, and the target of the residual."""
        share = 1.0 if self.model.laws.manifolds else max(rows / _MANY_CONTACTS, _LEAST_SHARE)
        diameter, slack = self.model.scales.diameter * share, self.state.memory.slack
        if self.state.fastest_impact and rows < _MANY_CONTACTS:
            slack += _PASSING / share
        return (_TRIGGER + slack) * diameter, (_ALLOWED + slack) * diameter, _TARGET * diameter

    def _post_sweeps(self, done: int, rows: int) -> Reading[list[float]]:
        """Its reading completes the round, and gives `_finish`'s. A GPU is given twice the sweeps that the
        last round took, and skips those that are not needed."""
        model, sweeps, (trigger, allowed, target) = self.model, self._sweeps, self._limits(rows)
        if self.graph is not sweeps.graph:
            self._attach(self.graph)
        gates = sweeps.control, self._finishing
        if model.runs_ahead and not done:
            found, which = self.state.detection.tally.words, "compliance" in model.laws.used
            self._kernels.start_separating(1, found.view(np.float64), which, found[2:], trigger, rows, *gates)
        end, blocks = min(done + (2 * self._last_sweeps if self._may_skip else _BLOCK), _MOST_SWEEPS), []
        for first in range(done, end, _BLOCK):
            enough = target if first + _BLOCK < _MOST_SWEEPS else math.inf
            blocks.append((first, sweeps.post(first, _BLOCK, _MOMENTUM, allowed, target, 1), enough))
            if model.runs_ahead:
                self._kernels.stop_separating(1, sweeps.tally.words.view(np.float64), enough, *gates)
        finished = self._finish() if model.runs_ahead else None

        def extremes() -> list[float]:
            for first, residual, enough in blocks:
                if residual().largest <= enough:
                    self._last_sweeps = first + _BLOCK
                    return (finished or self._finish())()
            return self._post_sweeps(end, rows)()

        return extremes

    def _finish(self) -> Reading[list[float]]:
        """The deepest overlap and excess that are left, and the longest shift."""
        rows, slots, kernels, gate = self.graph.rows, self.graph.slots, self._kernels, self._finishing
        tally = self._extremes.cleared()
        kernels.limit_shifts(slots.first_proxy, slots.site, self._most, gate, slots.shift, tally)
        if turning := len(slots.turns):
            kernels.limit_shifts(
                turning, slots.site[slots.first_turn :], self._most, gate, slots.turns, tally
            )
        self._sweeps.refresh_proxies()
        rows.visit(kernels.update_gaps, rows.ends, slots.inertia, slots.shift, gate, rows.geometry, tally)
        return self._extremes.post(self.model.world)

    def _attach(self, graph: Graph) -> None:
        rows, slots, model = graph.rows, graph.slots, self.model
        shape, joints = (len(rows.ends), 2 * model.laws.points, TILE), self.state.mechanisms
        pushes = model.device.buffer(shared_buffers.PER_ROW, shape, model.real)
        arguments = rows.ends, rows.geometry, slots.inertia, self._most, slots.shift, pushes
        self._sweeps.attach(graph, slots.shift)
        after = [joints.hold_shifts(slots.shift)] if joints else []
        pressing = self.state.pressing
        first = pressing.follow_shifts(graph, pushes, self._sweeps.control) if pressing else []
        if turning := len(slots.turns):  # They take the sweeps' momentum as bodies do.
            turns = (
                self._sweeps.control,
                slots.turns,
                model.device.filled("last turns", (turning, 4), model.real),
            )
            first = [*first, model.kernels("contacts/sweeps.cpp").extrapolate_4.bind(turning, *turns)]
        self._sweeps.prepare(self._kernels.separate, True, *arguments, first=first, after=after)
