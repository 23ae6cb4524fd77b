"""The bodies that an outlet takes."""

from __future__ import annotations

import math

import numpy as np

from distsim.bodies.model import Model
from distsim.bodies.state import Bodies
from distsim.feed.flow import pace
from distsim.feed.flow.deliveries import Delivery
from distsim.feed.flow.zones import Candidates, Rows, Zone, upwards
from distsim.fields import BodyTable
from distsim.scene import Outlet
from distsim.scene.geometry.space import Floats

_SPARE = 256  # Bodies kept under the ceiling beyond those wanted, so that it lasts for many steps.
_STALL = 10  # × √(d/g)


class Drain:
    def __init__(self, model: Model, bodies: Bodies, outlet: Outlet) -> None:
        self.outlet = outlet
        self.spent = 0.0  # Of the rate's allowance, in bodies or kg, whether used or let lapse.
        self.delivery, self._up = Delivery(), upwards(model.scene)
        self._stall = _STALL * math.sqrt(model.scales.diameter / model.gravity_scale)
        self._zone = Zone(model, bodies, outlet.region, math.inf if outlet.below is None else outlet.below)
        self._one_body = 1.0 if outlet.mass_rate is None else model.scales.mass
        self._ceiling = math.inf  # Keeps a deep, slowly drained zone off the host. No result depends on it.

    def take(self, before: float, now: float, gone: Rows) -> tuple[BodyTable, Rows]:
        """Collective: the bodies that leave, lowest first, and their rows here. `gone` have left already."""
        outlet = self.outlet
        credit = math.inf if outlet.pace is None else pace.allowed(outlet, now) - self.spent
        if not pace.is_open(outlet, before, now) or credit <= 0 or (outlet.rate is not None and credit < 1):
            return BodyTable.zeros(), gone[:0]
        candidates, count = self._lowest(credit, gone, now - before)
        offered = self._zone.gather(candidates, count)
        taken = offered if outlet.pace is None else self._afford(offered, credit, now)
        if len(taken):
            self.delivery.receive(outlet, taken, now, self._stall)
        elif not len(offered) and self.delivery.idle_since is None:
            self.delivery.idle_since = before
        rows = candidates.rows
        return taken, rows if outlet.pace is None else rows[np.isin(candidates.id, taken.id)]

    def notes(self, now: float) -> list[str]:
        outlet, notes = self.outlet, self.delivery.notes(self.outlet, now, self._one_body)
        if outlet.below is not None and self._up is not None and self._up[2] <= 0:
            notes.append(
                f'Outlet "{outlet.name}" takes the centres with z under {outlet.below:g} m, but gravity does '
                "not lead there. For an outlet where the bodies fall, give a `region` in place of `below`."
            )
        return notes

    def _afford(self, offered: BodyTable, credit: float, now: float) -> BodyTable:
        costs = self._costs(offered.mass)
        count = int(np.searchsorted(costs, credit, side="right"))
        self.spent += float(costs[count - 1]) if count else 0.0
        if count == len(offered):  # An idle outlet saves up for one body at most.
            self.spent = max(self.spent, pace.allowed(self.outlet, now) - self._one_body)
        return offered.take(slice(count))

    def _lowest(self, credit: float, gone: Rows, step: float) -> tuple[Candidates, int]:
        """This rank's lowest bodies, and how many of them it takes to exceed the credit."""
        while True:
            candidates = self._zone.inside(self._ceiling, gone, step)
            count = int(np.searchsorted(self._costs(candidates.mass), credit, side="right")) + 1
            if count <= len(candidates.rows) or self._ceiling == math.inf:
                break
            self._ceiling = math.inf
        if len(candidates.rows) > 2 * count + _SPARE:
            self._ceiling = float(candidates.height[2 * count + _SPARE])
        return candidates, count

    def _costs(self, mass: Floats) -> Floats:
        return np.arange(1.0, len(mass) + 1) if self.outlet.mass_rate is None else np.cumsum(mass)
