"""The table and the plots."""

from __future__ import annotations

import itertools
from pathlib import Path

from matplotlib.figure import Figure

from benchmarks import pages
from validation.study import Finding, Result

_HEADER = ("Case", "Quantity", "Published", "Ours", "At half the step", "Accept", "")

Row = tuple[str, ...]


def table(rows: list[Row]) -> str:
    return pages.table(_HEADER, rows, left=len(_HEADER))


def verdict(ours: Finding, halved: Finding | None) -> str:
    if ours.accept is None:
        return ""
    if halved is None or ours.accepted == halved.accepted:
        if not ours.accepted:
            return "**missed**"
        drifts = halved and ours.drift is not None and abs(halved.value / ours.value - 1) > ours.drift
        return "**missed**: moves with the step" if drifts else "met"
    return "**missed** at half the step" if ours.accepted else "**missed** at the default step"


def rows(title: str, result: Result, halved: Result | None) -> list[Row]:
    lines = []
    for ours, again in itertools.zip_longest(result.findings, halved.findings if halved else ()):
        number = f"{{:.{ours.digits}f}}".format
        accept = " to ".join(dict.fromkeys(map(number, ours.accept or ())))
        values = (number(ours.value), number(again.value) if again else "not run", accept)
        lines.append(("" if lines else title, ours.subject, ours.published, *values, verdict(ours, again)))
    return lines


def plot(title: str, result: Result, halved: Result | None, file: Path) -> None:
    figure = Figure(figsize=(6.4, 3.8), layout="constrained")
    axes = figure.subplots()
    colours = (f"C{number}" for number in itertools.count())
    for curve, again in itertools.zip_longest(result.curves, halved.curves if halved else ()):
        colour = "black" if curve.published else next(colours)
        style = ("+" if curve.published else "o") if curve.points else "-"
        axes.plot(curve.x, curve.y, style, color=colour, label=curve.label, lw=1.2, ms=5)
        if again and not curve.published:
            style, label = "s" if curve.points else "--", f"{curve.label}, half the step"
            axes.plot(again.x, again.y, style, color=colour, label=label, lw=1.2, ms=7, mfc="none")
    axes.set(title=title, xlabel=result.axes[0], ylabel=result.axes[1])
    axes.grid(alpha=0.25)
    axes.legend(fontsize=8)
    file.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(file, dpi=100)
