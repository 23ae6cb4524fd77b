"""A bed without overlap in the numbers as they are written: moved apart, or else made smaller."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from distsim.analysis.exporting.bed import Bed, Triple, periodic_cell
from distsim.analysis.exporting.separation import Space, deepest_overlap, escapes, excess, separate
from distsim.analysis.frame import Frame
from distsim.analysis.neighbours import Floats, lengths
from distsim.analysis.obstacles import (
    Obstacle,
    obstacle_of,
    shape_obstacles,
    vessel_obstacles,
    wall_obstacles,
)
from distsim.analysis.vertical import vertical_of
from distsim.errors import InputError
from distsim.scene import CylinderWall, PlaneWall, Wall

_SMALLEST = 0.75  # of a radius. If no more fits, the diameter or the unit is wrong.
_EMBEDDED = 0.1  # of a radius. A fixed sphere that overlaps by more is part of a rough wall.
_FEW = 0.1  # of the spheres, and of the most that one must shrink
_ROUNDS = 3
_PLAY = 2e-4  # of a pinched sphere's radius, since parting swells it


@dataclass(frozen=True)
class Digits:
    """What writing does to a number."""

    rounded: Callable[[Floats], Floats] = np.asarray
    error: float = 2.0**-52  # the most that it changes, as a fraction of it
    has_centres: bool = True


@dataclass(frozen=True, eq=False)
class Parted:
    bed: Bed
    largest_move: float  # m
    notes: list[str]


def part(bed: Bed, digits: Digits, vessel: Triple | None, may_shrink: bool) -> Parted:
    """Bodies of other shapes stay where they are, and the spheres keep out of them."""
    rows = np.flatnonzero(bed.frame.shape == 0)
    frame = bed.frame.take(rows)
    obstacles = wall_obstacles(frame) + shape_obstacles(bed.frame, frame)
    space = Space.of(frame, obstacles + (vessel_obstacles(frame, *vessel) if vessel else []))
    # Room for a centre to be rounded along all three axes, and for the arithmetic of whoever checks.
    farthest = (np.abs(bed.position).max(initial=0) + 2 * bed.radius.max(initial=0)) * bed.metres
    slack = 2 * digits.error * farthest + 2.0**-50 * np.abs(frame.position).max(initial=0)
    # An STL file has no centres: each corner is rounded on its own, so the recheck must allow for that.
    unseen = 0.0 if digits.has_centres else slack
    radius, kept = frame.radius, np.ones(len(bed.frame), np.bool_)
    notes: list[str] = []
    if may_shrink and frame.fixed.any():
        radius, kept[rows], notes = _trim_fixed(frame, space, slack)

    def written(position: Floats, radius: Floats) -> tuple[Bed, float]:
        """With its deepest overlap."""
        centres, radii = bed.position.copy(), bed.radius.copy()
        centres[rows], radii[rows] = digits.rounded(bed.place(position)), digits.rounded(radius / bed.metres)
        read_back = centres[rows] * bed.metres + bed.origin, radii[rows] * bed.metres + unseen
        return replace(bed, position=centres, radius=radii).take(kept), deepest_overlap(space, *read_back)

    parted, before = written(frame.position, radius)
    if not before:
        return Parted(parted, 0.0, notes or ["Nothing overlaps, so nothing was moved."])
    unbounded = not frame.scene and not vessel and bool(_bounded_axes(frame))
    is_held = False
    if unbounded and may_shrink:
        outlined = replace(space, obstacles=_outline_obstacles(frame))
        position, is_held = separate(outlined, frame.position, radius + slack)
    if not may_shrink:
        position, _ = separate(space, frame.position, radius + slack, hurry=False)
    elif not is_held:
        position, fitted = _fit(space, frame.position, radius + slack)
        notes += _shrinking(frame, 1 - fitted / (radius + slack))
        radius = radius - (radius + slack - fitted)
    moves, diameter = lengths(position - frame.position), 2 * float(np.median(frame.radius))
    parted, left = written(space.wrap(position), radius)
    if left:
        raise _no_room(f"An overlap of {left:.3g} m ({left / diameter:.2%} of a diameter) remains")
    if escaped := escapes(space, frame.position, position, radius):
        raise _no_room(f"{escaped:,} would be pushed through a wall")
    removed = (
        f"Removed overlaps of up to {before:.3g} m. The largest move is {moves.max():.3g} m "
        f"({100 * moves.max() / diameter:.3g}% of a diameter, body {frame.id[moves.argmax()]}), "
        f"and the mean {moves.mean():.3g} m. Rechecked as written: nothing overlaps."
    )
    if unbounded:
        how = "was kept to its own width and floor" if is_held else "was free to spread"
        notes.append(f"The source has no walls, so the bed {how}. Name its walls with --vessel.")
    return Parted(parted, float(moves.max()), [removed, *notes])


def _fit(space: Space, position: Floats, whole: Floats) -> tuple[Floats, Floats]:
    """Positions and radii. Pebble models have one radius, so all shrink alike unless few are pinched."""
    radius = whole
    for left in reversed(range(_ROUNDS)):
        position, _ = separate(space, position, radius, _SMALLEST)
        lost = excess(space, space.wrap(position), radius)
        if not 0 < (most := lost.max()) < 1 - _SMALLEST:
            break
        pinched = lost > _FEW * most
        if pinched.sum() > _FEW * space.free.sum():
            return position, radius * (1 - most * space.free)
        # The pinched hide the slight overlaps of the rest, which the next round parts.
        radius = radius * (1 - (pinched * (lost + _PLAY) if left else lost))
    return position, radius


def _shrinking(frame: Frame, lost: Floats) -> list[str]:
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


def _trim_fixed(frame: Frame, space: Space, slack: float) -> tuple[Floats, NDArray[np.bool_], list[str]]:
    """Radii at which fixed spheres clear the walls and each other, and which spheres are still pebbles."""
    rows = np.flatnonzero(frame.fixed)
    alone = replace(space.take(rows), free=np.ones(len(rows), np.bool_))
    lost = np.zeros(len(frame))
    lost[rows] = excess(alone, frame.position[rows], frame.radius[rows] + slack)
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


def _bounded_axes(frame: Frame) -> list[str]:
    """Those along which a bed ends. Many programs call a box periodic although walls in it hold the bed."""
    spans = np.ptp(frame.position, axis=0) + 3 * frame.radius.max()
    periods = periodic_cell(frame)[1]
    return [name for name, span, period in zip("xyz", spans, periods, strict=True) if not 0 < period < span]


def _outline_obstacles(frame: Frame) -> list[Obstacle]:
    """The tightest upright tube and box round a bed, open above: inside any such vessel that held it."""
    vertical, radius = vertical_of(frame), frame.radius[:, None]
    up = vertical.sign * np.eye(3)[vertical.axis]
    low, high = (frame.position - radius).min(axis=0), (frame.position + radius).max(axis=0)
    names = _bounded_axes(frame)
    bounded = np.eye(3)[[name in names for name in "xyz"]]
    faces = [(low, axis) for axis in bounded] + [(high, -axis) for axis in bounded]
    walls: list[Wall] = [PlaneWall.model_construct(point=at, normal=n) for at, n in faces if n @ up >= 0]
    if len({*names, vertical.name}) == 3:
        level, length = np.arange(3) != vertical.axis, 3 * float((high - low).max())
        middle = (low + high) / 2
        shift, width = _smallest_circle((frame.position - middle)[:, level], frame.radius)
        middle[level] += shift
        tube = {"base": middle - length * up, "axis": up, "radius": width, "height": 2 * length}
        walls.append(CylinderWall.model_construct(**tube))
    return [obstacle_of(wall, frame) for wall in walls]


def _smallest_circle(points: Floats, radius: Floats) -> tuple[Floats, float]:
    """The centre and radius of one round some disks that lie about the origin."""
    from scipy.optimize import minimize

    reach = lengths(points) + radius
    outer, size = reach > 0.8 * reach.max(), reach.max()
    rim, thickness = points[outer] / size, radius[outer] / size
    search = {"initial_simplex": 0.02 * np.eye(3, 2), "xatol": 1e-8, "fatol": 1e-8}
    best = minimize(
        lambda at: (lengths(rim - at) + thickness).max(), [0, 0], (), "Nelder-Mead", options=search
    )
    widths = {
        float((lengths(points - centre) + radius).max()): centre for centre in (size * best.x, 0 * best.x)
    }
    return widths[min(widths)], min(widths)


def _no_room(reason: str) -> InputError:
    return InputError(
        f"The bodies have no room to part. {reason}, so nothing was written. "
        "Check the diameter and the unit, give the bed a free surface, or give --keep-overlap."
    )
