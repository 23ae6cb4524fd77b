"""The paths that walls are given: steady speeds and shaking, in phases or throughout, and records."""

import base64
import bisect
import itertools
import math
import zlib
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Annotated, Any, Literal, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import AfterValidator, BeforeValidator, Field, ValidationInfo, model_validator

from distsim.scene import units, values
from distsim.scene.drives import FORCE
from distsim.scene.problems import KeyProblem, at_key, is_stored
from distsim.scene.record_file import MOST_ROWS, QUANTITIES, read_record
from distsim.scene.section import Section, picked_by
from distsim.scene.values import ZERO, Point, Vector, Velocity, Window
from distsim.shapes.rotations import apply

Matrix = NDArray[np.float64]
Force = Annotated[Vector, values.vector(FORCE), values.such_that(any, "is zero. Leave it out instead.")]

_ROWS_PER_CYCLE = 40  # A step need be no shorter than a record's rows are apart, however noisy they are.


class Oscillation(Section):
    """A displacement of amplitude × (sin(2π frequency t + phase) − sin(phase)), t from the motion's start."""

    amplitude: Point = Field(description="Half the stroke, [x, y, z] in m.")
    frequency: Annotated[float, values.positive(units.FREQUENCY)] = Field(description="Cycles a second, Hz.")
    phase: Annotated[float, values.signed(units.ANGLE)] = Field(
        default=0.0, description="The angle in the cycle at the start of the motion, rad."
    )


class Phase(Section):
    """One stretch of a wall's motion. It starts from where the phases before it have left the wall."""

    during: Window = Field(description="When, [start, end] in s. Between phases the wall stands still.")
    velocity: Velocity = Field(default=ZERO, description="The velocity of the wall, m/s.")
    angular_velocity: values.AngularVelocity = Field(default=ZERO, description="The spin, rad/s.")
    pivot: Point | None = Field(
        default=None,
        description="The centre of spin as the phase starts, m. The wall's own, wherever it is, if left out.",
    )
    oscillation: Oscillation | None = Field(default=None, description="A shaking, added to the velocity.")
    force: Force | None = Field(default=None, description="Replaces the wall's `force`, along its line, N.")


class Since(Section):
    """The pose from which a wall goes on, after a change to its motion during a run."""

    time: Annotated[float, values.positive(units.TIME)] = Field(description="When the motion changed, s.")
    shift: Point = Field(description="How far the pivot had gone, m.")
    turn: Annotated[Vector, values.vector(units.ANGLE)] = Field(
        description="How far the wall had turned about it: the axis times the angle, rad."
    )


class Record(Section):
    """A translation from a table: `time`, then `x y z`, `vx vy vz` or `ax ay az`, linear between rows.

    Time counts from the start of `moving`. The wall starts from its place, and stops at the last row.
    """

    file: values.File = Field(
        description='The table, relative to the scene file. A heading may name its unit, as in "ax (g)".'
    )
    quantity: values.Choice[Literal["displacement", "velocity", "acceleration"]] = Field(
        default="displacement", description="What the headings say that the file holds. Filled in."
    )
    samples: str = Field(default="", description="The rows, packed, for when the file is gone. Filled in.")

    @property
    def curve(self) -> "Curve":
        return _curve(self.quantity, self.samples)

    @model_validator(mode="after")
    def _fill_samples(self, info: ValidationInfo) -> Self:
        if not (is_stored(info) and self.samples):
            order, rows = at_key("file", read_record, self.file)
            if "quantity" in self.model_fields_set and self.quantity != QUANTITIES[order]:
                raise KeyProblem(
                    ("quantity",), f"the file's headings say {QUANTITIES[order]}. Remove the key."
                )
            packed = base64.b64encode(zlib.compress(rows.T.astype("<f8").tobytes())).decode()
            vars(self).update(quantity=QUANTITIES[order], samples=packed)
        at_key("samples", _curve, self.quantity, self.samples)
        return self


class Curve:
    """A record as a cubic between each two rows, which integrates its straight lines exactly."""

    def __init__(self, order: int, rows: NDArray[np.float64]) -> None:
        self.times: list[float] = rows[:, 0].tolist()
        spans = np.diff(rows[:, :1], axis=0)
        self._terms = terms = np.zeros((len(spans), 4, 3))  # Of each power of the time since the row.
        terms[:, order] = (rows[:-1, 1:] - (0 if order else rows[0, 1:])) / math.factorial(order)
        terms[:, order + 1] = np.diff(rows[:, 1:], axis=0) / spans / math.factorial(order + 1)
        for power in reversed(range(order)):
            gains = sum(math.comb(k, power) * terms[:, k] * spans ** (k - power) for k in range(power + 1, 4))
            terms[1:, power] = np.cumsum(gains, axis=0)[:-1]
        first, bend = terms[:, 1], terms[:, 2] * spans
        last = first + 2 * bend + 3 * terms[:, 3] * spans * spans
        # Within a span the velocity is a mean of these three.
        self.top_velocity = np.abs([first, first + bend, last]).max(axis=(0, 1))
        self.final_speed = math.hypot(*last[-1])
        self.cycle = _cycle(spans, last)

    def at(self, time: float) -> list[float]:
        time = min(max(time, self.times[0]), self.times[-1])
        row = min(bisect.bisect(self.times, time), len(self._terms)) - 1
        t = time - self.times[row]
        return [a + t * (b + t * (c + t * d)) for a, b, c, d in self._terms[row].T.tolist()]


def _cycle(spans: NDArray[np.float64], velocity: NDArray[np.float64]) -> float:
    """The period of the sine whose acceleration changes as fast."""
    acceleration = np.diff(velocity, axis=0) / spans[1:]
    jerk = np.diff(acceleration, axis=0) / spans[2:]
    size, change = (math.fsum((each * each).ravel()) for each in (acceleration, jerk))
    period = 2 * math.pi * math.sqrt(size / change) if change else math.inf
    return max(period, _ROWS_PER_CYCLE * float(np.median(spans)) * (1 + 1e-6))


@lru_cache(maxsize=16)
def _curve(quantity: str, samples: str) -> Curve:
    try:
        data = zlib.decompressobj().decompress(base64.b64decode(samples), 32 * MOST_ROWS)
        rows = np.frombuffer(data, "<f8").reshape(4, -1).T
    except (ValueError, zlib.error):
        rows = np.zeros((0, 4))
    if len(rows) < 2 or not np.isfinite(rows).all() or not (np.diff(rows[:, 0]) > 0).all():
        raise ValueError("is damaged. Load the scene from its own file.")
    return Curve(QUANTITIES.index(quantity), rows)


def _in_order(motion: Any) -> Any:
    for index, (before, phase) in enumerate(
        itertools.pairwise(motion if isinstance(motion, tuple) else ()), 1
    ):
        if phase.during[0] < before.during[1]:
            message = f"starts before the phase above it ends, at {before.during[1]:g} s."
            raise KeyProblem((index, "during"), f"{message} Put them in order, and merge what overlaps.")
    return motion


def _record_or_phases(motion: object) -> object:
    if not isinstance(motion, Record | Mapping | list | tuple):
        raise ValueError('must be { file = "quake.csv" }, or a list such as [{ during = [0, 1], ... }].')
    return motion


Motion = Annotated[
    Record | tuple[Phase, ...],
    picked_by(lambda motion: tuple[Phase, ...] if isinstance(motion, list | tuple) else Record),
    BeforeValidator(_record_or_phases),
    AfterValidator(_in_order),
]


class Leg(NamedTuple):
    """A time in which a wall moves by one rule."""

    start: float
    end: float
    origin: Vector  # Of the pivot, at the start.
    velocity: Vector = ZERO
    spin: Vector = ZERO
    oscillation: Oscillation | None = None
    curve: Curve | None = None
    arm: Vector = ZERO  # From the centre of spin to the pivot, at the start.
    turned: Matrix | None = None  # By the legs before it.
    skipped: float = 0.0  # s of its shaking and its curve that lie before the start

    @property
    def accelerates(self) -> bool:
        """Whether the pivot does."""
        return bool(self.oscillation or self.curve or any(self.arm))

    @property
    def cycle(self) -> float:
        shakes = self.oscillation.frequency if self.oscillation else 0.0
        frequency = max(shakes, math.hypot(*self.spin) / (2 * math.pi))
        return min(1 / frequency if frequency else math.inf, self.curve.cycle if self.curve else math.inf)

    def top_speed(self, along: Sequence[float] | None = None) -> float:
        """Of the pivot: in any direction, or along one."""
        return (
            _size(self.velocity, along)
            + self.shaking_speed(along)
            + math.hypot(*np.cross(self.spin, self.arm))
        )

    def shaking_speed(self, along: Sequence[float] | None = None) -> float:
        speed = _size(self.curve.top_velocity.tolist(), along and [*map(abs, along)]) if self.curve else 0.0
        if shaking := self.oscillation:
            speed += 2 * math.pi * shaking.frequency * _size(shaking.amplitude, along)
        return speed

    def leaves_plane(self, normal: Sequence[float]) -> bool:
        return bool(
            _size(self.velocity, normal) or self.shaking_speed(normal) or np.cross(self.spin, normal).any()
        )

    def position(self, time: float) -> list[float]:
        """It is asked for at every step, and three plain numbers are faster than an array."""
        elapsed = self._elapsed(time)
        position = added(self.origin, self.velocity, elapsed)
        if shaking := self.oscillation:
            rate = 2 * math.pi * shaking.frequency
            phase = shaking.phase + rate * self.skipped
            swing = math.sin(rate * elapsed + phase) - math.sin(phase)
            position = added(position, shaking.amplitude, swing)
        if self.curve:
            position = added(position, self.curve.at(elapsed + self.skipped))
            if self.skipped:
                position = added(position, self.curve.at(self.skipped), -1.0)
        if any(self.arm):
            position = added(position, (apply(turn(self.spin, elapsed), self.arm) - self.arm).tolist())
        return position

    def rotation(self, time: float) -> Matrix:
        own = turn(self.spin, self._elapsed(time))
        return own if self.turned is None else apply(own, self.turned.T).T

    def after(self, time: float) -> "Leg":
        """What is left of it, from the same origin."""
        return self._replace(start=time, skipped=time - self.start) if time > self.start else self

    def _elapsed(self, time: float) -> float:
        return min(max(time, self.start), self.end) - self.start


def leg_at(legs: Sequence[Leg], time: float) -> Leg:
    """The last that has begun, or else the first."""
    for leg in reversed(legs):
        if leg.start <= time:
            return leg
    return legs[0]


def pivot_at(legs: Sequence[Leg], pivot: Vector, time: float) -> Sequence[float]:
    return leg_at(legs, time).position(time) if legs else pivot


def added(a: Sequence[float], b: Sequence[float], times: float = 1.0) -> list[float]:
    return [a[0] + times * b[0], a[1] + times * b[1], a[2] + times * b[2]]


def _size(vector: Sequence[float], along: Sequence[float] | None) -> float:
    return math.hypot(*vector) if along is None else abs(float(np.multiply(along, vector).sum()))


def turn(spin: Vector, time: float) -> Matrix:
    rate = math.hypot(*spin)
    if rate == 0:
        return np.eye(3)
    x, y, z = (part / rate for part in spin)
    cross = np.array([[0, -z, y], [z, 0, -x], [-y, x, 0]])
    angle = rate * time
    square = np.outer((x, y, z), (x, y, z)) - np.eye(3)  # No matrix product, whose bits vary with the BLAS.
    return np.asarray(np.eye(3) + math.sin(angle) * cross + 2 * math.sin(angle / 2) ** 2 * square)


@lru_cache(maxsize=4096)
def legs_of(
    pivot: Vector,
    moving: tuple[float, float],
    velocity: Vector,
    spin: Vector,
    oscillation: Oscillation | None,
    motion: Record | tuple[Phase, ...] | None,
    since: Since | None,
) -> tuple[Leg, ...]:
    """From a wall's keys, in the order of time. None is idle, but `since` adds one before time 0."""
    legs, turned, now = [], None, since.time if since else 0.0
    if since and any(since.shift + since.turn):
        x, y, z = added(pivot, since.shift)
        legs.append(Leg(-1.0, 0.0, pivot := (x, y, z), spin=since.turn))
        turned = legs[0].rotation(0.0)
    if not isinstance(motion, tuple) or not motion:
        curve = motion.curve if isinstance(motion, Record) else None
        leg = Leg(*moving, pivot, velocity, spin, _if_shaking(oscillation), curve, turned=turned)
        if leg.curve and not (any(velocity) or any(spin) or leg.oscillation):
            leg = leg._replace(end=min(leg.end, leg.start + leg.curve.times[-1]))
        return (*legs, *filter(_is_busy, [leg.after(now)]))
    for phase in motion:
        leg = Leg(
            *phase.during, pivot, phase.velocity, phase.angular_velocity, _if_shaking(phase.oscillation)
        )
        if phase.pivot and any(leg.spin):
            centre = leg._replace(origin=phase.pivot).position(now)
            leg = leg._replace(arm=tuple(np.subtract(pivot, centre).tolist()))
        if _is_busy(leg := leg.after(now)):
            legs.append(leg := leg._replace(turned=turned))
            if math.isfinite(leg.end):
                x, y, z = leg.position(leg.end)
                pivot, turned = (x, y, z), leg.rotation(leg.end)
    return tuple(legs)


def _if_shaking(oscillation: Oscillation | None) -> Oscillation | None:
    return oscillation if oscillation and any(oscillation.amplitude) else None


def _is_busy(leg: Leg) -> bool:
    return leg.start < leg.end and (any(leg.velocity) or any(leg.spin) or leg.accelerates)
