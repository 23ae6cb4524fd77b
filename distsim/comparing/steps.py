"""The sources that are a step of a simulation, solved on its ranks and its device."""

from __future__ import annotations

from collections.abc import Sequence

from distsim.comparing.methods import ENGINE, ChosenMethod
from distsim.comparing.trials import Limits, Trial, run_trial
from distsim.comparing.tuned import run_tuned
from distsim.engine.engine import Engine
from distsim.errors import InputError
from distsim.hard.methods import LINEAR, PROJECTED
from distsim.hard.methods.bonds import BondedProblem
from distsim.hard.methods.contacts import ContactProblem
from distsim.scene import Scene
from distsim.scene.methods import why_not


def admit(methods: Sequence[ChosenMethod], scene: Scene, source: str) -> list[ChosenMethod]:
    """Those chosen, if they can take the scene, or else all that can."""
    bonded = _is_bonded(methods, scene)
    tuned = not bonded and scene.solver.overlap == "position"
    for method in methods:
        if method.name and (reason := why_not(method.name, scene)):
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
            return run_tuned(engine, problem, limits, self._warm)
        return run_trial(method, problem, limits, wait=lambda x: engine.model.device.download(x[:1]))
