"""An experiment's table and plot."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from matplotlib.figure import Figure
from PIL import Image

from benchmarks import pages
from benchmarks.papers.study import Panel


def table(rows: list[dict[str, Any]]) -> str:
    cells = (list(map(_cell, row.values())) for row in rows)
    return pages.table(list(rows[0]), cells, left=len(rows[0]))


def plot(panels: list[Panel], file: Path) -> None:
    columns = 2 if len(panels) == 4 else 1
    rows, height = len(panels) // columns, 1.9 if panels[0].to_scale else 3.0
    figure = Figure(figsize=(5.6 if columns == 1 else 8.0, rows * height), layout="constrained")
    grid = figure.subplots(rows, columns, squeeze=False, sharex=panels[0].to_scale, sharey=panels[0].to_scale)
    for axes, panel in zip(grid.flat, panels, strict=True):
        for label, (x, y) in panel.curves.items():
            axes.plot(x, y, panel.style, label=label, lw=1.2, ms=3)
        axes.set(xlabel=panel.axes[0], ylabel=panel.axes[1], yscale="log" if panel.log else "linear")
        axes.set_title(panel.title, fontsize=10)
        if panel.to_scale:
            axes.set_aspect("equal")
        else:
            axes.grid(alpha=0.25)
            crowded = len(panel.curves) > 6
            axes.legend(fontsize=8, **({"loc": "center left", "bbox_to_anchor": (1, 0.5)} if crowded else {}))
    file.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(file, dpi=90)
    Image.open(file).convert("RGB").quantize(128).save(file)  # A third of the size.


def _cell(value: Any) -> str:
    """Three figures, but whole numbers in full."""
    if isinstance(value, str):
        return value
    return f"{value:,.0f}" if abs(value) >= 999.5 else f"{value:.3g}"
