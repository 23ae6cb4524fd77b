"""The impulses that walls take, summed exactly."""

import numpy as np
from numpy.typing import NDArray

from distsim.backend.device import Array
from distsim.backend.tally import from_fixed
from distsim.stages.stage import SavedState, Stage, StepState

_SHARDS = 16
FINE_BITS = 32
_CARRY_EVERY = 16  # steps: a fine word overflows after 2³¹ terms


class SumWallLoads(Stage):
    reads = "bodies.position", "rows.geometry", "rows.impulse"

    def __init__(self, state: StepState) -> None:
        super().__init__(state)
        self._add = self.model.kernels("stages/wall_loads.cpp").add_wall_loads
        self._sums = self.model.device.xp.zeros((_SHARDS, len(self.model.scene.walls), 6, 2), np.int64)

    def run(self) -> None:
        rows, link, table = self.graph.rows, self.graph.proxies.link, self.graph.walls.table
        contacts = link, rows.pair_of_proxy, rows.row_of_pair, rows.geometry, rows.carried
        walls = table, len(table), self.state.stands_for, _SHARDS, self._sums
        self._add(len(link), *contacts, *self.graph.faced_spheres, *walls)
        if self.clock.steps % _CARRY_EVERY == 0:
            carry(self._sums)

    def save(self, saved: SavedState) -> None:
        saved.values["wall_loads"] = self._total().tolist()

    def restore(self, saved: SavedState) -> None:
        if self.model.world.rank == 0:
            loads = np.array(saved.values["wall_loads"], np.int64).reshape(-1, 6, 2)
            self._sums[0] = self.model.device.upload(loads)

    def take(self, keep: bool = False) -> NDArray[np.float64]:
        """(walls, 6): N·s and N·m·s on each wall since the last call without `keep`."""
        impulses = from_fixed(self._total()) * self.model.scales.mass
        if not keep:
            self._sums.fill(0)
        return impulses

    def _total(self) -> NDArray[np.int64]:
        """The sums so far, over all ranks, in the one form that no order of adding can change."""
        carry(self._sums)
        loads = self.model.world.total(self.model.device.download(self._sums).sum(axis=0))
        carry(loads)
        return loads


def carry(sums: Array) -> None:
    sums[..., 0] += sums[..., 1] >> FINE_BITS
    sums[..., 1] &= (1 << FINE_BITS) - 1
