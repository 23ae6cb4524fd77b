"""Runs under held forces and edits, for comparing one division of a run with another."""

import numpy as np
from busy_scenes import BUSY_SCENES
from flow_scenes import circuit
from law_scenes import sphere_pour
from method_scenes import METHOD_SCENES
from rigid_scenes import trough
from scenes import RADIUS, WEIGHT

from distsim.bodies.edits import Edit

FORCED_SCENES = {
    **{name: BUSY_SCENES[name] for name in ("every law", "two wide spheres", "a ring of two layers")},
    "a deep column": BUSY_SCENES["a deep column"],
    "static friction in a plane": sphere_pour,
    "bdf2": METHOD_SCENES["apgs, bdf2"],
    "shapes": trough,
    "recirculation": circuit,
}


def stir(simulation):
    """Forces that depend on the state, on every other body. Now and then they jump."""
    frame, strength = simulation.frame(), 20 if simulation.steps % 7 == 3 else 1
    weights = strength * frame.mass[::2, None] * 9.81
    force = weights * np.sin(frame.id[::2, None] + np.arange(3)) - frame.mass[::2, None] * frame.velocity[::2]
    simulation.set_forces(frame.id[::2], force, 0.1 * force[:, ::-1] * frame.radius[::2, None])


def rearrange(simulation):
    """Removes a body, adds a copy of it under a new id, and shrinks, moves and throws two more."""
    frame, engine = simulation.frame(), simulation.engine
    gone, ids = frame.id[len(frame) // 2], frame.id[[-3, -1]]
    copy = engine.body(gone)
    copy.id[:] = 10_000 + simulation.steps
    values = {
        "radius": frame.radius[[-3, -1]] * 0.9,
        "position": frame.position[[-1, -3]],
        "velocity": np.full((2, 3), 10 * RADIUS * WEIGHT),
    }
    engine.edit(Edit(ids, values, remove=np.array([gone]), add=copy))
