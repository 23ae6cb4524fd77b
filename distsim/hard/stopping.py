"""When a step's sweeps may stop, and how bold they may be until then."""

from __future__ import annotations

import bisect
from dataclasses import dataclass

from distsim.bodies.model import Model
from distsim.contacts.detection import Contacts
from distsim.hard.sweeps import Residual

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


@dataclass(frozen=True)
class Stopping:
    """The scene's `tolerance` bounds the largest residual. The automatic rule watches the rms instead,
    because under Coulomb friction a few contacts always converge slowly, and they matter little.

    It aims at `target`, which tightens as the bed slows, and settles for `ceiling` when patience ends.
    """

    limit: int
    tolerance: float | None
    still: float
    target: float
    ceiling: float
    free_sweeps: int
    heavy: bool
    roughness: float

    @staticmethod
    def for_step(model: Model, contacts: Contacts, step: float, rms_speed: float) -> Stopping:
        settings, diameter = model.scene.solver, model.scales.diameter
        unit, strain = diameter / step, max(contacts.excess / (_STRAINED * diameter), 1.0)
        target = max(min(_OF_SPEED * rms_speed / unit, _LOOSEST / strain**2), _TIGHTEST)
        return Stopping(
            limit=settings.max_iterations or _MOST_SWEEPS,
            tolerance=settings.tolerance,
            still=_STILL * unit,
            target=target * unit,
            ceiling=max(target, _ENOUGH / strain**2) * unit,
            free_sweeps=min(_FREE_WORK // contacts.count, _MOST_FREE_SWEEPS),
            heavy=model.scales.heaviest > _HEAVY * model.scales.mass,
            roughness=min(model.laws.most_friction / _ROUGH, 1.0) if settings.friction == "coulomb" else 0.0,
        )

    def momentum(self, done: int, deep: bool, boldest: float) -> float:
        eased = bisect.bisect(_DEEP_EASE_AT if deep else _EASE_AT, done - self.free_sweeps)
        return boldest - _EASING * self.roughness * eased

    def deep(self, residual: Residual) -> bool:
        return self.heavy or residual.load > _DEEP

    def next_block(self, done: int) -> int:
        """Blocks grow, as every test between them stalls all ranks."""
        return min(max(_FIRST_BLOCK, done // 4), self.limit - done)

    def reached(self, done: int, residual: Residual, smooth_error: float) -> bool:
        """`smooth_error` is the rms speed that the coarse correction last found wrong."""
        if self.tolerance is not None:
            return residual.largest < self.tolerance
        usual = _USUAL_SWEEPS + _FIRST_BLOCK * min(residual.load // _DEEPER, 2)
        if done < min(max(usual, self.free_sweeps), self.limit):
            unchecked = self.deep(residual) and done == _FIRST_BLOCK  # Smooth errors leave little residual.
            return not unchecked and max(residual.largest, smooth_error) < self.still
        patient = done < min(_DEEP_PATIENCE if self.deep(residual) else _PATIENCE, self.limit)
        return max(residual.rms, smooth_error) <= (self.target if patient else self.ceiling)
