"""What fills and inlets share: the shape of the bodies that they make."""

from __future__ import annotations

import math
from typing import Any, ClassVar, Self

from pydantic import Field, ValidationInfo, field_validator, model_validator

from distsim.scene.mesh_shapes import AnyShape
from distsim.scene.problems import KeyProblem
from distsim.scene.section import Section
from distsim.scene.shapes import Shape, SphereShape
from distsim.scene.values import Orientation


class BodyTemplate(Section):
    """The `diameter` of a fill or inlet is that of the sphere of equal volume."""

    needs_size: ClassVar[bool] = True

    body: AnyShape | None = Field(
        default=None, description="The shape of each body, which `diameter` may scale. Spheres if left out."
    )
    orientation: Orientation | None = Field(
        default=None, description="The turn of each `body`, [w, x, y, z]. Random if left out."
    )

    @property
    def shapes(self) -> tuple[Shape, ...]:
        return () if self.body is None or isinstance(self.body, SphereShape) else (self.body,)

    @property
    def bounding_ratio(self) -> float:
        """The diameter of a body's bounding sphere, over `diameter`."""
        return 2 * self.body.solid.radius / _diameter(self.body) if self.body and self.shapes else 1.0

    @field_validator("diameter", mode="before", check_fields=False)
    @classmethod
    def _from_body(cls, diameter: Any, info: ValidationInfo) -> Any:
        if diameter is not None:
            return diameter
        if "body" not in info.data:  # It has an error of its own.
            return 1.0
        if info.data["body"] is not None:
            return _diameter(info.data["body"])
        if cls.needs_size:
            raise ValueError("missing. Add the diameter of each sphere, m, a table of sizes, or a `body`.")
        return None

    @model_validator(mode="after")
    def _check_orientation(self) -> Self:
        if self.orientation is not None and not self.shapes:
            raise KeyProblem(("orientation",), "needs a `body` other than a sphere. Add one, or remove this.")
        return self


def _diameter(shape: Shape) -> float:
    return 2 * shape.radius if isinstance(shape, SphereShape) else math.cbrt(6 / math.pi * shape.solid.volume)
