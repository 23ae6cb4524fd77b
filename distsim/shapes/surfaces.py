"""Closed surfaces of triangles."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from distsim.shapes.moments import Moments
from distsim.shapes.polytopes import NoSolid
from distsim.shapes.rotations import Floats, apply

_WELD = 1e-9  # Of the size: nearer corners are one.


def weld_closed_surface(triangles: Floats) -> tuple[Floats, NDArray[np.int64]]:
    """Vertices, and faces that run anticlockwise from outside. Raises NoSolid unless it encloses a volume."""
    corners = triangles.reshape(-1, 3)
    size = float(np.ptp(corners, axis=0).max())
    cells = np.rint((corners - corners[0]) / (_WELD * size)).astype(np.int64)
    _, firsts, faces = np.unique(cells, axis=0, return_index=True, return_inverse=True)
    vertices, faces = corners[firsts], faces.reshape(-1, 3)
    starts, ends = faces.ravel(), np.roll(faces, -1, axis=1).ravel()
    keys, edge = np.unique(
        np.minimum(starts, ends) * len(vertices) + np.maximum(starts, ends), return_inverse=True
    )
    if (unpaired := np.bincount(edge, starts != ends) % 2 == 1).any():
        x, y, z = vertices[keys[unpaired][0] // len(vertices)]
        raise NoSolid(f"the surface is open near ({x:g}, {y:g}, {z:g}) m, so it has no volume")
    if np.bincount(edge, np.sign(ends - starts)).any():
        raise NoSolid("some of its triangles face inwards and some outwards")
    volume = Moments.inside(vertices[faces]).volume
    if abs(volume) < _WELD * size**3:
        raise NoSolid("the surface is flat, so it has no volume")
    return vertices, faces if volume > 0 else faces[:, ::-1].copy()


def hull_corners(points: Floats, most: int) -> Floats:
    """The corners of the hull, or that many of them: each next one lies farthest outside those before."""
    from scipy.spatial import ConvexHull

    corners: NDArray[np.int64] = np.sort(ConvexHull(points).vertices)
    points = points[corners]
    if len(points) <= most:
        return points
    offsets, chosen = points - points[0], [0]
    for _ in range(3):
        chosen.append(int((offsets**2).sum(axis=1).argmax()))
        along = offsets[chosen[-1]]
        offsets = offsets - (offsets * along).sum(axis=1, keepdims=True) * along / (along**2).sum()
    heights, above = np.zeros(len(points)), np.zeros((len(points), 4))  # The face that each is highest above.
    stale = np.arange(len(points))
    while len(chosen) < most:
        planes = ConvexHull(points[chosen]).equations
        every = apply(planes[:, :3], points[stale]) + planes[:, 3]
        heights[stale], above[stale] = every.max(axis=1), planes[every.argmax(axis=1)]
        chosen.append(int(heights.argmax()))
        stale = np.flatnonzero(apply(above[:, :3], points[chosen[-1]]) + above[:, 3] > 0)
    return points[sorted(set(chosen))]
