"""What may touch walls and wide bodies, and the proxies of what does. proxies.cpp says which there are."""

from __future__ import annotations

import numpy as np

from distsim.backend.device import Array
from distsim.bodies.model import Model
from distsim.bodies.slots import Slots
from distsim.bodies.state import Bodies
from distsim.collision.bins import Bins
from distsim.collision.envelopes import Envelopes
from distsim.contacts.manifolds.touches import Touches
from distsim.contacts.proxies import Merge, Proxies
from distsim.joints.plan import kept_apart

_MANY_WIDE = 64  # Beyond this, bins cost less than testing each body against every wide one.


class RigidProxies(Proxies):
    def __init__(self, model: Model, bodies: Bodies) -> None:
        super().__init__(model, bodies)
        self._rigid = model.kernels("contacts/manifolds/proxies.cpp")
        self._bins = Bins(model.device, model.scales.axis, model.scales.diameter, periodic=False)
        self._no_shift = model.device.xp.zeros((1, 3), np.float32)
        self._kept_apart = model.device.upload(kept_apart(model.scene))

    @property
    def delegates(self) -> int:
        return self._bodies.wide - self._bodies.first_counted

    def near_walls(self, envelopes: Envelopes, time: float, step: float) -> tuple[Array, tuple[Array, ...]]:
        """The seats and the facets of `Walls`, for this step."""
        seats, _ = self._walls.find(envelopes)
        self._walls.pose(time, step)
        return seats, self._walls.facets()

    def near_wide(self) -> list[Array]:
        """Lists of pairs of slots whose envelopes overlap, one of them a wide body's."""
        bodies, found = self._bodies, []
        if bodies.wide > _MANY_WIDE:
            return [self._binned_pairs(bodies.count)]
        if 0 < bodies.wide < bodies.count:
            found.append(self._find_wide("wide bodies", bodies.wide, bodies.count))
        if self.delegates > 1:
            found.append(self._binned_pairs(bodies.wide))
        return found

    def create_for(self, touches: Touches, pose: Array, slots: Slots, inertia: Array, tag: Array) -> Array:
        """Fill the proxies' slots and tags. Returns each touch's pair of slots."""
        model, kernels, wide = self._model, self._rigid, slots.wide
        self.count = slots.first_dummy - slots.first_proxy
        self._link = model.device.buffer("link", (self.count, 2), np.int32)
        self._share = model.device.buffer("share", self.count, model.real)
        self._weights = weights = model.device.filled("weights", (2 * wide, 2), np.int64)
        records = tag, self._link, self._share, slots.site, slots.motion, slots.shift, inertia
        if wide:
            kernels.add_weights(touches.count, touches.names, pose, wide, weights)
            self._add_across_ranks(weights)
            kernels.create_delegates(self.delegates, weights, slots.first_proxy, *records)
        pairs = model.device.buffer("touching pairs", touches.count, np.int64)
        sources = touches.names, touches.wall_motion, pose, weights, wide, self.delegates
        walls = self._walls.table, len(self._walls.table)
        kernels.create(touches.count, *sources, *walls, slots.first_proxy, *records, pairs)
        return pairs

    def merge(self, name: str, slots: Slots, records: Array, moving: int) -> Merge | None:
        if not slots.wide:
            return None
        model, kernels, link, weights = self._model, self._rigid, self._link, self._weights
        changes = model.device.filled(f"{name} changes", (slots.wide * records.shape[1], 2), np.int64)
        sums = changes, changes.view(model.real)
        return Merge(
            kernels.spread.bind(self.count, link, slots.first_proxy, records),
            kernels.add_changes.bind(
                self.count, link, self._share, weights, slots.first_proxy, records, *sums
            ),
            (lambda: self._add_across_ranks(changes)) if model.world.size > 1 else None,
            kernels.apply_changes.bind(slots.wide, weights, *sums, records),
        )

    def _binned_pairs(self, end: int) -> Array:
        bodies, apart = self._bodies, self._kept_apart
        near = self._bins.pairs(bodies.envelope[:end], 0, end, self._no_shift)
        search = len(near), near, bodies.id, apart, len(apart), bodies.wide, self.delegates
        return self._model.device.collect(
            "pairs of wide bodies", len(near), lambda found: self._rigid.find_colliding(*search, found)
        )
