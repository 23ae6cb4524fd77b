"""Collision detection for bodies of any shape.

Bounding spheres are loose around bricks and planks, so a lasting list of candidates would be mostly idle.
Every step is a rebuild instead, and only parts that may touch within it are coloured.
"""

from __future__ import annotations

from dataclasses import dataclass

from distsim.backend.device import Array
from distsim.bodies.clock import Clock
from distsim.bodies.model import Model
from distsim.bodies.state import Bodies
from distsim.collision.envelopes import Envelopes
from distsim.contacts.detection import Contacts, Detection, Graph
from distsim.contacts.history import History
from distsim.contacts.manifolds.motion import RigidMotion
from distsim.contacts.manifolds.proxies import RigidProxies
from distsim.contacts.manifolds.touches import Touches
from distsim.contacts.rows import RowBuilder
from distsim.domain.halo import Halo
from distsim.domain.periodic import Images


@dataclass(frozen=True)
class RigidGraph(Graph):
    """records.h describes the further records."""

    pose: Array
    inertia: Array


class _ManifoldBuilder(RowBuilder):
    def __init__(self, model: Model, touches: Touches) -> None:
        super().__init__(model)
        self._touches = touches

    def _tell_apart(self, key: Array) -> None:
        self._kernels.tell_apart(len(key), self._touches.names, key)


class RigidDetection(Detection):
    graph: RigidGraph
    _motion: RigidMotion
    _proxies: RigidProxies

    def __init__(self, model: Model, bodies: Bodies, motion: RigidMotion, clock: Clock) -> None:
        super().__init__(model, bodies, motion, clock)
        self._kernels = model.kernels("contacts/manifolds/rows.cpp")
        self._touches = Touches(model)
        self._builder = _ManifoldBuilder(model, self._touches)

    def _make_proxies(self) -> RigidProxies:
        return RigidProxies(self._model, self._bodies)

    def _enclose(self, mean_speed: float, wait: int, waited: int) -> None:
        clock = self._clock
        widest = self._motion.enclose(clock.step, 0.0)
        self._slabs.fit_layers(widest)
        self.envelopes = Envelopes(clock.time, clock.step, widest, 0.0, self._slabs.thickness)

    def _pair(self, history: History) -> None:
        proxies, touches, step = self._proxies, self._touches, self._clock.step
        self._sort_now_and_then()
        halo, images = self._slabs.halo(self.envelopes.widest), self._periods.images(self.envelopes.widest)
        pose = self._motion.write_poses(step, halo.ghosts)
        halo.share(pose)
        self._find_touches(pose, halo, images)
        count, blocks = proxies.delegates + touches.proxies, self._builder.count_blocks(4 * touches.count)
        slots, inertia = self._motion.open_slots(count, blocks, step)
        halo.share(slots.motion)
        tag = self._slabs.tag(halo.ghosts + count)
        halo.share(tag)
        pairs = proxies.create_for(touches, pose, slots, inertia, tag)
        rows = self._builder.build(pairs, tag, slots, blocks, images, history)
        rows.schedules, rows.ends = rows.pair_schedules, rows.pair_ends
        self.graph = RigidGraph(self._bodies, slots, tag, rows, halo, proxies, images, pose, inertia)

    def _find_touches(self, pose: Array, halo: Halo, images: Images) -> None:
        bodies, clock = self._bodies, self._clock
        envelope = self._envelopes_with_ghosts(halo)
        pairs = self._proxies.near_wide()
        pairs.append(self._bins.pairs(envelope, bodies.wide, bodies.count, images.shift))
        seats, facets = self._proxies.near_walls(self.envelopes, clock.time, clock.step)
        self._touches.find(pose, bodies, pairs, images, seats, facets, clock.step)

    def _find_rows(self, last_step: float) -> Contacts:
        model, graph, touches = self._model, self.graph, self._touches
        rows, slots, tally = graph.rows, graph.slots, self._tally.cleared()
        past = graph.tag, self._laws, len(self._laws), rows.carried, slots.first_dummy, touches.count
        state = rows.pair_law, touches.records, touches.records[0].size, graph.inertia, slots.motion
        timing = *model.scene.gravity, self._clock.step, last_step
        outputs = rows.geometry, rows.previous
        for schedule in rows.schedules.values():
            self._kernels.recall(schedule, rows.ends, *past, rows.pair_law, rows.row_of_pair, *outputs)
            self._kernels.fill_rows(schedule, rows.ends, *state, *timing, *outputs, tally)
        rows.carried = rows.previous
        return self._tallied_contacts()
