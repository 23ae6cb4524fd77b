"""Heat is slow, so it is planned for many steps at once, from the bodies as they lie at the first of them.

A plan is a step of Alexander's two-stage implicit method, which is of second order and damps what it cannot
follow. Temperatures follow the plan's parabola, so they are current, and energy is conserved, at every step.
"""

import math
from dataclasses import asdict, dataclass, field, replace

from distsim.bodies.edits import Edit
from distsim.errors import DivergenceError, InputError
from distsim.fields import WARMTH
from distsim.files.triggers import reached
from distsim.heat.implicit import Implicit, Rates
from distsim.heat.network import solid_table
from distsim.stages.stage import SavedState, Stage, StepState

_GAMMA = 1 - math.sqrt(0.5)
_MOST_STEPS = 64  # Of a plan while bodies move.
_MOST_GROWTH = 2.5
# How far the two stages' changes may differ: a share of the largest change, and of the range of temperatures.
_OF_CHANGE, _MOST_OF_RANGE, _LEAST_OF_RANGE, _LEAST = 0.15, 0.02, 1e-4, 1e-4
_MOST_RADIANT_CHANGE = 0.05  # Of the highest temperature.
_MOST_SHARED, _NO_EXCHANGE = 0.2, 1e-12
_ROUND_OFF = 1e-9


@dataclass
class _Plan:
    number: int = 0
    start: float = 0.0  # s
    end: float = 0.0
    frozen: bool = False
    wanted: float = 0.0  # s: how long the next may be, or 0 for the first
    # For each wall and then the fluid, into the bodies:
    heat: list[float] = field(default_factory=list)  # J, before its start
    flow: list[float] = field(default_factory=list)  # W, at its start
    slope: list[float] = field(default_factory=list)  # W/s
    watts: float = 1.0  # Of the order of the most that a body gains.
    shared: float = 0.0  # The share of the bodies' exchanges that stands in for those that have left.
    frozen_since: tuple[int, int] | None = None  # The clock's steps and periods.


class TransferHeat(Stage):
    reads = "bodies.position", "bodies.motion", "rows.geometry", "rows.impulse", "rows.previous"

    def __init__(self, state: StepState) -> None:
        super().__init__(state)
        self._own = replace(self.model, device=self.model.device.with_own_buffers())
        self._kernels = self.model.kernels("heat/stepping.cpp")
        self._solids = self.model.device.upload(solid_table(self.model.scene))
        zeros = [0.0] * (len(self.model.scene.walls) + 1)
        self._plan = _Plan(heat=zeros, flow=zeros, slope=zeros)
        self._wall_changes = {t for wall in self.model.scene.walls for t in wall.active if 0 < t < math.inf}
        self._implicit: Implicit | None = None  # While the bodies hold still.

    def run(self) -> None:
        began, now = self.state.began, self.clock.time
        self._implicit = None
        ended = self._plan.frozen or now > self._plan.end * (1 + _ROUND_OFF)
        ended |= any(
            reached(began, time) and not reached(self._plan.start, time) for time in self._wall_changes
        )
        if ended or (self.state.memory.traffic and not self._close_gaps(began)):
            starting = self.clock.steps == 1 or self.state.memory.steps_to_balance  # Its forces will change.
            self._make_plan(
                Implicit(self.state, self._own), began, now - began, 1 if starting else _MOST_STEPS
            )
        self._follow(now - began)

    @property
    def holds_still(self) -> bool:
        """A bed must first have found its forces."""
        window, clock = self.model.scene.heat.frozen, self.clock
        within = window and reached(clock.time, window[0]) and not reached(clock.time, window[1])
        return bool(
            within and clock.steps and not clock.parts_done and not self.state.memory.steps_to_balance
        )

    def step_alone(self) -> None:
        """In place of a whole step: on to the plan's end, or to an earlier output or stop."""
        state, clock, scene = self.state, self.clock, self.model.scene
        assert scene.heat.frozen
        began, thaw = clock.time, scene.heat.frozen[1]
        since = self._plan.frozen_since or (clock.steps, clock.periods)
        if not self._plan.frozen or reached(began, self._plan.end):
            self._implicit = self._implicit or Implicit(state, self._own)
            self._make_plan(self._implicit, began, clock.period, self._periods_to(thaw))
        due = [(began // (every * (1 - _ROUND_OFF)) + 1) * every for every in scene.output.intervals]
        stops = self._plan.end, scene.time.end, state.horizon, *due
        clock.periods += int(self._periods_to(min(time for time in stops if not reached(began, time))))
        clock.steps += 1
        self._plan.frozen, self._plan.frozen_since = True, since
        if reached(clock.time, thaw):  # Some work falls on certain steps, which output must not shift.
            clock.steps, self._plan.frozen_since = since[0] + clock.periods - since[1], None
        state.report = replace(state.report, step=clock.steps, time=clock.time, iterations=0, converged=True)
        state.worn = None
        if state.mechanisms:
            state.mechanisms.hold_loads(clock.time - began)
        state.stands_for = (clock.time - began) / state.memory.last_step
        self._follow(clock.time - began)

    def inflows(self) -> list[tuple[float, float]]:
        """For each wall and then the fluid: the W that it gives the bodies now, and the J so far."""
        return self._inflows(self.clock.time)

    def edited(self, edit: Edit) -> None:
        if edit.changes_contacts:
            self._implicit = None
        if edit.changes_contacts or edit.values.keys() & WARMTH:
            self._plan.end = self.clock.time

    def save(self, saved: SavedState) -> None:
        saved.values["heat"] = asdict(self._plan)

    def restore(self, saved: SavedState) -> None:
        self._plan = _Plan(**saved.values["heat"])

    def begin_anew(self) -> None:
        self._plan.end, self._plan.frozen_since = self.clock.time, None

    def _periods_to(self, time: float) -> float:
        ahead = (time * (1 - _ROUND_OFF) - self.clock.origin) / self.clock.period - self.clock.periods
        return max(math.ceil(ahead), 1) if math.isfinite(ahead) else math.inf

    def _inflows(self, time: float) -> list[tuple[float, float]]:
        plan, elapsed = self._plan, time - self._plan.start
        lines = zip(plan.heat, plan.flow, plan.slope, strict=True)
        return [
            (flow + elapsed * slope, heat + elapsed * (flow + elapsed * slope / 2))
            for heat, flow, slope in lines
        ]

    def _close_gaps(self, time: float) -> bool:
        """Bodies that have left or come back upset the plan's balance, so the others make it up. False if
        that would take them too far from their own courses."""
        bodies, plan, first = self.bodies, self._plan, self.bodies.first_counted
        length = plan.end - plan.start
        known = plan.number, length, bodies.power, bodies.mass, bodies.material, self._solids
        sums = self._kernels.add_exchanges, bodies.count - first, first, bodies.warming, *known, plan.watts
        *exchanges, following = self.model.reduce(*sums)
        if following < (1 - _MOST_SHARED) * self.state.survey.bodies:  # New bodies have only their power.
            return False
        flow, change, size = (plan.watts * each for each in exchanges)
        flow, slope = math.fsum(plan.flow) - flow, math.fsum(plan.slope) - change / length
        missing = abs(flow) + abs(flow + length * slope)
        if missing > (_MOST_SHARED - plan.shared) * size:
            return size + missing < _NO_EXCHANGE * plan.watts
        if size:
            plan.shared += missing / size
            shares = flow / size, slope / size, time - plan.start, bodies.temperature
            self._kernels.share_out(bodies.count, *known, *shares, bodies.warming)
        return True

    def _follow(self, step: float) -> None:
        bodies, plan = self.bodies, self._plan
        inputs = bodies.warming, plan.number, self.clock.time - plan.start, step, bodies.power, bodies.mass
        outputs = bodies.temperature, bodies.conducted
        self._kernels.follow_plan(bodies.count, *inputs, bodies.material, self._solids, *outputs)

    def _make_plan(self, implicit: Implicit, start: float, unit: float, most: float) -> None:
        """For a whole number of `unit` seconds, up to `most`."""
        bodies, last, guess = self.bodies, self._plan, implicit.vector("guess")
        if not last.number and (coldest := implicit.combine(guess, (1.0, bodies.temperature))[0]) < 0:
            raise InputError(
                f"{self.model.scene.origin}: a body starts at {coldest:g} K. Give files in kelvins."
            )
        self._kernels.last_rate(bodies.count, bodies.warming, last.number, start - last.start, guess)
        wanted = last.wanted or _MOST_STEPS * unit
        while True:
            step = unit * (units := max(min(wanted // unit, most), 1))
            early, late, excess = self._try(implicit, step, guess)
            if early and late and self._overdraws(implicit, step, early, late):
                excess = math.inf
            wanted = min(
                step * 0.9 / max(excess, 0.01),
                _MOST_GROWTH * max(wanted, unit),
                _MOST_GROWTH * step * _MOST_STEPS,
            )
            if excess <= 1.5 or units == 1:
                break
            wanted = max(wanted, step / 10)
        if excess > 1.5:  # Too fast for even one step. Backward Euler then stays within the range.
            early = late = implicit.rates("early", bodies.temperature, step, guess)
        if early is None or late is None:
            raise DivergenceError(
                f"Heat could not be solved at step {self.clock.steps}. Look for extreme powers, "
                "temperatures or thermal properties in the scene."
            )
        if excess > 1.5 and self._overdraws(implicit, step, early, late):
            raise DivergenceError(
                f"{self.model.scene.origin}: a negative `power` would take a body below 0 K at "
                f"{start + step:.4g} s. Draw less heat, or end the run sooner."
            )
        lines = early.warming, late.warming, early.conducted, late.conducted, _GAMMA * step, step
        self._kernels.plan(bodies.count, bodies.temperature, *lines, last.number + 1, bodies.warming)
        slope = [(b - a) / ((1 - _GAMMA) * step) for a, b in zip(early.inflows, late.inflows, strict=True)]
        flow = [value - _GAMMA * step * each for value, each in zip(early.inflows, slope, strict=True)]
        heat = [joules for _, joules in self._inflows(start)]
        watts = implicit.largest(implicit.capacity) * implicit.largest(late.warming)
        watts += implicit.largest(bodies.power)
        self._plan = _Plan(
            last.number + 1, start, start + step, False, wanted, heat, flow, slope, watts or 1.0
        )

    def _overdraws(self, implicit: Implicit, step: float, early: Rates, late: Rates) -> bool:
        """Whether a sink takes more heat than a body has."""
        gains = ((1 - _GAMMA) * step, early.warming), (_GAMMA * step, late.warming)
        scratch = implicit.vector("base")
        coldest = implicit.combine(scratch, (1.0, self.bodies.temperature), *gains)[0]
        return coldest < 0 and implicit.combine(scratch, (1.0, self.bodies.power))[0] < 0

    def _try(
        self, implicit: Implicit, step: float, guess: object
    ) -> tuple[Rates | None, Rates | None, float]:
        """Both stages, and their error over what is allowed."""
        start, base = self.bodies.temperature, implicit.vector("base")
        if not (early := implicit.rates("early", start, _GAMMA * step, guess)):
            return None, None, math.inf
        implicit.combine(base, (1.0, start), ((1 - _GAMMA) * step, early.warming))
        if not (late := implicit.rates("late", base, _GAMMA * step, early.warming)):
            return None, None, math.inf
        temperatures = *implicit.combine(base, (1.0, start)), *implicit.imposed
        span = max(temperatures) - min(temperatures)
        change = step * implicit.largest(late.warming)
        error = max(map(abs, implicit.combine(base, (step, late.warming), (-step, early.warming))))
        excess = error / (
            min(_OF_CHANGE * change, _MOST_OF_RANGE * (span + change)) + _LEAST_OF_RANGE * span + _LEAST
        )
        radiant = (
            change / (_MOST_RADIANT_CHANGE * max(temperatures))
            if implicit.network.radiates and change
            else 0.0
        )
        return early, late, max(excess, radiant)
