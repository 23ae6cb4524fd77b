"""Plain spheres: candidate pairs at each rebuild, and the rows among them at each step."""

from __future__ import annotations

from functools import cached_property

from distsim.backend.device import Array
from distsim.backend.tally import Tally
from distsim.bodies.slots import Slots
from distsim.collision.envelopes import Envelopes
from distsim.contacts.geometry import Geometry, Surroundings
from distsim.contacts.graph import Graph
from distsim.contacts.history import History
from distsim.contacts.proxies import Proxies


class Spheres(Geometry):
    keeps_pairs = True

    def connect(self, surroundings: Surroundings, history: History) -> Graph:
        model, bodies, halo, images = self.model, self.bodies, surroundings.halo, surroundings.images
        outer, doubled = self._find_outer(surroundings.envelopes)
        pairs = self.bins.pairs(surroundings.envelope, bodies.wide, bodies.count, images.shift, len(outer))
        blocks = self.builder.count_blocks(len(pairs))
        slots = Slots.allocate(model, bodies.wide, bodies.count, halo.ghosts, len(outer) + doubled, blocks)
        tag = self.slabs.tag(slots.first_dummy - bodies.count)
        halo.share(tag)
        proxies = self._create_proxies(outer, doubled, slots, tag, pairs[len(pairs) - len(outer) :])
        rows = self.builder.build(pairs, tag, slots, blocks, images, history)
        self._fill_slots(slots)
        return Graph(bodies, self.walls, slots, tag, rows, halo, proxies, images)

    def reuse(self, graph: Graph) -> bool:
        if self.walls.outdated(self.clock.time, self.clock.step):
            return False
        self._fill_slots(graph.slots)
        return not self._escape.read(self.model.world.stack)[0] > 0

    def find_rows(self, graph: Graph, last_step: float, tally: Array) -> None:
        kernels, clock, slots, rows, proxies = (
            self.model.kernels,
            self.clock,
            graph.slots,
            graph.rows,
            graph.proxies,
        )
        graph.halo.share(slots.site)
        graph.halo.share(slots.motion)
        self.walls.locate(proxies.link, slots, clock.time, clock.step)
        if slots.wide:
            records = slots.first_proxy, slots.site, slots.motion, slots.shift
            kernels("contacts/spheres/proxies.cpp").locate_wide(
                proxies.count, proxies.link, proxies.share, *records
            )
        rows.counts.fill(0)
        pairs = rows.pair_ends, rows.pair_law, rows.pair_image, self.laws, len(self.laws), graph.images.site
        state = slots.site, slots.motion, rows.carried, proxies.share, slots.first_proxy
        timing = *self.accelerations(graph), clock.step, last_step
        filled = rows.ends, rows.geometry, rows.previous
        for schedule in rows.pair_schedules.values():
            outputs = rows.counts, rows.row_of_pair, *filled, tally
            kernels("contacts/spheres/narrow.cpp").narrow(
                schedule.any_order, *pairs, *state, schedule.starts, *timing, *outputs
            )
        kernels("contacts/rows.cpp").pad_rows(*rows.padding, *filled)

    @cached_property
    def _escape(self) -> Tally:
        """How far any path leaves its envelope."""
        return Tally(self.model.device, 1, 0)

    def _fill_slots(self, slots: Slots) -> None:
        bodies, fill = self.bodies, self.model.kernels("contacts/spheres/narrow.cpp").fill_slots
        outputs = slots.site, slots.motion, slots.shift, self._escape.cleared()
        fill(bodies.count, *bodies.forecast(self.clock.step), bodies.position, bodies.envelope, *outputs)

    def _find_outer(self, envelopes: Envelopes) -> tuple[Array, int]:
        """The pairs with walls and wide bodies, and how many, at the end, need a proxy on both sides."""
        bodies = self.bodies
        with_walls, doubled = self.walls.find(envelopes)
        if not bodies.wide:
            return with_walls, doubled
        of_slab = self.pairs_with_wide("wide bodies", bodies.wide, bodies.count)
        of_wide = self.pairs_with_wide("pairs of wide bodies", bodies.first_counted, bodies.wide)
        return self.model.device.xp.concatenate([of_slab, with_walls, of_wide]), doubled + len(of_wide)

    def _create_proxies(self, outer: Array, doubled: int, slots: Slots, tag: Array, pairs: Array) -> Proxies:
        """Write their tags and their `pairs`, and split the wide bodies' masses."""
        kernels, walls = self.model.kernels("contacts/spheres/proxies.cpp"), self.walls.table
        proxies = Proxies(self.model, slots)
        outputs = slots.first_proxy, tag, proxies.link, pairs
        kernels.create(len(outer), outer, doubled, slots.wide, walls, len(walls), *outputs)
        if slots.wide:
            proxies.weights.fill(0)
            weighing = proxies.count, proxies.link, self.bodies.motion, proxies.weights
            kernels.add_weights(*weighing)
            proxies.add_across_ranks(proxies.weights)
            kernels.split_mass(*weighing, proxies.share)
        return proxies
