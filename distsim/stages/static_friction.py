"""Static and kinetic friction: each contact's coefficient for a step, from its slip in the step before."""

from distsim.stages.stage import Stage

_KERNELS = "stages/static_friction.cpp"


class SetFriction(Stage):
    """It comes before the solve, so it serves any method."""

    reads = "bodies.acceleration", "slots.motion", "rows.previous"
    writes = ("rows.geometry",)

    def run(self) -> None:
        rows, slots, kernels = self.graph.rows, self.graph.slots, self.model.kernels(_KERNELS)
        inputs = slots.inertia, slots.motion, *self.graph.accelerations(self.model, self.clock.step)
        rows.visit(kernels.set_friction, rows.ends, *inputs, rows.previous, rows.geometry)


class MeasureSlips(Stage):
    reads = ("rows.geometry",)
    writes = "slots.motion", "rows.impulse"

    def run(self) -> None:
        rows, slots, kernels = self.graph.rows, self.graph.slots, self.model.kernels(_KERNELS)
        self.graph.halo.share(slots.motion)
        rows.visit(kernels.measure_slips, rows.ends, slots.inertia, slots.motion, rows.geometry, rows.impulse)
