"""The list of snapshots and their times that ParaView opens as one animation."""

from __future__ import annotations

import json
from contextlib import suppress

from distsim.errors import InputError
from distsim.files.disk import replace_text, writing
from distsim.files.folder import RunFolder, snapshot_name
from distsim.scene.particle_files.snapshot_file import read_time

_HEAD, _TAIL = '{"file-series-version": "1.0", "files": [', "]}\n"


class Series:
    """An entry goes in over the closing brackets, in one write, so that every snapshot costs the same."""

    def __init__(self, folder: RunFolder) -> None:
        self._folder = folder
        self._end = 0  # In bytes, before any closing entry; 0 until the file has been written whole.

    def rewind(self, snapshots: int) -> None:
        """List only the first `snapshots`."""
        text = _HEAD + ", ".join(self._entries(snapshots))
        replace_text(self._folder.series, text + _TAIL)
        self._end = len(text)

    def add(self, number: int, time: float, closing: bool) -> None:
        """The next entry replaces a `closing` one."""
        path = self._folder.series
        with writing(path):
            if not (path.exists() and path.stat().st_size >= self._end > 0):
                self.rewind(number)
            entry = ", " * (self._end > len(_HEAD)) + _entry(number, time)
            try:
                self._end_with(entry)
            except OSError:
                self._end_with("")  # On a full disk, the earlier entries stay readable.
                raise
        if not closing:
            self._end += len(entry)

    def _end_with(self, entry: str) -> None:
        with self._folder.series.open("r+b") as file:
            file.seek(self._end)
            file.write((entry + _TAIL).encode())
            file.truncate()

    def _entries(self, snapshots: int) -> list[str]:
        """A crash may have cut the file short. The snapshots that remain then give their own times."""
        times = {}
        with suppress(OSError, ValueError, LookupError, TypeError):
            listed = json.loads(self._folder.series.read_bytes())["files"]
            times = {entry["name"]: float(entry["time"]) for entry in listed}
        entries = []
        for number in range(snapshots):
            with suppress(InputError):
                time = times.get(snapshot_name(number))
                entries.append(
                    _entry(number, read_time(self._folder.snapshot(number)) if time is None else time)
                )
        return entries


def _entry(number: int, time: float) -> str:
    return json.dumps({"name": snapshot_name(number), "time": time})
