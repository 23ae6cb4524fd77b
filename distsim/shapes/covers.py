"""Spheres that together enclose a shape, as the searches for free space handle only spheres."""

from __future__ import annotations

import itertools
import math
from functools import lru_cache

import numpy as np

from distsim.shapes.parts import Kind, Part
from distsim.shapes.rotations import Floats, apply, matrices
from distsim.shapes.table import ShapeTable

_MOST_CELLS = 200_000  # Of one shape: past that, the cover stays coarser.


@lru_cache(maxsize=64)
def cover(table: ShapeTable, shape: int, slack: float) -> Floats:
    """(n, 4), centres and radii in the table's units. They protrude by about `slack` at most."""
    parts = table.parts[shape]
    return np.concatenate([_cover_part(part, slack, _MOST_CELLS // len(parts)) for part in parts])


def _cover_part(part: Part, slack: float, most: int) -> Floats:
    """Halve the part's own box, where its surface passes, until the cells' spheres fit closely enough."""
    if part.kind == Kind.SPHERE:
        return np.array([[*part.centre, part.size[0]]])
    cells, half, kept = np.zeros((1, 3)), part.half_extent, []
    while len(cells):
        radius, distance = math.hypot(*half), part.distance_bound(cells)
        cells, distance = cells[distance < radius], distance[distance < radius]
        long = half > half.max() / 1.5
        offsets = np.array(list(itertools.product(*((-0.5, 0.5) if cut else (0,) for cut in long)))) * half
        done = (distance + radius <= slack) | (len(cells) * len(offsets) > most)
        kept.append(np.column_stack([cells[done], np.full(done.sum(), radius)]))
        cells, half = (cells[~done, None] + offsets).reshape(-1, 3), np.where(long, half / 2, half)
    spheres = np.concatenate(kept)
    spheres[:, :3] = part.centre + apply(matrices(part.orientation), spheres[:, :3])
    return spheres
