"""What every plot shares: its layout and its titles."""

from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from distsim.analysis.arrays import Floats
from distsim.analysis.frame import Frame

if TYPE_CHECKING:
    import matplotlib.axes
    import matplotlib.figure

# In quotes, since importing Matplotlib is slow and most answers draw nothing.
Axes: TypeAlias = "matplotlib.axes.Axes"
Figure: TypeAlias = "matplotlib.figure.Figure"

POROSITY = "Porosity (void fraction)"
RADIUS = "Distance from the axis (m)"

_MOST_STRETCHED = 4  # a map with longer sides than this is not drawn to scale


def canvas(title: str, details: str, panels: int = 1, height: float = 4.6) -> tuple[Figure, list[Axes]]:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(8 if panels == 1 else 10.5, height), layout="compressed")
    figure.suptitle(f"{title}\n{as_plain(details)}", fontsize=11, linespacing=1.5)
    return figure, list(figure.subplots(1, panels, squeeze=False)[0])


def label(axes: Axes, x: str, y: str, legend: str | None = None) -> None:
    axes.set(xlabel=x, ylabel=y)
    axes.grid(alpha=0.25)
    if legend:
        axes.legend(loc=legend)  # type: ignore[call-overload]


def draw_map(axes: Axes, x: Floats, y: Floats, values: Floats, names: tuple[str, str], **style: Any) -> Any:
    """Cells with no value are left blank."""
    mesh = axes.pcolormesh(x, y, np.ma.masked_invalid(values.T), rasterized=True, **style)
    axes.set(xlabel=names[0], ylabel=names[1])
    if 1 / _MOST_STRETCHED < np.ptp(y) / np.ptp(x) < _MOST_STRETCHED:
        axes.set_aspect("equal")
    return mesh


def as_plain(text: str) -> str:
    """A user's label, which must not be read as a formula or hidden from the legend."""
    return text.replace("$", r"\$").replace("_", "\u200b_", int(text.startswith("_")))


def bodies_at(frame: Frame) -> str:
    return f"{len(frame):,} bodies" + (f" at {frame.time:.4g} s" if frame.scene else "")
