"""The mass that goes down through a level plane, from the snapshots and the events between them."""

from __future__ import annotations

from dataclasses import replace
from itertools import pairwise

import numpy as np

from distsim.analysis.beds import is_grain
from distsim.analysis.bounds import ALIGNED
from distsim.analysis.cuts import Floats
from distsim.analysis.flow.events import has_events, outlets_of, read_events
from distsim.analysis.flow.exits import Exits
from distsim.analysis.frame import Frame
from distsim.analysis.sources import Run
from distsim.analysis.vertical import Upright, Vertical, upright, vertical_of
from distsim.analysis.vessel import placed
from distsim.analysis.weights import masses
from distsim.analysis.work import Work
from distsim.errors import InputError
from distsim.fields import Columns, joined
from distsim.files.logs import as_text

_PAIRS = 8  # of consecutive frames in one piece of work
_ROUND_OFF = 1 + 1e-12
_HAIR = 1e-9  # m
_MISSED = 0.05  # of the mass: a smaller difference between two counts is not worth the noisier one

# A sighting is one body at one time: in a snapshot, entering or leaving.
_SIGHTING: dict[str, type] = {"id": np.int64, **dict.fromkeys(("time", "mass", "x", "y", "z"), float)}
_BEFORE, _ENTERS, _LEAVES, _AFTER = range(4)


def orifice_level(frame: Frame) -> float:
    """Of the highest opening that narrows the way down: a level ring's hole, or a hopper's lower rim."""
    frame = upright(frame)
    if not (heights := _orifices(frame)):
        raise InputError("The scene has no outlet, hopper or holed disk. Name a height with --plane Z.")
    return frame.vertical.height(float(max(heights)))


def _orifices(frame: Upright) -> list[float]:
    heights = []
    for wall in frame.scene.walls if frame.scene else ():
        if wall.shape == "disk" and wall.inner_radius and abs(wall.axis[2]) > ALIGNED:
            heights.append(placed(wall, frame.time, wall.centre)[2])
        elif wall.shape == "cone" and min(wall.radius) and abs(wall.axis[2]) > ALIGNED:
            rims = placed(wall, frame.time, wall.base)[2] + np.array([0, wall.height * wall.axis[2]])
            if np.argmin(rims) == np.argmin(wall.radius):
                heights.append(rims.min())
    return heights


def _outlets_leading_to(level: float, frame: Frame) -> list[str]:
    """Those that take bodies on their way down to the plane. An overflow has another way out beneath it."""
    from distsim.scene.geometry.space import Space

    vertical, spans = vertical_of(frame), {}
    for outlet in outlets_of(frame):
        if outlet.region:
            low, high = np.array(Space.of(outlet.region).bounds())[:, vertical.axis]
            spans[outlet.name] = vertical.heights((low, high))
        elif not vertical.turns:
            spans[outlet.name] = -np.inf, outlet.below
    ways_out = [top for _, top in spans.values()] + _orifices(upright(frame))
    return [
        name
        for name, (bottom, top) in spans.items()
        if vertical.height(level) < top and bottom <= min(ways_out)
    ]


def through_plane(run: Run, level: float, work: Work) -> Exits:
    """`level` is the scene's coordinate along its vertical."""
    first, times = run[0], run.times
    vertical, parts, events = vertical_of(first), first.id[~is_grain(first)], _events(run, first, level)
    faces = first.periodic.get(vertical.name)
    period = faces[1] - faces[0] if faces else None
    ends = np.searchsorted(events["time"], times * _ROUND_OFF, "right")

    def between(index: int, before: Frame, after: Frame) -> tuple[Exits, float]:
        happened = {name: column[ends[index] : ends[index + 1]] for name, column in events.items()}
        seen = joined([_sightings(before, _BEFORE), happened, _sightings(after, _AFTER)])
        rows = np.lexsort((seen["kind"], seen["time"], seen["id"]))
        rows = rows[~np.isin(seen["id"][rows], parts)]
        exits = _crossings({name: column[rows] for name, column in seen.items()}, vertical, level, period)
        return exits, _carried(before, after, vertical, level, period) if period else 0.0

    def piece(start: int) -> list[tuple[Exits, float]]:
        return [between(k, *pair) for k, pair in enumerate(pairwise(run[start : start + _PAIRS + 1]), start)]

    pieces = work.map(piece, range(0, len(run) - 1, _PAIRS), f"sets of {_PAIRS} frames")
    counts, carried = zip(*(interval for each in pieces for interval in each), strict=True)
    exits = Exits.joined(counts)
    if period and not len(events["id"]) and _misses_laps(counts, np.array(carried)):
        bodies = round(sum(carried) / masses(first)[is_grain(first)].mean())
        places = exits.places if len(exits.places) else first.position[:1]
        return Exits(times[1:], np.array(carried), bodies, places, float(np.diff(times).max()))
    return exits


def _events(run: Run, first: Frame, level: float) -> Columns:
    """As sightings, in order of time. A body taken short of the plane, but bound for it, is put just past."""
    vertical = vertical_of(first)
    onward = [] if vertical.name in first.periodic else _outlets_leading_to(level, first)
    past = level - vertical.sign * _HAIR
    blocks = [{name: np.zeros(0, kind) for name, kind in (_SIGHTING | {"kind": int}).items()}]
    if has_events(run) or (first.scene and (first.scene.inlets or first.scene.outlets)):
        for event, kind in (("insert", _ENTERS), ("remove", _LEAVES)):
            for block in read_events(run, event, _SIGHTING | {"name": str}):
                bound = np.isin(block.pop("name"), onward + list(map(as_text, onward))) & (kind == _LEAVES)
                along = block[vertical.name]
                along[bound & (vertical.height(along - level) >= 0)] = past
                blocks.append(block | {"kind": np.full(len(along), kind)})
    events = joined(blocks)
    order = np.argsort(events["time"])
    return {name: column[order] for name, column in events.items()}


def _sightings(frame: Frame, kind: int) -> Columns:
    columns = {"id": frame.id, "mass": masses(frame), **dict(zip("xyz", frame.position.T, strict=True))}
    return columns | {"time": np.full(len(frame), frame.time), "kind": np.full(len(frame), kind)}


def _crossings(seen: Columns, vertical: Vertical, level: float, period: float | None) -> Exits:
    """From sightings in order of body and time. A body is taken to move steadily from one to the next."""
    height = vertical.height(seen[vertical.name] - level)
    legs = np.flatnonzero((np.diff(seen["id"]) == 0) & (seen["kind"][:-1] != _LEAVES))
    start, end = height[legs], height[legs + 1]
    if period:
        # A body that seems to rise by much of the period has fallen through the bottom face.
        start, fall = start % period, (start - end + period / 4) % period - period / 4
        end = start - fall
        start, end = (np.where(end >= period, each - period, each) for each in (start, end))
    crosses = (start >= 0) != (end >= 0)
    legs, start, end = legs[crosses], start[crosses], end[crosses]
    duration = seen["time"][legs + 1] - seen["time"][legs]
    time = seen["time"][legs] + duration * start / (start - end)
    places = np.column_stack([seen[axis][legs + 1] for axis in "xyz"])
    places[:, vertical.axis] = level
    exits = Exits.of(time, np.where(start >= 0, 1, -1) * seen["mass"][legs], places)
    return replace(exits, resolution=float(duration.max(initial=0)))


def _carried(before: Frame, after: Frame, vertical: Vertical, level: float, period: float) -> float:
    """The mass through the plane, from the momentum along a periodic vertical. It needs no body followed.

    A body's fall is its loss of height above the plane, plus a period for each time that it crosses."""
    total = 0.0
    for frame, side in ((before, -1), (after, 1)):
        fall = -vertical.height(frame.velocity[:, vertical.axis]) * (after.time - before.time) / 2
        height = vertical.height(frame.position[:, vertical.axis] - level) % period
        total += float(masses(frame) @ (fall + side * height))
    return total / period


def _misses_laps(counts: tuple[Exits, ...], carried: Floats) -> bool:
    """Whether bodies go most of the way round between snapshots, so that following them counts too few."""
    missed = carried - [exits.mass.sum() for exits in counts]
    chance = missed.std() * np.sqrt(len(missed))
    return bool(carried.sum() > 0 and missed.sum() > max(_MISSED * carried.sum(), 3 * chance))
