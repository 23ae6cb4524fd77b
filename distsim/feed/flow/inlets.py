"""The bodies that an inlet lets in: returning ones first, then new ones."""

from __future__ import annotations

import math
from dataclasses import dataclass, field, replace

import numpy as np

from distsim.bodies.clock import Clock
from distsim.bodies.model import Model
from distsim.bodies.state import Bodies
from distsim.feed.flow import pace
from distsim.feed.flow.room import find_places, walls_near
from distsim.feed.flow.zones import Zone
from distsim.feed.new_bodies import grains
from distsim.feed.obstacles import obstacles
from distsim.feed.sizes import draw_radii
from distsim.fields import BodyTable
from distsim.scene.geometry.space import ROUND_OFF, Floats, Space, Spheres
from distsim.scene.sizes import size_range

NO_ID = -1

# An inlet makes up for this much crowding. What falls due beyond it is a shortfall, and not a later burst.
_BACKLOG_STEPS = 8
_BACKLOG_BODIES = 4


@dataclass
class Account:
    """An inlet's new bodies so far. Amounts are in bodies or in kg, as its rate is."""

    made: int = 0
    fed: float = 0.0
    spent: float = 0.0  # Of the rate's allowance: fed, waiting or lapsed.
    lapsed: float = 0.0
    waiting: list[float] = field(default_factory=list)  # The radii of those made that found no room yet.


class Feeder:
    def __init__(self, model: Model, bodies: Bodies, index: int) -> None:
        self._scene, self._index = model.scene, index
        self.inlet = model.scene.inlets[index]
        self.account, self.queue = Account(), BodyTable.zeros()
        self._space = Space.of(self.inlet.region, across=model.scene.domain.across)
        self._zone = Zone(model, bodies, self.inlet.region)
        self._walls = walls_near(model.scene, self._space)
        self._widest = self.inlet.width / 2 * (1 + ROUND_OFF)
        self._smallest = model.scales.diameter

    def is_due(self, now: float) -> bool:
        """Whether it has more to let in after `now`."""
        inlet, account = self.inlet, self.account
        more = (inlet.feeds and account.made != inlet.count) or bool(account.waiting) or len(self.queue) > 0
        return more and not pace.is_over(inlet, now)

    def admit(self, before: float, clock: Clock, entered: Spheres) -> BodyTable:
        """Collective: the bodies that enter now, the new ones without ids. `entered` came by other inlets."""
        if not pace.is_open(self.inlet, before, clock.time):
            return BodyTable.zeros()
        if self.inlet.feeds:
            self._make(before, clock.time)
        returning = np.flatnonzero(self.queue.radius <= self._widest)[: self._capacity(self._smallest)]
        if not len(returning) and not self.account.waiting:
            return BodyTable.zeros()
        radii = np.array(self.account.waiting)
        waiting = BodyTable.join([self.queue.take(returning), self._new(radii, clock.steps)])
        placed = self._place(waiting, clock, entered)
        found = ~np.isnan(placed.position[:, 0])
        self.queue = self.queue.take(
            np.delete(np.arange(len(self.queue)), returning[found[: len(returning)]])
        )
        fed = found[len(returning) :]
        self.account.fed += float(self._costs(radii[fed]).sum())
        self.account.waiting = radii[~fed].tolist()
        return placed.take(found)

    def notes(self, now: float) -> list[str]:
        inlet, account, notes = self.inlet, self.account, []
        name, remedy = f'Inlet "{inlet.name}"', "Enlarge its region, give it a velocity or lower its rate."
        due = account.spent if inlet.mass_rate is not None else math.floor(pace.allowed(inlet, now))
        if account.waiting or (account.lapsed and account.made != inlet.count):
            if inlet.mass_rate is None:
                due = min(due, inlet.count or due)
                amounts = (
                    f"{account.fed:,.0f} of the {due:,} bodies due, a shortfall of {due - account.fed:,.0f}"
                )
            else:
                amounts = (
                    f"{account.fed:.4g} of the {due:.4g} kg due, a shortfall of {due - account.fed:.4g} kg"
                )
            notes.append(f"{name} ran out of room: it fed {amounts}. {remedy}")
        elif account.lapsed:
            notes.append(f"{name} ran out of room, so its {account.made:,} bodies came late. {remedy}")
        if count := len(self.queue):
            too_wide = int((self.queue.radius > self._widest).sum())
            reason = f"; {too_wide:,} cannot fit in its region" if too_wide else ""
            notes.append(
                f"{name} has {count:,} returning bod{'ies' if count > 1 else 'y'} in its queue{reason}."
            )
        return notes

    def _make(self, before: float, now: float) -> None:
        """Turn the allowance into waiting bodies, or let it lapse if too many wait already."""
        inlet, account = self.inlet, self.account
        assert inlet.diameter is not None
        left = math.inf if inlet.count is None else inlet.count - account.made
        if not left:
            return
        accrued = pace.allowed(inlet, now) - pace.allowed(inlet, before)
        backlog = float(self._costs(np.array(account.waiting)).sum())
        if len(account.waiting) >= _BACKLOG_BODIES and backlog >= _BACKLOG_STEPS * accrued:
            self._lapse(accrued)
            return
        room = max(self._capacity(size_range(inlet.diameter)[1] * inlet.stretch) - len(account.waiting), 0)
        credit, most = pace.allowed(inlet, now) - account.spent, int(min(left, room))
        radii = self._affordable(credit, most)
        cost = float(self._costs(radii).sum())
        account.made += len(radii)
        account.spent += cost
        account.waiting += radii.tolist()
        if len(radii) == room < left:
            self._lapse(max(credit - cost, 0.0))

    def _affordable(self, credit: float, most: int) -> Floats:
        """The radii of the next bodies, which go by their place in this inlet's own sequence."""
        inlet, first = self.inlet, ((self._index + 1) << 32) + self.account.made
        assert inlet.diameter is not None
        wanted = min(int(credit) if inlet.mass_rate is None else 16, most)
        while wanted > 0:
            radii = draw_radii(inlet.diameter, self._scene.seed, first + np.arange(wanted))
            count = int(np.searchsorted(np.cumsum(self._costs(radii)), credit, side="right"))
            if count < wanted or wanted == most or inlet.mass_rate is None:
                return radii[:count]
            wanted = min(4 * wanted, most)
        return np.zeros(0)

    def _lapse(self, amount: float) -> None:
        self.account.spent += amount
        self.account.lapsed += amount

    def _place(self, waiting: BodyTable, clock: Clock, entered: Spheres) -> BodyTable:
        random = np.random.default_rng([self._scene.seed, self._index, clock.steps])
        taken = np.concatenate([obstacles(self._scene, self._zone.touching(), waiting.radius.max()), entered])
        places = find_places(self._scene, self._space, self._walls, waiting, taken, clock.time, random)
        if (
            np.ptp(waiting.radius) == 0 and np.ptp(waiting.material) == 0
        ):  # Any place suits the first in line.
            places = places[np.argsort(np.isnan(places[:, 0]), kind="stable")]
        velocity = np.tile(self.inlet.velocity, (len(waiting), 1))
        return replace(waiting, position=places, velocity=velocity, angular_velocity=np.zeros_like(places))

    def _new(self, radii: Floats, step: int) -> BodyTable:
        """From the radii of spheres of equal volume."""
        table, scene = BodyTable.zeros(len(radii)), self._scene
        if len(radii):
            bounds = radii * self.inlet.stretch
            table.id[:], table.radius[:], table.mass[:] = NO_ID, bounds, self._masses(bounds)
            table.material[:] = scene.material_names.index(self.inlet.material)
            table.type[:] = scene.type_names.index(self.inlet.type)
        first = (step * len(scene.inlets) + self._index + 1) % 2**31 << 32  # Above the fills' keys.
        return grains(table, scene, self.inlet, first + np.arange(len(radii)))

    def _capacity(self, diameter: float) -> int:
        """More bodies of this size than could enter in one step."""
        return int(self._space.volume / diameter**self._space.dimensions) + _BACKLOG_BODIES

    def _costs(self, radii: Floats) -> Floats:
        return np.ones(len(radii)) if self.inlet.mass_rate is None or not len(radii) else self._masses(radii)

    def _masses(self, radii: Floats) -> Floats:
        return 4 / 3 * math.pi * self._scene.materials[self.inlet.material].density * radii * radii * radii
