"""The axes along which a particle file's bed repeats."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from distsim.errors import InputError
from distsim.scene import units

Faces = dict[str, tuple[float, float]]  # The low and high face along each axis, by its letter.
Periodic = str | Mapping[str, Sequence[float | str]]

_FORM = "Give the two faces of each axis that repeats, in m, as in x=0:1,y=0:1, or none."


def parse_periodic(periodic: Periodic) -> Faces:
    """From "x=0:1,y=0:1", from "none", or from a mapping such as a scene's `domain.periodic`."""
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
        if axis not in ("x", "y", "z") or axis in faces:
            problem = "is given twice" if axis in faces else "is not an axis"
            raise InputError(f"--periodic: {units.shown(axis)} {problem}. {_FORM}")
        faces[axis] = _two_faces(ends, f"--periodic {axis}")
    return dict(sorted(faces.items()))


def _two_faces(ends: object, place: str) -> tuple[float, float]:
    if not isinstance(ends, list | tuple | np.ndarray) or len(ends) != 2:
        raise InputError(f"{place}: needs two faces. {_FORM}")
    try:
        low, high = (units.to_si(end, units.LENGTH) for end in ends)
    except ValueError as error:
        raise InputError(f"{place}: {error}") from None
    if low >= high:
        raise InputError(f"{place}: from {low:g} to {high:g} m has no length. Give the lower face first.")
    return low, high


def wrapped(position: NDArray[np.float64], faces: Faces) -> NDArray[np.float64]:
    """Centres that are between the faces keep their bits."""
    position = position.copy()
    for axis, (low, high) in faces.items():
        along = position[:, "xyz".index(axis)]
        outside = (along < low) | (along >= high)
        along[outside] = low + (along[outside] - low) % (high - low)
    return position
