"""Checkpoints of earlier formats, brought up to the present one."""

import json
from collections.abc import Iterable
from typing import Any

import numpy as np

from distsim.errors import InputError
from distsim.fields import Columns
from distsim.scene import ParticleFile, Scene
from distsim.scene.file_keys import FileKeys
from distsim.scene.particle_files.snapshot_file import opened_snapshot
from distsim.scene.particle_files.snapshots import last_snapshot


def from_version_1(values: dict[str, Any]) -> dict[str, Any]:
    output = values["output"]
    times = output.pop("snapshot_times")
    output.update(snapshots=len(times), last_snapshot=times[-1])
    state, now = values["state"], output["time"]
    del state["memory"]["overlap_sweeps"]
    # It kept no record of overlaps or deliveries, so those begin here.
    state["crush"] = {"least": 0.0}
    traffic = state["traffic"]
    traffic.update(watch={}, deliveries=[{"began": now, "last": now} for _ in traffic["outlets"]])
    return values


def without_rebounds(history: Columns, first: int, words: int) -> Columns:
    """Version 1 kept each point's rebound after the `first` words of a history, which now has `words`."""
    impulse = history["impulse"]
    return history | {"impulse": np.delete(impulse, slice(first, first + impulse.shape[1] - words), axis=1)}


def stored_file_keys(stored_scene: str, scene: Scene, folder: str) -> FileKeys:
    """The ids and labels that the run to be resumed took from its files, which may since read otherwise."""
    stored = json.loads(stored_scene)["particles"]
    files = scene.particle_files
    first_body = 0
    if scene.bodies and any("next_id" not in stored[index] for index in files):
        first_body = _first_body_in_version_1(files.values(), len(scene.bodies))
    if first_body and scene.mechanism_ids:
        raise InputError(
            f"{folder}: was written by distsim 0.1.0, whose joints and forces acted on the wrong "
            "bodies in a scene that starts from another run. Run it again, with --overwrite or -o."
        )
    return {
        index: {"next_id": stored[index].get("next_id", first_body), "types": tuple(stored[index]["types"])}
        for index in files
    }


def _first_body_in_version_1(files: Iterable[ParticleFile], bodies: int) -> int:
    """The [[bodies]] took the first gap between the ids of the snapshots that kept theirs."""
    kept: list[tuple[int, int]] = []
    for path in filter(None, (last_snapshot(entry.file) for entry in files)):
        with opened_snapshot(path) as snapshot:
            ids = snapshot.ids()
        if len(ids) and all(ids.max() < low or ids.min() > high for low, high in kept):
            kept.append((int(ids.min()), int(ids.max())))
    first = 0
    for low, high in sorted(kept):
        first = high + 1 if low < first + bodies else first
    return first
