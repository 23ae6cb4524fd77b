"""Static and kinetic friction: each contact's coefficient for a step, from its slip in the step before."""

from __future__ import annotations

from distsim.bodies.model import Model
from distsim.stages.stage import Stage


class SetFriction(Stage):
    """It comes before the solve, so it serves any method."""

    reads = "bodies.acceleration", "slots.motion", "rows.previous"
    writes = ("rows.geometry",)

    @staticmethod
    def is_used(model: Model) -> bool:
        return "stribeck" in model.laws.used

    def run(self) -> None:
        rows, slots, kernels = (
            self.graph.rows,
            self.graph.slots,
            self.model.kernels("stages/static_friction.cpp"),
        )
        inputs = (
            rows.ends,
            slots.inertia,
            slots.motion,
            *self.graph.accelerations(self.model, self.clock.step),
        )
        for schedule in rows.schedules.values():
            kernels.set_friction(schedule.any_order, *inputs, rows.previous, rows.geometry)


class MeasureSlips(Stage):
    reads = ("rows.geometry",)
    writes = "slots.motion", "rows.impulse"
    is_used = staticmethod(SetFriction.is_used)

    def run(self) -> None:
        rows, slots, kernels = (
            self.graph.rows,
            self.graph.slots,
            self.model.kernels("stages/static_friction.cpp"),
        )
        self.graph.halo.share(slots.motion)
        for schedule in rows.schedules.values():
            kernels.measure_slips(
                schedule.any_order, rows.ends, slots.inertia, slots.motion, rows.geometry, rows.impulse
            )
