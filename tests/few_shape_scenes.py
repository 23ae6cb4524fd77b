"""Scenes of a thousand spheres and a few large shapes, which keep the rows of spheres."""

import math

from rigid_scenes import box, turn
from scenes import FLOOR, RADIUS, open_box, scene, sphere, start

PITCH = 2.1 * RADIUS
LIVELY = {"restitution": 0.4, "rolling_friction": 0.05}
ALONG_X = turn([0, 1, 0], math.pi / 2)


def spheres(counts=(10, 10, 10)):
    """A loose lattice with a corner at the origin."""
    region = {"shape": "box", "min": [0, 0, 0], "max": [1.001 * PITCH * count for count in counts]}
    fill = {"count": math.prod(counts), "diameter": 2 * RADIUS, "lattice": "sc", "spacing": PITCH}
    return [fill | {"jitter": 0.04 * RADIUS, "region": region}]


def rod(position, **keys):
    keys.setdefault("orientation", ALONG_X)
    return {"shape": "capsule", "radius": 0.06, "height": 0.4, "position": list(position), **keys}


def beside_a_bed(bodies, end=1.0, walls=(FLOOR,), **keys):
    """The spheres lie in one layer, at y > 0."""
    return scene(bodies, walls, end, particles=spheres((40, 25, 1)), **keys)


def in_a_box(bodies, end=1.0, **keys):
    return scene(bodies, open_box(10.02 * PITCH), end, particles=spheres(), **keys)


def scramble(end=0.4, **keys):
    """A rod, a compound and a boulder hit each other, the spheres, a belt and a mesh, in a long trough."""
    arms = [box([0, 0, 0], (0.4, 0.1, 0.1)), sphere([0.15, 0, 0.06], 0.08)]
    bodies = [
        rod([0.4, 0.15, 0.42], velocity=[0, -1, -1], angular_velocity=[0, 3, 1]),
        {"shape": "compound", "parts": arms, "position": [0.6, 0.2, 0.6], "velocity": [0, 1, -2]},
        sphere([1.2, 0.19, 0.5], 0.16, velocity=[-2, 0.5, 0]),
        box([3.5, 0.19, 0.12], (0.4, 0.3, 0.2), orientation=turn([1, 2, 0], 0.05)),
    ]
    bodies = [body | {"mass": 30.0} for body in bodies]  # Heavy enough for the coarse correction.
    walls = [FLOOR | {"belt": [0.3, 0, 0]}, {"shape": "box", "min": [0, 0, -1], "max": [4, 6.02 * PITCH, 2]}]
    keys |= {"domain": {"axis": "x"}, "output": {"every": 0.1, "contacts": True}}
    return scene(bodies, walls, end, particles=spheres((42, 6, 4)), **keys)


def start_few(scene, device="cpu", **keys):
    simulation = start(scene, device, **keys)
    assert simulation.engine.model.scales.few_shapes
    return simulation
