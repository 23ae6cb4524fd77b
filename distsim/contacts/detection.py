"""Collision detection on slabs: candidate pairs at each rebuild, and the rows among them at each step."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from distsim.backend import shared_buffers
from distsim.backend.device import Array
from distsim.backend.tally import Tally
from distsim.bodies.clock import Clock
from distsim.bodies.model import Model
from distsim.bodies.motion import Motion
from distsim.bodies.slots import Slots, check_slot_count
from distsim.bodies.state import Bodies
from distsim.collision.bins import Bins
from distsim.collision.envelopes import Envelopes
from distsim.contacts.history import History
from distsim.contacts.proxies import Proxies
from distsim.contacts.rows import RowBuilder, Rows
from distsim.domain.halo import Halo
from distsim.domain.periodic import Images, Periods
from distsim.domain.slabs import Slabs
from distsim.fields import Columns

_SKIN = 0.05  # diameters
_CALM = 0.003  # diameters a step: at a higher mean speed, a skin would be used up at once
_MOST_WAIT = 64  # rebuilds
_SORT_EVERY = 8  # rebuilds


@dataclass(frozen=True)
class Graph:
    """Who may touch whom on this rank. It is frozen from one rebuild to the next."""

    bodies: Bodies
    slots: Slots
    tag: Array
    rows: Rows
    halo: Halo
    proxies: Proxies
    images: Images


@dataclass(frozen=True)
class Contacts:
    """The rows of one step. The figures are over all ranks."""

    graph: Graph
    count: int
    overlap: float  # m, the deepest
    excess: float  # m, the deepest overlap that compliance does not explain
    preloaded: bool = False  # Whether the first step has impulses to start from.


@dataclass(frozen=True)
class Turnover:
    """Bodies that leave and enter the scene. If any rank has one, every rank must pass one."""

    leaving: NDArray[np.int64]  # Rows of this rank's bodies.
    entering: Columns  # On whichever rank; each goes to its slab. No id may both leave and enter.


class Detection:
    graph: Graph
    envelopes: Envelopes

    def __init__(self, model: Model, bodies: Bodies, motion: Motion, clock: Clock) -> None:
        self._model, self._bodies, self._motion, self._clock = model, bodies, motion, clock
        self._narrow = model.kernels("collision/narrow.cpp").narrow
        self._pad_rows = model.kernels("contacts/rows.cpp").pad_rows
        self._laws = model.device.upload(model.laws.table.astype(model.real))
        self._bins = Bins(
            model.device, model.scales.axis, model.scales.diameter, bool(model.scene.domain.periodic)
        )
        self._periods = Periods(model)
        self._slabs = Slabs(model, bodies)
        self._builder = RowBuilder(model)
        self._proxies = self._make_proxies()
        self._tally = Tally(model.device, 2, 1)
        self._until_sort = 0

    def start(self, speed: float) -> Contacts:
        self._enclose(speed, 0, 0)
        return self.resume(self.envelopes, None, self._clock.step)

    def resume(self, envelopes: Envelopes, history: Columns | None, last_step: float) -> Contacts:
        """Take the bodies' envelopes as they are, and `export_history`'s rows, from whichever ranks."""
        model, slabs = self._model, self._slabs
        self.envelopes, slabs.thickness = envelopes, envelopes.thickness
        if model.world.size > 1:
            tag = slabs.tag()
            slabs.balance(tag, model.device.xp.zeros(0, np.int32), 0)
            slabs.migrate(tag)
        known = History.empty(model)
        if history is not None:
            known = known.extended(model, model.world.route(history, slabs.owner(history["layer"])))
        self._pair(known)
        return self._find_rows(last_step)

    def detect(
        self, fastest: float, mean_speed: float, last_step: float, turnover: Turnover | None = None
    ) -> Contacts:
        """The contacts of the coming step, with the impulses of the last."""
        slabs, graph = self._slabs, self.graph
        slabs.note_step(fastest * last_step)
        if turnover:
            self._bodies.exchange(turnover.leaving[:0], turnover.entering)
        if turnover or not self._envelopes_hold():
            self._enclose(mean_speed, *self._skin_wait())
            self._pair(self._migrate(turnover))
        elif slabs.balance_is_due() and slabs.balance(graph.tag, *graph.rows.sample(graph.slots)):
            self._pair(self._migrate(None))  # With the same envelopes, as on resuming, so no result changes.
        return self._find_rows(last_step)

    def export_history(self, normals: bool = False) -> Columns:
        """Every impulse that this rank carries, with the `ids` of its bodies and, if asked, its `normal`."""
        model, rows, tag = self._model, self.graph.rows, self.graph.tag
        kernels, listed = model.kernels("contacts/forces.cpp"), self._departures(tag, (0, 0))
        named = {"ids": model.device.xp.empty((len(listed), 2), np.int32)}
        kernels.list_ids(len(listed), listed, rows.row_of_pair, rows.ends, tag, named["ids"])
        if normals:
            named["normal"] = model.device.xp.empty((len(listed), 3), model.real)
            kernels.list_normals(len(listed), listed, rows.row_of_pair, rows.geometry, named["normal"])
        return rows.history().export(model, listed) | model.device.download_all(named)

    def _make_proxies(self) -> Proxies:
        return Proxies(self._model, self._bodies)

    def _envelopes_hold(self) -> bool:
        """Without a skin, envelopes last for one step."""
        clock = self._clock
        if not self.envelopes.skin or self._proxies.outdated(clock.time, clock.step):
            return False
        self._motion.publish(self.graph.slots, clock.step)
        return not self._motion.escaped()

    def _skin_wait(self) -> tuple[int, int]:
        """A skin that lasts one step only makes more pairs, and in a large bed some body always breaks out.
        So each such failure doubles the wait for the next try."""
        last = self.envelopes
        if not last.skin:
            return last.wait, last.waited + 1
        failed = self._clock.time < last.time + 1.5 * last.step
        return min(2 * last.wait + 2, _MOST_WAIT) if failed else 0, 0

    def _enclose(self, mean_speed: float, wait: int, waited: int) -> None:
        clock, diameter = self._clock, self._model.scales.diameter
        skin = 0.0 if waited < wait or mean_speed * clock.step > _CALM * diameter else _SKIN * diameter
        widest = self._motion.enclose(clock.step, skin)
        self._slabs.fit_layers(widest)
        self.envelopes = Envelopes(clock.time, clock.step, widest, skin, self._slabs.thickness, wait, waited)

    def _migrate(self, turnover: Turnover | None) -> History:
        """Move bodies and impulses to the ranks that own their new layers."""
        model, slabs, graph = self._model, self._slabs, self.graph
        history, shared = graph.rows.history(), model.world.size > 1
        with model.stopwatch("exchange" if shared else "collision"):
            if shared:
                tag = slabs.tag(graph.halo.ghosts)
                graph.halo.share(tag)
                if slabs.balance_is_due():
                    slabs.balance(tag, *graph.rows.sample(graph.slots))
                departing = history.export(model, self._departures(tag, slabs.owned))
                history = history.extended(
                    model, model.world.route(departing, slabs.owner(departing["layer"]))
                )
            if turnover:  # Only now: the old pairs numbered the bodies as they were.
                self._bodies.exchange(
                    turnover.leaving, {name: column[:0] for name, column in turnover.entering.items()}
                )
            if shared and slabs.migrate(slabs.tag() if turnover else tag) > self._bodies.count // 8:
                self._until_sort = 0
        return history

    def _departures(self, tag: Array, owned: tuple[int, int]) -> Array:
        return self._builder.departures(self.graph.rows, self.graph.slots, tag, owned, self._slabs.ring)

    def _pair(self, history: History) -> None:
        model, bodies, proxies = self._model, self._bodies, self._proxies
        self._sort_now_and_then()
        halo, images = self._slabs.halo(self.envelopes.widest), self._periods.images(self.envelopes.widest)
        envelope = self._envelopes_with_ghosts(halo)
        outer = proxies.find(self.envelopes)
        pairs = self._bins.pairs(envelope, bodies.wide, bodies.count, images.shift, spare=outer)
        tag = self._slabs.tag(halo.ghosts + proxies.count)
        halo.share(tag)
        proxies.create(len(envelope), tag, pairs[len(pairs) - outer :])
        blocks = self._builder.count_blocks(len(pairs))
        slots = Slots.allocate(model, bodies.wide, bodies.count, halo.ghosts, proxies.count, blocks)
        rows = self._builder.build(pairs, tag, slots, blocks, images, history)
        self.graph = Graph(bodies, slots, tag, rows, halo, proxies, images)
        self._motion.publish(slots, self._clock.step)

    def _envelopes_with_ghosts(self, halo: Halo) -> Array:
        bodies, envelope = self._bodies, self._bodies.envelope
        check_slot_count(bodies.count + halo.ghosts)  # Before any pair is made of them.
        if halo.ghosts:
            envelope = self._model.device.buffer("envelope", (bodies.count + halo.ghosts, 4), np.float32)
            envelope[: bodies.count] = bodies.envelope
        halo.share(envelope)
        return envelope

    def _sort_now_and_then(self) -> None:
        """Keep neighbours near each other in memory."""
        bodies = self._bodies
        self._until_sort -= 1
        if self._until_sort < 0 and bodies.count > bodies.wide:
            self._model.device.discard([shared_buffers.PER_BODY])  # Room for a copy of the widest column.
            bodies.reorder(self._bins.order(bodies.envelope, bodies.wide))
            self._until_sort = _SORT_EVERY

    def _find_rows(self, last_step: float) -> Contacts:
        model, graph, clock = self._model, self.graph, self._clock
        slots, rows = graph.slots, graph.rows
        graph.halo.share(slots.site)
        graph.halo.share(slots.motion)
        graph.bodies.share_fields(graph.halo.ghosts, graph.halo.share)
        graph.proxies.locate(slots, clock.time, clock.step)
        rows.counts.fill(0)
        pairs = rows.pair_ends, rows.pair_law, rows.pair_image, self._laws, len(self._laws), graph.images.site
        state = slots.site, slots.motion, rows.carried, graph.proxies.share, slots.first_proxy
        timing = *model.scene.gravity, clock.step, last_step
        outputs = (
            rows.counts,
            rows.row_of_pair,
            rows.ends,
            rows.geometry,
            rows.previous,
            self._tally.cleared(),
        )
        for schedule in rows.pair_schedules.values():
            self._narrow(schedule.any_order, *pairs, *state, schedule.starts, *timing, *outputs)
        self._pad_rows(*rows.padding, rows.ends, rows.geometry, rows.previous)
        rows.carried = rows.previous
        return self._tallied_contacts()

    def _tallied_contacts(self) -> Contacts:
        model = self._model
        # Zero comes first, as max keeps the first of equals and a tally may hold −0.
        overlap, excess, count = (max(0.0, value) for value in self._tally.read(model.world.stack))
        return Contacts(self.graph, int(count), overlap, excess if model.laws.compliance else overlap)
