"""The impulses that contacts carry from step to step, across rebuilds, ranks and restarts."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from distsim.backend.device import TILE, Array
from distsim.bodies.model import Model
from distsim.fields import Columns


@dataclass(frozen=True)
class History:
    """Pair k has `key[k]`, and its impulse is in row `row[k]` of `impulse`. Pair 0 has row 0: zeros."""

    key: Array
    row: Array
    impulse: Array  # (tiles, fields, TILE)

    @staticmethod
    def empty(model: Model) -> History:
        xp = model.device.xp
        return History(
            xp.zeros(1, np.uint64),
            xp.zeros(1, np.int32),
            xp.zeros((1, model.laws.impulse_fields, TILE), model.real),
        )

    def export(self, model: Model, departures: Array) -> Columns:
        """The `layer`, `key` and `impulse` of the pairs that `find_departures` listed, on the host."""
        device, count = model.device, len(departures)
        key = device.xp.empty(count, np.uint64)
        impulse = device.xp.empty((count, model.laws.impulse_fields), model.real)
        export = model.kernels("contacts/history.cpp").export_history
        export(count, departures, self.key, self.row, self.impulse, key, impulse)
        columns = device.download_all({"layer": departures, "key": key, "impulse": impulse})
        return columns | {"layer": columns["layer"].view(np.int32)[1::2].copy()}  # The high halves.

    def extended(self, model: Model, arrivals: Columns) -> History:
        """With another rank's export added. What left this rank may stay: nothing will ask for it."""
        count = len(arrivals["key"])
        if not count:
            return self
        padded = np.zeros((count + -count % TILE, model.laws.impulse_fields), model.real)
        padded[:count] = arrivals["impulse"]
        rows = len(self.impulse) * TILE + np.arange(count, dtype=np.int32)
        added = arrivals["key"], rows, padded.reshape(-1, TILE, model.laws.impulse_fields).transpose(0, 2, 1)
        return History(
            *(
                model.device.xp.concatenate([old, model.device.upload(new)])
                for old, new in zip((self.key, self.row, self.impulse), added, strict=True)
            )
        )
