"""Spheres that a table lists twice. Each check remembers only the first rows, so its memory is bounded."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from distsim.scene.particle_files.cells import Block

_REMEMBERED_IDS = 2**17
_PROBES = 8


class SeenIds:
    def __init__(self) -> None:
        self._sorted = np.array([np.inf])

    def first_repeat(self, ids: NDArray[np.float64]) -> int | None:
        """The first of these rows whose id has come before."""
        repeated = np.ones(len(ids), np.bool_)
        repeated[np.unique(ids, return_index=True)[1]] = False
        repeated |= self._sorted[np.searchsorted(self._sorted, ids)] == ids
        if len(self._sorted) < _REMEMBERED_IDS:
            self._sorted = np.sort(np.concatenate([self._sorted, ids]), kind="stable")
        return int(repeated.argmax()) if repeated.any() else None


class SeenPlaces:
    """Without ids, a bed at rest that is saved twice shows in its first spheres' coming again, in place."""

    def __init__(self) -> None:
        self._probes: NDArray[np.float64] | None = None
        self._twins = np.zeros(_PROBES, np.int64)  # The line of each probe's.

    def first_repeat(self, block: Block) -> int | None:
        """The line at which the first sphere comes again, once all the probes have."""
        columns, lines = block.columns, block.lines
        radius = columns.get("radius", columns.get("diameter", 0.0 * lines) / 2)
        rows = np.column_stack([*(columns[axis] for axis in "xyz" if axis in columns), radius])
        if self._probes is None:
            self._probes, rows, lines = rows[:_PROBES], rows[_PROBES:], lines[_PROBES:]
        if len(self._probes) < _PROBES or not len(rows):
            return None
        apart = np.abs(self._probes[:, None] - self._probes).max(axis=2)[np.triu_indices(_PROBES, 1)].min()
        for index, probe in enumerate(self._probes if apart else ()):
            slack = min(probe[-1], apart) / 10
            near = np.flatnonzero(np.abs(rows[:, 0] - probe[0]) <= slack)
            near = near[(np.abs(rows[near] - probe) <= slack).all(axis=1)]
            if len(near) and not self._twins[index]:
                self._twins[index] = lines[near[0]]
        return int(self._twins[0]) if self._twins.all() else None
