"""A first guess of the forces in a bed that comes without its own.

Coulomb's law has many solutions, and sweeps from nothing find one that slides, so a bed at rest would sag
and slip. Its convex relaxation has the same states of rest, and only one motion: none, if any forces can
hold the bed.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from distsim.bodies.clock import Clock
from distsim.bodies.model import Model
from distsim.contacts.detection import Contacts
from distsim.hard.rigid_solver import RigidVelocitySolver
from distsim.hard.velocity import VelocitySolver
from distsim.joints.mechanisms import Mechanisms
from distsim.scene.settings import Solver

MOST_STEPS = 4  # A file's rounded digits leave gaps, which take a few steps to close.

_MOST_SWEEPS = 400
_MOMENTUM = 0.97  # At 0.9 the forces end at the edges of their cones, and the bed then creeps.

# Speeds, in diameters a step.
_RESIDUAL = 1e-6
_STILL = 1e-5
_FLOWING = 1e-2


def is_bed_at_rest(model: Model, clock: Clock, speeds: NDArray[np.float64], contacts: int) -> bool:
    """Collective: whether these bodies are packed and most are slow, whatever is poured on to them."""
    slow = np.count_nonzero(speeds * clock.step < _FLOWING * model.scales.diameter)
    all_slow, bodies = model.world.stack(np.array([slow, len(speeds)])).sum(axis=0)
    return bool(2 * all_slow > bodies and contacts >= bodies)


def needs_balance(model: Model, clock: Clock, mean_speed: float) -> bool:
    """Not once the bed is still."""
    return mean_speed * clock.step > _STILL * model.scales.diameter or not clock.steps


def balance(
    model: Model, contacts: Contacts, clock: Clock, last_step: float, mechanisms: Mechanisms | None
) -> None:
    """Replace the impulses that the rows carry by those of this step's relaxed problem. Nothing moves."""
    settings = Solver(
        friction="relaxed",
        precision=model.scene.solver.precision,
        max_iterations=_MOST_SWEEPS,
        tolerance=_RESIDUAL * model.scales.diameter / clock.step,
    )
    relaxed = replace(model, scene=model.scene.model_copy(update={"solver": settings}))
    solver = (
        RigidVelocitySolver(relaxed, clock, mechanisms)
        if model.scene.is_rigid
        else VelocitySolver(relaxed, _MOMENTUM)
    )
    rows, motion = contacts.graph.rows, contacts.graph.slots.motion
    free, forces = motion.copy(), model.laws.impulse_layout["twist"][1]
    solver.solve(contacts, clock.step, last_step, 0.0)
    rows.previous[:, :forces] = rows.impulse[:, :forces]
    motion[...], rows.carried = free, rows.previous
