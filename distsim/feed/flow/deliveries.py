"""What an outlet has received, and what its user should hear of that."""

from __future__ import annotations

from dataclasses import dataclass

from distsim.feed.flow import pace
from distsim.fields import BodyTable
from distsim.scene import Outlet

_WELL_UNDER = 0.75  # of what was due
_FEW = 5  # bodies: a smaller shortfall may be chance


@dataclass
class Delivery:
    """Amounts are in bodies or in kg, as the outlet's rate is. Times are in seconds."""

    began: float = 0.0  # When this record did.
    bodies: int = 0
    amount: float = 0.0
    first: float | None = None  # When a body first left.
    last: float = 0.0
    idle_since: float | None = None  # Since when it would take a body, and has none to take.
    idle: float = 0.0  # In all, between the first body and the last.
    stock: float | None = None  # The amount in the scene, if it was counted in this idle spell.
    excused: float = 0.0  # What fell due while the scene did not hold as much.
    jammed: float | None = None  # When the arch was found that has starved it since.
    jams: int = 0  # That have cleared.
    first_jam: float = 0.0

    @property
    def usual_wait(self) -> float:
        return self.idle / max(self.bodies, 1)

    def receive(self, outlet: Outlet, taken: BodyTable, now: float, stall: float) -> None:
        """An arch that stood for less than `stall` is part of ordinary flow."""
        if self.first is None:
            self.first = now
        elif self.idle_since is not None:
            self.idle += now - self.idle_since
            self.excused += self._beyond_stock(outlet, now)
        if self.jammed is not None and now - self.jammed >= stall:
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
        due = pace.allowed(outlet, now) - pace.allowed(outlet, start)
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
        return max(pace.allowed(outlet, now) - pace.allowed(outlet, self.idle_since) - self.stock, 0.0)
