"""The methods to compare, built in or a user's own, and their settings."""

from __future__ import annotations

import importlib
import inspect
import math
import sys
import traceback
import types
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from distsim.errors import DistsimError, InputError
from distsim.hard.methods import LINEAR, PROJECTED, method_named
from distsim.hard.methods.problem import Method
from distsim.scene import Scene
from distsim.scene.loading import apply_override
from distsim.scene.problems import suggest
from distsim.scene.settings import Solver

ENGINE = "engine"  # See steps.py. It stands for `apgs`, and takes no settings.

_BUILT_IN: dict[str, Method] = {ENGINE: lambda problem: PROJECTED["apgs"](problem), **PROJECTED, **LINEAR}


@dataclass(frozen=True)
class ChosenMethod:
    label: str
    solve: Method
    name: str | None = None  # Of a method that is built in.

    @staticmethod
    def built_in(name: str) -> ChosenMethod:
        return ChosenMethod(name, _BUILT_IN[name], name)

    def with_defaults(self, settings: Solver) -> ChosenMethod:
        """With the scene's ω and λ, unless it has been given its own. Its label shows them."""
        if self.name is None or self.name == ENGINE:
            return self
        solve = method_named(self.name, settings.omega, settings.smoothing)
        own = getattr(self.solve, "keywords", {})
        defaults = getattr(solve, "keywords", {}).items()
        label = self.label + "".join(f" {key}={value:g}" for key, value in defaults if key not in own)
        return replace(self, label=label, solve=partial(solve, **own))


def parse_methods(choices: str | Method | Iterable[str | Method]) -> list[ChosenMethod]:
    """A text is a list such as "pgs,pgj,omega=0.2,mine.py:solve". A number belongs to the method before."""
    methods: list[ChosenMethod] = []
    for choice in [choices] if isinstance(choices, str) or callable(choices) else choices:
        if callable(choice):
            methods.append(ChosenMethod(getattr(choice, "__name__", f"method {len(methods) + 1}"), choice))
            continue
        for position, item in enumerate(map(str.strip, choice.split(","))):
            if ":" in item:
                methods.append(ChosenMethod(item, _load(item)))
            elif "=" in item and position:
                methods[-1] = _with_setting(methods[-1], item)
            elif item in _BUILT_IN:
                methods.append(ChosenMethod.built_in(item))
            else:
                advice = suggest(item, _BUILT_IN, "methods")
                raise InputError(
                    f'--method: no method is "{item}". {advice} For your own, give FILE.py:NAME.'
                )
    return methods


@contextmanager
def reporting_user_errors(label: str) -> Iterator[None]:
    """Reports a failure in a user's code as bad input, with its line."""
    try:
        yield
    except DistsimError:
        raise
    except (Exception, SystemExit) as error:
        installed = str(Path(__file__).parents[1]), sys.base_prefix, sys.prefix
        frames = traceback.extract_tb(error.__traceback__)
        own = [frame for frame in frames if not frame.filename.startswith(installed)]
        place = f"{own[-1].filename}, line {own[-1].lineno}: " if own else ""
        raise InputError(f"{label}: {place}{type(error).__name__}: {error}. Correct that code.") from error


def _load(item: str) -> Method:
    where, _, name = item.rpartition(":")
    if where.endswith(".py") and not Path(where).is_file():
        raise InputError(f"--method {item}: there is no file {where}. Check the path.")
    with reporting_user_errors(f"--method {item}"):
        module = _run_file(Path(where)) if where.endswith(".py") else importlib.import_module(where)
    function: Method | None = getattr(module, name, None)
    if not callable(function):
        advice = suggest(name, list(dict(inspect.getmembers(module, inspect.isfunction))), "functions")
        raise InputError(f'--method {item}: {where} has no function "{name}". {advice}')
    return function


def _run_file(path: Path) -> types.ModuleType:
    """As for a script, the modules beside it can be imported."""
    module = types.ModuleType(f"distsim_method_{path.stem}")
    module.__file__, sys.modules[module.__name__] = str(path), module
    if (folder := str(path.resolve().parent)) not in sys.path:
        sys.path.append(folder)
    exec(compile(path.read_bytes(), path, "exec", dont_inherit=True), vars(module))
    return module


def _with_setting(method: ChosenMethod, item: str) -> ChosenMethod:
    key, _, text = map(str.strip, item.partition("="))
    place = f"--method {method.label},{item}"
    try:
        value = int(text) if text.isdecimal() and not method.name else float(text)
    except ValueError:
        raise InputError(f'{place}: "{text}" is not a number. Write it as in omega=0.5.') from None
    settings = list(inspect.signature(method.solve).parameters.values())[1:]
    known = [setting.name for setting in settings if setting.kind != setting.VAR_KEYWORD]
    if key not in known and len(known) == len(settings):
        advice = suggest(key, known, "settings") if known else "It has none: leave that out."
        raise InputError(f'{place}: the method has no setting "{key}". {advice}')
    if method.name and not 0 < value < math.inf:
        raise InputError(f"{place}: give a number above 0.")
    return ChosenMethod(f"{method.label} {key}={text}", partial(method.solve, **{key: value}), method.name)


def override_solver(keys: dict[str, Any], overrides: Sequence[str], source: Path) -> None:
    """Changes a stored scene's `keys` in place. Other keys than the solver's would change its history."""
    for override in overrides:
        try:
            if apply_override(keys, override)[0] != "solver":
                raise InputError("only solver keys can be set on a stored problem. Give a scene instead.")
            Scene(time={"end": 0}, solver=keys["solver"])  # Checks it.
        except InputError as error:
            raise InputError(f"{source}, --set {override}: {str(error).removeprefix('Scene: ')}") from None
