"""A snapshot as a frame."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from pathlib import Path

import h5py
import numpy as np
from numpy.typing import NDArray

from distsim.analysis.frame import Contacts, Frame
from distsim.bodies.table import BodyTable
from distsim.scene import Scene
from distsim.scene.meshes import attach_meshes
from distsim.scene.particle_files.snapshot_file import check_contacts, opened_snapshot, read_column, time_of
from distsim.scene.particle_files.snapshot_file import read_time as read_time
from distsim.scene.units import LARGEST

_SAME_NAME = ("id", "radius", "velocity", "angular_velocity", "mass", "material", "type")
_STORED_AS = {
    "position": "VTKHDF/Points",
    "passes": "VTKHDF/PointData/pass",
    **{name: f"VTKHDF/PointData/{name}" for name in _SAME_NAME},
}
_NUMBERS = ("position", "velocity", "angular_velocity", "mass")
_ALWAYS_STORED = ("id", "position", "radius")


def read_snapshot(path: Path) -> Frame:
    with opened_snapshot(path) as file:
        scene = attach_meshes(Scene.from_json(file["scene"].asstr()[()]), path.parent.parent)
        table, missing = _read_bodies(file)
        _check_values(table, scene, missing)
        if len(scene.material_names) == 1:
            missing -= {"material"}
        return replace(
            Frame.from_table(table, scene, time_of(file), file.attrs["step"]),
            missing=missing,
            _read_contacts=partial(_read_contacts, path) if "contacts" in file else None,
        )


def _read_bodies(file: h5py.File) -> tuple[BodyTable, frozenset[str]]:
    """The bodies in double precision, and the names of the fields that the file leaves out."""
    count = len(file["VTKHDF/Points"])
    columns, missing = BodyTable.zeros(count).columns(), set()
    for name, stored in _STORED_AS.items():
        if stored in file or name in _ALWAYS_STORED:
            columns[name] = read_column(file[stored], columns[name].dtype)
        else:
            missing.add(stored.rpartition("/")[2])
            columns[name].fill(np.nan if columns[name].dtype.kind == "f" else 0)
    if "VTKHDF/PointData/shape" in file:
        columns["shape"] = read_column(file["VTKHDF/PointData/shape"], np.int32)
        columns["orientation"] = read_column(file["VTKHDF/PointData/orientation"], np.float64)
    return BodyTable(**columns), frozenset(missing)


def _read_contacts(path: Path) -> Contacts:
    with opened_snapshot(path) as file:
        group = file["contacts"]
        check_contacts(group)
        ids = [read_column(group[name], np.int64) for name in ("first", "second")]
        vectors = [read_column(group[name], np.float64) for name in ("point", "normal", "force")]
    # The file's order depends on the rank count, and so would every sum over it.
    order = np.lexsort((*vectors[0].T, *ids[::-1]))
    first, second, point, normal, force = (column[order] for column in (*ids, *vectors))
    return Contacts(first, second, point, normal, force)


def _in_range(values: NDArray[np.float64]) -> NDArray[np.bool_]:
    """For each row."""
    return np.asarray((np.abs(values) <= LARGEST).all(axis=tuple(range(1, values.ndim))))


def _check_values(table: BodyTable, scene: Scene, missing: frozenset[str]) -> None:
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
