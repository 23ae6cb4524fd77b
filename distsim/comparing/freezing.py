"""Bringing a scene or a checkpoint to the step that is to be compared. Nothing is written."""

from __future__ import annotations

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from distsim.backend.select import open_device
from distsim.comparing.methods import override_solver
from distsim.engine.engine import Engine
from distsim.files.checkpoint import read_tables, read_values
from distsim.files.triggers import reached
from distsim.ranks.world import World
from distsim.scene import Scene
from distsim.scene.inputs import attach_meshes
from distsim.simulation.simulation import Simulation
from distsim.stages.stage import SavedState


def freeze_scene(scene: Scene, time: float | None, device: str, threads: int | None, world: World) -> Engine:
    """With no `time`, where a run would end."""
    simulation = Simulation(scene, device, world.comm, threads=threads)
    if time is None:
        simulation.run()
    return _advance(simulation.engine, time)


def stored_scene(checkpoint: Path, overrides: Sequence[str]) -> Scene:
    keys = json.loads(read_values(checkpoint)["identity"]["scene"])
    override_solver(keys, overrides, checkpoint)
    return attach_meshes(Scene.from_json(json.dumps(keys)), checkpoint.parent)


def freeze_checkpoint(
    path: Path, scene: Scene, time: float | None, device: str, threads: int | None, world: World
) -> Engine:
    """A `time` before the checkpoint's is reached by running its scene again, which gives the same bits."""
    values = world.on_first(lambda: read_values(path))["state"]
    if time is not None and not reached(time, values["report"]["time"]):
        return freeze_scene(scene, time, device, threads, world)
    tables = read_tables(path, world)
    real: Any = "f8" if scene.solver.precision == "double" else "f4"
    for table, name in (("bodies", "motion"), ("bodies", "trend"), ("impulses", "impulse")):
        if name in tables[table]:
            tables[table][name] = tables[table][name].astype(real, copy=False)
    place = world.place_on_node()
    opened = world.together(lambda: open_device(device, threads, *place))
    return _advance(Engine.restore(scene, opened, world, SavedState(values, tables)), time)


def _advance(engine: Engine, time: float | None) -> Engine:
    while time is not None and not reached(engine.clock.time, time):
        engine.step()
    return engine
