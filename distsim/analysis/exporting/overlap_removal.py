"""A bed without overlap in the numbers as they are written: moved apart, or else made smaller."""

from dataclasses import replace

import numpy as np

from distsim.analysis.arrays import Floats, Mask
from distsim.analysis.exporting.bed import Bed, Triple
from distsim.analysis.exporting.separation import Confinement, count_escapes, separate
from distsim.analysis.frame import Frame
from distsim.analysis.neighbours import lengths
from distsim.analysis.obstacles import Obstacle, obstacle_of, shape_obstacles, wall_obstacles
from distsim.analysis.regions import smallest_circle
from distsim.analysis.vertical import vertical_of
from distsim.errors import InputError
from distsim.scene import CylinderWall, PlaneWall, Wall

_MIN_SCALE = 0.75  # of a radius. If no more fits, the diameter or the unit is wrong.
_EMBEDDED = 0.1  # of a radius. A fixed sphere that overlaps by more is part of a rough wall.
_PINCHED_SHARE = 0.1  # of the spheres, and of the most that one must shrink
_ROUNDS = 3
_CLEARANCE = 2e-4  # of a pinched sphere's radius, since separating swells it


def without_overlap(bed: Bed, vessel: Triple | None, may_shrink: bool) -> tuple[Frame, float, list[str]]:
    """The bodies, the largest move (m), and notes. Other shapes stay, and the spheres keep out of them."""
    rows = np.flatnonzero(bed.frame.shape == 0)
    frame = bed.frame.take(rows)
    obstacles = wall_obstacles(frame) + shape_obstacles(bed.frame, frame)
    obstacles += vessel_obstacles(frame, *vessel) if vessel else []
    space = Confinement(obstacles, *frame.periodic_cell, ~frame.fixed, vertical_of(frame).axis)
    # An allowance for rounding a centre along all three axes, and for the arithmetic of whoever checks.
    farthest = (np.abs(bed.position).max(initial=0) + 2 * bed.radius.max(initial=0)) * bed.metres
    slack = 2 * bed.precision.error * farthest + 2.0**-50 * np.abs(frame.position).max(initial=0)
    radius, kept, notes = frame.radius, np.ones(len(bed.frame), np.bool_), list[str]()
    if may_shrink and frame.fixed.any():
        radius, kept[rows], notes = _trim_fixed(frame, space, slack)

    def with_spheres(position: Floats, radius: Floats) -> tuple[Frame, float]:
        """All the bodies that are kept, and the deepest overlap once they are written."""
        moved = replace(bed.frame, position=bed.frame.position.copy(), radius=bed.frame.radius.copy())
        moved.position[rows], moved.radius[rows] = position, radius
        written = replace(bed, frame=moved)
        # An STL file has no centres: each corner is rounded on its own.
        radii = written.radius[rows] * bed.metres + (0.0 if bed.precision.has_centres else slack)
        centres = written.position[rows] * bed.metres + bed.origin
        return moved.take(kept), space.deepest_overlap(centres, radii)

    bodies, before = with_spheres(frame.position, radius)
    if not before:
        return bodies, 0.0, notes or ["Nothing overlaps, so nothing was moved."]
    lacks_walls, fits_outline = not frame.scene and not vessel and bool(_bounded_axes(frame)), False
    if lacks_walls and may_shrink:
        outlined = replace(space, obstacles=_outline_obstacles(frame))
        position, fits_outline = separate(outlined, frame.position, radius + slack)
    if not may_shrink:
        position, _ = separate(space, frame.position, radius + slack, limit_work=False)
    elif not fits_outline:
        position, fitted = _fit(space, frame.position, radius + slack)
        notes += _shrinking_notes(frame, 1 - fitted / (radius + slack))
        radius = radius - (radius + slack - fitted)
    moves, diameter = lengths(position - frame.position), 2 * float(np.median(frame.radius))
    bodies, left = with_spheres(space.wrap(position), radius)
    if left:
        raise _inseparable(f"An overlap of {left:.3g} m ({left / diameter:.2%} of a diameter) remains")
    if escaped := count_escapes(space, frame.position, position, radius):
        raise _inseparable(f"{escaped:,} would be pushed through a wall")
    removed = (
        f"Removed overlaps of up to {before:.3g} m. The largest move is {moves.max():.3g} m "
        f"({100 * moves.max() / diameter:.3g}% of a diameter, body {frame.id[moves.argmax()]}), "
        f"and the mean {moves.mean():.3g} m. Rechecked as written: nothing overlaps."
    )
    if lacks_walls:
        how = "was kept to its own width and floor" if fits_outline else "was free to spread"
        notes.append(f"The source has no walls, so the bed {how}. Name its walls with --vessel.")
    return bodies, float(moves.max()), [removed, *notes]


def _fit(space: Confinement, position: Floats, radius: Floats) -> tuple[Floats, Floats]:
    """Positions and radii. Pebble models have one radius, so all shrink alike unless few are pinched."""
    for left in reversed(range(_ROUNDS)):
        position, _ = separate(space, position, radius, _MIN_SCALE)
        lost = space.shrinkage(space.wrap(position), radius)
        if not 0 < (most := lost.max()) < 1 - _MIN_SCALE:
            break
        pinched = lost > _PINCHED_SHARE * most
        if pinched.sum() > _PINCHED_SHARE * space.free.sum():
            return position, radius * (1 - most * space.free)
        # The deepest overlaps mask slight ones elsewhere, which the next round removes.
        radius = radius * (1 - (pinched * (lost + _CLEARANCE) if left else lost))
    return position, radius


def _shrinking_notes(frame: Frame, lost: Floats) -> list[str]:
    if not lost.any():
        return []
    which = f"{np.count_nonzero(lost):,} radii were shrunk, body {frame.id[lost.argmax()]}'s most, by"
    if np.ptp(lost[~frame.fixed]) < 1e-12:
        which = "every radius was shrunk by"
    volume = 1 - np.average((1 - lost) ** 3, weights=frame.volume)
    return [
        f"There is no room to part the bodies at their size, so {which} {100 * lost.max():.3g}%. "
        f"That takes {100 * volume:.3g}% off their volume."
    ]


def _trim_fixed(frame: Frame, space: Confinement, slack: float) -> tuple[Floats, Mask, list[str]]:
    """Radii at which fixed spheres clear the walls and each other, and which spheres are still pebbles."""
    rows = np.flatnonzero(frame.fixed)
    alone = replace(space.take(rows), free=np.ones(len(rows), np.bool_))
    lost = np.zeros(len(frame))
    lost[rows] = alone.shrinkage(frame.position[rows], frame.radius[rows] + slack)
    kept = lost < _EMBEDDED
    trimmed, notes = kept & (lost > 0), []
    if trimmed.any():
        notes.append(
            f"{trimmed.sum():,} fixed spheres touch a wall or each other, "
            f"and were shrunk by up to {100 * lost[kept].max():.3g}%."
        )
    if not kept.all():
        notes.append(
            f"Left out {np.count_nonzero(~kept):,} fixed spheres that are sunk into a wall or each other, "
            f"such as body {frame.id[~kept][0]}. The pebbles keep clear of them."
        )
    return frame.radius - trimmed * lost * (frame.radius + slack), kept, notes


def vessel_obstacles(frame: Frame, radius: float, bottom: float, top: float) -> list[Obstacle]:
    """A tube about the z axis, with a lid at each end that is finite."""
    if not (0 < radius < np.inf and bottom < top):
        raise InputError(f"--vessel is {radius:g} {bottom:g} {top:g}. Give R above 0, and Z0 below Z1.")
    x, y, z = frame.position.T
    if outside := np.count_nonzero((np.hypot(x, y) >= radius) | (z <= bottom) | (z >= top)):
        raise InputError(
            f"--vessel: {outside:,} centres lie outside it. Give it in metres, about the z axis, "
            "and name a particle file's unit with --unit."
        )
    half = 3 * (radius + np.abs(z).max(initial=0))
    walls: list[Wall] = [CylinderWall.model_construct(base=(0, 0, -half), radius=radius, height=2 * half)]
    for height, side in ((bottom, 1), (top, -1)):
        if np.isfinite(height):
            walls.append(PlaneWall.model_construct(point=(0, 0, height), normal=(0, 0, side)))
    return [obstacle_of(wall, frame) for wall in walls]


def _bounded_axes(frame: Frame) -> list[str]:
    """Axes along which a bed ends. Many programs call a box periodic although walls in it hold the bed."""
    spans = np.ptp(frame.position, axis=0) + 3 * frame.radius.max()
    periods = frame.periodic_cell[1]
    return [name for name, span, period in zip("xyz", spans, periods, strict=True) if not 0 < period < span]


def _outline_obstacles(frame: Frame) -> list[Obstacle]:
    """The tightest upright tube and box round a bed, open above: inside any such vessel that held it."""
    vertical, radius = vertical_of(frame), frame.radius[:, None]
    up = vertical.up
    low, high = (frame.position - radius).min(axis=0), (frame.position + radius).max(axis=0)
    names = _bounded_axes(frame)
    bounded = np.eye(3)[[name in names for name in "xyz"]]
    faces = [(low, axis) for axis in bounded] + [(high, -axis) for axis in bounded]
    walls: list[Wall] = [PlaneWall.model_construct(point=at, normal=n) for at, n in faces if n @ up >= 0]
    if len({*names, vertical.name}) == 3:
        level, length = np.arange(3) != vertical.axis, 3 * float((high - low).max())
        middle = (low + high) / 2
        shift, width = smallest_circle((frame.position - middle)[:, level], frame.radius)
        middle[level] += shift
        tube = {"base": middle - length * up, "axis": up, "radius": width, "height": 2 * length}
        walls.append(CylinderWall.model_construct(**tube))
    return [obstacle_of(wall, frame) for wall in walls]


def _inseparable(reason: str) -> InputError:
    return InputError(
        f"The bodies have no room to part. {reason}, so nothing was written. "
        "Check the diameter and the unit, give the bed a free surface, or give --keep-overlap."
    )
