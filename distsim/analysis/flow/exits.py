"""When and where mass left."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from distsim.analysis.cuts import Floats
from distsim.analysis.flow.events import read_events
from distsim.analysis.sources import Run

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


def through_outlets(run: Run, name: str | None) -> Exits:
    types: dict[str, type] = dict.fromkeys(("time", "mass", "x", "y", "z"), float)
    parts = [
        Exits.of(block["time"], block["mass"], np.column_stack([block[axis] for axis in "xyz"]))
        for block in read_events(run, "remove", types, name)
    ]
    return Exits.joined(parts)
