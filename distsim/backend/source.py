"""Kernel files: their text with includes resolved, and the declarations that drive both launchers.

A kernel file is freestanding C++17 that defines functions of three kinds:

    KERNEL name(int element, ...)              one call per element, in any order
    TASK_KERNEL name(int task, ...)            the same, for a few long calls
    ROW_KERNEL name(int row, int range, ...)   LANES rows of a Schedule at a time, colour after colour

A ROW_KERNEL may take a `Batch` in place of its range, and then gets several times LANES rows.
The other parameters are arrays (`In<T>`, `Out<T>`), numbers, `Tally<maxima, sums>&` and `List&`.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, Literal

import numpy as np

PACKAGE = Path(__file__).parent.parent

_TYPES = {"int": np.int32, "i64": np.int64, "u64": np.uint64, "float": np.float32, "double": np.float64}
_INCLUDE = re.compile(r'^#include "(.+)"$', re.MULTILINE)
_KERNEL = re.compile(r"^((?:TASK_|ROW_)?KERNEL) (\w+)\(([^)]*)\)", re.MULTILINE)
_FEATURE = re.compile(r"\b(?:WITH_[A-Z_]+|PERIODIC|RELAXED_FRICTION)\b")  # Off unless switched on.
_MACRO = re.compile(r"\b[A-Z][A-Z_]+\b")
_PARAMETER = re.compile(r"(\w+)(?:<([^>]+)>)?&? (\w+)")


@dataclass(frozen=True)
class Parameter:
    name: str
    kind: Literal["In", "Out", "Tally", "List", "number"]
    element: str  # The C++ type of the number, or of one array element.
    dtype: np.dtype[Any]
    declared: str  # Its own C++ type, as the kernel has it.
    size: int = 0  # The words of a Tally. Other arrays may have any size.


@dataclass(frozen=True)
class Declaration:
    name: str
    kind: str
    parameters: tuple[Parameter, ...]  # Without the leading indices, which the launcher supplies.
    batched: bool


@dataclass(frozen=True)
class Source:
    text: str
    kernels: tuple[Declaration, ...]


@cache
def read_text(name: str) -> str:
    """A file's text with each included file in place, once. Names are relative to the package."""
    seen: set[str] = set()

    def expand(file: str) -> str:
        if file in seen:
            return ""
        seen.add(file)
        return _INCLUDE.sub(lambda match: expand(match[1]), (PACKAGE / file).read_text(encoding="utf-8"))

    return expand(name)


def read_source(name: str, prelude: str, switches: Mapping[str, int]) -> Source:
    """A kernel file behind a device's prelude. Switches it never mentions are left out, so that
    they cause no second build."""
    body = read_text("backend/common.h") + read_text(name)
    switches = dict.fromkeys(_FEATURE.findall(body), 0) | dict(switches)
    double = bool(switches.get("DOUBLE_PRECISION")) and re.search(r"\breal\b", read_text(name)) is not None
    words = set(_MACRO.findall(body))
    used = {key: value for key, value in switches.items() if key in words} | {"DOUBLE_PRECISION": double}
    defines = "".join(f"#define {key} {int(value)}\n" for key, value in sorted(used.items()))
    types = _TYPES | {"real": np.float64 if double else np.float32}
    kernels = tuple(_declaration(match[1], match[2], match[3], types) for match in _KERNEL.finditer(body))
    return Source(defines + read_text(prelude) + body, kernels)


def _declaration(kind: str, name: str, parameters: str, types: Mapping[str, Any]) -> Declaration:
    parsed = []
    for head, inner, label in _PARAMETER.findall(parameters)[2 if kind == "ROW_KERNEL" else 1 :]:
        declared, size = f"{head}<{inner}>" if inner else head, 0
        element = "i64" if head in ("Tally", "List") else inner or head
        if head == "Tally":
            maxima, sums = map(int, inner.split(","))
            size = maxima + 2 * sums
        role: Any = "number" if head in types else head
        parsed.append(Parameter(label, role, element, np.dtype(types[element]), declared, size))
    return Declaration(name, kind, tuple(parsed), "Batch " in parameters)
