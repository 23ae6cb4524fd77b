"""The files that rank 0 adds to as a run goes on, and takes back to a checkpoint: the logs and the series."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from distsim.files.disk import synchronise
from distsim.files.folder import RunFolder
from distsim.files.logs import (
    EVENT_COLUMNS,
    JOINT_COLUMNS,
    STEP_COLUMNS,
    WALL_COLUMNS,
    CsvLog,
    as_text,
    event_rows,
)
from distsim.files.series import Series

if TYPE_CHECKING:
    from distsim.scene import Scene


class Journal:
    def __init__(self, folder: RunFolder, scene: Scene) -> None:
        self._folder = folder
        self._names = {"walls": [as_text(wall.name) for wall in scene.walls]}  # Of the logs of loads.
        if scene.joints:
            self._names["joints"] = [as_text(joint.name) for joint in scene.joints]
        self._logs: dict[str, CsvLog] = {}
        self._series = Series(folder)
        # The rows of a closing snapshot come after these.
        self._lasting_bytes = dict.fromkeys(self._names, 0)

    @property
    def failed(self) -> bool:
        return any(log.failure for log in self._logs.values())

    def open(self) -> None:
        self.check()  # A row that failed is missing for good: only a resume can make up for it.
        folder = self._folder
        self._logs = {
            "log": CsvLog(folder.log, STEP_COLUMNS),
            "walls": CsvLog(folder.walls, WALL_COLUMNS),
            "events": CsvLog(folder.events, EVENT_COLUMNS),
        }
        if "joints" in self._names:
            self._logs["joints"] = CsvLog(folder.joints, JOINT_COLUMNS)

    def close(self) -> None:
        for log in self._logs.values():
            log.close()

    def check(self) -> None:
        for log in self._logs.values():
            log.check()

    def resume(self, sizes: Mapping[str, int]) -> bool:
        """Whether the logs are as `make_durable` left them, but for a closing snapshot's rows."""
        self._lasting_bytes = {name: min(sizes[name], self._logs[name].size) for name in self._names}
        return self._sizes() == sizes

    def rewind(self, sizes: Mapping[str, int], snapshots: int) -> None:
        for name, log in self._logs.items():
            log.rewind(sizes.get(name, 0))
        self._lasting_bytes = {name: self._logs[name].size for name in self._names}
        self.check()
        self._series.rewind(snapshots)

    def make_durable(self) -> dict[str, int]:
        """Put the logs on the disk, and return their sizes."""
        self.check()
        synchronise(self._folder.log, self._folder.walls, self._folder.events)
        if "joints" in self._names:
            synchronise(self._folder.joints)
        return self._sizes()

    def add_step(self, report: Mapping[str, object]) -> None:
        self._logs["log"].append([[report[column] for column in STEP_COLUMNS]])

    def add_events(self, events: Mapping[str, NDArray[Any]]) -> None:
        self._logs["events"].append(event_rows(events))

    def add_snapshot(
        self, number: int, time: float, loads: Mapping[str, NDArray[np.float64]], closing: bool
    ) -> None:
        for kind, names in self._names.items():
            log, rows = self._logs[kind], loads[kind].tolist()
            log.rewind(self._lasting_bytes[kind])
            log.append([time, name, *row] for name, row in zip(names, rows, strict=True))
            if not closing:
                self._lasting_bytes[kind] = log.size
        self.check()
        self._series.add(number, time, closing)

    def _sizes(self) -> dict[str, int]:
        return {name: log.size for name, log in self._logs.items()} | self._lasting_bytes
