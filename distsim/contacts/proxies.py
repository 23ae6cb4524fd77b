"""The slots that stand for walls and wide bodies, which every rank holds. See collision/proxies.h."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from distsim.backend.device import Array, Call
from distsim.bodies.model import Model
from distsim.bodies.slots import Slots


@dataclass(frozen=True)
class Merge:
    """What makes one wide body of its proxies again: `spread` before a sweep, the rest after it."""

    spread: Call
    add_changes: Call
    across_ranks: Callable[[], None] | None
    apply_changes: Call


class Proxies:
    """The geometry fills its arrays."""

    def __init__(self, model: Model, slots: Slots) -> None:
        self._model, self._slots, device = model, slots, model.device
        self._kernels = model.kernels("contacts/proxies.cpp")
        self.count = slots.first_dummy - slots.first_proxy
        self.link = device.buffer("link", (self.count, 2), np.int32)
        self.share = device.buffer("share", self.count, model.real)  # Of its wide body's mass.
        # Fixed-point sums, by which each wide body's mass is split.
        self.weights = device.buffer("weights", (2 * slots.wide, 2), np.int64)

    def spread(self, records: Array, moving: int) -> Call:
        """Copies the first `moving` words of each wide body's record to its proxies."""
        layout = self._slots.first_proxy, records.shape[1], moving, records
        call: Call = self._kernels.spread.bind(self.count, self.link, *layout)
        return call

    def merge(self, name: str, records: Array, moving: int) -> Merge | None:
        """For records whose first `moving` words change in a sweep. None without wide bodies."""
        model, slots, words = self._model, self._slots, records.shape[1]
        if not slots.wide:
            return None
        changes = model.device.filled(f"{name} changes", (slots.wide * words, 2), np.int64)
        sums = words, moving, records, self.weights, changes, changes.view(model.real)
        return Merge(
            self.spread(records, moving),
            self._kernels.add_changes.bind(self.count, self.link, self.share, slots.first_proxy, *sums),
            (lambda: self.add_across_ranks(changes)) if model.world.size > 1 else None,
            self._kernels.apply_changes.bind(slots.wide, *sums),
        )

    def add_across_ranks(self, sums: Array) -> None:
        model = self._model
        if model.world.size > 1:
            with model.stopwatch("exchange"):
                sums[...] = model.device.upload(model.world.total(model.device.download(sums)))
