"""Which places in a closed wall are its solid material, where no body may start.

A closed surface does not say: a drum and a solid roller may be the same file. So the bodies' side is taken
to be the one where most of them are. A point's *nesting* is the number of closed surfaces around it.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from distsim.scene import BoxWall, Domain, MeshWall, PlaneWall, Wall
from distsim.scene.geometry.triangles import mesh_of
from distsim.scene.geometry.vectors import Floats, Ints, Mask
from distsim.scene.geometry.walls import stops, unposed

_PROTRUDING = 0.01  # Of a vessel's size: a baffle or a shaft may end this far outside it.


@dataclass(frozen=True)
class Solid:
    wall: BoxWall | MeshWall
    bed_nesting: int

    def contains(self, points: Floats, time: float = 0.0, material: str | None = None) -> Mask:
        if not stops(self.wall, time, material):
            return np.zeros(len(points), np.bool_)
        nestings = nesting(self.wall, points, time)
        return np.asarray((nestings > 0) & (nestings != self.bed_nesting))


def closed_walls(walls: Sequence[Wall]) -> list[BoxWall | MeshWall]:
    return [wall for wall in walls if isinstance(wall, BoxWall | MeshWall) and mesh_of(wall).closed_surfaces]


def nesting(wall: BoxWall | MeshWall, points: Floats, time: float = 0.0) -> Ints:
    points, counts = unposed(wall, time, points), np.zeros(len(points), np.int64)
    for surface in mesh_of(wall).closed_surfaces:
        rows = np.flatnonzero(((points > surface.low) & (points < surface.high)).all(axis=1))
        counts[rows] += surface.encloses(points[rows])
    return counts


def count_nestings(nestings: Ints) -> Ints:
    """How many are 0, 1, 2, and more."""
    return np.bincount(np.minimum(nestings, 3), minlength=4)


def solids_among(walls: Sequence[Wall], points: Floats, domain: Domain) -> tuple[Solid, ...]:
    """The closed walls, each with the side that most of the points are on.

    Points inside a separate closed wall are not counted: the two may be vessels side by side.
    """
    closed = closed_walls(walls)
    nestings = np.array([nesting(wall, points) for wall in closed], np.int64)
    inside, solids = nestings > 0, []
    for wall, own in zip(closed, nestings, strict=True):
        separate = ~inside[:, own > 0].any(axis=1)
        counts = count_nestings(own[~inside[separate].any(axis=0)])
        solids.append(Solid(wall, bed_nesting(wall, counts, walls, domain)))
    return tuple(solids)


def bed_nesting(wall: BoxWall | MeshWall, counts: Ints, walls: Sequence[Wall], domain: Domain) -> int:
    """`counts` is from `count_nestings`."""
    if counts.argmax() or not counts[1:].any():
        return int(counts.argmax())
    if mesh_of(wall).is_thick:
        return 2 if counts[2] > counts[1] else 0  # A sealed cavity is never solid.
    return int(counts[1:].argmax()) + 1 if is_outermost(wall, walls, domain) else 0


def is_outermost(wall: BoxWall | MeshWall, walls: Sequence[Wall], domain: Domain) -> bool:
    """Whether nothing could hold bodies outside it, so that they are not meant to be there."""
    if domain.periodic or any(isinstance(other, PlaneWall) for other in walls):
        return False
    boxes = np.array([(surface.low, surface.high) for surface in mesh_of(wall).closed_surfaces])
    low, high = boxes.min(axis=(0, 1)), boxes.max(axis=(0, 1))
    reach = (0.5 + _PROTRUDING) * (high - low)
    return all((np.abs(other.triangles() - (low + high) / 2) <= reach).all() for other in walls)
