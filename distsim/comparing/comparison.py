"""From a source and a list of methods to their trials."""

from __future__ import annotations

import math
import os
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import h5py

from distsim.comparing.fclib_reader import read_fclib
from distsim.comparing.matrix import MatrixProblem
from distsim.comparing.methods import ChosenMethod, override_solver, parse_methods
from distsim.comparing.trials import Limits, Trial, run_trial
from distsim.errors import InputError
from distsim.examples import example_files
from distsim.hard.methods import LINEAR, PROJECTED
from distsim.hard.methods.problem import Method
from distsim.ranks.launcher import open_world
from distsim.ranks.world import World
from distsim.scene import Scene, load_scene

if TYPE_CHECKING:
    from mpi4py import MPI

    from distsim.comparing.steps import StepCase

_CHECKPOINT = "checkpoint.h5"
_HDF5_SUFFIXES = (".h5", ".hdf5", ".hdf", ".fclib")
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
        kind, path = world.together(lambda: _identify_source(Path(name)))
        if kind == "fclib":
            return world.together(lambda: FclibCase(path, self))
        if kind == "scene":
            return self._freeze(world.together(lambda: load_scene(name, self.overrides)), None, name, world)
        from distsim.comparing.steps import stored_scene

        return self._freeze(world.together(lambda: stored_scene(path, self.overrides)), path, name, world)

    def _freeze(self, scene: Scene, checkpoint: Path | None, name: str, world: World) -> StepCase:
        from distsim.comparing.fclib_writer import check_exportable, export_step
        from distsim.comparing.steps import StepCase, engine_at, usable_methods

        methods = usable_methods(world.together(lambda: parse_methods(self.methods)), scene, name)
        if self.export:
            check_exportable(scene, self.export[1], name)
        if self.time is not None:
            self.announce(f"Running {name} to t = {self.time:g} s")
        elif not checkpoint:
            self.announce(f"Running {name} to its end (--time chooses an earlier step)")
        engine = engine_at(self.time, scene, checkpoint, self.device, self.threads, world)
        if not engine.contacts.count:
            time = engine.clock.time
            raise InputError(f"{name}: has no contacts at t = {time:g} s. Choose another --time.")
        if self.export:
            export_step(engine, *self.export, name)
        return StepCase(engine, methods, self.warm)


def _identify_source(source: Path) -> tuple[Literal["scene", "checkpoint", "fclib"], Path]:
    """By content. A file that cannot be read goes by its name to the reader that can say what is wrong."""
    if source.is_dir():
        if (source / _CHECKPOINT).is_file():
            return "checkpoint", source / _CHECKPOINT
        if str(source) in example_files():
            return "scene", source
        raise InputError(f"{source}: is a folder with no {_CHECKPOINT}. Give a run folder, or name one file.")
    if source.exists() and not source.is_file():
        raise InputError(f"{source}: is not an ordinary file. Save its content in one, and name that.")
    try:
        with h5py.File(source, "r", locking=False) as file:
            is_snapshot, is_checkpoint = "VTKHDF" in file, "kind" in file.attrs and "header" in file
    except (OSError, KeyError, ValueError, RuntimeError):
        if source.name == _CHECKPOINT:
            return "checkpoint", source
        is_hdf5 = any(suffix.lower() in _HDF5_SUFFIXES for suffix in source.suffixes)
        return "fclib" if is_hdf5 else "scene", source
    if is_snapshot:
        raise InputError(f"{source}: is a snapshot, which holds no impulses. Give its run folder and --time.")
    return "checkpoint" if is_checkpoint else "fclib", source


class FclibCase:
    """The problem in an FCLib file, solved on one CPU core."""

    def __init__(self, path: Path, request: Request) -> None:
        for option, given in (("--time", request.time), ("--write-fclib", request.export)):
            if given is not None:
                raise InputError(
                    f"{path}: is an FCLib problem, and {option} is for a scene or run. Leave it out."
                )
        if request.device == "gpu":
            warnings.warn(f"{path}: an FCLib problem is solved on one CPU core.", stacklevel=1)
        methods, warm = parse_methods(request.methods), request.warm
        for method in methods:
            if method.name and method.name not in PROJECTED:
                needs = "ignores friction cones" if method.name in LINEAR else "needs a scene"
                raise InputError(
                    f"{path}: {method.name} {needs}, so cannot take an FCLib problem. "
                    f"Use one of: {', '.join(PROJECTED)}."
                )
        keys: dict[str, Any] = {"solver": {}}
        override_solver(keys, request.overrides, path)
        settings, form = Scene(time={"end": 0}, **keys).solver, read_fclib(path)
        if warm and form.guess is None:
            raise InputError(f"{path}: has no /guesses/1/r to start from. Leave out --warm.")
        self._problem = MatrixProblem(form, settings.friction == "relaxed", warm, settings.diagonal == "mean")
        self.methods = [
            each.with_defaults(settings) for each in methods or map(ChosenMethod.built_in, PROJECTED)
        ]
        self.facts: dict[str, Any] = {"contacts": len(form.mu), "law": settings.friction}
        self.facts |= {"precision": "double", "device": "cpu", "ranks": 1}

    def run(self, method: ChosenMethod, limits: Limits) -> Trial:
        trial = run_trial(method, self._problem, limits, self._problem.device)
        trial.merit = self._problem.merit(trial.impulses)
        return trial
