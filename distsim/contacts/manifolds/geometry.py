"""Bodies of any shape.

Bounding spheres are loose around bricks and planks, so a lasting list of candidates would be mostly idle.
Every step is a rebuild instead, and only parts that may touch within it are coloured.
"""

from functools import partial

import numpy as np

from distsim.backend.device import Array
from distsim.bodies.slots import Slots
from distsim.collision.bins import Bins
from distsim.contacts.geometry import Geometry, Rebuild
from distsim.contacts.graph import Graph, Proxies
from distsim.contacts.manifolds.touches import POSE_WORDS, Touches
from distsim.joints.plan import kept_apart

_MANY_WIDE = 64  # Beyond this, bins cost less than testing each body against every wide one.


class Manifolds(Geometry):
    def set_up(self) -> None:
        model, shapes = self.model, self.model.scene.shape_table
        self._poses = model.kernels("contacts/manifolds/poses.cpp")
        self._proxies = model.kernels("contacts/manifolds/proxies.cpp")
        self._rows = model.kernels("contacts/manifolds/rows.cpp")
        self.touches = Touches(model, self.bodies, self.walls)
        self._wide_bins = Bins(model.device, model.scales.axis, model.scales.diameter, periodic=False)
        self._no_shift = model.device.xp.zeros((1, 3), np.float32)
        self._kept_apart = model.device.upload(kept_apart(model.scene))
        self._inverse_inertia = model.device.upload(shapes.inverse_inertia)

    def connect(self, rebuild: Rebuild) -> Graph:
        model, bodies, halo = self.model, self.bodies, rebuild.halo
        forecast = bodies.count, *bodies.forecast(self.clock.step)
        pose = model.device.buffer("pose", (bodies.count + halo.ghosts, POSE_WORDS), np.float64)
        state = *forecast[1:], bodies.position, bodies.orientation, bodies.shape, bodies.id
        self._poses.write_poses(bodies.count, bodies.count, bodies.id[:0], *state, pose)
        halo.share(pose)
        own_proxies = self.find_touches(pose, rebuild)
        slots = self.allocate_slots(rebuild, self._shared_proxies + own_proxies, 4 * self.touches.count)
        self._poses.fill_motions(*forecast, slots.motion)
        self._poses.fill_slots(len(pose), pose, self._inverse_inertia, slots.site, slots.shift, slots.inertia)
        halo.share(slots.motion)
        proxies, pairs = self._create_proxies(pose, slots)
        add_parts = partial(self._rows.add_parts_to_key, self.touches.count, self.touches.names)
        rows = self.builder.build(pairs, slots, rebuild.images, rebuild.history, add_parts)
        rows.schedules, rows.ends = rows.pair_schedules, rows.pair_ends
        return Graph(bodies, self.walls, slots, rows, halo, proxies, rebuild.images)

    def find_rows(self, graph: Graph, last_step: float, tally: Array) -> None:
        rows, slots = graph.rows, graph.slots
        past = slots.tag, self.laws, len(self.laws), rows.carried, slots.first_dummy, self.touches.count
        state = rows.pair_law, self.touches.records, self.touches.records[0].size, slots.inertia, slots.motion
        timing = self.clock.step, last_step
        outputs = rows.geometry, rows.previous
        for schedule in rows.schedules.values():
            self._rows.begin_rows(schedule, rows.ends, *past, rows.pair_law, rows.row_of_pair, *outputs)
            self._rows.fill_rows(schedule, rows.ends, *state, *timing, *outputs, tally)

    @property
    def _shared_proxies(self) -> int:
        """See proxies.cpp."""
        return self.bodies.wide - self.bodies.first_counted

    def find_touches(self, pose: Array, rebuild: Rebuild) -> int:
        """The narrow phase. Returns how many touches need a proxy of their own."""
        pairs, wall_proxies = self.find_near(rebuild)
        self.walls.pose(self.clock.time, self.clock.step)
        image_sites = rebuild.images.site.astype(np.float64)
        return self.touches.find(pose, pairs, wall_proxies, image_sites, self.clock.step)

    def find_near(self, rebuild: Rebuild) -> tuple[list[Array], Array]:
        """Lists of pairs of slots whose envelopes overlap, the slab's last; and the walls' proxies."""
        bodies, with_wide = self.bodies, self._near_wide()
        of_slab = self.bins.search(rebuild.envelope, bodies.wide, bodies.count, rebuild.images.shift)
        wall_proxies, _ = self.walls.find(rebuild.envelopes)
        return [*with_wide, of_slab(0)], wall_proxies

    def _near_wide(self) -> list[Array]:
        bodies, found = self.bodies, []
        if bodies.wide > _MANY_WIDE:
            return [self._binned_with_wide(bodies.count)]
        if 0 < bodies.wide < bodies.count:
            found.append(self.pairs_with_wide("wide bodies", bodies.wide, bodies.count))
        if self._shared_proxies > 1:
            found.append(self._binned_with_wide(bodies.wide))
        return found

    def _binned_with_wide(self, end: int) -> Array:
        bodies, apart = self.bodies, self._kept_apart
        near = self._wide_bins.pairs(bodies.envelope[:end], 0, end, self._no_shift)
        search = len(near), near, bodies.id, apart, len(apart), bodies.wide, self._shared_proxies
        find = partial(self._proxies.find_colliding, *search)
        return self.model.device.collect("pairs of wide bodies", len(near), find)

    def _create_proxies(self, pose: Array, slots: Slots) -> tuple[Proxies, Array]:
        """Fill their slots and tags. Also returns each touch's pair of slots."""
        kernels, walls, proxies = self._proxies, self.walls.table, Proxies(self.model, slots)
        records = slots.site, slots.motion, slots.shift, slots.inertia
        outputs = slots.first_proxy, slots.tag, proxies.link, proxies.share, *records
        if slots.wide:
            proxies.weights.fill(0)
            kernels.add_weights(self.touches.count, self.touches.names, pose, slots.wide, proxies.weights)
            proxies.add_across_ranks(proxies.weights)
            kernels.create_shared(self._shared_proxies, proxies.weights, *outputs)
        pairs = self.model.device.buffer("touching pairs", self.touches.count, np.int64)
        sources = (
            self.touches.names,
            self.touches.records[-1],
            pose,
            proxies.weights,
            slots.wide,
            self._shared_proxies,
        )
        kernels.create(self.touches.count, *sources, walls, len(walls), *outputs, pairs)
        return proxies, pairs
