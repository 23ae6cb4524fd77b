"""Beverloo's law, W = C ρ √g (D − k d)^2.5, fitted to the discharges of a sweep of round openings."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from distsim.analysis.arrays import Floats
from distsim.analysis.checks import warn
from distsim.analysis.flow.discharge import Discharge
from distsim.analysis.grains import grains_of, gravity, masses
from distsim.analysis.sweeps import Sweep
from distsim.analysis.voids.porosity import porosity
from distsim.errors import InputError

USUAL_COEFFICIENT, USUAL_OFFSET = 0.58, 1.4


@dataclass(frozen=True, eq=False)
class Beverloo:
    coefficient: float  # C
    offset: float  # k
    coefficient_error: float  # one standard error, from the scatter about the fit; NaN with two runs
    offset_error: float
    exponent: float  # of W against D − 1.4 d. With the fitted k it would be 2.5 by construction.
    bulk_density: float  # kg/m³, before the discharge
    diameter: float  # m, the mean by mass
    gravity: float  # m/s²
    openings: Floats  # m, D of every run

    def rate(self, opening: Floats, coefficient: float, offset: float) -> Floats:
        gap = np.maximum(opening - offset * self.diameter, 0)
        return np.asarray(coefficient * self.bulk_density * np.sqrt(self.gravity) * gap**2.5)


def fit_beverloo(sweep: Sweep, discharges: list[Discharge]) -> Beverloo | None:
    """None unless the sweep is of a disk's hole or a cone's narrow end, and flows at two sizes or more."""
    from scipy.stats import linregress

    walls = sweep.scenes[0].walls
    keys = [f"walls.{wall.name}.inner_radius" for wall in walls if wall.shape == "disk"]
    keys += [f"walls.{wall.name}.radius.{np.argmin(wall.radius)}" for wall in walls if wall.shape == "cone"]
    if (key := sweep.swept_number) is None or key not in keys:
        return None
    openings = 2.0 * np.array(sweep.keys[key])
    rates = np.array([result.mass_rate for result in discharges])
    flows = (rates > 0) & ~np.array([result.jammed for result in discharges])
    if len(set(openings[flows])) < 2:
        warn("Fewer than two openings flow freely, so no law is fitted. Widen them.")
        return None
    first = int(np.argmax(flows))
    try:
        full = sweep.runs[first].last_before(discharges[first].time[0])
        grains, pull = grains_of(full), float(np.linalg.norm(gravity(full)))
        density = float(porosity(full).packing * masses(grains).sum() / grains.volume.sum())
    except InputError:
        warn("The bed is too shallow to give a bulk density, so no law is fitted.")
        return None
    diameter = float(np.average(np.cbrt(6 / np.pi * grains.volume), weights=masses(grains)))
    # W^0.4 is linear in D.
    x, y = openings[flows] / diameter, (rates[flows] / (density * np.sqrt(pull))) ** 0.4 / diameter
    line = linregress(x, y)
    if line.slope <= 0 or x.min() <= USUAL_OFFSET:
        warn("The openings do not set these rates, so no law is fitted.")
        return None
    offset = -line.intercept / line.slope
    relative_error = line.stderr / line.slope if len(x) > 2 else np.nan
    return Beverloo(
        coefficient=float(line.slope**2.5),
        offset=float(offset),
        coefficient_error=float(2.5 * line.slope**2.5 * relative_error),
        offset_error=float(relative_error * np.sqrt(np.mean((x - offset) ** 2))),
        exponent=float(linregress(np.log(x - USUAL_OFFSET), np.log(rates[flows])).slope),
        bulk_density=density,
        diameter=diameter,
        gravity=pull,
        openings=openings,
    )
