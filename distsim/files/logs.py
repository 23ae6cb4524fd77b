"""CSV files that grow as the run goes on."""

from __future__ import annotations

import csv
import io
import os
import warnings
import weakref
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from distsim.files.disk import writing

STEP_COLUMNS = (
    "step",
    "time",
    "bodies",
    "contacts",
    "iterations",
    "residual",
    "max_overlap",
    "kinetic_energy",
)
WALL_COLUMNS = ("time", "wall", "fx", "fy", "fz", "tx", "ty", "tz")
JOINT_COLUMNS = ("time", "joint", "position", "speed", "fx", "fy", "fz", "tx", "ty", "tz", "motor")
EVENT_COLUMNS = ("time", "event", "name", "id", "pass", "x", "y", "z", "mass")

_LONGEST_ROW = 1 << 16


def as_text(label: str) -> str:
    """A user's label as a CSV cell that no spreadsheet takes for a formula."""
    return f"'{label}" if label.lstrip().startswith(("=", "+", "-", "@")) else label


def event_rows(events: Mapping[str, NDArray[Any]]) -> Iterator[tuple[object, ...]]:
    if not len(events.get("id", ())):
        return iter(())
    time, event, name, *numbers = (events[column].tolist() for column in EVENT_COLUMNS[:5])
    place = events["position"].T.tolist()
    return zip(time, event, map(as_text, name), *numbers, *place, events["mass"].tolist(), strict=True)


class CsvLog:
    """A CSV file to append to. Rows reach the file at once, so a run that dies keeps its log."""

    def __init__(self, path: Path, header: Sequence[str]) -> None:
        self._path, self._header = path, header
        self.failure: OSError | None = None
        with writing(path):
            self._file = io.FileIO(path, "a+")
        self.close = weakref.finalize(self, self._file.close)
        self.size = self._file.seek(0, os.SEEK_END)

    def append(self, rows: Iterable[Iterable[object]]) -> None:
        """A failure waits for `check`, which the ranks reach together: only one of them writes."""
        text = io.StringIO()
        csv.writer(text, lineterminator="\n").writerows(rows)
        left = memoryview(text.getvalue().encode())
        try:
            while left and self.failure is None:
                written = self._file.write(left)
                self.size, left = self.size + written, left[written:]
        except OSError as error:
            self.failure = error

    def rewind(self, size: int) -> None:
        """Drop all after the first `size` bytes. An empty file gets its header."""
        with writing(self._path):
            if size > self.size:
                warnings.warn(f"{self._path}: has lost rows since the checkpoint was written.", stacklevel=1)
                start = max(self.size - _LONGEST_ROW, 0)
                size = start + os.pread(self._file.fileno(), _LONGEST_ROW, start).rfind(b"\n") + 1
            if size < self.size:
                self.size = self._file.truncate(size)
        if not self.size:
            self.append([self._header])

    def check(self) -> None:
        if self.failure is not None:
            with writing(self._path):
                raise self.failure
