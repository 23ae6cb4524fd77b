"""The volume in each cell of a grid of bodies that are not spheres, from points spread through them."""

from __future__ import annotations

from collections.abc import Iterator
from functools import lru_cache

import numpy as np

from distsim.analysis.arrays import Floats, Indices
from distsim.analysis.bed import Bodies
from distsim.analysis.voids.grid import Grid
from distsim.shapes.rotations import apply, matrices
from distsim.shapes.table import ShapeTable

_SAMPLINGS = 8  # Independent ones, whose scatter gives the error.
_STUDENT_T = 4.53  # Standard errors that hold the truth 997 times in 1000, with eight samplings.
_POINTS = 1 << 19  # In one sampling, shared by volume among the bodies that the cells cut.
_POINTS_PER_BODY = (1 << 6, 1 << 16)
_POINTS_AT_ONCE = 1 << 16
# Powers of the root of x⁴ = x + 1: their multiples fill the unit cube evenly (Roberts, 2018).
_STRIDE = 1.2207440846057596 ** -np.arange(1.0, 4.0)


def add_sampled_volumes(solid: Floats, bodies: Bodies, grid: Grid) -> float:
    """Returns the uncertainty of the sum added, m³. A body that lies within one cell counts exactly."""
    if not len(bodies.rows):
        return 0.0
    centres, volume = grid.coordinates(*bodies.position.T), bodies.frame.volume[bodies.rows]
    first, last = (_cells([centre + side * bodies.radius for centre in centres], grid) for side in (-1, 1))
    whole = (first == last) & (first >= 0)
    np.add.at(solid.reshape(-1), first[whole], volume[whole])
    totals = np.zeros(_SAMPLINGS)
    for sampling, point, weight in _samples(bodies.take(~whole), volume[~whole]):
        cell = _cells(grid.coordinates(*point), grid)
        inside = np.broadcast_to(weight[:, None], cell.shape)[cell >= 0]
        np.add.at(solid.reshape(-1), cell[cell >= 0], inside / _SAMPLINGS)
        totals[sampling] += inside.sum()
    return float(_STUDENT_T * totals.std(ddof=1) / _SAMPLINGS**0.5)


def _cells(coordinates: list[Floats], grid: Grid) -> Indices:
    """Each point's place in the flattened grid, or -1. The edges along each axis are evenly spaced."""
    cell, inside = np.zeros(coordinates[0].shape), np.ones(coordinates[0].shape, np.bool_)
    for at, axis in zip(coordinates, grid.edges, strict=True):
        count = len(axis) - 1
        index = np.floor((at - axis[0]) * (count / (axis[-1] - axis[0])))
        inside &= (index >= 0) & (index < count)
        cell = cell * count + index
    return np.where(inside, cell, -1).astype(np.intp)


def _samples(bodies: Bodies, volume: Floats) -> Iterator[tuple[int, Floats, Floats]]:
    """Batches of a sampling's number, points as (3, bodies, n), and the volume that each stands for."""
    frame = bodies.frame
    counts = np.clip(2 ** np.round(np.log2(_POINTS * volume / volume.sum())), *_POINTS_PER_BODY).astype(
        np.intp
    )
    groups = np.column_stack([frame.shape[bodies.rows], counts])
    for shape, count in np.unique(groups, axis=0).tolist():
        members = np.flatnonzero((groups == (shape, count)).all(axis=1))
        for batch in np.array_split(members, -(-len(members) * count // _POINTS_AT_ONCE)):
            rows = bodies.rows[batch]
            axes = matrices(frame.orientation[rows]) * frame.radius[rows, None, None]
            for sampling in range(_SAMPLINGS):
                inside = _points_inside(frame.shape_table, shape, count, sampling)
                point = bodies.position[batch].T[..., None] + np.einsum("bij,jn->ibn", axes, inside)
                yield sampling, point, volume[batch] / inside.shape[1]


@lru_cache(maxsize=256)
def _points_inside(table: ShapeTable, shape: int, count: int, sampling: int) -> Floats:
    """About `count` evenly spread points of a shape, as (3, n). They are the same at every call."""
    rng = np.random.default_rng([shape, count, sampling])
    parts, kept = table.parts[shape], []
    # Part by part, since a shape made of thin bars fills little of its own box.
    for number, part in enumerate(parts):
        half = part.half_extent
        tries = int(count * np.prod(2 * half) / table.volume[shape] + rng.random())
        cube = (rng.random(3) + np.arange(tries)[:, None] * _STRIDE) % 1
        points = part.centre + apply(matrices(part.orientation), (2 * cube - 1) * half)
        points = points[part.contains(points)]
        for other in parts[:number]:  # Where parts overlap, the first has the points.
            points = points[~other.contains(points)]
        kept.append(points)
    return np.ascontiguousarray(np.concatenate(kept).T)
