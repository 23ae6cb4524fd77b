"""Finding a bed's bulk: out to its side walls, and clear of its floor and its free surface."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace

import numpy as np

from distsim.analysis.beds import (
    GAP,
    extent_of,
    find_vessel,
    grains_of,
    longest_run,
    typical_diameter,
    without_strays,
)
from distsim.analysis.bounds import ALIGNED
from distsim.analysis.contents import parts_reaching
from distsim.analysis.cuts import Floats
from distsim.analysis.frame import Frame
from distsim.analysis.periodic import periodic_ranges
from distsim.analysis.planar import section
from distsim.analysis.regions import Box, Cylinder, Region, bounding_box, corners
from distsim.analysis.vertical import upright
from distsim.analysis.vessel import vessel_of
from distsim.analysis.volumes import axis_distance
from distsim.errors import InputError

# Lengths, in body diameters.
_COLUMN = 2.0  # width of the columns that sound the bed's floor and surface
_MARGIN = 2.0  # left out above the floor and below the surface
_EMPTY = 4.0  # a layer this thick with no centre shows that a bed does not fill its periodic cell
_AT_WALLS = 0.9  # walls on a cell's faces keep the centres of its two sides at least this far apart
_ON_WALL = 0.05  # a body that reaches this near to the farthest one lies on the wall

_LONE = 2.0  # times the widest gap between centres within the cell; a crystal's gaps are all alike
_ENOUGH = 100  # bodies; fewer could leave such a gap by chance
_LEAST_ON_WALL = 0.2  # bodies on a square diameter of a side: about 0.8 at a wall, and 0.06 at a cut
_SHORT_COLUMNS = 0.05  # share of columns that may stop short, so that one hole does not decide
_LARGEST_PART = 100  # lattice sites for each grain; a part with more does not lie within a bed
_REMEDY = "Name the region with --box X0 X1 Y0 Y1 Z0 Z1 or --cylinder R Z0 Z1."


def find_bulk(frame: Frame) -> Region:
    """The part of a bed that is filled across its whole width, in upright axes."""
    if not len(frame):
        raise InputError("The frame holds no bodies, so it has no bulk. Choose another with --frame.")
    frame = _without_walled_axes(upright(frame))
    grains, periodic = grains_of(frame), periodic_ranges(frame)
    if frame.across is not None:
        return section(frame, _planar_bulk(frame, 1 - frame.across))
    if len(periodic) < 3 or (frame.scene and frame.scene.walls):
        return _layered_bulk(frame)
    heights = np.sort(grains.position[:, 2])
    emptiest = np.diff(heights, append=heights[0] + np.ptp(periodic[2])).max()
    if emptiest > _EMPTY * typical_diameter(grains.radius):
        with suppress(InputError):  # A thin gas has gaps too, but no layers.
            return _layered_bulk(frame)
    return Box(periodic[0], periodic[1], periodic[2])


def _without_walled_axes(frame: Frame) -> Frame:
    """A file's box is often periodic although walls in it hold the bed. They leave a gap across its faces."""
    if frame.scene or not frame.periodic or len(frame) < _ENOUGH:
        return frame
    least, periodic = _AT_WALLS * typical_diameter(frame.radius), dict(frame.periodic)
    for name, (low, high) in frame.periodic.items():
        centres = np.sort(frame.position[:, "xyz".index(name)])
        if high - low - np.ptp(centres) > max(least, _LONE * np.diff(centres).max()):
            del periodic[name]
    return replace(frame, _periodic=periodic)


def _layered_bulk(frame: Frame) -> Region:
    grains, periodic = grains_of(frame), periodic_ranges(frame)
    diameter = typical_diameter(grains.radius)
    bed = without_strays(grains.position, diameter)
    position, radius = grains.position[bed], grains.radius[bed]
    outline = _outline(grains, extent_of(grains, bed), position, radius, diameter)
    floor, surface = _filled_heights(outline, _with_stand_ins(frame, position, diameter), diameter)
    if frame.scene is None and isinstance(outline, Box) and surface - floor > diameter:
        outline = _within_cuts(replace(outline, z=(floor, surface)), grains, diameter)
    if 2 in periodic and surface - floor > np.ptp(periodic[2]) - 2 * _MARGIN * diameter:
        return replace(outline, z=periodic[2])
    floor = max([floor, *(top for top in _cone_tops(grains) if top < surface - diameter)])
    if not surface - floor > diameter:
        sizes = "" if frame.scene else " If that size is wrong, check --diameter and --unit."
        raise InputError(
            f"No bulk found: the bodies, {diameter:.3g} m across, do not fill a box or cylinder several "
            f"layers deep. {_REMEDY}{sizes}"
        )
    return replace(outline, z=_within_margins(floor, surface, diameter))


def _within_cuts(box: Box, grains: Frame, diameter: float) -> Box:
    """Without the ragged sides of a sample that was cut from a larger bed. A wall has many bodies on it."""
    rows = (box.z[0] <= grains.position[:, 2]) & (grains.position[:, 2] <= box.z[1])
    sides, radius = np.array([box.x, box.y]), grains.radius[rows]
    for axis in {0, 1} - periodic_ranges(grains).keys():
        width = np.ptp(sides[axis])
        gaps = np.abs(grains.position[rows, axis] - sides[axis, :, None]) - radius
        covered = (gaps < _ON_WALL * diameter) @ (2 * radius) ** 2 / (box.area / width * np.ptp(box.z))
        if width > 4 * diameter:
            sides[axis] += (covered < _LEAST_ON_WALL) * [diameter, -diameter]
    (x0, x1), (y0, y1) = sides.tolist()
    return Box((x0, x1), (y0, y1), box.z)


def _with_stand_ins(frame: Frame, position: Floats, diameter: float) -> Floats:
    """The centres, and a lattice of others in the machine parts among them, so that a rod leaves no gap."""
    box = bounding_box(position, np.array([diameter / 2]))
    (low, high), found = corners(box), [position]
    for piece in parts_reaching(frame, box).pieces():
        ends = np.maximum(piece.corners[0], low), np.minimum(piece.corners[1], high)
        if np.prod(np.maximum(ends[1] - ends[0], 0)) > _LARGEST_PART * len(position) * diameter**3:
            continue
        lines = (
            np.arange(start + min(diameter, end - start) / 2, end, diameter)
            for start, end in zip(*ends, strict=True)
        )
        sites = np.stack(np.meshgrid(*lines), axis=-1).reshape(-1, 3)
        found.append(sites[piece.distance(sites) == 0])
    return np.concatenate(found)


def _planar_bulk(frame: Frame, level: int) -> Box:
    """The same for a bed in the plane of one level axis and z."""
    grains, periodic = grains_of(frame), periodic_ranges(frame)
    diameter = typical_diameter(grains.radius)
    bed = without_strays(grains.position, diameter)
    extent = extent_of(grains, bed)
    limits = [periodic.get(axis, sides) for axis, sides in enumerate((extent.x, extent.y, extent.z))]
    if len(periodic) < 2:
        along, height = _with_stand_ins(frame, grains.position[bed], diameter)[:, [level, 2]].T
        edges = np.linspace(*limits[level], max(1, int(np.ptp(limits[level]) / (_COLUMN * diameter))) + 1)
        column = np.searchsorted(edges[1:-1], along)
        ends = np.array([_stack_ends(height[column == k], diameter, 1) for k in range(len(edges) - 1)])
        floor, surface = float(ends[:, 0].max()), float(ends[:, 1].min())
        if not surface - floor > diameter:
            raise InputError(
                "No bulk found: the bodies do not fill a rectangle several layers deep. "
                "Name the region with --box X0 X1 Y0 Y1 Z0 Z1."
            )
        limits[2] = _within_margins(floor, surface, diameter)
    return Box(*limits)


def _within_margins(floor: float, surface: float, diameter: float) -> tuple[float, float]:
    margin = min(_MARGIN * diameter, (surface - floor) / 4)
    # Round heights are easier to quote, and to type into a later command.
    low, high = (round(height, _decimals(diameter) + 1) for height in (floor + margin, surface - margin))
    return low, high


def _cone_tops(frame: Frame) -> list[float]:
    """Of hoppers: a steep one narrows too gently for the soundings to see where it starts."""
    return [tube.heights[1] for tube in vessel_of(frame).upright_tubes if tube.slope > 0 and not tube.is_hole]


def _decimals(length: float) -> int:
    """The decimal place of the first significant digit."""
    return -int(np.floor(np.log10(length)))


def _outline(frame: Frame, extent: Box, position: Floats, radius: Floats, diameter: float) -> Region:
    """The bed's cross-section: its walls where the scene has them, or else the tightest fit."""
    box = _out_to_planes(frame, extent, diameter)
    vessel = find_vessel(frame)
    if vessel and (box is None or vessel.inner_radius):
        return vessel
    if box and periodic_ranges(frame).keys() - {2} and not vessel:
        return box
    cylinder = vessel or _enclosing_cylinder(extent, position, radius, diameter)
    box = box or extent
    return cylinder if np.pi * cylinder.radius**2 < box.area else box


def _out_to_planes(frame: Frame, extent: Box, diameter: float) -> Box | None:
    """The bed's extent with each side moved to its plane wall or periodic face; None if it has neither."""
    sides, walled = [list(extent.x), list(extent.y)], False
    planes, periodic = vessel_of(frame).planes, periodic_ranges(frame)
    for axis, limits in enumerate(sides):
        if axis in periodic and limits[1] - limits[0] > np.ptp(periodic[axis]) - diameter:
            limits[:], walled = periodic[axis], True
        for plane in planes:
            end = int(plane.normal[axis] < 0)
            if abs(plane.normal[axis]) > ALIGNED and abs(plane.point[axis] - limits[end]) < diameter / 2:
                limits[end], walled = float(plane.point[axis]), True
    (x0, x1), (y0, y1) = sides
    return Box((x0, x1), (y0, y1), extent.z) if walled else None


def _enclosing_cylinder(extent: Box, position: Floats, radius: Floats, diameter: float) -> Cylinder:
    from scipy.optimize import minimize

    guess = (sum(extent.x) / 2, sum(extent.y) / 2)
    reach = axis_distance(position, guess) + radius
    outer = reach > reach.max() - diameter
    rim, rim_radius = (position[outer, :2] - guess) / diameter, radius[outer] / diameter
    shift = minimize(
        lambda centre: (axis_distance(rim, centre) + rim_radius).max(),
        [0.0, 0.0],
        method="Nelder-Mead",
        options={"initial_simplex": [[0, 0], [0.1, 0], [0, 0.1]], "xatol": 1e-7, "fatol": 1e-7},
    ).x
    # Rounding to far below the fit's accuracy lets a bed that is centred on the axis say so.
    x, y = (np.round(guess + shift * diameter, _decimals(diameter) + 5) + 0.0).tolist()
    reach = axis_distance(position, (x, y)) + radius
    # Soft contacts sink into the wall, so the typical body on it marks the wall better than the farthest.
    on_wall = reach[reach > reach.max() - _ON_WALL * diameter]
    inner = axis_distance(position, (x, y)) - radius
    # Only a hole that could take a body or two marks a central column.
    column = np.median(inner[inner < inner.min() + _ON_WALL * diameter]) if inner.min() > diameter else 0
    return Cylinder(float(np.median(on_wall)), extent.z, (x, y), float(column))


def _filled_heights(outline: Region, position: Floats, diameter: float) -> tuple[float, float]:
    """The heights between which nearly every column of the outline holds an unbroken stack of centres."""
    if outline.area > len(position) * (_COLUMN * diameter) ** 2:
        return np.inf, -np.inf  # Fewer bodies than columns, and perhaps more columns than fit in memory.
    edges = [
        np.linspace(low, high, max(1, int((high - low) / (_COLUMN * diameter))) + 1)
        for low, high in (outline.x, outline.y)
    ]
    x, y = np.meshgrid(*((axis[1:] + axis[:-1]) / 2 for axis in edges), indexing="ij")
    middles = np.stack([x.ravel(), y.ravel()], axis=1)
    if isinstance(outline, Cylinder):
        # A column that the wall cuts holds too few centres to tell a gap from chance.
        distance = axis_distance(middles, outline.centre)
        room = outline.radius - distance
        if outline.inner_radius:
            room = np.minimum(room, distance - outline.inner_radius)
        wanted = np.flatnonzero(room >= min(diameter, room.max()))
    else:
        wanted = np.arange(len(middles))
    column = np.ravel_multi_index(
        [np.searchsorted(axis[1:-1], position[:, k]) for k, axis in enumerate(edges)], x.shape
    )
    stacks = np.split(
        position[np.argsort(column), 2], np.cumsum(np.bincount(column, minlength=len(middles)))[:-1]
    )
    layer = max(1, int(np.prod([axis[1] - axis[0] for axis in edges]) / diameter**2))
    floors, surfaces = np.transpose([_stack_ends(stacks[k], diameter, layer) for k in wanted])
    rank = int(_SHORT_COLUMNS * len(wanted))
    return float(np.sort(floors)[-1 - rank]), float(np.sort(surfaces)[rank])


def _stack_ends(heights: Floats, diameter: float, layer: int) -> tuple[float, float]:
    """The inner sides of a column's first and last layers, which on a slope is where they are complete."""
    stack = longest_run(np.sort(heights), GAP * diameter)
    return (stack[layer - 1], stack[-layer]) if len(stack) >= layer else (np.inf, -np.inf)
