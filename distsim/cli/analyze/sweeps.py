"""What `porosity`, `surface` and `discharge` answer when their source is a folder of runs."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from distsim.cli.analyze.answers import Answer, Table, bins_of, records, shown

if TYPE_CHECKING:
    from distsim.analysis import Run
    from distsim.analysis.flow.discharge import Discharge
    from distsim.analysis.regions import Region
    from distsim.analysis.sweeps.runs import Sweep
    from distsim.analysis.voids import ProfileKind

_LAW = ("coefficient", "coefficient_error", "offset", "offset_error", "exponent", "bulk_density", "diameter")


def is_sweep(source: Path) -> bool:
    from distsim.scene.particle_files.snapshots import run_folders_in

    return bool(run_folders_in(source))


def porosity_across(
    folder: Path, region: Region | None, frame: int, profile: ProfileKind | None, bins: int | None
) -> Answer:
    from distsim.analysis.plots import profile_figure
    from distsim.analysis.plots.sweeps import sweep_figure
    from distsim.analysis.sweeps.runs import open_sweep
    from distsim.analysis.sweeps.spread import porosity_spread

    sweep = open_sweep(folder)
    spread = porosity_spread(sweep, region, frame, profile, bins)
    mean = spread.mean
    summary = {
        "Porosity": f"{mean.porosity:.6f} on average, with standard deviation {spread.deviation:.2g}",
        "Region": f"{mean.region}" + " (the bulk that the beds share)" * (region is None),
        **_described(sweep),
    }
    runs = _table(sweep, {"porosity": spread.each})
    values = {"porosity": mean.porosity, "deviation": spread.deviation, "region": mean.region.to_dict()}
    if (shape := mean.profile) is None or spread.bin_deviation is None:
        return Answer(
            summary,
            values,
            runs,
            lambda: sweep_figure(sweep, "Porosity", spread.each, 0 * spread.each),
            "runs",
        )
    return Answer(
        summary,
        {**values, "runs": records(runs)},
        {**bins_of(shape), "deviation": spread.bin_deviation.ravel()},
        lambda: profile_figure(sweep.runs[0][frame], mean, shape, (len(sweep.runs), spread.bin_deviation)),
        "profile",
    )


def surface_across(
    folder: Path, measure: Callable[[Run], tuple[float, float]], target: float | None
) -> Answer:
    """`measure` gives a run's angle and its error. They and the target are in degrees."""
    import numpy as np

    from distsim.analysis.plots.sweeps import sweep_figure
    from distsim.analysis.sweeps.matching import matching_value
    from distsim.analysis.sweeps.runs import open_sweep

    sweep = open_sweep(folder)
    angles, errors = np.transpose(sweep.each(measure))
    summary = {"Angle": f"{angles.min():.2f} to {angles.max():.2f} degrees", **_described(sweep)}
    match = None if target is None else (matching_value(sweep, angles, target), target)
    if match:
        summary["Match"] = f"{sweep.swept_number}={match[0]:.3g} gives {target:.4g} degrees, by interpolation"
    return Answer(
        summary,
        {"match": match and {"key": sweep.swept_number, "value": match[0]}},
        _table(sweep, {"angle_degrees": angles, "angle_error_degrees": errors}),
        lambda: sweep_figure(sweep, "Surface angle (degrees)", angles, errors, match),
        "runs",
    )


def discharge_across(folder: Path, measure: Callable[[Run], Discharge]) -> Answer:
    import numpy as np

    from distsim.analysis.plots.sweeps import beverloo_figure, sweep_figure
    from distsim.analysis.sweeps.beverloo import USUAL_OFFSET, fit_beverloo
    from distsim.analysis.sweeps.runs import open_sweep

    sweep = open_sweep(folder)
    results = sweep.each(measure)
    rates, errors = np.transpose([(result.mass_rate, result.mass_rate_error) for result in results])
    states = [result.state for result in results]
    summary = {"Mass rate": f"{rates.min():.4g} to {rates.max():.4g} kg/s", **_described(sweep)}
    if law := fit_beverloo(sweep, results):
        summary["Beverloo"] = (
            f"C = {law.coefficient:.3f} +/- {law.coefficient_error:.2g}, "
            f"k = {law.offset:.2f} +/- {law.offset_error:.2g}"
        ).replace(" +/- nan", "")
        summary["Exponent"] = f"{law.exponent:.2f} against D - {USUAL_OFFSET} d, where the law has 2.5"
        summary["Bed"] = (
            f"{shown(law.bulk_density, 'kg/m^3')} in bulk, d = {shown(law.diameter, 'm')} by mass"
        )
    return Answer(
        summary,
        {"beverloo": law and {name: getattr(law, name) for name in _LAW}},
        _table(sweep, {"mass_rate": rates, "mass_rate_error": errors, "state": states}),
        lambda: (
            beverloo_figure(law, rates, errors)
            if law
            else sweep_figure(sweep, "Mass rate (kg/s)", rates, errors)
        ),
        "runs",
    )


def _described(sweep: Sweep) -> dict[str, str]:
    return {"Runs": f"{len(sweep.runs):,}, which differ in {', '.join(sweep.keys) or 'nothing'}"}


def _table(sweep: Sweep, measured: Table) -> Table:
    from distsim.files.logs import as_text

    labels = {
        name: [as_text(value) if isinstance(value, str) else value for value in column]
        for name, column in {"run": sweep.names, **sweep.keys}.items()
    }
    return {**labels, **measured}
