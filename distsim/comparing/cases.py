"""What a comparison needs of a source, and the sources that are FCLib files."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Protocol

from distsim.comparing.entrants import Entrant
from distsim.comparing.fclib_reader import read_fclib
from distsim.comparing.matrix import MatrixProblem
from distsim.comparing.sources import override_solver, solver_settings
from distsim.comparing.trials import Limits, Trial, run_trial
from distsim.errors import InputError
from distsim.hard.methods import LINEAR, PROJECTED


class Case(Protocol):
    entrants: list[Entrant]
    facts: dict[str, Any]  # contacts, law, precision, device, ranks, and for a step its time and step

    def run(self, entrant: Entrant, limits: Limits) -> Trial: ...


class FileCase:
    def __init__(self, path: Path, entrants: Sequence[Entrant], overrides: Sequence[str], warm: bool) -> None:
        for entrant in entrants:
            if entrant.name and entrant.name not in PROJECTED:
                needs = "ignores friction cones" if entrant.name in LINEAR else "needs a scene"
                raise InputError(
                    f"{path}: {entrant.name} {needs}, so cannot take an FCLib problem. "
                    f"Use one of: {', '.join(PROJECTED)}."
                )
        keys: dict[str, Any] = {"solver": {}}
        override_solver(keys, overrides, path)
        settings, form = solver_settings(keys["solver"]), read_fclib(path)
        if warm and form.guess is None:
            raise InputError(f"{path}: has no /guesses/1/r to start from. Leave out --warm.")
        self._problem = MatrixProblem(form, settings.friction == "relaxed", warm, settings.diagonal == "mean")
        self.entrants = [e.under(settings) for e in entrants or map(Entrant.built_in, PROJECTED)]
        self.facts: dict[str, Any] = {"contacts": len(form.mu), "law": settings.friction}
        self.facts |= {"precision": "double", "device": "cpu", "ranks": 1}

    def run(self, entrant: Entrant, limits: Limits) -> Trial:
        trial = run_trial(entrant, self._problem, limits, wait=lambda _: None)
        trial.merit = self._problem.merit(trial.impulses)
        return trial
