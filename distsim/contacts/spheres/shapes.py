"""Spheres and a few wide shapes, on the rows of spheres.

Each point of contact of a wide body has a proxy: a solid ball of the body's inner radius, which touches the
surface there from within. The balls move with their body, and hand it their impulses after each sweep. Their
masses set only how fast the sweeps converge.
"""

import itertools
from functools import partial

import numpy as np

from distsim.backend.device import Array, Call
from distsim.bodies.model import Model
from distsim.bodies.slots import Slots
from distsim.contacts.geometry import Rebuild
from distsim.contacts.graph import Graph, Proxies
from distsim.contacts.manifolds.touches import POSE_WORDS, TOUCH_POINTS, Touches
from distsim.contacts.spheres.geometry import Spheres

_KERNELS = "contacts/spheres/shapes.cpp"
_PART_SHIFT, _CLOUD_WORDS = 16, 10  # As in shapes.cpp.
_LOW_HALF = 2**32 - 1


class Balls(Proxies):
    """The last slots have no pair: each holds a wide body's turn, as a shift has no words for it."""

    def __init__(self, model: Model, slots: Slots, first: int, doubled: int) -> None:
        """The proxies before `first` are those of walls with spheres."""
        super().__init__(model, slots)
        self._first = first
        self.count -= slots.wide
        self.link, self.balls = (
            self.link[: self.count],
            model.device.buffer("balls", (self.count, 4), model.real),
        )
        slots.site[slots.first_turn : slots.first_dummy].fill(model.scales.diameter)  # It limits a turn.
        self.manifolds = slice(self.count - 2 * doubled, self.count - doubled)
        self._rigid = model.kernels(_KERNELS)

    def spread(self, records: Array, moving: int) -> Call:
        if records.shape[1] < 8 and records is not self._slots.shift:  # The same at every point of a body.
            return super().spread(records, moving)
        call: Call = self._rigid.spread.bind(
            self.count - self._first + self._slots.wide, *self._layout(records, moving)
        )
        return call

    def merge(self, name: str, records: Array, moving: int) -> tuple[Call, Call, Call]:
        slots, kernels = self._slots, self._rigid
        changes = self._model.device.filled(f"{name} changes", (8 * slots.wide, 2), np.int64)
        inputs = *self._layout(records, moving), slots.motion, slots.inertia
        outputs = slots.first_turn, records.shape[1], records, changes
        add = kernels.add_changes.bind(self.count - self._first, *inputs, changes)
        return add, partial(self.add_across_ranks, changes), kernels.apply_changes.bind(slots.wide, *outputs)

    def _layout(self, records: Array, moving: int) -> tuple[Array | int, ...]:
        slots = self._slots
        places = self._first, self.link, self.balls, slots.first_proxy, slots.first_turn
        return *places, records.shape[1], moving, records


class SpheresAndShapes(Spheres):
    """shapes.cpp describes the entries."""

    def set_up(self) -> None:
        super().set_up()
        model = self.model
        self._kernels, self._poses = model.kernels(_KERNELS), model.kernels("contacts/manifolds/poses.cpp")
        self._touches = Touches(model, self.bodies, self.walls)
        self._inverse_inertia = model.device.upload(model.scene.shape_table.inverse_inertia)
        self._no_image = model.device.xp.zeros((1, 8), np.float64)

    def _paths_stay_inside(self) -> bool:
        bodies = self.bodies
        if bodies.wide:
            state = *bodies.forecast(self.clock.step), bodies.position, bodies.orientation, bodies.shape
            room = bodies.envelope, self._orientations
            self._kernels.measure_escapes(bodies.wide, *state, *room, self._overshoot.words)
        return super()._paths_stay_inside()

    def _find_outer(self, rebuild: Rebuild) -> tuple[Array, int]:
        bodies, device, envelopes = self.bodies, self.model.device, rebuild.envelopes
        with_walls, of_wide = self.walls.find(envelopes)
        if not (wide := bodies.wide):
            return with_walls, 0
        envelopes.orientations = envelopes.orientations or device.download(bodies.orientation[:wide]).tolist()
        self._orientations = device.upload(np.array(envelopes.orientations))
        part_range, _, *parts = self._touches.shapes[:4]
        spheres, poses = bodies.count - wide, (bodies.radius, bodies.shape, self._orientations)
        search = spheres, wide, bodies.envelope, *poses, part_range, *parts
        find = partial(self._kernels.find_near_parts, spheres, *search)
        near = device.collect("wide bodies", spheres // 8, find)
        self._first, self._of_spheres = len(with_walls) - of_wide, len(near)
        self._wide_with_walls, parts_of_near = with_walls[self._first :], (near & _LOW_HALF) >> _PART_SHIFT
        entries, their_parts = self._list_manifolds()
        self._entries = device.xp.concatenate([near - (parts_of_near << _PART_SHIFT), entries])
        self._parts = device.xp.concatenate([parts_of_near, their_parts])
        self._list_pairs()
        return device.xp.concatenate([with_walls[: self._first], self._entries]), len(entries)

    def _list_manifolds(self) -> tuple[Array, Array]:
        """On rank 0: the entries and parts of wide bodies with walls, and with each other."""
        bodies, device = self.bodies, self.model.device
        counts = self.model.scene.shape_table.part_range[device.download(bodies.shape[: bodies.wide]), 1]
        self._wide_pairs = [*itertools.combinations(range(bodies.first_counted, bodies.wide), 2)]
        with_walls = sorted(device.download(self._wide_with_walls).tolist())  # They are solved in order.
        listed = [(entry, part << 32) for entry in with_walls for part in range(counts[entry >> 32])]
        for a, b in self._wide_pairs:
            listed += [(a << 32 | b, i << 32 | j) for i in range(counts[a]) for j in range(counts[b])]
        entries, parts = np.array(listed, np.int64).reshape(-1, 2).T
        return device.upload(entries.repeat(TOUCH_POINTS)), device.upload(parts.repeat(TOUCH_POINTS))

    def _list_pairs(self) -> None:
        """Of poses, for the narrow phase."""
        device, wide, near = self.model.device, self.bodies.wide, self._entries[: self._of_spheres]
        own_poses = device.xp.arange(wide, wide + len(near), dtype=np.int64)
        of_wide = device.upload(np.array([a << 32 | b for a, b in self._wide_pairs], np.int64))
        self._pairs = device.xp.concatenate([of_wide, own_poses << 32 | near & _LOW_HALF])

    def _create_proxies(self, outer: Array, doubled: int, slots: Slots, pairs: Array) -> Proxies:
        proxies = Balls(self.model, slots, self._first, doubled) if slots.wide else Proxies(self.model, slots)
        self._link(proxies, outer, doubled, slots, pairs)
        return proxies

    def _extend_key(self, key: Array) -> None:
        if self.bodies.wide:
            count = len(self._entries)
            self._kernels.add_parts_to_key(count, self._parts, self._of_spheres, key[len(key) - count :])

    def _locate_proxies(self, graph: Graph) -> None:
        if not graph.slots.wide:
            super()._locate_proxies(graph)
            return
        device, kernels, touches = self.model.device, self._kernels, self._touches
        slots, proxies, count = graph.slots, graph.proxies, len(self._entries)
        self.walls.locate(proxies.link[: self._first], slots, self.clock.time, self.clock.step)
        pose = self._find_touches(slots)
        touch_of = device.filled("touch of entry", count, np.int32, -1)
        entries = self._entries, self._parts, slots.wide, self._of_spheres, count
        kernels.match_touches(touches.count, touches.names, *entries, touch_of)
        sums = device.filled("clouds", (2 * slots.wide * _CLOUD_WORDS, 2), np.int64)
        found = touch_of, touches.names, touches.records, touches.records[0].size
        layout = slots.wide, self._first, self._of_spheres, count - self._of_spheres, slots.first_proxy
        changed = proxies.share, slots.motion, slots.shift
        outputs = proxies.balls, slots.site, *changed, sums
        kernels.place_balls(count, *found, *layout, pose, slots.inertia, *outputs)
        proxies.add_across_ranks(sums)
        mobility = device.buffer("mobility of balls", 2 * slots.wide, np.float64)
        kernels.weigh_clouds(len(mobility), sums, slots.inertia, mobility)
        clouds = mobility, proxies.manifolds.start
        kernels.split_masses(proxies.count, proxies.link, *clouds, slots.first_proxy, *changed)
        slots.turns.fill(0)
        slots.motion[slots.first_turn : slots.first_dummy].fill(0)
        proxies.spread(slots.motion, 6)()

    def _find_touches(self, slots: Slots) -> Array:
        """Returns the poses. It also fills the wide bodies' inertia."""
        bodies, step = self.bodies, self.clock.step
        pose = self.model.device.buffer("pose", (bodies.wide + self._of_spheres, POSE_WORDS), np.float64)
        state = *bodies.forecast(step), bodies.position, bodies.orientation, bodies.shape, bodies.id
        self._poses.write_poses(len(pose), bodies.wide, self._entries, *state, pose)
        records = slots.site, slots.shift, slots.inertia
        self._poses.fill_slots(bodies.wide, pose, self._inverse_inertia, *records)
        self._touches.find(pose, [self._pairs], self._wide_with_walls, self._no_image, step)
        return pose
