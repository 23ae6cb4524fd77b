"""Scenes with a fluid, and the published formulas that they are held to."""

import numpy as np
from scenes import GRAVITY

from distsim import Scene

ELASTIC = {"youngs_modulus": 1e8, "restitution": 0.3}


def plane(name, height, up=1):
    return {"name": name, "shape": "plane", "point": [0, 0, height], "normal": [0, 0, up]}


def lone(fluid, diameter, density, end, contact="hard", **keys):
    return Scene(
        **{"time": {"end": end}} | keys,
        solver={"contact": contact},
        materials={"grain": {"density": density, "friction": 0.3} | (ELASTIC if contact == "hertz" else {})},
        bodies=[{"radius": diameter / 2, "position": [0.3 * diameter, 0, 0]}],
        fluid=fluid,
    )


def column(diameter, density, count, width, fluid=None, tube=False, particles=None, contact="hard", **keys):
    """A cloud between a floor and a lid, `width` diameters across, with periodic sides or in a tube."""
    side = width * diameter
    height = count * np.pi / 6 * diameter**3 / (0.26 * side**2 * (np.pi / 4 if tube else 1))
    round_shape = {"shape": "cylinder", "base": [0, 0, 0], "radius": side / 2, "height": height}
    region = round_shape if tube else {"shape": "box", "min": [0, 0, 0], "max": [side, side, height]}
    material = {"density": density, "friction": 0.3} | (ELASTIC if contact == "hertz" else {})
    return Scene(
        **{"time": {"end": 60 * (diameter / GRAVITY) ** 0.5}, "materials": {"grain": material}} | keys,
        solver={"contact": contact},
        domain={} if tube else {"periodic": {"x": [0, side], "y": [0, side]}},
        walls=[plane("floor", 0), plane("lid", height, -1), *([round_shape] if tube else [])],
        particles=particles or [{"count": count, "diameter": diameter, "region": region}],
        fluid=fluid,
    )
