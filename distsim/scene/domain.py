"""The [domain] table, and the periodic faces that it or --periodic gives."""

import re
from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Literal, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, model_validator

from distsim.errors import InputError
from distsim.scene import units
from distsim.scene.problems import KeyProblem, at_key
from distsim.scene.section import Section
from distsim.scene.values import Choice, Converter, Vector, list_schema, listed, quantity_schema

Faces = dict[str, tuple[float, float]]  # The low and high face along each axis, by its letter.
Periodic = str | Mapping[str, Sequence[float | str]]

_FORM = "Give the two faces of each axis that repeats, in m, as in x=0:1,y=0:1, or none."
_AXES = ("x", "y", "z")
_PLANES = ("yz", "xz", "xy")  # Across each axis.
_INTERVALS = {
    "type": "object",
    "propertyNames": {"enum": list(_AXES)},
    "additionalProperties": list_schema(quantity_schema(units.LENGTH), 2),
}


def _intervals(value: object) -> Faces:
    if not isinstance(value, Mapping):
        raise ValueError(f"must be a table such as {{ x = [0, 1] }}, not {units.shown(value)}.")
    intervals = {axis: at_key(axis, _two_faces, axis, ends) for axis, ends in value.items()}
    return dict(sorted(intervals.items()))


def _two_faces(axis: str, ends: object) -> tuple[float, float]:
    if axis not in _AXES:
        raise ValueError("is not an axis. Use x, y or z.")
    low, high = (units.to_si(end, units.LENGTH) for end in listed(ends, "the two faces, [low, high]", 2))
    if low >= high:
        raise ValueError(f"has no length. Give the lower face first, not {units.shown(ends)}.")
    return low, high


def parse_periodic(periodic: Periodic) -> Faces | str:
    """From "x=0:1,y=0:1", from "none", or from a mapping such as a scene's `domain.periodic`.

    Axes with no faces, as in "x,y", come back as their letters.
    """
    if isinstance(periodic, str) and re.fullmatch(r"[ ,;]*([xyz][ ,;]*){1,3}", periodic.lower()):
        return "".join(axis for axis in "xyz" if axis in periodic.lower())
    pairs: list[tuple[str, object]]
    if isinstance(periodic, Mapping):
        pairs = list(periodic.items())
    elif not isinstance(periodic, str):
        raise InputError(f"--periodic: {units.shown(periodic)} names no axes. {_FORM}")
    elif periodic.strip().lower() == "none":
        pairs = []
    else:
        parts = (part.partition("=") for part in re.split("[,;]", periodic))
        pairs = [(axis.strip().lower(), ends.split(":")) for axis, _, ends in parts]
    faces: Faces = {}
    for axis, ends in pairs:
        if axis in faces:
            raise InputError(f"--periodic: {units.shown(axis)} is given twice. {_FORM}")
        try:
            faces[axis] = _two_faces(axis, ends)
        except ValueError as error:
            raise InputError(f"--periodic {axis}: {error} {_FORM}") from None
    return dict(sorted(faces.items()))


def wrap(points: NDArray[Any], faces: Mapping[str, tuple[float, float]]) -> NDArray[Any]:
    """Move the first three columns, in place, by whole periods to between the periodic faces."""
    for axis, (low, high) in faces.items():
        along = points[:, _AXES.index(axis)]
        along -= np.floor((along - low) / (high - low)) * (high - low)
    return points


class Domain(Section):
    """The space that bodies move in, and how it is shared among ranks."""

    periodic: Annotated[Faces, Converter(_intervals, schema=_INTERVALS)] = Field(
        default_factory=dict, description="The two faces of each axis that repeats, as in { x = [0, 1] }, m."
    )
    axis: Choice[Literal["x", "y", "z"]] | None = Field(
        default=None, description="The axis that is cut into slabs. Automatic if left out."
    )
    plane: Choice[Literal["xy", "xz", "yz"]] | None = Field(
        default=None, description="Makes the scene 2D: bodies stay in this plane through the origin."
    )

    @model_validator(mode="after")
    def _check_plane(self) -> Self:
        if self.across is not None:
            name, axes = _AXES[self.across], " or ".join(str(self.plane))
            if name in self.periodic:
                message = f"is across the plane {self.plane}, where nothing moves. Remove it."
                raise KeyProblem(("periodic", name), message)
            if name == self.axis:
                raise KeyProblem(("axis",), f"is across the plane {self.plane}. Use {axes}, or leave it out.")
        return self

    @property
    def across(self) -> int | None:
        """The axis that is normal to the plane, if there is one."""
        return None if self.plane is None else _PLANES.index(self.plane)

    def on_plane(self, point: Vector) -> Vector:
        """The nearest point that a body's centre can be at."""
        x, y, z = (0.0 if axis == self.across else part for axis, part in enumerate(point))
        return x, y, z

    @property
    def plane_switch(self) -> int:
        """WITH_PLANE of bodies/plane.h."""
        return 0 if self.across is None else 1 + self.across

    @property
    def origin(self) -> Vector:
        """The lower periodic faces; 0 on the other axes."""
        x, y, z = (self.periodic.get(axis, (0.0, 0.0))[0] for axis in _AXES)
        return x, y, z

    @property
    def period(self) -> Vector:
        """0 on the axes that do not repeat."""
        x, y, z = (high - low for low, high in (self.periodic.get(axis, (0.0, 0.0)) for axis in _AXES))
        return x, y, z
