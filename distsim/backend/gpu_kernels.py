"""Kernels on a GPU: their `__global__` entry points, grids and arguments."""

from __future__ import annotations

import operator
from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from distsim.backend.device import Array, Call, Kernel, Schedule
from distsim.backend.source import Declaration, Source

# No fused multiply-add: every operation must round as it does on a CPU.
NVRTC_OPTIONS = ("--std=c++17", "--fmad=false")

# Whole warps, which `fold_warp` relies on. Long tasks spread over more multiprocessors in small blocks.
_BLOCK_THREADS = {"KERNEL": 128, "ROW_KERNEL": 128, "TASK_KERNEL": 32}
# More threads than today's GPUs hold at once. Beyond that, each takes several elements.
MOST_BLOCKS = 4096

# In a graph, `at` is not negative, and the count and the other integers come from `live[at:]`.
_ELEMENT_EXTENT = "int count, In<i64> live, int at"
_ROW_EXTENT = "In<int> starts, In<int> counts, int first, int colours"
_ROW_RANGE = "const int range = first + blockIdx.y * colours, start = starts[range], count = counts[range];"
_ENTRY = """
extern "C" __global__ void __launch_bounds__({threads}) {name}_entry({parameters}) {{
    {find_count} {before}
    for (unsigned k = blockIdx.x * blockDim.x + threadIdx.x; k < unsigned(count); k += gridDim.x * blockDim.x)
        {name}({arguments});
    {after}
}}
"""


def module_text(source: Source) -> str:
    text = source.text
    for kernel in source.kernels:
        extent = _ROW_EXTENT if kernel.kind == "ROW_KERNEL" else _ELEMENT_EXTENT
        text += entry_point(kernel, _ENTRY, extent, _BLOCK_THREADS[kernel.kind])
    return text


def entry_point(kernel: Declaration, template: str, extent: str, threads: int) -> str:
    rows = kernel.kind == "ROW_KERNEL"
    parameters = [extent]
    arguments = ["start + int(k), range" if rows else "int(k)"]
    before, after, integers = [], [], ["count"]
    for parameter in kernel.parameters:
        name = f"{parameter.name}_"
        if parameter.kind == "Tally":
            parameters.append(f"Out<i64> {name}words")
            before.append(f"{parameter.declared} {name};")
            after.append(f"fold_warp({name}, {name}words);")
        elif parameter.kind == "List":
            parameters.append(f"Out<i64> {name}words, i64 {name}size")
            before.append(f"List {name}{{{name}words, {name}size}};")
            integers.append(f"{name}size")
        else:
            parameters.append(f"{parameter.declared} {name}")
        if parameter.kind == "number" and parameter.dtype.kind == "i":
            integers.append(name)
        arguments.append(name)
    reading = ", ".join(f"{name} = live[at + {place}]" for place, name in enumerate(integers))
    return template.format(
        threads=threads,
        find_count=_ROW_RANGE if rows else f"if (at >= 0) {reading};",
        name=kernel.name,
        parameters=", ".join(parameters),
        before=" ".join(before),
        arguments=", ".join(arguments),
        after=" ".join(after),
    )


def fingerprint(values: Iterable[Any]) -> tuple[Hashable, ...]:
    """What a launch copies from its arguments. Bytes tell −0 from 0, and NaN equals itself in them."""
    return tuple(value.tobytes() if isinstance(value, np.generic) else value.data.ptr for value in values)


class GpuCall(ABC):
    """The launches of one kernel. `widths` has the blocks that each needs, but any number above 0 works."""

    def __init__(self, kernel: GpuKernel, sizes: Iterable[int], values: tuple[Any, ...]) -> None:
        self._function, self._block, self._values = kernel.function, (kernel.threads,), values
        self._placeholder = kernel.placeholder
        self.widths = [min(-(-max(size, 0) // kernel.threads), MOST_BLOCKS) for size in sizes]

    def __call__(self) -> None:
        self.launch(self.widths, self._placeholder, -1)

    @abstractmethod
    def key(self) -> Hashable:
        """Equal for calls that differ only in their widths and integers. It keeps no array alive."""

    def integers(self) -> list[int]:
        """What a graph must hold in device memory for this call."""
        return []

    @abstractmethod
    def launch(self, widths: Sequence[int], live: Array, at: int) -> None:
        """With the integers at `live[at:]`, or with a negative `at` as they were bound."""


class _ElementCall(GpuCall):
    def __init__(self, kernel: GpuKernel, count: int, values: tuple[Any, ...]) -> None:
        super().__init__(kernel, [count], values)
        self._count = count

    def key(self) -> Hashable:
        captured = (value for value in self._values if not isinstance(value, np.signedinteger))
        return id(self._function), fingerprint(captured)

    def integers(self) -> list[int]:
        return [self._count, *(int(value) for value in self._values if isinstance(value, np.signedinteger))]

    def launch(self, widths: Sequence[int], live: Array, at: int) -> None:
        if widths[0]:
            extent = np.int32(self._count), live, np.int32(at)
            self._function((widths[0], 1), self._block, extent + self._values)


class _RowCall(GpuCall):
    """A launch for each colour. Each reads its own start and count from device memory."""

    def __init__(self, kernel: GpuKernel, rows: Schedule, values: tuple[Any, ...]) -> None:
        if not rows.ordered:
            rows = replace(rows, blocks=rows.blocks * rows.colours, colours=1)
        super().__init__(kernel, rows.widest.tolist(), values)
        self._schedule = rows

    def key(self) -> Hashable:
        rows = self._schedule
        layout = rows.first, rows.blocks, rows.colours, rows.only
        return id(self._function), layout, fingerprint((rows.starts, rows.counts, *self._values))

    def launch(self, widths: Sequence[int], live: Array, at: int) -> None:
        rows = self._schedule
        for colour, width in enumerate(widths):
            if width:
                extent = rows.starts, rows.counts, np.int32(rows.first + colour), np.int32(rows.colours)
                self._function((width, rows.blocks), self._block, extent + self._values)


class GpuKernel(Kernel):
    def __init__(self, declaration: Declaration, source: Source, function: Any, placeholder: Array) -> None:
        """`placeholder` is any int64 array on the device."""
        super().__init__(declaration)
        self.source, self.function, self.placeholder = source, function, placeholder
        self.threads = _BLOCK_THREADS[declaration.kind]

    def bind(self, extent: int | Schedule, *arguments: Any) -> Call:
        if isinstance(extent, Schedule):
            return _RowCall(self, extent, self.values(arguments))
        return _ElementCall(self, int(extent), self.values(arguments))

    def values(self, arguments: Sequence[Any]) -> tuple[Any, ...]:
        """CuPy passes a Python number as 8 bytes whatever the kernel expects, and ignores strides."""
        self.check(arguments, type(self.placeholder))
        values = []
        for parameter, argument in zip(self.declaration.parameters, arguments, strict=True):
            if parameter.kind == "number":
                number = argument if parameter.dtype.kind == "f" else operator.index(argument)
                values.append(parameter.dtype.type(number))
                continue
            if not argument.flags.c_contiguous:
                raise TypeError(f"{self.declaration.name}: {parameter.name} must be contiguous")
            values.append(argument)
            if parameter.kind == "List":
                values.append(np.int64(argument.size))
        return tuple(values)
