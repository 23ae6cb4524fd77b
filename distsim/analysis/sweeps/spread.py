"""The porosity of several beds in one region, and how much it differs among them."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from distsim.analysis.arrays import Floats
from distsim.analysis.bed import UprightBed
from distsim.analysis.bulk import region_or_bulk
from distsim.analysis.checks import warn
from distsim.analysis.regions import Region, corners
from distsim.analysis.sources import Run
from distsim.analysis.sweeps.runs import Sweep
from distsim.analysis.vertical import vertical_of
from distsim.analysis.voids.porosity import Porosity, ProfileKind, porosity
from distsim.errors import InputError

_SAME_WIDTH = 0.01  # of the width


@dataclass(frozen=True, eq=False)
class PorositySpread:
    mean: Porosity  # its porosity and profile are means over the runs; its counts are the first run's
    each: Floats  # the porosity of each run
    deviation: float  # of one run; NaN if there is only one
    bin_deviation: Floats | None


def porosity_spread(
    sweep: Sweep, region: Region | None, frame: int, profile: ProfileKind | None, bins: int | None
) -> PorositySpread:
    """By default in the part that every bed's bulk shares."""
    shared = region
    if shared is None:
        bulk = _shared(sweep.each(lambda run: region_or_bulk(UprightBed(run[frame]))))
        shared = vertical_of(sweep.runs[0][frame]).scene_region(bulk)

    def measure(run: Run) -> Porosity:
        nonlocal bins
        result = porosity(run[frame], shared, profile=profile, bins=bins)
        if result.profile and profile != "rz":
            bins = len(result.profile.porosity)  # The default follows the diameter, which may be swept.
        return result

    results = sweep.each(measure)
    if sweep.settings:
        warn(f"The runs differ in {', '.join(sweep.settings)}, so their spread is not that of chance alone.")
    each = np.array([result.porosity for result in results])
    mean, bin_deviation = replace(results[0], porosity=float(each.mean())), None
    if mean.profile:
        profiles = [result.profile.porosity for result in results if result.profile]
        if len({values.shape for values in profiles}) > 1:
            raise InputError("The runs' sizes give them different bins. Choose a number with --bins.")
        mean = replace(mean, profile=replace(mean.profile, porosity=np.mean(profiles, axis=0)))
        bin_deviation = _deviation(np.array(profiles))
    return PorositySpread(mean, each, float(_deviation(each)), bin_deviation)


def _shared(bulks: list[Region]) -> Region:
    """In upright axes."""
    first, z = bulks[0], (max(bulk.z[0] for bulk in bulks), min(bulk.z[1] for bulk in bulks))
    sides = np.array([corners(bulk) for bulk in bulks])[..., :2]
    same_shape = all(type(bulk) is type(first) for bulk in bulks)
    same_width = np.ptp(sides, axis=0).max() <= _SAME_WIDTH * np.ptp(sides[0], axis=0).max()
    if not (same_shape and same_width and z[0] < z[1]):
        raise InputError(
            "The runs' beds share no bulk. Give a region with --box or --cylinder, or measure each run alone."
        )
    return replace(first, z=z)


def _deviation(values: Floats) -> Floats:
    return np.asarray(values.std(axis=0, ddof=1) if len(values) > 1 else np.full_like(values[0], np.nan))
