"""A run's whole state as one HDF5 file, which any number of ranks can write or read."""

import json
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray

from distsim.errors import InputError
from distsim.fields import Columns
from distsim.files.migrations import from_version_1
from distsim.files.tables import write_table
from distsim.ranks.world import World
from distsim.scene.particle_files.hdf5 import Format, checksums, share_of

Tables = dict[str, Columns]

_REMEDY = "Put back a good copy, choose another folder with -o, or start again with --overwrite."
_FORMAT = Format("checkpoint", 2, _REMEDY)
_KIND = b"distsim checkpoint"
_STORED_AS = {"periodic_wraps": "turns"}  # Columns that the code has renamed since the format was fixed.
_READ_AS = {stored: name for name, stored in _STORED_AS.items()}


def write_checkpoint(path: Path, world: World, values: dict[str, Any], tables: Tables) -> None:
    """Collective. `values` are rank 0's, and `tables` this rank's rows. It is on the disk on return."""
    tables = _renamed(tables, _STORED_AS)
    contents = {"values": values, "tables": {table: _describe(tables[table], world) for table in tables}}
    # Python's JSON keeps every bit of a float, and infinity.
    header = json.dumps(contents, default=lambda value: value.tolist()).encode()

    def add_header(file: h5py.File) -> None:
        file.attrs.update(kind=np.bytes_(_KIND), format_version=_FORMAT.version, checksum=zlib.crc32(header))
        file["header"] = np.frombuffer(header, np.uint8)

    columns = {f"tables/{table}/{name}": rows for table in tables for name, rows in tables[table].items()}
    write_table(path, world, columns, add_header, durable=True)


def read_values(path: Path) -> dict[str, Any]:
    with _FORMAT.opened(path) as file:
        values: dict[str, Any] = _header(file)["values"]
        return from_version_1(values) if file.attrs["format_version"] == 1 else values


def read_tables(path: Path, world: World, names: Sequence[str] | None = None) -> Tables:
    """Collective. Each rank reads an equal share of the rows, and together they verify them.

    `names` picks some of the tables.
    """

    def read() -> tuple[Tables, dict[str, Any]]:
        with _FORMAT.opened(path) as file:
            stated = _header(file)["tables"]
            return {
                table: {name: _share(file[f"tables/{table}/{name}"], world) for name in stated[table]}
                for table in names or stated
            }, stated

    tables, stated = world.together(read)
    with _FORMAT.reporting(path):
        for table, columns in tables.items():
            for name, found in _describe(columns, world).items():
                if found != stated[table][name]:
                    raise ValueError(f"the checksum of {table}/{name} is wrong")
    return _renamed(tables, _READ_AS)


def _header(file: h5py.File) -> Any:
    kind, version = file.attrs.get("kind"), file.attrs.get("format_version")
    if not isinstance(kind, bytes) or kind != _KIND or not isinstance(version, np.integer):
        raise InputError(f"is an HDF5 file, but not a distsim checkpoint. {_REMEDY}")
    header = _share(file["header"], World()).tobytes()
    if zlib.crc32(header) != file.attrs["checksum"]:
        raise ValueError("the checksum of its header is wrong")
    return json.loads(header)


def _share(dataset: h5py.Dataset, world: World) -> NDArray[Any]:
    try:
        return np.asarray(dataset[share_of(len(dataset), world)])
    except MemoryError as error:  # A small file may claim any number of rows.
        raise ValueError(error) from None


def _renamed(tables: Tables, names: dict[str, str]) -> Tables:
    return {table: {names.get(name, name): rows for name, rows in tables[table].items()} for table in tables}


def _describe(columns: Columns, world: World) -> dict[str, Any]:
    """Collective: the type, length and checksum of each whole column."""
    lengths = world.total(np.array([len(rows) for rows in columns.values()], np.int64)).tolist()
    sums = checksums(columns, world)
    return {
        name: {"type": f"{rows.dtype.str}{list(rows.shape[1:])}", "rows": length, "checksum": sums[name]}
        for (name, rows), length in zip(columns.items(), lengths, strict=True)
    }
