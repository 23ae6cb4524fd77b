"""A first guess of the forces in a bed that comes without its own.

Coulomb's law has many solutions, and sweeps from nothing find one that slides, so a bed at rest would sag
and slip. Its convex relaxation has the same states of rest, and only one motion: none, if any forces can
hold the bed.
"""

from dataclasses import replace

import numpy as np

from distsim.hard.velocity import FREE_MOTION, VelocitySolver
from distsim.scene.geometry.vectors import Floats
from distsim.scene.settings import Solver
from distsim.stages.stage import Stage, StepState

MOST_STEPS = 4  # A file's rounded digits leave gaps, which take a few steps to close.

_MOST_SWEEPS = 400
_MOMENTUM = 0.97  # At 0.9 the forces end at the edges of their cones, and the bed then creeps.

# Speeds, in diameters a step.
_RESIDUAL = 1e-6
_STILL = 1e-5
_FLOWING = 1e-2


def is_bed_at_rest(state: StepState, speeds: Floats) -> bool:
    """Collective: whether these bodies are packed and most are slow, whatever is poured on to them."""
    slow = np.count_nonzero(speeds * state.clock.step < _FLOWING * state.model.scales.diameter)
    all_slow, bodies = state.model.world.total(np.array([slow, len(speeds)]))
    return bool(2 * all_slow > bodies and state.contacts.count >= bodies)


class GuessImpulses(Stage):
    """Replaces the impulses that the rows carry by those of this step's relaxed problem. Nothing moves."""

    reads = *FREE_MOTION, "slots.site", "slots.shift", "rows.geometry"
    writes = "slots.motion", "rows.impulse", "rows.previous"

    def run(self) -> None:
        state, memory, clock = self.state, self.state.memory, self.clock
        if not memory.steps_to_balance or state.attempts:
            return
        still = clock.steps and memory.mean_speed * clock.step <= _STILL * self.model.scales.diameter
        if still or not state.contacts.count:
            memory.steps_to_balance = 0
            return
        with self.model.stopwatch("solver"):
            self._solve_relaxed(clock.step)
        state.contacts = replace(state.contacts, preloaded=True)
        memory.steps_to_balance, memory.last_step = memory.steps_to_balance - 1, clock.step

    def _solve_relaxed(self, step: float) -> None:
        model, state, rows, motion = self.model, self.state, self.graph.rows, self.graph.slots.motion
        tolerance = _RESIDUAL * model.scales.diameter / step
        relaxed = Solver(friction="relaxed", max_iterations=_MOST_SWEEPS, tolerance=tolerance)
        settings = relaxed.model_copy(update={"precision": model.scene.solver.precision})
        solver = VelocitySolver(model.with_solver(settings), state, _MOMENTUM)
        free = motion.copy()
        solver.solve(state.memory.last_step, 0.0)
        rows.previous[:, : model.laws.force_fields] = rows.impulse[:, : model.laws.force_fields]
        motion[...], rows.carried = free, rows.previous
