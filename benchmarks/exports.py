"""Processor time to part a deep core and write it for Serpent: python benchmarks/exports.py"""

from __future__ import annotations

import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np

from distsim import Simulation
from distsim.analysis import Box, Frame, export_frame, open_run, porosity
from distsim.scene import Scene

SIDE = 0.42  # m
COPIES = (6, 7, 1)


def column() -> Frame:
    """Periodic, and 11 m deep. Its low friction leaves the pebbles little room to shift."""
    region = {"shape": "box", "min": [0, 0, 0], "max": [SIDE, SIDE, 17]}
    scene = Scene(
        time={"end": 4},
        domain={"periodic": dict.fromkeys("xy", (0, SIDE))},
        materials={"graphite": {"density": 1750, "friction": 0.1}},
        walls=[{"shape": "plane", "point": [0, 0, 0], "normal": [0, 0, 1]}],
        particles=[{"count": 10_500, "diameter": 0.06, "region": region}],
    )
    simulation = Simulation(scene, device="cpu", threads=1)
    simulation.run()
    frame = simulation.frame()
    assert frame is not None
    return frame


def tiled(frame: Frame) -> Frame:
    shifts = SIDE * np.indices(COPIES).reshape(3, -1).T
    position = (frame.position + shifts[:, None]).reshape(-1, 3)
    return replace(
        frame.take(np.tile(np.arange(len(frame)), len(shifts))),
        id=np.arange(len(position)),
        position=np.random.default_rng(1).permutation(position),
        _periodic={"x": (0, COPIES[0] * SIDE), "y": (0, COPIES[1] * SIDE)},
    )


def main() -> None:
    core, sample = tiled(column()), Box((SIDE, 2 * SIDE), (SIDE, 2 * SIDE), (1, 9))
    with tempfile.TemporaryDirectory() as folder:
        path, start = Path(folder, "core.pbed"), time.process_time()
        result = export_frame(core, path)
        print(f"{len(core):,} pebbles in {time.process_time() - start:.1f} s. {result.notes[0]}")
        gained = porosity(open_run(path)[0], sample).porosity - porosity(core, sample).porosity
        print(f"The porosity rose by {gained:.4f}.")


if __name__ == "__main__":
    main()
