"""Time snapshots and checkpoints against plain writes of as many bytes, in turns. It also runs under mpiexec.

The spheres are a resting cubic lattice in a real simulation, and the times include fetching them from it.
"""

from __future__ import annotations

import argparse
import os
import shutil
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median
from tempfile import mkdtemp

import numpy as np

import distsim
from distsim.files.checkpoint import write_checkpoint
from distsim.files.snapshot import write_snapshot
from distsim.ranks.launcher import open_world
from distsim.ranks.world import World

ROUNDS = 7
LAYERS = 10


def lattice_scene(spheres: int, folder: Path, world: World) -> distsim.Scene:
    side, path = round((spheres / LAYERS) ** 0.5), folder / "lattice.csv"
    if world.rank == 0:
        sites = np.indices((side, side, LAYERS)).reshape(3, -1).T * 6 + 3
        np.savetxt(path, sites, "%d", ",", header="x,y,z", comments="")
    world.gather(None)
    return distsim.Scene(
        time={"end": 1},
        materials={"graphite": {"density": 1750, "friction": 0.3}},
        walls=[{"shape": "plane", "point": [0, 0, 0], "normal": [0, 0, 1]}],
        particles=[{"file": path, "unit": "cm", "diameter": 0.06}],
    )


def compare(name: str, write: Callable[[Path], None], durable: bool, folder: Path, world: World) -> None:
    ours, plain = folder / name, folder / f"plain-{world.rank}"

    def seconds(action: Callable[[], None]) -> float:
        world.gather(None)
        start = time.perf_counter()
        action()
        return max(world.gather(time.perf_counter() - start))

    def write_plainly() -> None:
        with plain.open("wb", buffering=0) as file:
            file.write(data)
            if durable:
                os.fsync(file.fileno())

    write(ours)
    size = world.on_first(lambda: ours.stat().st_size)
    data, rounds = os.urandom(size // world.size), []
    for _ in range(ROUNDS):
        world.on_first(ours.unlink)
        rounds.append((seconds(lambda: write(ours)), seconds(write_plainly)))
        plain.unlink()
    if world.rank == 0:
        mine, theirs = map(median, zip(*rounds, strict=True))
        ratio = median(a / b for a, b in rounds)
        print(f"{name}, {size / 1e6:.0f} MB: {mine:.3f} s, plain write {theirs:.3f} s: {ratio:.2f} times")


def measure(simulation: distsim.Simulation, folder: Path) -> None:
    world, scene = simulation._world, simulation.scene

    def snapshot(path: Path) -> None:
        write_snapshot(path, world, simulation.engine.local_bodies(copy=False), scene, 0.0, 0)

    def checkpoint(path: Path) -> None:
        state = simulation.engine.save(copy=False)
        write_checkpoint(path, world, state.values, state.tables)

    for write in (snapshot, checkpoint):
        compare(write.__name__, write, write is checkpoint, folder, world)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--spheres", type=int, default=1_000_000)
    parser.add_argument("--folder", default=".", help="on the file system to measure")
    parser.add_argument("--device", default="auto")
    options = parser.parse_args()
    world = open_world()
    folder = Path(world.on_first(lambda: mkdtemp(dir=options.folder)))
    try:
        simulation = distsim.Simulation(lattice_scene(options.spheres, folder, world), options.device)
        simulation.step()  # So that the contacts carry impulses.
        measure(simulation, folder)
        world.gather(None)
    finally:
        if world.rank == 0:
            shutil.rmtree(folder)


if __name__ == "__main__":
    main()
