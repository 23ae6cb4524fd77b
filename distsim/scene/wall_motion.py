"""What walls of every shape share: when they act, on what, and how they move."""

import math
from typing import Annotated, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, model_validator

from distsim.scene import units
from distsim.scene.materials import MaterialName
from distsim.scene.section import Section
from distsim.scene.values import (
    ALWAYS,
    ZERO,
    AngularVelocity,
    Converter,
    Label,
    Point,
    Vector,
    Velocity,
    Window,
    one_or_more_schema,
    positive,
    signed,
)

_PLACING_KEYS = ("point", "base", "centre", "offset")  # Each shape but the box has one.


class Oscillation(Section):
    """A displacement of amplitude × (sin(2π frequency t + phase) − sin(phase)), t from the motion's start."""

    amplitude: Point = Field(description="Half the stroke, [x, y, z] in m.")
    frequency: Annotated[float, positive(units.FREQUENCY)] = Field(description="Cycles a second, Hz.")
    phase: Annotated[float, signed(units.ANGLE)] = Field(
        default=0.0, description="The angle in the cycle at the start of the motion, rad."
    )

    def displacement(self, time: float) -> NDArray[np.float64]:
        swing = math.sin(2 * math.pi * self.frequency * time + self.phase) - math.sin(self.phase)
        return np.array([part * swing for part in self.amplitude])


def _material_names(value: object) -> object:
    names = [value] if isinstance(value, str) else value
    if not isinstance(names, list | tuple) or not names or not all(isinstance(n, str) and n for n in names):
        raise ValueError('must list one or more materials, such as ["graphite"]. Leave it out for all.')
    return names


_MaterialNames = Annotated[
    tuple[Label, ...], Converter(_material_names, schema=one_or_more_schema({"type": "string"}))
]


class MovingWall(Section):
    name: Label = Field(
        default="", description="The name in walls.csv and for --set. wall0, wall1... if left out."
    )
    material: MaterialName = ""
    active: Window = Field(default=ALWAYS, description="When the wall is there, [start, end] in s.")
    acts_on: _MaterialNames | None = Field(
        default=None, description="The materials that the wall stops; others pass. All if left out."
    )
    velocity: Velocity = Field(default=ZERO, description="The velocity of the wall, m/s.")
    angular_velocity: AngularVelocity = Field(default=ZERO, description="The spin about the pivot, rad/s.")
    pivot: Point = Field(
        default=ZERO,
        description="The centre of spin and torque at the start, m. It travels with the wall. "
        "The shape's `point`, `base`, `centre`, middle or `offset` if left out.",
    )
    oscillation: Oscillation | None = Field(default=None, description="A shaking, added to the velocity.")
    belt: Velocity = Field(default=ZERO, description="A velocity of the surface alone, m/s.")
    moving: Window = Field(default=ALWAYS, description="When the wall and belt move, [start, end] in s.")

    @property
    def moves(self) -> bool:
        """Whether the pose ever changes. A belt does not change it."""
        shakes = self.oscillation is not None and any(self.oscillation.amplitude)
        start, end = self.moving
        return start < end and (shakes or any(self.velocity) or any(self.angular_velocity))

    @property
    def cycle(self) -> float:
        """The time of one shake or one turn, whichever is shorter. Infinite for a wall that does neither."""
        shakes = self.oscillation.frequency if self.oscillation and any(self.oscillation.amplitude) else 0.0
        frequency = max(shakes, math.hypot(*self.angular_velocity) / (2 * math.pi))
        return 1 / frequency if frequency and self.moves else math.inf

    def is_active(self, time: float) -> bool:
        return self.active[0] <= time < self.active[1]

    def pose(self, time: float) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """The rotation and the pivot's position: rest point x is at rotation @ (x - pivot) + position."""
        start, end = self.moving
        elapsed = min(max(time, start), end) - start
        position = np.array(self.pivot) + elapsed * np.array(self.velocity)
        if self.oscillation:
            position += self.oscillation.displacement(elapsed)
        return _rotation(self.angular_velocity, elapsed), position

    def _default_pivot(self) -> Vector:
        point: Vector = next(vars(self)[key] for key in _PLACING_KEYS if key in vars(self))
        return point

    @model_validator(mode="after")
    def _fill_pivot(self) -> Self:
        if "pivot" not in self.model_fields_set:
            self.__dict__["pivot"] = self._default_pivot()  # The model is frozen to all but its validation.
        return self


def _rotation(spin: Vector, time: float) -> NDArray[np.float64]:
    rate = math.hypot(*spin)
    if rate == 0:
        return np.eye(3)
    x, y, z = (part / rate for part in spin)
    cross = np.array([[0, -z, y], [z, 0, -x], [-y, x, 0]])
    angle = rate * time
    square = np.outer((x, y, z), (x, y, z)) - np.eye(3)  # No matrix product, whose bits vary with the BLAS.
    return np.asarray(np.eye(3) + math.sin(angle) * cross + 2 * math.sin(angle / 2) ** 2 * square)
