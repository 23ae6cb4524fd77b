"""The places that a closed wall shuts in, and that are its material rather than a vessel's room.

A closed surface does not say which it is: a drum and a solid roller may be the same file. So the bodies'
side is taken to be the one where most of them are.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from distsim.scene import BoxWall, Domain, MeshWall, PlaneWall, Wall
from distsim.scene.geometry.interiors import closed_skins, enclosed_by
from distsim.scene.geometry.triangles import TriangleTree
from distsim.scene.geometry.vectors import Floats
from distsim.scene.geometry.walls import kept_with_wall, stops, unposed

_PROTRUDING = 0.01  # Of a vessel's size: a baffle or a shaft may end this far outside it.


@dataclass(frozen=True)
class Solid:
    wall: BoxWall | MeshWall
    home: int  # The number of the wall's closed skins that are round the bodies.

    def buries(self, points: Floats, time: float = 0.0, material: str | None = None) -> NDArray[np.bool_]:
        if not stops(self.wall, time, material):
            return np.zeros(len(points), np.bool_)
        around = skins_around(self.wall, points, time)
        buried: NDArray[np.bool_] = (around > 0) & (around != self.home)
        return buried


def solids_among(walls: Sequence[Wall], points: Floats, domain: Domain) -> tuple[Solid, ...]:
    """The closed walls, each with the side that most of the points are on.

    Points in a closed wall that stands apart from it have no say: the two may be vessels side by side.
    """
    closed = closed_walls(walls)
    around = np.array([skins_around(wall, points) for wall in closed], np.int64)
    inside, solids = around > 0, []
    for wall, skins in zip(closed, around, strict=True):
        apart = ~inside[:, skins > 0].any(axis=1)
        solids.append(Solid(wall, home_side(wall, votes(skins[~inside[apart].any(axis=0)]), walls, domain)))
    return tuple(solids)


def closed_walls(walls: Sequence[Wall]) -> list[BoxWall | MeshWall]:
    return [wall for wall in walls if isinstance(wall, BoxWall | MeshWall) and _skins(wall)]


def votes(around: NDArray[np.int64]) -> NDArray[np.int64]:
    """How many points are within no skin, one, two, and more."""
    return np.bincount(np.minimum(around, 3), minlength=4)


def home_side(
    wall: BoxWall | MeshWall, counts: NDArray[np.int64], walls: Sequence[Wall], domain: Domain
) -> int:
    if counts.argmax() or not counts[1:].any():
        return int(counts.argmax())
    if is_hollow(wall):
        return 2 if counts[2] > counts[1] else 0  # A sealed cavity is never metal.
    return int(counts[1:].argmax()) + 1 if is_outermost(wall, walls, domain) else 0


def is_outermost(wall: BoxWall | MeshWall, walls: Sequence[Wall], domain: Domain) -> bool:
    """Whether nothing could hold bodies outside its closed skins, so that they are not meant to be there."""
    if domain.periodic or any(isinstance(other, PlaneWall) for other in walls):
        return False
    boxes = np.array([skin.boxes[1].reshape(2, 3) for skin in _skins(wall)])
    low, high = boxes.min(axis=(0, 1)), boxes.max(axis=(0, 1))
    reach = (0.5 + _PROTRUDING) * (high - low)
    return all((np.abs(other.triangles() - (low + high) / 2) <= reach).all() for other in walls)


@kept_with_wall
def is_hollow(wall: BoxWall | MeshWall) -> bool:
    """Whether it is a vessel drawn with thick walls."""
    return enclosed_by(wall.triangles()).thick


def skins_around(wall: BoxWall | MeshWall, points: Floats, time: float = 0.0) -> NDArray[np.int64]:
    points, around = unposed(wall, time, points), np.zeros(len(points), np.int64)
    for skin in _skins(wall):
        low, high = skin.boxes[1].reshape(2, 3)
        rows = np.flatnonzero(((points > low) & (points < high)).all(axis=1))
        around[rows] += skin.encloses(points[rows])
    return around


@kept_with_wall
def _skins(wall: BoxWall | MeshWall) -> list[TriangleTree]:
    return [TriangleTree.of(skin) for skin in closed_skins(wall.triangles())]
