"""Scenes in which something presses on spheres of 1 cm, in a closed box 4 cm wide."""

import math

import distsim

D, WIDTH = 0.01, 0.04
BOX = {"name": "box", "shape": "box", "min": [0, 0, 0], "max": [WIDTH, WIDTH, 0.2]}
ONE = [{"radius": D / 2, "position": [0.02, 0.02, D / 2]}]


def lid(height, speed, **keys):
    plane = {"shape": "plane", "point": [0, 0, height], "normal": [0, 0, -1]}
    return {"name": "lid", "velocity": [0, 0, -speed], **plane, **keys}


def bed(count=60, height=0.07, **keys):
    region = {"shape": "box", "min": [0, 0, 0], "max": [WIDTH, WIDTH, height]}
    return [{"count": count, "diameter": D, "region": region, **keys}]


def pressing(*walls, end=0.5, step=None, material=None, **keys):
    materials = {"glass": {"density": 2500, "friction": 0.3, **(material or {})}}
    time = {"end": end} if step is None else {"end": end, "step": step}
    return distsim.Scene(time=time, materials=materials, walls=list(walls), **keys)


def piston(**keys):
    return pressing(BOX, lid(0.08, 0.15), particles=bed(), **keys)


def short_piston():
    """It starts just above 48 spheres that are stacked on the floor."""
    return pressing(BOX, lid(0.031, 0.15), particles=bed(48, 0.03, lattice="sc"))


def late_lid(height, **keys):
    return pressing(BOX, lid(height, 0, active=[0.02, math.inf]), **keys)


def ram(**motor):
    body = {"name": "ram", "shape": "box", "size": [0.038, 0.038, 0.01], "position": [0.02, 0.02, 0.036]}
    joint = {"name": "press", "type": "prismatic", "bodies": ["ram", "ground"], "axis": [0, 0, 1]}
    return pressing(
        BOX,
        end=0.2,
        particles=bed(32, 0.02, lattice="sc"),
        bodies=[body],
        joints=[joint | {"motor": {"speed": -0.15, **motor}}],
    )


def thrown_at_a_face(*starts, gravity=(0, 0, 0)):
    """A sphere heads for the high face. Blocks two diameters long begin at `starts`."""
    blocks = [{"shape": "box", "min": [x, 0, -D], "max": [x + 2 * D, WIDTH, 0]} for x in starts]
    sphere = {"radius": D / 2, "position": [0.06, 0.02, 0.1 * D], "velocity": [0.5, 0, 0]}
    domain = {"periodic": {"x": [0, 0.1]}}
    return pressing(*blocks, bodies=[sphere], gravity=gravity, domain=domain, end=0.12)
