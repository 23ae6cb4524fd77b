"""From a source and a list of methods to their trials."""

from __future__ import annotations

import math
import os
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from distsim.comparing.fclib_case import FclibCase
from distsim.comparing.methods import parse_methods
from distsim.comparing.sources import identify_source
from distsim.comparing.trials import Limits, Trial
from distsim.errors import InputError
from distsim.hard.methods.problem import Method
from distsim.ranks.launcher import open_world
from distsim.ranks.world import World
from distsim.scene import Scene, load_scene

if TYPE_CHECKING:
    from mpi4py import MPI

    from distsim.comparing.steps import StepCase

_WARM_UP = Limits(iterations=2, tolerance=0)  # It compiles kernels, and finds a mistake early.


def compare(
    source: str | os.PathLike[str] | Scene,
    methods: Sequence[str | Method] = (),
    *,
    time: float | None = None,
    iterations: int = 1000,
    tolerance: float = 1e-6,
    warm: bool = False,
    overrides: Sequence[str] = (),
    device: str = "auto",
    threads: int | None = None,
    comm: MPI.Intracomm | None = None,
) -> list[Trial]:
    """What `distsim solvers` does, with the same arguments. Every rank must make the same call."""
    limits = Limits(iterations, tolerance)
    request = Request(source, methods, time, warm, overrides, device, threads)
    return run_trials(request.open(open_world(comm)), limits)


def run_trials(case: FclibCase | StepCase, limits: Limits) -> list[Trial]:
    for method in case.methods:
        case.run(method, _WARM_UP)
    return [case.run(method, limits) for method in case.methods]


@dataclass(frozen=True)
class Request:
    source: str | os.PathLike[str] | Scene
    methods: Sequence[str | Method]
    time: float | None
    warm: bool
    overrides: Sequence[str]
    device: str
    threads: int | None
    export: tuple[Path, str] | None = None  # An FCLib file to write, and its form.
    announce: Callable[[str], None] = lambda _: None  # Called before a long run.

    def open(self, world: World) -> FclibCase | StepCase:
        """Collective. All that can be checked is checked before a scene is run."""
        if self.time is not None and not 0 <= self.time < math.inf:
            raise InputError(f"--time {self.time}: give a time in seconds, 0 or more.")
        if isinstance(self.source, Scene):
            if self.overrides:
                raise InputError("overrides apply to a file. Give them to load_scene instead.")
            return self._freeze(self.source, None, self.source.origin, world)
        name = os.fspath(self.source)
        kind, path = world.together(lambda: identify_source(Path(name)))
        if kind == "fclib":
            return world.together(lambda: self._read(path))
        if kind == "scene":
            return self._freeze(world.together(lambda: load_scene(name, self.overrides)), None, name, world)
        from distsim.comparing.freezing import stored_scene

        return self._freeze(world.together(lambda: stored_scene(path, self.overrides)), path, name, world)

    def _read(self, path: Path) -> FclibCase:
        for option, given in (("--time", self.time), ("--write-fclib", self.export)):
            if given is not None:
                raise InputError(
                    f"{path}: is an FCLib problem, and {option} is for a scene or run. Leave it out."
                )
        if self.device == "gpu":
            warnings.warn(f"{path}: an FCLib problem is solved on one CPU core.", stacklevel=1)
        return FclibCase(path, parse_methods(self.methods), self.overrides, self.warm)

    def _freeze(self, scene: Scene, checkpoint: Path | None, name: str, world: World) -> StepCase:
        from distsim.comparing.export import check_exportable, export_step
        from distsim.comparing.freezing import freeze_checkpoint, freeze_scene
        from distsim.comparing.steps import StepCase, admit

        methods = admit(world.together(lambda: parse_methods(self.methods)), scene, name)
        if self.export:
            check_exportable(scene, self.export[1], name)
        if self.time is not None:
            self.announce(f"Running {name} to t = {self.time:g} s")
        elif not checkpoint:
            self.announce(f"Running {name} to its end (--time chooses an earlier step)")
        where = self.time, self.device, self.threads, world
        engine = freeze_checkpoint(checkpoint, scene, *where) if checkpoint else freeze_scene(scene, *where)
        if not engine.contacts.count:
            raise InputError(
                f"{name}: has no contacts at t = {engine.clock.time:g} s. Choose another --time."
            )
        if self.export:
            export_step(engine, *self.export, name)
        return StepCase(engine, methods, self.warm)
