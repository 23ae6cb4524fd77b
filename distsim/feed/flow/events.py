"""The record of insertions and removals, until the output takes it."""

from __future__ import annotations

from collections import deque

import numpy as np

from distsim.fields import BodyTable, Columns, joined
from distsim.ranks.world import World

_STEPS_KEPT = 4096  # A run folder takes them far more often. A run without one must not hoard them.


class Events:
    """Only rank 0 keeps them."""

    def __init__(self, world: World, sources: int) -> None:
        self._keeps = world.rank == 0
        self._batches: deque[Columns] = deque(maxlen=_STEPS_KEPT * sources)

    def add(self, time: float, event: str, name: str, bodies: BodyTable) -> None:
        if self._keeps and len(bodies):
            self._batches.append(_batch(time, event, name, bodies))

    def take(self) -> Columns:
        batches = [_batch(0.0, "", "", BodyTable.zeros()), *self._batches]
        self._batches.clear()
        return joined(batches)


def _batch(time: float, event: str, name: str, bodies: BodyTable) -> Columns:
    return {
        "time": np.full(len(bodies), time),
        "event": np.full(len(bodies), event),
        "name": np.full(len(bodies), name),
        "id": bodies.id,
        "pass": bodies.passes,
        "position": bodies.position,
        "mass": bodies.mass,
    }
