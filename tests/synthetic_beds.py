"""Beds whose porosity is known without a simulation, and run folders that hold them."""

from dataclasses import replace

import numpy as np

from distsim.analysis import Frame
from distsim.fields import BodyTable
from distsim.files.snapshot import write_snapshot
from distsim.ranks.world import World
from distsim.scene import Scene

DIAMETER = 0.06
# Each lattice's period in diameters, its sites in one period, and its porosity.
LATTICES = {
    "cubic": (1.0, [[0, 0, 0]], 1 - np.pi / 6),
    "bcc": (2 / 3**0.5, [[0, 0, 0], [0.5, 0.5, 0.5]], 1 - np.pi * 3**0.5 / 8),
    "fcc": (2**0.5, [[0, 0, 0], [0.5, 0.5, 0], [0.5, 0, 0.5], [0, 0.5, 0.5]], 1 - np.pi / 18**0.5),
}
FLOOR = {"name": "floor", "shape": "plane", "point": [0, 0, 0], "normal": [0, 0, 1]}


def lattice(name, cells):
    """Centres of touching spheres, the lowest corner's resting on the three coordinate planes."""
    period, sites, _ = LATTICES[name]
    corners = np.indices(cells).reshape(3, -1).T
    return ((corners[:, None] + sites).reshape(-1, 3) * period + 0.5) * DIAMETER


def lattice_in_tube(radius, centre=(0, 0), layers=20):
    across = int(2 * radius / DIAMETER) + 2
    position = lattice("cubic", (across, across, layers))
    position[:, :2] -= across * DIAMETER / 2
    inside = np.hypot(position[:, 0], position[:, 1]) <= radius - DIAMETER / 2
    return position[inside] + [*centre, 0]


def tube(radius, centre=(0, 0), name="vessel"):
    return {"name": name, "shape": "cylinder", "base": [*centre, 0], "radius": radius, "height": 5}


def scene_with(walls=(FLOOR,), labels=("fuel",), **keys):
    bodies = [
        {"name": f"b{k}", "shape": "sphere", "radius": 0.01, "position": [0.1 * k, 0, 1], "type": label}
        for k, label in enumerate(labels)
    ]
    materials = {"graphite": {"density": 1750, "friction": 0.3}}
    return Scene(time={"end": 1}, materials=materials, walls=list(walls), bodies=bodies, **keys)


def table_of(position, radius=DIAMETER / 2):
    position = np.array(position, float).reshape(-1, 3)
    count = len(position)
    return replace(
        BodyTable.zeros(count), id=np.arange(count), position=position, radius=np.ones(count) * radius
    )


def frame_of(position, radius=DIAMETER / 2, scene=None):
    return Frame.from_table(table_of(position, radius), scene, 0.0, 0)


def write_run(folder, tables, scene, contacts=None):
    """Snapshot k is at step 10 k and time k / 2."""
    (folder / "snapshots").mkdir(parents=True)
    for k, table in enumerate(tables):
        path = folder / "snapshots" / f"{k:06d}.vtkhdf"
        write_snapshot(path, World(), table, scene, k / 2, 10 * k, contacts)
    return folder
