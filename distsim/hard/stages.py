"""The stages that find a step's velocities, and note its impacts."""

from __future__ import annotations

from distsim.bodies.model import Model
from distsim.hard.velocity import VelocitySolver, solver_kernels
from distsim.scene.methods import uses_tuned_sweeps
from distsim.stages.stage import RepeatStep, Solution, Stage, StepState

_MAX_FORECAST_MISS = 0.5  # radii: a body thrown further beyond its forecast could pass through something
_MOST_ATTEMPTS = 32
_SLOWEST_IMPACT = 1e-3  # diameters a step


class SolveVelocities(Stage):
    """The step is repeated, with more contacts, if a body is thrown well beyond the ones that it had."""

    reads = (
        "bodies.motion",
        "bodies.acceleration",
        "bodies.orientation",
        "slots.site",
        "slots.shift",
        "rows.geometry",
    )
    writes = "slots.motion", "rows.impulse", "rows.previous", "bodies.allowance"

    def __init__(self, state: StepState) -> None:
        super().__init__(state)
        self._solver = VelocitySolver(self.model, self.clock, state.mechanisms)

    @staticmethod
    def is_used(model: Model) -> bool:
        return uses_tuned_sweeps(model.scene)

    def run(self) -> None:
        state, memory, step = self.state, self.state.memory, self.clock.step
        with self.model.stopwatch("solver"):
            # A few fast bodies raise the rms, and must not loosen the solve for a bed that is still.
            state.solution = self.solve(min(memory.rms_speed, 3 * memory.mean_speed))
        state.survey = survey = state.motion.survey(self.graph.slots.motion, step, self.clock.steps + 1)
        state.attempts, state.solved_contacts = state.attempts + 1, state.contacts.count
        memory.contact_sweeps += state.solution.sweeps * state.contacts.count
        memory.last_step, memory.fastest = step, survey.fastest
        memory.rms_speed, memory.mean_speed = survey.rms_speed, survey.mean_speed
        if survey.miss > _MAX_FORECAST_MISS and state.attempts < _MOST_ATTEMPTS:
            state.motion.widen(self.graph.slots, step)
            raise RepeatStep

    def solve(self, usual_speed: float) -> Solution:
        return self._solver.solve(self.state.contacts, self.state.memory.last_step, usual_speed)


class NoteImpacts(Stage):
    """Marks the contacts that rebound in the next step."""

    reads = ("rows.geometry",)
    writes = ("rows.impulse",)

    @staticmethod
    def is_used(model: Model) -> bool:
        return "restitution" in model.laws.used

    def run(self) -> None:
        model, rows, step = self.model, self.graph.rows, self.clock.step
        # A slower rebound would end within two steps.
        slowest = max(model.gravity * step, _SLOWEST_IMPACT * model.scales.diameter / step)
        for schedule in rows.schedules.values():
            solver_kernels(model).note_impacts(schedule.any_order, rows.geometry, slowest, step, rows.impulse)
