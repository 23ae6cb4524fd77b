"""When the sweeps over manifolds may stop. Tall stacks need far smaller residuals than beds of spheres."""

from __future__ import annotations

import math

from distsim.backend.tally import Tally
from distsim.bodies.clock import Clock
from distsim.bodies.model import Model
from distsim.bodies.state import Bodies
from distsim.contacts.graph import Contacts
from distsim.contacts.sweeps import Residual
from distsim.hard.stopping import MOMENTUM, Stopping

_HIGH_MOMENTUM = 0.99  # A stack's sway needs it...
_MAX_RESIDUAL_GROWTH = 2.0  # ...but it is given up for the step if the residual grows by more than this.
_STALLED = 0.95  # The share of the residual that a block leaves when it makes no progress.
_LAST_RESORT = 200  # Sweeps, after which a stall halves the momentum.
_USUAL_SWEEPS = 16
_PATIENCE = 64
_BUSY_PATIENCE = 32
_FREE_WORK = 10_000  # Row-sweeps that cost less than the rest of any step.
_MOST_FREE_SWEEPS = 200

# Residuals, in diameters a step.
_STILL = 1e-7
_TIGHTEST = 3e-7
_LOOSEST = 1e-3
_CALM = 3e-3  # An rms speed.


class StackStopping(Stopping):
    """A stack sways at about a hundred times the residual, so the target falls with the square of the
    typical speed: slow scenes then come to rest, and fast ones stay cheap."""

    def __init__(
        self, model: Model, contacts: Contacts, clock: Clock, usual_speed: float, speeds: Tally
    ) -> None:
        super().__init__(model)
        self._unit = unit = model.scales.diameter / clock.step
        typical, limit = _typical_speed(model, contacts.graph.bodies, speeds) / unit, self.limit
        self.target = min(max(typical * typical, _TIGHTEST), _LOOSEST) * unit
        self._least = min(max(_USUAL_SWEEPS, min(_FREE_WORK // contacts.count, _MOST_FREE_SWEEPS)), limit)
        patience = max(self._least, _PATIENCE if usual_speed < _CALM * unit else _BUSY_PATIENCE)
        self._patience = min(patience, limit) if clock.steps or contacts.preloaded else limit
        self._last_resort = max(self._patience, min(limit // 2, _LAST_RESORT))
        self._momentum, self._last_rms = _HIGH_MOMENTUM, math.inf

    def momentum(self, done: int, count: int) -> float:
        if done + count >= self._patience:
            self.target = _LOOSEST * self._unit
        return self._momentum

    def reached(self, done: int, residual: Residual) -> bool:
        before, self._last_rms = self._last_rms, residual.rms
        if residual.rms > _MAX_RESIDUAL_GROWTH * before:
            self._momentum = min(self._momentum, MOMENTUM)
        stalled = residual.rms > _STALLED * before and residual.largest > _LOOSEST * self._unit
        if stalled and done >= self._last_resort:  # Momentum can keep sliding contacts in a cycle for ever.
            self._momentum /= 2
        return residual.largest < _STILL * self._unit if done < self._least else residual.rms <= self.target


def _typical_speed(model: Model, bodies: Bodies, tally: Tally) -> float:
    """The square of the mean root. Unlike the rms, it takes little notice of a few fast bodies."""
    add_root_speeds = model.kernels("hard/manifolds.cpp").add_root_speeds
    add_root_speeds(bodies.count, bodies.motion, bodies.first_counted, tally.cleared())
    roots, count = tally.read(model.world.stack)
    return roots * roots / max(count * count, 1)
