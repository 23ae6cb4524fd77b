"""Plain spheres: candidate pairs at each rebuild, and the rows among them at each step."""

from distsim.backend.device import Array
from distsim.backend.tally import Tally
from distsim.bodies.slots import Slots
from distsim.contacts.geometry import Geometry, Rebuild
from distsim.contacts.graph import Graph, Proxies
from distsim.contacts.layers import Whereabouts


class Spheres(Geometry):
    skin = 0.05

    def set_up(self) -> None:
        self._narrow = self.model.kernels("contacts/spheres/narrow.cpp")
        self._proxies = self.model.kernels("contacts/spheres/proxies.cpp")
        self._overshoot = Tally(self.model.device, 1, 0)  # How far any path leaves its envelope.

    def connect(self, rebuild: Rebuild) -> Graph:
        bodies, images = self.bodies, rebuild.images
        found = self.bins.search(rebuild.envelope, bodies.wide, bodies.count, images.shift)
        outer, doubled = self._find_outer(rebuild)
        pairs = found(len(outer))
        slots = self.allocate_slots(rebuild, len(outer) + doubled, len(pairs))
        proxies = self._create_proxies(outer, doubled, slots, pairs[len(pairs) - len(outer) :])
        where = Whereabouts(rebuild.envelope, rebuild.envelopes.thickness, rebuild.halo.lowest)
        rows = self.builder.build(pairs, slots, images, rebuild.history, self._extend_key, where)
        self._fill_slots(slots)
        return Graph(bodies, self.walls, slots, rows, rebuild.halo, proxies, images)

    def reuse(self, graph: Graph) -> bool:
        if self.walls.outdated(self.clock.time, self.clock.step):
            return False
        self._fill_slots(graph.slots)
        return self._paths_stay_inside()

    def _paths_stay_inside(self) -> bool:
        return not self._overshoot.read(self.model.world)[0] > 0

    def find_rows(self, graph: Graph, last_step: float, tally: Array) -> None:
        clock, slots, rows, proxies = self.clock, graph.slots, graph.rows, graph.proxies
        graph.halo.share(slots.site)
        graph.halo.share(slots.motion)
        self._locate_proxies(graph)
        rows.counts.fill(0)
        pairs = rows.pair_ends, rows.pair_law, rows.pair_image, self.laws, len(self.laws), graph.images.site
        state = slots.site, slots.motion, rows.carried, proxies.share, slots.first_proxy
        ranges = rows.pair_starts, rows.run, rows.starts
        filled, timing = (rows.ends, rows.geometry, rows.previous), (clock.step, last_step)
        outputs = rows.counts, rows.row_of_pair, *filled, tally
        for schedule in rows.pair_schedules.values():
            self._narrow.narrow(
                schedule.any_order, len(rows.row_of_pair), *pairs, *state, *ranges, *timing, *outputs
            )
        pad_rows = self.model.kernels("contacts/rows.cpp").pad_rows
        pad_rows(len(rows.counts), rows.starts, rows.counts, *rows.layout, *filled)
        if rows.layers:
            rows.layers.prepare()

    def _extend_key(self, key: Array) -> None:
        """Two spheres have one pair."""

    def _locate_proxies(self, graph: Graph) -> None:
        slots, proxies = graph.slots, graph.proxies
        self.walls.locate(proxies.link, slots, self.clock.time, self.clock.step)
        if slots.wide:
            records = slots.first_proxy, slots.site, slots.motion, slots.shift
            self._proxies.locate_wide(proxies.count, proxies.link, proxies.share, *records)

    def _fill_slots(self, slots: Slots) -> None:
        bodies, fill = self.bodies, self._narrow.fill_slots
        outputs = slots.site, slots.motion, slots.shift, self._overshoot.cleared()
        fill(bodies.count, *bodies.forecast(self.clock.step), bodies.position, bodies.envelope, *outputs)

    def _find_outer(self, rebuild: Rebuild) -> tuple[Array, int]:
        """The pairs with walls and wide bodies, and how many, at the end, need a proxy on both sides."""
        bodies = self.bodies
        with_walls, doubled = self.walls.find(rebuild.envelopes)
        if not bodies.wide:
            return with_walls, doubled
        of_slab = self.pairs_with_wide("wide bodies", bodies.wide, bodies.count)
        of_wide = self.pairs_with_wide("pairs of wide bodies", bodies.first_counted, bodies.wide)
        return self.model.device.xp.concatenate([of_slab, with_walls, of_wide]), doubled + len(of_wide)

    def _create_proxies(self, outer: Array, doubled: int, slots: Slots, pairs: Array) -> Proxies:
        """Write their tags and their `pairs`, and split the wide bodies' masses."""
        kernels, proxies = self._proxies, Proxies(self.model, slots)
        self._link(proxies, outer, doubled, slots, pairs)
        if slots.wide:
            proxies.weights.fill(0)
            weighing = proxies.count, proxies.link, self.bodies.motion, proxies.weights
            kernels.add_weights(*weighing)
            proxies.add_across_ranks(proxies.weights)
            kernels.split_mass(*weighing, proxies.share)
        return proxies

    def _link(self, proxies: Proxies, outer: Array, doubled: int, slots: Slots, pairs: Array) -> None:
        walls, outputs = self.walls.table, (slots.first_proxy, slots.tag, proxies.link, pairs)
        self._proxies.create(len(outer), outer, doubled, slots.wide, walls, len(walls), *outputs)
