"""A kernel's arguments as the words that its entry point takes."""

from __future__ import annotations

import ctypes
from collections.abc import Callable
from functools import cache, partial
from typing import Any

import numpy as np

from distsim.backend.compiler import build_library
from distsim.backend.source import Declaration, Parameter, read_text

# As in cpu_arguments.cpp.
_INTEGER, _FRACTION, _INPUT, _OUTPUT, _LIST = range(5)
_MOST_PARAMETERS = 56
_FUNCTIONS = (
    "PyTuple_Size",
    "PyTuple_GetItem",
    "PyObject_RichCompareBool",
    "PyFloat_AsDouble",
    "PyLong_AsUnsignedLongLongMask",
    "PyBytes_FromStringAndSize",
)

_INDICES = np.dtype(np.int32)


def packer(kernel: Declaration) -> Callable[[tuple[Any, ...]], bytes]:
    """For the entry point, the extent, the grain, a ROW_KERNEL's schedule, and then the arguments. The
    caller keeps the declaration alive."""
    assert len(kernel.parameters) <= _MOST_PARAMETERS
    table = [(_INTEGER, 0, 0)] * 3
    if kernel.kind == "ROW_KERNEL":
        table += [(_INPUT, id(_INDICES), 0)] * 2 + [(_INTEGER, 0, 0)] * 2
    table += map(_describe, kernel.parameters)
    return partial(_pack(), np.array(table, np.int64).tobytes(), len(table))


def _describe(parameter: Parameter) -> tuple[int, int, int]:
    if parameter.kind == "number":
        return _FRACTION if parameter.dtype.kind == "f" else _INTEGER, 0, 0
    kind = {"In": _INPUT, "List": _LIST}.get(parameter.kind, _OUTPUT)
    return kind, id(parameter.dtype), parameter.size


@cache
def _pack() -> Callable[..., bytes]:
    library = build_library(read_text("backend/cpu_arguments.cpp"))
    addresses = [ctypes.cast(ctypes.pythonapi[name], ctypes.c_void_p).value for name in _FUNCTIONS]
    python = np.array([*addresses, id(np.ndarray), object.__basicsize__], np.int64).tobytes()
    text, anything = ctypes.c_char_p, ctypes.py_object
    prototype = ctypes.PYFUNCTYPE(anything, text, text, ctypes.c_int, anything)
    return partial(prototype(("pack", library)), python)
