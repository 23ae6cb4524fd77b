"""Triangle meshes: the distance to one, and what it encloses."""

import math
from functools import cache, cached_property, lru_cache
from types import SimpleNamespace
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from distsim.scene import BoxWall, MeshWall
from distsim.scene.geometry.vectors import Distances, Floats, Ints, Mask, dot, even_points
from distsim.scene.tessellation import area_normals

_LEAF = 4  # Triangles, at most.
_WELD = 1e-6  # Of a mesh's size: corners this close are one.
_CRACKS = 1e-4  # Of a surface's area: with smaller openings it counts as closed.
_LEAST_CAVITY = 2  # Times the enclosed volume, for a mesh to count as a vessel with thick walls.
_SAMPLES = 4000


@cache
def _kernels() -> SimpleNamespace:
    from distsim.backend.cpu import CpuDevice  # Analyses import this module, and need no compiler.

    return CpuDevice().load("scene/geometry/triangles.cpp")


class TriangleTree:
    """A full binary tree of boxes: node k has children 2k and 2k + 1, and a leaf has a run of triangles."""

    def __init__(self, triangles: Floats) -> None:
        count = len(triangles)
        centres, order, starts = triangles.sum(axis=1), np.arange(count), np.array([0, count])
        while np.diff(starts).max() > _LEAF:  # Halve every node across its longest side.
            placed, node = centres[order], np.repeat(np.arange(len(starts) - 1), np.diff(starts))
            low = np.minimum.reduceat(placed, starts[:-1])
            sides = np.maximum.reduceat(placed, starts[:-1]) - low
            along = (placed - low[node])[np.arange(count), sides.argmax(axis=1)[node]]
            order = order[np.argsort(node + along / (2 * sides.max(axis=1) + 1e-300)[node], kind="stable")]
            starts = np.arange(2 * len(starts) - 1) * count // (2 * len(starts) - 2)
        corners = triangles[order]
        lows = [np.minimum.reduceat(corners.min(axis=1), starts[:-1])]
        highs = [np.maximum.reduceat(corners.max(axis=1), starts[:-1])]
        while len(lows[0]) > 1:
            lows.insert(0, np.minimum(lows[0][::2], lows[0][1::2]))
            highs.insert(0, np.maximum(highs[0][::2], highs[0][1::2]))
        boxes = np.hstack([np.concatenate([lows[0], *lows]), np.concatenate([highs[0], *highs])])
        self.low, self.high = lows[0][0], highs[0][0]  # Of the root, which is node 1.
        self._arguments = boxes, starts.astype(np.int32), corners, len(starts) - 1

    def distance(self, points: Floats, reach: float) -> Distances:
        """The distances to the surface and the directions away from it; infinite and zero beyond `reach`."""
        apart, points = np.empty((len(points), 3)), np.array(points, order="C")
        _kernels().offsets_from_surface(len(points), *self._arguments, points, reach, apart)
        with np.errstate(over="ignore"):
            distance = np.sqrt(dot(apart, apart))
        found = np.isfinite(distance)[:, None]
        away = np.divide(apart, np.maximum(distance, 1e-100)[:, None], out=np.zeros_like(apart), where=found)
        return distance, away

    def signed_distance(self, points: Floats, reach: float, negative: Mask) -> Distances:
        """With the sign changed for the `negative` points, to which `reach` does not apply."""
        distance, away = self.distance(points, reach)
        depth, deeper = self.distance(points[negative], math.inf)
        distance[negative], away[negative] = -depth, -deeper
        return distance, away

    def encloses(self, points: Floats) -> Mask:
        """For a closed surface, whichever way its triangles face."""
        inside: Mask = self._crossings(points, 2, 1.0) % 2 == 1
        return inside

    def in_cavity(self, points: Floats) -> Mask:
        """Which points are not enclosed, yet have the surface on both sides along two axes."""
        between = [
            (self._crossings(points, axis, 1.0) > 0) & (self._crossings(points, axis, -1.0) > 0)
            for axis in range(3)
        ]
        hollow: Mask = (np.sum(between, axis=0) >= 2) & ~self.encloses(points)
        return hollow

    def _crossings(self, points: Floats, axis: int, sign: float) -> NDArray[np.int32]:
        counts, points = np.empty(len(points), np.int32), np.array(points, order="C")
        _kernels().count_crossings(len(points), *self._arguments, points, axis, sign, counts)
        return counts


class Mesh:
    """Triangles, and what is derived from them on first use."""

    def __init__(self, triangles: Floats) -> None:
        self._triangles = triangles

    @cached_property
    def tree(self) -> TriangleTree:
        return TriangleTree(self._triangles)

    @cached_property
    def capped(self) -> TriangleTree:
        """With a cap over each opening."""
        return TriangleTree(np.concatenate([self._triangles, _caps(*welded(self._triangles))[0]]))

    @cached_property
    def is_thick(self) -> bool:
        """Whether it is a vessel drawn with thick walls, so that its inside is its cavity."""
        corners = self._triangles.reshape(-1, 3)
        points = corners.min(axis=0) + even_points(_SAMPLES) * np.ptp(corners, axis=0)
        return bool(self.capped.in_cavity(points).sum() > _LEAST_CAVITY * self.capped.encloses(points).sum())

    @cached_property
    def closed_surfaces(self) -> list[TriangleTree]:
        """The connected pieces that have no opening wider than a crack."""
        triangles = self._triangles
        vertices, faces = welded(triangles)
        piece_of_vertex = connected(faces[:, :2].ravel(), faces[:, 1:].ravel(), len(vertices))
        caps, rim_vertex = _caps(vertices, faces)
        piece, piece_of_cap = piece_of_vertex[faces[:, 0]], piece_of_vertex[rim_vertex]
        area, gaps = np.bincount(piece, _areas(triangles)), _areas(caps)
        flat = np.bincount(piece_of_cap, gaps, len(area)) > area / 2  # A sheet coincides with its cap.
        if len(caps):  # A partition inside a solid has a rim too, but its cap lies on it.
            reach = 10 * _WELD * np.ptp(vertices, axis=0).max()
            gaps *= self.tree.distance(caps.mean(axis=1), reach)[0] > reach
        closed = np.bincount(piece_of_cap, gaps, len(area)) < _CRACKS * area
        return [
            TriangleTree(np.concatenate([triangles[piece == k], caps[piece_of_cap == k]]))
            for k in np.flatnonzero(closed & ~flat)
        ]


# No size limit: callers loop over all of a scene's walls, which would evict each before its next use.
_WALL_MESHES: WeakKeyDictionary[BoxWall | MeshWall, Mesh] = WeakKeyDictionary()


def mesh_of(wall: BoxWall | MeshWall) -> Mesh:
    return _WALL_MESHES.get(wall) or _WALL_MESHES.setdefault(wall, Mesh(wall.triangles()))


@lru_cache(maxsize=4)
def mesh_from_bytes(triangles: bytes) -> Mesh:
    """For a region, whose file may change while its keys stay the same."""
    return Mesh(np.frombuffer(triangles).reshape(-1, 3, 3))


def _caps(vertices: Floats, faces: Ints) -> tuple[Floats, Ints]:
    """A fan over each opening, which is a loop of edges that belong to an odd number of triangles.

    With each triangle comes the number of a vertex on the rim.
    """
    start, end, count = faces.ravel(), np.roll(faces, 1, axis=1).ravel(), len(vertices)
    edges, uses = np.unique(np.minimum(start, end) * count + np.maximum(start, end), return_counts=True)
    start, end = np.divmod(edges[uses % 2 == 1], count)
    loop = connected(start, end, count)[start]
    tail, head = vertices[start], vertices[end]
    middle = np.stack([np.bincount(loop, along)[loop] for along in (tail + head).T], axis=1)
    return np.stack([tail, head, middle / (2 * np.bincount(loop)[loop])[:, None]], axis=1), start


def welded(triangles: Floats, tolerance: float = _WELD) -> tuple[Floats, Ints]:
    """The distinct vertices, and the three of each triangle."""
    corners = triangles.reshape(-1, 3)
    cell = tolerance * np.ptp(corners, axis=0).max()
    x, y, z = np.rint((corners - corners.min(axis=0)) / cell).astype(np.int64).T
    _, first, vertex = np.unique(x << 42 | y << 21 | z, return_index=True, return_inverse=True)
    return corners[first], vertex.reshape(-1, 3)


def connected(start: Ints, end: Ints, count: int) -> Ints:
    """A label for each of `count` vertices, the same for those that the edges join."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    return np.asarray(connected_components(coo_array((np.ones(len(start)), (start, end)), (count, count)))[1])


def _areas(triangles: Floats) -> Floats:
    normal = area_normals(triangles)
    return np.sqrt(dot(normal, normal)) / 2
