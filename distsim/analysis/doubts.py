"""Reasons to distrust a porosity, as sentences for the user."""

from __future__ import annotations

import numpy as np

from distsim.analysis.beds import grains_of, typical_diameter
from distsim.analysis.cuts import Floats
from distsim.analysis.frame import Frame
from distsim.analysis.overlaps import MERGED, median_spacing
from distsim.analysis.periodic import periodic_ranges
from distsim.analysis.regions import Region, bounding_box, corners, reaching
from distsim.analysis.space import stretches
from distsim.analysis.vertical import Upright
from distsim.analysis.vessel import Vessel
from distsim.analysis.weights import gravity

_SAMPLE = 4000  # bodies or triangles that are looked at
_LOOSEST_BED = 0.55  # porosity; poured spheres stay well below it
_AT_REST = 0.01  # of √(gd)
_SOUNDINGS = 65  # lines along each side of a region, to find how far the vessel reaches in it
# Points spread over a triangle, as weights of its corners.
_SPOTS = np.array([(i, j, 8 - i - j) for i in range(9) for j in range(9 - i)]) / 8


def region_doubts(frame: Upright, vessel: Vessel, region: Region) -> list[str]:
    """Doubts about a region that the user chose."""
    diameter = typical_diameter(frame.radius)
    low, high = corners(region)
    if (high - low).max() < diameter:
        remedy = "" if frame.scene else " If the file is in other units, name them with --unit."
        return [f"The region is smaller than one body ({diameter:.3g} m across).{remedy}"]
    bed = bounding_box(frame.position, frame.radius)
    (low, high), (bed_low, bed_high) = _corners_within(vessel, region), corners(bed)
    excess = np.delete(np.maximum(bed_low - low, high - bed_high), list(periodic_ranges(frame)))
    if (excess > diameter / 2).any():
        filled = frame.vertical.scene_region(bed)
        return [f"The region reaches beyond the bed, which fills a {filled}. The empty space counts as void."]
    return []


def wall_doubts(frame: Frame, vessel: Vessel, region: Region) -> list[str]:
    """Doubts about walls whose far side cannot be told from the bed's."""
    doubts = []
    # Clear of the region's faces, where a wall that only bounds it would lie.
    slack = typical_diameter(frame.radius) / 2
    for wall, triangles in vessel.unknown:
        points = (_SPOTS @ triangles[:: len(triangles) // _SAMPLE + 1]).reshape(-1, 3)
        inside = (region.z[0] + slack < points[:, 2]) & (points[:, 2] < region.z[1] - slack)
        for shift in np.array([[1, 0, 0], [-1, 0, 0], [0, 1, 0], [0, -1, 0]]):
            inside &= region.side_distance(points + slack * shift) == 0
        if inside.any():
            doubts.append(
                f'The {wall.shape} wall "{wall.name}" passes through the region, and the space behind it '
                "counts as void. Choose a region that lies inside it."
            )
    for shell in vessel.shells:
        sample = frame.position[:: len(frame) // _SAMPLE + 1]
        if not shell.holds(sample[reaching(region, sample, np.full(len(sample), slack))]).all():
            doubts.append(
                f'Some bodies in the region seem to lie outside the mesh wall "{shell.name}". '
                "They and the space round them are left out."
            )
    return list(dict.fromkeys(doubts))


def bulk_doubts(frame: Frame, porosity: float) -> list[str]:
    """Doubts about whether what was found is a bed at all. Rings and sticky powders rest loosely."""
    if porosity <= _LOOSEST_BED:
        return []
    if frame.scene and frame.time and "velocity" not in frame.missing:
        falling = np.sqrt(np.linalg.norm(gravity(frame)) * typical_diameter(frame.radius))
        if np.median(np.linalg.norm(frame.velocity, axis=1)) <= _AT_REST * falling:
            return []
    elif frame.time and frame.has_shapes:
        return []
    return ["The bulk is looser than a bed of poured spheres. The bodies may not have settled yet."]


def size_doubts(frame: Frame) -> list[str]:
    """Doubts about whether the sizes fit the spacing, as they do not if they are in different units."""
    frame = grains_of(frame)
    if len(frame) < 2 or frame.has_shapes:
        return []
    spacing = median_spacing(frame.position, frame.radius)
    remedy = "" if frame.scene else " Check --diameter, and that sizes and positions share one unit."
    if spacing < MERGED:
        return [
            f"Most bodies overlap a neighbour by {1 - spacing:.0%} of their size or more, "
            f"and overlapping volume counts twice.{remedy}"
        ]
    if spacing > 1.5 and len(frame) >= 10:
        return [f"The bodies are not packed: neighbours are typically {spacing:.3g} diameters apart.{remedy}"]
    return []


def _corners_within(vessel: Vessel, region: Region) -> tuple[Floats, Floats]:
    """Roughly the box round the part of a region that lies inside the vessel."""
    y, z = np.meshgrid(np.linspace(*region.y, _SOUNDINGS), np.linspace(*region.z, _SOUNDINGS))
    origin = np.column_stack([np.zeros(y.size), y.ravel(), z.ravel()])
    _, enters, leaves = stretches(vessel, origin, np.broadcast_to([1.0, 0, 0], origin.shape))[0]
    enters, leaves = np.clip(enters, *region.x), np.clip(leaves, *region.x)
    low, high = (np.column_stack([x, origin[:, 1:]])[enters < leaves] for x in (enters, leaves))
    return low.min(axis=0, initial=np.inf), high.max(axis=0, initial=-np.inf)
