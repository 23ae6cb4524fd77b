"""What a region holds: grains, and the room for them that the vessel and the machine parts leave."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from distsim.analysis.beds import grains_of
from distsim.analysis.cuts import Floats
from distsim.analysis.frame import Frame
from distsim.analysis.overlaps import Lenses, lenses_of
from distsim.analysis.periodic import with_images
from distsim.analysis.regions import Region, corners, reaching
from distsim.analysis.solids import Bodies
from distsim.analysis.space import cell_space, ring_space
from distsim.analysis.vessel import Vessel, vessel_of

_SLIVER = 1e-9  # of a cell; less room than this is round-off


@dataclass(frozen=True, eq=False)
class Contents:
    grains: Bodies
    vessel: Vessel  # without the parts that are not spheres
    spheres: Bodies  # the other parts

    @cached_property
    def lenses(self) -> Lenses:
        """Between grains that are spheres, in three dimensions."""
        spheres = self.grains.by_shape()[0]
        rows = slice(None if spheres.frame.across is None else 0)
        return lenses_of(spheres.position[rows], spheres.radius[rows])

    def room_in_cells(self, x: Floats, y: Floats, z: Floats, share: float = 1) -> Floats:
        return _less(cell_space(self.vessel, x, y, z, share), self.spheres.in_cells(x, y, z).volume)

    def room_in_rings(self, centre: tuple[float, float], r: Floats, z: Floats) -> Floats:
        return _less(ring_space(self.vessel, centre, r, z), self.spheres.in_rings(centre, r, z).volume)


def contents_of(frame: Frame, region: Region) -> Contents:
    grains, parts = grains_of(frame), parts_reaching(frame, region)
    vessel, (spheres, others) = vessel_of(grains), parts.by_shape()
    return Contents(
        bodies_reaching(grains, region, vessel.holds(grains.position)),
        replace(vessel, solids=others.pieces()),
        spheres.take(vessel.holds(spheres.position)),
    )


def parts_reaching(frame: Frame, region: Region) -> Bodies:
    if (grains := grains_of(frame)) is frame:
        return Bodies(frame, np.zeros(0, np.intp), np.zeros((0, 3)))
    return bodies_reaching(frame, region, ~np.isin(frame.id, grains.id))


def bodies_reaching(frame: Frame, region: Region, among: NDArray[np.bool_]) -> Bodies:
    """The bodies and periodic images whose bounding spheres reach into the region."""
    (low, high), reach = corners(region), frame.radius.max(initial=0)
    position, rows = with_images(frame, low - reach, high + reach)
    kept = reaching(region, position, frame.radius[rows]) & among[rows]
    return Bodies(frame, rows[kept], position[kept])


def _less(space: Floats, taken: Floats) -> Floats:
    return np.where(space - taken > _SLIVER * space, space - taken, 0.0)
