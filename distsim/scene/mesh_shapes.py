"""The shape inside a closed mesh, and the choice among all shapes."""

from __future__ import annotations

from functools import lru_cache
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, PrivateAttr, ValidationInfo, model_validator

from distsim.errors import InputError
from distsim.scene import shapes
from distsim.scene.mesh_files import read_mesh
from distsim.scene.problems import KeyProblem, at_key, is_stored
from distsim.scene.section import ByShape
from distsim.scene.values import Coefficient, File, Label, MeshUnit
from distsim.shapes.decomposition import Decomposition
from distsim.shapes.polytopes import NoSolid


class MeshShape(shapes.Shape):
    shape: Literal["mesh"] = Field(default="mesh", description="The kind of shape.")
    file: File = Field(description="A closed surface as STL or OBJ, relative to the scene file.")
    unit: MeshUnit = None
    concavity: Coefficient = Field(
        default=0.05,
        description="The deepest hollow that a convex piece may span, over half the mesh's length.",
    )
    digest: Label = Field(default="", description="The SHA-256 of the convex pieces. Filled in.")

    _pieces: Decomposition | None = PrivateAttr(default=None)

    @property
    def pieces(self) -> Decomposition:
        assert self._pieces is not None
        return self._pieces

    @property
    def geometry(self) -> tuple[Any, ...]:
        return Decomposition.solid, self.pieces

    @model_validator(mode="after")
    def _check_solid(self, info: ValidationInfo) -> Self:
        if not 0.01 <= self.concavity <= 1:
            raise KeyProblem(("concavity",), f"must be from 0.01 to 1, such as 0.05, not {self.concavity:g}.")
        if self._pieces is None:
            self._pieces = self._stored_pieces(info) if is_stored(info) else at_key("file", self._read)
        if self.digest not in ("", self.pieces.digest):
            raise KeyProblem(("digest",), "is not that of the file's convex pieces. Remove this key.")
        self.__dict__["digest"] = self.pieces.digest
        if (count := len(self.solid.parts)) > shapes.MOST_PARTS:
            message = f"gives {count} convex pieces, and the limit is {shapes.MOST_PARTS}. Raise it."
            raise KeyProblem(("concavity",), message)
        return self.checked_solid("file")

    def _stored_pieces(self, info: ValidationInfo) -> Decomposition:
        pieces = Decomposition(str(info.context.meshes.get(self.digest)) if info.context else "")
        if pieces.digest != self.digest:
            raise KeyProblem(("digest",), "its convex pieces are missing or damaged. Use another snapshot.")
        return pieces

    def _read(self) -> Decomposition:
        status = self.file.stat()
        try:
            return _decomposed(self.file, self.unit, self.concavity, (status.st_mtime_ns, status.st_size))
        except NoSolid as error:
            remedy = "Export it as a watertight solid, or use a compound."
            raise InputError(f"{self.file.name}: {error}. {remedy}") from None


@lru_cache(maxsize=64)
def _decomposed(file: Path, unit: str | None, concavity: float, version: tuple[int, int]) -> Decomposition:
    """Once for all the bodies that name this version of the file."""
    return Decomposition.of(read_mesh(file, unit), concavity)


AnyShape = ByShape[
    shapes.SphereShape
    | shapes.BoxShape
    | shapes.CapsuleShape
    | shapes.CylinderShape
    | shapes.EllipsoidShape
    | shapes.HullShape
    | shapes.CompoundShape
    | MeshShape
]


def shape_only(shape: shapes.Shape) -> shapes.Shape:
    """A body's shape, without the body's other keys."""
    kind = next(kind for kind in type(shape).__mro__ if shapes.Shape in kind.__bases__)
    assert issubclass(kind, shapes.Shape)
    copy = kind.model_construct(**{key: getattr(shape, key) for key in kind.model_fields})
    if isinstance(copy, MeshShape) and isinstance(shape, MeshShape):
        copy._pieces = shape.pieces
    return copy
