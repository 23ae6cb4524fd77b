"""Writing a result so that no run's file or input is lost, and a failure leaves an earlier file whole."""

from __future__ import annotations

import csv
import json
import os
import re
import tomllib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, TextIO

from distsim.errors import InputError
from distsim.files.disk import ASIDE_SUFFIX, aside, discard
from distsim.files.lock import LOCK_NAME
from distsim.files.logs import STEP_COLUMNS
from distsim.scene.particle_files.snapshots import find_snapshots, run_folders_in

if TYPE_CHECKING:
    from distsim.files.folder import RunFolder


def check_destination(path: Path, source: Path | None = None) -> None:
    """Refuse a file that cannot or must not be written, before any long work."""
    from distsim.files.folder import RunFolder  # It needs h5py, which is slow to import.

    if path.is_dir():
        raise InputError(f"{path}: is a folder. Name a file.")
    if not path.parent.is_dir():
        raise InputError(f"{path}: the folder {path.parent} does not exist. Make it, or choose another.")
    # A link and its target both count, since a run's own file may be a link to elsewhere.
    for place in (path.parent.resolve() / path.name, Path(os.path.realpath(path))):
        if run := _run_that_owns(place):
            raise InputError(f"{path}: belongs to the run {run}, and would be lost. Choose another name.")
    if source and path.exists():
        if _is_among(path, [source, *(_run_files(RunFolder(source)) if source.is_dir() else ())]):
            raise InputError(f"{path}: belongs to the source, and would be lost. Choose another name.")
        if _is_among(path, _scene_inputs(source)):
            raise InputError(f"{path}: is an input of {source}, and would be lost. Choose another name.")


def _is_among(path: Path, files: Iterable[Path]) -> bool:
    return any(file.exists() and file.samefile(path) for file in files)


def _run_files(run: RunFolder) -> list[Path]:
    tables = [run.log, run.walls, run.joints, run.events]
    return [*tables, run.series, run.checkpoint, run.summary, run.path / LOCK_NAME]


def _run_that_owns(place: Path) -> Path | None:
    """A name that a run has yet to write counts too: it would take that file for its own."""
    from distsim.files.folder import RunFolder

    name = place.name.lower().removesuffix(ASIDE_SUFFIX)  # Some file systems ignore case.
    here, above = RunFolder(place.parent), RunFolder(place.parent.parent)
    if re.fullmatch(r"[0-9]+\.vtkhdf", name):
        return above.path if place.parent == above.snapshots else here.path
    if place.parent == above.meshes and re.fullmatch(r"[0-9]+\.npy", name) and _holds_run(above):
        return above.path
    return here.path if here.path / name in _run_files(here) and _holds_run(here) else None


def _holds_run(run: RunFolder) -> bool:
    """Either mark will do, as people delete the one or the other to save room."""
    header = ",".join(STEP_COLUMNS).encode()
    with suppress(OSError), run.log.open("rb") as file:
        if file.read(len(header)) == header:
            return True
    return any(run.snapshots.glob("*.vtkhdf"))


def _scene_inputs(source: Path) -> Iterator[Path]:
    """The meshes and particle files that a scene, a run or a sweep's runs were made from."""
    from distsim.scene.particle_files.snapshot_file import opened_snapshot

    with suppress(InputError, OSError, RuntimeError, ValueError):  # Reading the source reports it.
        if source.suffix == ".toml":
            yield from _named_files(tomllib.loads(source.read_text("utf-8-sig")), source.parent)
            return
        for run in run_folders_in(source) or [source]:
            for snapshot in find_snapshots(str(run))[:1]:
                with opened_snapshot(snapshot) as opened:
                    keys = json.loads(opened.scene_text)
                yield from _named_files(keys, run)


def _named_files(keys: object, folder: Path) -> Iterator[Path]:
    for key, value in (
        keys.items() if isinstance(keys, dict) else enumerate(keys) if isinstance(keys, list) else ()
    ):
        if isinstance(value, dict | list):
            yield from _named_files(value, folder)
        elif key in ("file", "sieve") and isinstance(value, str):
            yield folder / Path(value).expanduser()


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a name to write to, which becomes `path` once it is complete."""
    check_destination(path)
    try:
        yield aside(path)
        aside(path).replace(path)
    except OSError as error:
        raise InputError(f"{path}: cannot write: {error.strerror}. Choose another place.") from None
    finally:
        discard(aside(path))


@contextmanager
def replacing_text(path: Path) -> Iterator[TextIO]:
    with replacing(path) as unfinished, unfinished.open("w", encoding="utf-8", newline="") as file:
        yield file


def write_csv(path: Path, header: Sequence[str], rows: Iterable[Iterable[object]]) -> None:
    """Python floats are written with the fewest digits that read back exactly."""
    with replacing_text(path) as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(header)
        writer.writerows(rows)
