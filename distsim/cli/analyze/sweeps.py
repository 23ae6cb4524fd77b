"""What `porosity`, `surface` and `discharge` answer for a folder of runs. Imported only when they run."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from distsim.analysis import Run, plots
from distsim.analysis.arrays import deviation
from distsim.analysis.flow.discharge import Discharge
from distsim.analysis.plots.sweeps import beverloo_figure, sweep_figure
from distsim.analysis.regions import Region
from distsim.analysis.sweeps import USUAL_OFFSET, Sweep, fit_beverloo, matching_value, porosity_of_each
from distsim.analysis.voids.porosity import ProfileKind
from distsim.cli.analyze.answers import Answer, Table, attributes, profile_table, records, shown
from distsim.errors import InputError
from distsim.files.logs import as_text
from distsim.scene.units import ANGLE, to_si

_LAW = ("coefficient", "coefficient_error", "offset", "offset_error", "exponent", "bulk_density", "diameter")


def porosity_across(
    folder: Path, region: Region | None, frame: int, profile: ProfileKind | None, bins: int | None
) -> Answer:
    sweep = Sweep(folder)
    results = porosity_of_each(sweep, region, frame, profile, bins)
    each = np.array([result.porosity for result in results])
    mean = replace(results[0], porosity=float(each.mean()))
    summary = {
        "Porosity": f"{mean.porosity:.6f} on average, with standard deviation {deviation(each):.2g}",
        "Region": f"{mean.region}" + " (the bulk that the beds share)" * (region is None),
        "Runs": sweep.summary,
    }
    runs = _table(sweep, porosity=each)
    values = {"porosity": mean.porosity, "deviation": deviation(each), "region": mean.region}
    if mean.profile is None:
        return Answer(summary, values, runs, lambda: sweep_figure(sweep, "Porosity", each, 0 * each), "runs")
    profiles = np.array([result.profile.porosity for result in results if result.profile])
    mean_profile, spread = replace(mean.profile, porosity=profiles.mean(axis=0)), deviation(profiles)
    return Answer(
        summary,
        {**values, "runs": records(runs)},
        {**profile_table(mean_profile), "deviation": spread.ravel()},
        lambda: plots.voids.profile_figure(sweep.runs[0][frame], mean, mean_profile, (len(each), spread)),
        "profile",
    )


def surface_across(folder: Path, answer: Callable[[Run], Answer], error: str, angle: str | None) -> Answer:
    """`error` is the key of the angle's uncertainty in a run's own answer. `angle` is the one to match."""
    try:
        target = None if angle is None else float(np.degrees(to_si(angle, ANGLE)))
    except InputError as problem:
        raise InputError(f"--match: {problem}") from None
    sweep = Sweep(folder)
    each = sweep.each(lambda run: answer(run).values)
    angles, errors = np.array([(values["angle_degrees"], values[error]) for values in each], float).T
    summary = {"Angle": f"{angles.min():.2f} to {angles.max():.2f} degrees", "Runs": sweep.summary}
    match = None if target is None else (matching_value(sweep, angles, target), target)
    if match:
        summary["Match"] = f"{sweep.swept_number}={match[0]:.3g} gives {target:.4g} degrees, by interpolation"
    values = {"match": match and {"key": sweep.swept_number, "value": match[0]}}
    table = _table(sweep, angle_degrees=angles, angle_error_degrees=errors)
    figure = partial(sweep_figure, sweep, "Surface angle (degrees)", angles, errors, match)
    return Answer(summary, values, table, figure, "runs")


def discharge_across(folder: Path, measure: Callable[[Run], Discharge]) -> Answer:
    sweep = Sweep(folder)
    results = sweep.each(measure)
    rates, errors = np.transpose([(result.mass_rate, result.mass_rate_error) for result in results])
    summary = {"Mass rate": f"{rates.min():.4g} to {rates.max():.4g} kg/s", "Runs": sweep.summary}
    table = _table(sweep, mass_rate=rates, mass_rate_error=errors, state=[each.state for each in results])
    if (law := fit_beverloo(sweep, results)) is None:
        figure = partial(sweep_figure, sweep, "Mass rate (kg/s)", rates, errors)
        return Answer(summary, {"beverloo": None}, table, figure, "runs")
    summary["Beverloo"] = (
        f"C = {law.coefficient:.3f} +/- {law.coefficient_error:.2g}, "
        f"k = {law.offset:.2f} +/- {law.offset_error:.2g}"
    ).replace(" +/- nan", "")
    summary["Exponent"] = f"{law.exponent:.2f} against D - {USUAL_OFFSET} d, where the law has 2.5"
    summary["Bed"] = f"{shown(law.bulk_density, 'kg/m^3')} in bulk, d = {shown(law.diameter, 'm')} by mass"
    values = {"beverloo": attributes(law, *_LAW)}
    return Answer(summary, values, table, lambda: beverloo_figure(law, rates, errors), "runs")


def _table(sweep: Sweep, **measured: object) -> Table:
    labels = {
        name: [as_text(value) if isinstance(value, str) else value for value in column]
        for name, column in {"run": sweep.names, **sweep.keys}.items()
    }
    return {**labels, **measured}
