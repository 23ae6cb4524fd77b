"""What CSV and STL files say about bodies other than spheres."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from distsim.analysis.exporting.bed import Bed, Floats
from distsim.analysis.exporting.facets import FACETS_AT_ONCE
from distsim.analysis.frame import Frame
from distsim.shapes.parts import Kind, Part
from distsim.shapes.rotations import apply, matrices

_GAP_FOR_32 = 0.01  # The least change of size that 32 facets round a curve will do for.
_MOST_SEGMENTS = 512


def shape_columns(bed: Bed) -> dict[str, NDArray[Any]]:
    table, shape = bed.frame.shape_table, bed.frame.shape
    size = (table.bounds[:, 1] - table.bounds[:, 0])[shape] * bed.radius[:, None]
    return {
        "shape": shape,
        "kind": np.array([_kind(parts) for parts in table.parts], np.str_)[shape],
        **dict(zip(("size_x", "size_y", "size_z"), size.T, strict=True)),
        "volume": bed.frame.volume / bed.metres**3,
    }


def _kind(parts: tuple[Part, ...]) -> str:
    return parts[0].kind.name.lower() if len(parts) == 1 and parts[0].orientation[0] == 1 else "compound"


@dataclass(frozen=True)
class Faceting:
    """Bodies as the triangles of their convex parts, each scaled by `factor` about its centre of mass."""

    factor: float

    @property
    def _segments(self) -> int:
        """Enough that the corners, which stand proud of a curved surface, take up only part of a gap."""
        finer = np.sqrt(_GAP_FOR_32 / abs(self.factor - 1)) - 1e-9 if self.factor != 1 else 1
        return 4 * int(np.clip(np.ceil(8 * finer), 8, _MOST_SEGMENTS // 4))

    def drawn(self, part: Part) -> Part:
        """Scaled, and with its curved surfaces moved out until the facets inside them hold its volume."""
        part = part.scaled(self.factor)
        if part.polytope is not None:
            return part
        curved = np.array([1, 1, part.kind in (Kind.SPHERE, Kind.ELLIPSOID)])
        volume = part.moments().volume
        for _ in range(12 if part.kind == Kind.CAPSULE else 1):  # A cap grows as a cube, and a barrel not.
            held = np.linalg.det(part.triangles(self._segments) - part.centre).sum() / 6
            power = 1 / 2.5 if part.kind == Kind.CAPSULE else 1 / curved.sum()
            part = replace(part, size=part.size * (volume / held) ** (power * curved))
        return part

    def surfaces(self, frame: Frame, volumes_out: list[float]) -> Iterator[Floats]:
        for shape in np.unique(frame.shape[frame.shape > 0]):
            parts, rows = frame.shape_table.parts[shape], np.flatnonzero(frame.shape == shape)
            triangles = np.concatenate([self.drawn(part).triangles(self._segments) for part in parts])
            volumes_out.append(float(np.linalg.det(triangles).sum() / 6 * (frame.radius[rows] ** 3).sum()))
            for batch in np.array_split(rows, -(-len(rows) * len(triangles) // FACETS_AT_ONCE)):
                axes = matrices(frame.orientation[batch]) * frame.radius[batch, None, None]
                points = apply(axes[:, None], triangles.reshape(-1, 3)) + frame.position[batch, None]
                yield points.reshape(-1, 3, 3)
