"""Processor time to draw a million spheres: python benchmarks/pictures.py"""

from __future__ import annotations

import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np

from distsim.analysis import Frame
from distsim.analysis.pictures import render
from distsim.fields import BodyTable

CELLS = 63  # of four spheres each, along each axis
DIAMETER = 0.06


def jittered_lattice() -> Frame:
    """Face-centred cubic, with a solid fraction of 0.6."""
    sites = np.array([[0, 0, 0], [0.5, 0.5, 0], [0.5, 0, 0.5], [0, 0.5, 0.5]])
    cells = np.indices((CELLS,) * 3).reshape(3, -1).T
    position = (cells[:, None] + sites).reshape(-1, 3) * (4 * np.pi / 6 / 0.6) ** (1 / 3) * DIAMETER
    position += np.random.default_rng(1).uniform(-0.04, 0.04, position.shape) * DIAMETER
    count = len(position)
    table = replace(
        BodyTable.zeros(count), id=np.arange(count), position=position, radius=np.full(count, DIAMETER / 2)
    )
    return Frame.from_table(table, None, 0.0, 0)


def main() -> None:
    frame = jittered_lattice()
    with tempfile.TemporaryDirectory() as folder:
        start = time.process_time()
        render(frame, Path(folder, "bed.png"))
        print(f"render .png: {len(frame):,} spheres in {time.process_time() - start:.1f} s")


if __name__ == "__main__":
    main()
