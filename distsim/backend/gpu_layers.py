"""A ROW_KERNEL that takes all colours in one launch, with its records in shared memory: see gpu_layers.h."""

from __future__ import annotations

import os
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from distsim.backend.device import Array, Call, Kernel, Schedule
from distsim.backend.gpu_kernels import NVRTC_OPTIONS, GpuCall, GpuKernel, entry_point, fingerprint
from distsim.backend.source import Declaration, Source, read_text
from distsim.errors import InputError

_SWITCH = "DISTSIM_GPU_LAYERS"
_CLUSTER = 8  # The most blocks that a cluster may have on every GPU.
_CLUSTER_CAPABILITY = 90
_MOST_THREADS = 512  # A thread may then have 128 registers.

_EXTENT = (
    "In<int> starts, In<int> counts, int first, int colours, In<int> members, In<int> sizes, int stride, "
    "In<real> source, Out<real> target, In<real> control, int used, int moving, In<i64> live, int at"
)
# The next colour's range is read before the barrier, which then hides the wait for it.
_ENTRY = """
extern "C" __global__ void CLUSTER __launch_bounds__({threads}) {name}_entry({parameters}) {{
    if (control[IDLE]) return;
    if (at >= 0) used = live[at], moving = live[at + 1];
    const int part = first + blockIdx.x, size = sizes[part];
    int range = part * colours, start = starts[range], count = counts[range];
    stage_in<STAGED_WORDS>(members + i64(part) * stride, size, source, target, moving, control[MOMENTUM]);
    barrier();
    {before}
    for (const int last = range + used - 1; range <= last; ++range) {{
        const int next = smaller(range + 1, last), next_start = starts[next], next_count = counts[next];
        for (int k = threadIdx.x; k < count; k += blockDim.x) {name}({arguments});
        start = next_start, count = next_count;
        barrier();
    }}
    stage_out<STAGED_WORDS>(members + i64(part) * stride, size, target);
    {after}
}}
"""


def layered_text(source: Source, kernel: Declaration, parts: int, words: int, common: int) -> str:
    head = f"#define PARTS {parts}\n#define STAGED_WORDS {words}\n#define COMMON_FIELDS {common}ull\n"
    entry = entry_point(kernel, _ENTRY, _EXTENT, _MOST_THREADS)
    return head + source.text + read_text("backend/gpu_layers.h") + entry


@dataclass(frozen=True)
class Members:
    """The slots that the blocks of some Schedules hold. Each `parts` blocks are a cluster."""

    slots: Array  # (blocks, the most in any)
    sizes: Array  # (blocks,)
    parts: int
    room: int  # Records in a block's shared memory.
    common_fields: int = 0  # A bit for each: see contacts/pair.h.


@dataclass(frozen=True)
class Transfer:
    """Records go from `source` through shared memory to `target`, which may be the same array. The first
    `moving` slots take on the way the control's momentum times their change from `target` to `source`."""

    source: Array
    target: Array
    control: Array  # As in sweep_control.h.
    moving: int = 0


class SharedMemory:
    """What a GPU offers, and the kernels that use it."""

    def __init__(self, cupy: Any) -> None:
        self._cupy, gpu = cupy, cupy.cuda.Device()
        chosen = os.environ.get(_SWITCH) or "1"
        if chosen not in ("0", "1"):
            raise InputError(f"{_SWITCH} is {chosen!r}. Use 0 to sweep colour by colour, or unset it.")
        self.in_use = chosen == "1"
        self.most_bytes = int(gpu.attributes["MaxSharedMemoryPerBlockOptin"])  # Of a block.
        self.most_parts = _CLUSTER if int(gpu.compute_capability) >= _CLUSTER_CAPABILITY else 1
        self.multiprocessors = int(gpu.attributes["MultiProcessorCount"])
        self._functions: dict[Hashable, Any] = {}

    def bind(
        self, kernel: Kernel, rows: Schedule, members: Members, transfer: Transfer, *arguments: Any
    ) -> Call:
        """The kernel may gather and scatter no records but the transfer's."""
        assert isinstance(kernel, GpuKernel)
        room, (_, words) = members.room, transfer.source.shape
        key, size = (
            (kernel, members.parts, words, members.common_fields),
            room * words * transfer.source.itemsize,
        )
        if key not in self._functions:
            text = layered_text(kernel.source, kernel.declaration, *key[1:])
            module = self._cupy.RawModule(code=text, options=NVRTC_OPTIONS)
            function = module.get_function(f"{kernel.declaration.name}_entry")
            function.max_dynamic_shared_size_bytes = self.most_bytes
            self._functions[key] = function
        # The first colours have a row for every other member. Where there are blocks to spare, three small
        # ones share a multiprocessor, and hide each other's barriers.
        crowded = rows.blocks > 2 * self.multiprocessors and 3 * (size + 1024) <= self.most_bytes
        threads = min(max(1 << (room // 4).bit_length(), 32), _MOST_THREADS // (2 if crowded else 1))
        launch = self._functions[key], threads, size
        return _LayerCall(kernel, launch, rows, members, transfer, kernel.values(arguments))


class _LayerCall(GpuCall):
    def __init__(
        self,
        kernel: GpuKernel,
        launch: tuple[Any, int, int],
        rows: Schedule,
        members: Members,
        transfer: Transfer,
        values: tuple[Any, ...],
    ) -> None:
        super().__init__(kernel, [1], values)  # The grid is not a graph's to choose.
        self._function, self._threads, self._bytes = launch
        self._blocks = rows.blocks
        used = np.flatnonzero(rows.widest)[-1:].sum() + 1
        self._integers = [int(used), transfer.moving]
        first, colours, stride = map(
            np.int32, (rows.first // rows.colours, rows.colours, members.slots.shape[1])
        )
        layout = rows.starts, rows.counts, first, colours, members.slots, members.sizes, stride
        self._extent = *layout, transfer.source, transfer.target, transfer.control

    def key(self) -> Hashable:
        return (
            id(self._function),
            self._blocks,
            self._threads,
            self._bytes,
            fingerprint(self._extent + self._values),
        )

    def integers(self) -> list[int]:
        return self._integers

    def launch(self, widths: Sequence[int], live: Array, at: int) -> None:
        arguments = *self._extent, *map(np.int32, self._integers), live, np.int32(at), *self._values
        self._function((self._blocks, 1), (self._threads,), arguments, shared_mem=self._bytes)
