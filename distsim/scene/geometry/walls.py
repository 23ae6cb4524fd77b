"""Where a wall is at a given time, and how far points are from it."""

from __future__ import annotations

import math

import numpy as np
from numpy.typing import ArrayLike

from distsim.errors import InputError
from distsim.scene import ConeWall, CylinderWall, DiskWall, PlaneWall, Scene, Wall
from distsim.scene.geometry.triangles import mesh_of
from distsim.scene.geometry.vectors import Distances, Floats, about_axis, dot
from distsim.scene.values import Vector
from distsim.shapes.rotations import apply


def stops(wall: Wall, time: float = 0.0, material: str | None = None) -> bool:
    """Whether the wall is there at this time, for this material. None stands for any material."""
    return wall.is_active(time) and (material is None or wall.acts_on is None or material in wall.acts_on)


def posed(wall: Wall, time: float, points: ArrayLike) -> Floats:
    """Where points (..., 3) of the wall as the scene gives it are at `time`."""
    if not _has_moved(wall, time):
        return np.asarray(points, np.float64)
    rotation, pivot = wall.pose(time)
    return apply(rotation, np.subtract(points, wall.pivot)) + pivot


def posed_direction(wall: Wall, time: float, directions: ArrayLike) -> Floats:
    """The same for normals and axes."""
    if not _has_moved(wall, time):
        return np.asarray(directions, np.float64)
    return apply(wall.pose(time)[0], directions)


def unposed(wall: Wall, time: float, points: Floats) -> Floats:
    """The inverse of `posed`."""
    if not _has_moved(wall, time):
        return points
    rotation, pivot = wall.pose(time)
    return apply(rotation.T, points - pivot) + wall.pivot


def wall_distance(
    wall: Wall, points: Floats, time: float = 0.0, material: str | None = None, reach: float = math.inf
) -> Distances:
    """How far the points are from a wall in its pose at `time`, and the directions away from it.

    The distance is negative behind a plane, and infinite if the wall does not stop the material then.
    It may also be infinite where it is beyond `reach`, which spares a mesh most of its search.
    Box and mesh walls need a compiler.
    """
    if not stops(wall, time, material):
        return np.full(len(points), math.inf), np.zeros((len(points), 3))
    distance, away = _distance(wall, unposed(wall, time, points), reach)
    return distance, posed_direction(wall, time, away)


def _has_moved(wall: Wall, time: float) -> bool:
    return wall.moves and time > wall.moving[0]


def _distance(wall: Wall, points: Floats, reach: float) -> Distances:
    if isinstance(wall, PlaneWall):
        normal = np.array(wall.normal)
        return dot(points - wall.point, normal), np.broadcast_to(normal, points.shape)
    if isinstance(wall, CylinderWall):
        return band_distance(points, wall.base, wall.axis, (wall.radius, wall.radius), wall.height)
    if isinstance(wall, ConeWall):
        return band_distance(points, wall.base, wall.axis, wall.radius, wall.height)
    if isinstance(wall, DiskWall):
        return band_distance(points, wall.centre, wall.axis, (wall.inner_radius, wall.radius), 0.0)
    return mesh_of(wall).tree.distance(points, reach)


def band_distance(
    points: Floats, base: Vector, axis: Vector, radii: tuple[float, float], height: float
) -> Distances:
    """To the surface between two circles: a tube, a cone, or with no height a ring."""
    along, across, outward = about_axis(points, base, axis)
    flare, sideways = radii[1] - radii[0], across - radii[0]
    part = np.clip((sideways * flare + along * height) / (flare * flare + height * height), 0.0, 1.0)
    sideways, beyond = sideways - part * flare, along - part * height
    distance = np.sqrt(sideways * sideways + beyond * beyond)
    away = outward * (sideways / np.maximum(across, 1e-100))[:, None] + beyond[:, None] * axis
    return distance, away / np.maximum(distance, 1e-100)[:, None]


def check_wall_ends(scene: Scene, radius: float) -> None:
    """Shaped bodies, which `radius` bounds, miss a wall's periodic images, so none may end near a face."""
    for index, wall in enumerate(scene.walls):
        if wall.shape == "plane" or not scene.domain.periodic:
            continue
        corners = wall.triangles().reshape(-1, 3)
        for axis, (low, high) in scene.domain.periodic.items():
            along = corners[:, "xyz".index(axis)]
            clearance = along.min() - low, high - along.max()
            if min(clearance) < radius and max(clearance) > -radius:
                raise InputError(
                    f'{scene.origin}: walls.{index} ("{wall.name}") ends near a face of '
                    f"domain.periodic.{axis}, where a shaped body that overhangs the face would miss it. "
                    f"Extend it by {radius:.3g} m or more beyond both faces, or keep it that far inside them."
                )
