"""Where a sphere may be put: a region in its own frame, less the walls."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from distsim.scene import BoxRegion, Domain, PlaneWall, Region, Wall
from distsim.scene.geometry import vectors
from distsim.scene.geometry.triangles import Mesh, mesh_from_bytes, mesh_of
from distsim.scene.geometry.vectors import ROUND_OFF, Distances, Floats, Mask, Spheres, dot, with_radius
from distsim.scene.geometry.walls import Solid, closed_walls, solids_among, wall_distance
from distsim.scene.regions import AnnulusRegion, ConeRegion, FaceRegion, MeshRegion
from distsim.scene.values import Vector

_VOLUME_SAMPLES = 100_000
_SAMPLES = 8000


@dataclass(frozen=True)
class HalfSpace:
    point: Floats
    normal: Floats

    def depth(self, points: Floats, reach: float) -> Distances:
        return dot(points - self.point, self.normal), np.broadcast_to(self.normal, points.shape)


@dataclass(frozen=True)
class ConeSide:
    """One side of an endless cone or cylinder."""

    base: Vector | Floats
    axis: Vector | Floats
    radius: float  # At the base.
    slope: float = 0.0
    side: int = 1  # 1 for the inside, -1 for the outside.

    def depth(self, points: Floats, reach: float) -> Distances:
        along, across, outward = vectors.about_axis(points, self.base, self.axis)
        scale = self.side / math.hypot(1, self.slope)
        inward = self.slope * np.array(self.axis) - outward / np.maximum(across, 1e-100)[:, None]
        return (self.radius + self.slope * along - across) * scale, inward * scale


@dataclass(frozen=True)
class MeshInside:
    """What a capped mesh encloses, or the cavity of one that is drawn with thick walls."""

    mesh: Mesh
    thick: bool | None = None  # None lets the volumes decide.

    def encloses(self, points: Floats) -> Mask:
        thick = self.mesh.is_thick if self.thick is None else self.thick
        return self.mesh.capped.in_cavity(points) if thick else self.mesh.capped.encloses(points)

    def depth(self, points: Floats, reach: float) -> Distances:
        return self.mesh.capped.signed_distance(points, reach, ~self.encloses(points))

    def contains(self, spheres: Spheres) -> Mask:
        """Without the slow search from the points outside."""
        inside = self.encloses(spheres[:, :3])
        radius = spheres[inside, 3]
        distance = self.mesh.capped.distance(spheres[inside, :3], radius.max(initial=0.0))[0]
        inside[inside] = distance >= radius * (1 - ROUND_OFF)
        return inside


# A surface that limits a region. Its `depth` is negative outside, and may be infinite beyond `reach`.
Boundary = HalfSpace | ConeSide | MeshInside


@dataclass(frozen=True)
class Space:
    """A box, or the cylinder inscribed in it along its third axis. Boundaries cut other shapes from those."""

    centre: Floats
    axes: Floats  # Unit vectors, as rows.
    half: Floats  # Half the length along each.
    round: bool = False
    boundaries: tuple[Boundary, ...] = ()
    planar: bool = False  # Its second axis then has no length, and its volume is an area.
    periodic: Mask = field(default_factory=lambda: np.zeros(3, np.bool_))  # Its axes that span a period.
    domain: Domain = field(default_factory=Domain)  # Spheres are wrapped into it before they meet walls.
    walls: tuple[Wall, ...] = ()
    solids: tuple[Solid, ...] = ()  # The closed ones among `walls`.

    @staticmethod
    def of(region: Region | FaceRegion, across: int | None = None) -> Space:
        """In a planar scene, `across` is the axis normal to the plane."""
        if isinstance(region, BoxRegion):
            space = Space.between(np.array(region.min), np.array(region.max))
        elif isinstance(region, FaceRegion):  # The thin box round it.
            axes = frame_about((face := region.face()).normal)
            local = dot(face.triangles.reshape(-1, 1, 3), axes)
            low, high = local.min(axis=0), local.max(axis=0)
            space = Space(dot(axes.T, (low + high) / 2), axes, np.maximum((high - low) / 2, face.depth))
        elif isinstance(region, MeshRegion):
            corners = region.triangles()
            space = Space.between(corners.min(axis=(0, 1)), corners.max(axis=(0, 1)))
            space = replace(space, boundaries=(MeshInside(mesh_from_bytes(corners.tobytes()), region.thick),))
        else:
            axis, radius = np.array(region.axis), np.max(region.radius)
            half = np.array([radius, radius, region.height / 2])
            space = Space(
                region.base + axis * half[2], frame_about(axis), half, True, _round_boundaries(region)
            )
        return space if across is None else space._section(across)

    @staticmethod
    def between(low: Floats, high: Floats) -> Space:
        return Space((low + high) / 2, np.eye(3), (high - low) / 2)

    @staticmethod
    def for_fill(region: Region, walls: Sequence[Wall], domain: Domain) -> Space:
        """Where the region spans a period, it becomes that period, and spheres may cross its faces."""
        space = Space.of(region, domain.across)
        for wall in walls:
            if isinstance(wall, PlaneWall):
                space = space._cut(wall)
        centre, half, periodic = space.centre.copy(), space.half.copy(), np.zeros(3, np.bool_)
        for k, axis in np.argwhere(np.abs(space.axes) == 1):
            period = domain.period[axis]
            if period and 2 * half[k] >= period * (1 - ROUND_OFF) and (k == 2 or not space.round):
                centre[axis], half[k], periodic[k] = domain.origin[axis] + period / 2, period / 2, True
        space = replace(space, centre=centre, half=half, periodic=periodic, domain=domain, walls=tuple(walls))
        solids = solids_among(walls, space.allowed_points(), domain) if closed_walls(walls) else ()
        return replace(space, solids=solids)

    def lengths_over_period(self) -> dict[str, float]:
        """Its length along each periodic axis where it is longer than the period, and so meets itself."""
        parts = np.abs(self.axes.T) * self.half
        lengths = 2 * (np.hypot(parts[:, 0], parts[:, 1]) + parts[:, 2] if self.round else parts.sum(axis=1))
        axes = zip("xyz", lengths.tolist(), self.domain.period, strict=True)
        return {name: length for name, length, period in axes if 0 < period * (1 + ROUND_OFF) < length}

    @cached_property
    def volume(self) -> float:
        around = math.prod(self.half.tolist()) * (2 * math.pi if self.round else 8)
        if self.planar:
            around = 4 * float(self.half[0] * self.half[2])
        if not self.boundaries:
            return around
        return around * float(self.within_boundaries(with_radius(self.sample(_VOLUME_SAMPLES), 0.0)).mean())

    def sample(self, count: int = _SAMPLES, radius: float = 0.0) -> Floats:
        """Up to `count` centres, spread evenly through the box or cylinder."""
        unit = 2 * vectors.even_points(count) - 1
        if self.round:
            unit = unit[unit[:, 0] * unit[:, 0] + unit[:, 1] * unit[:, 1] <= 1]
        return self.to_world(unit * self.centre_range(radius))

    def allowed_points(self) -> Floats:
        """A sample of the points that it allows, wrapped."""
        points = self.sample()
        return vectors.wrapped(points[self.allows(with_radius(points, 0.0))], self.domain)

    def allows(self, spheres: Spheres, time: float = 0.0, material: str | None = None) -> Mask:
        """Which spheres, all in the box or cylinder, are within the boundaries and clear of the walls."""
        allowed = self.within_boundaries(spheres)
        centres, radii = vectors.wrapped(spheres[:, :3], self.domain), spheres[:, 3]
        reach, least = radii.max(initial=0.0), radii * (1 - ROUND_OFF)
        for wall in self.walls:
            allowed &= wall_distance(wall, centres, time, material, reach, self.domain)[0] >= least
        for solid in self.solids:
            allowed[allowed] = ~solid.contains(centres[allowed], time, material)
        return allowed

    def within_boundaries(self, spheres: Spheres) -> Mask:
        inside = np.ones(len(spheres), np.bool_)
        for boundary in self.boundaries:
            if isinstance(boundary, MeshInside):
                inside &= boundary.contains(spheres)
            else:
                inside &= boundary.depth(spheres[:, :3], math.inf)[0] >= spheres[:, 3] * (1 - ROUND_OFF)
        return inside

    def clearances(self, points: Floats, reach: float) -> Iterator[Distances]:
        """From each wall and boundary at time 0: negative on the wrong side, maybe infinite past `reach`."""
        centres = vectors.wrapped(points, self.domain)
        solids = {solid.wall.name: solid for solid in self.solids}
        for wall in self.walls:
            if solid := solids.get(wall.name):
                yield mesh_of(solid.wall).tree.signed_distance(centres, reach, solid.contains(centres))
            else:
                yield wall_distance(wall, centres, reach=reach, domain=self.domain)
        yield from (boundary.depth(points, reach) for boundary in self.boundaries)

    def without_periods(self) -> Space:
        """With faces across the periodic axes too."""
        return replace(self, periodic=np.zeros(3, np.bool_))

    def bounds(self) -> tuple[Floats, Floats]:
        reach = dot(np.abs(self.axes.T), self.half)
        return self.centre - reach, self.centre + reach

    def span(self, direction: Floats) -> tuple[float, float]:
        """The least and the most that the box or cylinder reaches along a unit vector."""
        x, y, z = (np.abs(dot(self.axes, direction)) * self.half).tolist()
        middle, reach = float(dot(self.centre, direction)), (math.hypot(x, y) if self.round else x + y) + z
        return middle - reach, middle + reach

    def section(self, normal: Floats) -> float:
        """The area that a plane through its centre cuts, to a few percent. In a planar scene, a length."""
        (low, high), points = self.span(normal), self.sample()
        heights = dot(points[self.within_boundaries(with_radius(points, 0.0))], normal)
        slab = (high - low) / 5
        return self.volume * float(np.mean(np.abs(heights - (low + high) / 2) < slab / 2)) / slab

    def centre_range(self, radius: float | Floats) -> Floats:
        """How far from the middle the centre of a sphere may be, along each axis."""
        return np.asarray(np.maximum(self.half - np.asarray(radius)[..., None] * ~self.periodic, 0.0))

    def to_world(self, local: Floats) -> Floats:
        return np.stack([self.centre[k] + dot(local, self.axes[:, k]) for k in range(3)], axis=1)

    def to_local(self, points: Floats) -> Floats:
        offset = points - self.centre
        return np.stack([dot(offset, axis) for axis in self.axes], axis=1)

    def confine(self, local: Floats, radius: float | Floats) -> Floats:
        """The nearest local positions at which the spheres are wholly in the box or cylinder."""
        limit = self.centre_range(radius)
        inside = np.where(self.periodic, local, np.clip(local, -limit, limit))
        if self.round:
            across = np.sqrt(local[:, 0] * local[:, 0] + local[:, 1] * local[:, 1])
            scale = np.divide(limit[..., 0], across, out=np.ones(len(local)), where=across > limit[..., 0])
            inside[:, :2] = local[:, :2] * scale[:, None]
        return inside

    def nearest(self, points: Floats, radius: float | Floats = 0.0) -> Floats:
        """As `confine`, in the world's frame."""
        return self.to_world(self.confine(self.to_local(points), radius))

    def _section(self, across: int) -> Space:
        """Where the plane through the origin cuts it."""
        low, high = self.bounds()
        low[across] = high[across] = 0.0
        level, up = (axis for axis in range(3) if axis != across)
        order, boundaries, axis = [level, across, up], self.boundaries, self.axes[2]
        if self.round:
            normals = () if abs(axis[across]) == 1 else (axis, -axis)  # Ends along the plane do not count.
            ends = (HalfSpace(self.centre - inward * self.half[2], inward) for inward in normals)
            boundaries = (ConeSide(self.centre, axis, self.half[0]), *ends, *boundaries)
        half = (high - low)[order] / 2
        return Space((low + high) / 2, np.eye(3)[order], half, boundaries=boundaries, planar=True)

    def _cut(self, wall: PlaneWall) -> Space:
        """Less what lies behind the wall, if that is parallel to one of its flat faces."""
        normal = np.array(wall.normal)
        depth = float(dot(wall.point - self.centre, normal))
        for k in (2,) if self.round else (0, 1, 2):
            if np.abs(np.cross(self.axes[k], normal)).max() < 1e-14 and depth > -self.half[k]:
                half = self.half.copy()
                half[k] = max((half[k] - depth) / 2, 0.0)
                return replace(self, centre=self.centre + normal * (self.half[k] - half[k]), half=half)
        return self


def _round_boundaries(region: Region) -> tuple[Boundary, ...]:
    if isinstance(region, AnnulusRegion):
        return (ConeSide(region.base, region.axis, region.inner_radius, side=-1),)
    if isinstance(region, ConeRegion):
        base, top = region.radius
        return (ConeSide(region.base, region.axis, base, (top - base) / region.height),)
    return ()


def frame_about(axis: Floats) -> Floats:
    seed = np.eye(3)[np.argmin(np.abs(axis))]
    first = seed - axis * dot(seed, axis)
    first /= np.sqrt(dot(first, first))
    return np.array([first, np.cross(axis, first), axis])
