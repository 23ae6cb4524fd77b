"""The line of each key in a TOML text, which tomllib does not report."""

from __future__ import annotations

import tomllib
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

KeyPath = tuple[str | int, ...]


@lru_cache(maxsize=1)
def key_lines(text: str) -> dict[KeyPath, int]:
    """For valid TOML. Keys inside a value that spans several lines get its first line."""
    lines: dict[KeyPath, int] = {}
    entries: dict[KeyPath, int] = {}
    table: KeyPath = ()
    for number, statement, parsed in _statements(text):
        if statement.startswith("["):
            table = _table_path(parsed, entries)
            paths = [table[: length + 1] for length in range(len(table))]
        else:
            paths = list(_paths(parsed, table))
        for path in paths:
            lines.setdefault(path, number)
    return lines


def _statements(text: str) -> Iterator[tuple[int, str, dict[str, Any]]]:
    """A statement is the shortest run of lines that parses."""
    pending: list[str] = []
    for number, line in enumerate(text.split("\n"), 1):
        pending.append(line + "\n")
        statement = "".join(pending).lstrip()
        try:
            parsed = tomllib.loads(statement)
        except tomllib.TOMLDecodeError:
            if len(pending) > 500:  # Retrying is quadratic: do without the later lines.
                return
            continue
        yield number - len(pending) + 1, statement, parsed
        pending = []


def _table_path(header: Any, entries: dict[KeyPath, int]) -> KeyPath:
    """The path that a [header] or [[header]] opens. `entries` holds each list's latest index."""
    path: KeyPath = ()
    while isinstance(header, dict) and header:
        ((key, header),) = header.items()
        path += (key,)
        if isinstance(header, list):
            entries[path] = entries.get(path, -1) + 1
        if path in entries:
            path += (entries[path],)
    return path


def _paths(value: Any, path: KeyPath) -> Iterator[KeyPath]:
    if isinstance(value, dict | list):
        for key, child in value.items() if isinstance(value, dict) else enumerate(value):
            yield (*path, key)
            yield from _paths(child, (*path, key))
