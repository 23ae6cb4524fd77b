"""The cone complementarity problem of one step: `pgs`, and `apgs`, which adds momentum between sweeps."""

from __future__ import annotations

import copy
import itertools
import math
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from types import SimpleNamespace

from distsim.backend.device import Array
from distsim.backend.posted import Reading
from distsim.bodies.model import Model
from distsim.bodies.motion import Survey
from distsim.contacts.graph import Graph
from distsim.contacts.sweeps import Residual, Sweeps
from distsim.hard.coarse import CoarseCorrection
from distsim.hard.loads import post_early_load
from distsim.hard.stopping import MOMENTUM, Stopping, usual_rule
from distsim.hard.supports import solve_supports
from distsim.stages.stage import NO_SWEEPS, RepeatStep, Solution, Stage, StepState

_CONTACTS_PER_BODY = 3
MAX_FORECAST_MISS = 0.5  # radii: a body thrown further beyond its forecast could pass through something
_MOST_ATTEMPTS = 32

FREE_MOTION = "bodies.motion", "bodies.acceleration"


def solver_kernels(model: Model) -> SimpleNamespace:
    return model.kernels("hard/manifolds.cpp" if model.laws.manifolds else "hard/spheres.cpp")


def post_review(state: StepState, mean: Array) -> Reading[Survey]:
    """Launch what measures the slots' velocities, and the `mean` motions of the step."""
    final, clock = state.contacts.graph.slots.motion, state.clock
    state.early_load = post_early_load(state)
    return state.motion.post_survey(final, clock.step, clock.steps + 1, mean)


def review(
    state: StepState, mean: Array, most_miss: float = MAX_FORECAST_MISS, posted: Reading[Survey] | None = None
) -> None:
    """The step is repeated, with more contacts, if its `mean` motions take a body well beyond the ones that
    it had."""
    state.survey = survey = (posted or post_review(state, mean))()
    state.memory.remember(survey)
    if survey.miss > most_miss and state.attempts < _MOST_ATTEMPTS:
        state.motion.widen(mean, state.clock.step)
        raise RepeatStep


class _Overshot(Exception):
    """Sweeps were launched that the rule turned out not to want."""


class VelocitySolver:
    """`model` may have other solver settings than the state's. `momentum` is the most that spheres get."""

    after_block: Callable[[int], None] | None = None  # Gets the sweeps launched so far.
    _last: Residual | None = None  # Of the last solve's last block.

    def __init__(self, model: Model, state: StepState, momentum: float = MOMENTUM) -> None:
        self._model, self._state, self._momentum = model, state, momentum
        self._accelerated = model.scene.solver.method == "apgs"
        self._sweeps = Sweeps(model, "velocity", moving=6, layered=True)

    def solve(self, last_step: float, usual_speed: float, rule: Stopping | None = None) -> Solution:
        """Turn the slots' free velocities into the velocities at the end of the step."""
        model, state = self._model, self._state
        clock, contacts, graph = state.clock, state.contacts, state.contacts.graph
        graph.rows.carried = graph.rows.impulse
        if not contacts.count:
            if state.mechanisms:
                state.mechanisms.begin_solve(graph.slots, clock.time, clock.step)
            return NO_SWEEPS
        self._attach(graph)
        stopping, last = rule or usual_rule(model, state, usual_speed, self._momentum), self._last
        foreseen = (
            [*stopping.foreseen_blocks(last)] if last and model.runs_ahead and not state.mechanisms else []
        )
        if len(foreseen) > 1:
            free, carried = graph.slots.motion.copy(), graph.rows.previous.copy()
            with suppress(_Overshot):
                return self._iterate(last_step, copy.copy(stopping), foreseen)
            graph.slots.motion[...], graph.rows.previous[...] = free, carried
        return self._iterate(last_step, stopping, [])

    def _iterate(self, last_step: float, stopping: Stopping, foreseen: list[tuple[int, int]]) -> Solution:
        """The `foreseen` blocks are launched at once, and share one wait."""
        state, step = self._state, self._state.clock.step
        graph, rows = state.contacts.graph, state.contacts.count
        self._sweeps.set_parameter(step / last_step)
        self._warm_start(1)
        if state.pressing:
            state.pressing.begin_solve()
        if state.mechanisms:
            state.mechanisms.begin_solve(graph.slots, state.clock.time, step)

        def launch(done: int, count: int) -> Reading[Residual]:
            if self._model.scales.few_shapes and graph.slots.wide:
                with self._sweeps.outside_momentum(graph.slots.wide if done else 0):
                    solve_supports(self._model, graph, step)
            momentum = stopping.momentum(done, count) * self._accelerated
            residual = self._sweeps.post(done, count, momentum, 1 / step, stopping.target, rows)
            if self.after_block:
                self.after_block(done + count)
            return residual

        def sweep(done: int, count: int) -> Residual:
            if self._accelerated and stopping.deep:
                if unread:
                    raise _Overshot
                self._follow_walls()
                energy = self._coarse.apply(graph, step, state.pressing)
                stopping.smooth_error = math.sqrt(2 * energy * _CONTACTS_PER_BODY / rows)
            self._last = (unread.pop(0) if unread else launch(done, count))()
            return self._last

        unread = [*itertools.starmap(launch, foreseen)]
        solution = stopping.iterate(sweep)
        if unread:
            raise _Overshot
        self._follow_walls()
        return solution

    def _follow_walls(self) -> None:
        for call in self._wall_calls:
            call()

    @cached_property
    def _coarse(self) -> CoarseCorrection:
        return CoarseCorrection(self._model, self._sweeps)

    def _attach(self, graph: Graph) -> None:
        if graph is self._sweeps.graph:
            return
        rows, slots, sweeps = graph.rows, graph.slots, self._sweeps
        kernels, joints = solver_kernels(self._model), self._state.mechanisms
        state = rows.ends, rows.geometry, slots.inertia, slots.motion, rows.impulse, rows.previous
        sweeps.attach(graph, slots.motion)
        self._warm_start = sweeps.record_pass(kernels.warm_start, *state, sweeps.control)
        after = [joints.hold_velocities(slots.motion, sweeps.control)] if joints else []
        pressing, per_weight = self._state.pressing, 1 / self._model.gravity_scale
        self._wall_calls = pressing.follow_sweeps(graph) if pressing else []
        first = pressing.follow_sweeps(graph, sweeps.control) if pressing else []
        sweeps.prepare(kernels.sweep, self._accelerated, *state, per_weight, first=first, after=after)


class SolveVelocities(Stage):
    reads = *FREE_MOTION, "bodies.orientation", "slots.site", "slots.shift", "rows.geometry"
    writes = "slots.motion", "rows.impulse", "rows.previous", "bodies.allowance"

    def __init__(self, state: StepState) -> None:
        super().__init__(state)
        self._solver = VelocitySolver(self.model, state)
        self._surveys: dict[int, Reading[Survey]] = {}  # The last one posted, by the sweeps before it.
        if self.model.runs_ahead:
            self._solver.after_block = self._survey_if_last

    def run(self) -> None:
        state, memory, step = self.state, self.state.memory, self.clock.step
        self._surveys = {}
        with self.model.stopwatch("solver"):
            # A few fast bodies raise the rms, and must not loosen the solve for a bed that is still.
            state.solution = self.solve(min(memory.rms_speed, 3 * memory.mean_speed))
        state.attempts, state.solved_contacts = state.attempts + 1, state.contacts.count
        memory.contact_sweeps += state.solution.sweeps * state.contacts.count
        memory.last_step = step
        if not state.fastest_impact:  # Otherwise the impact pass does.
            review(state, self.graph.slots.motion, posted=self._surveys.get(state.solution.sweeps))

    def solve(self, usual_speed: float) -> Solution:
        return self._solver.solve(self.state.memory.last_step, usual_speed)

    def _survey_if_last(self, sweeps: int) -> None:
        """If this solve takes as many as the last one, its survey comes with its residual."""
        state = self.state
        likely = sweeps >= state.report.iterations and not state.fastest_impact
        self._surveys = {sweeps: post_review(state, self.graph.slots.motion)} if likely else {}
