"""The bodies that an outlet takes, and its notes on jams and shortfalls."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from distsim.bodies.model import Model
from distsim.bodies.state import Bodies
from distsim.feed.flow import schedule
from distsim.feed.flow.zones import Candidates, Zone, upwards
from distsim.fields import BodyTable
from distsim.scene import Outlet
from distsim.scene.geometry.vectors import Floats, Ints

_SPARE = 256  # Bodies kept under the ceiling beyond those wanted, so that it lasts for many steps.
_LEAST_JAM = 10  # × √(d/g). An arch that stands for less is part of ordinary flow.
_WELL_UNDER = 0.75  # of what was due
_FEW = 5  # bodies: a smaller shortfall may be chance


@dataclass
class OutletTotals:
    """What an outlet has taken. Amounts are in bodies or in kg, as its rate is. Times are in seconds."""

    began: float = 0.0  # When the counting began.
    bodies: int = 0
    amount: float = 0.0
    first: float | None = None  # When a body first left.
    last: float = 0.0
    idle_since: float | None = None  # Since when it would take a body, and has none to take.
    idle: float = 0.0  # In all, between the first body and the last.
    stock: float | None = None  # The amount in the scene, if it was counted in this idle time.
    excused: float = 0.0  # What fell due while the scene did not hold as much.
    jammed: float | None = None  # When the arch was found that still blocks it.
    jams: int = 0  # That have cleared.
    first_jam: float = 0.0

    @property
    def usual_wait(self) -> float:
        return self.idle / max(self.bodies, 1)

    def receive(self, outlet: Outlet, taken: BodyTable, now: float, least_jam: float) -> None:
        if self.first is None:
            self.first = now
        elif self.idle_since is not None:
            self.idle += now - self.idle_since
            self.excused += self._beyond_stock(outlet, now)
        if self.jammed is not None and now - self.jammed >= least_jam:
            self.jams += 1
            if self.jams == 1:
                self.first_jam = self.last if self.bodies else self.jammed
        self.bodies += len(taken)
        self.amount += len(taken) if outlet.mass_rate is None else float(taken.mass.sum())
        self.last = now
        self.idle_since, self.stock, self.jammed = None, None, None

    def notes(self, outlet: Outlet, now: float, one_body: float) -> list[str]:
        name, notes = f'Outlet "{outlet.name}"', []
        if self.jammed is not None:
            since = f"since {self.last:.4g} s" if self.bodies or self.began else "yet"
            notes.append(
                f"{name} is jammed: nothing has reached it {since}, and the bed above it rests on an arch. "
                "Widen the opening."
            )
        if self.jams:
            times = f"{self.jams:,} times, first" if self.jams > 1 else "once,"
            notes.append(f"{name} jammed {times} at {self.first_jam:.4g} s, and then flowed again.")
        start = max(self.began, outlet.active[0]) if self.first is None else self.first
        due = schedule.due(outlet, now) - schedule.due(outlet, start)
        due -= self.excused + self._beyond_stock(outlet, now)
        body = self.amount / self.bodies if self.bodies else one_body
        if self.amount < _WELL_UNDER * due and due - self.amount >= _FEW * body:
            amounts = f"{self.amount:.4g} of the {due:.4g} kg"
            if outlet.mass_rate is None:
                amounts = f"{self.bodies:,} of the {due:,.0f} bodies"
            notes.append(
                f"{name} delivered {self.amount / due:.0%} of its rate: {amounts} due since {start:.4g} s. "
                "Too few bodies reach it. Widen the way to it, enlarge it or lower its rate."
            )
        return notes

    def _beyond_stock(self, outlet: Outlet, now: float) -> float:
        """An outlet that has emptied its vessel is not short of its rate."""
        if self.stock is None or self.idle_since is None:
            return 0.0
        return max(schedule.due(outlet, now) - schedule.due(outlet, self.idle_since) - self.stock, 0.0)


class Drain:
    def __init__(self, model: Model, bodies: Bodies, outlet: Outlet) -> None:
        self.outlet = outlet
        self.spent = 0.0  # Of what the rate allows, in bodies or kg, whether used or not.
        self.totals, self._up = OutletTotals(), upwards(model.scene)
        self._least_jam = _LEAST_JAM * math.sqrt(model.scales.diameter / model.gravity_scale)
        self._zone = Zone(model, bodies, outlet.region, math.inf if outlet.below is None else outlet.below)
        self._one_body = 1.0 if outlet.mass_rate is None else model.scales.mass
        self._ceiling = math.inf  # Keeps a deep, slowly drained zone off the host. No result depends on it.

    def take(self, before: float, now: float, removed: Ints) -> BodyTable:
        """Collective: the bodies that leave, lowest first. None has its id in `removed`."""
        outlet = self.outlet
        allowance = math.inf if outlet.given_rate is None else schedule.due(outlet, now) - self.spent
        exhausted = allowance <= 0 if outlet.rate is None else allowance < 1
        if exhausted or not schedule.is_open(outlet, before, now):
            return BodyTable.zeros()
        candidates, count = self._lowest(allowance, removed, now - before)
        offered = self._zone.gather(candidates, count)
        taken = offered if outlet.given_rate is None else self._within_allowance(offered, allowance, now)
        if len(taken):
            self.totals.receive(outlet, taken, now, self._least_jam)
        elif not len(offered) and self.totals.idle_since is None:
            self.totals.idle_since = before
        return taken

    def notes(self, now: float) -> list[str]:
        outlet, notes = self.outlet, self.totals.notes(self.outlet, now, self._one_body)
        if outlet.below is not None and self._up is not None and self._up[2] <= 0:
            notes.append(
                f'Outlet "{outlet.name}" takes the centres with z under {outlet.below:g} m, but gravity does '
                "not lead there. For an outlet where the bodies fall, give a `region` in place of `below`."
            )
        return notes

    def _within_allowance(self, offered: BodyTable, allowance: float, now: float) -> BodyTable:
        sums = self._running_totals(offered.mass)
        count = int(np.searchsorted(sums, allowance, side="right"))
        self.spent += float(sums[count - 1]) if count else 0.0
        if count == len(offered):  # An idle outlet catches up by one body at most.
            self.spent = max(self.spent, schedule.due(self.outlet, now) - self._one_body)
        return offered.take(slice(count))

    def _lowest(self, allowance: float, removed: Ints, step: float) -> tuple[Candidates, int]:
        """This rank's lowest bodies, and how many of them it takes to exceed the allowance."""
        while True:
            candidates = self._zone.inside(self._ceiling, removed, step)
            count = int(np.searchsorted(self._running_totals(candidates.mass), allowance, side="right")) + 1
            if count <= len(candidates.rows) or self._ceiling == math.inf:
                break
            self._ceiling = math.inf
        if len(candidates.rows) > 2 * count + _SPARE:
            self._ceiling = float(candidates.height[2 * count + _SPARE])
        return candidates, count

    def _running_totals(self, mass: Floats) -> Floats:
        return np.arange(1.0, len(mass) + 1) if self.outlet.mass_rate is None else np.cumsum(mass)
