"""Moves bodies, and the history of their contacts, to the ranks that own their layers."""

from __future__ import annotations

import numpy as np

from distsim.backend import shared_buffers
from distsim.backend.device import Array
from distsim.bodies.edits import Editor
from distsim.bodies.model import Model
from distsim.contacts.graph import Graph
from distsim.contacts.history import History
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
        return History.empty(model) if history is None else self._receive(History.empty(model), history)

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
            history = self._receive(history, history.export(model, self._departures(graph, tag, slabs.owned)))
            self.arrivals = slabs.migrate(slabs.tag() if self._editor.renumber() else tag)
        return history

    def export(self, graph: Graph, normals: bool = False) -> Columns:
        """Every impulse that this rank carries, with the `ids` of its bodies and, if asked, its `normal`."""
        model, rows, listed = self._model, graph.rows, self._departures(graph, graph.tag, (0, 0))
        named = {"ids": model.device.xp.empty((len(listed), 2), np.int32)}
        self._kernels.list_ids(len(listed), listed, rows.row_of_pair, rows.ends, graph.tag, named["ids"])
        if normals:
            named["normal"] = model.device.xp.empty((len(listed), 3), model.real)
            self._kernels.list_normals(len(listed), listed, rows.row_of_pair, rows.geometry, named["normal"])
        return rows.history().export(model, listed) | model.device.download_all(named)

    def _receive(self, history: History, departing: Columns) -> History:
        arriving = self._model.world.route(departing, self._slabs.owner(departing["layer"]))
        return history.extended(self._model, arriving)

    def _departures(self, graph: Graph, tag: Array, owned: tuple[int, int]) -> Array:
        rows, count = graph.rows, len(graph.rows.row_of_pair)
        search = (
            count,
            rows.pair_ends,
            rows.row_of_pair,
            tag,
            graph.slots.first_proxy,
            *owned,
            self._slabs.ring,
        )
        return self._model.device.collect(
            shared_buffers.PER_ROW, count // 8, lambda found: self._kernels.find_departures(*search, found)
        )
