"""Periodic faces: the images of bodies beyond them, and distances across them."""

from __future__ import annotations

import numpy as np

from distsim.analysis.arrays import Floats, Indices
from distsim.analysis.frame import Frame
from distsim.errors import InputError

_MOST_PERIODS = 20


def periodic_ranges(frame: Frame) -> dict[int, tuple[float, float]]:
    """The low and high face along each periodic axis."""
    return {"xyz".index(name): limits for name, limits in frame.periodic.items()}


def to_nearest_image(frame: Frame, offset: Floats) -> Floats:
    """Each offset, less whole periods."""
    offset = offset.copy()
    for axis, (low, high) in periodic_ranges(frame).items():
        offset[:, axis] -= (high - low) * np.round(offset[:, axis] / (high - low))
    return offset


def with_images(frame: Frame, low: Floats, high: Floats) -> tuple[Floats, Indices]:
    """The centres and rows of the bodies, followed by those of their images between two corners."""
    position, rows = frame.position, np.arange(len(frame))
    for axis, (start, end) in periodic_ranges(frame).items():
        period = end - start
        first, last = (int((corner[axis] - start) // period) for corner in (low, high))
        if last - first > _MOST_PERIODS:
            raise InputError(
                f"The region spans {last - first} periods along {'xyz'[axis]}, which repeats from "
                f"{start:g} to {end:g} m. Give a smaller one, in metres."
            )
        positions, sources = [position], [rows]
        for shift in filter(None, range(first - 1, last + 2)):
            moved = position[:, axis] + shift * period
            near = (low[axis] <= moved) & (moved <= high[axis])
            positions.append(position[near] + shift * period * np.eye(3)[axis])
            sources.append(rows[near])
        position, rows = np.concatenate(positions), np.concatenate(sources)
    return position, rows


def with_images_near(frame: Frame, margin: float) -> tuple[Floats, Indices]:
    """The same, within a margin of the box round the centres."""
    return with_images(frame, frame.position.min(axis=0) - margin, frame.position.max(axis=0) + margin)
