"""RawModule: CUDA source built for the host, and launches whose arguments are checked against it."""

import ctypes
import itertools
import os
import re
from pathlib import Path
from unittest import mock

import numpy as np
from emulation import signatures
from emulation.arrays import ndarray
from emulation.machine import CudaError, Machine
from emulation.signatures import like

from distsim.backend.compiler import build_library

_HOST_CUDA = Path(__file__).with_name("host_cuda.h").read_text(encoding="utf-8")
_METER = Path(__file__).with_name("meter.h").read_text(encoding="utf-8")
_CHECKED_TYPES = {
    "using In = const T*;": "using In = {}::Readable<T>;",
    "using Out = T*;": "using Out = {}::Writable<T>;",
}
_ENTRY = re.compile(r'extern "C" __global__ void (?:CLUSTER )?(?:__launch_bounds__\((\d+)\) )?(\w+)\(')
_SHARED = "extern __shared__ __align__(16) real stage[];"
_OWN_SHARED = "#define stage host::shared_of<Out<real>>(blockIdx.x % host::parts)"
_PARTS = re.compile(r"^#define PARTS (\d+)$", re.MULTILINE)
_USUAL_SHARED_BYTES = 48 * 1024  # A kernel must ask for more.
_ARRAY = 0x10000
_Span = ctypes.c_int64 * 3  # host::Readable


class RawModule:
    @like("RawModule")
    def __init__(self, code, options=()):
        self._most_threads = {name: int(bound or 1024) for bound, name in _ENTRY.findall(code)}
        self._flush = "#define DOUBLE_PRECISION 1" not in code
        self._parts = int(found[1]) if (found := _PARTS.search(code)) else 1
        if self._parts > 1 and int(Machine.current.compute_capability) < 90:
            raise CudaError("clusters need compute capability 9.0")
        if found:
            Machine.current.layered.append(code)
        code = code.replace(_SHARED, _OWN_SHARED)
        metered = Machine.current.traffic is not None
        for plain, checked in _CHECKED_TYPES.items():
            assert plain in code
            code = code.replace(plain, checked.format("meter" if metered else "host"))
        exposed = "".join(f"\nEXPOSE({name})" for name in self._most_threads)
        # Quick to build, and free of the vectoriser, whose faults the CPU device's build may have.
        with mock.patch.dict(os.environ, DISTSIM_CPU_FLAGS="-O1"):
            self._library = build_library(_HOST_CUDA + (_METER if metered else "") + code + exposed)
        self._library.run_launch.restype = ctypes.c_char_p

    @like("RawModule.get_function")
    def get_function(self, name):
        return _RawKernel(self._library, name, self._most_threads[name], self._flush, self._parts)


class _RawKernel:
    def __init__(self, library, name, most_threads, flush, parts):
        if signatures.cupy is not None:
            signatures.real("RawKernel.max_dynamic_shared_size_bytes")
        self.max_dynamic_shared_size_bytes = min(_USUAL_SHARED_BYTES, Machine.current.shared_bytes)
        self.name, self.flush, self.parts, self.run = name, flush, parts, library.run_launch
        self.read_meter = getattr(library, "read_meter", None)
        self.body = ctypes.cast(library[f"{name}_body"], ctypes.c_void_p)
        self._most_threads = most_threads
        codes = library[f"{name}_codes"]
        codes.restype = ctypes.POINTER(ctypes.c_int)
        self._parameters = [
            (bool(code & _ARRAY), np.dtype(f"{chr(code >> 8 & 0xFF)}{code & 0xFF}"))
            for code in itertools.takewhile(bool, codes())
        ]

    @like("RawKernel.__call__")
    def __call__(self, grid, block, args, shared_mem=0):
        self._check(grid, block, args)
        machine, launch = Machine.current, _Launch(self, grid, block, args, shared_mem)
        if not shared_mem <= self.max_dynamic_shared_size_bytes <= machine.shared_bytes:
            raise CudaError(f"{self.name}: {shared_mem} bytes of shared memory are too many")
        if grid[0] % self.parts or (shared_mem and block[0] % 32):
            raise CudaError(f"{self.name}: {grid}, {block} is not of whole clusters and warps")
        if machine.capture is None:
            machine.counts.launches += 1
            machine.submit(lambda keep=args: launch())
        else:
            machine.capture.append(launch)

    def _check(self, grid, block, args):
        if any(type(size) is not int for size in grid + block) or len(grid) > 2 or len(block) > 1:
            raise TypeError(f"{self.name}: grid {grid} and block {block} must be tuples of int")
        if min(grid) < 1 or (*grid, 1)[1] > 65535 or not 1 <= block[0] <= self._most_threads:
            raise CudaError(f"{self.name}: invalid configuration {grid}, {block}")
        if len(args) != len(self._parameters):
            raise TypeError(f"{self.name} takes {len(self._parameters)} arguments, not {len(args)}")
        for place, (value, (is_array, dtype)) in enumerate(zip(args, self._parameters, strict=True)):
            suits = (
                type(value) is ndarray and value.flags.c_contiguous
                if is_array
                else isinstance(value, np.generic)
            )
            if not suits or value.dtype != dtype:
                wanted = "a contiguous device array" if is_array else "a NumPy scalar"
                raise TypeError(f"{self.name}: argument {place} must be {wanted} of {dtype}")


class _Record(ctypes.Structure):
    """host::Launch"""

    _fields_ = (
        *((name, ctypes.c_void_p) for name in ("body", "arguments", "order")),
        *((name, ctypes.c_uint) for name in ("grid_x", "grid_y", "block", "flush", "parts", "shared")),
    )


class _Launch:
    """Copies of the arguments' values. It keeps no array alive."""

    def __init__(self, kernel, grid, block, args, shared):
        self._kernel = kernel
        self._arrays = [
            (k, value.data.ptr, value.dtype) for k, value in enumerate(args) if type(value) is ndarray
        ]
        self._values = [
            _Span(value.data.ptr, value.size)
            if type(value) is ndarray
            else ctypes.create_string_buffer(value.tobytes(), 8)
            for value in args
        ]
        self._pointers = (ctypes.c_void_p * len(args))(*map(ctypes.addressof, self._values))
        x, y = (*grid, 1)[:2]
        self._order = (ctypes.c_uint * (x * y * -(-block[0] // 32)))()
        addresses = ctypes.addressof(self._pointers), ctypes.addressof(self._order)
        shape = x, y, block[0], kernel.flush, kernel.parts, shared
        self._record = ctypes.byref(_Record(kernel.body, *addresses, *shape))

    def share_spans(self, spans):
        """Take the arrays' bounds from a graph's table, since they may change between its launches."""
        for place, address, dtype in self._arrays:
            self._pointers[place] = ctypes.addressof(spans.setdefault((address, dtype), self._values[place]))

    def __call__(self):
        if error := self._kernel.run(self._record):
            raise CudaError(f"{self._kernel.name}: {error.decode()}")
        if self._kernel.read_meter:
            figures = (ctypes.c_int64 * 3)()
            self._kernel.read_meter(figures)
            traffic = Machine.current.traffic[self._kernel.name.removesuffix("_entry")]
            for name, figure in zip(vars(traffic), figures, strict=True):
                vars(traffic)[name] += figure
