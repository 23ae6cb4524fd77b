"""The lengths of steps and sub-steps, and how far bodies may go in a step."""

import math

from distsim.bodies.clock import Clock
from distsim.bodies.model import Model

# Diameters that the fastest body may move in a step. Every pair that near costs in each sub-step.
_TRAVEL, _LONG_TRAVEL = 0.05, 0.25
_FEW_BODIES = 100  # Their steps cost more than their rows.
_MOST_PARTS = 256
_LEAST_REACH = 0.002  # diameters
_SPEED_GAIN = 1.3  # Impacts may make a body this much faster than the fastest, and the step is not repeated.

# Radians of the stiffest contact's vibration in a sub-step. An impact lasts about four.
_PHASE = 0.18
_DAMPING_COST = 0.8  # A dashpot needs shorter sub-steps, by this times its ratio.
_FRICTION_COST = 0.15  # A contact that sticks vibrates faster along itself. The greater of the two counts.


def start_soft_clock(model: Model, bodies: int) -> Clock:
    """A given step is split into equal parts, if gravity or speed would take bodies too far within it."""
    scene, given = model.scene, model.scene.time.step
    hard = Clock.start(model)
    period = hard.automatic_period or hard.period
    is_small = bodies <= _FEW_BODIES and not scene.inlets
    travel = (_LONG_TRAVEL if given or is_small else _TRAVEL) * model.scales.diameter
    period = given / math.ceil(given / period) if given else period
    parts = min(max(math.ceil(model.scales.speed * period / travel), 1), _MOST_PARTS)
    return Clock(period, travel, most_parts=_MOST_PARTS, parts=parts)


def reach(model: Model, fastest: float, step: float) -> float:
    """m. `fastest` is the greater of a clump's speed and its rim's, which may add up."""
    speed = fastest * _SPEED_GAIN * (2 if model.scene.has_shapes else 1) + model.gravity * step / 2
    return speed * step + _LEAST_REACH * model.scales.diameter


class Substeps:
    """A rate is half the square of a contact's angular frequency, as `prepare_rows` tallies it."""

    def __init__(self, model: Model) -> None:
        damping = float(model.scene.pair_table("damping_ratio").max(initial=0))
        cost = max(_DAMPING_COST * damping, _FRICTION_COST * bool(model.laws.most_friction))
        self._per_radian = (1 + cost) / _PHASE

    def count(self, step: float, rate: float) -> int:
        return max(math.ceil(step * math.sqrt(2 * rate) * self._per_radian), 1)

    @staticmethod
    def rate_in_impact(rate: float, rate_per_root_overlap: float, speed: float) -> float:
        """At the deepest, when the energy of this closing speed is added to a contact."""
        return float((rate**5 + 15 / 16 * rate_per_root_overlap**4 * speed**2) ** 0.2)
