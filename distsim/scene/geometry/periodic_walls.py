"""Walls across periodic faces. Only a mesh that is one period of a longer shape is continued beyond them."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from distsim.scene import Domain, MeshWall, Scene, Wall
from distsim.scene.geometry.triangles import Mesh, mesh_of
from distsim.scene.geometry.vectors import Floats, Ints

_SLACK = 1e-3  # periods


class Continued(NamedTuple):
    """A mesh, and after it its copies up to half a period beyond the faces."""

    mesh: Mesh
    triangles: Floats
    sources: Ints  # The triangle that each is, or is a copy of.
    axes: tuple[int, ...]


def continued(wall: Wall, domain: Domain) -> Continued | None:
    """None unless it varies along an axis, and goes on at each face as it begins at the other."""
    if not (isinstance(wall, MeshWall) and domain.periodic):
        return None
    return _continued(wall, tuple(("xyz".index(axis), *faces) for axis, faces in domain.periodic.items()))


@lru_cache(maxsize=8)
def _continued(wall: MeshWall, periods: tuple[tuple[int, float, float], ...]) -> Continued | None:
    own = wall.triangles()
    triangles, sources, axes = own, np.arange(len(own)), []
    for axis, low, high in periods:
        slack = _SLACK * (high - low)
        spans = own[..., axis].min() < low + slack and own[..., axis].max() > high - slack
        if not spans or _moves_along(wall, axis) or not _varies_along(own, axis, low + slack, high - slack):
            continue
        corners = _cut_corners(_copies(own, axis, low, high)[0], axis, low, high)
        within = corners[(corners[:, axis] > low - slack) & (corners[:, axis] < high + slack)]
        if (mesh_of(wall).tree.distance(within, 2 * slack)[0] <= 2 * slack).all():
            copies, rows = _copies(triangles, axis, low, high)
            triangles, sources = np.concatenate([triangles, copies]), np.concatenate([sources, sources[rows]])
            axes.append(axis)
    return Continued(Mesh(triangles), triangles, sources, tuple(axes)) if axes else None


def _copies(triangles: Floats, axis: int, low: float, high: float) -> tuple[Floats, Ints]:
    """Of each half of the period, beyond the face of the other half; and the rows that they copy."""
    first, last, middle = triangles[..., axis].min(axis=1), triangles[..., axis].max(axis=1), (low + high) / 2
    up, down = (
        np.flatnonzero((last > start) & (first < end)) for start, end in ((low, middle), (middle, high))
    )
    shift = (high - low) * np.eye(3)[axis]
    return np.concatenate([triangles[up] + shift, triangles[down] - shift]), np.concatenate([up, down])


def _cut_corners(triangles: Floats, axis: int, low: float, high: float) -> Floats:
    """Their corners, and the points where their edges cross the faces."""
    starts, ends = triangles.reshape(-1, 3), np.roll(triangles, 1, axis=1).reshape(-1, 3)
    corners = [starts]
    for face in (low, high):
        before, after = starts[:, axis] - face, ends[:, axis] - face
        cut = before * after < 0
        corners.append(starts[cut] + (ends - starts)[cut] * (before[cut] / (before - after)[cut])[:, None])
    return np.concatenate(corners)


def varies_along_periods(scene: Scene) -> bool:
    """Whether a body beyond a periodic face may see some wall out of place: see `local_point` in walls.h."""
    return any(
        _varies_along(wall.triangles(), "xyz".index(axis), *faces) or _moves_along(wall, "xyz".index(axis))
        for wall in scene.walls
        if wall.shape != "plane"
        for axis, faces in scene.domain.periodic.items()
    )


def _varies_along(triangles: Floats, axis: int, low: float, high: float) -> bool:
    places = triangles[..., axis]
    inside = triangles[(places.max(axis=1) > low) & (places.min(axis=1) < high)]
    normals = np.cross(inside[:, 1] - inside[:, 0], inside[:, 2] - inside[:, 0])
    tilted = (np.abs(normals[:, axis]) > 1e-9 * np.linalg.norm(normals, axis=1)).any()
    return bool(tilted or ((low < inside[..., axis]) & (inside[..., axis] < high)).any())


def _moves_along(wall: Wall, axis: int) -> bool:
    return bool(wall.force and wall.force[axis]) or any(
        leg.velocity[axis] or np.delete(leg.spin, axis).any() or (leg.curve and leg.curve.top_velocity[axis])
        for leg in wall.legs
    )
