"""Free motion and integration, and the forecast of each body's path that collision relies on."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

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
    surprise: float  # The furthest that a body would leave its forecast, in its radii or grains' diameters.


class Motion:
    def __init__(self, model: Model, bodies: Bodies) -> None:
        self._model, self._bodies = model, bodies
        self._kernels = model.kernels("bodies/motion.cpp")
        self._gravity = model.scene.gravity
        self._box = model.device.upload(np.array([model.scene.domain.origin, model.scene.domain.period]))
        self._largest = Tally(model.device, 1, 0)
        self._survey = Tally(model.device, 3, 4)

    def enclose(self, step: float, skin: float) -> float:
        """Give every body a new envelope. Returns the radius of the largest in any slab."""
        bodies, tally = self._bodies, self._largest
        outputs = bodies.position, bodies.periodic_wraps, bodies.envelope, tally.cleared()
        self._kernels.enclose(bodies.count, *self._path(step), skin, bodies.wide, self._box, *outputs)
        return max(tally.read(self._model.world.stack)[0], 0.0)

    def publish(self, slots: Slots, step: float) -> None:
        """Fill the bodies' slots with their sites and free velocities."""
        bodies = self._bodies
        records = slots.site, slots.motion, slots.shift
        self._kernels.publish(
            bodies.count,
            bodies.position,
            *self._path(step),
            bodies.envelope,
            *records,
            self._largest.cleared(),
        )

    def escaped(self) -> bool:
        """Whether a path that was just published leaves its envelope, on any rank."""
        return self._largest.read(self._model.world.stack)[0] > 0

    def survey(self, solved: Array, step: float, number: int) -> Survey:
        """Of the motion records `solved`, at the end of step `number`."""
        bodies, tally = self._bodies, self._survey
        grain = self._model.scales.diameter
        self._tally_motion(bodies.count, bodies.id, *self._path(step), solved, bodies.first_counted, grain)
        fastest, surprise, diverged, energy, squared_speed, speed, count = tally.read(self._model.world.stack)
        if diverged >= 0:
            omega = self._model.scene.solver.omega
            remedy = f"Lower solver.omega from {omega:g}. Otherwise look" if omega else "Look"
            raise DivergenceError(
                f"The run diverged at step {number}: body {int(diverged)} passed 1,000 km/s. {remedy} for "
                "extreme speeds, masses or overlaps in the scene, or set a shorter time.step."
            )
        return Survey(
            bodies=int(count),
            fastest=math.sqrt(max(fastest, 0.0)),
            rms_speed=math.sqrt(squared_speed / max(count, 1)),
            mean_speed=speed / max(count, 1),
            kinetic_energy=energy * self._model.scales.mass,
            surprise=surprise,
        )

    def integrate(self, slots: Slots, step: float) -> None:
        bodies = self._bodies
        self._kernels.integrate(
            bodies.count, slots.motion, slots.shift, step, bodies.position, bodies.motion, bodies.allowance
        )

    def widen(self, slots: Slots, step: float) -> None:
        """Throw the solver's velocities away, but make room for them in the next forecast."""
        bodies = self._bodies
        before = bodies.radius, bodies.motion, *self._gravity, step
        self._kernels.widen(
            bodies.count, *before, slots.motion, slots.shift, bodies.position, bodies.allowance
        )

    def corrected(self, slots: Slots, rows: slice) -> Columns:
        """The columns that the pending overlap correction changes, anew on the host."""
        download = self._model.device.download
        return {"position": download(self._bodies.position[rows]) + download(slots.shift[rows])[:, :3]}

    def _tally_motion(self, *arguments: Any) -> None:
        self._kernels.survey(*arguments, self._survey.cleared())

    def _path(self, step: float) -> tuple[object, ...]:
        bodies = self._bodies
        return bodies.radius, bodies.motion, bodies.allowance, *self._gravity, step
