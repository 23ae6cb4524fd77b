"""A snapshot as a frame."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from pathlib import Path

import h5py
import numpy as np

from distsim.analysis.frame import Contacts, Frame
from distsim.fields import BodyTable
from distsim.files.handover import read_queues
from distsim.scene import Scene
from distsim.scene.earlier import fixed_centres, is_at
from distsim.scene.meshes import attach_meshes
from distsim.scene.particle_files.snapshot_file import (
    check_contacts,
    check_values,
    opened_snapshot,
    read_column,
    time_of,
)

_SAME_NAME = ("id", "radius", "velocity", "angular_velocity", "mass", "material", "type")
_STORED_AS = {
    "position": "VTKHDF/Points",
    "passes": "VTKHDF/PointData/pass",
    **{name: f"VTKHDF/PointData/{name}" for name in _SAME_NAME},
}
_ALWAYS_STORED = ("id", "position", "radius")


def read_snapshot(path: Path) -> Frame:
    with opened_snapshot(path) as file:
        scene = attach_meshes(Scene.from_json(file["scene"].asstr()[()]), path.parent.parent)
        table, missing = _read_bodies(file)
        check_values(table, scene, missing)
        table.fixed[:] = is_at(fixed_centres(scene), table)
        if len(scene.material_names) == 1:
            missing -= {"material"}
        queues = read_queues(file, scene).values()
        return replace(
            Frame.from_table(table, scene, time_of(file), file.attrs["step"], queues),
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
    return BodyTable.of(columns), frozenset(missing)


def _read_contacts(path: Path) -> Contacts:
    with opened_snapshot(path) as file:
        group = file["contacts"]
        check_contacts(group)
        ids = {name: read_column(group[name], np.int64) for name in ("first", "second")}
        vectors = {name: read_column(group[name], np.float64) for name in ("point", "normal", "force")}
    return Contacts.in_order(ids | vectors)
