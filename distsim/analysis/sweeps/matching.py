"""The value of a swept key that gives a wanted angle."""

from __future__ import annotations

import numpy as np

from distsim.analysis.arrays import Floats
from distsim.analysis.checks import warn
from distsim.analysis.sweeps.runs import Sweep
from distsim.errors import InputError


def matching_value(sweep: Sweep, angles: Floats, target: float) -> float:
    """Interpolated between the runs on either side of the target, in degrees. Repeats are averaged."""
    key = sweep.swept_number
    if key is None:
        raise InputError(
            f"--match needs runs that differ in one number, but these differ in "
            f"{', '.join(sweep.keys) or 'nothing'}. Keep each sweep in a folder of its own."
        )
    values, group = np.unique(sweep.keys[key], return_inverse=True)
    means = np.bincount(group, angles) / np.bincount(group)
    miss = means - target
    crossings = np.flatnonzero((miss[:-1] * miss[1:] <= 0) & (miss[:-1] != miss[1:]))
    if not len(crossings):
        raise InputError(
            f"The runs give {means.min():.1f} to {means.max():.1f} degrees, and --match asks for "
            f'{target:.1f}. Write the angle with its unit, as in "27 deg", or sweep {key} further.'
        )
    share = miss[crossings] / (miss[crossings] - miss[crossings + 1])
    found = values[crossings] * (1 - share) + values[crossings + 1] * share
    if found[-1] != found[0]:
        warn(f"The angle is also matched at {found[-1]:.4g}, so it does not settle {key}. Add seeds.")
    return float(found[0])
