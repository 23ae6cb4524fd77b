"""One step of the engine as a `Problem`, matrix-free. operators.cpp describes its vectors."""

import itertools
import math
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from distsim.backend.device import TILE, Array, Kernel
from distsim.backend.tally import Tally
from distsim.bodies.model import Model
from distsim.contacts.sweeps import Sweeps
from distsim.hard.methods.orders import Orders
from distsim.hard.methods.problem import Residual, Sweep, Vector
from distsim.stages.stage import StepState

_MOVING = 6  # The words of a motion record that are velocities.
_RECOVERY = 0.1  # Times √(g d): a body that leaves at this speed rises by 0.5% of d.
_LARGEST_TERM = 10  # Of a dot product, as a power of two. It leaves 62 bits below, and enough for 2³³ rows.
_FRICTION_SWEEPS = 4  # To find what acts on bonds: friction, and the impacts of pairs that do not yet touch.


def recovery_speed(model: Model) -> float:
    """The fastest that the constraints themselves undo an overlap. Under BDF2 they must: a body does not end
    quite where its contacts aimed, and those errors would add up to the first order."""
    settings = model.scene.solver
    if settings.overlap == "position" and model.scene.time.integrator == "euler":
        return 0.0
    return settings.recovery_speed or _RECOVERY * math.sqrt(model.gravity_scale * model.scales.diameter)


class ContactProblem:
    """It changes nothing in the engine until `commit`. Problems share the device's buffers, so only the
    latest can be used.

    Joints and walls with a force are no part of its vectors: each product with N solves them directly.
    """

    strained = 0  # After `commit`: the bonds, on all ranks, that pull harder than their cohesion.

    def __init__(self, state: StepState, warm: bool = True) -> None:
        model, clock, settings = state.model, state.clock, state.model.scene.solver
        self._model, self._contacts, self._graph = model, state.contacts, state.contacts.graph
        self._clock, self._mechanisms, self._rows = replace(clock), state.mechanisms, self._graph.rows
        self._kernels, self._pressing = model.kernels("hard/methods/operators.cpp"), state.pressing
        self._contact = self._rows.ends, self._rows.geometry, self._graph.slots.inertia
        undamped, mean = clock.step / (clock.step + (settings.damping_time or 0)), settings.diagonal == "mean"
        self._fixed_terms = 1 / clock.step, state.gain, recovery_speed(model), undamped, mean
        self._terms = model.device.buffer("method terms", 7, model.real)
        self._set_terms(Sweep())
        self._free, self._moved = self._records("free motion"), self._records("moved motion")
        self._free[...] = self._moved[...] = self._graph.slots.motion
        self._lay_out(model.laws.force_fields, bonds=None)
        self.start = self.recall(self._rows.previous) * (clock.step / state.memory.last_step if warm else 0.0)

    def recall(self, impulses: Array) -> Vector:
        """From an array that is laid out like the rows' own."""
        return self._evaluate(self._kernels.recall, impulses)

    def commit(self, x: Vector) -> None:
        """Make these the step's impulses, and their velocities the slots'."""
        self._graph.slots.motion[...] = self._respond(x)
        self._keep(x)

    def apply(self, x: Vector) -> Vector:
        self._moved[...] = self._free
        self._moved[:, :_MOVING] = 0
        self._push(x)
        if self._mechanisms:
            self._mechanisms.hold_shifts(self._moved)()
        self._slide_walls(linear=True)
        self._pushes.refresh_proxies()
        return self._evaluate(self._kernels.read_velocities, self._pushed, 0.0)

    def velocity(self, x: Vector) -> Vector:
        self._respond(x)
        return self._evaluate(self._kernels.read_velocities, self._pushed, 1.0)

    def precondition(self, velocity: Vector) -> Vector:
        return self._evaluate(self._kernels.precondition, self._checked(velocity), 0)

    def project(self, x: Vector, velocity: Vector, length: float) -> Vector:
        vectors = self._checked(x), self._checked(velocity)
        return self._evaluate(self._kernels.project, *vectors, length)

    def dot(self, x: Vector, y: Vector) -> float:
        return self._largest_and_sum(self._checked(x), self._checked(y))[1]

    def residual(self, x: Vector) -> Residual:
        error = self._error(x)
        largest, total = self._largest_and_sum(error, error)
        return Residual(math.sqrt(largest), math.sqrt(total / max(self._contacts.count, 1)))

    def sweeps(self, x: Vector, plan: Iterable[Sweep]) -> Iterator[Vector]:
        model, motion = self._model, self._records("swept motion")
        swept = model.device.buffer("swept impulses", self._shape, model.real)
        orders, sweeps = Orders(model, self._rows, self._clock.steps), Sweeps(model, "relaxing", _MOVING)
        sweeps.attach(self._graph, motion, orders.schedules)
        relax = sweeps.record_pass(self._kernels.relax, *self._row(motion), swept)
        swept[...], motion[...] = x, self._respond(x)
        older, older_motion, last = x, motion.copy(), Sweep()
        self._set_terms(last)
        for number, sweep in enumerate(plan):
            if (sweep.omega, sweep.smoothing) != (last.omega, last.smoothing):
                self._set_terms(last := sweep)
            if sweep.momentum:
                swept += (x - older) * sweep.momentum
            if self._mechanisms or self._pressing:
                motion[...] = self._respond(swept)
            else:
                present = motion.copy()
                if sweep.momentum:
                    motion += (present - older_motion) * sweep.momentum
                older_motion = present
            for _ in orders.passes(sweep.order, number):
                relax(1)
            older, x = x, swept.copy()
            yield x

    def _largest_and_sum(self, x: Vector, y: Vector) -> tuple[float, float]:
        """Of the rows' products, summed in fixed point. Both are NaN unless all are finite."""
        kernels, rows = self._model.kernels("hard/methods/products.cpp"), (len(x) * TILE, x.shape[1], x, y)
        (largest,) = self._model.reduce(kernels.find_largest, *rows)
        if largest >= 1e300:
            return math.nan, math.nan
        if largest < 1e-300:
            return 0.0, 0.0
        scale = math.ldexp(1, _LARGEST_TERM - math.frexp(largest)[1])
        return largest, self._model.reduce(kernels.add_products, *rows, scale)[0] / scale

    def _error(self, x: Vector) -> Vector:
        return self._evaluate(self._kernels.precondition, x - self.project(x, self.velocity(x), 1.0), 1)

    def _lay_out(self, fields: int, bonds: Array | None) -> None:
        model = self._model
        self._shape = len(self._rows.impulse), fields, TILE
        self._bonds = (0, self._terms) if bonds is None else (1, bonds)
        self._pushed = model.device.buffer("pushed impulses", self._shape, model.real)
        self._pushes = Sweeps(model, "pushing", _MOVING)
        self._pushes.attach(self._graph, self._moved)
        push = self._kernels.push_bodies
        self._push_all = self._pushes.record_pass(push, *self._row(self._moved), self._pushed)

    def _push(self, x: Vector) -> None:
        """The reduction: each body sums its contacts' impulses, in the order of their colours."""
        self._pushed[...] = self._checked(x)
        self._push_all(1)

    def _respond(self, x: Vector) -> Array:
        """The motion records at the end of the step."""
        self._moved[...] = self._free
        self._push(x)
        if self._mechanisms:
            slots = replace(self._graph.slots, motion=self._moved)
            self._mechanisms.begin_solve(slots, self._clock.time, self._clock.step)
        self._slide_walls(linear=False)
        self._pushes.refresh_proxies()
        return self._moved

    def _slide_walls(self, linear: bool) -> None:
        """After `_push`."""
        if self._pressing:
            impulses = self._model.device.buffer("wall impulses", self._rows.impulse.shape, self._model.real)
            self._rows.visit(self._kernels.keep, self._pushed, self._rows.previous, impulses)
            self._pressing.respond(self._graph, impulses, self._moved, linear)

    def _keep(self, x: Vector) -> None:
        self._rows.visit(self._kernels.keep, x, self._rows.previous, self._rows.impulse)
        self._rows.carried = self._rows.impulse

    def _evaluate(self, kernel: Kernel, *arguments: Any) -> Vector:
        result = self._model.device.xp.zeros(self._shape, self._model.real)
        self._rows.visit(kernel, *self._row(self._moved), *arguments, result)
        return result

    def _checked(self, x: Vector) -> Vector:
        """Kernels trust their arrays, and these may come from a user's solver."""
        if x.shape != self._shape:
            raise ValueError(f"a vector of this problem has the shape {self._shape}, not {x.shape}")
        return x.astype(self._model.real, order="C", copy=False)

    def _row(self, motion: Array) -> tuple[Any, ...]:
        return *self._contact, motion, *self._bonds, self._terms

    def _records(self, name: str) -> Array:
        return self._model.device.buffer(name, self._graph.slots.motion.shape, self._model.real)

    def _set_terms(self, sweep: Sweep) -> None:
        terms = np.array([*self._fixed_terms, sweep.omega, sweep.smoothing], self._model.real)
        self._terms[...] = self._model.device.upload(terms)


class BondedProblem(ContactProblem):
    """The linear formulation of Mazhar (2013): touching contacts are bonds, which push or pull without limit,
    and friction is an applied force. The problem that it is made from can no longer be used."""

    def __init__(self, cones: ContactProblem) -> None:
        vars(self).update(vars(cones))
        model, shape = self._model, (len(cones.start), self._model.laws.points, TILE)
        *_, swept = cones.sweeps(cones.start, itertools.repeat(Sweep(), _FRICTION_SWEEPS))
        bonds = model.device.filled("bonds", shape, model.real)
        self.start, self._applied = model.device.xp.zeros(shape, model.real), swept * 0.0
        outputs = bonds, self.start, self._applied
        self._rows.visit(self._kernels.make_bonds, *self._contact, self._moved, cones.start, swept, *outputs)
        self._moved[...] = self._free
        self._push(self._applied)
        self._free[...] = self._moved
        self._lay_out(model.laws.points, bonds)

    def commit(self, x: Vector) -> None:
        self._graph.slots.motion[...] = self._respond(x)
        total, strained = self._applied.copy(), Tally(self._model.device, 0, 1)
        inputs = *self._contact, self._moved, self._pushed
        self._rows.visit(self._kernels.add_pressures, *inputs, total, strained.words)
        self._keep(total)
        self.strained = int(strained.read(self._model.world)[0])

    def _error(self, x: Vector) -> Vector:
        """The same as the general formula, which a huge impulse would round to zero."""
        return self.velocity(x)
