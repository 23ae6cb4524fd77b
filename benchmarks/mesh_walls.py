"""Time the pebble-bed example in a triangle mesh against its plane and cylinder, step by step in turns."""

from __future__ import annotations

import argparse
import json
import math
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from numpy.typing import NDArray

from distsim import Scene, Simulation, load_scene


def vessel(radius: float, height: float, triangles: int, slender: float) -> NDArray[np.float64]:
    """A floor and a tube of about this many triangles, those of the tube `slender` times as tall as wide."""
    side = math.sqrt(4 * math.pi * radius * (radius + height) / (triangles * slender))
    rings, courses = (math.ceil(length / (side * slender)) for length in (radius, height))
    segments = round(triangles / (2 * (rings + courses) - 1))
    r = np.r_[np.linspace(0, radius, rings + 1), np.full(courses, radius)][:, None]
    z = np.r_[np.zeros(rings), np.linspace(0, height, courses + 1)][:, None]
    angle = 2 * np.pi * (np.arange(segments + 1) % segments) / segments
    grid = np.stack(np.broadcast_arrays(r * np.cos(angle), r * np.sin(angle), z), axis=-1)
    a, b, c, d = grid[:-1, :-1], grid[:-1, 1:], grid[1:, 1:], grid[1:, :-1]
    return np.concatenate([np.stack([a, b, c], axis=2)[1:], np.stack([a, c, d], axis=2)]).reshape(-1, 3, 3)


def write_stl(path: Path, triangles: NDArray[np.float64]) -> None:
    records = np.zeros(len(triangles), [("normal", "<f4", 3), ("corners", "<f4", (3, 3)), ("spare", "<u2")])
    records["corners"] = triangles
    path.write_bytes(bytes(80) + len(records).to_bytes(4, "little") + records.tobytes())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--triangles", type=int, default=100_000)
    parser.add_argument("--slender", type=float, default=1.0, help="height over width of a triangle")
    parser.add_argument("--set", action="append", default=[], help="as for distsim run")
    options = parser.parse_args()
    analytic = load_scene("pebble-bed", overrides=options.set)
    tube = analytic.walls[1]
    assert tube.shape == "cylinder"
    triangles = vessel(tube.radius, tube.height, options.triangles, options.slender)
    with TemporaryDirectory() as folder:
        write_stl(Path(folder) / "vessel.stl", triangles)
        keys = json.loads(analytic.to_json())
        keys = {name: keys[name] for name in ("seed", "time", "solver", "materials", "particles")}
        meshed = Scene(**keys, walls=[{"shape": "mesh", "file": f"{folder}/vessel.stl"}])

    runs, starting = [], []
    for scene in (analytic, analytic, meshed):  # The first loads the kernels.
        began = time.process_time()
        runs.append(Simulation(scene, device="cpu", threads=1))
        starting.append(time.process_time() - began)
    runs, seconds = runs[1:], [0.0, 0.0]
    while any(run.status == "unfinished" for run in runs):
        behind = int(runs[1].time < runs[0].time)
        began = time.process_time()
        runs[behind].run(until=runs[behind].time + 0.05)
        seconds[behind] += time.process_time() - began

    for name, run, start, stepping in zip(("analytic", "mesh"), runs, starting[1:], seconds, strict=True):
        print(
            f"{name:8} start {start:.2f} s, {run.steps} steps {stepping:.2f} s, "
            f"{run.engine.memory.contact_sweeps:.3g} contact sweeps, "
            f"mean height {run.frame().position[:, 2].mean():.4f} m"
        )
    print(f"{len(triangles)} triangles: {seconds[1] / seconds[0]:.2f} times the processor time")


if __name__ == "__main__":
    main()
