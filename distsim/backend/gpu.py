"""The GPU device, on CuPy.

Kernels, graphs, copies and the stages' array operations all go to CuPy's current stream, and so run
in the order written. A second stream serves only to record graphs.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from distsim.backend.device import Array, Call, Device, Kernel, Mailbox
from distsim.backend.gpu_graphs import Graphs
from distsim.backend.gpu_kernels import NVRTC_OPTIONS, GpuCall, GpuKernel, module_text
from distsim.backend.gpu_mailbox import DirectMailbox, Staging, mpi_is_cuda_aware
from distsim.backend.gpu_setup import take_gpu
from distsim.backend.source import Source
from distsim.errors import DistsimError


class GpuDevice(Device):
    name = "gpu"
    prelude = "backend/gpu_prelude.h"
    queues = wide_launches = True
    threads = 1

    def __init__(self, local_rank: int = 0) -> None:
        super().__init__()
        self.cuda_aware_mpi = mpi_is_cuda_aware()
        self.xp = cupy = take_gpu(local_rank)
        self._graphs = Graphs(cupy)
        self._placeholder = cupy.empty(1, np.int64)
        self._staging: defaultdict[str, Staging] = defaultdict(lambda: Staging(cupy))

    def compile(self, source: Source) -> dict[str, Kernel]:
        module = self.xp.RawModule(code=module_text(source), options=NVRTC_OPTIONS)
        return {
            kernel.name: GpuKernel(kernel, module.get_function(f"{kernel.name}_entry"), self._placeholder)
            for kernel in source.kernels
        }

    def allocate(self, size: int, dtype: np.dtype[Any]) -> Array:
        try:
            return self.xp.empty(size, dtype)
        except MemoryError as error:
            raise DistsimError(f"The GPU's memory is full. Run on more GPUs, one a rank. {error}") from None

    def upload(self, array: NDArray[Any]) -> Array:
        return self.xp.asarray(array, order="C")

    def download(self, array: Array) -> NDArray[Any]:
        return cast("NDArray[Any]", self.xp.asnumpy(array))

    def download_all(self, arrays: Mapping[str, Array]) -> dict[str, NDArray[Any]]:
        parts = [array.reshape(-1).view(np.uint8) for array in arrays.values() if array.size]
        joined = self.download(self.xp.concatenate(parts)) if parts else np.empty(0, np.uint8)
        pieces = np.split(joined, np.cumsum([array.nbytes for array in arrays.values()]))
        return {
            name: piece.copy().view(array.dtype).reshape(array.shape)
            for (name, array), piece in zip(arrays.items(), pieces, strict=False)
        }

    def group(self, name: str, keys: Array, groups: int) -> tuple[Array, Array]:
        order = self.buffer(name, len(keys), np.int32)
        starts = self.buffer(f"{name} starts", groups + 1, np.int32)
        if len(keys):
            order[...] = self.xp.argsort(keys, kind="stable")
            starts[...] = self.xp.searchsorted(keys[order], self.xp.arange(groups + 1, dtype=np.int32))
        else:
            starts.fill(0)
        return order, starts

    def program(self, calls: Sequence[Call]) -> Callable[[int], None]:
        return self._graphs.program(cast("Sequence[GpuCall]", calls))

    def mailbox(self, name: str, array: Array) -> Mailbox:
        return DirectMailbox(self.xp, array) if self.cuda_aware_mpi else self._staging[name].mailbox(array)

    def close(self) -> None:
        self.xp.cuda.get_current_stream().synchronize()
        self._graphs.clear()
        self._staging.clear()
        self.xp.get_default_memory_pool().free_all_blocks()
        self.xp.get_default_pinned_memory_pool().free_all_blocks()
