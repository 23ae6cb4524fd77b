"""Runs that other runs start from."""

import numpy as np
from flow_scenes import box, inlet
from scenes import lattice, open_box, scene

WIDTH = 0.3
ROD = {"name": "rod", "shape": "capsule", "radius": 0.02, "height": 0.1, "position": [0.15, 0.15, 1.5]}


def bed(file=None, end=2.5, **keys):
    """200 pebbles poured into a box, or else those of a file."""
    fill = {"count": 200, "diameter": 0.06, "region": box((0, 0, 0), (WIDTH, WIDTH, 1.2))}
    keys.setdefault("walls", open_box(WIDTH))
    return scene(end=end, particles=[{"file": str(file)} if file else fill], **keys)


def queueing(file=None, end=0.3, opens=9, name="top", **keys):
    """18 pebbles drain into the queue of an inlet that `opens` later, or never."""
    top = inlet(box((0, 0, 0.3), (0.2, 0.2, 0.5)), name=name, active=[opens, np.inf])
    drain = {
        "name": "drain",
        "below": 0.04,
        "rate": 20,
        "return_to": name,
        "active": [0, 0.3 if not file else 1e-9],
    }
    bodies = [] if file else [body | {"type": "fuel"} for body in lattice((3, 3, 2))]
    particles = [{"file": str(file)}] if file else []
    keys = {"inlets": [top], "outlets": [drain]} | keys
    return scene(bodies, open_box(0.2), end, particles=particles, **keys)


def as_csv(frame, path, digits="%.7g"):
    rows = np.column_stack([frame.position, frame.radius])
    np.savetxt(path, rows, digits, ",", header="x,y,z,radius", comments="")
    return path
