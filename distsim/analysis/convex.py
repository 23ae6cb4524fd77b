"""The convex pieces of bodies, where they stand: where a line crosses one, and how far a point is from it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from distsim.analysis.cuts import Floats
from distsim.analysis.frame import Frame
from distsim.analysis.volumes import Indices
from distsim.shapes.parts import Kind, Part, sphere
from distsim.shapes.polytopes import Polytope
from distsim.shapes.rotations import apply, matrices

_NEWTON_STEPS = 30
_POINTS, _FEWEST_POINTS = 1 << 19, 1 << 8  # among all the pieces, and in one


@dataclass(frozen=True, eq=False)
class Convex:
    part: Part  # at its true size and in its place

    @cached_property
    def corners(self) -> Floats:
        """(2, 3): of the box round it."""
        return self.part.bounds()

    @cached_property
    def is_column(self) -> bool:
        """Whether every level cut through it is the same."""
        rise = np.abs(self._axes[2])
        if self.part.polytope is not None:
            rise = np.abs(self.part.polytope.planes[:, :3] @ self._axes[2])
        elif self.part.kind != Kind.CYLINDER or rise[2] < 0.5:
            return False
        return bool(np.minimum(rise, 1 - rise).max() < 1e-4)

    def stretch(self, origin: Floats, direction: Floats) -> tuple[Floats, Floats]:
        """Where each line enters and leaves; both 0 for a miss."""
        start, heading = apply(self._axes.T, origin - self.part.centre), apply(self._axes.T, direction)
        enters, leaves = crossing(self.part, start.T, heading.T)
        return np.where(enters < leaves, enters, 0), np.where(enters < leaves, leaves, 0)

    def distance(self, position: Floats) -> Floats:
        """0 inside."""
        point, size = apply(self._axes.T, position - self.part.centre), self.part.size
        if self.part.polytope is not None:
            return _from_polytope(self.part.polytope, point)
        out, along = np.hypot(point[:, 0], point[:, 1]), np.maximum(np.abs(point[:, 2]) - size[2], 0)
        if self.part.kind == Kind.CYLINDER:
            return np.asarray(np.hypot(np.maximum(out - size[0], 0), along))
        if self.part.kind == Kind.CAPSULE:
            return np.asarray(np.maximum(np.hypot(out, along) - size[0], 0))
        return _from_ellipsoid(size, point)

    @cached_property
    def _axes(self) -> Floats:
        return matrices(self.part.orientation)


def pieces_of(frame: Frame, rows: Indices, position: Floats) -> tuple[Convex, ...]:
    """Of some bodies, with their centres at these places."""
    return tuple(
        Convex(part.scaled(frame.radius[row]).placed(centre, frame.orientation[row]))
        for row, centre in zip(rows, position, strict=True)
        for part in (frame.shape_table.parts[frame.shape[row]] if frame.shape[row] else [sphere(1)])
    )


def points_within(pieces: Sequence[Convex], low: Floats, high: Floats) -> Iterator[tuple[Floats, float]]:
    """Evenly spread points of the pieces between two corners, and the volume that each stands for."""
    from scipy.stats import qmc

    boxes = np.clip([piece.corners for piece in pieces], low, high)
    sizes = np.prod(boxes[:, 1] - boxes[:, 0], axis=1)
    cube = qmc.Sobol(3, scramble=False).random(_POINTS)
    for k in np.flatnonzero(sizes).tolist():
        count = max(_FEWEST_POINTS, 2 ** int(np.log2(_POINTS * sizes[k] / sizes.sum()) + 0.5))
        points = boxes[k, 0] + (cube[:count] + 0.5 / count) * (boxes[k, 1] - boxes[k, 0])
        points = points[pieces[k].part.contains(points)]
        meets = ((boxes[:k, 0] < boxes[k, 1]) & (boxes[k, 0] < boxes[:k, 1])).all(axis=1)
        for earlier in np.flatnonzero(meets).tolist():
            points = points[~pieces[earlier].part.contains(points)]
        yield points, sizes[k] / count


def crossing(part: Part, start: Floats, direction: Floats) -> tuple[Floats, Floats]:
    """Where each line, given as (3, n) in the part's own axes, enters and leaves; for a miss, no later."""
    size = part.size[:, None]
    if part.polytope is not None:
        return _behind_planes(part.polytope.planes, start, direction)
    if part.kind in (Kind.SPHERE, Kind.ELLIPSOID):
        return _in_unit_ball(start / size, direction / size)
    ends = np.array([[0, 0, 1, size[2, 0]], [0, 0, -1, size[2, 0]]])
    barrel = _in_unit_ball(start[:2] / size[0], direction[:2] / size[0])
    between = _behind_planes(ends, start, direction)
    spans = [(np.maximum(barrel[0], between[0]), np.minimum(barrel[1], between[1]))]
    if part.kind == Kind.CAPSULE:
        spans += [
            _in_unit_ball((start - end[:3, None] * end[3]) / size[0], direction / size[0]) for end in ends
        ]
    enters, leaves = np.swapaxes(spans, 0, 1)
    hit = enters < leaves
    return enters.min(axis=0, where=hit, initial=np.inf), leaves.max(axis=0, where=hit, initial=-np.inf)


def _in_unit_ball(start: Floats, direction: Floats) -> tuple[Floats, Floats]:
    speed = np.maximum((direction * direction).sum(axis=0), 1e-30)
    middle = -(start * direction).sum(axis=0) / speed
    half = np.sqrt(np.maximum(1 - np.square(start + middle * direction).sum(axis=0), 0) / speed)
    return middle - half, middle + half


def _behind_planes(planes: Floats, start: Floats, direction: Floats) -> tuple[Floats, Floats]:
    enters, leaves = np.full(start.shape[1], -np.inf), np.full(start.shape[1], np.inf)
    for plane in planes:
        speed = plane[:3] @ direction
        reached = (plane[3] - plane[:3] @ start) / np.where(speed == 0, 1e-30, speed)
        np.maximum(enters, reached, out=enters, where=speed < 0)
        np.minimum(leaves, reached, out=leaves, where=speed >= 0)
    return enters, leaves


def _from_polytope(solid: Polytope, point: Floats) -> Floats:
    """The nearest point lies on the face that is farthest behind the point, or else on an edge."""
    normals, offsets = solid.planes[:, :3], solid.planes[:, 3]
    above = point @ normals.T - offsets
    height = np.maximum(above.max(axis=1), 0)
    foot = point - height[:, None] * normals[above.argmax(axis=1)]
    on_face = (foot @ normals.T - offsets).max(axis=1) <= 1e-9 * offsets.max()
    distance = np.where(on_face, height, np.inf)
    for start, end in solid.vertices[[edge[:2] for edge in solid.edges()]]:
        share = np.clip((point - start) @ (end - start) / np.sum((end - start) ** 2), 0, 1)
        distance = np.minimum(distance, np.linalg.norm(point - start - np.outer(share, end - start), axis=1))
    return distance


def _from_ellipsoid(radii: Floats, point: Floats) -> Floats:
    """The nearest point is radii² point / (radii² + t). Newton's method rises steadily to the right t."""
    t = np.maximum(radii * np.abs(point) - radii**2, 0).max(axis=1, keepdims=True)
    for _ in range(_NEWTON_STEPS):
        terms = (radii * point / (radii**2 + t)) ** 2
        slope = 2 * (terms / (radii**2 + t)).sum(axis=1, keepdims=True)
        t += np.maximum(terms.sum(axis=1, keepdims=True) - 1, 0) / np.maximum(slope, 1e-300)
    return np.asarray(np.linalg.norm(point * t / (radii**2 + t), axis=1))
