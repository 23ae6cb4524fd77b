"""The places that a closed wall shuts in, and that are its material rather than a vessel's room.

A closed surface does not say which it is: a drum and a solid roller may be the same file. So the bodies'
side is taken to be the one where most of them are.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from distsim.feed.interiors import closed_skins, enclosed_by
from distsim.feed.surfaces import at_rest, stops
from distsim.feed.triangles import TriangleTree
from distsim.feed.vectors import Floats
from distsim.scene import BoxWall, MeshWall, Wall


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


def solids_among(walls: Sequence[Wall], points: Floats, time: float = 0.0) -> tuple[Solid, ...]:
    """The closed walls, each with the side that most of the points are on."""
    return tuple(
        Solid(wall, home_side(wall, votes(skins_around(wall, points, time)), walls))
        for wall in closed_walls(walls)
    )


def closed_walls(walls: Sequence[Wall]) -> list[BoxWall | MeshWall]:
    return [wall for wall in walls if isinstance(wall, BoxWall | MeshWall) and _skins(wall)]


def votes(around: NDArray[np.int64]) -> NDArray[np.int64]:
    """How many points are within no skin, one, two, and more."""
    return np.bincount(np.minimum(around, 3), minlength=4)


def home_side(wall: BoxWall | MeshWall, counts: NDArray[np.int64], walls: Sequence[Wall]) -> int:
    """Bodies are not meant to be outside a wall if nothing could hold them there."""
    if counts[1:].any() and counts.argmax() == 0 and len(walls) == 1 and not is_hollow(wall):
        return int(counts[1:].argmax()) + 1
    return int(counts.argmax())


def is_hollow(wall: BoxWall | MeshWall) -> bool:
    """Whether it is a vessel drawn with thick walls."""
    return enclosed_by(wall.triangles()).thick


def skins_around(wall: BoxWall | MeshWall, points: Floats, time: float = 0.0) -> NDArray[np.int64]:
    points, around = at_rest(wall, points, time), np.zeros(len(points), np.int64)
    for skin in _skins(wall):
        low, high = skin.boxes[1].reshape(2, 3)
        rows = np.flatnonzero(((points > low) & (points < high)).all(axis=1))
        around[rows] += skin.encloses(points[rows])
    return around


@lru_cache(maxsize=32)
def _skins(wall: BoxWall | MeshWall) -> list[TriangleTree]:
    return [TriangleTree.of(skin) for skin in closed_skins(wall.triangles())]
