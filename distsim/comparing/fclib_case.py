"""The problem in an FCLib file, solved on one CPU core."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from distsim.comparing.fclib_reader import read_fclib
from distsim.comparing.matrix import MatrixProblem
from distsim.comparing.methods import ChosenMethod
from distsim.comparing.sources import override_solver, solver_settings
from distsim.comparing.trials import Limits, Trial, run_trial
from distsim.errors import InputError
from distsim.hard.methods import LINEAR, PROJECTED


class FclibCase:
    def __init__(
        self, path: Path, methods: Sequence[ChosenMethod], overrides: Sequence[str], warm: bool
    ) -> None:
        for method in methods:
            if method.name and method.name not in PROJECTED:
                needs = "ignores friction cones" if method.name in LINEAR else "needs a scene"
                raise InputError(
                    f"{path}: {method.name} {needs}, so cannot take an FCLib problem. "
                    f"Use one of: {', '.join(PROJECTED)}."
                )
        keys: dict[str, Any] = {"solver": {}}
        override_solver(keys, overrides, path)
        settings, form = solver_settings(keys["solver"]), read_fclib(path)
        if warm and form.guess is None:
            raise InputError(f"{path}: has no /guesses/1/r to start from. Leave out --warm.")
        self._problem = MatrixProblem(form, settings.friction == "relaxed", warm, settings.diagonal == "mean")
        self.methods = [
            each.with_defaults(settings) for each in methods or map(ChosenMethod.built_in, PROJECTED)
        ]
        self.facts: dict[str, Any] = {"contacts": len(form.mu), "law": settings.friction}
        self.facts |= {"precision": "double", "device": "cpu", "ranks": 1}

    def run(self, method: ChosenMethod, limits: Limits) -> Trial:
        trial = run_trial(method, self._problem, limits, wait=lambda _: None)
        trial.merit = self._problem.merit(trial.impulses)
        return trial
