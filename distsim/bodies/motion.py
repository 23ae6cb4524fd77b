"""The envelopes that collision relies on, and the integration of each body's motion."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from distsim.backend.device import Array
from distsim.backend.tally import Tally
from distsim.bodies.model import Model
from distsim.bodies.slots import Slots
from distsim.bodies.state import Bodies
from distsim.errors import DivergenceError
from distsim.fields import Columns


@dataclass(frozen=True)
class Survey:
    """Of the velocities that the solver found, over all ranks."""

    bodies: int
    fastest: float  # m/s
    rms_speed: float  # m/s
    mean_speed: float  # m/s
    kinetic_energy: float  # J
    miss: float  # The furthest that a body would leave its forecast, in its radii or grains' diameters.


class Motion:
    def __init__(self, model: Model, bodies: Bodies) -> None:
        self._model, self._bodies = model, bodies
        self._kernels = model.kernels("bodies/motion.cpp")
        self._box = model.device.upload(np.array([model.scene.domain.origin, model.scene.domain.period]))
        self._largest = Tally(model.device, 1, 0)
        self._survey = Tally(model.device, 3, 4)
        table, xp = model.scene.shape_table, model.device.xp
        self._inertia, self._inner_radius = map(model.device.upload, (table.inertia, table.inner_radius))
        self._unoriented = xp.zeros(0, np.float64), xp.zeros(0, np.int32)

    def enclose(self, step: float, skin: float) -> float:
        """Give every body a new envelope. Returns the radius of the largest in any slab."""
        bodies, tally = self._bodies, self._largest
        outputs = bodies.position, bodies.periodic_wraps, bodies.envelope, tally.cleared()
        self._kernels.enclose(bodies.count, *bodies.forecast(step), skin, bodies.wide, self._box, *outputs)
        return max(tally.read(self._model.world.stack)[0], 0.0)

    def survey(self, solved: Array, step: float, number: int) -> Survey:
        """Of the motion records `solved`, at the end of step `number`."""
        bodies, tally = self._bodies, self._survey
        inputs = solved, bodies.id, bodies.first_counted, self._model.scales.diameter
        shapes = *self._orientations(), self._inertia, self._inner_radius
        self._kernels.survey(bodies.count, *bodies.forecast(step), *inputs, *shapes, tally.cleared())
        fastest, miss, diverged, energy, squared_speed, speed, count = tally.read(self._model.world.stack)
        if diverged >= 0:
            omega = self._model.scene.solver.omega
            remedy = f"Lower solver.omega from {omega:g}. Otherwise look" if omega else "Look"
            raise DivergenceError(
                f"The run diverged at step {number}: body {int(diverged)} passed 1,000 km/s. {remedy} for "
                "extreme speeds, forces, masses or overlaps in the scene, or set a shorter time.step."
            )
        return Survey(
            bodies=int(count),
            fastest=math.sqrt(max(fastest, 0.0)),
            rms_speed=math.sqrt(squared_speed / max(count, 1)),
            mean_speed=speed / max(count, 1),
            kinetic_energy=energy * self._model.scales.mass,
            miss=miss,
        )

    def integrate(self, slots: Slots, step: float) -> None:
        bodies = self._bodies
        inputs = bodies.radius, slots.motion, slots.shift, self._inertia, step
        outputs = bodies.position, bodies.motion, bodies.allowance, *self._orientations()
        self._kernels.integrate(bodies.count, *inputs, *outputs)

    def widen(self, slots: Slots, step: float) -> None:
        """Make room in the next forecast for the velocities that the solver found."""
        bodies = self._bodies
        self._kernels.widen(bodies.count, *bodies.forecast(step), slots.motion, self._orientations()[1])

    def apply_shifts(self, slots: Slots) -> None:
        """Make the pending overlap correction now."""
        bodies = self._bodies
        self._kernels.add_shifts(
            bodies.count, bodies.radius, slots.shift, bodies.position, self._orientations()[0]
        )
        slots.shift[: bodies.count, : 6 if self._model.laws.manifolds else 3] = 0

    def corrected(self, slots: Slots, rows: slice) -> Columns:
        """The columns that the pending overlap correction changes, anew on the host."""
        bodies = self._bodies
        columns = {
            "position": bodies.position[rows].copy(),
            "orientation": self._orientations()[0][rows].copy(),
        }
        self._kernels.add_shifts(
            len(columns["position"]), bodies.radius[rows], slots.shift[rows], *columns.values()
        )
        return {
            name: self._model.device.download(column)
            for name, column in columns.items()
            if name in bodies.fields
        }

    def _orientations(self) -> tuple[Array, Array]:
        """With the shapes. Both are empty for plain spheres."""
        bodies = self._bodies
        return (bodies.orientation, bodies.shape) if self._model.laws.manifolds else self._unoriented
