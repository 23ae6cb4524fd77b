"""Moves bodies, and the history of their contacts, to the ranks that own their layers."""

from functools import partial

import numpy as np

from distsim.backend import shared_buffers
from distsim.backend.device import TILE, Array
from distsim.bodies.edits import Editor
from distsim.bodies.model import Model
from distsim.contacts.graph import Graph
from distsim.contacts.rows import History
from distsim.domain.slabs import Slabs
from distsim.fields import Columns


class Migration:
    def __init__(self, model: Model, slabs: Slabs, editor: Editor) -> None:
        self._model, self._slabs, self._editor = model, slabs, editor
        self._kernels = model.kernels("contacts/history.cpp")
        self.arrivals = 0  # Bodies, in the last `follow`.

    def distribute(self, history: Columns | None) -> History:
        """At a start. The bodies, and `export`'s rows, may be on any ranks."""
        model, slabs = self._model, self._slabs
        if model.world.size > 1:
            tag = slabs.tag()
            slabs.balance(tag, model.device.xp.zeros(0, np.int32), 0)
            slabs.migrate(tag)
        xp, tile = model.device.xp, (1, model.laws.impulse_fields, TILE)
        empty = History(xp.zeros(1, np.uint64), xp.zeros(1, np.int32), xp.zeros(tile, model.real))
        return empty if history is None else self._receive(empty, history)

    def follow(self, graph: Graph) -> History:
        """After the bodies of this graph have moved, and perhaps been edited."""
        model, slabs, history = self._model, self._slabs, graph.rows.history()
        if model.world.size == 1:
            self._editor.renumber()
            return history
        with model.stopwatch("exchange"):
            tag = slabs.tag(graph.halo.ghosts)
            graph.halo.share(tag)
            if slabs.balance_is_due():
                slabs.balance(tag, *graph.rows.sample(graph.slots))
            history = self._receive(history, self.export(graph, tag, slabs.owned))
            self.arrivals = slabs.migrate(slabs.tag() if self._editor.renumber() else tag)
        return history

    def export(self, graph: Graph, tag: Array, kept: tuple[int, int], normals: bool = False) -> Columns:
        """The history of the pairs outside the layers `kept`, on the host, with their bodies' `ids`."""
        model, rows, pairs = self._model, graph.rows, len(graph.rows.row_of_pair)
        search = rows.pair_ends, rows.row_of_pair, tag, graph.slots.first_proxy, *kept, self._slabs.ring
        find = partial(self._kernels.find_departures, pairs, *search)
        listed, empty = model.device.collect(shared_buffers.PER_ROW, pairs // 8, find), model.device.xp.empty
        columns = {
            "layer": empty(count := len(listed), np.int32),
            "key": empty(count, np.uint64),
            "impulse": empty((count, model.laws.impulse_fields), model.real),
            "ids": empty((count, 2), np.int32),
        }
        inputs = *rows.history(), rows.ends, graph.slots.tag
        self._kernels.export_history(count, listed, *inputs, *columns.values())
        if normals:
            columns["normal"] = empty((count, 3), model.real)
            self._kernels.list_normals(count, listed, rows.row_of_pair, rows.geometry, columns["normal"])
        return model.device.download_all(columns)

    def _receive(self, history: History, departing: Columns) -> History:
        """With the other ranks' exports added. Rows that left this rank stay in it, and are never read."""
        model, fields = self._model, self._model.laws.impulse_fields
        needed = {name: departing[name] for name in ("key", "impulse")}
        arriving = model.world.route(needed, self._slabs.owner(departing["layer"]))
        if not (count := len(arriving["key"])):
            return history
        padded = np.zeros((count + -count % TILE, fields), model.real)
        padded[:count] = arriving["impulse"]
        rows = len(history.impulse) * TILE + np.arange(count, dtype=np.int32)
        tiles = padded.reshape(-1, TILE, fields).transpose(0, 2, 1)
        added = map(model.device.upload, (arriving["key"], rows, tiles))
        return History(*(model.device.xp.concatenate(both) for both in zip(history, added, strict=True)))
