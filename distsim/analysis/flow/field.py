"""A bed's mean velocity in a vertical plane, its streamlines and its stagnant zones."""

from __future__ import annotations

import warnings
from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np
from numpy.typing import NDArray

from distsim.analysis.beds import find_axis, grains_of, typical_diameter, without_strays
from distsim.analysis.cuts import Floats
from distsim.analysis.flow.discharge import discharge_rate
from distsim.analysis.flow.events import has_events, outlets_of
from distsim.analysis.flow.streamlines import Streamline, trace
from distsim.analysis.frame import Frame
from distsim.analysis.periodic import periodic_ranges
from distsim.analysis.sources import Run
from distsim.analysis.vertical import Upright, Vertical, upright, vertical_of
from distsim.analysis.vessel import vessel_of
from distsim.analysis.weights import gravity
from distsim.analysis.windows import between
from distsim.analysis.work import ALONE, Work
from distsim.errors import InputError

View = Literal["rz", "xz", "yz", "xy"]

_CELL = (1.5, 1.0)  # diameters, by default: with few frames to average, and with many
_MANY_FRAMES = 10
_MOST_DEFAULT_CELLS = 120  # along one side
_MOST_CELLS = 2000
_STREAMLINES = 10
_CIRCULATING = 0.3  # net over gross vertical flow, below which the bed turns over rather than drains
_AT_REST = 1e-3  # of √(gd)


@dataclass(frozen=True, eq=False)
class FlowField:
    """Arrays are indexed [across, vertical], in the scene's own coordinates."""

    view: str  # those two axes, as "rz", "xz" or, where y is the vertical, "ry"
    vertical: Vertical
    centre: tuple[float, float]  # m: the two level coordinates of the axis that r is measured from
    edges: tuple[Floats, Floats]  # m
    velocity: Floats  # (.., .., 3), m/s: across, out of the plane, and vertical; NaN if empty
    samples: NDArray[np.int64]  # centres seen in each cell, over all the frames
    solid: Floats  # m³ centred in each cell, on average
    stagnant: NDArray[np.bool_]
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
    work: Work = ALONE,
) -> FlowField:
    """Averaged by solid volume, by default over the steady discharge or else the run's second half.

    A cell is stagnant below the fraction `stagnant` of the typical speed.
    """
    _check(view, cell, centre, stagnant)
    run.warn_if_untimed()
    frames = _default_frames(run) if start is None and stop is None else between(run, start, stop)
    probes = [grains_of(frames[k]) for k in sorted({0, len(frames) // 2, len(frames) - 1})]
    fullest = max(probes, key=len)
    if not len(fullest):
        raise InputError("The frames hold no bodies. Choose others with --start and --stop.")
    vertical, turned = vertical_of(fullest, up), upright(fullest, up)
    across = _chosen_axis(view, vertical) if view else "r" if centre else _default_axis(turned)
    plane = _Plane(across, vertical, centre or vertical.centre(find_axis(turned)))
    edges = _edges([frame for frame in probes if len(frame)], plane, cell, len(frames))
    sums = sum(work.map(lambda frame: _sums(grains_of(frame), plane, edges), frames, "frames"), np.zeros(1))
    samples, solid = sums[..., 0].astype(np.int64), sums[..., 1]
    velocity = sums[..., 2:] / np.where(solid > 0, solid, np.nan)[..., None]
    speed = np.hypot(velocity[..., 0], velocity[..., 2])
    typical = _typical_speed(speed, solid)
    at_rest = typical <= _AT_REST * np.sqrt(
        np.linalg.norm(gravity(fullest)) * typical_diameter(fullest.radius)
    )
    if not typical and fullest.scene is None:
        raise InputError("The file holds no velocities. Give a run folder, or a file with vx, vy and vz.")
    if at_rest:
        warnings.warn(
            f"The bed hardly moves ({typical:.2g} m/s), so its streamlines and stagnant zones may be noise. "
            "Choose other frames with --start and --stop.",
            stacklevel=2,
        )
    still = speed <= stagnant * typical
    rise = sums[..., 4]
    circulates = abs(rise.sum()) < _CIRCULATING * np.abs(rise).sum()
    upwards = np.s_[..., :: vertical.sign]
    layers = (edges[0], edges[1][upwards]), solid[upwards]
    seeds = _eddy_seeds(*layers, speed[upwards]) if circulates else _seeds(*layers)
    return FlowField(
        view=across + vertical.name,
        vertical=vertical,
        centre=plane.centre,
        edges=edges,
        velocity=velocity,
        samples=samples,
        solid=solid / len(frames),
        stagnant=still,
        stagnant_fraction=float(solid[still].sum() / solid.sum()),
        typical_speed=typical,
        streamlines=trace(*edges, velocity[..., ::2], seeds, stagnant * typical / 5, across == "r"),
        times=(probes[0].time, probes[-1].time),
        frames=len(frames),
    )


def _check(view: str | None, cell: float | None, centre: tuple[float, float] | None, stagnant: float) -> None:
    if view not in (None, *get_args(View)):
        raise InputError(f"There is no {view!r} view. Choose rz, xz, yz or xy.")
    if centre is not None and (view not in (None, "rz") or not np.isfinite(centre).all()):
        raise InputError("--centre places the axis of the rz view. Give two finite numbers, with that view.")
    if cell is not None and not 0 < cell < np.inf:
        raise InputError(f"--cell is {cell:g}. Give a positive length in metres.")
    if not 0 < stagnant < 1:
        raise InputError(f"--stagnant is {stagnant:g}. Give a fraction between 0 and 1.")


def _chosen_axis(view: View, vertical: Vertical) -> str:
    if view != "rz" and vertical.name not in view:
        planes = " or ".join(each for each in ("xz", "yz", "xy") if vertical.name in each)
        raise InputError(f"--view {view} is level, as {vertical.name} is the vertical. Choose {planes}.")
    return "r" if view == "rz" else view.replace(vertical.name, "")


def _default_axis(frame: Upright) -> str:
    """Across a view along a drum's axis, or a slice's periodic direction; otherwise round the vertical."""
    drums = {int(np.argmax(np.abs(tube.axis))) for tube in vessel_of(frame).tubes if not tube.is_hole}
    along = (drums or periodic_ranges(frame).keys() - {2}) if frame.across is None else {frame.across}
    return "r" if not along or 2 in along else "xyz"[frame.vertical.order[0 if 1 in along else 1]]


def _default_frames(run: Run) -> Run:
    if len(run) > 1 and has_events(run) and outlets_of(run[-1]):
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            steady = discharge_rate(run).steady
        times = run.times
        if steady and ((times >= steady[0]) & (times <= steady[1])).any():
            return between(run, *steady)
    return run[len(run) // 2 :]


@dataclass(frozen=True)
class _Plane:
    across: str  # r, or a level axis
    vertical: Vertical
    centre: tuple[float, float]

    def places(self, frame: Frame) -> tuple[Floats, Floats]:
        across = np.hypot(*self._offsets(frame)) if self.across == "r" else frame.position[:, self._index]
        return across, frame.position[:, self.vertical.axis]

    def velocities(self, frame: Frame) -> tuple[Floats, Floats, Floats]:
        """Across, out of the plane and vertical. Round an axis, the second is right-handed about it."""
        first, second, vertical = frame.velocity[:, self.vertical.order].T
        if self.across != "r":
            return (
                (first, second, vertical)
                if self._index == self.vertical.order[0]
                else (second, first, vertical)
            )
        offsets = self._offsets(frame)
        cosine, sine = offsets / np.maximum(np.hypot(*offsets), 1e-300)
        hand = -1 if self.vertical.name == "y" else 1
        return first * cosine + second * sine, hand * (second * cosine - first * sine), vertical

    @property
    def _index(self) -> int:
        return "xyz".index(self.across)

    def _offsets(self, frame: Frame) -> Floats:
        return np.transpose(frame.position[:, self.vertical.order[:2]] - self.centre)


def _edges(frames: list[Frame], plane: _Plane, cell: float | None, count: int) -> tuple[Floats, Floats]:
    diameter, ends = typical_diameter(frames[0].radius), []
    for frame in frames:
        bed = without_strays(plane.vertical.vectors(frame.position), diameter)
        points = np.column_stack(plane.places(frame))[bed]
        ends += [
            (points - frame.radius[bed, None]).min(axis=0),
            (points + frame.radius[bed, None]).max(axis=0),
        ]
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
    i, j = (np.searchsorted(e, at, "right") - 1 for e, at in zip(edges, plane.places(frame), strict=True))
    shape = (len(edges[0]) - 1, len(edges[1]) - 1)
    inside = (i >= 0) & (i < shape[0]) & (j >= 0) & (j < shape[1])
    volume = frame.volume
    weights = (np.ones(len(frame)), volume, *(volume * part for part in plane.velocities(frame)))
    cell = (i * shape[1] + j)[inside]
    totals = [np.bincount(cell, weight[inside], shape[0] * shape[1]) for weight in weights]
    return np.stack(totals, axis=1).reshape(*shape, -1).astype(float)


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
    return np.column_stack([across, ((edges[1][1:] + edges[1][:-1]) / 2)[-1 - from_top]])


def _eddy_seeds(edges: tuple[Floats, Floats], solid: Floats, speed: Floats) -> Floats:
    """From the floor up to the stillest cell within the bed. Seeds on the surface would share one loop."""
    from scipy.ndimage import binary_erosion

    within = binary_erosion(solid > 0)
    if not within.any():
        return _seeds(edges, solid)
    column, eye = np.unravel_index(np.argmin(np.where(within, speed, np.inf)), speed.shape)
    across, z = ((axis[1:] + axis[:-1]) / 2 for axis in edges)
    heights = np.linspace(z[np.argmax(solid[column] > 0)], z[eye], 2 * _STREAMLINES + 1)[1::2]
    return np.column_stack([np.full(_STREAMLINES, across[column]), heights])
