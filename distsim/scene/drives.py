"""What acts along a joint's coordinate: its motor and spring, for an angle or a length."""

import itertools
from typing import Annotated, Any, Self

import numpy as np
from pydantic import BeforeValidator, Field, StrictBool, model_validator

from distsim.scene import units
from distsim.scene.problems import KeyProblem
from distsim.scene.section import Section
from distsim.scene.units import Dimension, shown, to_si
from distsim.scene.values import Converter, list_schema, positive, quantity_schema, signed

FORCE = Dimension("a force", "N", '"2 kN"')
TORQUE = Dimension("a torque", "N*m", '"50 N*m"')
_STIFFNESS = Dimension("a stiffness", "N/m", '"5 N/mm"')
_DAMPING = Dimension("a damping", "N*s/m", '"200 N*s/m"')
_TURNING_STIFFNESS = Dimension("a stiffness", "N*m/rad", '"2 N*m/deg"')
_TURNING_DAMPING = Dimension("a damping", "N*m*s/rad", '"3 N*m*s/rad"')
_TIMED = ": one value, or [time, value] pairs."

Points = tuple[tuple[float, float], ...]
Target = float | Points | None


def _target(dimension: Dimension) -> BeforeValidator:
    def convert(value: Any) -> Target:
        if not isinstance(rows := value.tolist() if isinstance(value, np.ndarray) else value, list | tuple):
            return None if value is None else to_si(value, dimension)
        if len(rows) < 2 or not all(isinstance(row, list | tuple) and len(row) == 2 for row in rows):
            raise ValueError(f"must be one value, or two or more [time, value] pairs, not {shown(value)}.")
        points = tuple((to_si(time, units.TIME), to_si(level, dimension)) for time, level in rows)
        if points[0][0] < 0 or any(a[0] >= b[0] for a, b in itertools.pairwise(points)):
            raise ValueError("must have times that rise, from zero or later. Put the pairs in order.")
        return points

    level = quantity_schema(dimension)
    table = {"type": "array", "items": list_schema(level, 2), "minItems": 2}
    return Converter(convert, schema={"anyOf": [level, table]})


class Motor(Section):
    """It moves a joint's first body relative to the second."""

    speed: Target = None
    position: Target = None
    smooth: StrictBool = Field(default=False, description="Whether a table eases in and out of each pair.")
    repeat: StrictBool = Field(default=False, description="Whether a table starts again after its last time.")

    @property
    def mode(self) -> str:
        """The key that holds the target."""
        return self._modes()[0]

    @property
    def points(self) -> Points:
        target: float | Points = getattr(self, self.mode)
        return target if isinstance(target, tuple) else ((0.0, target),)

    @property
    def limit(self) -> float | None:
        return vars(self).get("max_force") or vars(self).get("max_torque")

    @property
    def top_speed(self) -> float:
        """The fastest that it asks for. Zero if it gives a force or torque."""
        if self.mode == "speed":
            return max(abs(speed) for _, speed in self.points)
        slopes = (abs(b[1] - a[1]) / (b[0] - a[0]) for a, b in itertools.pairwise(self.points))
        return max(slopes, default=0.0) * (1.5 if self.smooth else 1) if self.mode == "position" else 0.0

    def _modes(self) -> list[str]:
        return [key for key in ("speed", "position", "torque", "force") if vars(self).get(key) is not None]

    @model_validator(mode="after")
    def _check_motor(self) -> Self:
        effort = "torque" if "torque" in vars(self) else "force"
        if len(self._modes()) != 1:
            raise ValueError(f"needs exactly one of `speed`, `position` and `{effort}`.")
        for key in ("smooth", "repeat"):
            if getattr(self, key) and len(self.points) == 1:
                message = f"needs [time, value] pairs in `{self.mode}`. Add them, or remove it."
                raise KeyProblem((key,), message)
        if self.repeat and self.points[0][0]:
            raise KeyProblem((self.mode,), "must start at time 0 to repeat. Add a first pair.")
        return self


class TurningMotor(Motor):
    """For an angle. Give one of `speed`, `position` and `torque`."""

    speed: Annotated[Target, _target(units.ANGULAR_SPEED)] = Field(
        default=None, description=f"The speed, rad/s{_TIMED}"
    )
    position: Annotated[Target, _target(units.ANGLE)] = Field(
        default=None, description=f"The angle, rad{_TIMED}"
    )
    torque: Annotated[Target, _target(TORQUE)] = Field(default=None, description=f"The torque, N m{_TIMED}")
    max_torque: Annotated[float, positive(TORQUE)] | None = Field(
        default=None, description="The most that the motor gives, N m. No limit if left out."
    )


class SlidingMotor(Motor):
    """For a length. Give one of `speed`, `position` and `force`."""

    speed: Annotated[Target, _target(units.SPEED)] = Field(
        default=None, description=f"The speed, m/s{_TIMED}"
    )
    position: Annotated[Target, _target(units.LENGTH)] = Field(
        default=None, description=f"The travel or length, m{_TIMED}"
    )
    force: Annotated[Target, _target(FORCE)] = Field(default=None, description=f"The force, N{_TIMED}")
    max_force: Annotated[float, positive(FORCE)] | None = Field(
        default=None, description="The most that the motor gives, N. No limit if left out."
    )


class Spring(Section):
    """A linear spring and a damper side by side. It rests where the joint starts, unless `rest` says."""

    stiffness: float = 0.0
    damping: float = 0.0
    rest: float | None = None

    @model_validator(mode="after")
    def _check_spring(self) -> Self:
        if not self.stiffness and not self.damping:
            raise ValueError("needs `stiffness` or `damping` above zero. Add one, or remove the spring.")
        return self


class TurningSpring(Spring):
    """For an angle."""

    stiffness: Annotated[float, positive(_TURNING_STIFFNESS, or_zero=True)] = Field(
        default=0.0, description="The torque for each radian from `rest`, N m/rad."
    )
    damping: Annotated[float, positive(_TURNING_DAMPING, or_zero=True)] = Field(
        default=0.0, description="The torque for each unit of speed, N m s/rad."
    )
    rest: Annotated[float, signed(units.ANGLE)] | None = Field(
        default=None, description="The angle at which it is slack, rad. The start if left out."
    )


class SlidingSpring(Spring):
    """For a length."""

    stiffness: Annotated[float, positive(_STIFFNESS, or_zero=True)] = Field(
        default=0.0, description="The force for each metre from `rest`, N/m."
    )
    damping: Annotated[float, positive(_DAMPING, or_zero=True)] = Field(
        default=0.0, description="The force for each unit of speed, N s/m."
    )
    rest: Annotated[float, signed(units.LENGTH)] | None = Field(
        default=None, description="The coordinate at which it is slack, m. The start if left out."
    )
