"""The rate at which a bed discharges, and whether it has jammed."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from distsim.analysis.arrays import Floats, Indices
from distsim.analysis.checks import warn
from distsim.analysis.flow.exits import Exits, orifice_level, outlets_of, through_outlets, through_plane
from distsim.analysis.frame import Frame
from distsim.analysis.grains import grains_of, gravity, is_grain, speed_scale
from distsim.analysis.neighbours import to_nearest_image
from distsim.analysis.obstacles import distance_without_compiler
from distsim.analysis.sources import Run
from distsim.analysis.vertical import vertical_of
from distsim.analysis.work import SERIAL, Work
from distsim.errors import InputError
from distsim.fields import BodyTable
from distsim.ranks.world import World

State = Literal["flowing", "jammed", "drained", "closed", "waiting"]

_FINISHED_SHARE = 0.95  # of the mass; after it, a pause is the end of the discharge rather than a jam
_MIN_BODIES = 50  # for a rate with no warning
_MAX_DRIFT = 0.1  # relative change in the rate that gets a warning
_MOST_BATCHES = 40
_EXITS_IN_A_BATCH = 10  # at least
_GROUPS = 8  # of batches, long enough to be nearly independent

_LONG_GAP = 20  # typical gaps between exits; a Poisson stream has one such in 500 million
_SHORT_GAP = 3  # typical gaps, which are enough under an arch
_ARCH_TIME = 10  # in √(d/g): longer than an arch that is already falling takes
_AT_REST = 0.01  # of √(gd)
_FALLING = 0.5  # of √(gd)
_ROUND_OFF = 1 + 1e-9


@dataclass(frozen=True, eq=False)
class Discharge:
    mass_rate: float  # kg/s, in the steady part and without its pauses; 0 if nothing flowed
    mass_rate_error: float  # one standard error; NaN if too few bodies left
    steady: tuple[float, float] | None  # s
    state: State  # at the end of the run
    pauses: list[tuple[float, float]]  # s: stoppages after which the flow went on
    bodies: int
    plane: float | None  # m: where along `axis` bodies were counted, or None for the outlets
    axis: str  # the scene's vertical
    time: Floats  # s
    mass: Floats  # kg discharged by each time
    end: float  # s, of the run

    @property
    def jammed(self) -> bool:
        return self.state == "jammed"

    @property
    def where(self) -> str:
        return "the outlets" if self.plane is None else f"{self.axis} = {self.plane:g} m"


def discharge_rate(
    run: Run,
    *,
    outlet: str | None = None,
    plane: float | None = None,
    start: float | None = None,
    stop: float | None = None,
    work: Work = SERIAL,
) -> Discharge:
    """Through the scene's outlets; or, if it has none or `plane` is given, down through a level plane.

    `plane` is the scene's own coordinate along its vertical.
    """
    if outlet is not None and plane is not None:
        raise InputError("--outlet and --plane both say where to count. Give only one.")
    if plane is not None and not np.isfinite(plane):
        raise InputError(f"--plane is {plane}. Give a height in metres.")
    last = run[-1]
    if last.scene is None or len(run) < 2:
        raise InputError("A discharge needs times and masses. Give a run folder with two snapshots or more.")
    if plane is None and not outlets_of(last, outlet):
        plane = orifice_level(last)
    exits = through_outlets(run, outlet) if plane is None else through_plane(run, plane, work)
    discharged = np.cumsum(exits.mass)
    # Only where the mass exceeds all before it: a body that goes to and fro is not a flow.
    highest = np.maximum.accumulate(np.append(0, discharged))
    rising = np.diff(highest) > 1e-12 * highest[-1]
    time, mass = exits.time[rising], discharged[rising]
    pause = _shortest_pause(last, time, exits.resolution)
    gaps = np.flatnonzero((np.diff(time) > pause) & (mass[:-1] < _FINISHED_SHARE * mass.max(initial=0)))
    rate, error, steady = _rate(time, mass, gaps, start, stop)
    result = Discharge(
        mass_rate=rate,
        mass_rate_error=error,
        steady=steady,
        state=_state_of(last, time, exits, outlet, plane),
        pauses=[(float(time[k]), float(time[k + 1])) for k in gaps],
        bodies=exits.bodies,
        plane=plane,
        axis=vertical_of(last).name,
        time=exits.time,
        mass=discharged,
        end=float(exits.time.max(initial=last.time)),
    )
    _warn_if_unreliable(result, time, exits.resolution)
    return result


def _rate(
    time: Floats, mass: Floats, gaps: Indices, start: float | None, stop: float | None
) -> tuple[float, float, tuple[float, float] | None]:
    steps = np.diff(time)
    if len(gaps):
        steps[gaps] = np.delete(steps, gaps).mean()
    flowing = np.append(0, np.cumsum(steps))[: len(time)]
    chosen = (time >= (-np.inf if start is None else start)) & (time <= (np.inf if stop is None else stop))
    if np.count_nonzero(chosen) < 2:
        if len(time) >= 2:
            raise InputError(
                "Too little leaves between --start and --stop. "
                f"Give times, in that order, within {time[0]:g} to {time[-1]:g} s."
            )
        return 0.0, np.nan, None
    rate, error, masses = steady_slope(flowing[chosen], mass[chosen])
    first, last = np.interp(masses, mass, time).tolist()
    return rate, error, (first, last)


def _warn_if_unreliable(result: Discharge, time: Floats, resolution: float) -> None:
    if result.steady is None:
        why = "the bed has jammed" if result.jammed else "the way is shut, or lies elsewhere"
        warn(f"Nothing flows through {result.where} by {result.end:g} s: {why}.")
        return
    if result.jammed:
        warn(f"The flow jammed at {time[-1]:.4g} s. The rate is that from before the jam.")
    if result.pauses:
        warn(f"The rate leaves out {len(result.pauses)} pause(s), the first at {result.pauses[0][0]:.4g} s.")
    if result.bodies < _MIN_BODIES:
        warn(f"Only {result.bodies} bodies have left, so the rate is rough. Run for longer.")
    if resolution > np.ptp(result.steady) / 3:
        warn("Too few snapshots span the discharge to time it well. Shorten output.every, or add an outlet.")


def steady_slope(time: Floats, mass: Floats) -> tuple[float, float, tuple[float, float]]:
    """The rate, its standard error, and the masses at the ends of the steady part. Both arrays must rise.

    The curve is cut into batches of equal mass, so that a long, slow tail at the end weighs little. Batches
    are dropped from both ends, up to half in all, for as long as that lowers the standard error of the
    rest (the marginal standard error rule).
    """
    count = min(_MOST_BATCHES, (len(time) - 1) // _EXITS_IN_A_BATCH)
    low, high = mass[0], mass[-1]
    if count >= 4:
        levels = np.linspace(low, high, count + 1)
        durations = np.diff(np.interp(levels, mass, time))
        floor = (1e-6 * np.median(durations)) ** 2  # So that round-off does not trim a straight line.
        spans = [(a, b) for a in range(count) for b in range(a + (count + 1) // 2, count + 1)]
        errors = [(durations[a:b].var() + floor) / (b - a) for a, b in spans]
        low, high = levels[list(spans[np.argmin(errors)])]
    groups = min(_GROUPS, int(np.sum((mass >= low) & (mass <= high))) - 1)
    durations = np.diff(np.interp(np.linspace(low, high, max(groups, 1) + 1), mass, time))
    rate = float((high - low) / durations.sum())
    if groups < 4:
        return rate, np.nan, (low, high)
    error = rate * float(durations.std(ddof=1) / durations.mean() / np.sqrt(groups))
    early, late = np.array_split(durations, 2)
    drift_error = np.sqrt(early.var(ddof=1) / len(early) + late.var(ddof=1) / len(late))
    drift = early.mean() / late.mean() - 1
    if abs(drift) > _MAX_DRIFT and abs(early.mean() - late.mean()) > 3 * drift_error:
        warn(
            f"The discharge is not steady: its rate changes by {drift:+.0%} within the part measured. "
            "Choose a part with --start and --stop."
        )
    return rate, error, (low, high)


def _shortest_pause(last: Frame, time: Floats, resolution: float) -> float:
    """s without an exit: longer than chance, a brief arch or the timing of the exits can explain."""
    falling = speed_scale(grains_of(last)) / float(np.linalg.norm(gravity(last)) or 1.0)
    return max(_LONG_GAP * _typical_gap(time), _ARCH_TIME * falling, resolution)


def _typical_gap(time: Floats) -> float:
    gaps = np.sort(np.diff(time))
    # In a Poisson stream, the shortest nine tenths of the gaps average three quarters of the mean.
    return float(gaps[: max(1, int(0.9 * len(gaps)))].mean() / 0.75) if len(gaps) else 0.0


def _state_of(last: Frame, time: Floats, exits: Exits, outlet: str | None, plane: float | None) -> State:
    """`time` is that of each exit that raised the mass discharged."""
    arch, pause = _arch_bodies(last, outlet), _shortest_pause(last, time, exits.resolution)
    if not len(time):
        # The way must have been open for a while.
        before = replace(last, time=last.time - pause)
        lasted = len(arch) and before.time > 0 and np.isin(arch.id, _arch_bodies(before, outlet).id).any()
        return "jammed" if lasted else "waiting"
    if not len(last):
        return "drained"
    windows = [each.active for each in outlets_of(last, outlet)]
    is_closed = bool(windows) and not any(start <= last.time <= end * _ROUND_OFF for start, end in windows)
    grains, gap, typical = grains_of(last), last.time - time[-1], _typical_gap(time)
    rms_speed = np.sqrt((grains.velocity**2).sum(axis=1).mean())
    if not (
        gap > pause
        or (gap > _LONG_GAP * typical and rms_speed < _AT_REST * speed_scale(grains))
        or (is_closed and plane is None)
        or (gap > _SHORT_GAP * typical - exits.resolution and len(arch) and not _falls_below(grains, arch))
    ):
        return "flowing"
    if not (len(arch) or _is_covered(exits.places, grains)):
        return "drained"
    gate_closed = any(time[0] < wall.active[0] <= time[-1] + pause for wall in last.active_walls.values())
    return "closed" if is_closed or gate_closed else "jammed"


def _arch_bodies(frame: Frame, outlet: str | None) -> BodyTable:
    """The bodies at rest on the underside of any arch, or of one over that outlet."""
    from distsim.feed.flow.arches import arched, outlets_beneath, shaking_speed

    assert frame.scene
    columns = {name: getattr(frame, name) for name in ("id", "position", "radius", "velocity")}
    bodies = replace(BodyTable.zeros(len(frame)), **columns, material=frame._material, fixed=~is_grain(frame))
    arch = arched(frame.scene, frame.time, bodies, World(), distance_without_compiler)
    slow = _AT_REST * speed_scale(grains_of(frame)) + shaking_speed(frame.scene, frame.time)
    arch = arch.take(np.linalg.norm(arch.velocity, axis=1) < slow)
    if outlet is None:
        return arch
    names = [each.name for each in frame.scene.outlets]
    return arch.take(outlets_beneath(frame.scene, arch.position) == names.index(outlet))


def _falls_below(grains: Frame, arch: BodyTable) -> bool:
    """Whether bodies are on their way out, as through another opening."""
    up = vertical_of(grains).up
    below = grains.position @ up < (arch.position @ up).max()
    return bool((below & (grains.velocity @ up < -_FALLING * speed_scale(grains))).any())


def _is_covered(places: Floats, grains: Frame) -> bool:
    """Whether bodies still lie straight above the way out. A heap round a flat floor's hole does not."""
    middle = places[np.argmin(np.linalg.norm(places - np.median(places, axis=0), axis=1))]
    up, offset = vertical_of(grains).up, grains.position - middle
    sideways = np.linalg.norm(np.cross(to_nearest_image(grains, offset), up), axis=1)
    return bool(np.count_nonzero((offset @ up > 0) & (sideways < 2 * grains.radius)) >= 3)
