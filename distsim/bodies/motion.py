"""The envelopes that collision relies on, and the integration of each body's motion."""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from distsim.backend.device import Array
from distsim.backend.posted import Reading
from distsim.bodies.model import Model
from distsim.bodies.slots import Slots
from distsim.bodies.state import Bodies
from distsim.errors import DivergenceError
from distsim.fields import Columns

# An envelope that looks ahead holds the path of so many steps, up to so many diameters.
_STEPS_AHEAD, _FURTHEST_AHEAD = 8, 0.6


@dataclass
class Envelopes:
    """Of the last rebuild. With the bodies' own envelopes it fixes the candidate pairs, for a restart too."""

    time: float  # s, at the start of the step that they were made for
    step: float  # s
    widest: float  # m
    skin: float  # m
    thickness: float  # m, of a layer
    wait: int = 0  # Rebuilds that go without a skin after the last one failed,
    waited: int = 0  # and how many came before this.
    orientations: list[list[float]] = field(default_factory=list)  # Of wide shapes among spheres, then.


class Survey(NamedTuple):
    """Of the velocities that the solver found, over all ranks."""

    bodies: int
    fastest: float  # m/s
    rms_speed: float  # m/s
    mean_speed: float  # m/s
    kinetic_energy: float  # J
    miss: float  # The furthest that a body would leave its forecast, in its radii or grains' diameters.


class Drift(NamedTuple):
    """How most bodies move. Unlike a mean, it takes little notice of a few fast ones."""

    speed: float  # m/s: the square of the mean root
    sinking: float  # 1 if all move along their acceleration, 0 if across it or at random


class Motion:
    def __init__(self, model: Model, bodies: Bodies) -> None:
        self._model, self._bodies = model, bodies
        self._kernels = model.kernels("bodies/motion.cpp")
        self._box = model.device.upload(np.array([model.scene.domain.origin, model.scene.domain.period]))
        table, xp = model.scene.shape_table, model.device.xp
        self._inertia, self._inner_radius = map(model.device.upload, (table.inertia, table.inner_radius))
        self._unoriented = xp.zeros(0, np.float64), xp.zeros(0, np.int32)

    def enclose(self, step: float, skin: float, ahead: bool) -> Reading[float]:
        """Give every body a new envelope. The reading is the radius of the largest in any slab."""
        bodies, kernel = self._bodies, self._kernels.enclose
        path = (_STEPS_AHEAD if ahead else 1), _FURTHEST_AHEAD * self._model.scales.diameter
        inputs = *bodies.forecast(step), *path, skin, bodies.wide, self._box
        outputs = bodies.position, bodies.periodic_wraps, bodies.envelope
        widest = self._model.post(kernel, bodies.count, *inputs, *outputs)
        return lambda: max(widest()[0], 0.0)

    def survey(self, solved: Array, step: float, number: int) -> Survey:
        """Of the motion records `solved`, at the end of step `number`."""
        return self.post_survey(solved, step, number, solved)()

    def post_survey(self, solved: Array, step: float, number: int, mean: Array) -> Reading[Survey]:
        """As `survey`, but it does not wait. Rebounds make the `mean` motions of the step differ."""
        model, bodies = self._model, self._bodies
        inputs = *bodies.forecast(step), solved, mean, bodies.id, bodies.first_counted, model.scales.diameter
        shapes = *self.orientations(), self._inertia, self._inner_radius, bodies.mass, 1 / model.scales.mass
        totals = model.post(self._kernels.survey, bodies.count, *inputs, *shapes)
        return lambda: self._survey_of(totals(), number)

    def _survey_of(self, totals: list[float], number: int) -> Survey:
        fastest, miss, diverged, energy, squared_speed, speed, count = totals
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

    def drift(self, motion: Array) -> Drift:
        """Of these motion records."""
        bodies = self._bodies
        inputs = motion, *bodies.accelerations, bodies.first_counted
        roots, along, count = self._model.reduce(self._kernels.add_root_speeds, bodies.count, *inputs)
        return Drift(roots * roots / max(count * count, 1), along / roots if roots else 0.0)

    def integrate(self, slots: Slots, step: float) -> None:
        bodies = self._bodies
        inputs = bodies.radius, slots.motion, slots.shift, slots.turns, len(slots.turns), self._inertia, step
        outputs = bodies.position, bodies.motion, bodies.allowance, *self.orientations()
        self._kernels.integrate(bodies.count, *inputs, *outputs)

    def widen(self, solved: Array, step: float) -> None:
        """Widen the next forecast to cover the velocities in these motion records."""
        bodies = self._bodies
        self._kernels.widen(bodies.count, *bodies.forecast(step), solved, self.orientations()[1])

    def apply_shifts(self, slots: Slots) -> None:
        """Make the pending overlap correction now."""
        bodies = self._bodies
        self.add_shifts(slots, slice(bodies.count), bodies.position, self.orientations()[0])
        slots.shift[: bodies.count, : 6 if self._model.laws.manifolds else 3] = 0
        if len(slots.turns):
            slots.turns.fill(0)

    def add_shifts(self, slots: Slots, rows: slice, position: Array, orientation: Array) -> None:
        """To these poses, which are those of the `rows`."""
        shifts = slots.shift[rows], slots.turns[rows], len(slots.turns[rows])
        self._kernels.add_shifts(len(position), self._bodies.radius[rows], *shifts, position, orientation)

    def corrected(self, slots: Slots, rows: slice) -> Columns:
        """The columns that the pending overlap correction changes, anew on the host."""
        bodies, download = self._bodies, self._model.device.download
        position, orientation = bodies.position[rows].copy(), self.orientations()[0][rows].copy()
        self.add_shifts(slots, rows, position, orientation)
        turned = {"orientation": download(orientation)} if self._model.oriented else {}
        return {"position": download(position), **turned}

    def orientations(self) -> tuple[Array, Array]:
        """With the shapes. Both are empty for plain spheres."""
        bodies = self._bodies
        return (bodies.orientation, bodies.shape) if self._model.oriented else self._unoriented
