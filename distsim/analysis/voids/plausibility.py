"""Warnings that a porosity may mislead."""

import numpy as np

from distsim.analysis.arrays import Floats
from distsim.analysis.bed import UprightBed
from distsim.analysis.checks import warn
from distsim.analysis.frame import Frame
from distsim.analysis.grains import speed_scale
from distsim.analysis.regions import Region, bounding_box, corners, reaching
from distsim.analysis.vessel.surfaces import along_x
from distsim.analysis.vessel.walls import Vessel
from distsim.analysis.voids.overlaps import MIN_SPACING, median_spacing

_SAMPLE = 4000  # bodies or triangles that are looked at
_LOOSEST_BED = 0.55  # porosity; poured spheres stay well below it
_AT_REST = 0.01  # of √(gd)
_LINES = 65  # along each side of a region, to find how far the vessel reaches in it
# Points spread over a triangle, as weights of its corners.
_TRIANGLE_POINTS = np.array([(i, j, 8 - i - j) for i in range(9) for j in range(9 - i)]) / 8


def warn_about_porosity(bed: UprightBed, region: Region, porosity: float, is_bulk: bool) -> None:
    if not len(bed.grains):
        warn("The frame holds no bodies, so all of the region is void.")
    elif bed.across is None:
        warn_about_sizes(bed.grains)
        if not is_bulk:
            _warn_about_region(bed, region)
        elif porosity > _LOOSEST_BED and not _has_settled(bed.grains):
            warn("The bulk is looser than a bed of poured spheres. The bodies may not have settled yet.")
        warn_about_walls(bed, region)


def warn_about_sizes(grains: Frame) -> None:
    """If the sizes do not fit the spacing, as when they are in different units."""
    if len(grains) < 2 or grains.has_shapes:
        return
    spacing = median_spacing(grains.position, grains.radius)
    remedy = "" if grains.scene else " Check --diameter, and that sizes and positions share one unit."
    if spacing < MIN_SPACING:
        warn(
            f"Most bodies overlap a neighbour by {1 - spacing:.0%} of their size or more, "
            f"and overlapping volume counts twice.{remedy}"
        )
    elif spacing > 1.5 and len(grains) >= 10:
        warn(f"The bodies are not packed: neighbours are typically {spacing:.3g} diameters apart.{remedy}")


def warn_about_walls(bed: UprightBed, region: Region) -> None:
    """If the region meets a wall whose far side cannot be told from the bed's."""
    messages = []
    margin = bed.diameter / 2  # From the region's faces, where a wall that only bounds it would lie.
    for wall, triangles in bed.vessel.ignored:
        points = (_TRIANGLE_POINTS @ triangles[:: len(triangles) // _SAMPLE + 1]).reshape(-1, 3)
        inside = (region.z[0] + margin < points[:, 2]) & (points[:, 2] < region.z[1] - margin)
        for shift in np.array([[1, 0, 0], [-1, 0, 0], [0, 1, 0], [0, -1, 0]]):
            inside &= region.side_distance(points + margin * shift) == 0
        if inside.any():
            messages.append(
                f'The {wall.shape} wall "{wall.name}" passes through the region, and the space behind it '
                "counts as void. Choose a region that lies inside it."
            )
    sample = bed.grains.position[:: len(bed.grains) // _SAMPLE + 1]
    for shell in bed.vessel.shells:
        if not shell.contains(sample[reaching(region, sample, np.full(len(sample), margin))]).all():
            messages.append(
                f'Some bodies in the region seem to lie outside the mesh wall "{shell.name}". '
                "They and the space round them are left out."
            )
    for message in dict.fromkeys(messages):  # A wall may have several pieces.
        warn(message)


def _warn_about_region(bed: UprightBed, region: Region) -> None:
    if np.ptp(corners(region), axis=0).max() < bed.diameter:
        remedy = "" if bed.frame.scene else " If the file is in other units, name them with --unit."
        warn(f"The region is smaller than one body ({bed.diameter:.3g} m across).{remedy}")
        return
    box = bounding_box(bed.grains.position, bed.grains.radius)
    (low, high), (bed_low, bed_high) = _corners_within(bed.vessel, region), corners(box)
    excess = np.delete(np.maximum(bed_low - low, high - bed_high), list(bed.periodic))
    if (excess > bed.diameter / 2).any():
        filled = bed.vertical.scene_region(box)
        warn(f"The region reaches beyond the bed, which fills a {filled}. The empty space counts as void.")


def _has_settled(grains: Frame) -> bool:
    """Rings and cohesive powders rest loosely. Without velocities, shapes are assumed to have settled."""
    if grains.scene and grains.time and "velocity" not in grains.missing:
        return bool(np.median(np.linalg.norm(grains.velocity, axis=1)) <= _AT_REST * speed_scale(grains))
    return bool(grains.time and grains.has_shapes)


def _corners_within(vessel: Vessel, region: Region) -> tuple[Floats, Floats]:
    """Roughly the box round the part of a region that lies inside the vessel."""
    y, z = np.meshgrid(np.linspace(*region.y, _LINES), np.linspace(*region.z, _LINES))
    origin = np.column_stack([np.zeros(y.size), y.ravel(), z.ravel()])
    _, enters, leaves = vessel.intervals(origin, along_x(origin))[0]
    enters, leaves = np.clip(enters, *region.x), np.clip(leaves, *region.x)
    low, high = (np.column_stack([x, origin[:, 1:]])[enters < leaves] for x in (enters, leaves))
    return low.min(axis=0, initial=np.inf), high.max(axis=0, initial=-np.inf)
