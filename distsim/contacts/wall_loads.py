"""The impulses that walls take, summed exactly."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from distsim.backend.device import Array
from distsim.backend.tally import from_fixed
from distsim.bodies.model import Model
from distsim.bodies.state import Bodies
from distsim.contacts.rows import Rows

_SHARDS = 16
_FINE_BITS = 32
_CARRY_EVERY = 16  # steps: a fine word overflows after 2³¹ terms


class WallLoads:
    def __init__(self, model: Model, bodies: Bodies, table: Array) -> None:
        self._model, self._bodies, self._table = model, bodies, table
        self._add = model.kernels("collision/wall_loads.cpp").add_wall_loads
        self._sums = model.device.xp.zeros((_SHARDS, len(table), 6, 2), np.int64)
        self._steps = 0

    def add(self, link: Array, rows: Rows) -> None:
        contacts = link, rows.pair_of_proxy, rows.row_of_pair, rows.geometry, rows.impulse
        walls = self._table, len(self._table), _SHARDS, self._sums
        self._add(len(link), *contacts, self._bodies.position, self._bodies.radius, *walls)
        self._steps += 1
        if self._steps % _CARRY_EVERY == 0:
            _carry(self._sums)

    def total(self) -> NDArray[np.int64]:
        """The sums so far, over all ranks, in the one form that no order of adding can change."""
        _carry(self._sums)
        loads = self._model.world.total(self._model.device.download(self._sums).sum(axis=0))
        _carry(loads)
        return loads

    def restore(self, loads: NDArray[np.int64]) -> None:
        if self._model.world.rank == 0:
            self._sums[0] = self._model.device.upload(loads)

    def take(self) -> NDArray[np.float64]:
        """(walls, 6): N·s and N·m·s on each wall since the last call."""
        impulses = from_fixed(self.total()) * self._model.scales.mass
        self._sums.fill(0)
        return impulses


def _carry(sums: Array) -> None:
    sums[..., 0] += sums[..., 1] >> _FINE_BITS
    sums[..., 1] &= (1 << _FINE_BITS) - 1
