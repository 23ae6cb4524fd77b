"""The `apgs` of ordinary runs as a compared method, with its fused sweeps and its coarse correction."""

from __future__ import annotations

import math
from time import perf_counter

from distsim.comparing.methods import ENGINE
from distsim.comparing.trials import Limits, Trial
from distsim.engine.engine import Engine
from distsim.hard.methods.contacts import ContactProblem
from distsim.hard.methods.problem import Vector
from distsim.hard.velocity import VelocitySolver

_GROWTH = 1.25


def run_tuned(engine: Engine, problem: ContactProblem, limits: Limits, warm: bool) -> Trial:
    """It cannot be paused, so each measurement is of a whole solve, a quarter longer than the last."""
    trial, x, sweeps, seconds = Trial(ENGINE), problem.start, 0, 0.0
    while not trial.measure(problem, x, sweeps, seconds, limits):
        sweeps = min(max(sweeps + 1, int(sweeps * _GROWTH)), limits.iterations)
        x, seconds = _solve(engine, problem, sweeps, warm)
    return trial


def _solve(engine: Engine, problem: ContactProblem, sweeps: int, warm: bool) -> tuple[Vector, float]:
    """It leaves the step as it found it."""
    scene, memory, graph = engine.model.scene, engine.memory, engine.contacts.graph
    settings = scene.solver.model_copy(update={"method": "apgs", "max_iterations": sweeps, "tolerance": 0})
    solver = VelocitySolver(engine.model.with_solver(settings), engine.clock, engine.mechanisms)
    rows, motion = graph.rows, graph.slots.motion
    kept = motion.copy(), rows.previous.copy(), rows.carried
    last_step = memory.last_step if warm else math.inf  # The last impulses are scaled by its inverse.
    began = perf_counter()
    solver.solve(engine.contacts, last_step, memory.rms_speed)
    seconds = perf_counter() - began
    motion[...], rows.previous[...], rows.carried = kept
    return problem.recall(rows.impulse), seconds
