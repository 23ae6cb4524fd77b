"""The steady part of a rising curve, and the uncertainty of its slope."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from distsim.analysis.arrays import Floats

_MOST_BATCHES = 40
_EXITS_IN_A_BATCH = 10  # at least
_GROUPS = 8  # of batches, long enough to be nearly independent


@dataclass(frozen=True)
class Slope:
    rate: float
    error: float  # one standard error; NaN if there are too few points to tell
    masses: tuple[float, float]  # at the ends of the steady part
    drift: float  # relative change in rate from its first half to its second, where that is beyond chance


def steady_slope(time: Floats, mass: Floats) -> Slope:
    """Both arrays increase strictly.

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
        return Slope(rate, np.nan, (low, high), 0.0)
    error = rate * float(durations.std(ddof=1) / durations.mean() / np.sqrt(groups))
    early, late = np.array_split(durations, 2)
    chance = np.sqrt(early.var(ddof=1) / len(early) + late.var(ddof=1) / len(late))
    drift = early.mean() / late.mean() - 1 if abs(early.mean() - late.mean()) > 3 * chance else 0.0
    return Slope(rate, error, (low, high), float(drift))
