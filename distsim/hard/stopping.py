"""When a step's sweeps may stop, and how much momentum they get until then."""

import bisect
import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator

from distsim.bodies.clock import step_for_gravity
from distsim.bodies.model import Model
from distsim.contacts.sweeps import Residual
from distsim.hard.heavy import has_heavy_body
from distsim.stages.stage import Solution, StepState

_DEEP_LOAD = 60  # The mean contact's load, in body weights, above which sweeps alone are too slow.
SWAYING_LOAD = 120  # In weights. From it the rule of beds needs WatchSway, which manifolds do without.
_NEARLY_DEEP, _NEARLY_STILL = 0.9, 2.0  # Of those limits: the next step may well pass them.

_MOST_SWEEPS = 400
_FIRST_BLOCK, _SHORT_BLOCK = 8, 4
_USUAL_SWEEPS = 16  # Fewer leave a bed vibrating. A step too long for gravity takes more in proportion.
_LOAD_PER_BLOCK = 200  # Each such load asks for a further block, or errors grow from step to step.
_STRICT_SWEEPS = 40  # Sweeps, after which a looser residual is accepted.
_DEEP_STRICT_SWEEPS = 120
_UNSHARED_LOAD = 40  # Under such a load, short steps that shared their sweeps would let a bed creep.
_CHEAP_WORK = 20_000  # Contact-sweeps that cost less than the rest of any step.
_MOST_CHEAP_SWEEPS = 100

# With momentum, sliding contacts oscillate, and with much friction never stop. So it is lowered at each of
# these sweeps, later in a deep bed, which needs it most.
MOMENTUM = 0.9
_MOMENTUM_DECREMENT = 0.1
_LOWER_AT = (0, 20, 56)
_DEEP_LOWER_AT = (48, 120, 200)
_HIGH_FRICTION = 0.3  # The friction from which it is lowered in full.

# Residuals, in units of the `pace`.
_STILL = 1e-5
_TIGHTEST = 1e-4
_ACCEPTABLE = 1e-3
_LOOSEST = 3e-3

_OF_SPEED = 0.01  # The residual aimed at, over the bodies' rms speed.
_DRIFT_OVERLAP = 3e-3  # diameters: a deeper overlap shows that the residuals have been adding up

# For manifolds. Tall stacks need far smaller residuals than beds of spheres.
_HIGH_MOMENTUM = 0.99  # A stack's sway needs it...
_MAX_RESIDUAL_GROWTH = 2.0  # ...but it is given up for the step if the residual grows by more than this.
_STALLED = 0.95  # The share of the residual that a block leaves when it makes no progress.
_HALVE_AFTER = 200  # Sweeps, after which a stall halves the momentum.
_CALM_STACK_STRICT_SWEEPS, _STACK_STRICT_SWEEPS = 64, 32
_STACK_CHEAP_WORK, _STACK_MOST_CHEAP_SWEEPS = 10_000, 200
_STACK_STILL, _STACK_TIGHTEST, _STACK_LOOSEST = 1e-7, 3e-7, 1e-3
_CALM = 3e-3  # An rms speed.
_PACKED = 2  # Rows a body. A tower has fewer, and the coarse correction only disturbs it.
_FEW_SHAPES, _FEW_OF_BODIES = 4, 0.01  # So few among spheres make no stack.


class Stopping(ABC):
    """The rule of one step. The scene's `tolerance` bounds the largest residual. The automatic rules watch
    the rms instead, because under Coulomb friction a few contacts always converge slowly, and they matter
    little."""

    target: float  # m/s: the rms residual that it aims at
    block = _FIRST_BLOCK  # The fewest sweeps between two tests.
    deep = False  # Whether the sweeps need the coarse correction.
    smooth_error = 0.0  # m/s: the rms speed that the coarse correction last found wrong

    def __init__(self, model: Model) -> None:
        self.limit = model.scene.solver.max_iterations or _MOST_SWEEPS
        self._tolerance = model.scene.solver.tolerance

    def iterate(self, sweep: Callable[[int, int], Residual]) -> Solution:
        """Calls `sweep(done, count)` until the rule is met."""
        done = 0
        while True:
            count = self._next_block(done)
            residual, done = sweep(done, count), done + count
            converged = self.reached(done, residual)
            if self._tolerance is not None:
                converged = residual.largest < self._tolerance
            if converged or done == self.limit or not math.isfinite(residual.rms):
                return Solution(done, residual.largest, converged or self._tolerance == 0)

    def foreseen_blocks(self, last: Residual) -> Iterator[tuple[int, int]]:
        """The first calls of `iterate`, as far as the last step's residual makes them all but certain. They
        hold unless it stops sooner or turns `deep`."""
        done, sweeps = 0, self._foreseen_sweeps(last)
        while done < min(sweeps, self.limit):
            yield done, (count := self._next_block(done))
            done += count

    def _foreseen_sweeps(self, last: Residual) -> float:
        return 0

    def _next_block(self, done: int) -> int:
        """Blocks grow, as each test stalls all ranks."""
        return min(max(self.block, done // 4), self.limit - done)

    @abstractmethod
    def momentum(self, done: int, count: int) -> float:
        """For the next block. It may change the `target`."""

    @abstractmethod
    def reached(self, done: int, residual: Residual) -> bool:
        """After each block."""


class BedStopping(Stopping):
    """For spheres. The target tightens as their usual `speed` falls, and is raised after many sweeps."""

    def __init__(self, model: Model, state: StepState, speed: float, momentum: float = MOMENTUM) -> None:
        super().__init__(model)
        diameter, coulomb = model.scales.diameter, model.scene.solver.friction == "coulomb"
        unit = state.pace
        drift = max(state.contacts.excess / ((_DRIFT_OVERLAP + state.memory.slack) * diameter), 1.0)
        target = max(min(_OF_SPEED * speed / unit, _LOOSEST / drift**2), _TIGHTEST)
        self.target, self._ceiling = target * unit, max(target, _ACCEPTABLE / drift**2) * unit
        self._still, self._most_momentum = _STILL * unit, momentum
        self._cheap_sweeps = min(_CHEAP_WORK // state.contacts.count, _MOST_CHEAP_SWEEPS)
        self._stretch = max(state.clock.step / step_for_gravity(model, model.gravity), 1.0)
        self._least_share = 1 / state.memory.sharing_steps
        if self._least_share < 1 / 2:
            self.block = _SHORT_BLOCK
        self._heavy = has_heavy_body(state)
        self._roughness = min(model.laws.most_friction / _HIGH_FRICTION, 1.0) if coulomb else 0.0

    def momentum(self, done: int, count: int) -> float:
        decrements = bisect.bisect(_DEEP_LOWER_AT if self.deep else _LOWER_AT, done - self._cheap_sweeps)
        return self._most_momentum - _MOMENTUM_DECREMENT * self._roughness * decrements

    def reached(self, done: int, residual: Residual) -> bool:
        loaded = self._heavy or residual.load > _DEEP_LOAD
        self.deep |= loaded  # For the whole step, or the smooth error would go stale.
        if loaded and done == self.block < self.limit:  # Smooth errors leave little residual.
            return False
        if done < self._fewest_sweeps(residual.load):
            return max(residual.largest, self.smooth_error) < self._still
        most = (_DEEP_STRICT_SWEEPS if loaded else _STRICT_SWEEPS) * self._share(residual.load)
        strict = done + self.block <= most and done < self.limit
        return max(residual.rms, self.smooth_error) <= (self.target if strict else self._ceiling)

    def _foreseen_sweeps(self, last: Residual) -> float:
        if self._heavy or last.load > _NEARLY_DEEP * _DEEP_LOAD:
            return 0
        if self._tolerance is not None:
            return 0 if self._tolerance else self.limit
        return (
            self._fewest_sweeps(_NEARLY_DEEP * last.load) if last.largest > _NEARLY_STILL * self._still else 0
        )

    def _fewest_sweeps(self, load: float) -> float:
        """For a bed that is not still."""
        usual = (_USUAL_SWEEPS + _FIRST_BLOCK * min(load // _LOAD_PER_BLOCK, 2)) * self._stretch
        return min(max(usual * self._share(load), self._cheap_sweeps), self.limit)

    def _share(self, load: float) -> float:
        return min(max(load / _UNSHARED_LOAD, self._least_share), 1.0)


class FixedStopping(Stopping):
    """So many sweeps with high momentum, which only a convex problem bears."""

    target = 1.0

    def __init__(self, model: Model, sweeps: int) -> None:
        super().__init__(model)
        self.limit, self._tolerance = sweeps, 0.0

    def momentum(self, done: int, count: int) -> float:
        return _HIGH_MOMENTUM

    def reached(self, done: int, residual: Residual) -> bool:
        return False

    def _foreseen_sweeps(self, last: Residual) -> float:
        return self.limit


class StackStopping(Stopping):
    """A stack sways at about a hundred times the residual, so the target falls with the square of the
    typical speed: slow scenes then come to rest, and fast ones stay cheap."""

    def __init__(self, model: Model, state: StepState, usual_speed: float) -> None:
        super().__init__(model)
        # The coarse correction knows no impulses but the contacts'.
        self._correctable = not state.mechanisms and state.contacts.count > _PACKED * state.report.bodies
        contacts, clock, limit = state.contacts, state.clock, self.limit
        self._unit = unit = state.pace
        typical = state.motion.drift(state.bodies.motion).speed / unit
        self.target = min(max(typical * typical, _STACK_TIGHTEST), _STACK_LOOSEST) * unit
        cheap_sweeps = min(_STACK_CHEAP_WORK // contacts.count, _STACK_MOST_CHEAP_SWEEPS)
        self._least = min(max(_USUAL_SWEEPS, cheap_sweeps), limit)
        calm = usual_speed < _CALM * unit
        strict = max(self._least, _CALM_STACK_STRICT_SWEEPS if calm else _STACK_STRICT_SWEEPS)
        self._strict_sweeps = min(strict, limit) if clock.steps or contacts.preloaded else limit
        self._halve_after = max(self._strict_sweeps, min(limit // 2, _HALVE_AFTER))
        self._momentum, self._last_rms = _HIGH_MOMENTUM, math.inf

    def momentum(self, done: int, count: int) -> float:
        if done + count >= self._strict_sweeps:
            self.target = _STACK_LOOSEST * self._unit
        return self._momentum

    def reached(self, done: int, residual: Residual) -> bool:
        before, self._last_rms = self._last_rms, residual.rms
        if residual.rms > _MAX_RESIDUAL_GROWTH * before:
            self._momentum = min(self._momentum, MOMENTUM)
        stalled = residual.rms > _STALLED * before and residual.largest > _STACK_LOOSEST * self._unit
        if stalled and done >= self._halve_after:  # Momentum can keep sliding contacts in a cycle for ever.
            self._momentum /= 2
        self.deep |= self._correctable and residual.load > _DEEP_LOAD
        if self.deep and done >= _USUAL_SWEEPS:  # Each block costs a correction.
            self.block = 2 * _FIRST_BLOCK
        still = max(residual.largest, self.smooth_error) < _STACK_STILL * self._unit
        return still if done < self._least else max(residual.rms, self.smooth_error) <= self.target


def usual_rule(model: Model, state: StepState, speed: float, momentum: float) -> Stopping:
    """Collective. `momentum` is the most that plain spheres get."""
    if not model.laws.manifolds:
        return BedStopping(model, state, speed, momentum)
    return (BedStopping if _is_bed_of_spheres(model, state) else StackStopping)(model, state, speed)


def _is_bed_of_spheres(model: Model, state: StepState) -> bool:
    deep = state.memory.load >= SWAYING_LOAD * model.gravity_scale
    if deep or state.mechanisms or model.scene.solver.tolerance is not None:
        return False
    return state.detection.count_shapes() <= min(_FEW_SHAPES, _FEW_OF_BODIES * state.report.bodies)
