"""Opening a snapshot, and refusing one that is damaged, foreign or too new."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import h5py
import numpy as np
from numpy.typing import DTypeLike, NDArray

from distsim.errors import InputError
from distsim.scene.particle_files.checksums import CHECKSUM, combined, word_sum
from distsim.scene.particle_files.snapshots import SOURCES
from distsim.scene.units import LARGEST

if TYPE_CHECKING:
    from distsim.fields import BodyTable
    from distsim.scene import Scene

NEWEST_FORMAT = 1
MOST_ROWS = 2**31 - 1
# What h5py raises for a file that it cannot follow, or for an entry of another kind than is expected.
HDF5_FAILURES = (OSError, LookupError, ValueError, TypeError, AttributeError, RuntimeError, OverflowError)

_WHOLE, _REAL = "iu", "iuf"
_POINT_DATA = {
    **dict.fromkeys(("id", "material", "type", "pass", "shape"), (_WHOLE, ())),
    **dict.fromkeys(("radius", "mass"), (_REAL, ())),
    **dict.fromkeys(("velocity", "angular_velocity"), (_REAL, (3,))),
    "orientation": (_REAL, (4,)),
}
_NUMBERS = ("position", "velocity", "angular_velocity", "mass")
_CONTACT_DATA = {
    **dict.fromkeys(("first", "second"), (_WHOLE, ())),
    **dict.fromkeys(("point", "normal", "force"), (_REAL, (3,))),
}


def open_hdf5(path: Path) -> h5py.File:
    """Without a lock: our files never change once named, and many cluster file systems have no locks."""
    try:
        return h5py.File(path, "r", locking=False)
    except OSError as error:
        if "values don't match" not in str(error):
            raise
    return h5py.File(path, "r")  # The user's script has it open, and HDF5 wants one setting for a process.


@contextmanager
def opened_snapshot(path: Path) -> Iterator[h5py.File]:
    """Each column of bodies that the file has is of the right type and shape."""
    try:
        with open_hdf5(path) as file:
            _check_format(file)
            points, data = file["VTKHDF/Points"], file["VTKHDF/PointData"]
            if len(points) > MOST_ROWS:
                raise InputError(
                    f"holds {len(points):,} bodies, over the limit of {MOST_ROWS:,}. Use a smaller bed."
                )
            _check_column(points, len(points), _REAL, (3,))
            for name in sorted(_POINT_DATA.keys() & data.keys()):
                _check_column(data[name], len(points), *_POINT_DATA[name])
            for name in ("scene", "type_names"):
                if name in file:
                    _check_text(file[name])
            yield file
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except HDF5_FAILURES as error:
        if number := getattr(error, "errno", None):
            raise InputError(f"{path}: cannot read: {os.strerror(number)}. Check the path.") from None
        reason = " ".join(str(error.args[0] if isinstance(error, KeyError) else error).split())
        raise InputError(
            f"{path}: the snapshot is cut short or damaged ({reason}). Copy it again, or use another frame."
        ) from None


def read_column(dataset: h5py.Dataset, kind: DTypeLike, rows: slice = slice(None)) -> NDArray[Any]:
    """A whole column is verified. Ranks that share one out use `verify` together."""
    values = dataset[rows]
    if len(values) == len(dataset):
        verify(dataset, [word_sum(values)])
    return np.asarray(values, kind)


def verify(dataset: h5py.Dataset, sums: Iterable[int]) -> None:
    """Against the sums of all its parts. A dataset need not have a checksum."""
    if CHECKSUM in dataset.attrs and dataset.attrs[CHECKSUM] != combined(sums, dataset.dtype):
        raise InputError(
            f"the snapshot is damaged (the checksum of {dataset.name} is wrong). Copy it again, or use "
            f'another frame. If you changed that dataset yourself, delete its "{CHECKSUM}" attribute.'
        )


def read_time(path: Path) -> float:
    with opened_snapshot(path) as file:
        return time_of(file)


def time_of(file: h5py.File) -> float:
    time = np.asarray(file.attrs["time"], np.float64)
    if time.shape or not 0 <= time <= LARGEST:
        raise ValueError(f"its time is {time}")
    return float(time)


def check_contacts(group: h5py.Group) -> None:
    for name, layout in _CONTACT_DATA.items():
        _check_column(group[name], len(group["first"]), *layout)


def _in_range(values: NDArray[np.float64]) -> NDArray[np.bool_]:
    """For each row."""
    return np.asarray((np.abs(values) <= LARGEST).all(axis=tuple(range(1, values.ndim))))


def check_values(table: BodyTable, scene: Scene, missing: frozenset[str]) -> None:
    valid = {
        **{name: _in_range(getattr(table, name)) for name in _NUMBERS if name not in missing},
        "radius": (table.radius >= 1 / LARGEST) & (table.radius <= LARGEST),
        "material": (table.material >= 0) & (table.material < len(scene.material_names)),
        "type": (table.type >= 0) & (table.type < len(scene.type_names)),
    }
    if table.shape is not None and table.orientation is not None:
        valid["shape"] = (table.shape >= 0) & (table.shape < len(scene.shape_table))
        valid["orientation"] = np.abs(np.linalg.norm(table.orientation.clip(-2, 2), axis=1) - 1) < 1e-5
    elif scene.has_shapes:
        raise ValueError("its scene has shapes, but its bodies have none")
    for name, rows in valid.items():
        if not rows.all():
            row = np.argmin(rows)
            raise ValueError(f"body {table.id[row]} has {name} {getattr(table, name)[row]}")


def read_queued_columns(group: h5py.Group) -> dict[str, NDArray[Any]]:
    layouts = _POINT_DATA | {"position": (_REAL, (3,)), "inlet": (_WHOLE, ())}
    columns = {}
    for name in layouts.keys() - ({"shape", "orientation"} if "shape" not in group else set()):
        _check_column(group[name], len(group["id"]), *layouts[name])
        kind = np.float64 if layouts[name][0] == _REAL else np.int64 if name == "id" else np.int32
        columns[name] = read_column(group[name], kind)
    return columns


def _check_format(file: h5py.File) -> None:
    version = file.attrs.get("format_version")
    if isinstance(version, np.integer) and version > NEWEST_FORMAT:
        raise InputError(
            f"has format version {version}, and this distsim reads up to {NEWEST_FORMAT}. Upgrade distsim."
        )
    if not isinstance(version, np.integer) or version < 1 or "VTKHDF" not in file:
        raise InputError(f"is an HDF5 file, but not a distsim snapshot. {SOURCES}")


def _check_text(dataset: h5py.Dataset) -> None:
    if not h5py.check_string_dtype(dataset.dtype):
        raise ValueError(f"{dataset.name} is not text")
    if CHECKSUM in dataset.attrs:
        verify(dataset, [word_sum(dataset[...])])


def _check_column(column: h5py.Dataset, rows: int, kinds: str, row_shape: tuple[int, ...]) -> None:
    """Before any memory is taken for it: a small file may claim any number of rows."""
    if not isinstance(column, h5py.Dataset) or column.dtype.kind not in kinds:
        raise ValueError(f"{column.name} does not hold {'whole ' * (kinds == _WHOLE)}numbers")
    if column.shape != (rows, *row_shape) or (rows and not column.id.get_storage_size()):
        raise ValueError(f"{column.name} does not hold {rows:,} rows")
