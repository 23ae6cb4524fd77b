"""A short run with a known answer, with bodies on every rank that cross the cuts between them."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from distsim.analysis import open_run
from distsim.diagnosis.findings import REMEDIES, Finding, brief
from distsim.errors import DistsimError
from distsim.ranks.world import World
from distsim.scene import Scene
from distsim.simulation.simulation import Simulation

_RADIUS, _SPACING, _SPEED = 0.05, 0.4, 2.0
_GROUPS_PER_RANK = 4
_TOLERANCE = 1e-3  # m/s
# A ball thrown along a rough floor ends up rolling at 5/7 of its speed. On ice, one that hits an equal
# ball without bouncing shares its momentum with it.
_FINAL_SPEEDS = np.array([5 / 7, 1 / 2, 1 / 2]) * _SPEED


def self_test(world: World, device: str) -> Iterator[Finding]:
    scene = _scene(_GROUPS_PER_RANK * world.size)
    with closing(Simulation(scene, device=device, comm=world.comm)) as simulation:
        simulation.run()
        bodies = simulation.engine.local_bodies()
    counts, errors = world.gather(len(bodies.id)), world.gather(_error(bodies.id, bodies.velocity))
    wrong = [rank for rank, error in enumerate(errors) if error > _TOLERANCE]
    detail = (
        f"{sum(counts)} of {len(scene.bodies)} balls roll and collide on the {device.upper()}, at least "
        f"{min(counts)} a rank; speeds are within {max(errors):.1g} m/s of the formulas"
    )
    if wrong or sum(counts) != len(scene.bodies):
        yield Finding("self_test", "fault", detail, REMEDIES["self_test"], wrong)
    else:
        yield Finding("self_test", "ok", detail)
    yield _write_and_read(world, scene, device)


def _scene(groups: int) -> Scene:
    starts = [("rubber", 0.0, 0.0, _SPEED), ("ice", 0.0, 0.2, _SPEED), ("ice", 0.15, 0.2, 0.0)]
    bodies = [
        {
            "radius": _RADIUS,
            "material": material,
            "position": [group * _SPACING + x, y, _RADIUS],
            "velocity": [speed, 0, 0],
        }
        for group in range(groups)
        for material, x, y, speed in starts
    ]
    return Scene(
        time={"end": 0.2, "step": 0.005},
        domain={"axis": "x"},
        materials={"rubber": {"density": 1000, "friction": 0.5}, "ice": {"density": 1000, "friction": 0}},
        walls=[{"shape": "plane", "point": [0, 0, 0], "normal": [0, 0, 1], "material": "rubber"}],
        bodies=bodies,
    )


def _error(ids: NDArray[Any], velocity: NDArray[Any]) -> float:
    expected = np.outer(_FINAL_SPEEDS[ids % len(_FINAL_SPEEDS)], [1, 0, 0])
    return float(np.nan_to_num(np.abs(velocity - expected), nan=np.inf).max(initial=0))


def _write_and_read(world: World, scene: Scene, device: str) -> Finding:
    """In the working folder, since that is the file system that runs will use."""
    folder = world.on_first(_make_folder)
    if folder is None:
        return Finding("output", "warning", f"{Path.cwd()} cannot be written", REMEDIES["output"])
    try:
        with closing(Simulation(scene, device=device, comm=world.comm, output=folder)) as simulation:
            simulation.run(until=scene.time.step)
            held = simulation.frame()
        whole = world.on_first(lambda: np.array_equal(open_run(folder)[-1].velocity, held.velocity))
    except DistsimError as error:
        return Finding("output", "fault", brief(error), REMEDIES["output"])
    finally:
        if world.rank == 0:
            shutil.rmtree(folder, ignore_errors=True)
    if not whole:
        return Finding("output", "fault", "a snapshot differs from what was written", REMEDIES["output"])
    return Finding("output", "ok", f"every rank's rows were written under {Path.cwd()} and read back")


def _make_folder() -> Path | None:
    with suppress(OSError):
        return Path(tempfile.mkdtemp(prefix="distsim-doctor-", dir=Path.cwd()))
    return None
