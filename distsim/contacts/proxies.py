"""Contacts with walls and wide bodies, which every rank holds. proxies.h says what a proxy is."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from distsim.backend.device import Array, Call
from distsim.bodies.model import Model
from distsim.bodies.slots import Slots
from distsim.bodies.state import Bodies
from distsim.collision.envelopes import Envelopes
from distsim.collision.walls import Walls
from distsim.contacts.rows import Rows
from distsim.contacts.wall_loads import WallLoads


@dataclass(frozen=True)
class Merge:
    """What makes one wide body of its proxies again: `spread` before a sweep, the rest after it."""

    spread: Call
    add_changes: Call
    across_ranks: Callable[[], None] | None
    apply_changes: Call


class Proxies:
    def __init__(self, model: Model, bodies: Bodies) -> None:
        self._model, self._bodies = model, bodies
        self._kernels = model.kernels("collision/proxies.cpp")
        self._walls = Walls(model, bodies)
        self._loads = WallLoads(model, bodies, self._walls.table)
        self.count = 0

    def outdated(self, time: float, step: float) -> bool:
        """Whether the walls in this step are not covered by the last `find`."""
        return self._walls.outdated(time, step)

    def wall_of(self, surfaces: NDArray[np.int64]) -> NDArray[np.int64]:
        return self._walls.wall_of(surfaces)

    def find(self, envelopes: Envelopes) -> int:
        """Look for walls and wide bodies in each envelope. Returns the number of pairs."""
        bodies = self._bodies
        self._found, self._doubled = self._walls.find(envelopes)
        if bodies.wide:
            of_slab = self._find_wide("wide bodies", bodies.wide, bodies.count)
            of_wide = self._find_wide("pairs of wide bodies", bodies.first_counted, bodies.wide)
            self._found = self._model.device.xp.concatenate([of_slab, self._found, of_wide])
            self._doubled += len(of_wide)
        self.count = len(self._found) + self._doubled
        return len(self._found)

    def create(self, first_proxy: int, tag: Array, pairs: Array) -> None:
        """Write the tags and the pairs of what `find` found, and split the wide bodies' masses."""
        model, bodies, kernels = self._model, self._bodies, self._kernels
        self._link = model.device.buffer("link", (self.count, 2), np.int32)
        self._share = model.device.buffer("share", self.count, model.real)
        source = self._found, self._doubled, bodies.wide, self._walls.table, len(self._walls.table)
        kernels.create(len(self._found), *source, first_proxy, tag, self._link, pairs)
        if bodies.wide:
            weights = model.device.filled("weights", (bodies.wide, 2), np.int64)
            kernels.add_weights(self.count, self._link, bodies.motion, weights)
            self._add_across_ranks(weights)
            kernels.split_mass(self.count, self._link, bodies.motion, weights, self._share)

    @property
    def share(self) -> Array:
        """Of its wide body's mass, for each proxy that has one."""
        return self._share

    def locate(self, slots: Slots, time: float, step: float) -> None:
        self._walls.locate(self._link, slots, time, step)
        if slots.wide:
            records = slots.site, slots.motion, slots.shift
            self._kernels.locate_wide(self.count, self._link, self._share, slots.first_proxy, *records)

    def merge(self, name: str, slots: Slots, records: Array, moving: int) -> Merge | None:
        """For records whose first `moving` words change in a sweep. None without wide bodies."""
        if not slots.wide:
            return None
        kernels, words = self._kernels, records.shape[1]
        changes = self._model.device.filled(f"{name} changes", (slots.wide * words, 2), np.int64)
        layout = slots.first_proxy, words, moving, records
        return Merge(
            kernels.spread.bind(self.count, self._link, *layout),
            kernels.add_changes.bind(self.count, self._link, self._share, *layout, changes),
            (lambda: self._add_across_ranks(changes)) if self._model.world.size > 1 else None,
            kernels.apply_changes.bind(len(changes), changes, records),
        )

    def add_wall_loads(self, rows: Rows) -> None:
        self._loads.add(self._link, rows)

    def wall_loads(self) -> NDArray[np.int64]:
        return self._loads.total()

    def restore_wall_loads(self, loads: NDArray[np.int64]) -> None:
        self._loads.restore(loads)

    def take_wall_impulses(self) -> NDArray[np.float64]:
        return self._loads.take()

    def _find_wide(self, name: str, first: int, end: int) -> Array:
        search = end - first, self._bodies.envelope, first, self._bodies.wide
        return self._model.device.collect(
            name, end - first, lambda found: self._kernels.find_wide(*search, found)
        )

    def _add_across_ranks(self, sums: Array) -> None:
        model = self._model
        if model.world.size > 1:
            with model.stopwatch("exchange"):
                sums[...] = model.device.upload(model.world.total(model.device.download(sums)))
