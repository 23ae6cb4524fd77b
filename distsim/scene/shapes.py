"""The keys that give a body, or a part of one, its shape."""

from __future__ import annotations

from collections.abc import Mapping
from functools import lru_cache
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from distsim.scene.problems import KeyProblem
from distsim.scene.section import ByShape, Section
from distsim.scene.values import ZERO, Orientation, Point, Size, Vector, list_of, listed
from distsim.shapes import parts
from distsim.shapes.parts import Part
from distsim.shapes.polytopes import NoSolid
from distsim.shapes.rotations import IDENTITY
from distsim.shapes.solids import Solid

MOST_CORNERS = 256  # Of a hull.
MOST_PARTS = 64
_THINNEST = 1e-4  # Of the bounding radius.
# The key to blame if a shape has no volume.
_SIZE_KEYS = {"box": "size", "capsule": "radius", "cylinder": "radius", "ellipsoid": "radii"}
_SIZE_KEYS |= {"hull": "vertices", "compound": "parts"}

Sizes = Annotated[tuple[Size, Size, Size], list_of("three lengths, [x, y, z]", 3)]
Points = Annotated[tuple[Point, ...], list_of("a list of points, each [x, y, z]")]


class Shape(Section):
    """Geometry in a frame of its own."""

    @property
    def geometry(self) -> tuple[Any, ...]:
        """Equal for equal shapes: a function that makes the solid, and its arguments."""
        raise NotImplementedError

    @property
    def solid(self) -> Solid:
        return _solid(self.geometry)

    @model_validator(mode="after")
    def _check_solid(self) -> Self:
        keys = vars(self)
        if keys["shape"] == "sphere":
            return self
        is_flat = keys["shape"] == "cylinder" and keys["height"] <= keys["radius"]
        return self.checked_solid("height" if is_flat else _SIZE_KEYS[keys["shape"]])

    def checked_solid(self, key: str) -> Self:
        try:
            solid = self.solid
        except NoSolid as error:
            raise KeyProblem((key,), f"{error}. Give the corners of a solid.") from None
        if solid.thickness < _THINNEST * solid.radius:
            sizes = f"{2 * solid.radius:g} m across and {2 * solid.thickness:g} m thick"
            message = f"makes a shape {sizes}, which has next to no volume. Check the units, or thicken it."
            raise KeyProblem((key,), message)
        if max(len(part.polytope.vertices) if part.polytope else 0 for part in solid.parts) > MOST_CORNERS:
            raise KeyProblem(
                (key,), f"gives a hull over {MOST_CORNERS} corners, the limit. Use fewer points."
            )
        return self


@lru_cache(maxsize=4096)
def _solid(geometry: tuple[Any, ...]) -> Solid:
    made = geometry[0](*geometry[1:])
    return made if isinstance(made, Solid) else Solid.of([made])


class SphereShape(Shape):
    shape: Literal["sphere"] = Field(default="sphere", description="The kind of shape.")
    radius: Size = Field(description="The radius, m.")

    @property
    def geometry(self) -> tuple[Any, ...]:
        return parts.sphere, self.radius


class BoxShape(Shape):
    shape: Literal["box"] = Field(default="box", description="The kind of shape.")
    size: Sizes = Field(description="The full edges, [x, y, z] in m.")

    @property
    def geometry(self) -> tuple[Any, ...]:
        return parts.box, self.size


class CapsuleShape(Shape):
    shape: Literal["capsule"] = Field(default="capsule", description="The kind of shape.")
    radius: Size = Field(description="The radius, m.")
    height: Size = Field(description="The distance between the centres of the caps, along its own z, m.")

    @property
    def geometry(self) -> tuple[Any, ...]:
        return parts.capsule, self.radius, self.height


class CylinderShape(Shape):
    shape: Literal["cylinder"] = Field(default="cylinder", description="The kind of shape.")
    radius: Size = Field(description="The radius, m.")
    height: Size = Field(description="The full length, along its own z, m.")

    @property
    def geometry(self) -> tuple[Any, ...]:
        return parts.cylinder, self.radius, self.height


class EllipsoidShape(Shape):
    shape: Literal["ellipsoid"] = Field(default="ellipsoid", description="The kind of shape.")
    radii: Sizes = Field(description="The semi-axes, [x, y, z] in m.")

    @property
    def geometry(self) -> tuple[Any, ...]:
        return parts.ellipsoid, self.radii


class HullShape(Shape):
    shape: Literal["hull"] = Field(default="hull", description="The kind of shape.")
    vertices: Points = Field(description="Points whose convex hull it is, each [x, y, z] in m.")

    @property
    def geometry(self) -> tuple[Any, ...]:
        return parts.hull, self.vertices


class _Placed(Section):
    position: Point = Field(default=ZERO, description="Its origin in the compound, m.")
    orientation: Orientation = Field(default=IDENTITY, description="Its turn in the compound, [w, x, y, z].")


class SpherePart(_Placed, SphereShape): ...


class BoxPart(_Placed, BoxShape): ...


class CapsulePart(_Placed, CapsuleShape): ...


class CylinderPart(_Placed, CylinderShape): ...


class EllipsoidPart(_Placed, EllipsoidShape): ...


class HullPart(_Placed, HullShape): ...


def sphere_by_default(keys: Any) -> Any:
    return {"shape": "sphere", **keys} if isinstance(keys, Mapping) else keys


CompoundPart = Annotated[
    ByShape[SpherePart | BoxPart | CapsulePart | CylinderPart | EllipsoidPart | HullPart],
    BeforeValidator(sphere_by_default),
]


def _some_parts(value: Any) -> list[Any]:
    given = listed(value, 'a list of tables, such as [{ shape = "sphere", radius = 0.1 }]')
    if not given:
        raise ValueError("is empty, so the shape has no volume. Add a part.")
    if len(given) > MOST_PARTS:
        raise ValueError(f"has {len(given)} parts, and the limit is {MOST_PARTS}. Use fewer.")
    return given


def _compound(*members: tuple[tuple[Any, ...], Vector, tuple[float, ...]]) -> Solid:
    placed: list[Part] = [make(*keys).placed(position, turn) for (make, *keys), position, turn in members]
    return Solid.of(placed)


class CompoundShape(Shape):
    shape: Literal["compound"] = Field(default="compound", description="The kind of shape.")
    parts: Annotated[tuple[CompoundPart, ...], BeforeValidator(_some_parts)] = Field(
        description="Convex shapes, each with a position and an orientation. They may overlap."
    )

    @property
    def geometry(self) -> tuple[Any, ...]:
        return _compound, *((part.geometry, part.position, part.orientation) for part in self.parts)
