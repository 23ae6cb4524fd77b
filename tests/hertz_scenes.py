"""Scenes of Hertz–Mindlin contact."""

import numpy as np
from scenes import FLOOR, GRAVITY, RADIUS, lattice, open_box, scene, sphere

HERTZ = {"contact": "hertz"}
ELASTIC = {"youngs_modulus": 1e8, "poisson_ratio": 0.25}
EVERY_SOFT_LAW = ELASTIC | {
    "restitution": 0.6,
    "static_friction": 0.45,
    "rolling_friction": 0.05,
    "spinning_friction": 0.02,
    "surface_energy": 2.0,
}


def soft(bodies=(), walls=(), end=1.0, step=None, material=None, g=GRAVITY, **keys):
    keys.setdefault("gravity", [0, 0, -g])
    keys.setdefault("solver", HERTZ)
    return scene(bodies, walls, end, step, ELASTIC | (material or {}), **keys)


def dumbbell(position, radius=RADIUS, **keys):
    """Two spheres that touch, along x."""
    parts = [{"shape": "sphere", "radius": radius, "position": [x, 0, 0]} for x in (-radius, radius)]
    return {"shape": "compound", "parts": parts, "position": list(map(float, position)), **keys}


def stirred_box(end=0.04):
    """Every law, a shaken floor, a turning blade, a wide body, a fixed one, an inlet and an outlet."""
    shaken = FLOOR | {"oscillation": {"amplitude": [0, 0, 0.004], "frequency": 20}}
    blade = {"shape": "box", "min": [0.1, 0.13, 0.0], "max": [0.16, 0.134, 0.05], "pivot": [0.13, 0.13, 0]}
    grains = [
        body | {"position": np.add(body["position"], [0, 0, 0.05]).tolist()}
        for body in lattice((4, 4, 12), speed=1)
    ]
    others = [
        sphere([0.13, 0.13, 0.95], 0.1, velocity=[0, 0, -2]),
        sphere([0.03, 0.03, 0.02], 0.02, fixed=True),
    ]
    region = {"shape": "box", "min": [0, 0, 1.1], "max": [0.26, 0.26, 1.3]}
    return soft(
        grains + others,
        [shaken, *open_box(0.264)[1:], blade | {"angular_velocity": [0, 0, 10]}],
        end,
        material=EVERY_SOFT_LAW,
        inlets=[{"region": region, "diameter": 2 * RADIUS, "rate": 200, "velocity": [0, 0, -1]}],
        outlets=[{"region": {"shape": "box", "min": [0.2, 0.2, 0], "max": [0.3, 0.3, 0.07]}}],
        output={"contacts": True},
    )


def periodic_gas(end=0.04):
    period = {"x": [0, 0.198], "y": [0, 0.198], "z": [0, 0.792]}
    material = {"restitution": 0.9}
    return soft(lattice((3, 3, 12), speed=1), end=end, material=material, g=0, domain={"periodic": period})


def tumbling_clumps(end=0.04):
    random = np.random.default_rng(1)
    turned = [
        dumbbell(
            body["position"],
            RADIUS / 2,
            velocity=body["velocity"],
            orientation=(turn / np.linalg.norm(turn)).tolist(),
        )
        for body, turn in zip(lattice((2, 2, 12), 2.02 * RADIUS, 1), random.normal(size=(48, 4)), strict=True)
    ]
    ball = sphere([0.06, 0.06, 0.83], 0.1, velocity=[0, 0, -2], name="ball")
    tube = {"shape": "cylinder", "base": [0.0606, 0.0606, 0], "radius": 0.104, "height": 1}
    return soft(
        [*turned, ball],
        [FLOOR, tube],
        end,
        material={"restitution": 0.5, "rolling_friction": 0.05},
        forces=[{"body": "ball", "force": [0, 0, -10]}],
    )


SOFT_SCENES = {"stirred box": stirred_box, "periodic gas": periodic_gas, "tumbling clumps": tumbling_clumps}
