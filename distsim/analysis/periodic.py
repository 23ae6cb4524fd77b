"""Periodic faces: the images of bodies beyond them, and distances across them."""

import numpy as np

from distsim.analysis.arrays import Floats, Indices
from distsim.analysis.frame import Frame
from distsim.analysis.neighbours import images
from distsim.errors import InputError

_MOST_PERIODS = 20


def periodic_ranges(frame: Frame) -> dict[int, tuple[float, float]]:
    """The low and high face along each periodic axis."""
    return {"xyz".index(name): limits for name, limits in frame.periodic.items()}


def periodic_cell(frame: Frame) -> tuple[Floats, Floats]:
    """The low corner and the period along each axis, which is 0 where the axis is not periodic."""
    low, high = np.array([frame.periodic.get(name, (0.0, 0.0)) for name in "xyz"], float).T
    return low, high - low


def to_nearest_image(frame: Frame, offset: Floats) -> Floats:
    """Each offset, less whole periods."""
    offset = offset.copy()
    for axis, (low, high) in periodic_ranges(frame).items():
        offset[:, axis] -= (high - low) * np.round(offset[:, axis] / (high - low))
    return offset


def with_images(frame: Frame, low: Floats, high: Floats) -> tuple[Floats, Indices]:
    """The centres and rows of the bodies, followed by those of their images between two corners."""
    if not (frame.periodic and len(frame)):
        return frame.position, np.arange(len(frame))
    for axis, (start, end) in periodic_ranges(frame).items():
        first, last = (int((corner[axis] - start) // (end - start)) for corner in (low, high))
        if last - first > _MOST_PERIODS:
            raise InputError(
                f"The region spans {last - first} periods along {'xyz'[axis]}, which repeats from "
                f"{start:g} to {end:g} m. Give a smaller one, in metres."
            )
    rows, shift = images(frame.position, periodic_cell(frame)[1], low, high)
    return frame.position[rows] + shift, rows


def with_images_near(frame: Frame, margin: float) -> tuple[Floats, Indices]:
    """The same, within a margin of the box round the centres."""
    return with_images(frame, frame.position.min(axis=0) - margin, frame.position.max(axis=0) + margin)
