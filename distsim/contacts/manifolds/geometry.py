"""Bodies of any shape.

Bounding spheres are loose around bricks and planks, so a lasting list of candidates would be mostly idle.
Every step is a rebuild instead, and only parts that may touch within it are coloured.
"""

from __future__ import annotations

import numpy as np

from distsim.backend.device import Array
from distsim.bodies.clock import Clock
from distsim.bodies.model import Model
from distsim.bodies.slots import Slots
from distsim.bodies.state import Bodies
from distsim.collision.bins import Bins
from distsim.contacts.geometry import Geometry, Surroundings
from distsim.contacts.graph import Graph
from distsim.contacts.history import History
from distsim.contacts.manifolds.touches import Touches
from distsim.contacts.proxies import Proxies
from distsim.domain.slabs import Slabs
from distsim.joints.plan import kept_apart

_POSE_WORDS = 16  # As in touch.h.
_MANY_WIDE = 64  # Beyond this, bins cost less than testing each body against every wide one.


class Manifolds(Geometry):
    keeps_pairs = False

    def __init__(self, model: Model, bodies: Bodies, clock: Clock, slabs: Slabs) -> None:
        super().__init__(model, bodies, clock, slabs)
        self._poses = model.kernels("contacts/manifolds/poses.cpp")
        self._proxies = model.kernels("contacts/manifolds/proxies.cpp")
        self._rows = model.kernels("contacts/manifolds/rows.cpp")
        self._touches = Touches(model)
        self._wide_bins = Bins(model.device, model.scales.axis, model.scales.diameter, periodic=False)
        self._no_shift = model.device.xp.zeros((1, 3), np.float32)
        self._kept_apart = model.device.upload(kept_apart(model.scene))
        self._inverse_inertia = model.device.upload(model.scene.shape_table.inverse_inertia)

    def connect(self, surroundings: Surroundings, history: History) -> Graph:
        model, bodies, touches, halo = self.model, self.bodies, self._touches, surroundings.halo
        forecast = bodies.count, *bodies.forecast(self.clock.step)
        pose = model.device.buffer("pose", (bodies.count + halo.ghosts, _POSE_WORDS), np.float64)
        self._poses.write_poses(*forecast, bodies.position, bodies.orientation, bodies.shape, bodies.id, pose)
        halo.share(pose)
        self._find_touches(pose, surroundings)
        count, blocks = self._delegates + touches.proxies, self.builder.count_blocks(4 * touches.count)
        slots = Slots.allocate(model, bodies.wide, bodies.count, halo.ghosts, count, blocks)
        self._poses.fill_motions(*forecast, slots.motion)
        self._poses.fill_slots(len(pose), pose, self._inverse_inertia, slots.site, slots.shift, slots.inertia)
        halo.share(slots.motion)
        tag = self.slabs.tag(halo.ghosts + count)
        halo.share(tag)
        proxies, pairs = self._create_proxies(pose, slots, tag)

        def add_parts(key: Array) -> None:
            self._rows.add_parts_to_key(len(key), touches.names, key)

        rows = self.builder.build(pairs, tag, slots, blocks, surroundings.images, history, add_parts)
        rows.schedules, rows.ends = rows.pair_schedules, rows.pair_ends
        return Graph(bodies, self.walls, slots, tag, rows, halo, proxies, surroundings.images)

    def find_rows(self, graph: Graph, last_step: float, tally: Array) -> None:
        rows, slots, touches = graph.rows, graph.slots, self._touches
        past = graph.tag, self.laws, len(self.laws), rows.carried, slots.first_dummy, touches.count
        state = rows.pair_law, touches.records, touches.records[0].size, slots.inertia, slots.motion
        timing = *self.accelerations(graph), self.clock.step, last_step
        outputs = rows.geometry, rows.previous
        for schedule in rows.schedules.values():
            self._rows.begin_rows(schedule, rows.ends, *past, rows.pair_law, rows.row_of_pair, *outputs)
            self._rows.fill_rows(schedule, rows.ends, *state, *timing, *outputs, tally)

    @property
    def _delegates(self) -> int:
        """See proxies.cpp."""
        return self.bodies.wide - self.bodies.first_counted

    def _find_touches(self, pose: Array, surroundings: Surroundings) -> None:
        bodies, clock, images = self.bodies, self.clock, surroundings.images
        pairs = self._near_wide()
        pairs.append(self.bins.pairs(surroundings.envelope, bodies.wide, bodies.count, images.shift))
        wall_proxies, _ = self.walls.find(surroundings.envelopes)
        self.walls.pose(clock.time, clock.step)
        self._touches.find(pose, bodies, pairs, images, wall_proxies, self.walls.facets(), clock.step)

    def _near_wide(self) -> list[Array]:
        """Lists of pairs of slots whose envelopes overlap, one of them a wide body's."""
        bodies, found = self.bodies, []
        if bodies.wide > _MANY_WIDE:
            return [self._binned_with_wide(bodies.count)]
        if 0 < bodies.wide < bodies.count:
            found.append(self.pairs_with_wide("wide bodies", bodies.wide, bodies.count))
        if self._delegates > 1:
            found.append(self._binned_with_wide(bodies.wide))
        return found

    def _binned_with_wide(self, end: int) -> Array:
        bodies, apart = self.bodies, self._kept_apart
        near = self._wide_bins.pairs(bodies.envelope[:end], 0, end, self._no_shift)
        search = len(near), near, bodies.id, apart, len(apart), bodies.wide, self._delegates
        return self.model.device.collect(
            "pairs of wide bodies", len(near), lambda found: self._proxies.find_colliding(*search, found)
        )

    def _create_proxies(self, pose: Array, slots: Slots, tag: Array) -> tuple[Proxies, Array]:
        """Fill their slots and tags. Also returns each touch's pair of slots."""
        kernels, touches, walls = self._proxies, self._touches, self.walls.table
        proxies = Proxies(self.model, slots)
        records = slots.site, slots.motion, slots.shift, slots.inertia
        outputs = slots.first_proxy, tag, proxies.link, proxies.share, *records
        if slots.wide:
            proxies.weights.fill(0)
            kernels.add_weights(touches.count, touches.names, pose, slots.wide, proxies.weights)
            proxies.add_across_ranks(proxies.weights)
            kernels.create_delegates(self._delegates, proxies.weights, *outputs)
        pairs = self.model.device.buffer("touching pairs", touches.count, np.int64)
        sources = touches.names, touches.wall_motion, pose, proxies.weights, slots.wide, self._delegates
        kernels.create(touches.count, *sources, walls, len(walls), *outputs, pairs)
        return proxies, pairs
