"""Bodies as facets that enclose their true volume, with flats on spheres where they touch."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from distsim.analysis.arrays import Floats, Indices
from distsim.analysis.frame import Frame
from distsim.analysis.neighbours import lengths
from distsim.analysis.obstacles import Surface
from distsim.shapes.parts import Kind, Part
from distsim.shapes.rotations import apply, matrices

FACETS_AT_ONCE = 200_000

_MOST_TRIES = 30
_VOLUME_ERROR = 1e-8


class Icosphere:
    def __init__(self, facets: int) -> None:
        from scipy.spatial import ConvexHull

        golden = (1 + 5**0.5) / 2
        ends = [(a, b) for a in (-1, 1) for b in (-golden, golden)]
        corners = np.array([np.roll([0, a, b], k) for a, b in ends for k in range(3)])
        while True:
            corners /= lengths(corners)[:, None]
            faces = ConvexHull(corners).simplices.astype(np.intp)
            if len(faces) >= facets:
                break
            edges = np.unique(np.sort(faces[:, [[0, 1], [1, 2], [2, 0]]].reshape(-1, 2)), axis=0)
            corners = np.concatenate([corners, corners[edges].mean(axis=1)])
        inwards = np.linalg.det(corners[faces]) < 0
        self.corners = corners  # on the unit sphere
        self.faces = np.where(inwards[:, None], faces[:, ::-1], faces)  # anticlockwise from outside
        self._tetrahedra = np.linalg.det(corners[self.faces]) / 6
        # For each face, the vector whose product with every point of it is 1.
        self.face_planes = np.linalg.inv(corners[self.faces]).sum(axis=2)
        # How far out the corners must be for the facets to enclose a unit sphere's volume.
        self.inflation = float((4 / 3 * np.pi / self._tetrahedra.sum()) ** (1 / 3))

    def max_distance(self, gap: float) -> float:
        """How far out they may go, to make up for what flats take off."""
        return self.inflation * (1.02 + gap + 2 * (self.inflation - 1))

    def volumes(self, distances: Floats) -> Floats:
        """With the corners at these distances (spheres, corners), as shares of a unit sphere's."""
        first, second, third = (distances.take(corner, axis=1) for corner in self.faces.T)
        return np.asarray(np.einsum("ij,j->i", first * second * third, self._tetrahedra) / (4 / 3 * np.pi))

    def fit_volume(self, least: Floats, most: Floats) -> Floats:
        """Corner distances that are all alike but for their limits, and enclose the volume."""
        low, high = least.min(axis=1), most.max(axis=1)
        scale, slope = np.full(len(most), self.inflation), np.full(len(most), 3 / self.inflation)
        distances = np.clip(scale[:, None], least, most)
        share = self.volumes(distances)
        for _ in range(_MOST_TRIES):  # The secant method.
            step = np.clip(scale + (1 - share) / slope, low, high) - scale
            if not len(rows := np.flatnonzero(np.abs(step) > _VOLUME_ERROR)):
                break
            scale[rows] += step[rows]
            distances[rows] = np.clip(scale[rows, None], least[rows], most[rows])
            gained = self.volumes(distances[rows]) - share[rows]
            slope[rows], share[rows] = np.maximum(gained / step[rows], 1e-3), share[rows] + gained
        return np.asarray(distances)


class Touches(NamedTuple):
    """Where spheres meet each other, or one wall. In the order of the spheres."""

    sphere: Indices
    direction: Floats  # from its centre
    distance: Floats  # along that to its flat, in its radii
    wall: tuple[Surface, Indices] | None = None  # with the part that each meets


def sphere_facets(
    position: Floats, radius: Floats, mesh: Icosphere, touches: Sequence[Touches], gap: float | None
) -> Iterator[Floats]:
    """With a `gap`, no facet passes a flat. With none, facets reach the true surface at each touch."""
    step = max(1, FACETS_AT_ONCE // len(mesh.faces))
    for start in range(0, len(radius), step):
        centre, size = position[start : start + step], radius[start : start + step]
        least = np.full((len(size), len(mesh.corners)), 0.0 if gap else 1 / mesh.max_distance(0))
        most = np.full_like(least, mesh.max_distance(gap or 0))
        for touch in touches:
            own = slice(*np.searchsorted(touch.sphere, [start, start + step]))
            rows = touch.sphere[own] - start
            if gap is None:
                nearness = touch.direction[own] @ mesh.face_planes.T
                crossed = mesh.faces[nearness.argmax(axis=1)]
                np.maximum.at(least, (rows[:, None], crossed), nearness.max(axis=1)[:, None])
                continue
            # A corner beyond a flat is drawn back along its ray, so the surface stays closed.
            nearness = touch.direction[own] @ mesh.corners.T / touch.distance[own, None]
            limit = 1 / np.maximum(nearness, 1 / mesh.max_distance(gap))
            if touch.wall:
                surface, parts = touch.wall
                rays = size[rows, None, None] * mesh.corners
                limit = _limit_at_wall(surface, parts[own], centre[rows], rays, limit, touch.distance[own])
            np.minimum.at(most, rows, limit)
        points = centre[:, None] + (size[:, None] * mesh.fit_volume(least, most))[..., None] * mesh.corners
        yield points[:, mesh.faces].reshape(-1, 3, 3)


def _limit_at_wall(
    surface: Surface, parts: Indices, centre: Floats, rays: Floats, limit: Floats, flat: Floats
) -> Floats:
    """A hollow wall curves towards the rim of its flat, so the corners there are drawn back further."""
    count, radius = rays.shape[1], lengths(rays[:, 0])
    gap = np.repeat(surface.distances(centre, parts)[0] - flat * radius, count)
    centre, parts, radius = centre.repeat(count, axis=0), parts.repeat(count), radius.repeat(count)
    rays, limits, rows = rays.reshape(-1, 3), limit.ravel().copy(), np.arange(limit.size)
    for _ in range(4):
        offset = limits[rows, None] * rays[rows]
        distance, away = surface.distances(centre[rows] + offset, parts[rows])
        side = np.where(distance > np.einsum("ij,ij->i", away, offset), 1, -1)  # -1 for one that is through
        lack = gap[rows] - side * distance
        closing = np.maximum(-side * np.einsum("ij,ij->i", away, rays[rows]), radius[rows] / 4)
        short = lack > 1e-9 * radius[rows]
        rows = rows[short]
        limits[rows] -= np.minimum(lack[short] / closing[short], limits[rows] / 2)
    return limits.reshape(limit.shape)


def inflated(part: Part, segments: int) -> Part:
    """With its curved surfaces moved out until the facets inside them enclose its volume."""
    if part.polytope is not None:
        return part
    curved = np.array([1, 1, part.kind in (Kind.SPHERE, Kind.ELLIPSOID)])
    volume = part.moments().volume
    for _ in range(12 if part.kind == Kind.CAPSULE else 1):  # A cap grows as a cube, and a barrel not.
        enclosed = np.linalg.det(part.triangles(segments) - part.centre).sum() / 6
        power = 1 / 2.5 if part.kind == Kind.CAPSULE else 1 / curved.sum()
        part = replace(part, size=part.size * (volume / enclosed) ** (power * curved))
    return part


def shape_facets(frame: Frame, change: Callable[[Part], Part], segments: int) -> Iterator[Floats]:
    """Of the bodies that are not spheres, with each part after `change`."""
    for shape in np.unique(frame.shape[frame.shape > 0]):
        parts, rows = frame.shape_table.parts[shape], np.flatnonzero(frame.shape == shape)
        triangles = np.concatenate([change(part).triangles(segments) for part in parts])
        for batch in np.array_split(rows, min(len(rows), 1 + len(rows) * len(triangles) // FACETS_AT_ONCE)):
            axes = matrices(frame.orientation[batch]) * frame.radius[batch, None, None]
            points = apply(axes[:, None], triangles.reshape(-1, 3)) + frame.position[batch, None]
            yield points.reshape(-1, 3, 3)
