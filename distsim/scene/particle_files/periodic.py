"""A particle file's box, and the axes along which its bed repeats."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from distsim.errors import InputError
from distsim.scene import units
from distsim.scene.domain import periodic_faces

Faces = dict[str, tuple[float, float]]  # The low and high face along each axis, by its letter.
Periodic = str | Mapping[str, Sequence[float | str]]

_FORM = "Give the two faces of each axis that repeats, in m, as in x=0:1,y=0:1, or none."
_UPRIGHT = 1e-9  # The tilt, over an edge's length, that is only rounding.
_CROSSING = 0.8  # Of a radius. A wall keeps a centre further away than this.


@dataclass(frozen=True)
class Cell:
    origin: NDArray[np.float64]
    edges: NDArray[np.float64]  # (3, 3), one a row
    periodic_axes: str | None  # Such as "xy". None if the file does not say.

    def scaled(self, factor: float) -> Cell:
        return Cell(self.origin * factor, self.edges * factor, self.periodic_axes)

    def faces(self, axes: str) -> Faces:
        """Along those of the axes in which the box has a length."""
        ends = zip("xyz", self.origin.tolist(), (self.origin + self.edges.diagonal()).tolist(), strict=True)
        return {axis: (low, high) for axis, low, high in ends if axis in axes and low < high}

    def is_tilted(self, axes: str) -> bool:
        """Whether the edge along any of the axes leans towards another."""
        lengths = self.edges.diagonal()
        leaning = np.abs(self.edges - np.diag(lengths)).max(axis=1) > _UPRIGHT * np.abs(lengths)
        return any(leaning["xyz".index(axis)] for axis in axes)

    def crossings(self, position: NDArray[np.float64], radius: NDArray[np.float64]) -> NDArray[np.bool_]:
        """(n, 3, 2): whether each sphere reaches well through the low and the high face along each axis."""
        inside, reach = position - self.origin, _CROSSING * radius[:, None]
        return np.stack([inside < reach, self.edges.diagonal() - inside < reach], axis=2)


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
            faces[axis] = periodic_faces(axis, ends)
        except ValueError as error:
            raise InputError(f"--periodic {axis}: {error} {_FORM}") from None
    return dict(sorted(faces.items()))
