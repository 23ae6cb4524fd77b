"""A ROW_KERNEL that takes all colours in one launch, with its records in shared memory: see gpu_layers.h."""

from __future__ import annotations

import os
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from distsim.backend.device import Array, Call, Kernel, Schedule
from distsim.backend.gpu_kernels import NVRTC_OPTIONS, GpuCall, GpuKernel, entry_point, fingerprint
from distsim.backend.source import Declaration, Source, read_text
from distsim.errors import InputError

_SWITCH = "DISTSIM_GPU_LAYERS"
_CLUSTER = 8  # The most blocks that a cluster may have on every GPU.
_CLUSTER_CAPABILITY = 90
_MOST_THREADS = {4: 512, 8: 384}  # By the bytes of a number. A thread may then have 128 or 168 registers.
_WARP, _REGISTERS, _MOST_SHARING = 32, 65_536, 3  # A multiprocessor's registers are in four equal banks.

_EXTENT = (
    "In<int> starts, In<int> counts, int first, int colours, In<int> members, In<int> sizes, int stride, "
    "In<real> source, Out<real> target, In<real> control, int used, int moving, In<i64> live, int at"
)
# A colour's range is read two barriers ahead, and each thread's first row one.
_ENTRY = """
extern "C" __global__ void CLUSTER __launch_bounds__({threads}) {name}_entry({parameters}) {{
    if (control[IDLE]) return;
    if (at >= 0) used = live[at], moving = live[at + 1];
    const int part = first + blockIdx.x, size = sizes[part], last = part * colours + used - 1;
    int range = part * colours, start = starts[range], count = counts[range];
    int next_start = starts[smaller(range + 1, last)], next_count = range < last ? counts[range + 1] : 0;
    stage_in<STAGED_WORDS>(members + i64(part) * stride, size, source, target, moving, control[MOMENTUM]);
    real held_control[IDLE + 1];
    UNROLL for (int word = 0; word <= IDLE; ++word) held_control[word] = control[word];
    int fetched_ends = 0; {declare}
    auto fetch = [&](int row) {{ fetched_ends = __ldcs(&ends_[row]); {fetch} }};
    if (int(threadIdx.x) < count) fetch(start + threadIdx.x);
    barrier();
    {before}
    for (; range <= last; ++range) {{
        const int later = smaller(range + 2, last), later_start = starts[later];
        const int later_count = range + 2 <= last ? counts[later] : 0;
        const bool has_next = int(threadIdx.x) < next_count;
        if (int(threadIdx.x) >= count && has_next) fetch(next_start + threadIdx.x);
        for (int k = threadIdx.x; k < count; k += blockDim.x) {{
            int held_ends[] = {{fetched_ends}}; {hold}
            const bool has_more = int(k + blockDim.x) < count;
            if (has_more || has_next) fetch(has_more ? start + k + blockDim.x : next_start + threadIdx.x);
            {name}(0, range, {held});
            {put_back}
        }}
        start = next_start, count = next_count, next_start = later_start, next_count = later_count;
        barrier();
    }}
    stage_out<STAGED_WORDS>(members + i64(part) * stride, size, target);
    {after}
}}
"""


class Layout(NamedTuple):
    """What a kernel is compiled for."""

    parts: int
    threads: int  # The most of a block.
    words: int  # Of a staged record.
    fields: tuple[int, ...]  # For each argument: those of a row, or 0 if it is no array of rows.
    common: int  # A bit for each field of `geometry` that all rows have alike.


def layered_text(source: Source, kernel: Declaration, layout: Layout) -> str:
    parts = {"declare": "", "fetch": "", "hold": "", "put_back": ""}
    held = []
    for parameter, fields in zip(kernel.parameters, layout.fields, strict=True):
        name = parameter.name
        if not fields:
            held.append(f"held_{name}" if name in ("ends", "control") else f"{name}_")
            continue
        held.append(f"held_{name}.tile")
        common = layout.common if name == "geometry" else 0
        parts["declare"] += f"Fetched<{fields}, {common}ull> fetched_{name}({name}_); "
        parts["fetch"] += f"fetched_{name}.fetch({name}_, row); "
        parts["hold"] += f"Held<{fields}> held_{name}(fetched_{name}); "
        if parameter.kind == "Out":
            parts["put_back"] += f"held_{name}.put_back({name}_, start + k); "
    head = f"#define PARTS {layout.parts}\n#define STAGED_WORDS {layout.words}\n"
    entry = entry_point(kernel, _ENTRY, _EXTENT, layout.threads, held=", ".join(held), **parts)
    return head + source.text + read_text("backend/gpu_layers.h") + entry


@dataclass(frozen=True)
class Members:
    """The slots that the blocks of some Schedules hold. Each `parts` blocks are a cluster."""

    slots: Array  # (blocks, the most in any)
    sizes: Array  # (blocks,)
    parts: int
    room: int  # Records in a block's shared memory.
    common_fields: int = 0  # A bit for each: see Layout.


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
        self._functions: dict[Hashable, tuple[Any, int]] = {}  # With the registers that a thread gets.

    def bind(
        self, kernel: Kernel, rows: Schedule, members: Members, transfer: Transfer, *arguments: Any
    ) -> Call:
        """The kernel may use no records but the transfer's, and change rows only by `store`."""
        assert isinstance(kernel, GpuKernel)
        room, (_, words) = members.room, transfer.source.shape
        fields = tuple(array.shape[1] if getattr(array, "ndim", 0) == 3 else 0 for array in arguments)
        layout = Layout(
            members.parts, _MOST_THREADS[transfer.source.itemsize], words, fields, members.common_fields
        )
        key, size = (kernel, layout), room * words * transfer.source.itemsize
        if key not in self._functions:
            text = layered_text(kernel.source, kernel.declaration, layout)
            module = self._cupy.RawModule(code=text, options=NVRTC_OPTIONS)
            function = module.get_function(f"{kernel.declaration.name}_entry")
            function.max_dynamic_shared_size_bytes = self.most_bytes
            self._functions[key] = function, function.num_regs + -function.num_regs % 8
        # Where there are blocks to spare, several share a multiprocessor, and hide each other's barriers.
        (function, registers), waves = self._functions[key], -(-rows.blocks // self.multiprocessors)
        sharing = max(min(waves, self.most_bytes // (size + 1024), _MOST_SHARING), 1)
        warps = _REGISTERS // (sharing * 4 * _WARP * registers) * 4
        # The first colours have a row for every other member.
        threads = min(max(1 << (room // 4).bit_length(), _WARP), warps * _WARP, layout.threads)
        launch = function, threads, size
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
