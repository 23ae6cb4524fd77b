"""--set KEY=VALUE: changes to a scene's keys before they are validated."""

from __future__ import annotations

import tomllib
from typing import Any

from distsim.errors import InputError
from distsim.scene.model import NAME_PREFIXES
from distsim.scene.problems import suggest
from distsim.scene.toml_lines import KeyPath

_LISTS = ("pairs", *NAME_PREFIXES)
_TEXT_KEYS = ("name", "material", "type", "file", "return_to")
_NOT_TOML = (ValueError, RecursionError)  # tomllib raises these at Python's limits on digits and depth.
_ZERO_VECTORS = ("velocity", "angular_velocity", "belt", "offset")


def apply_override(keys: dict[str, Any], override: str) -> KeyPath:
    """Change `keys` in place. Returns the path of the outermost key that was set or made."""
    dotted, equals, text = override.partition("=")
    if not equals or not text.strip():
        raise InputError("expected KEY=VALUE, such as time.step=0.002.")
    parts = _split(dotted.strip())
    path: KeyPath = ()
    made: KeyPath = ()
    parent: Any = keys
    for depth, part in enumerate(parts):
        key = _find(parent, part, parts[:depth])
        path += (key,)
        if depth == len(parts) - 1:
            parent[key] = _value(text.strip(), part)
        elif isinstance(parent, dict) and key not in parent:
            parent[key] = _default_value(path)
            made = made or path
        parent = parent[key]
    return made or path


def _default_value(path: KeyPath) -> Any:
    """What stands in for a key that the scene leaves out, so that a part of it can be set."""
    if len(path) == 1 and path[0] in _LISTS:
        return []
    if path == ("gravity",):
        return [0.0, 0.0, -9.81]
    return [0.0, 0.0, 0.0] if path[-1] in _ZERO_VECTORS else {}


def _split(dotted: str) -> list[str]:
    try:
        nested: Any = tomllib.loads(f"{dotted} = 0")
    except _NOT_TOML:  # Names with spaces or accents need no quotes here.
        nested = None
    parts = [] if nested else dotted.split(".")
    while isinstance(nested, dict) and nested:
        part, nested = next(iter(nested.items()))
        parts.append(part)
    if not all(parts) or "[" in dotted:
        raise InputError("expected a key with dots, such as time.step or particles.0.count.")
    return parts


def _find(parent: Any, part: str, above: list[str]) -> str | int:
    if isinstance(parent, dict):
        return part
    where = ".".join(above)
    if not isinstance(parent, list):
        raise InputError(f'{where} is a single value, so it has no "{part}". Set {where} itself.')
    names = {}
    for index, entry in enumerate(parent):
        if isinstance(entry, dict) and NAME_PREFIXES.get(where):
            names[str(entry.get("name", f"{NAME_PREFIXES[where]}{index}"))] = index
    choices = {str(index): index for index in range(len(parent))} | names
    if part not in choices:
        raise InputError(f'{where} has no entry "{part}". {suggest(part, choices, "entries")}')
    return choices[part]


def _value(text: str, key: str) -> Any:
    """A TOML value, or else the text itself: the shell has usually removed the quotes."""
    try:
        value = tomllib.loads(f"value = {text}")["value"]
    except _NOT_TOML:
        if text[0] in "[{":
            raise InputError(
                "the value is not valid TOML. Put strings in double quotes and the whole in single quotes, "
                """as in 'gravity=[0, 0, "-9.8 m/s^2"]'."""
            ) from None
        return text
    return text if key in _TEXT_KEYS and not isinstance(value, str) else value
