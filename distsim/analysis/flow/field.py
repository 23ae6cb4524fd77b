"""A bed's mean velocity in a vertical plane, its streamlines and its stagnant zones."""

import warnings
from dataclasses import dataclass
from itertools import chain
from typing import Literal, get_args

import numpy as np

from distsim.analysis.arrays import Floats, Ints, Mask, middles
from distsim.analysis.bed import UprightBed
from distsim.analysis.checks import check_length, warn
from distsim.analysis.flow.discharge import discharge_rate
from distsim.analysis.flow.exits import outlets_of
from distsim.analysis.frame import Frame
from distsim.analysis.grains import grains_of, in_main_bed, speed_scale, typical_diameter
from distsim.analysis.logs import has_events
from distsim.analysis.sources import Run
from distsim.analysis.vertical import Vertical
from distsim.analysis.work import SERIAL, Work
from distsim.errors import InputError

View = Literal["rz", "xz", "yz", "xy"]

_CELL = (1.5, 1.0)  # diameters, by default: with few frames to average, and with many
_MANY_FRAMES = 10
_MOST_DEFAULT_CELLS = 120  # along one side
_MOST_CELLS = 2000
_STREAMLINES = 10
_CIRCULATING = 0.3  # net over gross vertical flow, below which the bed circulates rather than drains
_AT_REST = 1e-3  # of √(gd)
_STEPS_IN_A_CELL = 4  # along a streamline


@dataclass(frozen=True, eq=False)
class Streamline:
    points: Floats  # (n, 2), m: across, and along the vertical
    time: float  # s that the mean flow takes along it


@dataclass(frozen=True, eq=False)
class FlowField:
    """Arrays are indexed [across, vertical], in the scene's own coordinates."""

    view: str  # those two axes, as "rz", "xz" or, where y is the vertical, "ry"
    vertical: Vertical
    centre: tuple[float, float]  # m: the two level coordinates of the axis that r is measured from
    edges: tuple[Floats, Floats]  # m
    velocity: Floats  # (.., .., 3), m/s: across, out of the plane, and vertical; NaN if empty
    samples: Ints  # centres seen in each cell, over all the frames
    solid: Floats  # m³ centred in each cell, on average
    stagnant: Mask
    stagnant_fraction: float  # of the solid volume
    typical_speed: float  # m/s: the median, over the solid, of its layer's mean speed in the plane
    streamlines: list[Streamline]
    times: tuple[float, float]  # s, of the first and last frame
    frames: int


def flow_field(
    run: Run,
    *,
    view: View | None = None,
    start: float | None = None,
    stop: float | None = None,
    cell: float | None = None,
    centre: tuple[float, float] | None = None,
    stagnant: float = 0.05,
    up: str | None = None,
    work: Work = SERIAL,
) -> FlowField:
    """Averaged by solid volume, by default over the steady discharge or else the run's second half.

    A cell is stagnant below the fraction `stagnant` of the typical speed.
    """
    if view not in (None, *get_args(View)):
        raise InputError(f"There is no {view!r} view. Choose rz, xz, yz or xy.")
    if centre is not None and (view not in (None, "rz") or not np.isfinite(centre).all()):
        raise InputError("--centre places the axis of the rz view. Give two finite numbers, with that view.")
    check_length("--cell", cell)
    if not 0 < stagnant < 1:
        raise InputError(f"--stagnant is {stagnant:g}. Give a fraction between 0 and 1.")
    run.warn_if_untimed()
    frames = _default_frames(run) if start is None and stop is None else run.between(start, stop)
    sampled = [grains_of(frames[k]) for k in sorted({0, len(frames) // 2, len(frames) - 1})]
    fullest = max(sampled, key=len)
    if not len(fullest):
        raise InputError("The frames hold no bodies. Choose others with --start and --stop.")
    bed = UprightBed(fullest, up)
    across = _axis_across(bed, "rz" if centre else view)
    plane = _Plane(across, bed.vertical, centre or bed.scene_centre)
    edges = _edges([frame for frame in sampled if len(frame)], plane, cell, len(frames))
    sums = sum(work.map(lambda frame: _sums(grains_of(frame), plane, edges), frames, "frames"), np.zeros(1))
    samples, solid = sums[..., 0].astype(np.int64), sums[..., 1]
    velocity = sums[..., 2:] / np.where(solid > 0, solid, np.nan)[..., None]
    speed = np.hypot(velocity[..., 0], velocity[..., 2])
    typical = _typical_speed(speed, solid)
    if not typical and fullest.scene is None:
        raise InputError("The file holds no velocities. Give a run folder, or a file with vx, vy and vz.")
    if typical <= _AT_REST * speed_scale(fullest):
        warn(
            f"The bed hardly moves ({typical:.2g} m/s), so its streamlines and stagnant zones may be noise. "
            "Choose other frames with --start and --stop."
        )
    still = speed <= stagnant * typical
    rise = sums[..., 4]
    circulates = abs(rise.sum()) < _CIRCULATING * np.abs(rise).sum()
    upwards = np.s_[..., :: bed.vertical.sign]
    layers = (edges[0], edges[1][upwards]), solid[upwards]
    seeds = _eddy_seeds(*layers, speed[upwards]) if circulates else _seeds(*layers)
    return FlowField(
        view=across + bed.vertical.name,
        vertical=bed.vertical,
        centre=plane.centre,
        edges=edges,
        velocity=velocity,
        samples=samples,
        solid=solid / len(frames),
        stagnant=still,
        stagnant_fraction=float(solid[still].sum() / solid.sum()),
        typical_speed=typical,
        streamlines=_trace(*edges, velocity[..., ::2], seeds, stagnant * typical / 5, across == "r"),
        times=(sampled[0].time, sampled[-1].time),
        frames=len(frames),
    )


def _axis_across(bed: UprightBed, view: View | None) -> str:
    """By default the view is along a drum's axis or a slice's periodic direction, or else "r"."""
    vertical = bed.vertical
    if view is None:
        drums = {int(np.argmax(np.abs(tube.axis))) for tube in bed.vessel.tubes if not tube.is_insert}
        along = (drums or bed.periodic.keys() - {2}) if bed.across is None else {bed.across}
        return "r" if not along or 2 in along else "xyz"[vertical.order[0 if 1 in along else 1]]
    if view != "rz" and vertical.name not in view:
        planes = " or ".join(each for each in ("xz", "yz", "xy") if vertical.name in each)
        raise InputError(f"--view {view} is level, as {vertical.name} is the vertical. Choose {planes}.")
    return "r" if view == "rz" else view.replace(vertical.name, "")


def _default_frames(run: Run) -> Run:
    if len(run) > 1 and has_events(run) and outlets_of(run[-1]):
        with warnings.catch_warnings(action="ignore"):
            steady = discharge_rate(run).steady
        times = run.times
        if steady and ((times >= steady[0]) & (times <= steady[1])).any():
            return run.between(*steady)
    return run[len(run) // 2 :]


@dataclass(frozen=True)
class _Plane:
    across: str  # r, or a level axis
    vertical: Vertical
    centre: tuple[float, float]

    def project(self, frame: Frame) -> tuple[Floats, list[Floats]]:
        """Places as (2, n): across and vertical. Velocities: across, out of the plane, and vertical."""
        first, second, vertical = self.vertical.order
        if self.across != "r":
            order = [first, second, vertical] if self.across == "xyz"[first] else [second, first, vertical]
            return frame.position.T[order[::2]], [frame.velocity[:, axis] for axis in order]
        offsets = np.transpose(frame.position[:, [first, second]] - self.centre)
        r = np.hypot(*offsets)
        cosine, sine = offsets / np.maximum(r, 1e-300)
        u, v, w = (frame.velocity[:, axis] for axis in self.vertical.order)
        handedness = -1 if self.vertical.name == "y" else 1  # Swirl is right-handed about the vertical.
        velocity = [u * cosine + v * sine, handedness * (v * cosine - u * sine), w]
        return np.array([r, frame.position[:, vertical]]), velocity


def _edges(frames: list[Frame], plane: _Plane, cell: float | None, count: int) -> tuple[Floats, Floats]:
    diameter, ends = typical_diameter(frames[0]), []
    for frame in frames:
        bed = in_main_bed(plane.vertical.vectors(frame.position), diameter)
        places, radius = plane.project(frame)[0][:, bed], frame.radius[bed]
        ends += [(places - radius).min(axis=1), (places + radius).max(axis=1)]
    low, high = np.min(ends, axis=0), np.max(ends, axis=0)
    if plane.across == "r" and low[0] < diameter:
        low[0] = 0
    size = cell or max(_CELL[count >= _MANY_FRAMES] * diameter, (high - low).max() / _MOST_DEFAULT_CELLS)
    if (high - low).max() / size > _MOST_CELLS:
        raise InputError(f"--cell is {size:g} m, in a bed of {(high - low).max():.3g} m. Give a larger one.")
    across, z = (np.linspace(a, b, max(1, round((b - a) / size)) + 1) for a, b in zip(low, high, strict=True))
    return across, z


def _sums(frame: Frame, plane: _Plane, edges: tuple[Floats, Floats]) -> Floats:
    """In each cell: the count, the solid volume, and that volume times each component of velocity."""
    frame.require("velocity")
    (places, velocity), volume = plane.project(frame), frame.volume
    shape = [len(along) + 1 for along in edges]  # With a border of cells for the bodies outside.
    i, j = (np.searchsorted(along, at, "right") for along, at in zip(edges, places, strict=True))
    cell, weights = i * shape[1] + j, chain([None, volume], (volume * part for part in velocity))
    totals = [np.bincount(cell, weight, shape[0] * shape[1]) for weight in weights]
    return np.stack(totals, axis=1).reshape(*shape, -1)[1:-1, 1:-1].astype(float)


def _typical_speed(speed: Floats, solid: Floats) -> float:
    """In a silo, the speed that plug flow would have: the jet below the orifice holds too little to count."""
    weight = solid.sum(axis=0)
    layers = np.nansum(speed * solid, axis=0) / np.maximum(weight, 1e-300)
    order = np.argsort(layers)
    return float(layers[order[np.searchsorted(np.cumsum(weight[order]), weight.sum() / 2)]])


def _seeds(edges: tuple[Floats, Floats], solid: Floats) -> Floats:
    """Spread across the bed, in each column's highest well-filled cell. Layers are in order of height."""
    columns = np.flatnonzero(solid.any(axis=1))
    across = np.linspace(edges[0][columns[0]], edges[0][columns[-1] + 1], 2 * _STREAMLINES + 1)[1::2]
    stacks = solid[np.searchsorted(edges[0], across) - 1]
    from_top = np.argmax((stacks >= stacks.max(axis=1, keepdims=True) / 4)[:, ::-1], axis=1)
    return np.column_stack([across, middles(edges[1])[-1 - from_top]])


def _eddy_seeds(edges: tuple[Floats, Floats], solid: Floats, speed: Floats) -> Floats:
    """From the floor up to the stillest cell within the bed. Seeds on the surface would share one loop."""
    from scipy.ndimage import binary_erosion

    within = binary_erosion(solid > 0)
    if not within.any():
        return _seeds(edges, solid)
    column, layer = np.unravel_index(np.argmin(np.where(within, speed, np.inf)), speed.shape)
    across, z = map(middles, edges)
    heights = np.linspace(z[np.argmax(solid[column] > 0)], z[layer], 2 * _STREAMLINES + 1)[1::2]
    return np.column_stack([np.full(_STREAMLINES, across[column]), heights])


def _trace(
    across: Floats, z: Floats, velocity: Floats, seeds: Floats, slowest: float, is_radial: bool
) -> list[Streamline]:
    """Follow each seed until it leaves the bed, stalls or closes a loop. `velocity` is NaN in empty cells."""
    from scipy.ndimage import distance_transform_edt, map_coordinates

    low, size = np.array([across[0], z[0]]), np.array([across[1] - across[0], z[1] - z[0]])
    filled = np.isfinite(velocity[..., 0])
    # Empty cells take their nearest neighbour's value, so that the bed's edge does not seem to slow.
    extended = velocity[tuple(distance_transform_edt(~filled, return_distances=False, return_indices=True))]

    def velocity_at(points: Floats) -> tuple[Floats, Floats]:
        cells = ((points - low) / size - 0.5).T
        value = np.stack([map_coordinates(extended[..., k], cells, order=1, mode="nearest") for k in (0, 1)])
        if is_radial and not across[0]:  # Nothing flows through the axis.
            value[0] *= np.clip(2 * points[:, 0] / size[0], 0, 1)
        return value.T, np.maximum(np.hypot(*value), 1e-300)

    step = size.min() / _STEPS_IN_A_CELL
    path, lengths, time = [seeds], np.ones(len(seeds), int), np.zeros(len(seeds))
    active, turned = np.ones(len(seeds), np.bool_), np.zeros(len(seeds))
    direction = velocity_at(seeds)[0] @ [1, 1j]
    for _ in range(int(4 * (np.ptp(across) + np.ptp(z)) / step)):
        heading, speed = velocity_at(path[-1])
        heading, speed = velocity_at(path[-1] + step / 2 * heading / speed[:, None])
        points = path[-1] + step * heading / speed[:, None]
        cell = np.floor((points - low) / size).astype(int)
        within = np.clip(cell, 0, np.subtract(filled.shape, 1))
        # A measured eddy spirals slightly, so a loop ends with a full turn rather than back at its seed.
        before, direction = direction, heading @ [1, 1j]
        turned += np.angle(direction * before.conj())
        active &= (cell == within).all(axis=1) & filled[tuple(within.T)] & (speed > slowest)
        active &= np.abs(turned) < 2 * np.pi
        if not active.any():
            break
        path.append(np.where(active[:, None], points, path[-1]))
        lengths += active
        time[active] += step / speed[active]
    paths = np.stack(path, axis=1)
    return [Streamline(paths[k, :n], float(time[k])) for k, n in enumerate(lengths) if n > 1]
