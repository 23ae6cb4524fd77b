"""Frames from a run folder, a snapshot or another program's particle file."""

from __future__ import annotations

import os
import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, overload

import numpy as np
from numpy.typing import NDArray

from distsim.analysis.file_frames import FileFrames
from distsim.analysis.frame import Frame
from distsim.errors import InputError
from distsim.scene.domain import Periodic, parse_periodic
from distsim.scene.particle_files.snapshots import SOURCES, find_snapshots

_ROUND_OFF = 1e-9  # of a time


@dataclass(eq=False, repr=False)
class Run(Sequence[Frame]):
    """The frames that a source held when it was opened. Each is read when asked for, and not kept."""

    _name: str
    _files: Sequence[Any]  # snapshots, or the numbers of a particle file's frames
    _read: Callable[[Any], Frame]
    _read_time: Callable[[Any], float]
    folder: Path | None = None  # that holds the run's logs; None for a lone file
    _timed: bool = True

    @property
    def times(self) -> NDArray[np.float64]:
        """The time of each frame, found without reading its bodies."""
        return np.array([self._read_time(file) for file in self._files])

    def between(self, start: float | None, stop: float | None) -> Run:
        """The frames from one time to another, s. None is no limit."""
        if start is None and stop is None:
            return self
        times, low, high = self.times, -np.inf if start is None else start, np.inf if stop is None else stop
        slack = _ROUND_OFF * np.abs(times).max()
        chosen = np.flatnonzero((times >= low - slack) & (times <= high + slack))
        if not len(chosen):
            raise InputError(
                f"No snapshot lies between {low:g} and {high:g} s. "
                f"Give --start and --stop, in that order, within {times[0]:g} to {times[-1]:g} s."
            )
        return self[int(chosen[0]) : int(chosen[-1]) + 1]

    def last_before(self, time: float) -> Frame:
        """Or the first frame, if none is earlier."""
        return self[max(0, int(np.searchsorted(self.times, time)) - 1)]

    def warn_if_untimed(self) -> None:
        """For an answer that quotes times."""
        if len(self) > 1 and not self._timed:
            warnings.warn(f"{self._name}: states no rising times, so frame K stands at K s.", stacklevel=3)

    def __len__(self) -> int:
        return len(self._files)

    @overload
    def __getitem__(self, index: int) -> Frame: ...
    @overload
    def __getitem__(self, index: slice) -> Run: ...
    def __getitem__(self, index: int | slice) -> Frame | Run:
        if isinstance(index, slice):
            return replace(self, _files=self._files[index])
        if not -len(self) <= index < len(self):
            raise _NoSuchFrame(
                f"{self._name}: has no frame {index}. "
                f"Choose one from 0 to {len(self) - 1}, or count back from -1, the last."
            )
        return self._read(self._files[index])

    def __iter__(self) -> Iterator[Frame]:
        return map(self._read, self._files)

    def __repr__(self) -> str:
        return f"<Run of {len(self)} frames in {self._name}>"


class _NoSuchFrame(InputError, IndexError):
    """Bad input to the command line, and what Python expects of a sequence."""


def open_run(
    path: str | os.PathLike[str],
    *,
    unit: str | None = None,
    diameter: float | None = None,
    periodic: Periodic | None = None,
) -> Run:
    """Open a run folder, a snapshot or a particle file as a sequence of frames.

    For a particle file, `unit` names its unit of length, and `diameter` gives a missing size in that unit.
    `periodic` gives the faces, in m, of the axes that repeat: "x=0:1,y=0:1", {"x": (0, 1)} or "none".
    Axes alone, as in "x,y", take their faces from the file's box.
    """
    name = os.fspath(path)
    faces = None if periodic is None else parse_periodic(periodic)
    try:
        Path(path).stat()
        snapshots = find_snapshots(name)
    except OSError as error:
        raise InputError(f"{name}: cannot read: {error.strerror}. {SOURCES}") from None
    if not snapshots:
        file = FileFrames(Path(path).absolute(), unit, diameter, faces)
        return Run(name, range(len(file.source.frames)), file.read, file.time, _timed=bool(file.source.times))
    if unit is not None or diameter is not None:
        raise InputError(f"{name}: snapshots carry their sizes, in metres. Leave out --unit and --diameter.")
    if periodic is not None:
        raise InputError(f"{name}: snapshots carry their periodic axes. Leave out --periodic.")
    from distsim.analysis.snapshots import read_snapshot
    from distsim.scene.particle_files.snapshot_file import read_time

    files = [path.absolute() for path in snapshots]
    return Run(name, files, read_snapshot, read_time, files[0].parent.parent if Path(path).is_dir() else None)
