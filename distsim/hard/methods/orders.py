"""Sweeps in other orders than the default's, and still the same on any number of ranks."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from distsim.backend.device import Schedule
from distsim.bodies.model import Model
from distsim.contacts.rows import INNER, Rows


class Orders:
    """Copies of the rows' schedules, whose colours can be put in any order. Rows of one colour share no
    body, so every order is a true Gauss–Seidel sweep."""

    def __init__(self, model: Model, rows: Rows, step_number: int) -> None:
        self._device, self._seed = model.device, (model.scene.seed, step_number)
        self._usual = rows.schedules
        self.schedules = {phase: self._copy(phase, schedule) for phase, schedule in self._usual.items()}
        self._forward = False

    def passes(self, order: str, sweep: int) -> Iterator[None]:
        """Arranges the copies for each pass of one sweep. A pass takes inner rows before seams, so the other
        way round needs two."""
        if order == "forward" and self._forward:
            yield
            return
        self._forward = order == "forward"
        # Ranks differ in their number of colours, but a longer draw begins like a shorter one.
        colours = max((schedule.colours for schedule in self._usual.values()), default=0)
        if order == "random":
            draws = np.random.default_rng([*self._seed, sweep]).random(colours + 1)
            seams_first, ranking = draws[0] < 0.5, np.argsort(draws[1:])
        else:
            seams_first, ranking = not self._forward, np.arange(colours)[:: 1 if self._forward else -1]
        for inner, seams in ((False, True), (True, False)) if seams_first else ((True, True),):
            for phase, usual in self._usual.items():
                firsts = usual.first + usual.colours * np.arange(usual.blocks)[:, None]
                ranges = self._device.upload((firsts + ranking[ranking < usual.colours]).ravel())
                visited = inner if phase == INNER else seams
                self.schedules[phase].starts[...] = usual.starts.take(ranges)
                self.schedules[phase].counts[...] = usual.counts.take(ranges) if visited else 0
            yield

    def _copy(self, phase: int, usual: Schedule) -> Schedule:
        ranges = usual.blocks * usual.colours
        starts, counts = self._device.buffer(f"reordered ranges {phase}", (2, ranges), np.int32)
        capacities = np.full(ranges, usual.capacities[usual.first : usual.first + ranges].max(), np.int32)
        return replace(usual, starts=starts, counts=counts, first=0, capacities=capacities)
