"""Shapes that a sphere must be wholly inside, beyond the box or cylinder around them."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from distsim.scene.geometry.triangles import TriangleTree
from distsim.scene.geometry.vectors import ROUND_OFF, Floats, Spheres, dot, even_points
from distsim.scene.regions import AnnulusRegion, ConeRegion, MeshRegion, Region
from distsim.scene.values import Vector

_WELD = 1e-6  # Of a mesh's size: corners this close are one.
_HOLLOW = 2  # A vessel's cavity is more than this many times its metal.
_CRACKS = 1e-4  # Of a closed surface's area.
_SAMPLES = 4000


class Interior:
    def depths(self, points: Floats, reach: float) -> list[tuple[Floats, Floats]]:
        """For each surface, how deep in the points are (maybe infinite past `reach`), and the way in."""
        raise NotImplementedError

    def encloses(self, points: Floats) -> NDArray[np.bool_]:
        return self.holds(np.column_stack([points, np.zeros(len(points))]))

    def holds(self, spheres: Spheres) -> NDArray[np.bool_]:
        inside = np.ones(len(spheres), np.bool_)
        for depth, _ in self.depths(spheres[:, :3], spheres[:, 3].max(initial=0.0)):
            inside &= depth >= spheres[:, 3] * (1 - ROUND_OFF)
        return inside


@dataclass(frozen=True)
class Revolved(Interior):
    """One side of an endless cone or cylinder."""

    base: Vector
    axis: Vector
    radius: float  # At the base.
    slope: float
    side: int  # 1 for the inside, -1 for the outside.

    def depths(self, points: Floats, reach: float) -> list[tuple[Floats, Floats]]:
        axis, offset = np.array(self.axis), points - self.base
        along = dot(offset, axis)
        outward = offset - along[:, None] * axis
        across, scale = np.sqrt(dot(outward, outward)), self.side / math.hypot(1, self.slope)
        inward = self.slope * axis - outward / np.maximum(across, 1e-100)[:, None]
        return [((self.radius + self.slope * along - across) * scale, inward * scale)]


@dataclass(frozen=True)
class Beyond(Interior):
    """One side of a plane."""

    point: Floats
    normal: Floats

    def depths(self, points: Floats, reach: float) -> list[tuple[Floats, Floats]]:
        return [(dot(points - self.point, self.normal), np.broadcast_to(self.normal, points.shape))]


@dataclass(frozen=True)
class Within(Interior):
    """What several interiors have in common."""

    parts: tuple[Interior, ...]

    def depths(self, points: Floats, reach: float) -> list[tuple[Floats, Floats]]:
        return [surface for part in self.parts for surface in part.depths(points, reach)]


def round_limits(
    centre: Floats, axis: Floats, radius: float, half_height: float, across: int
) -> list[Interior]:
    """A cylinder's side, and its ends unless they lie along the plane that `across` is normal to."""
    ends = () if abs(axis[across]) == 1 else (axis, -axis)
    side = Revolved(tuple(centre.tolist()), tuple(axis.tolist()), radius, 0.0, 1)
    return [side, *(Beyond(centre - inward * half_height, inward) for inward in ends)]


@dataclass(frozen=True)
class Enclosed(Interior):
    """The inside of a closed mesh, or the cavity of one that is drawn with thick walls."""

    tree: TriangleTree
    thick: bool

    def depths(self, points: Floats, reach: float) -> list[tuple[Floats, Floats]]:
        distance, away = self.tree.distance(points, reach)
        outside = np.flatnonzero(~self.encloses(points))
        beyond, outward = self.tree.distance(points[outside], math.inf)
        distance[outside], away[outside] = -beyond, -outward
        return [(distance, away)]

    def encloses(self, points: Floats) -> NDArray[np.bool_]:
        return self.tree.surrounds(points) if self.thick else self.tree.encloses(points)

    def holds(self, spheres: Spheres) -> NDArray[np.bool_]:
        inside = self.encloses(spheres[:, :3])
        radius = spheres[inside, 3]
        distance = self.tree.distance(spheres[inside, :3], radius.max(initial=0.0))[0]
        inside[inside] = distance >= radius * (1 - ROUND_OFF)
        return inside


def interior_of(region: Region) -> Interior | None:
    if isinstance(region, AnnulusRegion):
        return Revolved(region.base, region.axis, region.inner_radius, 0.0, -1)
    if isinstance(region, ConeRegion):
        base, top = region.radius
        return Revolved(region.base, region.axis, base, (top - base) / region.height, 1)
    return enclosed_by(region.triangles(), region.thick) if isinstance(region, MeshRegion) else None


def enclosed_by(triangles: Floats, thick: bool | None = None) -> Enclosed:
    """With `thick` None, the volumes decide."""
    found = _enclosed(triangles.tobytes())
    return found if thick is None else Enclosed(found.tree, thick)


@lru_cache(maxsize=4)
def _enclosed(corners: bytes) -> Enclosed:
    triangles = np.frombuffer(corners).reshape(-1, 3, 3)
    tree = TriangleTree.of(np.concatenate([triangles, _lids(triangles)[0]]))
    points = triangles.min(axis=(0, 1)) + even_points(_SAMPLES) * np.ptp(triangles, axis=(0, 1))
    return Enclosed(tree, bool(tree.surrounds(points).sum() > _HOLLOW * tree.encloses(points).sum()))


def closed_skins(triangles: Floats) -> list[Floats]:
    """The connected pieces that have no opening wider than a crack."""
    corner = _welded(triangles)[1].reshape(-1, 3)
    piece = _connected(corner[:, :2].ravel(), corner[:, 1:].ravel(), corner.max() + 1)[corner[:, 0]]
    lids, rims = _lids(triangles)
    piece_of_corner = np.zeros(corner.max() + 1, np.intp)
    piece_of_corner[corner] = piece[:, None]
    owner, gaps = piece_of_corner[rims], _areas(lids)
    if len(lids):  # A partition inside a solid has a rim too, but its lid lies on it.
        reach = 10 * _WELD * np.ptp(triangles, axis=(0, 1)).max()
        gaps *= TriangleTree.of(triangles).distance(lids.mean(axis=1), reach)[0] > reach
    area = np.bincount(piece, _areas(triangles))
    closed = np.bincount(owner, gaps, len(area)) < _CRACKS * area
    flat = np.bincount(owner, _areas(lids), len(area)) > area / 2  # A sheet is its own lid.
    return [np.concatenate([triangles[piece == k], lids[owner == k]]) for k in np.flatnonzero(closed & ~flat)]


def _lids(triangles: Floats) -> tuple[Floats, NDArray[np.intp]]:
    """A fan over each opening, which is a loop of edges that belong to an odd number of triangles.

    With each triangle comes the number of a corner on the rim.
    """
    points, corner = _welded(triangles)
    start, end, count = corner, np.roll(corner.reshape(-1, 3), 1, axis=1).ravel(), len(points)
    edges, uses = np.unique(np.minimum(start, end) * count + np.maximum(start, end), return_counts=True)
    start, end = np.divmod(edges[uses % 2 == 1], count)
    loop = _connected(start, end, count)[start]
    tail, head = points[start], points[end]
    middle = np.stack([np.bincount(loop, along)[loop] for along in (tail + head).T], axis=1)
    return np.stack([tail, head, middle / (2 * np.bincount(loop)[loop])[:, None]], axis=1), start


def _welded(triangles: Floats) -> tuple[Floats, NDArray[np.intp]]:
    """The distinct corners, and which of them each corner of each triangle is."""
    points = triangles.reshape(-1, 3)
    x, y, z = (
        np.rint((points - points.min(axis=0)) / (_WELD * np.ptp(points, axis=0).max())).astype(np.int64).T
    )
    _, first, corner = np.unique(x << 42 | y << 21 | z, return_index=True, return_inverse=True)
    return points[first], corner


def _connected(start: NDArray[np.intp], end: NDArray[np.intp], count: int) -> NDArray[np.intp]:
    """A label for each of `count` corners, the same for those that the edges join."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    return np.asarray(connected_components(coo_array((np.ones(len(start)), (start, end)), (count, count)))[1])


def _areas(triangles: Floats) -> Floats:
    normal = np.cross(triangles[:, 1] - triangles[:, 0], triangles[:, 2] - triangles[:, 0])
    return np.sqrt(dot(normal, normal)) / 2
