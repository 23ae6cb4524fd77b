"""Writing a result so that no run's file or input is lost, and a failure leaves an earlier file whole."""

import csv
import json
import os
import tomllib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TextIO

from distsim.errors import InputError
from distsim.files.disk import discard, unfinished_path
from distsim.files.folder import RunFolder
from distsim.scene.particle_files.snapshots import find_snapshots, run_folders_in
from distsim.scene.sieve_file import read_sieving


def check_destination(path: Path, source: Path | None = None) -> None:
    """Refuse a file that cannot or must not be written, before any long work."""
    if path.is_dir():
        raise InputError(f"{path}: is a folder. Name a file.")
    if not path.parent.is_dir():
        raise InputError(f"{path}: the folder {path.parent} does not exist. Make it, or choose another.")
    # A link and its target both count, since a run's own file may be a link to elsewhere.
    for place in (path.parent.resolve() / path.name, Path(os.path.realpath(path))):
        for folder in reversed(place.parents[:2]):
            if RunFolder(folder).owns(place):
                raise InputError(
                    f"{path}: belongs to the run {folder}, and would be lost. Choose another name."
                )
    if source and path.exists():
        if any(_is_same(path, file) for file in (source, *RunFolder(source).named_files())):
            raise InputError(f"{path}: belongs to the source, and would be lost. Choose another name.")
        if any(_is_input(path, table, folder) for table, folder in _scene_tables(source)):
            raise InputError(f"{path}: is an input of {source}, and would be lost. Choose another name.")


def _is_same(path: Path, other: Path) -> bool:
    return other.exists() and other.samefile(path)


def _scene_tables(source: Path) -> Iterator[tuple[dict[str, Any], Path]]:
    """Every table of a scene file, a run or a sweep's runs, and the folder that its paths start from."""
    from distsim.scene.particle_files.snapshot_file import opened_snapshot

    with suppress(InputError, OSError, RuntimeError, ValueError):  # Reading the source reports it.
        if source.suffix == ".toml":
            yield from _tables_in(tomllib.loads(source.read_text("utf-8-sig")), source.parent)
            return
        for run in run_folders_in(source) or [source]:
            for snapshot in find_snapshots(str(run))[:1]:
                with opened_snapshot(snapshot) as opened:
                    keys = json.loads(opened.scene_text)
                yield from _tables_in(keys, run)


def _tables_in(value: object, folder: Path) -> Iterator[tuple[dict[str, Any], Path]]:
    if isinstance(value, dict):
        yield value, folder
        value = list(value.values())
    if isinstance(value, list):
        for inner in value:
            yield from _tables_in(inner, folder)


def _is_input(path: Path, table: dict[str, Any], folder: Path) -> bool:
    if isinstance(name := table.get("file", table.get("sieve")), str):
        return _is_same(path, folder / Path(name).expanduser())
    if "passing" in table:  # A run keeps a sieve curve and not its file's name, so only the content tells.
        for unit in (None, "mm"):  # The file may state its unit, or not.
            with suppress(InputError):
                return bool(read_sieving(path, unit).passing == table["passing"])
    return False


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a name to write to, which becomes `path` once it is complete."""
    check_destination(path)
    try:
        yield unfinished_path(path)
        unfinished_path(path).replace(path)
    except OSError as error:
        raise InputError(f"{path}: cannot write: {error.strerror}. Choose another place.") from None
    finally:
        discard(unfinished_path(path))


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
