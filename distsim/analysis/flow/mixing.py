"""Lacey's mixing index: 0 for two kinds of body kept apart, 1 for a random mixture."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from distsim.analysis.arrays import Floats, Mask
from distsim.analysis.checks import check_length, warn
from distsim.analysis.frame import Frame
from distsim.analysis.grains import grains_of
from distsim.analysis.sources import Run
from distsim.analysis.vertical import vertical_of
from distsim.analysis.work import ALONE, Work
from distsim.errors import InputError

Basis = Literal["type", "material", "size", "x", "y", "z"]
_Selector = Callable[[Frame], Mask]

_BODIES_IN_A_SAMPLE = 30  # by default
_SOLID_FRACTION = 0.6
_FEWEST_BODIES = 5  # in a sample that counts


@dataclass(frozen=True, eq=False)
class Mixing:
    """A row for each frame. The index is NaN where a frame has under two samples, or one kind of body."""

    time: Floats  # s
    index: Floats
    samples: NDArray[np.int64]
    by: Basis
    tracer: str  # in words
    cell: float  # m, the edge of a cubic sample


def mixing_index(
    run: Run,
    *,
    by: Basis | None = None,
    tracer: str | None = None,
    cell: float | None = None,
    work: Work = ALONE,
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
    by = by or _default_basis(fullest)
    if by in ("x", "y", "z") and len(run) == 1:
        raise InputError("One frame cannot show where the bodies began. Give a run, or another --by.")
    is_tracer, words = _tracers(first, fullest, by, tracer)
    size = cell or float(np.cbrt(_BODIES_IN_A_SAMPLE * fullest.volume.mean() / _SOLID_FRACTION))
    corner = (vertical.vectors(first.position) - first.radius[:, None]).min(axis=0)

    def row(frame: Frame) -> tuple[float, float, int]:
        frame = grains_of(frame)
        sampled = np.isin(frame.id, first.id) if by in ("x", "y", "z") else slice(None)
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


def _default_basis(frame: Frame) -> Basis:
    if len(np.unique(frame.type)) > 1:
        return "type"
    if len(np.unique(frame.material)) > 1:
        return "material"
    axes: tuple[Basis, ...] = ("x", "y", "z")
    return "size" if _sizes_vary(frame) else axes[vertical_of(frame).axis]


def _sizes_vary(frame: Frame) -> bool:
    low, high = np.quantile(frame.radius, [0.01, 0.99])
    return bool(high > 1.01 * low)


def _tracers(first: Frame, fullest: Frame, by: Basis, label: str | None) -> tuple[_Selector, str]:
    """Which bodies of a frame are followed, as a function and in words."""
    if by in ("type", "material"):
        label = _label(fullest, by, label)
        return lambda frame: getattr(frame, by) == label, f'{by} "{label}"'
    if label is not None:
        raise InputError("--tracer names a label. Add --by type or --by material.")
    if by == "size":
        if not _sizes_vary(fullest):
            raise InputError("The bodies are all of one size. Choose another --by.")
        limit = float(np.exp(np.log(fullest.radius).mean()))
        return lambda frame: frame.radius > limit, f"diameter above {2 * limit:.3g} m"
    if by not in ("x", "y", "z"):
        raise InputError(f"There is no mixing by {by!r}. Choose type, material, size, x, y or z.")
    place = first.position[:, "xyz".index(by)]
    upper = first.id[place > np.median(place)]
    return lambda frame: np.isin(frame.id, upper), f"{by} above {np.median(place):.4g} m at {first.time:g} s"


def _label(frame: Frame, by: str, tracer: str | None) -> str:
    frame.require(by)
    labels, counts = np.unique(getattr(frame, by), return_counts=True)
    if len(labels) < 2:
        raise InputError(f"The bodies are all of one {by}. Choose another --by.")
    if tracer is not None and tracer not in labels:
        raise InputError(f'No body has the {by} "{tracer}". Choose from: {", ".join(filter(None, labels))}.')
    # The second commonest: the rarest may be a single body.
    return str(labels[np.argsort(-counts, kind="stable")[1]]) if tracer is None else tracer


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
