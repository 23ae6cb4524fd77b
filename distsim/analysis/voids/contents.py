"""What a region holds: grains, and the space for them that the vessel and the machine parts leave."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from distsim.analysis.arrays import Floats
from distsim.analysis.bed import UprightBed
from distsim.analysis.regions import Region
from distsim.analysis.voids.grid import Grid
from distsim.analysis.voids.overlaps import lenses_of
from distsim.analysis.voids.sampling import add_sampled_volumes
from distsim.analysis.voids.space import space_in_vessel

_ROUND_OFF = 1e-9  # of a cell's volume


@dataclass(frozen=True, eq=False)
class Volumes:
    """m³ in each cell of a grid."""

    solid: Floats  # of the grains, with each overlap counted once
    space: Floats  # inside the vessel and outside machine parts
    overlap: float  # in all the cells
    uncertainty: float  # of the sum of `solid`


class Contents:
    def __init__(self, bed: UprightBed, region: Region) -> None:
        self.grains = bed.grains_reaching(region)
        round_parts, other_parts = bed.parts_reaching(region).by_shape()
        self._parts = round_parts.take(bed.vessel.holds(round_parts.position))  # The vessel has the others.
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
        space = space_in_vessel(self._vessel, grid, height_share) - parts
        space[space <= _ROUND_OFF * grid.cell_volumes] = 0
        return Volumes(solid - overlap, space, float(overlap.sum()), uncertainty)


def void_fraction(solid: Floats | np.float64, space: Floats | np.float64) -> Floats:
    return np.asarray(1 - solid / np.where(space > 0, space, np.nan))
