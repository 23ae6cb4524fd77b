"""The methods to compare: those built in, and a user's own."""

from __future__ import annotations

import importlib
import inspect
import math
import sys
import traceback
import types
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from distsim.errors import DistsimError, InputError
from distsim.hard.methods import LINEAR, PROJECTED, method_named
from distsim.hard.methods.problem import Method
from distsim.scene.problems import suggest
from distsim.scene.settings import Solver

ENGINE = "engine"  # See tuned.py. It stands for `apgs`, and takes no settings.

_BUILT_IN: dict[str, Method] = {ENGINE: lambda problem: PROJECTED["apgs"](problem), **PROJECTED, **LINEAR}


@dataclass(frozen=True)
class Entrant:
    label: str
    method: Method
    name: str | None = None  # Of a method that is built in.

    @staticmethod
    def built_in(name: str) -> Entrant:
        return Entrant(name, _BUILT_IN[name], name)

    def under(self, settings: Solver) -> Entrant:
        """With the scene's ω and λ, unless it has been given its own. Its label shows them."""
        if self.name is None or self.name == ENGINE:
            return self
        method = method_named(self.name, settings.omega, settings.smoothing)
        own = getattr(self.method, "keywords", {})
        taken = getattr(method, "keywords", {}).items()
        label = self.label + "".join(f" {key}={value:g}" for key, value in taken if key not in own)
        return replace(self, label=label, method=partial(method, **own))


def choose_entrants(choices: Iterable[str | Method]) -> list[Entrant]:
    """A text is a list such as "pgs,pgj,omega=0.2,mine.py:solve". A number belongs to the method before."""
    entrants: list[Entrant] = []
    for choice in choices:
        if callable(choice):
            entrants.append(Entrant(getattr(choice, "__name__", f"method {len(entrants) + 1}"), choice))
            continue
        for position, item in enumerate(map(str.strip, choice.split(","))):
            if ":" in item:
                entrants.append(Entrant(item, _load(item)))
            elif "=" in item and position:
                entrants[-1] = _with_number(entrants[-1], item)
            elif item in _BUILT_IN:
                entrants.append(Entrant.built_in(item))
            else:
                advice = suggest(item, _BUILT_IN, "methods")
                raise InputError(
                    f'--method: no method is "{item}". {advice} For your own, give FILE.py:NAME.'
                )
    return entrants


@contextmanager
def blaming(label: str) -> Iterator[None]:
    """Reports a failure in a user's code as bad input, with its line."""
    try:
        yield
    except DistsimError:
        raise
    except (Exception, SystemExit) as error:
        package = str(Path(__file__).parents[1])
        frames = traceback.extract_tb(error.__traceback__)
        own = [
            frame for frame in frames if not frame.filename.startswith((package, sys.base_prefix, sys.prefix))
        ]
        place = f"{own[-1].filename}, line {own[-1].lineno}: " if own else ""
        raise InputError(f"{label}: {place}{type(error).__name__}: {error}. Correct that code.") from error


def _load(item: str) -> Callable[..., Any]:
    where, _, name = item.rpartition(":")
    if where.endswith(".py") and not Path(where).is_file():
        raise InputError(f"--method {item}: there is no file {where}. Check the path.")
    with blaming(f"--method {item}"):
        module = _run_file(Path(where)) if where.endswith(".py") else importlib.import_module(where)
    function: Callable[..., Any] | None = getattr(module, name, None)
    if not callable(function):
        advice = suggest(
            name, [key for key, _ in inspect.getmembers(module, inspect.isfunction)], "functions"
        )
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


def _with_number(entrant: Entrant, item: str) -> Entrant:
    key, _, text = map(str.strip, item.partition("="))
    place = f"--method {entrant.label},{item}"
    try:
        value = int(text) if text.isdecimal() and not entrant.name else float(text)
    except ValueError:
        raise InputError(f'{place}: "{text}" is not a number. Write it as in omega=0.5.') from None
    settings = list(inspect.signature(entrant.method).parameters.values())[1:]
    known = [setting.name for setting in settings if setting.kind != setting.VAR_KEYWORD]
    if key not in known and len(known) == len(settings):
        advice = suggest(key, known, "settings") if known else "It has none: leave that out."
        raise InputError(f'{place}: the method has no setting "{key}". {advice}')
    if entrant.name and not 0 < value < math.inf:
        raise InputError(f"{place}: give a number above 0.")
    return Entrant(f"{entrant.label} {key}={text}", partial(entrant.method, **{key: value}), entrant.name)
