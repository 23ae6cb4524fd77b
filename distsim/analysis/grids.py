"""Porosity on a Cartesian grid, for CFD."""

from __future__ import annotations

import warnings
from dataclasses import dataclass
from itertools import pairwise
from typing import cast

import numpy as np

from distsim.analysis.beds import extent_of, find_vessel, grains_of, typical_diameter, without_strays
from distsim.analysis.bounds import ALIGNED
from distsim.analysis.contents import contents_of
from distsim.analysis.cuts import Floats
from distsim.analysis.doubts import size_doubts, wall_doubts
from distsim.analysis.frame import Frame
from distsim.analysis.periodic import in_cell, periodic_ranges
from distsim.analysis.regions import Box, corners
from distsim.analysis.vertical import upright
from distsim.analysis.vessel import Vessel, vessel_of
from distsim.analysis.voids import outside_the_bed, void_fraction
from distsim.analysis.volumes import cell_volumes
from distsim.analysis.work import ALONE, Work
from distsim.errors import InputError

_MOST_CELLS = 100_000_000
_MOST_DEFAULT_CELLS = 100  # along one side
_SLABS = 16


@dataclass(frozen=True, eq=False)
class PorosityGrid:
    """Arrays are indexed [x, y, z]."""

    region: Box
    edges: tuple[Floats, Floats, Floats]  # m
    porosity: Floats  # of each cell's part inside the vessel and outside machine parts; NaN if none
    volume: Floats  # m³ of that part
    mean: float


def porosity_grid(
    frame: Frame,
    region: Box | None = None,
    *,
    cells: tuple[int, int, int] | None = None,
    up: str | None = None,
    work: Work = ALONE,
) -> PorosityGrid:
    """Porosity in equal cells of a box: by default round the whole bed, in cells two diameters wide."""
    frame.require_bodies()
    frame.require_depth("The grid", "For the area fraction, use distsim analyze porosity.")
    frame = upright(in_cell(frame), up)
    vertical, grains = frame.vertical, grains_of(frame)
    vessel = vessel_of(grains)
    shown = region or cast(Box, vertical.scene_region(_whole_bed(grains, vessel)))
    box, edges = vertical.region(shown), _edges(grains, shown, cells)
    x, y, z = (np.sort(sign * edges[axis]) for axis, sign in zip(vertical.order, vertical.signs, strict=True))
    contents = contents_of(frame, box)
    bodies, lenses = contents.grains, contents.lenses
    position, radius = bodies.position, bodies.radius
    if not len(radius):
        raise outside_the_bed(frame, box)

    def slab(layers: tuple[int, int]) -> tuple[Floats, Floats]:
        heights = z[layers[0] : layers[1] + 1]
        near = (position[:, 2] + radius > heights[0]) & (position[:, 2] - radius < heights[-1])
        space = contents.room_in_cells(x, y, heights, np.ptp(heights) / np.ptp(z))
        shared = cell_volumes(lenses.position, lenses.radius, x, y, heights)
        return bodies.take(near).in_cells(x, y, heights).volume - shared, space

    slabs = list(pairwise(np.unique(np.linspace(0, len(z) - 1, _SLABS + 1).astype(int)).tolist()))
    solid, space = (
        np.concatenate(part, axis=2) for part in zip(*work.map(slab, slabs, "slabs"), strict=True)
    )
    backwards, scene_order = tuple(np.flatnonzero(vertical.signs < 0).tolist()), np.argsort(vertical.order)
    solid, space = (np.flip(part, backwards).transpose(scene_order) for part in (solid, space))
    for doubt in size_doubts(grains) + wall_doubts(grains, vessel, box):
        warnings.warn(doubt, stacklevel=2)
    # A cell within an overlap would come out below 0, which no flow solver accepts.
    voids = np.clip(void_fraction(solid, space), 0, 1)
    return PorosityGrid(
        shown, (edges[0], edges[1], edges[2]), voids, space, float(void_fraction(solid.sum(), space.sum()))
    )


def _whole_bed(frame: Frame, vessel: Vessel) -> Box:
    """The bed without strays, out to the walls and periodic faces that it reaches."""
    diameter = typical_diameter(frame.radius)
    bed = without_strays(frame.position, diameter)
    limits = np.transpose(corners(extent_of(frame, bed)))
    if tube := find_vessel(frame):
        limits[:2] = tube.x, tube.y
    for plane in vessel.planes:
        axis = int(np.argmax(np.abs(plane.normal)))
        end = int(plane.normal[axis] < 0)
        if abs(plane.normal[axis]) > ALIGNED and abs(plane.point[axis] - limits[axis, end]) < diameter / 2:
            limits[axis, end] = plane.point[axis]
    for axis, faces in periodic_ranges(frame).items():
        limits[axis] = faces
    return Box(*((low, high) for low, high in limits.tolist()))


def _edges(frame: Frame, box: Box, cells: tuple[int, int, int] | None) -> list[Floats]:
    low, high = corners(box)
    if cells is None:
        width = max(2 * typical_diameter(frame.radius), (high - low).max() / _MOST_DEFAULT_CELLS)
        cells = np.maximum(np.round((high - low) / width), 1).astype(int).tolist()
    elif min(cells) < 1 or np.prod(cells, dtype=float) > _MOST_CELLS:
        raise InputError(
            f"--cells is {' '.join(map(str, cells))}. Give at least 1 each way, and {_MOST_CELLS:,} or fewer "
            "in all."
        )
    return [np.linspace(start, end, count + 1) for start, end, count in zip(low, high, cells, strict=True)]
