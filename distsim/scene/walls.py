"""The [[walls]] tables: when each acts, on what, how it moves, and its shape."""

import math
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, ValidationInfo, model_validator

from distsim.errors import InputError
from distsim.scene import mesh_files, tessellation, units, values
from distsim.scene.materials import MaterialName
from distsim.scene.mesh_placing import Scale, Turn, placed
from distsim.scene.problems import KeyProblem, at_key, is_stored
from distsim.scene.regions import ConeRadii, check_corners, check_hole
from distsim.scene.section import ByShape, Section
from distsim.scene.tessellation import FACES, Bounds, Triangles
from distsim.scene.values import ALWAYS, UP, ZERO, Direction, Label, Point, Size, Vector, Velocity, Window
from distsim.scene.wall_motion import (
    Force,
    Leg,
    Motion,
    Oscillation,
    Phase,
    Since,
    added,
    leg_at,
    legs_of,
    pivot_at,
)

_ALIGNED, _ACROSS = 1e-6, 1e-3  # Of a cosine. They allow for directions that are typed with few digits.


def _one_or_more_schema(item: dict[str, Any]) -> dict[str, Any]:
    return {"anyOf": [item, {"type": "array", "items": item}]}


def _material_names(value: object) -> object:
    names = [value] if isinstance(value, str) else value
    if not isinstance(names, list | tuple) or not names or not all(isinstance(n, str) and n for n in names):
        raise ValueError('must list one or more materials, such as ["graphite"]. Leave it out for all.')
    return names


_MaterialNames = Annotated[
    tuple[Label, ...], values.Converter(_material_names, schema=_one_or_more_schema({"type": "string"}))
]


class _Wall(Section):
    name: Label = Field(
        default="", description="The name in walls.csv and for --set. wall0, wall1... if left out."
    )
    material: MaterialName = ""
    active: Window = Field(default=ALWAYS, description="When the wall is there, [start, end] in s.")
    acts_on: _MaterialNames | None = Field(
        default=None, description="The materials that the wall stops; others pass. All if left out."
    )
    velocity: Velocity = Field(default=ZERO, description="The velocity of the wall, m/s.")
    angular_velocity: values.AngularVelocity = Field(
        default=ZERO, description="The spin about the pivot, rad/s."
    )
    pivot: Point = Field(
        default=ZERO,
        description="The centre of spin and torque at the start, m. It travels with the wall. "
        "The shape's `point`, `base`, `centre`, middle or `offset` if left out.",
    )
    oscillation: Oscillation | None = Field(default=None, description="A shaking, added to the velocity.")
    belt: Velocity = Field(default=ZERO, description="A velocity of the surface alone, m/s.")
    moving: Window = Field(default=ALWAYS, description="When the wall and belt move, [start, end] in s.")
    temperature: values.Temperature | None = Field(
        default=None, description="With heat, that of its surface, K. It is insulated if left out."
    )
    motion: Motion | None = Field(
        default=None,
        description='A record, { file = "quake.csv" }, added to the velocity; or a list of timed phases.',
    )
    force: Force | None = Field(
        default=None,
        description="While active, the wall slides along this line until the bodies push back as hard, N.",
    )
    travel: Point = Field(
        default=ZERO, description="How far `force` has moved the wall, m. Filled in for each snapshot."
    )
    since: Since | None = Field(default=None, description="Filled in when Python changes the wall's motion.")

    def __hash__(self) -> int:
        """A running engine changes `travel` in its own copy."""
        return hash((self.name, self.pivot))

    @property
    def legs(self) -> tuple[Leg, ...]:
        """The stretches of its given path."""
        keys = self.velocity, self.angular_velocity, self.oscillation, self.motion, self.since
        return legs_of(self.pivot, self.moving, *keys)

    @property
    def phases(self) -> tuple[Phase, ...]:
        return self.motion if isinstance(self.motion, tuple) else ()

    @property
    def moves(self) -> bool:
        """Whether the pose is ever another than the keys of its shape give. A belt does not change it."""
        return bool(self.legs or self.force or any(self.travel))

    @property
    def cycle(self) -> float:
        """The time of one shake or one turn, whichever is shorter. Infinite for a wall that does neither."""
        return min((leg.cycle for leg in self.legs if leg.end > 0), default=math.inf)

    def is_active(self, time: float) -> bool:
        return self.active[0] <= time < self.active[1]

    def force_at(self, time: float) -> float:
        """Its size, N."""
        given = (phase.force for phase in self.phases if phase.during[0] <= time < phase.during[1])
        return math.hypot(*next(given, None) or self.force or ZERO) * self.is_active(time)

    def pose(self, time: float) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """The rotation and the pivot's position: rest point x is at rotation @ (x - pivot) + position."""
        legs = self.legs
        return leg_at(legs, time).rotation(time) if legs else np.eye(3), np.array(self.position(time))

    def position(self, time: float) -> list[float]:
        """Of the pivot. For a wall with a `force`, only the time of its own frame has a meaning."""
        return added(self.on_path(time), self.travel)

    def on_path(self, time: float) -> Sequence[float]:
        """Where the pivot would be without `travel`."""
        return pivot_at(self.legs, self.pivot, time)

    @model_validator(mode="after")
    def _check_phases(self) -> Self:
        steady = ("velocity", "angular_velocity", "oscillation", *["moving"] * (not any(self.belt)))
        for key in steady if self.phases else ():
            if getattr(self, key) != _Wall.model_fields[key].default:
                raise KeyProblem((key,), "cannot go with phases in `motion`. Give it in the phases instead.")
        for index, phase in enumerate(self.phases):
            if phase.force and not (self.force and _cosine(phase.force, self.force) > 1 - _ALIGNED):
                message = "needs a `force` on the wall itself, in the same direction, for the other times."
                raise KeyProblem(("motion", index, "force"), message)
        return self

    @model_validator(mode="after")
    def _check_force(self) -> Self:
        if not self.force:
            return self
        paths = [("velocity",), *(("motion", index, "velocity") for index in range(len(self.phases)))]
        velocities = self.velocity, *(phase.velocity for phase in self.phases)
        for path, velocity in zip(paths, velocities, strict=True):
            if any(velocity) and abs(_cosine(velocity, self.force)) > _ACROSS:
                message = (
                    "has a part along `force`, which decides the motion along that line. Remove the part."
                )
                raise KeyProblem(path, message)
        if isinstance(self, PlaneWall) and _cosine(self.force, self.normal) < -_ACROSS:
            message = "points away from the bodies, so the plane would never meet them. Reverse it."
            raise KeyProblem(("force",), message)
        return self

    @model_validator(mode="after")
    def _fill_pivot(self) -> Self:
        keys = vars(self)  # The model is frozen to all but its validation.
        if "pivot" not in self.model_fields_set:
            point = next((keys[key] for key in ("point", "base", "centre", "offset") if key in keys), None)
            keys["pivot"] = point or tuple((np.add(keys["min"], keys["max"]) / 2).tolist())
        return self


def _cosine(a: Vector, b: Vector) -> float:
    return float(np.multiply(a, b).sum()) / (math.hypot(*a) * math.hypot(*b))


class PlaneWall(_Wall):
    """An endless plane, solid behind."""

    shape: Literal["plane"] = Field(default="plane", description="The kind of wall.")
    point: Point = Field(description="Any point on the plane, [x, y, z] in m.")
    normal: Direction = Field(description="The direction from the plane towards the bodies, of any length.")

    def triangles(self, bounds: Bounds | None = None) -> Triangles:
        """The surface at rest. Only a plane is clipped to `bounds`, as only it has no end."""
        return tessellation.plane(self.point, self.normal, bounds)


class _Tube(_Wall):
    base: Point = Field(description="The centre of the end where the wall starts, [x, y, z] in m.")
    axis: Direction = Field(default=UP, description="The direction from the base, of any length.")
    height: Size = Field(description="The length along the axis, m.")


class CylinderWall(_Tube):
    """A thin tube, open at both ends, that bodies touch from inside or outside."""

    shape: Literal["cylinder"] = Field(default="cylinder", description="The kind of wall.")
    radius: Size = Field(description="The radius, m.")

    def triangles(self, bounds: Bounds | None = None) -> Triangles:
        return tessellation.revolved(self.base, self.axis, (self.radius, self.radius), self.height)


class ConeWall(_Tube):
    """A thin cone, open at both ends, that bodies touch from inside or outside."""

    shape: Literal["cone"] = Field(default="cone", description="The kind of wall.")
    radius: ConeRadii = Field(description="The radii [at the base, at the top], m. One may be zero.")

    def triangles(self, bounds: Bounds | None = None) -> Triangles:
        return tessellation.revolved(self.base, self.axis, self.radius, self.height)


class DiskWall(_Wall):
    """A thin disk or ring that bodies touch from either side."""

    shape: Literal["disk"] = Field(default="disk", description="The kind of wall.")
    centre: Point = Field(description="The centre, [x, y, z] in m.")
    axis: Direction = Field(default=UP, description="The direction at right angles to the disk.")
    radius: Size = Field(description="The outer radius, m.")
    inner_radius: values.SizeOrZero = Field(default=0.0, description="The radius of a hole in the middle, m.")

    def triangles(self, bounds: Bounds | None = None) -> Triangles:
        return tessellation.revolved(self.centre, self.axis, (self.radius, self.inner_radius), 0.0)

    _check = model_validator(mode="after")(check_hole)


def _faces(value: object) -> tuple[str, ...]:
    names = [value] if isinstance(value, str) else values.listed(value, 'a list of faces, such as ["+z"]')
    for name in names:
        if name not in FACES:
            raise ValueError(f"{units.shown(name)} is not a face. The faces are: {', '.join(FACES)}.")
    if set(names) == set(FACES):
        raise ValueError("leaves no face. Keep one, or remove the wall.")
    return tuple(face for face in FACES if face in names)


_Faces = Annotated[
    tuple[str, ...], values.Converter(_faces, schema=_one_or_more_schema({"enum": list(FACES)}))
]


class BoxWall(_Wall):
    """Up to six thin faces along the axes, that bodies touch from inside or outside."""

    shape: Literal["box"] = Field(default="box", description="The kind of wall.")
    min: Point = Field(description="The lowest corner, [x, y, z] in m.")
    max: Point = Field(description="The highest corner, [x, y, z] in m.")
    open: _Faces = Field(default=(), description='The faces left out, such as ["+z"] for no lid.')

    def triangles(self, bounds: Bounds | None = None) -> Triangles:
        return tessellation.box(self.min, self.max, self.open)

    _check = model_validator(mode="after")(check_corners)


class MeshWall(_Wall):
    """Triangles from an STL or OBJ file, that bodies touch from either side."""

    shape: Literal["mesh"] = Field(default="mesh", description="The kind of wall.")
    file: values.File = Field(description="The STL or OBJ file, relative to the scene file.")
    unit: values.MeshUnit = None
    scale: Scale = 1.0
    rotation: Turn = None
    offset: Point = Field(default=ZERO, description="Where the file's origin goes, [x, y, z] in m.")
    digest: Label = Field(
        default="", description="The SHA-256 of the placed triangles. Filled in; if given, it is checked."
    )

    def triangles(self, bounds: Bounds | None = None) -> Triangles:
        """The distinct triangles that have an area, read once. The array is read-only."""
        return self._triangles

    def use_copy(self, path: Path) -> None:
        """Take the triangles from this NumPy file, if it matches the digest, when they are asked for."""
        vars(self)["_copy"] = path

    def __eq__(self, other: object) -> bool:
        """By the keys alone. Pydantic would compare the cached triangles too."""
        return isinstance(other, MeshWall) and dict(self) == dict(other)

    __hash__ = _Wall.__hash__

    @cached_property
    def _triangles(self) -> Triangles:
        copy = vars(self).get("_copy")
        if copy is None or (triangles := mesh_files.read_copy(copy, self.digest)) is None:
            triangles = placed(
                mesh_files.read_mesh(self.file, self.unit), self.scale, self.rotation, self.offset
            )
            if self.digest and mesh_files.digest(triangles) != self.digest:
                raise InputError(
                    f"{self.file}: the mesh is not the one that the scene's digest stands for. "
                    "Put the earlier file back, or load the scene without `digest`."
                )
        triangles.flags.writeable = False
        return triangles

    @model_validator(mode="after")
    def _fill_digest(self, info: ValidationInfo) -> Self:
        if not is_stored(info):
            self.__dict__["digest"] = mesh_files.digest(at_key("file", self.triangles))
        return self


Wall = ByShape[PlaneWall | CylinderWall | ConeWall | DiskWall | BoxWall | MeshWall]
