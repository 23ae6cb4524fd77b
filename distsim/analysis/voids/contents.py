"""What a region holds: grains, and the space for them that the vessel and the machine parts leave.

For that space, level lines are cut by the walls exactly, and summed by Gauss quadrature. The quadrature's
panels end wherever an upright wall or a level plane makes a kink, so those cases are right to round-off.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from distsim.analysis.arrays import Floats, Indices, gauss_rule
from distsim.analysis.bed import UprightBed, bodies_reaching
from distsim.analysis.regions import Region
from distsim.analysis.vessel.surfaces import ALIGNED, along_x
from distsim.analysis.vessel.walls import Vessel
from distsim.analysis.voids.grid import Grid, add_sampled_volumes
from distsim.analysis.voids.overlaps import lenses_of

_ROUND_OFF = 1e-9  # of a cell's volume
_PANELS = 48  # at least, along each direction in which the vessel changes
_NODES = 8  # in a panel
_ANGLES = 2880  # round an axis that is not the vessel's
_GRAZING = 0.1  # slope of a mesh to the lines, below which it cuts them too abruptly for one panel


@dataclass(frozen=True, eq=False)
class Volumes:
    """m³ in each cell of a grid."""

    solid: Floats  # of the grains, with each overlap counted once
    space: Floats  # inside the vessel and outside machine parts
    overlap: float  # in all the cells
    uncertainty: float  # of the sum of `solid`


class Contents:
    def __init__(self, bed: UprightBed, region: Region) -> None:
        near = bodies_reaching(bed.grains, region)
        self.grains = near.take(bed.vessel.contains(bed.grains.position)[near.rows])
        round_parts, other_parts = bed.parts_reaching(region).by_shape()
        self._parts = round_parts.take(bed.vessel.contains(round_parts.position))  # Others go in `_vessel`.
        self._vessel = replace(bed.vessel, solids=other_parts.pieces())
        spheres = self.grains.by_shape()[0]
        rows = slice(None if bed.across is None else 0)  # A planar run's overlaps are neglected.
        self._lenses = lenses_of(spheres.position[rows], spheres.radius[rows])

    def volumes(self, grid: Grid, height_share: float = 1) -> Volumes:
        """The grid covers the region, or some layers of it that span this share of its height."""
        height, z = self.grains.position[:, 2], grid.edges[-1]
        near = (height + self.grains.radius > z[0]) & (height - self.grains.radius < z[-1])
        spheres, others = (self.grains if near.all() else self.grains.take(near)).by_shape()
        solid, overlap, parts = (
            grid.sphere_volumes(each.position, each.radius) for each in (spheres, self._lenses, self._parts)
        )
        uncertainty = add_sampled_volumes(solid, others, grid)
        space = _space_in_vessel(self._vessel, grid, height_share) - parts
        space[space <= _ROUND_OFF * grid.cell_volumes] = 0
        return Volumes(solid - overlap, space, float(overlap.sum()), uncertainty)


def void_fraction(solid: Floats | np.float64, space: Floats | np.float64) -> Floats:
    return np.asarray(1 - solid / np.where(space > 0, space, np.nan))


def _space_in_vessel(vessel: Vessel, grid: Grid, height_share: float) -> Floats:
    """The grid's layers span this share of the height that is being measured."""
    if not (vessel.surfaces or vessel.shells or vessel.solids):
        return grid.cell_volumes
    r, z, kinks = grid.edges[0], grid.edges[-1], list[float]()
    for cone in (tube for tube in vessel.upright_tubes if tube.slope and grid.centre is not None):
        kinks += [*np.clip(cone.heights[0] + (r - cone.radii[0]) / cone.slope, *cone.heights)]
    space = np.zeros_like(grid.cell_volumes)
    areas = _rectangle_areas if grid.centre is None else _ring_areas
    for height, thickness, layer in _levels(vessel, z, kinks, height_share):
        space[..., layer] += thickness * areas(vessel, grid, height)
    return space


def _rectangle_areas(vessel: Vessel, grid: Grid, height: float) -> Floats:
    x, y, _ = grid.edges
    across, widths, columns = _nodes(y, _kinks_across(vessel, x, height))
    origin = np.column_stack([np.zeros(len(across)), across, np.full(len(across), height)])
    intervals = vessel.intervals(origin, along_x(origin))
    length = sum(sign * np.clip(x[:, None], low, high) for sign, low, high in intervals)
    starts = np.searchsorted(columns, np.arange(len(y) - 1))
    return np.diff(np.add.reduceat(length * widths, starts, axis=1), axis=0)


def _ring_areas(vessel: Vessel, grid: Grid, height: float) -> Floats:
    centre, r = tuple(grid.centre or ()), grid.edges[0][:, None]
    coaxial = all(tube.upright and tube.centre == centre for tube in vessel.tubes)
    level = len(vessel.planes_across(2)) == len(vessel.planes)
    count = 1 if coaxial and level and not (vessel.shells or vessel.solids) else _ANGLES
    angle = (np.arange(count) + 0.5) * (2 * np.pi / count)
    direction = np.column_stack([np.cos(angle), np.sin(angle), np.zeros(count)])
    intervals = vessel.intervals(np.broadcast_to([*centre, height], direction.shape), direction)
    squares = sum(sign * np.clip(r, *np.maximum([low, high], 0)) ** 2 for sign, low, high in intervals)
    return np.asarray(np.pi * np.diff(squares, axis=0).mean(axis=1))


def _kinks_across(vessel: Vessel, x: Floats, height: float) -> list[float]:
    """The values of y at which a wall starts, or crosses one of the edges x."""
    kinks = [plane.point[1] for plane in vessel.planes_across(1)]
    for low, high in (solid.corners for solid in vessel.solids):
        kinks += [low[1], high[1]] if low[2] < height < high[2] else []
    for tube in vessel.upright_tubes:
        if tube.heights[0] <= height <= tube.heights[1]:
            radius = tube.radius_at(height - tube.base[2])
            half_chords = np.sqrt(np.maximum(radius**2 - np.append(x - tube.base[0], 0) ** 2, 0))
            kinks += [*(tube.base[1] - half_chords), *(tube.base[1] + half_chords)]
    for section in filter(None, (shell.section(height) for shell in vessel.shells)):
        run, rise = np.abs(np.diff(section.points[section.segments], axis=1)[:, 0]).T
        kinks += [*section.points[section.segments[rise < _GRAZING * run], 1].ravel()]
    return kinks


def _levels(
    vessel: Vessel, z: Floats, kinks: list[float], share: float
) -> Iterator[tuple[float, float, int]]:
    """The height, weight and layer of each cross-section. Where the walls are vertical, one is enough."""
    ends = [plane.point[2] for plane in vessel.planes_across(2)]
    ends += [height for tube in vessel.upright_tubes for height in tube.heights]
    ends += [height for shell in vessel.shells for height in shell.changes[1]]
    ends += [height for solid in vessel.solids for height in solid.corners[:, 2]]
    leaning = any(not tube.upright for tube in vessel.tubes) or any(
        1e-9 < abs(plane.normal[2]) < ALIGNED for plane in vessel.planes
    )
    heights, weights, layers = _nodes(z, [*ends, *kinks], int(np.ceil(share * _PANELS)))
    tapered = np.full(len(heights), leaning)
    for tube in vessel.upright_tubes:
        tapered |= (tube.slope != 0) & (tube.heights[0] < heights) & (heights < tube.heights[1])
    for shell in vessel.shells:
        tapered |= np.searchsorted(shell.changes[0].ravel(), heights) % 2 == 1
    for low, high in (solid.corners for solid in vessel.solids if not solid.is_column):
        tapered |= (low[2] < heights) & (heights < high[2])
    piece = np.searchsorted(np.unique([*z, *ends]), heights)
    starts = np.flatnonzero(tapered | (np.diff(piece, prepend=-1) != 0))
    for first, last in pairwise([*starts, len(heights)]):
        yield heights[(first + last) // 2], weights[first:last].sum(), layers[first]


def _nodes(edges: Floats, kinks: list[float], panels: int = _PANELS) -> tuple[Floats, Floats, Indices]:
    """Increasing nodes, their weights, and the bin that each lies in."""
    finer = np.linspace(edges[0], edges[-1], panels + 1) if len(edges) <= panels else edges
    ends = np.unique(np.clip([*edges, *finer, *kinks], edges[0], edges[-1]))
    nodes, weights = gauss_rule(_NODES)
    # Crowding the nodes at both ends removes the square root's singularity where a line grazes a tube.
    nodes, weights = nodes**2 * (3 - 2 * nodes), 6 * nodes * (1 - nodes) * weights
    width = np.diff(ends)[:, None]
    bins = np.searchsorted(edges, ends[:-1], "right") - 1
    return (ends[:-1, None] + width * nodes).ravel(), (width * weights).ravel(), np.repeat(bins, _NODES)
