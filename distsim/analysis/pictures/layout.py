"""The page round a picture: its caption, colour bar or legend, axes and scale bar."""

from typing import Any

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.cm import ScalarMappable
from matplotlib.colors import ListedColormap, Normalize
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from distsim.analysis.arrays import Floats, Picture
from distsim.analysis.frame import Frame
from distsim.analysis.pictures.view import View

_INK = "0.2"
_SMALL_TEXT: dict[str, Any] = {"ha": "center", "color": _INK, "fontsize": "small"}
_INCHES = 7.5  # along the picture's longer side, so that text keeps its proportion at any size
_KEY_WIDTH = 0.2  # of that side
_CAPTION_HEIGHT = 0.05
_MOST_ENTRIES = 16
_LONGEST_LABEL = 16


class Page:
    """Draws all that stays the same once, so that each frame of a film adds only its picture and caption."""

    def __init__(self, view: View) -> None:
        self._view = view
        rows, columns = view.camera.shape
        side = max(rows, columns)
        # Video encoders need even sizes.
        height = 2 * round((rows + _CAPTION_HEIGHT * side) / 2)
        width = 2 * round((columns + _KEY_WIDTH * side) / 2)
        dpi = side / _INCHES
        figure = Figure(figsize=((width + 0.01) / dpi, (height + 0.01) / dpi), dpi=dpi, facecolor="white")
        self._canvas = FigureCanvasAgg(figure)
        left, pixel = columns / width, np.array([1 / width, 1 / height])
        _draw_key(figure, view, left + 0.025 * side / width, 0.022 * side / width)
        _draw_axes(figure, view, np.array([(1 + left) / 2 - 0.02, 0.12 * side / height]), 0.04 * side * pixel)
        _draw_scale_bar(figure, view.camera.scale / width, left + 0.025 * side / width, 0.02 * side / height)
        self._caption = figure.text(0.015 * side / width, 1 - 0.015 * side / height, "", va="top", color=_INK)
        self._canvas.draw()  # type: ignore[no-untyped-call]
        self._blank = self._canvas.copy_from_bbox(figure.bbox)  # type: ignore[no-untyped-call]

    def draw(self, frame: Frame) -> Picture:
        self._canvas.restore_region(self._blank)  # type: ignore[no-untyped-call]
        when = f"t = {frame.time:.4g} s,  " if frame.scene else ""
        self._caption.set_text(f"{when}{len(frame):,} {'body' if len(frame) == 1 else 'bodies'}")
        self._canvas.figure.draw_artist(self._caption)
        page = np.array(self._canvas.buffer_rgba())[..., :3]  # type: ignore[no-untyped-call]
        rows, columns = self._view.camera.shape
        page[-rows:, :columns] = self._view.draw(frame)
        return page


def _draw_key(figure: Figure, view: View, left: float, width: float) -> None:
    scale = view.scale
    if not scale.has_legend:
        shades = ScalarMappable(Normalize(*scale.range), ListedColormap(scale.palette))
        bar = figure.colorbar(shades, cax=figure.add_axes((left, 0.38, width, 0.52)))
        bar.set_label(scale.field.title, color=_INK)
        bar.ax.tick_params(colors=_INK, labelsize="small")
        return
    labels, colours = scale.labels, scale.palette
    entries = [Patch(color=tuple(colour)) for colour in colours[:_MOST_ENTRIES]]
    more = f" (first {_MOST_ENTRIES})" if len(labels) > _MOST_ENTRIES else ""
    legend = figure.legend(
        entries,
        ["label"] * len(entries),
        title=scale.field.title + more,
        loc="upper left",
        bbox_to_anchor=(left - width, 0.92),
        frameon=False,
        alignment="left",
        fontsize="small",
        handlelength=1,
    )
    # Matplotlib would drop a label that starts with _, and take one with $ for a formula.
    for text, label in zip(legend.get_texts(), labels, strict=False):
        short = label if len(label) <= _LONGEST_LABEL else f"{label[:7]}…{label[-7:]}"
        text.set(text=short, parse_math=False, color=_INK)


def _draw_axes(figure: Figure, view: View, origin: Floats, length: Floats) -> None:
    for name, direction in zip("xyz", view.camera.axes[:2].T * [1, -1], strict=True):
        if (seen := np.hypot(*direction)) > 0.1:
            tip, (x, y) = origin + direction * length, origin + direction * length * (1 + 0.35 / seen)
            figure.add_artist(Line2D([origin[0], tip[0]], [origin[1], tip[1]], color=_INK, linewidth=1))
            figure.text(x, y, name, va="center", **_SMALL_TEXT)


def _draw_scale_bar(figure: Figure, widths_in_a_metre: float, left: float, bottom: float) -> None:
    longest = 0.9 * (1 - left) / widths_in_a_metre
    decade = 10 ** np.floor(np.log10(longest))
    metres = max(step * decade for step in (1, 2, 5) if step * decade <= longest * (1 + 1e-9))
    right = left + metres * widths_in_a_metre
    figure.add_artist(Line2D([left, right], [bottom] * 2, color=_INK, linewidth=2, solid_capstyle="butt"))
    text = f"{metres:g} m" if metres >= 0.1 else f"{1000 * metres:g} mm"
    figure.text((left + right) / 2, 1.3 * bottom, text, va="bottom", **_SMALL_TEXT)
