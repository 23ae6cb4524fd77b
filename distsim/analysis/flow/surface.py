"""The angle of a bed's free surface: a drum's slope, a heap or a crater."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from distsim.analysis.arrays import Floats, Mask, longest_run
from distsim.analysis.bed import UprightBed
from distsim.analysis.checks import warn
from distsim.analysis.frame import Frame
from distsim.analysis.vertical import Vertical
from distsim.analysis.voids.plausibility import warn_about_sizes
from distsim.errors import InputError

Shape = Literal["plane", "cone", "ridge"]

# Lengths, in body diameters.
_COLUMN = 1.5
_MAX_GAP = 1.5  # a wider gap between the heights in a column separates the bed from bodies in flight
_MIN_RELIEF = 2.0  # a surface with less relief is fitted whole

_ENDS = 0.15  # of the relief: the rounded top and the foot, which are left out
_FEWEST_COLUMNS = 8
_BETTER_FIT = 0.8  # a cone or ridge must leave less than this share of the plane's scatter


@dataclass(frozen=True, eq=False)
class SurfaceAngle:
    angle: float  # degrees from level
    angle_error: float  # degrees, one standard error of the fit
    shape: Shape
    is_hollow: bool  # a crater or a valley
    scatter: float  # m, rms of the heights about the fit
    # A row for each column of the bed: its highest body.
    distance: Floats  # m, level: up a plane's slope, or from the cone's axis or the ridge
    height: Floats  # m, of its top: the scene's coordinate along the vertical, if gravity lies along that
    fitted: Floats  # m, the fit's height there
    used: Mask
    vertical: Vertical


def surface_angle(frame: Frame, *, shape: Shape | None = None, up: str | None = None) -> SurfaceAngle:
    """Fit the shape, by default whichever fits best, to the middle 70% of the surface's relief."""
    if shape not in (None, "plane", "cone", "ridge"):
        raise InputError(f"There is no {shape!r} surface. Choose plane, cone or ridge.")
    frame.require_bodies()
    bed = UprightBed(frame, up)
    diameter = bed.diameter
    points = _tops(bed.grains.position @ _level_axes(bed) / diameter, bed.grains.radius / diameter)
    if len(points) < _FEWEST_COLUMNS:
        raise InputError(
            f"A bed of bodies {diameter:.3g} m across is too narrow here to have a surface angle."
        )
    smooth = _smoothed(points)
    middle = _middle(smooth, smooth)
    shapes: tuple[Shape, ...] = (shape,) if shape else ("plane", "cone", "ridge")
    if frame.across is not None:  # A cone's section is a ridge.
        shapes = tuple(dict.fromkeys("plane" if each == "plane" else "ridge" for each in shapes))
    fits = {each: _fit(each, points[middle]) for each in shapes}
    shape = min(shapes, key=lambda each: fits[each][1] / (1 if each == "plane" else _BETTER_FIT))
    # Choosing columns by their own rough heights would flatten the slope; the fit's heights do not.
    used = _middle(_height(shape, fits[shape][0], points), smooth)
    values, scatter, error = _fit(shape, points[used], fits[shape][0])
    if frame.across is not None:
        # Points on one line do not fix the azimuth, so it is turned on to that line.
        turn = np.cos(values[2])
        values[1], error = values[1] * (turn if shape == "plane" else abs(turn)), error * abs(turn)
        values[2], values[3:] = 0.0, values[3:] / turn
    warn_about_sizes(bed.grains)
    if scatter > 1:
        warn(f"A {shape} fits the surface poorly: see --plot.")
    slope = values[1]
    distance = _distance(shape, values, points) * (np.sign(slope) or 1 if shape == "plane" else 1)
    return SurfaceAngle(
        angle=float(np.degrees(np.arctan(abs(slope)))),
        angle_error=float(np.degrees(error / (1 + slope**2))),
        shape=shape,
        is_hollow=bool(shape != "plane" and slope > 0),
        scatter=scatter * diameter,
        distance=distance * diameter,
        height=bed.vertical.height(points[:, 2] * diameter),
        fitted=bed.vertical.height(_height(shape, values, points) * diameter),
        used=used,
        vertical=bed.vertical,
    )


def _level_axes(bed: UprightBed) -> Floats:
    """As columns, of which the third points against gravity."""
    if not bed.gravity.any():
        raise InputError("The scene has no gravity, so nothing is level and a surface has no angle.")
    up = -bed.gravity / np.linalg.norm(bed.gravity)
    second = np.cross(up, np.eye(3)[np.argmin(np.abs(up))]) if bed.across is None else np.eye(3)[bed.across]
    second /= np.linalg.norm(second)
    return np.column_stack([np.cross(second, up), second, up])


def _tops(position: Floats, radius: Floats) -> Floats:
    """The top of the highest resting body in each column."""
    column = np.floor((position[:, :2] - position[:, :2].min(axis=0)) / _COLUMN)
    order = np.lexsort((position[:, 2], *column.T))
    tops = []
    for rows in np.split(order, np.flatnonzero(np.diff(column[order], axis=0).any(axis=1)) + 1):
        heights = position[rows, 2]
        top = rows[np.searchsorted(heights, longest_run(heights, _MAX_GAP)[-1])]
        tops.append([*position[top, :2], position[top, 2] + radius[top]])
    return np.array(tops)


def _smoothed(points: Floats) -> Floats:
    """The median height near each column, since a wall may cut one short, or a falling body lengthen it."""
    from scipy.spatial import KDTree

    _, nearest = KDTree(points[:, :2]).query(points[:, :2], _FEWEST_COLUMNS)
    return np.asarray(np.median(points[nearest, 2], axis=1))


def _middle(height: Floats, surface: Floats) -> Mask:
    """The heights in the middle of the surface's relief, or all if it has little."""
    low, high = np.quantile(surface, [0.02, 0.99])
    middle = (height > low + _ENDS * (high - low)) & (height < high - _ENDS * (high - low))
    return np.asarray(middle | (high - low < _MIN_RELIEF or np.count_nonzero(middle) < _FEWEST_COLUMNS))


def _distance(shape: Shape, values: Floats, points: Floats) -> Floats:
    """`values` holds a height and a slope, then the cone's axis, or an azimuth and the ridge's place."""
    x, y = points[:, 0], points[:, 1]
    if shape == "cone":
        return np.asarray(np.hypot(x - values[2], y - values[3]))
    along: Floats = x * np.cos(values[2]) + y * np.sin(values[2])
    return along if shape == "plane" else np.abs(along - values[3])


def _height(shape: Shape, values: Floats, points: Floats) -> Floats:
    return np.asarray(values[0] + values[1] * _distance(shape, values, points))


def _fit(shape: Shape, points: Floats, start: Floats | None = None) -> tuple[Floats, float, float]:
    """The shape's values, the scatter about it, and its slope's standard error."""
    from scipy.optimize import least_squares

    def misfit(values: Floats) -> Floats:
        return _height(shape, values, points) - points[:, 2]

    starts = _starts(shape, points) if start is None else [start]
    fits = [least_squares(misfit, each, loss="cauchy", f_scale=0.7, max_nfev=60) for each in starts]
    best = min(fits, key=lambda fit: fit.cost)
    scatter = float(np.sqrt(2 * best.cost / (len(points) - len(best.x))))
    spread = np.std(_distance(shape, best.x, points)) * np.sqrt(len(points))
    return best.x, scatter, float(scatter / spread)


def _starts(shape: Shape, points: Floats) -> list[Floats]:
    middle = points[:, :2].mean(axis=0)
    azimuths = np.arange(4) * np.pi / 4
    places = {
        "plane": [[azimuth] for azimuth in azimuths[::2]],
        "cone": [middle.tolist()],
        "ridge": [[azimuth, middle @ [np.cos(azimuth), np.sin(azimuth)]] for azimuth in azimuths],
    }
    starts = [np.array([0, 0, *place], float) for place in places[shape]]
    for values in starts:
        design = np.column_stack([np.ones(len(points)), _distance(shape, values, points)])
        values[:2] = np.linalg.lstsq(design, points[:, 2], rcond=None)[0]
    return starts
