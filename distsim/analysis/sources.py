"""Frames from a run folder, a snapshot or another program's particle file."""

from __future__ import annotations

import os
import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple, overload

import numpy as np
from numpy.typing import NDArray

from distsim.analysis.file_cells import box_faces, given_faces, inferred_axes
from distsim.analysis.frame import Frame
from distsim.errors import InputError
from distsim.fields import FIELDS, BodyTable
from distsim.scene.domain import Faces, Periodic, parse_periodic, wrap
from distsim.scene.particle_files import ParticleRows, ParticleSource
from distsim.scene.particle_files.snapshots import SOURCES, find_snapshots

_LARGEST_LIKELY_DIAMETER = 0.5  # m
_ROUND_OFF = 1e-9  # of a time


class _FileFrame(NamedTuple):
    number: int
    time: float | None  # None if the file does not state its frames' times.

    def __float__(self) -> float:
        return float(self.number if self.time is None else self.time)


class Run(Sequence[Frame]):
    """The frames that a source held when it was opened. Each is read when asked for, and not kept."""

    def __init__(
        self, name: str, files: Sequence[Any], read: Callable[[Any], Frame], folder: Path | None = None
    ) -> None:
        self.folder = folder  # that holds the run's logs; None for a lone file
        self._name = name
        self._files = files  # snapshots, or a particle file's frames
        self._read = read

    @property
    def times(self) -> NDArray[np.float64]:
        """The time of each frame, found without reading its bodies."""
        from distsim.scene.particle_files.snapshot_file import read_time

        return np.array([read_time(file) if isinstance(file, Path) else float(file) for file in self._files])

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
        if len(self) > 1 and isinstance(self._files[0], _FileFrame) and self._files[0].time is None:
            warnings.warn(f"{self._name}: states no rising times, so frame K stands at K s.", stacklevel=3)

    def __len__(self) -> int:
        return len(self._files)

    @overload
    def __getitem__(self, index: int) -> Frame: ...
    @overload
    def __getitem__(self, index: slice) -> Run: ...
    def __getitem__(self, index: int | slice) -> Frame | Run:
        if isinstance(index, slice):
            return Run(self._name, self._files[index], self._read, self.folder)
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
        reader = _FileReader(Path(path).absolute(), unit, diameter, faces)
        times = reader.source.times
        frames = [_FileFrame(k, times[k] if times else None) for k in range(len(reader.source.frames))]
        return Run(name, frames, reader.read)
    if unit is not None or diameter is not None:
        raise InputError(f"{name}: snapshots carry their sizes, in metres. Leave out --unit and --diameter.")
    if periodic is not None:
        raise InputError(f"{name}: snapshots carry their periodic axes. Leave out --periodic.")
    from distsim.analysis.snapshots import read_snapshot

    files = [file.absolute() for file in snapshots]
    return Run(name, files, read_snapshot, files[0].parent.parent if Path(path).is_dir() else None)


def length_unit(unit: str, flag: str) -> float:
    """Metres in one `unit`."""
    from distsim.scene.units import unit_factor

    try:
        return unit_factor(unit)
    except InputError:
        raise InputError(f'{flag}: "{unit}" is not a unit of length. Give one such as cm or mm.') from None


class _FileReader:
    def __init__(
        self, path: Path, unit: str | None, diameter: float | None, faces: Faces | str | None
    ) -> None:
        self._name, self._unit, self._given = str(path), unit, faces
        self._metres = 1.0 if unit is None else length_unit(unit, "--unit")
        self._diameter = diameter and diameter * self._metres
        self._inferred: str | None = None
        self.source = ParticleSource(path, unit)

    def read(self, which: _FileFrame) -> Frame:
        rows = self.source.read(which.number, self._diameter)
        if (
            self._unit is None
            and rows.total
            and (size := 2 * np.median(rows.radius)) > _LARGEST_LIKELY_DIAMETER
        ):
            warnings.warn(
                f"{self._name}: its bodies are {size:.3g} m across, so it is probably in other units. "
                "Name them with --unit (--unit m if they are metres).",
                stacklevel=3,
            )
        step = self.source.frames[which.number].step
        return _frame(rows, self._faces(rows, which.number), float(which), step)

    def _faces(self, rows: ParticleRows, number: int) -> Faces:
        if isinstance(self._given, dict):
            return given_faces(self._given, rows, self._metres, self._name)
        axes = self._given or (rows.cell.periodic_axes if rows.cell else "")
        if axes is None and self._inferred is None:  # The last frame decides for all: a bed is densest then.
            last = rows if number == len(self.source.frames) - 1 else self.source.read(-1, self._diameter)
            self._inferred = inferred_axes(last, self._name) if last.cell else ""
        return box_faces((self._inferred or "") if axes is None else axes, rows, self._name)


def _frame(rows: ParticleRows, faces: Faces, time: float, step: int) -> Frame:
    count = len(rows.radius)
    names, types = np.unique(np.full(count, "") if rows.type is None else rows.type, return_inverse=True)
    columns = rows.columns(FIELDS.values()) | {
        "id": np.arange(count) if rows.id is None else rows.id,
        "position": wrap(rows.position.copy(), faces),
        "mass": np.full(count, np.nan),
        "type": types.astype(np.int32),
    }
    frame = Frame.from_table(BodyTable.of(columns), None, time, step)
    return replace(frame, _periodic=faces, _type_names=names.tolist())
