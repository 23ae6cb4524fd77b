"""Checkpoints of earlier formats, brought up to the present one."""

from __future__ import annotations

import json
from typing import Any

from distsim.errors import InputError
from distsim.scene import ParticleFile, Scene
from distsim.scene.particle_files import read_particles


def from_version_1(values: dict[str, Any]) -> dict[str, Any]:
    output = values["output"]
    times = output.pop("snapshot_times")
    output.update(snapshots=len(times), last_snapshot=times[-1])
    values["state"]["memory"].pop("overlap_sweeps")
    return values


def stored_next_ids(stored_scene: str, scene: Scene, folder: str) -> dict[int, int]:
    """The `next_id` of each entry that reads a snapshot, as the run that is to resume numbered its bodies."""
    stored, next_ids = json.loads(stored_scene)["particles"], {}
    for index, entry in enumerate(scene.particles):
        if not (isinstance(entry, ParticleFile) and entry.next_id):
            continue
        if "next_id" in stored[index] or not scene.bodies:
            next_ids[index] = stored[index].get("next_id", entry.next_id)
            continue
        # Version 1 put [[bodies]] below the snapshot's ids if they fitted there, and else right above them.
        ids = read_particles(entry.file).id
        assert ids is not None
        next_ids[index] = 0 if (ids >= len(scene.bodies)).all() else int(ids.max()) + 1
        if next_ids[index] and scene.mechanism_ids:
            raise InputError(
                f"{folder}: was written by distsim 0.1.0, whose joints and forces acted on the wrong "
                "bodies in a scene that starts from another run. Run it again, with --overwrite or -o."
            )
    return next_ids
