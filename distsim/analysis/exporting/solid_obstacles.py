"""The exact distance from a point to bodies that are not spheres."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from distsim.analysis.exporting.bed import Floats, Indices
from distsim.analysis.exporting.neighbours import lengths
from distsim.analysis.exporting.obstacles import Facets, Obstacle, Surface, directions
from distsim.analysis.frame import Frame
from distsim.analysis.periodic import with_images
from distsim.analysis.solids import body_limits
from distsim.shapes.parts import Kind, Part
from distsim.shapes.rotations import apply, matrices

_HALVINGS = 60


@dataclass(frozen=True, eq=False)
class Copies(Surface):
    """One convex part, in each body that has it. A point inside is at no distance."""

    part: Part
    centre: Floats  # (n, 3)
    axes: Floats  # (n, 3, 3), from the part's own to the world's
    scale: Floats

    def distances(self, points: Floats, parts: Indices) -> tuple[Floats, Floats]:
        axes, scale = self.axes[parts], self.scale[parts]
        local = np.einsum("nji,nj->ni", axes, points - self.centre[parts]) / scale[:, None]
        across = np.eye(3)[np.argmin(self.part.size)] * np.where(local < 0, -1, 1)
        distance, away = directions(_from_part(self.part, local), across)
        return distance * scale, np.einsum("nij,nj->ni", axes, away)

    def near(self, points: Floats, reach: Floats) -> tuple[Indices, Indices]:
        from scipy.spatial import cKDTree

        within = self.part.outer_radius * self.scale + reach.max(initial=0)
        lists = cKDTree(points, balanced_tree=False).query_ball_point(self.centre, within)
        chosen = np.concatenate(lists).astype(np.intp)
        parts = np.repeat(np.arange(len(lists)), list(map(len, lists)))
        close = self.distances(points[chosen], parts)[0] < reach[chosen]
        return chosen[close], parts[close]


def shape_obstacles(
    frame: Frame, spheres: Frame, drawn: Callable[[Part], Part] = lambda part: part
) -> list[Obstacle]:
    """The frame's other bodies, as walls for its spheres. `drawn` gives each part as a file has it."""
    if not (frame.has_shapes and len(spheres)):
        return []
    frame = frame.take(frame.shape > 0)
    limits = np.array(body_limits(frame, np.arange(len(frame))))
    spare = 1.5 * np.abs(limits - frame.position).max(axis=(0, 1)) + 3 * spheres.radius.max()
    position, rows = with_images(frame, spheres.position.min(0) - spare, spheres.position.max(0) + spare)
    obstacles = []
    for shape in np.unique(frame.shape):
        own = frame.shape[rows] == shape
        axes, scale = matrices(frame.orientation[rows[own]]), frame.radius[rows[own]]
        for part in map(drawn, frame.shape_table.parts[shape]):
            centre = position[own] + scale[:, None] * apply(axes, part.centre)
            copies = Copies(part, centre, axes @ matrices(part.orientation), scale)
            obstacles.append(Obstacle(copies, np.ones(len(spheres), np.bool_)))
    return obstacles


def _from_part(part: Part, points: Floats) -> Floats:
    """The shortest vector to each point from the solid part, along its own axes."""
    radius, _, half = part.size
    if part.kind == Kind.BOX:
        return np.asarray(points - np.clip(points, -part.size, part.size))
    if part.polytope is not None:
        return _from_hull(part.polytope.triangles(), part.polytope.planes, points)
    along = np.eye(3)[2] * np.clip(points, -half, half)
    if part.kind == Kind.CAPSULE:
        return _beyond(points - along, radius)
    if part.kind == Kind.CYLINDER:
        return np.asarray(_beyond(points * [1, 1, 0], radius) + points * [0, 0, 1] - along)
    return _from_ellipsoid(part.size, points)


def _beyond(vectors: Floats, radius: float) -> Floats:
    return np.asarray(vectors * (1 - radius / np.maximum(lengths(vectors), radius))[:, None])


def _from_hull(triangles: Floats, planes: Floats, points: Floats) -> Floats:
    facets, shortest, offset = Facets(triangles), np.full(len(points), np.inf), np.zeros_like(points)
    for index in range(len(triangles)):
        distance, away = facets.distances(points, np.full(len(points), index))
        nearer = distance < shortest
        shortest[nearer], offset[nearer] = distance[nearer], (distance[:, None] * away)[nearer]
    return np.asarray(offset * (points @ planes[:, :3].T > planes[:, 3]).any(axis=1, keepdims=True))


def _from_ellipsoid(radii: Floats, points: Floats) -> Floats:
    """The nearest point is p r² / (r² + t), for the one t that puts it on the surface."""
    low, high = np.zeros((len(points), 1)), radii.max() * lengths(points)[:, None]
    for _ in range(_HALVINGS):
        middle = (low + high) / 2
        outside = lengths(points * radii / (radii**2 + middle))[:, None] > 1
        low, high = np.where(outside, middle, low), np.where(outside, high, middle)
    return np.asarray(points * low / (radii**2 + low))
