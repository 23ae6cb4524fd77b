"""A grid of boxes or rings, and the bodies' volume in each cell: exact for spheres, sampled for others."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from distsim.analysis.arrays import Floats, Indices
from distsim.analysis.bed import Bodies
from distsim.analysis.voids.cuts import box_cut, cylinder_cut
from distsim.scene.geometry.vectors import even_points
from distsim.shapes.rotations import apply, matrices
from distsim.shapes.table import ShapeTable

# Cell corners evaluated at once: enough to hide NumPy's call overhead, few enough to stay in cache.
_BATCH = 32768
_SAMPLINGS = 8  # Independent ones, whose scatter gives the error.
_STUDENT_T = 4.53  # Standard errors that hold the truth 997 times in 1000, with eight samplings.
_POINTS = 1 << 19  # In one sampling, shared by volume among the bodies that the cells cut.
_POINTS_PER_BODY = (1 << 6, 1 << 16)
_POINTS_AT_ONCE = 1 << 16


@dataclass(frozen=True, eq=False)
class Grid:
    edges: tuple[Floats, ...]  # increasing: x, y and z, or r and z
    centre: tuple[float, float] | None = None  # of the rings' vertical axis

    @property
    def cell_volumes(self) -> Floats:
        if self.centre is None:
            return np.asarray(np.einsum("i,j,k->ijk", *map(np.diff, self.edges)))
        return np.pi * np.outer(np.diff(self.edges[0] ** 2), np.diff(self.edges[1]))

    def coordinates(self, x: Floats, y: Floats, z: Floats) -> list[Floats]:
        return [x, y, z] if self.centre is None else [np.hypot(x - self.centre[0], y - self.centre[1]), z]

    def sphere_volumes(self, position: Floats, radius: Floats) -> Floats:
        """Each sphere is added to the cells that it reaches, so the cost does not depend on the others."""
        solid, centres = np.zeros([len(axis) - 1 for axis in self.edges]), self.coordinates(*position.T)
        reach = [_reach(axis, centre, radius) for axis, centre in zip(self.edges, centres, strict=True)]
        for rows, spans in _batches([span for _, span in reach]):
            # One array axis for each grid axis; spheres come last, which keeps NumPy's inner loops long.
            steps = np.ix_(*(np.arange(span + 1) for span in spans))
            corners = [first[rows] + step[..., None] for (first, _), step in zip(reach, steps, strict=True)]
            scale = radius[rows]
            # Each sphere's volume up to each corner near it. Lengths are in units of its radius.
            edges = [axis[corner] / scale for axis, corner in zip(self.edges, corners, strict=True)]
            at = [centre[rows] / scale for centre in centres]
            if self.centre is None:
                volume = box_cut(edges[0] - at[0], edges[1] - at[1], edges[2] - at[2])
            else:
                volume = cylinder_cut(at[0], edges[0], edges[1] - at[1])
            cell: Indices = np.zeros(1, np.intp)
            for axis, corner in enumerate(corners):
                volume = np.diff(volume, axis=axis)
                cell = cell * solid.shape[axis] + np.delete(corner, -1, axis)
            np.add.at(solid.reshape(-1), cell.ravel(), (volume * scale**3).ravel())
        return solid


def _reach(edges: Floats, centre: Floats, radius: Floats) -> tuple[Indices, Indices]:
    """Along one axis, the first cell that each sphere reaches and how many it spans."""
    first = np.maximum(np.searchsorted(edges, centre - radius, "right") - 1, 0)
    last = np.minimum(np.searchsorted(edges, centre + radius, "left"), len(edges) - 1)
    return first, np.maximum(last - first, 0)


def _batches(spans: list[Indices]) -> Iterator[tuple[Indices, list[int]]]:
    """Rows of spheres whose blocks of cells have one shape, and that shape."""
    rows = np.flatnonzero(np.all(spans, axis=0))
    if not len(rows):
        return
    shapes = np.ravel_multi_index([span[rows] for span in spans], [span.max() + 1 for span in spans])
    # A narrow integer type makes the stable sort a radix sort.
    order = np.argsort(shapes.astype(np.min_scalar_type(shapes.max())), kind="stable")
    for group in np.split(rows[order], np.flatnonzero(np.diff(shapes[order])) + 1):
        shape = [int(span[group[0]]) for span in spans]
        size = max(1, _BATCH // int(np.prod(np.add(shape, 1))))
        for start in range(0, len(group), size):
            yield group[start : start + size], shape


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
    counts = np.clip(2 ** np.round(np.log2(_POINTS * volume / volume.sum())), *_POINTS_PER_BODY)
    groups = np.column_stack([frame.shape[bodies.rows], counts]).astype(np.intp)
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
        cube = (even_points(tries) + rng.random(3) - 0.5) % 1
        points = part.centre + apply(matrices(part.orientation), (2 * cube - 1) * half)
        points = points[part.contains(points)]
        for other in parts[:number]:  # Where parts overlap, the first has the points.
            points = points[~other.contains(points)]
        kept.append(points)
    return np.ascontiguousarray(np.concatenate(kept).T)
