"""The table and the plots."""

from __future__ import annotations

import itertools
from collections.abc import Iterable
from pathlib import Path

from matplotlib.figure import Figure

from benchmarks import pages
from validation.study import Finding, Outcome

_HEADER = ("Case", "Quantity", "Reference", "Ours", "At half the step", "Accept", "")

Row = tuple[str, ...]


def table(outcomes: Iterable[Outcome]) -> str:
    return pages.table(_HEADER, [row for outcome in outcomes for row in rows(outcome)], left=len(_HEADER))


def verdict(ours: Finding, halved: Finding | None) -> str:
    if ours.accept is None:
        return ""
    if halved is None or ours.accepted == halved.accepted:
        if not ours.accepted:
            return "**missed**"
        drifts = halved and ours.drift is not None and abs(halved.value / ours.value - 1) > ours.drift
        return "**missed**: moves with the step" if drifts else "met"
    return "**missed** at half the step" if ours.accepted else "**missed** at the default step"


def rows(outcome: Outcome) -> list[Row]:
    lines = []
    for ours, again in _pairs(outcome):
        number = f"{{:.{ours.digits}f}}".format
        accept = " to ".join(dict.fromkeys(map(number, ours.accept or ())))
        values = (number(ours.value), number(again.value) if again else "not run", accept)
        lines.append(
            ("" if lines else outcome.title, ours.subject, ours.published, *values, verdict(ours, again))
        )
    return lines


def missed(outcome: Outcome) -> bool:
    return any("missed" in verdict(*pair) for pair in _pairs(outcome))


def summary(outcomes: Iterable[Outcome]) -> str:
    """The main rows and every miss, without the second step and the ranges."""
    lines = []
    for outcome in outcomes:
        title = outcome.title
        for finding, row in zip(outcome.result.findings, rows(outcome), strict=True):
            if finding.main or "missed" in row[-1]:
                lines.append((title, *row[1:4], row[-1]))
                title = ""
    return pages.table((*_HEADER[:4], ""), lines, left=len(_HEADER))


def _pairs(outcome: Outcome) -> Iterable[tuple[Finding, Finding | None]]:
    return itertools.zip_longest(outcome.result.findings, outcome.halved.findings if outcome.halved else ())


def plot(outcome: Outcome, file: Path, digitised: bool = True) -> None:
    result, halved = outcome.result, outcome.halved
    figure = Figure(figsize=(6.4, 3.8), layout="constrained")
    axes = figure.subplots()
    colours = (f"C{number}" for number in itertools.count())
    for curve, again in itertools.zip_longest(result.curves, halved.curves if halved else ()):
        if curve.digitised and not digitised:
            continue
        colour = "black" if curve.published else next(colours)
        style = ("+" if curve.published else "o") if curve.points else "-"
        axes.plot(curve.x, curve.y, style, color=colour, label=curve.label, lw=1.2, ms=5)
        if again and not curve.published:
            style, label = "s" if curve.points else "--", f"{curve.label}, half the step"
            axes.plot(again.x, again.y, style, color=colour, label=label, lw=1.2, ms=7, mfc="none")
    axes.set(title=outcome.title, xlabel=result.axes[0], ylabel=result.axes[1])
    axes.grid(alpha=0.25)
    axes.legend(fontsize=8)
    file.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(file, dpi=100)
