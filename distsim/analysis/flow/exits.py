"""When and where mass left."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from distsim.analysis.arrays import Floats
from distsim.analysis.frame import Frame
from distsim.analysis.logs import read_events
from distsim.analysis.sources import Run
from distsim.errors import InputError

EXIT_COLUMNS: dict[str, type] = dict.fromkeys(("time", "mass", "x", "y", "z"), float)

_PLACES = 200  # exits whose positions are kept, to find the orifice


@dataclass(frozen=True, eq=False)
class Exits:
    time: Floats  # s, strictly increasing
    mass: Floats  # kg that left at each time, less any that came back
    bodies: int
    places: Floats  # (n, 3), m, of the latest
    resolution: float = 0.0  # s: the most that a time may be out by

    @staticmethod
    def of(time: Floats, mass: Floats, places: Floats) -> Exits:
        """From a row for each body."""
        times, index = np.unique(time, return_inverse=True)
        summed = np.bincount(index, mass).astype(float)
        return Exits(times, summed, int(np.sign(mass).sum()), places[-_PLACES:].copy())

    @staticmethod
    def joined(parts: Sequence[Exits]) -> Exits:
        time, mass, places = (
            np.concatenate([getattr(part, name) for part in parts]) for name in ("time", "mass", "places")
        )
        bodies, resolution = sum(part.bodies for part in parts), max(part.resolution for part in parts)
        return replace(Exits.of(time, mass, places), bodies=bodies, resolution=resolution)


def outlets_of(frame: Frame, name: str | None = None) -> list[Any]:
    """The scene's outlets, or the one of that name."""
    outlets = frame.scene.outlets if frame.scene else ()
    chosen = [outlet for outlet in outlets if name in (None, outlet.name)]
    if name is not None and not chosen:
        names = ", ".join(outlet.name for outlet in outlets)
        remedy = f"Choose from: {names}." if outlets else "The scene has none, so leave out --outlet."
        raise InputError(f'There is no outlet "{name}". {remedy}')
    return chosen


def through_outlets(run: Run, name: str | None) -> Exits:
    parts = [
        Exits.of(block["time"], block["mass"], np.column_stack([block[axis] for axis in "xyz"]))
        for block in read_events(run, "remove", EXIT_COLUMNS, name)
    ]
    return Exits.joined(parts)
