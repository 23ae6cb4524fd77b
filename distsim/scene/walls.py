"""The [[walls]] tables."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, PrivateAttr, ValidationInfo, model_validator

from distsim.errors import InputError
from distsim.scene import mesh_files, tessellation, units
from distsim.scene.problems import at_key, is_stored
from distsim.scene.section import ByShape
from distsim.scene.shape_checks import ConeRadii, check_corners, check_hole
from distsim.scene.tessellation import FACES, Bounds, Triangles
from distsim.scene.values import (
    UP,
    ZERO,
    Converter,
    Direction,
    File,
    Label,
    MeshUnit,
    Point,
    Size,
    SizeOrZero,
    Vector,
    listed,
    one_or_more_schema,
)
from distsim.scene.wall_motion import MovingWall


class PlaneWall(MovingWall):
    """An endless plane, solid behind."""

    shape: Literal["plane"] = Field(default="plane", description="The kind of wall.")
    point: Point = Field(description="Any point on the plane, [x, y, z] in m.")
    normal: Direction = Field(description="The direction from the plane towards the bodies, of any length.")

    def triangles(self, bounds: Bounds | None = None) -> Triangles:
        """The surface at rest. Only a plane is clipped to `bounds`, as only it has no end."""
        return tessellation.plane(self.point, self.normal, bounds)


class _Tube(MovingWall):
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


class DiskWall(MovingWall):
    """A thin disk or ring that bodies touch from either side."""

    shape: Literal["disk"] = Field(default="disk", description="The kind of wall.")
    centre: Point = Field(description="The centre, [x, y, z] in m.")
    axis: Direction = Field(default=UP, description="The direction at right angles to the disk.")
    radius: Size = Field(description="The outer radius, m.")
    inner_radius: SizeOrZero = Field(default=0.0, description="The radius of a hole in the middle, m.")

    def triangles(self, bounds: Bounds | None = None) -> Triangles:
        return tessellation.revolved(self.centre, self.axis, (self.radius, self.inner_radius), 0.0)

    _check = model_validator(mode="after")(check_hole)


def _faces(value: object) -> tuple[str, ...]:
    names = [value] if isinstance(value, str) else listed(value, 'a list of faces, such as ["+z"]')
    for name in names:
        if name not in FACES:
            raise ValueError(f"{units.shown(name)} is not a face. The faces are: {', '.join(FACES)}.")
    if set(names) == set(FACES):
        raise ValueError("leaves no face. Keep one, or remove the wall.")
    return tuple(face for face in FACES if face in names)


class BoxWall(MovingWall):
    """Up to six thin faces along the axes, that bodies touch from inside or outside."""

    shape: Literal["box"] = Field(default="box", description="The kind of wall.")
    min: Point = Field(description="The lowest corner, [x, y, z] in m.")
    max: Point = Field(description="The highest corner, [x, y, z] in m.")
    open: Annotated[tuple[str, ...], Converter(_faces, schema=one_or_more_schema({"enum": list(FACES)}))] = (
        Field(default=(), description='The faces left out, such as ["+z"] for no lid.')
    )

    def triangles(self, bounds: Bounds | None = None) -> Triangles:
        return tessellation.box(self.min, self.max, self.open)

    def _default_pivot(self) -> Vector:
        x, y, z = ((low + high) / 2 for low, high in zip(self.min, self.max, strict=True))
        return x, y, z

    _check = model_validator(mode="after")(check_corners)


@dataclass
class _MeshCache:
    """A mesh's triangles, and their copy in a run folder. Walls are compared by the digest instead."""

    triangles: Triangles | None = field(default=None, compare=False)
    copy: Path | None = field(default=None, compare=False)


class MeshWall(MovingWall):
    """Triangles from an STL or OBJ file, that bodies touch from either side."""

    shape: Literal["mesh"] = Field(default="mesh", description="The kind of wall.")
    file: File = Field(description="The STL or OBJ file, relative to the scene file.")
    unit: MeshUnit = None
    offset: Point = Field(default=ZERO, description="Where the file's origin goes, [x, y, z] in m.")
    digest: Label = Field(
        default="", description="The SHA-256 of the placed triangles. Filled in; if given, it is checked."
    )

    _cache: _MeshCache = PrivateAttr(default_factory=_MeshCache)

    def triangles(self, bounds: Bounds | None = None) -> Triangles:
        """The distinct triangles that have an area, read once. The array is read-only."""
        cache = self._cache
        if cache.triangles is None:
            copied = mesh_files.read_copy(cache.copy, self.digest) if cache.copy else None
            cache.triangles = self._read() if copied is None else copied
            cache.triangles.flags.writeable = False
        return cache.triangles

    def use_copy(self, path: Path) -> None:
        """Take the triangles from this NumPy file, if it matches the digest, when they are asked for."""
        self._cache.copy = path

    def _read(self) -> Triangles:
        triangles = mesh_files.read_mesh(self.file, self.unit, self.offset)
        if self.digest and mesh_files.digest(triangles) != self.digest:
            raise InputError(
                f"{self.file}: the mesh is not the one that the scene's digest stands for. "
                "Put the earlier file back, or load the scene without `digest`."
            )
        return triangles

    @model_validator(mode="after")
    def _fill_digest(self, info: ValidationInfo) -> Self:
        if not is_stored(info):
            self.__dict__["digest"] = mesh_files.digest(at_key("file", self.triangles))
        return self


Wall = ByShape[PlaneWall | CylinderWall | ConeWall | DiskWall | BoxWall | MeshWall]
