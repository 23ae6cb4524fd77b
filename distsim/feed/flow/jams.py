"""Why an open outlet has nothing to take. A look reads every body, so looks grow rarer as a wait goes on."""

from __future__ import annotations

import math
from dataclasses import dataclass, field

import numpy as np

from distsim.bodies.model import Model
from distsim.bodies.state import Bodies
from distsim.feed.flow import pace
from distsim.feed.flow.arches import arched, outlets_beneath
from distsim.feed.flow.outlets import Drain

_FIRST_LOOK = 2.0  # × √(d/g), into a wait
_LONG_WAIT = 4.0  # × the outlet's usual wait for a body
_SECOND_LOOK = 1.0  # × √(d/g). A body that was only at the top of its flight is falling fast by then.
_MOST_SUSPECTS = 64
_MASS_PARTS = 1024  # of the model's unit. Whole numbers sum alike on any rank count.


@dataclass
class Watch:
    looked: float = 0.0  # s
    suspects: list[int] = field(default_factory=list)  # The bodies that then seemed to be part of an arch.


class Jams:
    def __init__(self, model: Model, bodies: Bodies, drains: list[Drain]) -> None:
        self._model, self._bodies, self._drains = model, bodies, drains
        self._fall = math.sqrt(model.scales.diameter / model.gravity_scale)
        windows = [window for wall in model.scene.walls for window in (wall.active, wall.moving)]
        self._changes = sorted({0.0, *(time for window in windows for time in window)})
        self.watch = Watch()

    def observe(self, before: float, now: float) -> None:
        """Collective, after the outlets have taken their bodies."""
        idle = [drain for drain in self._drains if self._has_waited(drain, before, now)]
        if not any(now >= self._next_look(drain, now) for drain in idle):
            return
        model, bodies = self._model, self._bodies
        table = bodies.table_of(bodies.download(slice(bodies.first_counted, None), copy=False))
        mass = np.round(table.mass[~table.fixed] / model.scales.mass * _MASS_PARTS).astype(np.int64)
        count, parts = model.world.total(np.array([len(mass), mass.sum()])).tolist()
        for drain in idle:
            by_mass = drain.outlet.mass_rate is not None
            drain.delivery.stock = parts / _MASS_PARTS * model.scales.mass if by_mass else count
        arch = arched(model.scene, now, table, model.world)
        seen = np.isin(arch.id, self.watch.suspects)
        beneath = outlets_beneath(model.scene, arch.position[seen])
        for index, drain in enumerate(self._drains):
            if drain in idle and index in beneath:
                drain.delivery.jammed = now
        self.watch = Watch(now, [] if seen.any() else arch.id[:_MOST_SUSPECTS].tolist())

    def _has_waited(self, drain: Drain, before: float, now: float) -> bool:
        delivery = drain.delivery
        if delivery.idle_since is None or delivery.jammed is not None:
            return False
        wait = max(_FIRST_LOOK * self._fall, _LONG_WAIT * delivery.usual_wait)
        return now - delivery.idle_since >= wait and pace.is_open(drain.outlet, before, now)

    def _next_look(self, drain: Drain, now: float) -> float:
        """When the wait has doubled. It counts anew from when a wall comes, goes, starts or stops."""
        looked = self.watch.looked
        if self.watch.suspects:
            return looked + _SECOND_LOOK * self._fall
        since = max(drain.delivery.idle_since or 0.0, *(time for time in self._changes if time <= now))
        return max(since + _FIRST_LOOK * self._fall, 2 * looked - since)
