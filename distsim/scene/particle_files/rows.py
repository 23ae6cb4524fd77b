"""What every particle reader returns."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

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
    passes: NDArray[np.int32] | None = None
    from_snapshot: bool = False  # The order of rows is then arbitrary, and the ids are to be kept.
    orientation: NDArray[np.float64] | None = None  # (n, 4), from a snapshot that has shapes
    shape: NDArray[np.int32] | None = None  # Index into the shape table of the snapshot's own scene.
    cell: Cell | None = None  # The box that the file states, m.
    fields: dict[str, NDArray[np.float64]] = field(default_factory=dict)  # Those asked for and found.
