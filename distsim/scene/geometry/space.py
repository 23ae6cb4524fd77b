"""Where a sphere may be: regions in their own frames."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from distsim.scene import BoxRegion, Domain, PlaneWall, Region, Wall
from distsim.scene.geometry.images import Images
from distsim.scene.geometry.interiors import Interior, Within, interior_of, round_limits
from distsim.scene.geometry.solids import Solid, closed_walls, solids_among
from distsim.scene.geometry.vectors import ROUND_OFF, Floats, Spheres, dot, even_points
from distsim.scene.geometry.walls import clear_of_walls, wall_distance
from distsim.scene.regions import MeshRegion

__all__ = ["ROUND_OFF", "Floats", "Space", "Spheres", "clear_of_walls", "dot", "wall_distance"]

_VOLUME_SAMPLES = 100_000
_SIDE_SAMPLES = 8000


@dataclass(frozen=True)
class Space:
    """A box, or the cylinder inscribed in it along its third axis; for other shapes, one around them."""

    centre: Floats
    axes: Floats  # Unit vectors, as rows.
    half: Floats  # Half the length along each.
    round: bool
    interior: Interior | None = None  # The shape within.
    walls: tuple[Wall, ...] = ()  # For `admitted` to avoid, as they are at the start.
    wraps: NDArray[np.bool_] = field(default_factory=lambda: np.zeros(3, np.bool_))  # Axes with no faces.
    images: Images = field(default_factory=Images)  # Walls are met between the periodic faces.
    flat: bool = False  # In a planar scene: its second axis has no length, and its volume is an area.
    solids: tuple[Solid, ...] = ()  # Those of `walls` that may shut a sphere in.

    @staticmethod
    def of(region: Region, walls: Sequence[Wall] = (), across: int | None = None) -> Space:
        """The region, less what lies behind plane walls that are parallel to its flat faces."""
        if isinstance(region, BoxRegion):
            space = Space.between(np.array(region.min), np.array(region.max))
        elif isinstance(region, MeshRegion):
            corners = region.triangles()
            space = Space.between(corners.min(axis=(0, 1)), corners.max(axis=(0, 1)))
        else:
            axis, radius = np.array(region.axis), np.max(region.radius)
            half = np.array([radius, radius, region.height / 2])
            space = Space(region.base + axis * half[2], _frame(axis), half, round=True)
        space = replace(space, interior=interior_of(region))
        if across is not None:
            space = space._section(across)
        for wall in walls:
            if isinstance(wall, PlaneWall):
                space = space._cut(wall)
        return space

    @staticmethod
    def between(low: Floats, high: Floats) -> Space:
        return Space((low + high) / 2, np.eye(3), (high - low) / 2, round=False)

    @staticmethod
    def for_fill(region: Region, walls: Sequence[Wall], domain: Domain) -> Space:
        """Where the region spans a period, it becomes that period, and spheres may cross its faces."""
        space = Space.of(region, walls, domain.across)
        centre, half, wraps = space.centre.copy(), space.half.copy(), np.zeros(3, np.bool_)
        for k, axis in np.argwhere(np.abs(space.axes) == 1):
            period = domain.period[axis]
            if period and 2 * half[k] >= period * (1 - ROUND_OFF) and (k == 2 or not space.round):
                centre[axis], half[k], wraps[k] = domain.origin[axis] + period / 2, period / 2, True
        images = Images(domain.origin, domain.period)
        space = replace(space, centre=centre, half=half, wraps=wraps, walls=tuple(walls), images=images)
        if not closed_walls(walls):
            return space
        return replace(space, solids=solids_among(walls, space.open_places(_SIDE_SAMPLES), domain))

    def laps(self) -> dict[str, float]:
        """Its length along each periodic axis where it is longer than the period, and so meets itself."""
        lengths = {}
        for name, parts, period in zip(
            "xyz", np.abs(self.axes.T) * self.half, self.images.period, strict=True
        ):
            length = 2 * float(np.hypot(*parts[:2]) + parts[2] if self.round else parts.sum())
            if 0 < period * (1 + ROUND_OFF) < length:
                lengths[name] = length
        return lengths

    @cached_property
    def volume(self) -> float:
        around = math.prod(self.half.tolist()) * (2 * math.pi if self.round else 8)
        if self.flat:
            around = 4 * float(self.half[0] * self.half[2])
        if self.interior is None:
            return around
        return around * float(self.interior.encloses(self.sample(_VOLUME_SAMPLES)).mean())

    def sample(self, count: int, radius: float = 0.0) -> Floats:
        """Up to `count` evenly spread centres. They take no account of the interior."""
        unit = 2 * even_points(count) - 1
        if self.round:
            unit = unit[unit[:, 0] * unit[:, 0] + unit[:, 1] * unit[:, 1] <= 1]
        return self.to_world(unit * self.room(radius))

    def open_places(self, count: int) -> Floats:
        """Those of `count` evenly spread points that are admitted."""
        points = self.sample(count)
        return self.images.wrap(points[self.admitted(np.column_stack([points, np.zeros(len(points))]))])

    def admitted(self, spheres: Spheres) -> NDArray[np.intp]:
        """The rows of the spheres, all within the box or cylinder, that the walls and the shape let be."""
        wrapped = self.images.wrap(spheres)
        rows = np.flatnonzero(clear_of_walls(self.walls, wrapped))
        for solid in self.solids:
            rows = rows[~solid.buries(wrapped[rows, :3])]
        return rows if self.interior is None else rows[self.interior.holds(spheres.take(rows, axis=0))]

    def walled(self) -> Space:
        """With faces across the periodic axes too."""
        return replace(self, wraps=np.zeros(3, np.bool_))

    def bounds(self) -> tuple[Floats, Floats]:
        reach = dot(np.abs(self.axes.T), self.half)
        return self.centre - reach, self.centre + reach

    def room(self, radius: float | Floats) -> Floats:
        """Half the lengths of the space that the centre of a sphere has."""
        room: Floats = np.maximum(self.half - np.asarray(radius)[..., None] * ~self.wraps, 0.0)
        return room

    def to_world(self, local: Floats) -> Floats:
        return np.stack([self.centre[k] + dot(local, self.axes[:, k]) for k in range(3)], axis=1)

    def to_local(self, points: Floats) -> Floats:
        offset = points - self.centre
        return np.stack([dot(offset, axis) for axis in self.axes], axis=1)

    def confine(self, local: Floats, radius: float | Floats) -> Floats:
        """The nearest local positions at which the spheres are wholly inside."""
        room = self.room(radius)
        inside = np.where(self.wraps, local, np.clip(local, -room, room))
        if self.round:
            across = np.sqrt(local[:, 0] * local[:, 0] + local[:, 1] * local[:, 1])
            scale = np.divide(room[..., 0], across, out=np.ones(len(local)), where=across > room[..., 0])
            inside[:, :2] = local[:, :2] * scale[:, None]
        return inside

    @property
    def dimensions(self) -> int:
        return 3 - self.flat

    def _section(self, across: int) -> Space:
        """Where the plane through the origin cuts it."""
        low, high = self.bounds()
        low[across] = high[across] = 0.0
        level, up = (axis for axis in range(3) if axis != across)
        order, interior = [level, across, up], self.interior
        if self.round:
            limits = round_limits(self.centre, self.axes[2], self.half[0], self.half[2], across)
            interior = Within((*limits, *filter(None, [interior])))
        return Space((low + high) / 2, np.eye(3)[order], (high - low)[order] / 2, False, interior, flat=True)

    def _cut(self, wall: PlaneWall) -> Space:
        normal = np.array(wall.normal)
        depth = float(dot(wall.point - self.centre, normal))
        for k in (2,) if self.round else (0, 1, 2):
            if np.abs(np.cross(self.axes[k], normal)).max() < 1e-14 and depth > -self.half[k]:
                half = self.half.copy()
                half[k] = max((half[k] - depth) / 2, 0.0)
                return replace(self, centre=self.centre + normal * (self.half[k] - half[k]), half=half)
        return self


def _frame(axis: Floats) -> Floats:
    seed = np.eye(3)[np.argmin(np.abs(axis))]
    first = seed - axis * dot(seed, axis)
    first /= np.sqrt(dot(first, first))
    return np.array([first, np.cross(axis, first), axis])
