"""A first guess of the forces in a bed that comes without its own, or that sways (see sway.py).

Coulomb's law has many solutions, and sweeps from nothing find one that slides, so a bed at rest would sag
and slip. Its convex relaxation has the same states of rest, and only one motion: none, if any forces can
hold the bed.
"""

from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from distsim.hard.stopping import FixedStopping, Stopping
from distsim.hard.velocity import FREE_MOTION, VelocitySolver
from distsim.scene.geometry.vectors import Floats
from distsim.scene.settings import Solver
from distsim.stages.stage import Stage, StepState

MOST_STEPS = 4  # A file's rounded digits leave gaps, which take a few steps to close.

_MOST_SWEEPS = 400
_MOMENTUM = 0.97  # At 0.9 the forces end at the edges of their cones, and the bed then creeps.

# Speeds, in units of the `pace`.
_RESIDUAL = 1e-6
_STILL = 1e-5
_FLOWING = 1e-2


def is_bed_at_rest(state: StepState, speeds: Floats) -> bool:
    """Collective: whether these bodies are packed and most are slow, whatever is poured on to them."""
    slow = np.count_nonzero(speeds < _FLOWING * state.pace)
    all_slow, bodies = state.model.world.total(np.array([slow, len(speeds)]))
    return bool(2 * all_slow > bodies and state.contacts.count >= bodies)


class GuessImpulses(Stage):
    """Replaces the impulses that the rows carry by those of this step's relaxed problem. Nothing moves."""

    reads = *FREE_MOTION, "slots.site", "slots.shift", "rows.geometry"
    writes = "slots.motion", "rows.impulse", "rows.previous"

    def run(self) -> None:
        state, memory, model = self.state, self.state.memory, self.model
        if state.attempts:
            return
        still = self.clock.steps and memory.mean_speed <= _STILL * state.pace
        if still or not state.contacts.count:
            memory.steps_to_balance = 0
        if memory.steps_to_balance:
            memory.steps_to_balance -= 1
            self._guess(self._relaxed(max_iterations=_MOST_SWEEPS, tolerance=_RESIDUAL * state.pace), None)
        elif memory.sway_sweeps and state.contacts.count:
            self._guess(self._for_sway, FixedStopping(model, memory.sway_sweeps))

    @cached_property
    def _for_sway(self) -> VelocitySolver:
        return self._relaxed()

    def _relaxed(self, **keys: Any) -> VelocitySolver:
        precision = {"precision": self.model.scene.solver.precision}
        settings = Solver(friction="relaxed", **keys).model_copy(update=precision)
        return VelocitySolver(self.model.with_solver(settings), self.state, _MOMENTUM)

    def _guess(self, solver: VelocitySolver, rule: Stopping | None) -> None:
        state, rows, motion = self.state, self.graph.rows, self.graph.slots.motion
        forces, free = slice(self.model.laws.force_fields), motion.copy()
        with self.model.stopwatch("solver"):
            solver.solve(state.memory.last_step, 0.0, rule)
        rows.previous[:, forces] = rows.impulse[:, forces]
        motion[...], rows.carried = free, rows.previous
        state.contacts, state.memory.last_step = replace(state.contacts, preloaded=True), self.clock.step
