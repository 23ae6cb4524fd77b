"""One step's removals and insertions. Every rank keeps the same books, and so makes the same choices."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import asdict, replace
from typing import Any

import numpy as np

from distsim.bodies.clock import Clock
from distsim.bodies.model import Model
from distsim.bodies.state import Bodies, columns_of
from distsim.contacts.detection import Turnover
from distsim.errors import DistsimError
from distsim.feed.flow.events import Events
from distsim.feed.flow.inlets import NO_ID, Feeder, FeedTotals
from distsim.feed.flow.jams import JamDetector, JamSearch
from distsim.feed.flow.lost_bodies import LOST, LOST_CHECK_STEPS, LostBodies, LostCounts
from distsim.feed.flow.outlets import Drain, OutletTotals
from distsim.feed.flow.queues import held_note
from distsim.fields import BodyTable, Columns, joined
from distsim.scene import Outlet
from distsim.scene.geometry.vectors import Ints
from distsim.scene.particle_files.snapshot_file import NO_INLET

_MOST_IDS = 2**31  # Contacts know a body by 31 bits.


class Traffic:
    def __init__(self, model: Model, bodies: Bodies, clock: Clock) -> None:
        self._model, self._bodies, self._clock = model, bodies, clock
        scene = model.scene
        self._feeders = {inlet.name: Feeder(model, bodies, k) for k, inlet in enumerate(scene.inlets)}
        self._drains = [Drain(model, bodies, outlet) for outlet in scene.outlets]
        self._jams = JamDetector(model, bodies, self._drains)
        self._lost = LostBodies(model, bodies)
        self._held = BodyTable.zeros()
        self.next_id = 0
        self.events = Events(model.world, len(scene.inlets) + len(scene.outlets) + 1)
        self.wide_entered = False  # In the last turnover.

    def start(self, queues: Mapping[str, BodyTable], next_id: int) -> None:
        self.next_id, self._held = next_id, queues.get(NO_INLET, self._held)
        for name, feeder in self._feeders.items():
            feeder.queue = queues.get(name, feeder.queue)

    @property
    def queues(self) -> dict[str, BodyTable]:
        """Those that are not empty."""
        queues = {name: feeder.queue for name, feeder in self._feeders.items()} | {NO_INLET: self._held}
        return {name: queue for name, queue in queues.items() if len(queue)}

    @property
    def feeding(self) -> bool:
        return any(feeder.is_due(self._clock.time) for feeder in self._feeders.values())

    def notes(self) -> list[str]:
        notes = [note for feeder in self._feeders.values() for note in feeder.notes(self._clock.time)]
        notes += [note for drain in self._drains for note in drain.notes(self._clock.time)]
        notes += [held_note(self._held)] if len(self._held) else []
        return notes + self._lost.notes()

    def turnover(self, before: float) -> tuple[Turnover | None, int]:
        """Collective, after the step that began at `before`. Also returns the change in the body count."""
        self.wide_entered = False
        if not (self._feeders or self._drains) and self._clock.steps % LOST_CHECK_STEPS:
            return None, 0
        # Admitting first keeps a removed body out for a step, until its old impulses are forgotten.
        entering = self._admit(before)
        rows, removed = self._remove(before)
        if not removed and not len(entering):
            return None, 0
        model = self._model
        self.wide_entered = bool((entering.radius > model.scales.wide_radius).any())
        share = entering.take(slice(model.world.rank, None, model.world.size))
        return Turnover(rows, columns_of(share, model)), len(entering) - removed

    def save(self) -> tuple[dict[str, Any], dict[str, Columns]]:
        """Values, and the tables of returning bodies, whose rows are on rank 0."""
        values = {
            "next_id": self.next_id,
            "inlets": [asdict(feeder.totals) for feeder in self._feeders.values()],
            "outlets": [drain.spent for drain in self._drains],
            "deliveries": [asdict(drain.totals) for drain in self._drains],
            "watch": asdict(self._jams.last_search),
            "losses": asdict(self._lost.counts),
        }
        queues = [*(feeder.queue for feeder in self._feeders.values()), self._held]
        rows = slice(0 if self._model.world.rank else None)
        tables = {
            f"queue{index}": queue.take(rows).columns() | {"place": np.arange(len(queue))[rows]}
            for index, queue in enumerate(queues)
        }
        return values, tables

    def restore(self, values: dict[str, Any], tables: dict[str, Columns]) -> None:
        self.next_id, self._lost.counts = values["next_id"], LostCounts(**values["losses"])
        self._jams.last_search = JamSearch(**values["watch"])
        for drain, spent, delivery in zip(self._drains, values["outlets"], values["deliveries"], strict=True):
            drain.spent, drain.totals = spent, OutletTotals(**delivery)
        for index, (feeder, account) in enumerate(zip(self._feeders.values(), values["inlets"], strict=True)):
            feeder.totals = FeedTotals(**account | {"waiting": list(account["waiting"])})
            feeder.queue = self._gathered(tables[f"queue{index}"])
        if held := tables.get(f"queue{len(self._feeders)}"):
            self._held = self._gathered(held)

    def _gathered(self, share: Columns) -> BodyTable:
        queue = joined(self._model.world.gather(share))
        order = np.argsort(queue.pop("place"))
        return BodyTable.of(queue, self._bodies.fields.values()).take(order)

    def _admit(self, before: float) -> BodyTable:
        entering = BodyTable.zeros()
        for name, feeder in self._feeders.items():
            admitted = feeder.admit(
                before, self._clock, np.column_stack([entering.position, entering.radius])
            )
            if len(admitted):
                self._number(admitted)
                self.events.add(self._clock.time, "insert", name, admitted)
                entering = BodyTable.join([entering, admitted])
        return entering

    def _number(self, admitted: BodyTable) -> None:
        new = np.flatnonzero(admitted.id == NO_ID)
        admitted.id[new] = self.next_id + np.arange(len(new))
        self.next_id += len(new)
        if self.next_id > _MOST_IDS:
            raise DistsimError(
                f"The inlets have used up all {_MOST_IDS:,} ids. Reuse bodies with `return_to`."
            )

    def _remove(self, before: float) -> tuple[Ints, int]:
        """This rank's leaving rows, and their number on all ranks."""
        now, gone, count = self._clock.time, np.zeros(0, np.int64), 0
        for drain in self._drains:
            taken, rows = drain.take(before, now, gone)
            if len(taken):
                self.events.add(now, "remove", drain.outlet.name, taken)
                self._send_back(drain.outlet, taken)
                gone, count = np.concatenate([gone, rows]), count + len(taken)
        self._jams.observe(before, now)
        if self._clock.steps % LOST_CHECK_STEPS == 0:
            lost, rows = self._lost.take(now, gone)
            self.events.add(now, "remove", LOST, lost)
            gone, count = np.concatenate([gone, rows]), count + len(lost)
        return gone, count

    def _send_back(self, outlet: Outlet, taken: BodyTable) -> None:
        if outlet.return_to is not None:
            feeder, again = self._feeders[outlet.return_to], replace(taken, passes=taken.passes + np.int32(1))
            if outlet.max_passes is not None:
                again = again.take(again.passes < outlet.max_passes)
            feeder.queue = BodyTable.join([feeder.queue, again])
