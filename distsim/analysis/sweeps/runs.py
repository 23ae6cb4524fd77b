"""The runs of a sweep, and the scene keys that tell them apart."""

from __future__ import annotations

import json
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from distsim.analysis.checks import warn
from distsim.analysis.sources import Run, open_run
from distsim.errors import InputError
from distsim.files.folder import RunFolder
from distsim.scene import Scene
from distsim.scene.particle_files.snapshots import run_folders_in

Result = TypeVar("Result")

_NOT_PHYSICS = ("output.", "time.end", "time.stop", "meshes.")


@dataclass(frozen=True, eq=False)
class Sweep:
    """In the order of the keys' values."""

    names: list[str]
    runs: list[Run]
    scenes: list[Scene]
    keys: dict[str, list[Any]]  # that differ, spelled as for --set; each has a value in SI for every run

    @property
    def summary(self) -> str:
        return f"{len(self.runs):,}, which differ in {', '.join(self.keys) or 'nothing'}"

    def each(self, measure: Callable[[Run], Result]) -> list[Result]:
        """Measure every run, with its name on any error or warning."""
        results = []
        for name, run in zip(self.names, self.runs, strict=True):
            with warnings.catch_warnings(record=True, action="always", category=UserWarning) as raised:
                try:
                    results.append(measure(run))
                except InputError as error:
                    raise InputError(f"in the run {name}: {error}") from None
            for warning in raised:
                warnings.warn(f"{name}: {warning.message}", warning.category, stacklevel=2)
        return results

    @property
    def settings(self) -> list[str]:
        """The keys that differ, apart from those that only give another sample of the same case."""
        return [key for key in self.keys if key != "seed" and not _is_starting_bed(key)]

    @property
    def swept_number(self) -> str | None:
        """The one setting that differs, if it is a number."""
        keys = self.settings
        return keys[0] if len(keys) == 1 and all(map(_is_number, self.keys[keys[0]])) else None


def open_sweep(folder: Path) -> Sweep:
    paths = run_folders_in(folder)
    runs = [open_run(path) for path in paths]
    scenes = [scene for run in runs if (scene := run[-1].scene)]
    flat = [dict(_flattened("", json.loads(scene.to_json()))) for scene in scenes]
    every = {key: [keys.get(key) for keys in flat] for keys in flat for key in keys}
    varied = {
        key: values
        for key, values in every.items()
        if values.count(values[0]) < len(values) and not key.startswith(_NOT_PHYSICS)
        if not key.endswith(".digest")
    }
    numbers = [values for key, values in varied.items() if key != "seed" and all(map(_is_number, values))]
    order = sorted(range(len(runs)), key=lambda k: (*(values[k] for values in numbers), scenes[k].seed))
    for path in paths:
        if RunFolder(path).read_summary().get("status", "unfinished") == "unfinished":
            warn(f"{path.name}: has not ended, so its latest frame stands in.")
    for path, keys in zip(paths, flat, strict=False):
        if (original := paths[flat.index(keys)]) != path:
            warn(
                f"{path.name}: has the same scene as {original.name}, so any spread or error comes out too "
                "small. Remove one, or give it another seed."
            )
    return Sweep(
        names=[paths[k].name for k in order],
        runs=[runs[k] for k in order],
        scenes=[scenes[k] for k in order],
        keys={key: [values[k] for k in order] for key, values in varied.items()},
    )


def _flattened(prefix: str, value: Any) -> Iterator[tuple[str, Any]]:
    if isinstance(value, list):
        value = {
            entry.get("name", index) if isinstance(entry, dict) else index: entry
            for index, entry in enumerate(value)
        }
    if isinstance(value, dict):
        for name, entry in value.items():
            yield from _flattened(f"{prefix}{name}.", entry)
    else:
        yield prefix[:-1], value


def _is_number(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def _is_starting_bed(key: str) -> bool:
    return key.startswith("particles.") and key.split(".")[2:] == ["file"]
