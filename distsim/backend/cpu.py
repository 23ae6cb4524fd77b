"""The CPU device: kernels as native loops over SIMD lanes, on a pool of threads."""

import ctypes
import itertools
import os
import struct
import weakref
from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from distsim.backend import pages
from distsim.backend.compiler import build_library
from distsim.backend.device import Array, Call, Calls, Device, Kernel, Program, Schedule
from distsim.backend.source import Declaration, Parameter, Source, read_text

_ELEMENTS_PER_THREAD = 1024  # Waking a thread costs more than it saves on fewer.

_ELEMENT_LOOP = "for (int element = begin; element < end; ++element) {name}(element, {arguments});"
# The mask changes nothing, but tells the compiler that a vector never straddles two tiles.
_ROW_LOOP = """for (int range = a.first + begin * a.colours; range < a.first + end * a.colours; ++range)
        for (int row = a.starts[range], last = row + a.counts[range]; row < last; row += LANES)
            {name}(row & -LANES, range, {arguments});"""
_BATCH_LOOP = """for (int range = a.first + begin * a.colours; range < a.first + end * a.colours; ++range)
        for (int row = a.starts[range], last = row + a.counts[range]; row < last; row += Batch::MOST * LANES)
            {name}(row & -TILE, {{smaller((last - row + LANES - 1) / LANES, +Batch::MOST)}}, {arguments});"""
_ENTRY = """
extern "C" void {name}_entry(const void* packed, i64 begin, i64 end) {{
    struct Arguments {{ {fields} }};
    const Arguments a = *static_cast<const Arguments*>(packed);
    {before}
    {loop}
    {after}
}}
"""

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
    "PyBytes_AsString",
    "PyErr_Occurred",
    "PyEval_SaveThread",
    "PyEval_RestoreThread",
)

_INDICES = np.dtype(np.int32)


def _entry_point(kernel: Declaration) -> str:
    """A loop over the kernel. It takes its arguments packed in 8-byte words."""
    rows = kernel.kind == "ROW_KERNEL"
    fields = ["const int *starts, *counts; i64 first, colours;"] if rows else []
    before, after, arguments = [], [], []
    for parameter in kernel.parameters:
        name = f"{parameter.name}_"
        if parameter.kind == "number":
            fields.append(f"{'double' if parameter.dtype.kind == 'f' else 'i64'} {name};")
        else:
            fields.append(f"{parameter.element}* {name};")
        if parameter.kind == "Tally":
            before.append(f"{parameter.declared} {name};")
            after.append(f"{name}.fold_into(a.{name});")
        elif parameter.kind == "List":
            fields.append(f"i64 {name}size;")
            before.append(f"List {name}(a.{name}, a.{name}size);")
            after.append(f"{name}.flush();")
        arguments.append(name if parameter.kind in ("Tally", "List") else f"a.{name}")
    loop = _BATCH_LOOP if kernel.batched else _ROW_LOOP if rows else _ELEMENT_LOOP
    loop = loop.format(name=kernel.name, arguments=", ".join(arguments))
    return _ENTRY.format(
        name=kernel.name, fields=" ".join(fields), before=" ".join(before), loop=loop, after=" ".join(after)
    )


_view_bytes = (ctypes.c_char * 0).from_buffer


def _address(array: Array) -> int:
    """Three times faster than `array.ctypes.data`, and it refuses an array with gaps."""
    return ctypes.addressof(_view_bytes(array))


@cache
def _runtime() -> ctypes.CDLL:
    library = build_library(read_text("backend/cpu_runtime.cpp"))
    pointer: Any = ctypes.c_void_p
    count = ctypes.c_int64
    for function, arguments in (
        (library.start_pool, [pointer, count]),
        (library.stop_pool, [pointer]),
        (library.run_call, [pointer, ctypes.c_char_p]),
        (library.run_program, [pointer, pointer, count, count]),
        (library.counting_sort, [pointer, count, count, pointer, pointer]),
    ):
        function.argtypes, function.restype = arguments, None
    return library


def _describe(parameter: Parameter) -> tuple[int, int, int]:
    """Its kind, the address of its dtype, which the declaration keeps alive, and its size."""
    if parameter.kind == "number":
        return _FRACTION if parameter.dtype.kind == "f" else _INTEGER, 0, 0
    kind = {"In": _INPUT, "List": _LIST}.get(parameter.kind, _OUTPUT)
    return kind, id(parameter.dtype), parameter.size


def _symbol(library: ctypes.CDLL, name: str) -> int:
    return ctypes.cast(library[name], ctypes.c_void_p).value or 0


@cache
def _method_maker() -> Callable[[str, bytes], Callable[[tuple[Any, ...]], bytes]]:
    """What binds one of cpu_arguments.cpp's methods to a kernel's description."""
    library = build_library(read_text("backend/cpu_arguments.cpp"))
    addresses = [_symbol(ctypes.pythonapi, name) for name in _FUNCTIONS]
    addresses += [id(np.ndarray), object.__basicsize__, _symbol(_runtime(), "run_call")]
    ctypes.memmove(
        _symbol(library, "distsim_python"), np.array(addresses, np.int64).tobytes(), 8 * len(addresses)
    )
    pointer, anything = ctypes.c_void_p, ctypes.py_object
    new = ctypes.PYFUNCTYPE(anything, pointer, anything, pointer)(("PyCFunction_NewEx", ctypes.pythonapi))
    return lambda name, described: new(_symbol(library, name), described, None)


def _spelled_out(rows: Schedule, *arguments: Any) -> tuple[Any, ...]:
    return rows.blocks, rows.starts, rows.counts, rows.first, rows.colours, *arguments


class _CpuKernel(Kernel):
    def __init__(self, declaration: Declaration, library: ctypes.CDLL, pool: NDArray[np.uint8]) -> None:
        super().__init__(declaration)
        assert len(declaration.parameters) <= _MOST_PARAMETERS
        self._pool, self._run = pool, partial(_runtime().run_call, _address(pool))
        table = [(_INTEGER, 0, 0)]  # The extent.
        self._takes_rows = declaration.kind == "ROW_KERNEL"
        if self._takes_rows:
            table += [(_INPUT, id(_INDICES), 0)] * 2 + [(_INTEGER, 0, 0)] * 2  # The schedule.
        table += map(_describe, declaration.parameters)
        grain = _ELEMENTS_PER_THREAD if declaration.kind == "KERNEL" else 1
        head = _address(pool), _symbol(library, f"{declaration.name}_entry"), grain, len(table)
        described = np.array([*head, *itertools.chain(*table)], np.int64).tobytes()
        self._pack, self._launch = (_method_maker()(name, described) for name in ("packing", "launching"))

    def __call__(self, *given: Any) -> None:
        if not self._launch(_spelled_out(*given) if self._takes_rows else given):
            self._refuse(given[1:])

    def bind(self, *given: Any) -> Call:
        if not (words := self._pack(_spelled_out(*given) if self._takes_rows else given)):
            self._refuse(given[1:])
        call = partial(self._run, words)
        vars(call)["kept_alive"] = self._pool, given  # The words hold only their addresses.
        return call

    def _refuse(self, arguments: tuple[Any, ...]) -> None:
        self.check(arguments, np.ndarray)
        raise TypeError(f"{self.declaration.name}: an array is not contiguous, or an output is read-only")


class CpuDevice(Device):
    name = "cpu"
    prelude = "backend/cpu_prelude.h"
    headroom = 3.0  # Pages cost nothing until they are touched, and growing holds two copies for a while.
    xp = np

    def __init__(self, threads: int = 1) -> None:
        super().__init__()
        self._pool = self.allocate(64 * (threads + 1), np.dtype(np.uint8))
        self._pool.fill(0)
        _runtime().start_pool(_address(self._pool), threads)
        self._run_pieces = _symbol(_runtime(), "run_pieces")
        self.threads = int(self._pool[:8].view(np.int64)[0])  # Those that started: rows are packed by it.
        # A forked child has none of these threads, so its pool's first word, their number, becomes 1.
        os.register_at_fork(after_in_child=partial(self._pool[:8].view(np.int64).fill, 1))
        self._stop = weakref.finalize(self, lambda pool: _runtime().stop_pool(_address(pool)), self._pool)

    def compile(self, source: Source) -> dict[str, Kernel]:
        entries = "".join(map(_entry_point, source.kernels))
        library = build_library(f"#define THREADED {int(self.threads > 1)}\n{source.text}{entries}")
        return {kernel.name: _CpuKernel(kernel, library, self._pool) for kernel in source.kernels}

    def allocate(self, size: int, dtype: np.dtype[Any]) -> Array:
        raw = np.empty(size * dtype.itemsize + 64, np.uint8)
        start = -_address(raw) % 64
        return raw[start : start + size * dtype.itemsize].view(dtype)

    def buffer(self, name: str, shape: int | tuple[int, ...], dtype: DTypeLike) -> Array:
        try:
            return np.ndarray(shape, dtype, self._buffers[name])
        except (KeyError, TypeError):  # It is new, or too small.
            return super().buffer(name, shape, dtype)

    def discard(self, names: Sequence[str]) -> None:
        for name in self._buffers.keys() & names:
            pages.discard(self._buffers[name])

    def upload(self, array: NDArray[Any]) -> Array:
        return array if array.flags.carray else array.copy()

    def download(self, array: Array) -> NDArray[Any]:
        return np.asarray(array)

    def group(self, name: str, keys: Array, groups: int) -> tuple[Array, Array]:
        order = self.buffer(name, len(keys), np.int32)
        starts = self.buffer(f"{name} starts", groups + 2, np.int32)
        _runtime().counting_sort(_address(keys), len(keys), groups, _address(order), _address(starts))
        return order, starts[:-1]

    def program(self, calls: Calls) -> Program:
        bound: list[Any] = list(calls)
        table = (ctypes.c_char_p * len(bound))(*[call.args[-1] for call in bound])
        run, pool = _runtime().run_program, _address(self._pool)

        def repeat(times: int) -> None:
            run(pool, table, len(bound), times)

        return repeat

    def interleave(self, calls: Sequence[Call | None], pieces: NDArray[np.int32]) -> Call:
        """Thread t runs `pieces[t]` in order. A piece is an index into `calls`, and the first and the end
        of that call's elements or blocks."""
        bound: list[Any] = list(calls)
        table = (ctypes.c_char_p * len(bound))(*[call and call.args[-1] for call in bound])
        threads, length, _ = pieces.shape
        # As in cpu_runtime.cpp: a `Call` with a grain of 1, and `Interleaved` as its arguments.
        head = struct.pack("5q", self._run_pieces, threads, 1, _address(pieces), length)
        call = partial(_runtime().run_call, _address(self._pool), head + bytes(table))
        vars(call)["kept_alive"] = self._pool, pieces, bound
        return call

    def close(self) -> None:
        self._stop()
