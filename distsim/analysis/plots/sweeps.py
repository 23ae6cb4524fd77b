"""Plots across the runs of a sweep."""

import numpy as np

from distsim.analysis.arrays import Floats
from distsim.analysis.plots.canvas import Figure, as_plain, canvas, label
from distsim.analysis.sweeps import USUAL_COEFFICIENT, USUAL_OFFSET, Beverloo, Sweep


def sweep_figure(
    sweep: Sweep, name: str, values: Floats, errors: Floats, match: tuple[float, float] | None = None
) -> Figure:
    """Against the swept number, or else against the runs' names."""
    figure, (axes,) = canvas("Sweep", f"{len(sweep.runs)} runs")
    key = sweep.swept_number
    places = sweep.keys[key] if key else [as_plain(run) for run in sweep.names]
    axes.errorbar(places, values, np.nan_to_num(errors), fmt="o-" if key else "o", capsize=3, label="Runs")
    if match:
        axes.plot(*match, "*", color="C1", markersize=14, label=f"{match[1]:.4g} at {match[0]:.3g}")
    label(axes, as_plain(key or "Run"), name, "best" if match else None)
    return figure


def beverloo_figure(law: Beverloo, rates: Floats, errors: Floats) -> Figure:
    details = f"d = {law.diameter:.3g} m, bulk density {law.bulk_density:.4g} kg/m³"
    figure, (axes,) = canvas("Beverloo's law", details)
    axes.errorbar(law.openings, rates, np.nan_to_num(errors), fmt="o", capsize=3, label="Runs", zorder=3)
    opening = np.linspace(0, 1.05 * law.openings.max(), 200)
    for name, coefficient, offset, style in (
        ("Fitted", law.coefficient, law.offset, "C1-"),
        ("Usual values", USUAL_COEFFICIENT, USUAL_OFFSET, "k:"),
    ):
        legend = f"{name}: C = {coefficient:.2f}, k = {offset:.2f}"
        gap = np.maximum(opening - offset * law.diameter, 0)
        rate = coefficient * law.bulk_density * np.sqrt(law.gravity) * gap**2.5
        axes.plot(opening, rate, style, label=legend)
    label(axes, "Opening's diameter D (m)", "Mass rate (kg/s)", "upper left")
    return figure
