"""What a snapshot's run hands on besides the bodies in it: its queues, its ids and its contact forces."""

from __future__ import annotations

import warnings
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from distsim.errors import InputError
from distsim.fields import BodyTable, Columns
from distsim.files.checkpoint import read_tables, read_values, share_of
from distsim.ranks.world import World
from distsim.scene import Scene
from distsim.scene.earlier import FileKeys, next_id_in
from distsim.scene.particle_files.checksums import word_sum
from distsim.scene.particle_files.snapshot_file import (
    check_contacts,
    check_values,
    opened_snapshot,
    read_queued_columns,
    time_of,
    verify,
)
from distsim.scene.particle_files.snapshots import find_snapshots

NO_INLET = ""  # Its queue waits through the whole run, for a later one.


@dataclass(frozen=True)
class Loads:
    """Some rows of a run's contacts."""

    ids: Columns  # `first`, and `second`, which is −1 for any wall; `key`, 0 where it is not known.
    fields: Columns  # As `Laws.impulse_layout` names them.
    to_newtons: float  # The unit of `push` and `twist`.
    whole: bool  # Whether they are all that the solver carried.


def read_queues(file: h5py.File, scene: Scene) -> dict[str, BodyTable]:
    """The bodies of an open snapshot that wait to return, by the name of their inlet."""
    names = [inlet.name for inlet in scene.inlets]
    if "queued" in file:
        columns = read_queued_columns(file["queued"])
        inlet, passes = columns.pop("inlet"), columns.pop("pass")
        table = BodyTable.of(columns | {"passes": passes})
        check_values(table, scene, frozenset())
        return {[*names, NO_INLET][k]: table.take(inlet == k) for k in np.unique(inlet).tolist()}
    # A snapshot of version 0.1.0 lists none, but the last one's are in the checkpoint.
    if "next_id" in file.attrs or not names or not (checkpoint := _checkpoint_at(Path(file.filename))):
        return {}
    tables = _read_tables(checkpoint[0], World(), [f"queue{index}" for index in range(len(names))])
    queues = map(BodyTable.of, tables.values())
    return {name: queue for name, queue in zip(names, queues, strict=False) if len(queue)}


def may_lack_queues(file: h5py.File, scene: Scene) -> bool:
    returns = any(outlet.return_to for outlet in scene.outlets)
    return returns and "next_id" not in file.attrs and not _checkpoint_at(Path(file.filename))


def next_ids(scene: Scene) -> FileKeys:
    """Each particle file's `next_id` as it is now: its run may have gone on since the scene was loaded."""
    files = ((index, entry) for index, entry in enumerate(scene.particles) if hasattr(entry, "file"))
    return {index: {"next_id": _next_id(entry.file)} for index, entry in files}


def _next_id(path: Path) -> int:
    with suppress(InputError):  # Reading the spheres reports it.
        for snapshot in find_snapshots(str(path))[-1:]:
            with opened_snapshot(snapshot) as file:
                stated = "next_id" in file.attrs
            if stated or not (checkpoint := _checkpoint_at(snapshot, any_step=True)):
                return next_id_in(snapshot)
            # Version 0.1.0 did not state it. Its ids were there at the start, or came by an inlet.
            first_and_last = *find_snapshots(str(snapshot.parent))[:1], snapshot
            return max(int(checkpoint[1]["state"]["traffic"]["next_id"]), *map(next_id_in, first_and_last))
    return 0


def read_loads(snapshot: Path, world: World) -> Loads | None:
    """Collective: from the checkpoint that was written with the snapshot, or else from its own contacts."""
    checkpoint = world.on_first(lambda: _checkpoint_at(snapshot))
    state = checkpoint[1]["state"] if checkpoint else {}
    if (
        checkpoint
        and "impulse_layout" in state
        and (tables := _read_tables(checkpoint[0], world, ["impulses"]))
    ):
        rows, per_second = tables["impulses"], state["scales"]["mass"] / state["memory"]["last_step"]
        fields = {name: rows["impulse"][:, slice(*at)] for name, at in state["impulse_layout"].items()}
        ids = {"first": rows["ids"][:, 0], "second": rows["ids"][:, 1], "key": rows["key"]}
        return Loads(ids, fields, per_second, True)
    columns = read_shares(snapshot, "contacts", world, ("first", "second", "force"))
    if not columns:
        return None
    first, second = columns["first"], np.maximum(columns["second"], -1)
    ids = {"first": first, "second": second, "key": np.zeros(len(first), np.uint64)}
    return Loads(ids, {"push": columns["force"]}, 1.0, False)


def read_shares(snapshot: Path, group: str, world: World, names: tuple[str, ...]) -> Columns:
    """Collective: this rank's rows of those of a group's columns that exist, which the ranks verify."""

    def read() -> Columns:
        with opened_snapshot(snapshot) as file:
            if group == "contacts" and group in file:
                check_contacts(file[group])
            return {name: share_of(file[group][name], world) for name in names if f"{group}/{name}" in file}

    columns = world.together(read)
    sums = world.gather({name: word_sum(rows) for name, rows in columns.items()})

    def check() -> None:
        with opened_snapshot(snapshot) as file:
            for name in columns:
                verify(file[group][name], [share[name] for share in sums])

    world.on_first(check)
    return columns


def _checkpoint_at(snapshot: Path, any_step: bool = False) -> tuple[Path, dict[str, Any]] | None:
    """The checkpoint of the snapshot's run and its values, if it is of the same moment."""
    path = snapshot.parent.parent / "checkpoint.h5"
    if snapshot.parent.name != "snapshots" or not path.is_file():
        return None
    try:
        values = read_values(path)
    except InputError:
        _warn_of_damage(path)
        return None
    with opened_snapshot(snapshot) as file:
        same = (file.attrs["step"], time_of(file)) == (values["output"]["steps"], values["output"]["time"])
    return (path, values) if same or any_step else None


def _read_tables(checkpoint: Path, world: World, names: list[str]) -> dict[str, Columns]:
    try:
        return read_tables(checkpoint, world, names)
    except InputError:
        _warn_of_damage(checkpoint)
        return {}


def _warn_of_damage(checkpoint: Path) -> None:
    warnings.warn(f"{checkpoint}: cannot be read, so only the snapshot is used.", stacklevel=2)
