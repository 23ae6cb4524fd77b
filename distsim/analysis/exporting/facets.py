"""Spheres as facets that hold their volume, within limits on how far each corner stands from the centre."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from distsim.analysis.exporting.bed import Floats, Indices
from distsim.analysis.neighbours import lengths
from distsim.analysis.obstacles import Surface

FACETS_AT_ONCE = 200_000

_MOST_TRIES = 30
_VOLUME_ERROR = 1e-8


@dataclass(frozen=True, eq=False)
class Icosphere:
    corners: Floats  # on the unit sphere
    faces: Indices  # anticlockwise from outside

    @classmethod
    def of(cls, facets: int) -> Icosphere:
        from scipy.spatial import ConvexHull

        golden = (1 + 5**0.5) / 2
        ends = [(a, b) for a in (-1, 1) for b in (-golden, golden)]
        corners = np.array([np.roll([0, a, b], k) for a, b in ends for k in range(3)])
        while True:
            corners /= lengths(corners)[:, None]
            faces = ConvexHull(corners).simplices.astype(np.intp)
            if len(faces) >= facets:
                inwards = np.linalg.det(corners[faces]) < 0
                return cls(corners, np.where(inwards[:, None], faces[:, ::-1], faces))
            edges = np.unique(np.sort(faces[:, [[0, 1], [1, 2], [2, 0]]].reshape(-1, 2)), axis=0)
            corners = np.concatenate([corners, corners[edges].mean(axis=1)])

    @cached_property
    def _cones(self) -> Floats:
        return np.asarray(np.linalg.det(self.corners[self.faces]) / 6)

    @cached_property
    def poles(self) -> Floats:
        """For each face, the vector whose product with every point of it is 1."""
        return np.asarray(np.linalg.inv(self.corners[self.faces]).sum(axis=2))

    @property
    def bulge(self) -> float:
        """How far out the corners must be for the facets to hold a unit sphere's volume."""
        return float((4 / 3 * np.pi / self._cones.sum()) ** (1 / 3))

    def reach(self, gap: float) -> float:
        """How far out they may go, to make up for what flats take off."""
        return self.bulge * (1.02 + gap + 2 * (self.bulge - 1))

    def volumes(self, spokes: Floats) -> Floats:
        """With the corners at these distances (spheres, corners), as shares of a unit sphere's."""
        first, second, third = (spokes.take(corner, axis=1) for corner in self.faces.T)
        return np.asarray(np.einsum("ij,j->i", first * second * third, self._cones) / (4 / 3 * np.pi))

    def spokes(self, least: Floats, most: Floats) -> tuple[Floats, Floats]:
        """Distances that are all alike but for their limits and hold the volume, and the share they hold."""
        low, high = least.min(axis=1), most.max(axis=1)
        scale, slope = np.full(len(most), self.bulge), np.full(len(most), 3 / self.bulge)
        spokes = np.clip(scale[:, None], least, most)
        share = self.volumes(spokes)
        for _ in range(_MOST_TRIES):  # The secant method.
            step = np.clip(scale + (1 - share) / slope, low, high) - scale
            if not len(rows := np.flatnonzero(np.abs(step) > _VOLUME_ERROR)):
                break
            scale[rows] += step[rows]
            spokes[rows] = np.clip(scale[rows, None], least[rows], most[rows])
            gained = self.volumes(spokes[rows]) - share[rows]
            slope[rows], share[rows] = np.maximum(gained / step[rows], 1e-3), share[rows] + gained
        return spokes, share


@dataclass(frozen=True, eq=False)
class Touches:
    """Where spheres meet each other, or one wall. In the order of the spheres."""

    sphere: Indices
    direction: Floats  # from its centre
    distance: Floats  # along that to its flat, in its radii
    wall: tuple[Surface, Indices] | None = None  # with the part that each meets


def faceted(
    position: Floats,
    radius: Floats,
    ball: Icosphere,
    touches: Sequence[Touches],
    gap: float | None,
    volumes_out: list[float],
) -> Iterator[Floats]:
    """With a `gap`, no facet passes a flat. With none, facets reach the true surface at each touch."""
    step = max(1, FACETS_AT_ONCE // len(ball.faces))
    for start in range(0, len(radius), step):
        centre, size = position[start : start + step], radius[start : start + step]
        least = np.full((len(size), len(ball.corners)), 0.0 if gap else 1 / ball.reach(0))
        most = np.full_like(least, ball.reach(gap or 0))
        for touch in touches:
            own = slice(*np.searchsorted(touch.sphere, [start, start + step]))
            rows = touch.sphere[own] - start
            if gap is None:
                nearness = touch.direction[own] @ ball.poles.T
                crossed = ball.faces[nearness.argmax(axis=1)]
                np.maximum.at(least, (rows[:, None], crossed), nearness.max(axis=1)[:, None])
                continue
            # A corner beyond a flat is drawn back along its ray, so the surface stays closed.
            nearness = touch.direction[own] @ ball.corners.T / touch.distance[own, None]
            limit = 1 / np.maximum(nearness, 1 / ball.reach(gap))
            if touch.wall:
                surface, parts = touch.wall
                rays = size[rows, None, None] * ball.corners
                limit = _off_wall(surface, parts[own], centre[rows], rays, limit, touch.distance[own])
            np.minimum.at(most, rows, limit)
        spokes, share = ball.spokes(least, most)
        volumes_out.append(float(4 / 3 * np.pi * (share * size**3).sum()))
        points = centre[:, None] + (size[:, None] * spokes)[..., None] * ball.corners
        yield points[:, ball.faces].reshape(-1, 3, 3)


def _off_wall(
    surface: Surface, parts: Indices, centre: Floats, rays: Floats, limit: Floats, flat: Floats
) -> Floats:
    """A hollow wall curves towards the rim of its flat, so the corners there are drawn back further."""
    count, radius = rays.shape[1], lengths(rays[:, 0])
    gap = np.repeat(surface.distances(centre, parts)[0] - flat * radius, count)
    centre, parts, radius = centre.repeat(count, axis=0), parts.repeat(count), radius.repeat(count)
    rays, spokes, rows = rays.reshape(-1, 3), limit.ravel().copy(), np.arange(limit.size)
    for _ in range(4):
        offset = spokes[rows, None] * rays[rows]
        distance, away = surface.distances(centre[rows] + offset, parts[rows])
        side = np.where(distance > np.einsum("ij,ij->i", away, offset), 1, -1)  # -1 for one that is through
        lack = gap[rows] - side * distance
        closing = np.maximum(-side * np.einsum("ij,ij->i", away, rays[rows]), radius[rows] / 4)
        short = lack > 1e-9 * radius[rows]
        rows = rows[short]
        spokes[rows] -= np.minimum(lack[short] / closing[short], spokes[rows] / 2)
    return spokes.reshape(limit.shape)
