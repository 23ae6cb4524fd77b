"""The [[joints]] and [[forces]] tables."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import TYPE_CHECKING, Annotated, Any, Self

from pydantic import BeforeValidator, Field, StrictBool, model_validator

from distsim.scene import drives, units, values
from distsim.scene.problems import KeyPath, KeyProblem, suggest
from distsim.scene.section import Section, keys_of, kind_first, picked_by
from distsim.scene.values import ALWAYS, ZERO, Direction, Label, Point, Vector, Window

if TYPE_CHECKING:
    from distsim.scene.model import Scene

GROUND = "ground"

_DRIVE = ("limits", "motor", "spring")
# For each type: the keys that it needs, and those that it also takes.
_KEYS = {
    "spherical": (("anchor",), ("axis", "limits")),
    "revolute": (("anchor", "axis"), _DRIVE),
    "prismatic": (("axis",), ("anchor", *_DRIVE)),
    "cylindrical": (("anchor", "axis"), ("coordinate", *_DRIVE)),
    "universal": (("anchor", "axis", "second_axis"), _DRIVE),
    "fixed": ((), ("anchor",)),
    "distance": (("anchor", "second_anchor"), _DRIVE),
}
TYPES = tuple(_KEYS)
_MOST_TURN = 0.1  # rad a step
_OPTIONAL = ("anchor", "axis", "second_anchor", "second_axis", "coordinate", *_DRIVE)


class _Joint(Section):
    limits: tuple[float, float] | None = None
    motor: drives.Motor | None = None
    spring: drives.Spring | None = None
    name: Label = Field(default="", description="The name in joints.csv. joint0, joint1... if left out.")
    type: Annotated[str, values.one_of(*TYPES)] = Field(description=f"One of: {', '.join(TYPES)}.")
    bodies: Annotated[tuple[Label, Label], values.list_of('two names, such as ["arm", "ground"]', 2)] = Field(
        description='The names of two [[bodies]], or of one and "ground".'
    )
    anchor: Point | None = Field(
        default=None,
        description="Where the joint is at the start, m. The first moving body's centre of mass if left out.",
    )
    axis: Direction | None = Field(default=None, description="The joint's direction at the start.")
    second_anchor: Point | None = Field(
        default=None, description="A distance joint's end on the second body at the start, m."
    )
    second_axis: Direction | None = Field(
        default=None, description="A universal joint's pin on the second body at the start."
    )
    coordinate: Annotated[str, values.one_of("angle", "travel")] | None = Field(
        default=None, description="What a cylindrical joint's drive acts on. The angle if left out."
    )
    collide: StrictBool | None = Field(
        default=None,
        description="Whether the two bodies touch each other. Only those of a distance joint if left out.",
    )

    @property
    def driven(self) -> bool:
        return bool(self.limits or self.motor or self.spring)

    @property
    def collides(self) -> bool:
        return self.type == "distance" if self.collide is None else self.collide

    @property
    def start(self) -> float:
        """The coordinate at the start."""
        return math.dist(self.anchor, self.second_anchor) if self.anchor and self.second_anchor else 0.0

    @model_validator(mode="after")
    def _check_joint(self) -> Self:
        if self.bodies[0] == self.bodies[1]:
            raise KeyProblem(("bodies",), f'joins "{self.bodies[0]}" to itself. Name two bodies.')
        if self.type == "distance" and not self.start:
            message = "is the same point as `anchor`. Move it, or use a spherical joint."
            raise KeyProblem(("second_anchor",), message)
        if self.axis and self.second_axis:
            cosine = sum(a * b for a, b in zip(self.axis, self.second_axis, strict=True))
            if abs(cosine) > 1e-3:
                angle = math.degrees(math.acos(max(min(cosine, 1), -1)))
                raise KeyProblem(("second_axis",), f"must be at 90 degrees to `axis`, not {angle:.4g}.")
        if self.type == "spherical" and self.limits and not self.limits[0] == 0 < self.limits[1] < math.pi:
            raise KeyProblem(("limits",), 'must be 0 and a swing below 180 degrees, such as [0, "30 deg"].')
        start, motor = self.start, self.motor
        slack = 1e-6 * start  # A length comes from two rounded points.
        if self.limits and not self.limits[0] - slack <= start <= self.limits[1] + slack:
            message = f"must be [low, high] around the joint's coordinate at the start, {start:.7g}."
            raise KeyProblem(("limits",), message)
        if motor and motor.mode == "position" and not motor.limit and abs(motor.points[0][1] - start) > slack:
            raise KeyProblem(
                ("motor", "position"),
                f"would make the joint jump from {start:.7g} at the start. Give [time, value] pairs that "
                "begin there, or limit the motor's force or torque.",
            )
        return self


class TurningJoint(_Joint):
    """A joint whose coordinate is an angle."""

    limits: Annotated[tuple[float, float], values.interval(units.ANGLE)] | None = Field(
        default=None, description="The stops, [low, high] in rad."
    )
    motor: drives.TurningMotor | None = Field(default=None, description="What drives the angle.")
    spring: drives.TurningSpring | None = Field(default=None, description="A spring and damper on the angle.")


class SlidingJoint(_Joint):
    """A joint whose coordinate is a length."""

    limits: Annotated[tuple[float, float], values.interval(units.LENGTH)] | None = Field(
        default=None, description="The stops, [low, high] in m."
    )
    motor: drives.SlidingMotor | None = Field(default=None, description="What drives the length.")
    spring: drives.SlidingSpring | None = Field(
        default=None, description="A spring and damper on the length."
    )


def _check_keys_of_type(keys: Any) -> Any:
    if not isinstance(keys, Mapping):
        return keys
    kind, given = keys["type"], [key for key in _OPTIONAL if keys.get(key) is not None]
    needed, allowed = _KEYS[kind]
    for key in given:
        if key not in needed + allowed:
            raise KeyProblem((key,), f"means nothing to a {kind} joint. Remove it, or change `type`.")
    if kind == "spherical" and "limits" in given:
        needed += ("axis",)
    for key in needed:
        if key not in given and keys.keys() <= _Joint.model_fields.keys():  # A misspelling comes first.
            raise KeyProblem((key,), f"missing. Add it: {_Joint.model_fields[key].description}")
    return keys


def _joint_kind(entry: Any) -> type[_Joint]:
    keys = keys_of(entry)
    slides = keys["type"] in ("prismatic", "distance") or keys.get("coordinate") == "travel"
    return SlidingJoint if slides else TurningJoint


Joint = Annotated[
    TurningJoint | SlidingJoint,
    picked_by(_joint_kind),
    BeforeValidator(_check_keys_of_type),
    kind_first("type", TYPES, "revolute"),
]


class Force(Section):
    """A force and a torque on one body, in the world's axes."""

    name: Label = Field(default="", description="The name for set_force. force0, force1... if left out.")
    body: Label = Field(description="The name of one of the [[bodies]].")
    force: Annotated[Vector, values.vector(drives.FORCE)] = Field(default=ZERO, description="The force, N.")
    torque: Annotated[Vector, values.vector(drives.TORQUE)] = Field(
        default=ZERO, description="The torque, N m."
    )
    point: Point | None = Field(
        default=None,
        description="Where on the body it acts, at the start, m. The centre of mass if left out.",
    )
    active: Window = Field(default=ALWAYS, description="The times between which it acts, s.")


def longest_step(scene: Scene) -> float:
    """The limit from turning motors. Sliding ones need none: the step follows the fastest body."""
    motors = (joint.motor for joint in scene.joints if isinstance(joint.motor, drives.TurningMotor))
    fastest = max((motor.top_speed for motor in motors), default=0.0)
    return _MOST_TURN / fastest if fastest else math.inf


def check_mechanisms(scene: Scene) -> None:
    """Refuses joints and forces on unknown or fixed bodies, or in a periodic domain."""
    fixed = {body.name: body.fixed for body in scene.bodies}
    if scene.joints and GROUND in fixed:
        message = f'"{GROUND}" stands for the world in [[joints]]. Rename the body.'
        raise KeyProblem(("bodies", list(fixed).index(GROUND), "name"), message)
    places: list[tuple[KeyPath, tuple[str, ...]]] = [
        (("joints", index, "bodies"), joint.bodies) for index, joint in enumerate(scene.joints)
    ]
    places += [(("forces", index, "body"), (force.body,)) for index, force in enumerate(scene.forces)]
    fixed.setdefault(GROUND, True)
    for path, names in places:
        for name in names:
            if name not in fixed:
                raise KeyProblem(path, f'no body is named "{name}". {suggest(name, fixed, "bodies")}')
        if all(fixed[name] for name in names):
            raise KeyProblem(path, "names no body that can move. Remove this entry, or the body's `fixed`.")
        if scene.domain.periodic:
            raise KeyProblem(path[:2], "cannot go with periodic axes. Remove domain.periodic, and use walls.")
