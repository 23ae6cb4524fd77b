"""A frame made ready for measuring: turned so that +z is up, with its grains and its vessel found.

A measurement works in these upright axes, and uses `bed.vertical` to convert what the user gives or sees.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from distsim.analysis.arrays import Floats, Indices, Mask
from distsim.analysis.convex import Convex
from distsim.analysis.frame import Contacts, Frame
from distsim.analysis.grains import body_limits, gravity, in_main_bed, is_grain, typical_diameter
from distsim.analysis.neighbours import with_images
from distsim.analysis.regions import Box, Region, bounding_box, corners, reaching
from distsim.analysis.vertical import Vertical, vertical_of
from distsim.analysis.vessel.walls import Vessel, find_vessel
from distsim.errors import InputError
from distsim.scene.domain import wrap
from distsim.shapes.parts import sphere
from distsim.shapes.rotations import multiply


@dataclass(frozen=True, eq=False)
class Bodies:
    """Rows of a frame, each at its own place or at that of a periodic image."""

    frame: Frame
    rows: Indices
    position: Floats

    @cached_property
    def radius(self) -> Floats:
        return self.frame.radius[self.rows]

    def take(self, kept: Indices | Mask) -> Bodies:
        return Bodies(self.frame, self.rows[kept], self.position[kept])

    def pieces(self) -> tuple[Convex, ...]:
        """The convex parts of all of them."""
        frame = self.frame
        return tuple(
            Convex(part.scaled(frame.radius[row]).placed(centre, frame.orientation[row]))
            for row, centre in zip(self.rows, self.position, strict=True)
            for part in (frame.shape_table.parts[frame.shape[row]] if frame.shape[row] else [sphere(1)])
        )

    def by_shape(self) -> tuple[Bodies, Bodies]:
        """The spheres, and the others."""
        if not self.frame.has_shapes:
            return self, self.take(np.zeros(0, np.intp))
        is_sphere = self.frame.shape[self.rows] == 0
        return self.take(is_sphere), self.take(~is_sphere)


class UprightBed:
    """All attributes are in upright axes, except the scene that `frame` and `grains` refer to."""

    def __init__(self, frame: Frame, up: str | None = None, region: Region | None = None) -> None:
        self.vertical = vertical_of(frame, up, region)
        self.frame = _in_upright_axes(frame, self.vertical)
        self.is_grain = is_grain(frame)
        self.grains = self.frame if self.is_grain.all() else self.frame.take(self.is_grain)
        self.diameter = typical_diameter(self.grains)
        self.periodic = self.frame.periodic_ranges
        self.across = None if frame.across is None else self.vertical.order.index(frame.across)
        self.gravity = self.vertical.vectors(gravity(frame)) if frame.scene else gravity(frame)

    @cached_property
    def vessel(self) -> Vessel:
        return find_vessel(self.grains, self.vertical)

    @cached_property
    def in_main_bed(self) -> Mask:
        """For each grain, whether it is in the main bed rather than apart from it."""
        return in_main_bed(self.grains.position, self.diameter)

    @cached_property
    def extent(self) -> Box:
        """The tightest box round the main bed."""
        low, high = body_limits(self.grains, self.in_main_bed)
        return Box.between(low.min(axis=0), high.max(axis=0))

    @property
    def scene_centre(self) -> tuple[float, float]:
        """The scene's two level coordinates of the vessel's axis, or else of the middle of the bed."""
        if tubes := [tube for tube in self.vessel.upright_tubes if not tube.is_insert]:
            fullest = max(tubes, key=lambda tube: tube.between_ends(self.grains.position).sum())
            return self.vertical.centre(fullest.centre)
        return self.vertical.centre(self.extent.centre if len(self.grains) else (0, 0))

    @cached_property
    def contacts(self) -> Contacts | None:
        """With rows of `frame` for ids. Those of bodies that an outlet has just removed are dropped."""
        if (read := self.frame.contacts) is None:
            return None
        ids, with_wall = self.frame.id, read.second < 0
        first = np.searchsorted(ids, read.first)
        second = np.where(with_wall, read.second, np.searchsorted(ids, read.second))
        vectors = [read.point, read.normal, read.force]
        upright = map(self.vertical.vectors, vectors) if self.vertical.rotates else vectors
        present = np.isin(read.first, ids) & (with_wall | np.isin(read.second, ids))
        return Contacts(*(each if present.all() else each[present] for each in (first, second, *upright)))

    def parts_reaching(self, region: Region) -> Bodies:
        return bodies_reaching(self.frame.take(~self.is_grain), region)

    def empty_region_error(self, region: Region) -> InputError:
        filled = bounding_box(self.grains.position, self.grains.radius)
        asked, bed = self.vertical.scene_region(region), self.vertical.scene_region(filled)
        unit = "" if self.frame.scene else ", and name the file's unit with --unit"
        return InputError(
            f"No body reaches into the {asked}: the bed fills a {bed}. Give the region in metres{unit}."
        )


def bodies_reaching(frame: Frame, region: Region) -> Bodies:
    """The bodies and periodic images whose bounding spheres reach into the region."""
    (low, high), reach = corners(region), frame.radius.max(initial=0)
    position, rows = with_images(frame, low - reach, high + reach)
    kept = reaching(region, position, frame.radius[rows])
    return Bodies(frame, rows[kept], position[kept])


def _in_upright_axes(frame: Frame, vertical: Vertical) -> Frame:
    """The frame rotated so that +z is up, with every centre wrapped between the periodic faces."""
    along = [(frame.position[:, axis], *faces) for axis, faces in frame.periodic_ranges.items()]
    if any(((at < low) | (at >= high)).any() for at, low, high in along):
        frame = replace(frame, position=wrap(frame.position.copy(), frame.periodic))
    if not vertical.rotates:
        return frame
    from scipy.spatial.transform import Rotation

    turn = np.roll(Rotation.from_matrix(vertical.vectors(np.eye(3)).T).as_quat(), 1)  # w first
    return replace(
        frame,
        position=vertical.vectors(frame.position),
        velocity=vertical.vectors(frame.velocity),
        angular_velocity=vertical.vectors(frame.angular_velocity),
        _orientation=None if frame._orientation is None else multiply(turn, frame._orientation),
        _periodic=vertical.faces(frame.periodic),
    )
