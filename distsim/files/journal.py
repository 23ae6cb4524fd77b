"""The files that rank 0 adds to as a run goes on, and takes back to a checkpoint: the logs and the series."""

from __future__ import annotations

from collections.abc import Mapping

from distsim.fields import Columns
from distsim.files.disk import synchronise
from distsim.files.folder import RunFolder
from distsim.files.logs import EVENT_COLUMNS, STEP_COLUMNS, CsvLog, as_text
from distsim.files.series import Series
from distsim.scene import Scene

_HEADERS = {
    "log": STEP_COLUMNS,
    "events": EVENT_COLUMNS,
    "walls": ("time", "wall", "fx", "fy", "fz", "tx", "ty", "tz"),
    "joints": ("time", "joint", "position", "speed", "fx", "fy", "fz", "tx", "ty", "tz", "motor"),
}


class Journal:
    """A closing snapshot is one taken only because the run stops. The next replaces it, and its rows."""

    def __init__(self, folder: RunFolder, scene: Scene) -> None:
        self._folder, self._series = folder, Series(folder)
        # The logs that get a row for each of these names with each snapshot.
        self._names = {"walls": [as_text(wall.name) for wall in scene.walls]}
        if scene.joints:
            self._names["joints"] = [as_text(joint.name) for joint in scene.joints]
        self._sizes_before_closing = dict.fromkeys(self._names, 0)  # bytes
        self._logs: dict[str, CsvLog] = {}

    @property
    def failed(self) -> bool:
        return any(log.failure for log in self._logs.values())

    def open(self) -> None:
        self._check()  # A row that failed is missing for good: only a resume can make up for it.
        names = "log", "events", *self._names
        self._logs = {name: CsvLog(getattr(self._folder, name), _HEADERS[name]) for name in names}

    def close(self) -> None:
        for log in self._logs.values():
            log.close()

    def resume(self, sizes: Mapping[str, int]) -> bool:
        """Whether the logs are as `make_durable` left them, but for a closing snapshot's rows."""
        self._sizes_before_closing = {name: min(sizes[name], self._logs[name].size) for name in self._names}
        return self._sizes() == sizes

    def rewind(self, sizes: Mapping[str, int], snapshots: int) -> None:
        for name, log in self._logs.items():
            log.rewind(sizes.get(name, 0))
        self._sizes_before_closing = {name: self._logs[name].size for name in self._names}
        self._check()
        self._series.rewind(snapshots)

    def make_durable(self) -> dict[str, int]:
        """Put the logs on the disk, and return their sizes."""
        self._check()
        synchronise(*(log.path for log in self._logs.values()))
        return self._sizes()

    def add_step(self, report: Mapping[str, object]) -> None:
        self._logs["log"].append([[report[column] for column in STEP_COLUMNS]])

    def add_events(self, events: Columns) -> None:
        events = events | dict(zip("xyz", events["position"].T, strict=True))
        cells = {column: events[column].tolist() for column in EVENT_COLUMNS}
        cells["name"] = map(as_text, cells["name"])
        self._logs["events"].append(zip(*cells.values(), strict=True))

    def add_snapshot(self, number: int, time: float, loads: Columns, closing: bool) -> None:
        for kind, names in self._names.items():
            log, rows = self._logs[kind], loads[kind].tolist()
            log.rewind(self._sizes_before_closing[kind])
            log.append([time, name, *row] for name, row in zip(names, rows, strict=True))
            if not closing:
                self._sizes_before_closing[kind] = log.size
        self._check()
        self._series.add(number, time, closing)

    def _check(self) -> None:
        for log in self._logs.values():
            log.check()

    def _sizes(self) -> dict[str, int]:
        return {name: log.size for name, log in self._logs.items()} | self._sizes_before_closing
