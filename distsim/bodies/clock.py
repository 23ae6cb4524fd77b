"""Simulated time, and the choice of the step."""

from __future__ import annotations

import math
from dataclasses import dataclass

from distsim.bodies.model import Model
from distsim.scene.joints import longest_step

_WEAKEST_GRAVITY = 1.0  # m/s²: below it, a step could outlast the run
_SAG = 0.02  # gravity × step² over the diameter, at the longest step
_TRAVEL = 0.5  # diameters that the fastest body may move in a step
_SHAPE_TRAVEL = 0.25  # A corner that swings leaves its straight forecast with the square of this.
_STEPS_PER_CYCLE = 40  # of a wall that shakes or turns
_MOST_PARTS = 8  # One body that falls for ever must not shorten the step without limit.


@dataclass
class Clock:
    """Time goes in whole periods. An automatic step splits each into equal parts while bodies are
    fast, so that round output times still fall on steps."""

    period: float
    travel: float  # m a step; infinite when the scene fixes the step
    most_parts: int = _MOST_PARTS
    steps: int = 0
    periods: int = 0
    parts: int = 1
    parts_done: int = 0
    steady: bool = False  # Whether the step never lengthens again. Each change costs a swing some energy.

    @staticmethod
    def start(model: Model) -> Clock:
        scales, step = model.scales, model.scene.time.step
        if step is not None:
            return Clock(step, math.inf)
        travel = (_SHAPE_TRAVEL if model.scene.has_shapes else _TRAVEL) * scales.diameter
        period = math.sqrt(_SAG * scales.diameter / max(model.gravity_scale, _WEAKEST_GRAVITY))
        if speed := max([scales.speed, *(math.hypot(*wall.velocity) for wall in model.scene.walls)]):
            period = min(period, travel / speed * _MOST_PARTS / 2)
        period = min([period, *(wall.cycle / _STEPS_PER_CYCLE for wall in model.scene.walls)])
        period = min(period, longest_step(model.scene))
        clock = Clock(_round_down(period), travel, steady=bool(model.scene.joints))
        clock._split(scales.speed)
        return clock

    @property
    def time(self) -> float:
        return (self.periods + self.parts_done / self.parts) * self.period

    @property
    def step(self) -> float:
        return self.period / self.parts

    def advance(self, fastest: float) -> None:
        self.steps += 1
        self.parts_done += 1
        if self.parts_done == self.parts:
            self.periods += 1
            self.parts_done = 0
            self._split(fastest)

    def _split(self, fastest: float) -> None:
        fewest = self.parts if self.steady else 1
        self.parts = min(max(math.ceil(fastest * self.period / self.travel), fewest), self.most_parts)


def _round_down(seconds: float) -> float:
    """To a step that divides the next power of ten."""
    exponent = math.floor(math.log10(seconds))
    steps = [float(f"{digits}e{exponent}") for digits in (0.5, 1, 1.25, 2, 2.5, 4, 5)]
    return max(step for step in steps if step <= seconds)
