"""When a step's sweeps may stop, and how much momentum they get until then."""

from __future__ import annotations

import bisect
import math
from abc import ABC, abstractmethod
from collections.abc import Callable

from distsim.bodies.model import Model
from distsim.contacts.graph import Contacts
from distsim.contacts.sweeps import Residual
from distsim.stages.stage import Solution

_DEEP = 60  # The mean contact's load, in body weights, above which sweeps alone are too slow.
_HEAVY = 100  # A body this much heavier than the usual one is as bad, however few contacts carry it.

_MOST_SWEEPS = 400
_FIRST_BLOCK = 8
_USUAL_SWEEPS = 16  # Fewer leave a settled bed trembling.
_DEEPER = 200  # Each such load asks for a further block, or errors grow from step to step.
_PATIENCE = 40
_DEEP_PATIENCE = 120
_FREE_WORK = 20_000  # Contact-sweeps that cost less than the rest of any step.
_MOST_FREE_SWEEPS = 100

# Sliding contacts make momentum ring, and with much friction it never dies down. So it is eased at each of
# these sweeps, later in a deep bed, which needs it most.
MOMENTUM = 0.9
_EASING = 0.1
_EASE_AT = (0, 20, 56)
_DEEP_EASE_AT = (48, 120, 200)
_ROUGH = 0.3  # The friction at which easing is in full.

# Residuals, in diameters a step.
_STILL = 1e-5
_TIGHTEST = 1e-4
_ENOUGH = 1e-3
_LOOSEST = 3e-3

_OF_SPEED = 0.01  # The residual aimed at, over the bodies' rms speed.
_STRAINED = 3e-3  # diameters: an overlap that says the residuals have been adding up


class Stopping(ABC):
    """The rule of one step. The scene's `tolerance` bounds the largest residual. The automatic rules watch
    the rms instead, because under Coulomb friction a few contacts always converge slowly, and they matter
    little."""

    target: float  # m/s: the rms residual that it aims at
    deep = False  # Whether the sweeps need the coarse correction.
    smooth_error = 0.0  # m/s: the rms speed that the coarse correction last found wrong

    def __init__(self, model: Model) -> None:
        self.limit, self._tolerance = (
            model.scene.solver.max_iterations or _MOST_SWEEPS,
            model.scene.solver.tolerance,
        )

    def iterate(self, sweep: Callable[[int, int], Residual]) -> Solution:
        """Calls `sweep(done, count)` until the rule is met. Blocks grow, as each test stalls all ranks."""
        done = 0
        while True:
            count = min(max(_FIRST_BLOCK, done // 4), self.limit - done)
            residual, done = sweep(done, count), done + count
            converged = self.reached(done, residual)
            if self._tolerance is not None:
                converged = residual.largest < self._tolerance
            if converged or done == self.limit or not math.isfinite(residual.rms):
                return Solution(done, residual.largest, converged or self._tolerance == 0)

    @abstractmethod
    def momentum(self, done: int, count: int) -> float:
        """For the next block. It may change the `target`."""

    @abstractmethod
    def reached(self, done: int, residual: Residual) -> bool:
        """After each block."""


class BedStopping(Stopping):
    """For beds of spheres. The target tightens as the bed slows, and is raised when patience ends."""

    def __init__(
        self,
        model: Model,
        contacts: Contacts,
        step: float,
        usual_speed: float,
        most_momentum: float = MOMENTUM,
    ) -> None:
        super().__init__(model)
        diameter, coulomb = model.scales.diameter, model.scene.solver.friction == "coulomb"
        unit, strain = diameter / step, max(contacts.excess / (_STRAINED * diameter), 1.0)
        target = max(min(_OF_SPEED * usual_speed / unit, _LOOSEST / strain**2), _TIGHTEST)
        self.target, self._ceiling = target * unit, max(target, _ENOUGH / strain**2) * unit
        self._still, self._most_momentum = _STILL * unit, most_momentum
        self._free_sweeps = min(_FREE_WORK // contacts.count, _MOST_FREE_SWEEPS)
        self._heavy = model.scales.heaviest > _HEAVY * model.scales.mass
        self._roughness = min(model.laws.most_friction / _ROUGH, 1.0) if coulomb else 0.0

    def momentum(self, done: int, count: int) -> float:
        eased = bisect.bisect(_DEEP_EASE_AT if self.deep else _EASE_AT, done - self._free_sweeps)
        return self._most_momentum - _EASING * self._roughness * eased

    def reached(self, done: int, residual: Residual) -> bool:
        loaded = self._heavy or residual.load > _DEEP
        self.deep |= loaded  # For the whole step, or the smooth error would go stale.
        usual = _USUAL_SWEEPS + _FIRST_BLOCK * min(residual.load // _DEEPER, 2)
        if done < min(max(usual, self._free_sweeps), self.limit):
            unchecked = loaded and done == _FIRST_BLOCK  # Smooth errors leave little residual.
            return not unchecked and max(residual.largest, self.smooth_error) < self._still
        patient = done < min(_DEEP_PATIENCE if loaded else _PATIENCE, self.limit)
        return max(residual.rms, self.smooth_error) <= (self.target if patient else self._ceiling)
