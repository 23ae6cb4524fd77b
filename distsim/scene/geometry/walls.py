"""Where a wall is at a given time, how far points are from it, and which are in its solid material.

A closed surface does not say which side is solid: a drum and a roller may be the same file. So the bodies'
side is taken to be the one where most of them are. A point's *nesting* counts the closed surfaces around it.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from distsim.errors import InputError
from distsim.scene import BoxWall, ConeWall, CylinderWall, DiskWall, Domain, MeshWall, PlaneWall, Scene, Wall
from distsim.scene.geometry.periodic_walls import continued
from distsim.scene.geometry.triangles import mesh_of
from distsim.scene.geometry.vectors import Distances, Floats, Ints, Mask, about_axis, dot
from distsim.scene.values import Vector
from distsim.shapes.rotations import apply

_PROTRUDING = 0.01  # Of a vessel's size: a baffle or a shaft may end this far outside it.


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


def _unposed(wall: Wall, time: float, points: Floats) -> Floats:
    """The inverse of `posed`."""
    if not _has_moved(wall, time):
        return points
    rotation, pivot = wall.pose(time)
    return apply(rotation.T, points - pivot) + wall.pivot


def wall_distance(
    wall: Wall,
    points: Floats,
    time: float = 0.0,
    material: str | None = None,
    reach: float = math.inf,
    domain: Domain | None = None,
) -> Distances:
    """How far the points are from a wall in its pose at `time`, and the directions away from it.

    The distance is negative behind a plane, and infinite if the wall does not stop the material then.
    It may also be infinite where it is beyond `reach`, which spares a mesh most of its search.
    Box and mesh walls need a compiler. With a `domain`, a mesh may be continued beyond its periodic faces.
    """
    if not stops(wall, time, material):
        return np.full(len(points), math.inf), np.zeros((len(points), 3))
    points, longer = _unposed(wall, time, points), domain and continued(wall, domain)
    distance, away = longer.mesh.tree.distance(points, reach) if longer else _distance(wall, points, reach)
    return distance, posed_direction(wall, time, away)


def _has_moved(wall: Wall, time: float) -> bool:
    return any(wall.travel) or any(time > leg.start for leg in wall.legs)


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
        longer = continued(wall, scene.domain)
        corners = (longer.triangles if longer else wall.triangles()).reshape(-1, 3)
        for axis, (low, high) in scene.domain.periodic.items():
            along = corners[:, "xyz".index(axis)]
            clearance = along.min() - low, high - along.max()
            if min(clearance) < radius and max(clearance) > -radius:
                raise InputError(
                    f'{scene.origin}: walls.{index} ("{wall.name}") ends near a face of '
                    f"domain.periodic.{axis}, where a shaped body that overhangs the face would miss it. "
                    f"Extend it by {radius:.3g} m or more beyond both faces, or keep it that far inside them."
                )


@dataclass(frozen=True)
class Solid:
    wall: BoxWall | MeshWall
    bed_nesting: int

    def contains(self, points: Floats, time: float = 0.0, material: str | None = None) -> Mask:
        if not stops(self.wall, time, material):
            return np.zeros(len(points), np.bool_)
        nestings = nesting(self.wall, points, time)
        return np.asarray((nestings > 0) & (nestings != self.bed_nesting))


def closed_walls(walls: Sequence[Wall]) -> list[BoxWall | MeshWall]:
    return [wall for wall in walls if isinstance(wall, BoxWall | MeshWall) and mesh_of(wall).closed_surfaces]


def nesting(wall: BoxWall | MeshWall, points: Floats, time: float = 0.0) -> Ints:
    points, counts = _unposed(wall, time, points), np.zeros(len(points), np.int64)
    for surface in mesh_of(wall).closed_surfaces:
        rows = np.flatnonzero(((points > surface.low) & (points < surface.high)).all(axis=1))
        counts[rows] += surface.encloses(points[rows])
    return counts


def count_nestings(nestings: Ints) -> Ints:
    """How many are 0, 1, 2, and more."""
    return np.bincount(np.minimum(nestings, 3), minlength=4)


def solids_among(walls: Sequence[Wall], points: Floats, domain: Domain) -> tuple[Solid, ...]:
    """The closed walls, each with the side that most of the points are on.

    Points inside a separate closed wall are not counted: the two may be vessels side by side.
    """
    closed = closed_walls(walls)
    nestings = np.array([nesting(wall, points) for wall in closed], np.int64)
    inside, solids = nestings > 0, []
    for wall, own in zip(closed, nestings, strict=True):
        separate = ~inside[:, own > 0].any(axis=1)
        counts = count_nestings(own[~inside[separate].any(axis=0)])
        solids.append(Solid(wall, bed_nesting(wall, counts, walls, domain)))
    return tuple(solids)


def bed_nesting(wall: BoxWall | MeshWall, counts: Ints, walls: Sequence[Wall], domain: Domain) -> int:
    """`counts` is from `count_nestings`."""
    if counts.argmax() or not counts[1:].any():
        return int(counts.argmax())
    if mesh_of(wall).is_thick:
        return 2 if counts[2] > counts[1] else 0  # A sealed cavity is never solid.
    return int(counts[1:].argmax()) + 1 if is_outermost(wall, walls, domain) else 0


def is_outermost(wall: BoxWall | MeshWall, walls: Sequence[Wall], domain: Domain) -> bool:
    """Whether nothing could hold bodies outside it, so that they are not meant to be there."""
    if domain.periodic or any(isinstance(other, PlaneWall) for other in walls):
        return False
    boxes = np.array([(surface.low, surface.high) for surface in mesh_of(wall).closed_surfaces])
    low, high = boxes.min(axis=(0, 1)), boxes.max(axis=(0, 1))
    reach = (0.5 + _PROTRUDING) * (high - low)
    return all((np.abs(other.triangles() - (low + high) / 2) <= reach).all() for other in walls)
