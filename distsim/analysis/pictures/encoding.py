"""Pictures as PNG, GIF and MP4. A film's frames are written as they come, and not kept."""

from __future__ import annotations

import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import GifImagePlugin, Image

from distsim.analysis.destinations import replacing
from distsim.errors import DistsimError, InputError

Picture = NDArray[np.uint8]


def write_png(pictures: Iterator[Picture], path: Path, rate: float) -> None:
    with replacing(path) as unfinished:
        Image.fromarray(next(pictures)).save(unfinished, format="png")


def write_gif(pictures: Iterator[Picture], path: Path, rate: float) -> None:
    """Image.save would hold every frame until the end, so Pillow encodes them one by one."""
    with replacing(path) as unfinished, unfinished.open("wb") as file:
        for number, picture in enumerate(pictures):
            image = Image.fromarray(picture).quantize(256, Image.Quantize.MEDIANCUT, dither=Image.Dither.NONE)
            if number == 0:
                file.writelines(GifImagePlugin.getheader(image.copy(), info={"loop": 0})[0])
            # A GIF counts time in hundredths of a second.
            duration = 10 * (round(100 * (number + 1) / rate) - round(100 * number / rate))
            file.writelines(GifImagePlugin.getdata(image, duration=duration, include_color_table=True))
        file.write(b";")


def find_ffmpeg(path: Path) -> str:
    if program := shutil.which("ffmpeg"):
        return program
    with suppress(ImportError, RuntimeError):
        import imageio_ffmpeg

        return str(imageio_ffmpeg.get_ffmpeg_exe())
    raise InputError(
        f"{path}: MP4 needs ffmpeg. Put it on the PATH, or pip install imageio-ffmpeg, or write a .gif."
    )


def write_mp4(pictures: Iterator[Picture], path: Path, rate: float) -> None:
    first = next(pictures)
    source = f"-f rawvideo -pix_fmt rgb24 -s {first.shape[1]}x{first.shape[0]} -r {rate} -i pipe:0"
    target = "-pix_fmt yuv420p -crf 20 -movflags +faststart -f mp4"
    with replacing(path) as unfinished, tempfile.TemporaryFile() as messages:
        unfinished.touch()  # Fails at once where nothing can be written.
        options = f"-y -loglevel error {source} {target}".split()
        command = [find_ffmpeg(path), *options, f"file:{unfinished.absolute()}"]
        encoder = subprocess.Popen(command, stdin=subprocess.PIPE, stderr=messages)
        try:
            with suppress(BrokenPipeError):  # Its message says why it stopped.
                assert encoder.stdin
                encoder.stdin.writelines(picture.tobytes() for picture in chain([first], pictures))
        finally:
            encoder.communicate()
        if encoder.returncode:
            messages.seek(0)
            reason = " ".join(messages.read().decode(errors="replace").split())[-300:]
            raise DistsimError(f"{path}: ffmpeg failed ({reason}). Try another ffmpeg, or write a .gif.")
