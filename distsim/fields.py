"""Bodies on the host, in SI units: what fills and files give the engine, and what it gives to output."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class BodyTable:
    """One row per body, in any order."""

    id: NDArray[np.int64]
    position: NDArray[np.float64]  # (n, 3), m
    radius: NDArray[np.float64]  # m
    velocity: NDArray[np.float64]  # (n, 3), m/s
    angular_velocity: NDArray[np.float64]  # (n, 3), rad/s
    mass: NDArray[np.float64]  # kg
    material: NDArray[np.int32]  # index into Scene.material_names
    type: NDArray[np.int32]  # index into Scene.type_names
    fixed: NDArray[np.bool_]
    passes: NDArray[np.int32]  # times that an outlet has sent the body back
    # Both or neither: scenes of spheres alone do without them. With them, `radius` is the bounding radius.
    orientation: NDArray[np.float64] | None = None  # (n, 4): w, x, y, z, from the body's axes to the world's
    shape: NDArray[np.int32] | None = None  # index into Scene.shape_table

    def __len__(self) -> int:
        return len(self.id)

    def columns(self) -> dict[str, NDArray[Any]]:
        return {name: column for name, column in vars(self).items() if column is not None}

    def oriented(self) -> BodyTable:
        """With `orientation` and `shape`; a table that lacks them holds unturned spheres."""
        if self.shape is not None:
            return self
        upright = np.tile([1.0, 0.0, 0.0, 0.0], (len(self), 1))
        return replace(self, orientation=upright, shape=np.zeros(len(self), np.int32))

    def take(self, rows: NDArray[Any] | slice) -> BodyTable:
        return BodyTable(**{name: column[rows] for name, column in self.columns().items()})

    @staticmethod
    def zeros(count: int = 0) -> BodyTable:
        return BodyTable(
            id=np.zeros(count, np.int64),
            position=np.zeros((count, 3)),
            radius=np.zeros(count),
            velocity=np.zeros((count, 3)),
            angular_velocity=np.zeros((count, 3)),
            mass=np.zeros(count),
            material=np.zeros(count, np.int32),
            type=np.zeros(count, np.int32),
            fixed=np.zeros(count, np.bool_),
            passes=np.zeros(count, np.int32),
        )

    @staticmethod
    def join(tables: Sequence[BodyTable]) -> BodyTable:
        turned = any(table.shape is not None for table in tables)
        parts = [(table.oriented() if turned else table).columns() for table in (BodyTable.zeros(), *tables)]
        return BodyTable(**joined(parts))


def joined(parts: Sequence[Mapping[str, NDArray[Any]]]) -> dict[str, NDArray[Any]]:
    """The rows of each part in turn, column by column."""
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
