"""Why an open outlet has nothing to take. A search reads every body, so they grow rarer as it waits."""

from __future__ import annotations

import math
from dataclasses import dataclass, field

import numpy as np

from distsim.bodies.model import Model
from distsim.bodies.state import Bodies
from distsim.feed.flow import schedule
from distsim.feed.flow.arches import arched, outlets_beneath
from distsim.feed.flow.outlets import Drain

_FIRST_SEARCH = 2.0  # × √(d/g), into a wait
_LONG_WAIT = 4.0  # × the outlet's usual wait for a body
_CONFIRMATION = 1.0  # × √(d/g). A body that was only at the top of its flight is falling fast by then.
_MOST_KEPT = 64
_MASS_PARTS = 1024  # of the model's unit. Whole numbers sum alike on any rank count.


@dataclass
class JamSearch:
    looked: float = 0.0  # s: when it was made.
    suspects: list[int] = field(default_factory=list)  # The bodies that then seemed to be part of an arch.


class JamDetector:
    def __init__(self, model: Model, bodies: Bodies, drains: list[Drain]) -> None:
        self._model, self._bodies, self._drains = model, bodies, drains
        self._fall_time = math.sqrt(model.scales.diameter / model.gravity_scale)
        windows = [window for wall in model.scene.walls for window in (wall.active, wall.moving)]
        self._changes = sorted({0.0, *(time for window in windows for time in window)})
        self.last_search = JamSearch()

    def observe(self, before: float, now: float) -> None:
        """Collective, after the outlets have taken their bodies."""
        idle = [drain for drain in self._drains if self._has_waited(drain, before, now)]
        if not any(now >= self._next_search(drain, now) for drain in idle):
            return
        model, bodies = self._model, self._bodies
        table = bodies.table_of(bodies.download(slice(bodies.first_counted, None), copy=False))
        mass = np.round(table.mass[~table.fixed] / model.scales.mass * _MASS_PARTS).astype(np.int64)
        count, parts = model.world.total(np.array([len(mass), mass.sum()])).tolist()
        for drain in idle:
            by_mass = drain.outlet.mass_rate is not None
            drain.totals.stock = parts / _MASS_PARTS * model.scales.mass if by_mass else count
        arch = arched(model.scene, now, table, model.world)
        seen = np.isin(arch.id, self.last_search.suspects)
        beneath = outlets_beneath(model.scene, arch.position[seen])
        for index, drain in enumerate(self._drains):
            if drain in idle and index in beneath:
                drain.totals.jammed = now
        self.last_search = JamSearch(now, [] if seen.any() else arch.id[:_MOST_KEPT].tolist())

    def _has_waited(self, drain: Drain, before: float, now: float) -> bool:
        totals = drain.totals
        if totals.idle_since is None or totals.jammed is not None:
            return False
        wait = max(_FIRST_SEARCH * self._fall_time, _LONG_WAIT * totals.usual_wait)
        return now - totals.idle_since >= wait and schedule.is_open(drain.outlet, before, now)

    def _next_search(self, drain: Drain, now: float) -> float:
        """When the wait has doubled. It counts anew from when a wall comes, goes, starts or stops."""
        looked = self.last_search.looked
        if self.last_search.suspects:
            return looked + _CONFIRMATION * self._fall_time
        since = max(drain.totals.idle_since or 0.0, *(time for time in self._changes if time <= now))
        return max(since + _FIRST_SEARCH * self._fall_time, 2 * looked - since)
