"""Forces on bodies, apart from gravity, contacts and joints. To add one, write its kernel and list it."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from distsim.backend.device import Kernel
from distsim.backend.tally import Tally
from distsim.stages.stage import RepeatStep, Stage, StepState

_MAX_FORECAST_MISS = 0.1  # radii


@dataclass(frozen=True)
class Force:
    """A kernel that adds to each body's `load`. It gets its arguments by their names: any array of
    `Bodies`, `load`, `time`, `step`, and what `constants` gives."""

    file: str
    kernel: str
    acts: Callable[[StepState], bool]
    constants: Callable[[StepState], dict[str, object]] = lambda state: {}


FORCES = [
    Force("stages/forces.cpp", "add_held_force", lambda state: "held_force" in state.bodies.fields),
    Force("stages/forces.cpp", "add_held_torque", lambda state: "held_torque" in state.bodies.fields),
]


class ApplyForces(Stage):
    """The contacts were found with the last step's accelerations, so a large change repeats that."""

    reads = ("bodies",)
    writes = "bodies.acceleration", "slots.motion"

    def __init__(self, state: StepState) -> None:
        super().__init__(state)
        self._miss = Tally(self.model.device, 1, 0)

    def run(self) -> None:
        model, bodies, slots = self.model, self.bodies, self.graph.slots
        forces = [force for force in FORCES if force.acts(self.state)]
        if not forces and "acceleration" not in bodies.fields:
            return
        if "acceleration" not in bodies.fields:
            bodies.add_field("acceleration")[...] = model.gravity_record
        load = model.device.filled("loads", (bodies.count, 6), np.float64)
        for force in forces:
            kernel: Kernel = getattr(model.kernels(force.file), force.kernel)
            known = vars(bodies) | {"load": load, "time": self.clock.time, "step": self.clock.step}
            known |= force.constants(self.state)
            kernel(bodies.count, *(known[parameter.name] for parameter in kernel.declaration.parameters))
        loads = load, model.gravity_record, 1 / model.scales.mass
        inputs = bodies.radius, bodies.motion, slots.inertia, self.clock.step, model.scales.diameter
        outputs = bodies.acceleration, slots.motion, self._miss.cleared()
        model.kernels("stages/forces.cpp").accelerate(bodies.count, *loads, *inputs, *outputs)
        if self._miss.read(model.world.stack)[0] > _MAX_FORECAST_MISS**2:
            self.state.motion.survey(slots.motion, self.clock.step, self.clock.steps + 1)  # It may diverge.
            raise RepeatStep
        self.graph.share(slots.motion, 6)
