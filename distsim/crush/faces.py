"""Bodies that come through a periodic face into a wall which the opposite face does not have."""

from __future__ import annotations

import math
from collections.abc import Iterator

import numpy as np

from distsim.crush.pressed import Floats, Pressed
from distsim.scene import Scene, Wall
from distsim.scene.domain import wrap
from distsim.scene.geometry.walls import wall_distance

_JUST_THROUGH = 0.5  # radii. A body that rests on a floor in the face is further from it.
_UPRIGHT = 0.99  # A cosine.


def entries_into_walls(
    pressed: Pressed, scene: Scene, time: float, depth: float
) -> Iterator[tuple[float, int, str, float]]:
    """The overlap, the wall's index, the axis and the face, of each that sank by `depth` as it crossed."""
    rows = np.flatnonzero((pressed.ids[:, 1] < 0) & (pressed.overlap > depth))
    centres = wrap(pressed.centre[rows], scene.domain.periodic)
    for name, faces in scene.domain.periodic.items():
        axis = "xyz".index(name)
        if abs(scene.gravity[axis]) > _UPRIGHT * math.hypot(*scene.gravity):
            continue  # It returns a silo's stream to the top, where a stray that meets the rim does no harm.
        for face, opposite in (faces, faces[::-1]):
            near = np.abs(centres[:, axis] - face) < _JUST_THROUGH * pressed.radius[rows]
            for row, centre in zip(rows[near], centres[near], strict=True):
                index, radius = int(~pressed.ids[row, 1]), float(pressed.radius[row])
                here, there = centre.copy(), centre.copy()
                here[axis], there[axis] = face, opposite
                before = max(_overlap(wall, there, radius, time) for wall in scene.walls)
                if _overlap(scene.walls[index], here, radius, time) - before > depth:
                    yield float(pressed.overlap[row]), index, name, face


def _overlap(wall: Wall, centre: Floats, radius: float, time: float) -> float:
    return max(radius - float(wall_distance(wall, centre[None], time, reach=radius)[0][0]), 0.0)
