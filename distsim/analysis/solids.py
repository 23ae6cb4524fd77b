"""Solid volume in the cells of a grid for bodies of any shape: exact for spheres, sampled for the others."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from distsim.analysis.convex import Convex, pieces_of
from distsim.analysis.cuts import Floats
from distsim.analysis.frame import Frame
from distsim.analysis.volumes import Indices, cell_volumes, ring_volumes
from distsim.shapes.rotations import apply, matrices

if TYPE_CHECKING:
    from distsim.shapes.table import ShapeTable

# Maps x, y and z to the grid's coordinates, none of which may change faster than distance does.
Coordinates = Callable[[Floats, Floats, Floats], Sequence[Floats]]

_SAMPLINGS = 8  # Independent ones, whose scatter gives the error.
_STUDENT = 4.53  # Standard errors that hold the truth 997 times in 1000, with eight samplings.
_POINTS = 1 << 19  # In one sampling, shared by volume among the bodies that the cells cut.
_POINTS_A_BODY = (1 << 6, 1 << 16)
_POINTS_AT_ONCE = 1 << 16
# Powers of the root of x⁴ = x + 1: their multiples fill the unit cube evenly (Roberts, 2018).
_STRIDE = 1.2207440846057596 ** -np.arange(1.0, 4.0)


@dataclass(frozen=True, eq=False)
class Solid:
    volume: Floats  # m³ in each cell
    uncertainty: float  # m³, of their sum


@dataclass(frozen=True, eq=False)
class Bodies:
    """Rows of a frame, each at its own place or at that of a periodic image."""

    frame: Frame
    rows: Indices
    position: Floats

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def radius(self) -> Floats:
        return self.frame.radius[self.rows]

    def take(self, kept: NDArray[Any]) -> Bodies:
        return Bodies(self.frame, self.rows[kept], self.position[kept])

    def pieces(self) -> tuple[Convex, ...]:
        return pieces_of(self.frame, self.rows, self.position)

    def in_cells(self, x: Floats, y: Floats, z: Floats) -> Solid:
        """Between the increasing edges x, y and z."""
        spheres, others = self.by_shape()
        exact = cell_volumes(spheres.position, spheres.radius, x, y, z)
        return _with_sampled(exact, others, lambda *point: point, (x, y, z))

    def in_rings(self, centre: tuple[float, float], r: Floats, z: Floats) -> Solid:
        """Between the increasing edges r and z, about a vertical axis."""
        spheres, others = self.by_shape()
        exact = ring_volumes(spheres.position, spheres.radius, centre, r, z)
        return _with_sampled(
            exact, others, lambda x, y, z: (np.hypot(x - centre[0], y - centre[1]), z), (r, z)
        )

    def by_shape(self) -> tuple[Bodies, Bodies]:
        """The spheres, and the others."""
        if not self.frame.has_shapes:
            return self, self.take(np.zeros(0, np.intp))
        is_sphere = self.frame.shape[self.rows] == 0
        return self.take(is_sphere), self.take(~is_sphere)


def body_limits(frame: Frame, rows: NDArray[Any]) -> tuple[Floats, Floats]:
    """The low and high corner of the tightest box round each of some bodies."""
    position, radius, shape = frame.position[rows], frame.radius[rows, None], frame.shape[rows]
    reach = np.ones((len(shape), 2, 3))
    world_axes = matrices(frame.orientation[rows])
    for number in np.unique(shape[shape > 0]):
        own = shape == number
        directions = np.stack([-world_axes[own], world_axes[own]], axis=1).reshape(-1, 3)
        extents = [part.support(directions) for part in frame.shape_table.parts[number]]
        reach[own] = np.max(extents, axis=0).reshape(-1, 2, 3)
    return position - radius * reach[:, 0], position + radius * reach[:, 1]


def _with_sampled(solid: Floats, bodies: Bodies, coordinates: Coordinates, edges: Sequence[Floats]) -> Solid:
    """Adds to `solid`. A body that lies within one cell counts exactly."""
    if not len(bodies):
        return Solid(solid, 0.0)
    centres, volume = coordinates(*bodies.position.T), bodies.frame.volume[bodies.rows]
    first, last = (_cells([centre + side * bodies.radius for centre in centres], edges) for side in (-1, 1))
    whole = (first == last) & (first >= 0)
    np.add.at(solid.reshape(-1), first[whole], volume[whole])
    totals = np.zeros(_SAMPLINGS)
    for sampling, point, weight in _samples(bodies.take(~whole), volume[~whole]):
        cell = _cells(coordinates(*point), edges)
        inside = np.broadcast_to(weight[:, None], cell.shape)[cell >= 0]
        np.add.at(solid.reshape(-1), cell[cell >= 0], inside / _SAMPLINGS)
        totals[sampling] += inside.sum()
    return Solid(solid, float(_STUDENT * totals.std(ddof=1) / _SAMPLINGS**0.5))


def _cells(coordinates: Sequence[Floats], edges: Sequence[Floats]) -> Indices:
    """Each point's place in the flattened grid, or -1. The edges along each axis are evenly spaced."""
    cell, inside = np.zeros(coordinates[0].shape), np.ones(coordinates[0].shape, np.bool_)
    for at, axis in zip(coordinates, edges, strict=True):
        count = len(axis) - 1
        index = np.floor((at - axis[0]) * (count / (axis[-1] - axis[0])))
        inside &= (index >= 0) & (index < count)
        cell = cell * count + index
    return np.where(inside, cell, -1).astype(np.intp)


def _samples(bodies: Bodies, volume: Floats) -> Iterator[tuple[int, Floats, Floats]]:
    """Batches of a sampling's number, points as (3, bodies, n), and the volume that each stands for."""
    frame = bodies.frame
    counts = np.clip(2 ** np.round(np.log2(_POINTS * volume / volume.sum())), *_POINTS_A_BODY).astype(np.intp)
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
    # Part by part, since a frame of thin bars fills little of its own box.
    for number, part in enumerate(parts):
        half = part.size + (part.size[0] * np.eye(3)[2] if part.kind.name == "CAPSULE" else 0)
        tries = int(count * np.prod(2 * half) / table.volume[shape] + rng.random())
        cube = (rng.random(3) + np.arange(tries)[:, None] * _STRIDE) % 1
        points = part.centre + apply(matrices(part.orientation), (2 * cube - 1) * half)
        points = points[part.contains(points)]
        for earlier in parts[:number]:
            points = points[~earlier.contains(points)]
        kept.append(points)
    return np.ascontiguousarray(np.concatenate(kept).T)
