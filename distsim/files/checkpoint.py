"""A run's whole state as one HDF5 file, which any number of ranks can write or read."""

from __future__ import annotations

import json
import os
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray

from distsim.errors import InputError
from distsim.files.migrations import from_version_1
from distsim.files.tables import write_table
from distsim.ranks.world import World
from distsim.scene.particle_files.checksums import combined, word_sum
from distsim.scene.particle_files.snapshot_file import HDF5_FAILURES, open_hdf5

FORMAT_VERSION = 2

Tables = dict[str, dict[str, NDArray[Any]]]

_STORED_AS = {"periodic_wraps": "turns"}  # Columns that the code has renamed since the format was fixed.
_READ_AS = {stored: name for name, stored in _STORED_AS.items()}
_KIND = b"distsim checkpoint"
_REMEDY = "Put back a good copy, choose another folder with -o, or start again with --overwrite."


def write_checkpoint(path: Path, world: World, values: dict[str, Any], tables: Tables) -> None:
    """Collective. `values` are rank 0's, and `tables` this rank's rows. It is on the disk on return."""
    tables = _renamed(tables, _STORED_AS)
    ledger = {"values": values, "tables": _describe(tables, world)}
    # Python's JSON keeps every bit of a float, and infinity.
    header = json.dumps(ledger, default=lambda value: value.tolist()).encode()

    def describe(file: h5py.File) -> None:
        file.attrs.update(kind=np.bytes_(_KIND), format_version=FORMAT_VERSION, checksum=zlib.crc32(header))
        file["header"] = np.frombuffer(header, np.uint8)

    columns = {f"tables/{table}/{name}": rows for table in tables for name, rows in tables[table].items()}
    write_table(path, world, columns, describe, durable=True)


def read_values(path: Path) -> dict[str, Any]:
    with _opened(path) as (file, header):
        values: dict[str, Any] = header["values"]
        return from_version_1(values) if file.attrs["format_version"] == 1 else values


def read_tables(path: Path, world: World, names: Sequence[str] | None = None) -> Tables:
    """Collective. Each rank reads an equal share of the rows, and together they verify them.

    `names` picks some of the tables.
    """

    def read() -> tuple[Tables, dict[str, Any]]:
        with _opened(path) as (file, header):
            listed = {table: header["tables"][table] for table in names or header["tables"]}
            return {
                table: {name: share_of(file[f"tables/{table}/{name}"], world) for name in listed[table]}
                for table in listed
            }, listed

    tables, expected = world.together(read)
    found = _describe(tables, world)
    for table, columns in expected.items():
        for name in columns:
            if found[table][name] != columns[name]:
                raise damaged(path, f"the checksum of {table}/{name} is wrong")
    return _renamed(tables, _READ_AS)


def _renamed(tables: Tables, names: dict[str, str]) -> Tables:
    return {table: {names.get(name, name): rows for name, rows in tables[table].items()} for table in tables}


def damaged(path: Path, reason: str) -> InputError:
    return InputError(f"{path}: the checkpoint is cut short or damaged ({reason}). {_REMEDY}")


@contextmanager
def _opened(path: Path) -> Iterator[tuple[h5py.File, dict[str, Any]]]:
    try:
        with open_hdf5(path) as file:
            _check_format(path, file)
            header = file["header"][()].tobytes()
            if zlib.crc32(header) != file.attrs["checksum"]:
                raise damaged(path, "the checksum of its header is wrong")
            yield file, json.loads(header)
    except InputError:
        raise
    except (*HDF5_FAILURES, MemoryError) as error:
        if number := getattr(error, "errno", None):
            raise InputError(f"{path}: cannot read: {os.strerror(number)}. {_REMEDY}") from None
        if "signature not found" in str(error):
            raise InputError(f"{path}: is not a distsim checkpoint, or is cut short. {_REMEDY}") from None
        raise damaged(path, " ".join(str(error).split())) from None


def _check_format(path: Path, file: h5py.File) -> None:
    kind, version = file.attrs.get("kind"), file.attrs.get("format_version")
    if not isinstance(kind, bytes) or kind != _KIND or not isinstance(version, np.integer):
        raise InputError(f"{path}: is an HDF5 file, but not a distsim checkpoint. {_REMEDY}")
    if version > FORMAT_VERSION:
        raise InputError(
            f"{path}: has format version {version}, and this distsim reads up to {FORMAT_VERSION}. "
            "Upgrade distsim."
        )


def share_of(dataset: h5py.Dataset, world: World) -> NDArray[Any]:
    start, stop = (len(dataset) * rank // world.size for rank in (world.rank, world.rank + 1))
    rows: NDArray[Any] = dataset[start:stop]
    return rows


def _describe(tables: Tables, world: World) -> dict[str, dict[str, Any]]:
    """Collective: the type, length and checksum of each whole column."""
    described: dict[str, dict[str, Any]] = {table: {} for table in tables}
    columns = [(table, name, rows) for table in tables for name, rows in tables[table].items()]
    shares = world.gather([(len(rows), word_sum(rows)) for _, _, rows in columns])
    for (table, name, rows), *measures in zip(columns, *shares, strict=True):
        lengths, sums = zip(*measures, strict=True)
        kind = f"{rows.dtype.str}{list(rows.shape[1:])}"
        described[table][name] = {"type": kind, "rows": sum(lengths), "checksum": combined(sums, rows.dtype)}
    return described
