"""Collision detection on slabs: when to rebuild the candidate pairs, and the rows of each step."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import cache, partial

import numpy as np

from distsim.backend import shared_buffers
from distsim.backend.tally import Tally
from distsim.bodies.clock import Clock, step_for_gravity
from distsim.bodies.edits import Editor
from distsim.bodies.model import Model
from distsim.bodies.motion import Envelopes, Motion
from distsim.bodies.slots import check_slot_count
from distsim.bodies.state import Bodies
from distsim.collision.bins import Images
from distsim.contacts.geometry import Geometry, Rebuild
from distsim.contacts.graph import Contacts, Graph
from distsim.contacts.manifolds.geometry import Manifolds
from distsim.contacts.migration import Migration
from distsim.contacts.rows import History
from distsim.contacts.spheres.geometry import Spheres
from distsim.domain.slabs import Slabs
from distsim.fields import Columns
from distsim.scene.geometry.periodic_walls import varies_along_periods

# Diameters a step: at a higher mean speed, bodies would leave their skins at once. In a long step, gravity
# alone changes their paths too much.
_CALM, _CALM_IN_SHORT_STEPS = 0.003, 0.08
_KICKS, _THICKEST = 6.0, 0.15  # A skin grows by so many steps' mean travel, up to so many diameters.
_MOST_WAIT = 64  # rebuilds
_SORT_EVERY = 8  # rebuilds


class Detection:
    graph: Graph
    envelopes: Envelopes
    _shapes: int | None = None

    def __init__(
        self,
        model: Model,
        bodies: Bodies,
        clock: Clock,
        motion: Motion,
        editor: Editor,
        geometry: type[Geometry] | None,
    ) -> None:
        self._model, self._bodies, self._clock = model, bodies, clock
        self._motion, self._editor = motion, editor
        self._slabs, self._period = Slabs(model, bodies), model.scene.domain.period
        self._images = cache(partial(Images, model))
        geometry = geometry or (Manifolds if model.laws.manifolds else Spheres)
        self.geometry = geometry(model, bodies, clock, self._slabs)
        self._migration = Migration(model, self._slabs, editor)
        self.tally = Tally(model.device, 2, 1)  # See `Geometry.find_rows`.
        self._looks_ahead = not varies_along_periods(model.scene)  # It wraps a body early.
        self._until_sort, self._short_step = 0, step_for_gravity(model, model.gravity_scale) / 3
        self._rewound = False

    def start(self, speed: float) -> Contacts:
        self._enclose(speed, 0, 0)()
        return self.resume(self.envelopes, None, self._clock.step)

    def resume(self, envelopes: Envelopes, history: Columns | None, last_step: float) -> Contacts:
        """Take the bodies' envelopes as they are, and `export_history`'s rows, from whichever ranks."""
        self.envelopes, self._slabs.thickness = envelopes, envelopes.thickness
        self._rebuild(self._migration.distribute(history))
        return self._find_rows(last_step)

    def detect(self, fastest: float, mean_speed: float, last_step: float) -> Contacts:
        """The contacts of the coming step, with the impulses of the last."""
        slabs, graph = self._slabs, self.graph
        self.geometry.walls.slides.apply_shifts()  # As the bodies' have been.
        slabs.count_down_to_balance(fastest * last_step)
        if self._editor.edited:
            self._shapes = None
        # Without a skin, envelopes last for one step.
        if self._editor.edited or not (self.envelopes.skin and self.geometry.reuse(graph)):
            fit_layers = self._enclose(mean_speed, *self._skin_wait())
            self._rewound = False
            if self._model.world.size > 1 or any(self._period):  # Ghosts and images depend on the widest.
                fit_layers()
            self._rebuild(self._migration.follow(graph), fit_layers)
        elif slabs.balance_is_due() and slabs.balance(graph.slots.tag, *graph.rows.sample(graph.slots)):
            # With the same envelopes, as on resuming, so no result changes.
            self._rebuild(self._migration.follow(graph))
        return self._find_rows(last_step)

    def export_history(self, normals: bool = False) -> Columns:
        return self._migration.export(self.graph, self.graph.slots.tag, (0, 0), normals)

    def count_shapes(self) -> int:
        """Collective: the bodies that are not spheres. Only an edit changes their number."""
        if self._shapes is None:
            model, bodies = self._model, self._bodies
            own = model.device.download((bodies.shape[bodies.first_counted : bodies.count] != 0).sum())
            self._shapes = int(model.world.total(np.array([own], np.int64))[0])
        return self._shapes

    def rewind(self, thickness: float) -> None:
        """Before a rebuild for a user's edits. It then comes out alike however many were made before it."""
        self._slabs.thickness, self._rewound = thickness, True

    def _skin_wait(self) -> tuple[int, int]:
        """A skin that lasts one step only makes more pairs, and in a large bed some body always leaves its
        skin. So each such failure doubles the wait for the next try."""
        last = self.envelopes
        if self._rewound:  # An edit is no failure of the skin.
            return last.wait, last.waited
        if not last.skin:
            return last.wait, last.waited + 1
        failed = self._clock.time < last.time + 1.5 * last.step
        return min(2 * last.wait + 2, _MOST_WAIT) if failed else 0, 0

    def _enclose(self, mean_speed: float, wait: int, waited: int) -> Callable[[], None]:
        """Returns what fits the layers to the new envelopes, and completes `envelopes`."""
        clock, diameter = self._clock, self._model.scales.diameter
        travel, skin = mean_speed * clock.step / diameter, self.geometry.skin
        lasting = self._looks_ahead and clock.step < self._short_step
        slow = skin and waited >= wait and travel <= (_CALM_IN_SHORT_STEPS if lasting else _CALM)
        skin = min(skin + _KICKS * travel, _THICKEST) * diameter if slow else 0.0
        widest = self._motion.enclose(clock.step, skin, ahead=bool(skin) and self._looks_ahead)
        if self._rewound and self._model.world.size > 1:  # One rank has compacted its bodies already.
            widest = self._editor.widest_staying
        self.envelopes = Envelopes(clock.time, clock.step, math.nan, skin, math.nan, wait, waited)

        def fit_layers() -> None:
            if math.isnan(self.envelopes.widest):
                self.envelopes.widest = widest()
                self._slabs.fit_layers(self.envelopes.widest)
                self.envelopes.thickness = self._slabs.thickness

        return fit_layers

    def _rebuild(self, history: History, fit_layers: Callable[[], None] = lambda: None) -> None:
        bodies, widest = self._bodies, self.envelopes.widest
        self._sort_if_due()
        reach = tuple(math.ceil(2.01 * widest / period) if period else 0 for period in self._period)
        halo, images, envelope = self._slabs.halo(widest), self._images(reach), bodies.envelope
        check_slot_count(bodies.count + halo.ghosts)  # Before any pair is made of them.
        if halo.ghosts:
            envelope = self._model.device.buffer("envelope", (bodies.count + halo.ghosts, 4), np.float32)
            envelope[: bodies.count] = bodies.envelope
        halo.share(envelope)
        self.graph = self.geometry.connect(
            Rebuild(self.envelopes, envelope, halo, images, history, fit_layers)
        )

    def _sort_if_due(self) -> None:
        """Keep neighbours near each other in memory."""
        bodies = self._bodies
        self._until_sort -= 1
        due = self._until_sort < 0 or self._migration.arrivals > bodies.count // 8
        if due and bodies.count > bodies.wide:
            self._model.device.discard([shared_buffers.PER_BODY])  # To fit a copy of the widest column.
            bodies.reorder(self.geometry.bins.order(bodies.envelope, bodies.wide))
            self._until_sort = _SORT_EVERY

    def _find_rows(self, last_step: float) -> Contacts:
        model, graph = self._model, self.graph
        self._bodies.share_fields(graph.halo.ghosts, graph.halo.share)
        self.geometry.find_rows(graph, last_step, self.tally.cleared())
        graph.rows.carried = graph.rows.previous
        tallied, sags = self.tally.post(model.world), "compliance" in model.laws.used

        def figures() -> tuple[int, float, float]:
            # Zero comes first, as max keeps the first of equals and a tally may hold −0.
            overlap, excess, count = (max(0.0, value) for value in tallied())
            return int(count), overlap, excess if sags else overlap

        if model.runs_ahead:
            return Contacts(graph, cache(figures))
        known = figures()
        return Contacts(graph, lambda: known)
