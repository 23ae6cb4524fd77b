"""The forces of a step's contacts, for output."""

import numpy as np

from distsim.backend.device import Array
from distsim.contacts.manifolds.touches import TOUCH_POINTS
from distsim.fields import Columns
from distsim.scene.domain import wrap
from distsim.stages.stage import SavedState, Stage


class RecordContactForces(Stage):
    """It keeps a copy, as the next step's rows overwrite these and lack the pairs that have separated."""

    reads = "slots.site", "rows.geometry", "rows.impulse"
    writes = "slots.motion", "slots.shift"  # Only the ghosts'.

    _record: dict[str, Array] | None = None  # On the device.
    _restored: Columns | None = None

    @property
    def has_record(self) -> bool:
        return bool(self._record or self._restored)

    def run(self) -> None:
        if self.model.scene.output.contacts:
            self._record, self._restored = self._copy(self.clock.step), None

    def save(self, saved: SavedState) -> None:
        if self.has_record:
            saved.tables["contacts"] = self.forces()

    def restore(self, saved: SavedState) -> None:
        if self.model.scene.output.contacts:
            self._restored = saved.tables.get("contacts")

    def forces(self) -> Columns:
        """This rank's loaded contacts, with their mean forces over the last step. Without a record of that
        step, those of its contacts that are still close.

        `first` is an id; `second` a higher id, or −1 − wall; `normal` points to it, and `force` acts on it.
        """
        if self._restored:
            return self._restored
        model = self.model
        loaded, ids, points, vectors = model.device.download_all(self._record or self._copy(0.0)).values()
        rows = loaded[loaded > 0]
        first, second = self.graph.walls.name_walls(ids[rows].astype(np.int64)).T
        return {
            "first": first,
            "second": second,
            "point": wrap(points[rows], model.scene.domain.periodic),
            "normal": vectors[rows, 0].astype(np.float64),
            "force": vectors[rows, 1].astype(np.float64) * (model.scales.mass / self.state.memory.last_step),
        }

    def _copy(self, time: float) -> dict[str, Array]:
        """The points move on with their bodies for `time`."""
        model, graph, rows, slots = self.model, self.graph, self.graph.rows, self.graph.slots
        buffer, pairs = model.device.buffer, len(rows.row_of_pair)
        graph.halo.share(slots.shift)  # Ghosts have theirs only after a step that corrected overlaps.
        graph.halo.share(slots.motion)
        record = {
            "loaded": buffer("loaded rows", pairs, np.int32),
            "ids": buffer("loaded ids", (pairs, 2), np.int32),
            "points": buffer("loaded points", (pairs, 3), np.float64),
            "vectors": buffer("loaded vectors", (pairs, 2, 3), model.real),
        }
        contacts = rows.row_of_pair, rows.ends, rows.geometry, rows.carried
        bodies = slots.tag, slots.site, slots.shift, slots.motion
        kernels = model.kernels("stages/contact_forces.cpp")
        kernels.record_loads(pairs, *contacts, *bodies, time, *record.values())
        if len(points := rows.pair_of_proxy[graph.proxies.manifolds]):
            outputs = record["loaded"], record["points"], record["vectors"]
            kernels.join_points(len(points) // TOUCH_POINTS, TOUCH_POINTS, points, *outputs)
        return record
