"""The volume of each cell that lies inside the vessel.

Horizontal lines are cut by the walls exactly, and summed by Gauss quadrature. The quadrature's panels
end wherever an upright wall or a level plane makes a kink, so those cases are right to round-off.
"""

from __future__ import annotations

from collections.abc import Iterable
from itertools import pairwise

import numpy as np

from distsim.analysis.bounds import ALIGNED, FAR, Tube
from distsim.analysis.cuts import Floats
from distsim.analysis.vessel import Vessel
from distsim.analysis.volumes import Indices

_PANELS = 48  # at least, along each direction in which the vessel changes
_NODES = 8  # in a panel
_BEARINGS = 2880  # round an axis that is not the vessel's
_GRAZING = 0.1  # slope of a mesh to the lines, below which it cuts them too abruptly for one panel
_SLIVER = 1e-9  # of a cell; less than this inside the vessel is round-off
_EAST = np.array([1.0, 0.0, 0.0])


def cell_space(vessel: Vessel, x: Floats, y: Floats, z: Floats, share: float = 1) -> Floats:
    """Between the increasing edges x, y and z, which span this share of the whole grid's height."""
    whole: Floats = np.einsum("i,j,k->ijk", np.diff(x), np.diff(y), np.diff(z))
    if vessel.is_everywhere:
        return whole
    space = np.zeros_like(whole)
    for height, thickness, layer in _levels(vessel, z, (), share):
        across, widths, columns = _nodes(y, _kinks_across(vessel, x, height))
        starts = np.searchsorted(columns, np.arange(len(y) - 1))
        origin = np.column_stack([np.zeros(len(across)), across, np.full(len(across), height)])
        direction = np.broadcast_to(_EAST, origin.shape)
        for sign, low, high in stretches(vessel, origin, direction):
            before = np.add.reduceat(np.clip(x[:, None], low, high) * widths, starts, axis=1)
            space[:, :, layer] += sign * thickness * np.diff(before, axis=0)
    return np.where(space > _SLIVER * whole, space, 0.0)


def ring_space(vessel: Vessel, centre: tuple[float, float], r: Floats, z: Floats) -> Floats:
    """Between the increasing edges r and z, about a vertical axis."""
    whole = np.pi * np.outer(np.diff(r**2), np.diff(z))
    if vessel.is_everywhere:
        return whole
    symmetric = all(abs(plane.normal[2]) > ALIGNED for plane in vessel.planes) and all(
        tube.upright and tube.centre == tuple(centre) for tube in vessel.tubes
    )
    count = 1 if symmetric and not (vessel.shells or vessel.solids) else _BEARINGS
    bearing = (np.arange(count) + 0.5) * (2 * np.pi / count)
    direction = np.column_stack([np.cos(bearing), np.sin(bearing), np.zeros(count)])
    cones = [tube for tube in vessel.upright_tubes if tube.slope]
    kinks = [height for cone in cones for height in _heights_at(cone, r)]
    space = np.zeros_like(whole)
    for height, thickness, layer in _levels(vessel, z, kinks):
        origin = np.broadcast_to([*centre, height], direction.shape)
        for sign, low, high in stretches(vessel, origin, direction):
            within = np.clip(r[:, None], np.maximum(low, 0), np.maximum(high, 0)) ** 2
            space[:, layer] += sign * thickness * np.pi * np.diff(within, axis=0).mean(axis=1)
    return np.where(space > _SLIVER * whole, space, 0.0)


def stretches(vessel: Vessel, origin: Floats, direction: Floats) -> list[tuple[int, Floats, Floats]]:
    """Each line's stretch within the outer walls (sign 1), then the disjoint holes in it (sign -1)."""
    low, high, holes = np.full(len(origin), -FAR), np.full(len(origin), FAR), []
    for bound in vessel.bounds:
        enters, leaves = bound.stretch(origin, direction)
        if isinstance(bound, Tube) and bound.is_hole:
            holes.append((enters, leaves))
        else:
            low, high = np.maximum(low, enters), np.minimum(high, leaves)
    for shell in vessel.shells:
        (enters, leaves), *others = shell.stretches(origin, direction)
        low, high = np.maximum(low, enters), np.minimum(high, leaves)
        holes += [(start, end) for start, end in others]
    lowest, highest = origin[:, 2].min(), origin[:, 2].max()
    cut = (solid for solid in vessel.solids if solid.corners[0, 2] < highest and lowest < solid.corners[1, 2])
    holes += [solid.stretch(origin, direction) for solid in cut]
    shut = high <= low
    low[shut] = high[shut] = 0.0
    found, reached = [(1, low, high)], low
    # Sorting the starts and the ends separately leaves the union of the holes as it was.
    for enters, leaves in np.sort(holes, axis=0) if holes else ():
        start = np.clip(enters, reached, high)
        reached = np.clip(leaves, start, high)
        found.append((-1, start, reached))
    return found


def _kinks_across(vessel: Vessel, x: Floats, height: float) -> list[float]:
    """The values of y at which a wall starts, or crosses one of the edges x."""
    kinks = _plane_places(vessel, 1)
    for low, high in (solid.corners for solid in vessel.solids):
        kinks += [low[1], high[1]] if low[2] < height < high[2] else []
    for tube in vessel.upright_tubes:
        if tube.heights[0] <= height <= tube.heights[1]:
            radius = tube.radii[0] + tube.slope * (height - tube.base[2])
            half_chords = np.sqrt(np.maximum(radius**2 - np.append(x - tube.base[0], 0) ** 2, 0))
            kinks += [*(tube.base[1] - half_chords), *(tube.base[1] + half_chords)]
    for section in filter(None, (shell.section(height) for shell in vessel.shells)):
        run, rise = np.abs(np.diff(section.points[section.segments], axis=1)[:, 0]).T
        kinks += [*section.points[section.segments[rise < _GRAZING * run], 1].ravel()]
    return kinks


def _heights_at(cone: Tube, radii: Floats) -> Floats:
    return np.clip(cone.heights[0] + (radii - cone.radii[0]) / cone.slope, *cone.heights)


def _plane_places(vessel: Vessel, axis: int) -> list[float]:
    return [plane.point[axis] for plane in vessel.planes if abs(plane.normal[axis]) > ALIGNED]


def _levels(
    vessel: Vessel, z: Floats, kinks: Iterable[float], share: float = 1
) -> Iterable[tuple[float, float, int]]:
    """The height, weight and layer of each cross-section. Where the walls are vertical, one is enough."""
    ends = [*_plane_places(vessel, 2), *(end for tube in vessel.upright_tubes for end in tube.heights)]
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


def _nodes(edges: Floats, kinks: Iterable[float], panels: int = _PANELS) -> tuple[Floats, Floats, Indices]:
    """Increasing nodes, their weights, and the bin that each lies in."""
    finer = np.linspace(edges[0], edges[-1], panels + 1) if len(edges) <= panels else edges
    ends = np.unique(np.clip([*edges, *finer, *kinks], edges[0], edges[-1]))
    nodes, weights = np.polynomial.legendre.leggauss(_NODES)
    # Crowding the nodes at both ends removes the square root's singularity where a line grazes a tube.
    nodes, weights = (2 + 3 * nodes - nodes**3) / 4, 0.75 * (1 - nodes**2) * weights
    width = np.diff(ends)[:, None]
    bins = np.searchsorted(edges, ends[:-1], "right") - 1
    return (ends[:-1, None] + width * nodes).ravel(), (width * weights).ravel(), np.repeat(bins, _NODES)
