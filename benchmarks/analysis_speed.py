"""Processor time of the void-fraction analyses on a large bed in a vessel with a conical bottom.

python benchmarks/analysis_speed.py [--bodies N] [--voronoi]
"""

import argparse
import time
from dataclasses import replace

import numpy as np

from distsim.analysis import Frame, porosity, porosity_grid, voronoi_cells
from distsim.fields import BodyTable
from distsim.scene import Scene

DIAMETER = 0.06
SPACING = 1.02 * 2 / 3**0.5 * DIAMETER  # of a body-centred lattice, loosened so that it can be shaken


def bed(count: int) -> Frame:
    """A shaken lattice in random order, about as tall as it is wide."""
    radius = (count * SPACING**3 / 4 / np.pi) ** (1 / 3)
    across = int(2 * radius / SPACING) + 1
    corners = np.indices((across, across, 2 * across)).reshape(3, -1).T
    position = np.concatenate([corners, corners + 0.5]) * SPACING - [radius, radius, -DIAMETER]
    wall = np.minimum(radius, radius / 2 + position[:, 2] - DIAMETER / 4)
    position = position[np.hypot(position[:, 0], position[:, 1]) < wall - 0.51 * DIAMETER]
    random = np.random.default_rng(0)
    position = random.permutation(position[np.argsort(position[:, 2])[:count]])
    position += random.uniform(-0.005, 0.005, position.shape) * DIAMETER
    walls = [
        {"shape": "plane", "point": [0, 0, 0], "normal": [0, 0, 1]},
        {"shape": "cone", "base": [0, 0, 0], "radius": [radius / 2, radius], "height": radius / 2},
        {"shape": "cylinder", "base": [0, 0, radius / 2], "radius": radius, "height": 4 * radius},
    ]
    scene = Scene(
        time={"end": 0},
        materials={"graphite": {"density": 1750, "friction": 0.3}},
        walls=walls,
        bodies=[{"shape": "sphere", "radius": DIAMETER / 2, "position": [0, 0, radius]}],
    )
    sizes = np.full(count, DIAMETER / 2)
    table = replace(BodyTable.zeros(count), id=np.arange(count), position=position, radius=sizes)
    return Frame.from_table(table, scene, 0.0, 0)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bodies", type=int, default=1_000_000)
    parser.add_argument("--voronoi", action="store_true", help="also time the Voronoi cells, which is slow")
    arguments = parser.parse_args()
    frame = bed(arguments.bodies)
    cases = {
        "radial profile of the bulk, 200 bins": lambda: porosity(frame, profile="radial", bins=200).porosity,
        "(r, z) map of the bulk, 100 x 100": lambda: porosity(frame, profile="rz", bins=100).porosity,
        "grid of 100 x 100 x 100": lambda: porosity_grid(frame, cells=(100, 100, 100)).mean,
    }
    if arguments.voronoi:
        cases["Voronoi cells"] = lambda: voronoi_cells(frame).mean
    print(f"{len(frame):,} spheres, on a lattice of porosity {1 - np.pi / 3 * (DIAMETER / SPACING) ** 3:.4f}")
    for name, measure in cases.items():
        start = time.process_time()
        value = measure()
        print(f"{name:40} {time.process_time() - start:6.2f} s   porosity {value:.4f}", flush=True)


if __name__ == "__main__":
    main()
