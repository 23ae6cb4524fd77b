"""What every particle reader returns."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from distsim.fields import Columns, Field
from distsim.scene.particle_files.periodic import Cell


@dataclass(frozen=True)
class ParticleRows:
    """A contiguous part of a file's spheres, in file order."""

    position: NDArray[np.float64]  # (n, 3), m
    radius: NDArray[np.float64]  # m
    velocity: NDArray[np.float64]  # (n, 3), m/s
    angular_velocity: NDArray[np.float64]  # (n, 3), rad/s
    id: NDArray[np.int64] | None  # The file's own, if it has any.
    first: int  # Spheres in the file before these.
    total: int  # Spheres in the whole file.
    type: NDArray[np.str_] | None = None  # Labels, "" for none.
    cell: Cell | None = None  # The box that the file states, m.
    fields: dict[str, NDArray[np.float64]] = field(default_factory=dict)  # Further columns, by name.

    def columns(self, fields: Iterable[Field]) -> Columns:
        """By key: the spheres, their motion, and those of the fields that the file holds."""
        motion = {"velocity": self.velocity, "angular_velocity": self.angular_velocity}
        found = (field for field in fields if field.name in self.fields)
        further = {field.key: np.asarray(self.fields[field.name], field.dtype) for field in found}
        return {"position": self.position, "radius": self.radius, **motion, **further}
