"""The forces of a step's contacts, for output."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from distsim.backend.device import Array
from distsim.bodies.model import Model
from distsim.contacts.detection import Graph
from distsim.fields import Columns
from distsim.scene.domain import wrap


@dataclass(frozen=True)
class LoadRecord:
    """A copy on the device, as the next step's rows overwrite these and lack the pairs that have parted."""

    loaded: Array
    ids: Array
    points: Array
    vectors: Array

    @staticmethod
    def take(model: Model, graph: Graph, time: float) -> LoadRecord:
        """Collective. The points move on with their bodies for `time`. It replaces the last record."""
        buffer, rows, slots, pairs = model.device.buffer, graph.rows, graph.slots, len(graph.rows.row_of_pair)
        graph.halo.share(slots.shift)  # Ghosts have theirs only after a step that corrected overlaps.
        graph.halo.share(slots.motion)
        outputs = (
            buffer("loaded rows", pairs, np.int32),
            buffer("loaded ids", (pairs, 2), np.int32),
            buffer("loaded points", (pairs, 3), np.float64),
            buffer("loaded vectors", (pairs, 2, 3), model.real),
        )
        contacts = rows.row_of_pair, rows.ends, rows.geometry, rows.carried
        bodies = graph.tag, slots.site, slots.shift, slots.motion
        model.kernels("contacts/forces.cpp").record_loads(pairs, *contacts, *bodies, time, *outputs)
        return LoadRecord(*outputs)

    def forces(self, model: Model, graph: Graph, step: float) -> Columns:
        """This rank's loaded contacts, with their mean forces over the `step`.

        `first` is an id; `second` a higher id, or −1 − wall; `normal` points to it, and `force` acts on it.
        """
        loaded, ids, points, vectors = model.device.download_all(vars(self)).values()
        rows = loaded[loaded > 0]
        first, second = ids[rows].astype(np.int64).T
        on_wall = second < 0
        second[on_wall] = ~graph.proxies.wall_of(~second[on_wall])
        return {
            "first": first,
            "second": second,
            "point": wrap(points[rows], model.scene.domain.periodic),
            "normal": vectors[rows, 0].astype(np.float64),
            "force": vectors[rows, 1].astype(np.float64) * (model.scales.mass / step),
        }
