"""The forces of a step's contacts, for output."""

import numpy as np

from distsim.backend.device import Array
from distsim.contacts.manifolds.touches import TOUCH_POINTS
from distsim.fields import Columns
from distsim.scene.domain import wrap
from distsim.scene.geometry.vectors import Floats, Ints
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
        record = model.device.download_all(self._record or self._copy(0.0))
        loaded = np.flatnonzero(record["vectors"][:, 0].any(axis=1))
        ends, vectors = record["ends"][loaded], record["vectors"][loaded]
        point = record["spheres"][ends[:, 0], 3:] * vectors[:, -1]
        point += record["spheres"][ends[:, 0], :3]
        push, normal = vectors[:, 0].astype(float), vectors[:, 1].astype(float)
        del vectors  # A snapshot is the peak of a run's memory.
        kept = _join_points(record["manifolds"].reshape(-1, TOUCH_POINTS), loaded, push, normal, point)
        push *= model.scales.mass / self.state.memory.last_step
        first, second = self.graph.walls.name_walls(record["ids"][ends[kept]].astype(np.int64)).T
        return {
            "first": first,
            "second": second,
            "point": wrap(point[kept], model.scene.domain.periodic),
            "normal": normal[kept],
            "force": push[kept],
        }

    def _copy(self, time: float) -> dict[str, Array]:
        """The points move on with their bodies for `time`."""
        model, graph, rows, slots = self.model, self.graph, self.graph.rows, self.graph.slots
        buffer, pairs = model.device.buffer, len(rows.row_of_pair)
        graph.halo.share(slots.shift)  # Ghosts have theirs only after a step that corrected overlaps.
        graph.halo.share(slots.motion)
        ends = buffer("loaded ends", (pairs, 2), np.int32)
        vectors = buffer("loaded vectors", (pairs, 3 if model.laws.manifolds else 2, 3), model.real)
        ids = buffer("loaded ids", slots.first_turn, np.int32)
        spheres = buffer("loaded spheres", (len(ids), 4), np.float64)
        kernels = model.kernels("stages/contact_forces.cpp")
        kernels.record_loads(pairs, rows.row_of_pair, rows.ends, rows.geometry, rows.carried, ends, vectors)
        kernels.record_spheres(len(ids), slots.tag, slots.site, slots.shift, slots.motion, time, ids, spheres)
        manifolds = rows.pair_of_proxy[graph.proxies.manifolds].copy()
        return {"ends": ends, "vectors": vectors, "ids": ids, "spheres": spheres, "manifolds": manifolds}


def _join_points(manifolds: Ints, loaded: Ints, push: Floats, normal: Floats, point: Floats) -> Ints | slice:
    """A shape among spheres has a pair for each point of a manifold. The first that is `loaded` is made to
    stand for them all, in place. Returns those of `loaded` that are left."""
    which, place = np.nonzero(np.isin(manifolds, loaded))
    if not len(which):
        return slice(None)
    members = np.searchsorted(loaded, manifolds[which, place])
    starts = np.unique(which, return_index=True)[1]
    size, firsts = np.linalg.norm(push[members], axis=1, keepdims=True), members[starts]
    terms = push[members], normal[members] * size, point[members] * size, size
    push[firsts], normals, points, sizes = (np.add.reduceat(term, starts) for term in terms)
    normal[firsts] = normals / np.maximum(np.linalg.norm(normals, axis=1, keepdims=True), 1e-300)
    point[firsts] = points / sizes
    return np.delete(np.arange(len(loaded)), np.delete(members, starts))
