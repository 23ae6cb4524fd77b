"""One step of a scene or a checkpoint, reached without writing, and solved on its ranks and its device."""

import json
import math
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from time import perf_counter

from distsim.backend.select import open_device
from distsim.bodies.few_shapes import allows_few_shapes
from distsim.comparing.methods import ENGINE, ChosenMethod, override_solver
from distsim.comparing.trials import Limits, Trial, run_trial
from distsim.engine.engine import Engine
from distsim.engine.rebuilding import rebuilt
from distsim.errors import InputError
from distsim.fields import Columns
from distsim.files.checkpoint import read_tables, read_values
from distsim.files.triggers import reached
from distsim.hard.methods import LINEAR, PROJECTED
from distsim.hard.methods.contacts import BondedProblem, ContactProblem
from distsim.hard.velocity import VelocitySolver
from distsim.ranks.world import World
from distsim.scene import Scene
from distsim.scene.inputs import attach_meshes
from distsim.scene.methods import unsupported_reason
from distsim.simulation.simulation import Simulation
from distsim.stages.stage import SavedState

_SWEEPS_GROWTH = 1.25  # Of the sweeps, from one measurement of the tuned solver to the next.


def stored_scene(checkpoint: Path, overrides: Sequence[str]) -> Scene:
    keys = json.loads(read_values(checkpoint)["identity"]["scene"])
    override_solver(keys, overrides, checkpoint)
    return attach_meshes(Scene.from_json(json.dumps(keys)), checkpoint.parent)


def engine_at(
    time: float | None, scene: Scene, checkpoint: Path | None, device: str, threads: int | None, world: World
) -> Engine:
    """With no `time`, at the checkpoint, or else where a run would end.

    A `time` before the checkpoint's is reached by running its scene again, which gives the same bits."""
    if scene.is_soft:
        raise InputError(
            f'{scene.origin}: "hertz" contact has no problem to solve. Set solver.contact = "hard".'
        )
    values = world.on_first(lambda: read_values(checkpoint))["state"] if checkpoint else {}
    if checkpoint and (time is None or reached(time, values["report"]["time"])):
        saved, place = SavedState(values, _read_tables(checkpoint, scene, world)), world.place_on_node()
        opened = world.together(lambda: open_device(device, threads, *place))
        engine = Engine.restore(scene, opened, world, saved)
    else:
        simulation = Simulation(scene, device, world.comm, threads=threads)
        if time is None:
            simulation.run()
        engine = simulation.engine
    if not allows_few_shapes(scene):  # An override may have changed that.
        engine = _with_manifolds(engine)
    while time is not None and not reached(engine.clock.time, time):
        engine.step()
    return _with_manifolds(engine)


def _with_manifolds(engine: Engine) -> Engine:
    """Only the engine's own solver knows the proxies of shapes among spheres."""
    model = engine.model
    if not model.scales.few_shapes:
        return engine
    return rebuilt(engine, model.scene, replace(model.scales, few_shapes=False))


def _read_tables(path: Path, scene: Scene, world: World) -> dict[str, Columns]:
    """In the scene's precision, which an override may have changed."""
    tables = read_tables(path, world)
    real = "f8" if scene.solver.precision == "double" else "f4"
    for table, name in (("bodies", "motion"), ("bodies", "trend"), ("impulses", "impulse")):
        if name in tables[table]:
            tables[table][name] = tables[table][name].astype(real, copy=False)
    return tables


def usable_methods(methods: Sequence[ChosenMethod], scene: Scene, source: str) -> list[ChosenMethod]:
    """Those chosen, if they can take the scene, or else all that can."""
    bonded = _is_bonded(methods, scene)
    tuned = not bonded and scene.solver.overlap == "position"
    for method in methods:
        if method.name and (reason := unsupported_reason(method.name, scene)):
            raise InputError(f"{source}: {reason}")
        if method.name == ENGINE and not tuned:
            raise InputError(
                f'{source}: "{ENGINE}" solves neither bonds nor constraints that undo overlap. Use "apgs".'
            )
    names = [*[ENGINE] * tuned, *PROJECTED, *(LINEAR if bonded else ())]
    return [method.with_defaults(scene.solver) for method in methods or map(ChosenMethod.built_in, names)]


def _is_bonded(methods: Sequence[ChosenMethod], scene: Scene) -> bool:
    """With any linear method, all solve the bonded problem, so that they still share one."""
    return any(name in LINEAR for name in (scene.solver.method, *(method.name for method in methods)))


class StepCase:
    def __init__(self, engine: Engine, methods: list[ChosenMethod], warm: bool) -> None:
        model, settings = engine.model, engine.model.scene.solver
        self._engine, self.methods, self._warm = engine, methods, warm
        self._bonded = _is_bonded(methods, model.scene)
        self.facts = {
            "contacts": engine.contacts.count,
            "law": "bonded" if self._bonded else settings.friction,
            "precision": settings.precision,
            "device": model.device.name,
            "ranks": model.world.size,
            "time": engine.clock.time,
            "step": engine.clock.step,
        }

    def run(self, method: ChosenMethod, limits: Limits) -> Trial:
        engine = self._engine
        problem = ContactProblem(engine)
        if self._bonded:
            problem = BondedProblem(problem)
        if not self._warm:  # Only now, as the bonds and their friction come from the last impulses.
            problem.start = problem.start * 0.0
        if method.name == ENGINE:
            return self._run_tuned(problem, limits)
        return run_trial(method, problem, limits, engine.model.device)

    def _run_tuned(self, problem: ContactProblem, limits: Limits) -> Trial:
        """The `apgs` of ordinary runs cannot be paused, so each measurement is of a whole, longer solve."""
        trial, x, sweeps, seconds = Trial(ENGINE), problem.start, 0, 0.0
        while not trial.measure(problem, x, sweeps, seconds, limits):
            sweeps = min(max(sweeps + 1, int(sweeps * _SWEEPS_GROWTH)), limits.iterations)
            seconds = self._time_tuned(sweeps)
            x = problem.recall(self._engine.contacts.graph.rows.impulse)
        return trial

    def _time_tuned(self, sweeps: int) -> float:
        """Seconds. It leaves the step as it found it, but for the rows' `impulse`."""
        engine, model, graph = self._engine, self._engine.model, self._engine.contacts.graph
        settings = {"method": "apgs", "max_iterations": sweeps, "tolerance": 0}
        solver = VelocitySolver(model.with_solver(model.scene.solver.model_copy(update=settings)), engine)
        kept = graph.slots.motion.copy(), graph.rows.previous.copy(), graph.rows.carried
        last_step = engine.memory.last_step if self._warm else math.inf  # It divides the last impulses.
        began = perf_counter()
        solver.solve(last_step, engine.memory.rms_speed)
        seconds = perf_counter() - began
        graph.slots.motion[...], graph.rows.previous[...], graph.rows.carried = kept
        return seconds
