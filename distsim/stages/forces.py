"""Forces on bodies, apart from gravity, contacts and joints. To add one, write its kernel and list it."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from distsim.backend.device import Kernel
from distsim.stages.fluid import drag_constants
from distsim.stages.stage import RepeatStep, Stage, StepState

_MAX_FORECAST_MISS = 0.1  # radii


@dataclass(frozen=True)
class Force:
    """A kernel that adds to each body's `load`. It gets its arguments by their names: any array of
    `Bodies`, `load`, `time`, `step`, and what `constants` gives."""

    file: str
    kernel: str
    acts: Callable[[StepState], bool]
    constants: Callable[[StepState], dict[str, object]] | None = None


FORCES = [
    Force("stages/forces.cpp", "add_held_force", lambda state: "held_force" in state.bodies.fields),
    Force("stages/forces.cpp", "add_held_torque", lambda state: "held_torque" in state.bodies.fields),
    Force("fluid/drag.cpp", "add_drag", lambda state: state.model.scene.has_fluid, drag_constants),
]


class ApplyForces(Stage):
    """The contacts were found with the last step's accelerations, so a large change repeats the search,
    with an automatic step short enough to follow it."""

    reads = ("bodies",)
    writes = "bodies.acceleration", "slots.motion"

    def run(self) -> None:
        model, bodies, slots, step = self.model, self.bodies, self.graph.slots, self.clock.step
        forces = [force for force in FORCES if force.acts(self.state)]
        if "acceleration" not in bodies.fields:
            if not forces:
                return
            bodies.add_field("acceleration")[...] = model.gravity_record
        load = model.device.filled("loads", (bodies.count, 6), np.float64)
        known = {**vars(bodies), "load": load, "time": self.clock.time, "step": step}
        for force in forces:
            kernel: Kernel = getattr(model.kernels(force.file), force.kernel)
            named = known | force.constants(self.state) if force.constants else known
            kernel(bodies.count, *[named[parameter.name] for parameter in kernel.declaration.parameters])
        loads = load, model.gravity_record, 1 / model.scales.mass
        state = bodies.radius, bodies.motion, slots.inertia, bodies.wide, step, model.scales.diameter
        accelerate = model.kernels("stages/forces.cpp").accelerate
        miss, pull = model.reduce(accelerate, bodies.count, *loads, *state, bodies.acceleration, slots.motion)
        if not model.scene.is_soft:
            self.state.forced_step = math.sqrt(_MAX_FORECAST_MISS / math.sqrt(pull)) if pull > 0 else math.inf
        if miss > _MAX_FORECAST_MISS**2:
            self.state.motion.survey(slots.motion, step, self.clock.steps + 1)  # Raises if a body diverges.
            if not model.scene.is_soft:
                self.clock.shorten(step * math.sqrt(_MAX_FORECAST_MISS / math.sqrt(miss)))
            raise RepeatStep
        self.graph.share(slots.motion, 6)
