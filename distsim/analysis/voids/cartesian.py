"""Porosity on a Cartesian grid, for CFD."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from distsim.analysis.arrays import Floats
from distsim.analysis.bed import UprightBed
from distsim.analysis.frame import Frame
from distsim.analysis.regions import Box, corners
from distsim.analysis.voids.contents import Contents, Volumes, void_fraction
from distsim.analysis.voids.grid import Grid
from distsim.analysis.voids.plausibility import warn_about_sizes, warn_about_walls
from distsim.analysis.work import ALONE, Work
from distsim.errors import InputError

_MOST_CELLS = 100_000_000
_MOST_DEFAULT_CELLS = 100  # along one side
_SLABS = 16


@dataclass(frozen=True, eq=False)
class PorosityGrid:
    """Arrays are indexed [x, y, z]."""

    region: Box
    edges: tuple[Floats, ...]  # m, along x, y and z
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
    bed = UprightBed(frame, up)
    vertical = bed.vertical
    region = region or Box.between(*vertical.scene_vectors(_whole_bed(bed).T))
    box, edges = vertical.region(region), _edges(bed, region, cells)
    x, y, z = (np.sort(sign * edges[axis]) for axis, sign in zip(vertical.order, vertical.signs, strict=True))
    contents = Contents(bed, box)
    if not len(contents.grains.rows):
        raise bed.empty_region_error(box)

    def slab(layers: tuple[int, int]) -> Volumes:
        heights = z[layers[0] : layers[1] + 1]
        return contents.volumes(Grid((x, y, heights)), np.ptp(heights) / np.ptp(z))

    def in_scene_axes(parts: list[Floats]) -> Floats:
        backwards = tuple(np.flatnonzero(vertical.signs < 0).tolist())
        return np.flip(np.concatenate(parts, axis=2), backwards).transpose(np.argsort(vertical.order))

    layers = np.unique(np.linspace(0, len(z) - 1, _SLABS + 1).astype(int)).tolist()
    slabs = list(work.map(slab, list(pairwise(layers)), "slabs"))
    solid = in_scene_axes([each.solid for each in slabs])
    space = in_scene_axes([each.space for each in slabs])
    warn_about_sizes(bed.grains)
    warn_about_walls(bed, box)
    # A cell within an overlap would come out below 0, which no flow solver accepts.
    voids = np.clip(void_fraction(solid, space), 0, 1)
    return PorosityGrid(region, edges, voids, space, float(void_fraction(solid.sum(), space.sum())))


def _whole_bed(bed: UprightBed) -> Floats:
    """(3, 2): the limits of the main bed, out to the walls and periodic faces that it reaches."""
    limits = np.transpose(corners(bed.extent))
    if tube := bed.vessel.cylinder_round(bed.grains.position):
        limits[:2] = tube.x, tube.y
    bed.vessel.move_to_planes(limits, bed.diameter / 2)
    for axis, faces in bed.periodic.items():
        limits[axis] = faces
    return limits


def _edges(bed: UprightBed, box: Box, cells: tuple[int, int, int] | None) -> tuple[Floats, ...]:
    low, high = corners(box)
    if cells is None:
        width = max(2 * bed.diameter, (high - low).max() / _MOST_DEFAULT_CELLS)
        cells = np.maximum(np.round((high - low) / width), 1).astype(int).tolist()
    elif min(cells) < 1 or np.prod(cells, dtype=float) > _MOST_CELLS:
        raise InputError(
            f"--cells is {' '.join(map(str, cells))}. Give at least 1 each way, and {_MOST_CELLS:,} or fewer "
            "in all."
        )
    return tuple(np.linspace(a, b, count + 1) for a, b, count in zip(low, high, cells, strict=True))
