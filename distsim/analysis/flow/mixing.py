"""Lacey's mixing index: 0 for two kinds of body kept apart, 1 for a random mixture."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from distsim.analysis.arrays import Floats, Ints, Mask
from distsim.analysis.checks import check_length, warn
from distsim.analysis.frame import Frame
from distsim.analysis.grains import grains_of
from distsim.analysis.sources import Run
from distsim.analysis.vertical import vertical_of
from distsim.analysis.work import SERIAL, Work
from distsim.errors import InputError

Basis = Literal["type", "material", "size", "x", "y", "z"]
_Selector = Callable[[Frame], Mask]

_PROPERTIES: tuple[Basis, ...] = ("type", "material", "size")
_AXES: tuple[Basis, ...] = ("x", "y", "z")
_BODIES_IN_A_SAMPLE = 30  # by default
_SOLID_FRACTION = 0.6
_FEWEST_BODIES = 5  # in a sample that counts


@dataclass(frozen=True, eq=False)
class Mixing:
    """A row for each frame. The index is NaN where a frame has under two samples, or one kind of body."""

    time: Floats  # s
    index: Floats
    samples: Ints
    by: Basis
    tracer: str  # in words
    cell: float  # m, the edge of a cubic sample


def mixing_index(
    run: Run,
    *,
    by: Basis | None = None,
    tracer: str | None = None,
    cell: float | None = None,
    work: Work = SERIAL,
) -> Mixing:
    """Of one kind of body among the rest, by number.

    `by` tells the kinds apart: by label, by size, or by which half of the bed along x, y or z each began
    in. By default it is the first of type, material, size and height that varies.
    """
    check_length("--cell", cell)
    run.warn_if_untimed()
    first = next(filter(len, run), None)
    if first is None:
        raise InputError("No frame holds any bodies, so there is nothing to mix.")
    first, vertical = grains_of(first), vertical_of(first)
    fullest = max(first, grains_of(run[-1]), key=len)
    by = by or next((each for each in _PROPERTIES if _varies(fullest, each)), _AXES[vertical.axis])
    if by in _AXES and len(run) == 1:
        raise InputError("One frame cannot show where the bodies began. Give a run, or another --by.")
    is_tracer, words = _tracers(first, fullest, by, tracer)
    size = cell or float(np.cbrt(_BODIES_IN_A_SAMPLE * fullest.volume.mean() / _SOLID_FRACTION))
    corner = (vertical.vectors(first.position) - first.radius[:, None]).min(axis=0)

    def row(frame: Frame) -> tuple[float, float, int]:
        frame = grains_of(frame)
        sampled = np.isin(frame.id, first.id) if by in _AXES else slice(None)
        position = vertical.vectors(frame.position[sampled])
        return frame.time, *_lacey((position - corner) / size, is_tracer(frame)[sampled])

    time, index, samples = np.array(list(work.map(row, run, "frames"))).T
    if np.isnan(index).all():
        raise InputError(
            f"No frame has two cubes of {size:.3g} m that each hold {_FEWEST_BODIES} bodies, with both kinds "
            "among them. Choose another size with --cell."
        )
    if samples.max() < 20:
        warn(f"With {samples.max():.0f} samples at most, the index is noisy.")
    return Mixing(time, index, samples.astype(np.int64), by, words, size)


def _varies(frame: Frame, by: Basis) -> bool:
    if by != "size":
        return len(np.unique(getattr(frame, by))) > 1
    low, high = np.quantile(frame.radius, [0.01, 0.99])
    return bool(high > 1.01 * low)


def _tracers(first: Frame, fullest: Frame, by: Basis, label: str | None) -> tuple[_Selector, str]:
    """Which bodies of a frame are followed, as a function and in words."""
    if label is not None and by not in ("type", "material"):
        raise InputError("--tracer names a label. Add --by type or --by material.")
    if by in _AXES:
        place = first.position[:, _AXES.index(by)]
        middle = np.median(place)
        upper = first.id[place > middle]
        return lambda frame: np.isin(frame.id, upper), f"{by} above {middle:.4g} m at {first.time:g} s"
    if by not in _PROPERTIES:
        raise InputError(f"There is no mixing by {by!r}. Choose type, material, size, x, y or z.")
    fullest.require(by)
    if not _varies(fullest, by):
        raise InputError(f"The bodies are all of one {by}. Choose another --by.")
    if by == "size":
        limit = float(np.exp(np.log(fullest.radius).mean()))
        return lambda frame: frame.radius > limit, f"diameter above {2 * limit:.3g} m"
    labels, counts = np.unique(getattr(fullest, by), return_counts=True)
    if label is None:  # The second commonest: the rarest may be a single body.
        label = str(labels[np.argsort(-counts, kind="stable")[1]])
    if label not in labels:
        raise InputError(f'No body has the {by} "{label}". Choose from: {", ".join(filter(None, labels))}.')
    return lambda frame: getattr(frame, by) == label, f'{by} "{label}"'


def _lacey(position: Floats, is_tracer: Mask) -> tuple[float, int]:
    """Samples are unit cubes, weighted by their counts."""
    keys = np.zeros(len(position), np.int64)
    for axis in np.floor(position).T:
        levels, index = np.unique(axis, return_inverse=True)
        keys = keys * len(levels) + index
    _, cell, count = np.unique(keys, return_inverse=True, return_counts=True)
    full = count >= _FEWEST_BODIES
    tracers, count = np.bincount(cell, is_tracer)[full], count[full]
    if len(count) < 2 or tracers.sum() in (0, count.sum()):
        return np.nan, len(count)
    share = tracers.sum() / count.sum()
    variance, segregated = np.average((tracers / count - share) ** 2, weights=count), share * (1 - share)
    # The exact mean of the variance when the labels are shuffled, whatever the counts.
    random = segregated * (len(count) - 1) / (count.sum() - 1)
    return float((segregated - variance) / (segregated - random)), len(count)
