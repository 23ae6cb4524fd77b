"""The report's sections on convergence and timings, from a run that may still be going."""

from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from distsim.analysis.arrays import Floats
from distsim.analysis.pictures.markup import Markup, chart, note, table, tag, warning
from distsim.files.folder import RunFolder

# Each column of log.csv, its title, and whether its axis is logarithmic.
_PANELS = (
    ("residual", "Residual (m/s)", True),
    ("iterations", "Sweeps in a step", False),
    ("max_overlap", "Deepest overlap (m)", True),
    ("kinetic_energy", "Kinetic energy (J)", True),
    ("contacts", "Contacts", False),
    ("bodies", "Bodies", False),
)
_MOST_POINTS = 1000
_LINES_AT_ONCE = 50_000
_DECADES = 8


def convergence(folder: Path) -> list[Markup]:
    try:
        low, high, is_thinned = _read_log(RunFolder(folder).log)
    except (OSError, ValueError, IndexError):
        return [note("There is no readable log.csv with a step in it.")]
    thinned = [note("Steps are drawn in groups: the line is the largest value, and the band the range.")]
    return [chart(_log_figure(low, high), "The solver's accuracy against time"), *thinned * is_thinned]


def _read_log(path: Path) -> tuple[Floats, Floats, bool]:
    """The least and the most of the time and each panel's column, in groups of steps, so no spike is lost."""
    lows, highs = [], []
    with path.open(encoding="utf-8") as file:
        group = 1 + sum(1 for _ in file) // _MOST_POINTS
        file.seek(0)
        header = file.readline().strip().split(",")
        columns = [header.index(name) for name in ("time", *(panel[0] for panel in _PANELS))]
        finished = (line for line in file if line.endswith("\n"))
        while lines := list(islice(finished, group * (1 + _LINES_AT_ONCE // group))):
            rows = np.loadtxt(lines, delimiter=",", usecols=columns, ndmin=2)
            starts = np.arange(0, len(rows), group)
            lows.append(np.minimum.reduceat(rows, starts))
            highs.append(np.maximum.reduceat(rows, starts))
    return np.concatenate(lows), np.concatenate(highs), group > 1


def _log_figure(low: Floats, high: Floats) -> Figure:
    figure = Figure(figsize=(10, 5), layout="constrained")
    grid = figure.subplots(2, 3, sharex=True)
    for column, (axes, (_, title, logarithmic)) in enumerate(zip(grid.flat, _PANELS, strict=True), 1):
        values = high[:, column]
        axes.fill_between(high[:, 0], low[:, column], values, alpha=0.3, linewidth=0)
        axes.plot(high[:, 0], values, linewidth=1, marker="." if len(values) < 20 else "")
        positive = values[np.isfinite(values) & (values > 0)]
        if logarithmic and len(positive):
            axes.set_yscale("log")
            axes.set_ylim(max(positive.min(), positive.max() / 10**_DECADES) / 2, 2 * positive.max())
        else:
            axes.set_ylim(bottom=0)
        axes.set_title(title, fontsize="medium", loc="left")
        axes.grid(alpha=0.25)
    for axes in grid[-1]:
        axes.set_xlabel("Time (s)")
    return figure


def read_summary(folder: Path) -> dict[str, Any]:
    """Empty if the run has not ended, or the file is damaged."""
    summary = RunFolder(folder).read_summary()
    try:
        counts = summary["steps"], summary["ranks"], summary["contact_sweeps"], summary["seconds"]["total"]
        sum([*counts, *summary["seconds"].values(), summary.get("unconverged_steps", 0)], 0.0)  # All numbers?
    except (KeyError, TypeError, OverflowError):
        return {}
    return summary


def run_warnings(summary: dict[str, Any]) -> list[Markup]:
    sentences = list(summary["notes"]) if isinstance(summary.get("notes"), list) else []
    if steps := summary.get("unconverged_steps"):
        problem = f"In {steps:,} of {summary['steps']:,} steps the sweeps ended before the tolerance was met."
        sentences.insert(0, f"{problem} Raise solver.max_iterations, or shorten time.step.")
    return [warning(str(sentence)) for sentence in sentences]


def timings(summary: dict[str, Any]) -> list[Markup]:
    if not summary:
        return [note("There is no readable summary.json: the run is still going, or was killed.")]
    seconds = summary["seconds"]
    rows = []
    for stage, value in seconds.items():
        share = value / (seconds["total"] or 1)
        rows.append((stage, f"{value:,.2f}", f"{share:.0%}", tag("meter", value=f"{share:.3f}")))
    ranks = f"{summary['ranks']} rank{'s' * (summary['ranks'] != 1)}"
    return [
        tag("p", f"{summary['contact_sweeps']:,} contact sweeps on {ranks}; device {summary.get('device')}."),
        table(("Stage", "Seconds", "Of the total", ""), rows),
        note("Wall-clock times of the slowest rank. Stepping includes collision, solver and exchange."),
    ]
