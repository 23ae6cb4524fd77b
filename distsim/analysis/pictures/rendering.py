"""A picture of a frame, or a film of a run."""

from __future__ import annotations

import os
import warnings
from collections import deque
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from distsim.analysis.destinations import check_destination
from distsim.analysis.frame import Frame
from distsim.analysis.pictures import encoding
from distsim.analysis.pictures.fields import ColourScale, default_field, find_field, frozen_at
from distsim.analysis.pictures.layout import Page
from distsim.analysis.pictures.view import Style, View
from distsim.analysis.work import ALONE, Work
from distsim.errors import InputError

_WRITERS = {".png": encoding.write_png, ".gif": encoding.write_gif, ".mp4": encoding.write_mp4}
_RATE = 10.0
_PICTURE_SIZE, _FILM_SIZE = 1000, 640


def render(
    frames: Frame | Sequence[Frame],
    path: str | os.PathLike[str],
    *,
    colour: str | None = None,
    colour_range: tuple[float, float] | None = None,
    colour_frame: Frame | None = None,
    cut: str | None = None,
    walls: str = "glass",
    look_from: tuple[float, float, float] | None = None,
    box: tuple[float, float, float, float, float, float] | None = None,
    size: int | None = None,
    fps: float | None = None,
    work: Work = ALONE,
) -> None:
    """Draw the last of the frames as .png, or all of them as .gif or .mp4.

    The other arguments are the flags of `distsim render`. `work` shares a film's frames among ranks.
    """
    path = Path(path)
    film = is_film(path)
    check_destination(path)
    default_size = _FILM_SIZE if film else _PICTURE_SIZE
    style = Style(cut, walls, look_from, box, default_size if size is None else size)
    if fps is not None and not (film and 0.1 <= fps <= 50):
        raise InputError("--fps is the speed of a .gif or .mp4. Give one from 0.1 to 50 frames a second.")
    if isinstance(frames, Frame):
        frames = [frames]
    if not len(frames):
        raise InputError(f"{path}: there are no frames to draw. Give at least one.")
    last = frames[-1]
    if not film:
        frames = [last]
        if not len(last):
            warnings.warn(f"{path}: the frame holds no bodies. Choose another with --frame.", stacklevel=2)
    elif len(frames) < 3:
        warnings.warn(f"{path}: has only {len(frames)} frame(s). Set output.every to get more.", stacklevel=2)
    scale = _colour_scale(last, colour, colour_range, colour_frame, film)
    page = Page(View.of(frames, style, scale))
    pictures = work.map(lambda index: page.draw(frames[index]), range(len(frames)), "frames")
    if work.comm is not None and work.comm.rank:
        deque(pictures, maxlen=0)  # Draws this rank's share.
    else:
        _WRITERS[path.suffix.lower()](pictures, path, fps or _RATE)


def is_film(path: Path) -> bool:
    """Also refuses a format that cannot be written."""
    suffix = path.suffix.lower()
    if suffix not in _WRITERS:
        raise InputError(f"{path}: the extension names no known format. Use {', '.join(_WRITERS)}.")
    if suffix == ".mp4":
        encoding.find_ffmpeg(path)
    return suffix != ".png"


def _colour_scale(
    last: Frame, name: str | None, limits: tuple[float, float] | None, start: Frame | None, film: bool
) -> ColourScale:
    name = name or default_field(last, film and start is None)
    field = find_field(name, last)
    if last.scene is None and name in ("mass", "material"):
        raise InputError(f"--colour: a particle file has no {name}. Choose another field, such as radius.")
    if limits and field.kind == "label":
        raise InputError(f"--colour-range is for numbers, but the colour shows {name}. Choose with --colour.")
    if limits and not -np.inf < limits[0] < limits[1] < np.inf:
        raise InputError(f"--colour-range is {limits[0]:g} {limits[1]:g}. Give two numbers, the lower first.")
    return ColourScale(field if start is None else frozen_at(field, start), limits)
