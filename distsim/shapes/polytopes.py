"""Convex solids with flat faces."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from distsim.shapes.rotations import Floats, apply

# Of the size: triangles this near one plane are one face, even after rounding to single precision.
_FLATNESS = (1e-6, 1e-5, 1e-9)
_BOX_FACES = ((0, 1, 3, 2), (4, 6, 7, 5), (0, 4, 5, 1), (2, 3, 7, 6), (0, 2, 6, 4), (1, 5, 7, 3))


class NoSolid(ValueError):
    """The geometry does not enclose a volume. The message is a clause that says why."""


@dataclass(frozen=True, eq=False)
class Polytope:
    vertices: Floats  # (n, 3)
    planes: Floats  # (faces, 4): outward unit normal and offset
    faces: Sequence[Sequence[int]]  # Vertices, anticlockwise from outside.

    @staticmethod
    def box(half: Floats) -> Polytope:
        vertices = np.array(list(itertools.product((-1.0, 1.0), repeat=3))) * half
        normals = np.repeat(np.eye(3), 2, axis=0) * np.tile([-1.0, 1.0], 3)[:, None] + 0.0
        return Polytope(vertices, np.column_stack([normals, np.repeat(half, 2)]), _BOX_FACES)

    @staticmethod
    def around(points: Floats) -> Polytope:
        """The convex hull."""
        if len(points) < 4:
            raise NoSolid("fewer than four points have no volume")
        centred = points - points.mean(axis=0)
        extents = np.linalg.svd(centred, compute_uv=False)
        if extents[2] <= 100 * _FLATNESS[0] * extents[0]:
            raise NoSolid("the points lie in one plane, so the shape has no volume")
        for flatness in _FLATNESS:
            if (polytope := _hull(points, centred / np.abs(centred).max(), flatness)) is not None:
                return polytope
        raise NoSolid("the points are too nearly in one plane to tell the faces apart")

    def shifted(self, offset: Floats) -> Polytope:
        normals = self.planes[:, :3]
        planes = np.column_stack([normals, self.planes[:, 3] + apply(normals, offset)])
        return replace(self, vertices=self.vertices + offset, planes=planes)

    def scaled(self, factor: float) -> Polytope:
        return replace(self, vertices=self.vertices * factor, planes=self.planes * [1, 1, 1, factor])

    def edges(self) -> list[tuple[int, int, int, int]]:
        """Each once: two vertices, the face that runs from the first to the second, and the other face."""
        face_of = _directed_edges(self.faces)
        return [(a, b, face, face_of[b, a]) for (a, b), face in face_of.items() if a < b]

    def triangles(self) -> Floats:
        fans = [(face[0], b, c) for face in self.faces for b, c in itertools.pairwise(face[1:])]
        return self.vertices.take(fans, axis=0)


def _directed_edges(faces: Sequence[Sequence[int]]) -> dict[tuple[int, int], int]:
    return {ends: index for index, face in enumerate(faces) for ends in itertools.pairwise([*face, face[0]])}


def _hull(points: Floats, unit_points: Floats, flatness: float) -> Polytope | None:
    """None unless the merged faces close up."""
    from scipy.spatial import ConvexHull, QhullError

    try:
        hull = ConvexHull(unit_points, qhull_options=f"C-{flatness:.12f}")
    except QhullError:
        return None
    # The triangles of one merged face have the very same equation.
    equations, group = np.unique(hull.equations, axis=0, return_inverse=True)
    kept = np.unique(hull.simplices)
    vertices, triangles, normals = points[kept], np.searchsorted(kept, hull.simplices), equations[:, :3]
    faces = [_face(vertices, triangles[group.ravel() == k], normal) for k, normal in enumerate(normals)]
    edges = _directed_edges(faces)
    if len(edges) != sum(map(len, faces)) or any((b, a) not in edges for a, b in edges):
        return None
    return Polytope(vertices, np.column_stack([normals, apply(normals, vertices).max(axis=0)]), faces)


def _face(vertices: Floats, triangles: NDArray[np.intp], normal: Floats) -> list[int]:
    """The vertices of coplanar triangles, anticlockwise about the normal."""
    members = np.unique(triangles)
    offsets = vertices[members] - vertices[members].mean(axis=0)
    along, across = apply(np.array([offsets[0], np.cross(normal, offsets[0])]), offsets).T
    return [int(vertex) for vertex in members[np.argsort(np.arctan2(across, along), kind="stable")]]
