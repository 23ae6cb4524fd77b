"""Choose a rank's device."""

import ctypes
import importlib.util
import os
import warnings

from distsim.backend.cpu import CpuDevice
from distsim.backend.device import Device
from distsim.errors import InputError

_MOST_THREADS = 1024


def open_device(kind: str, threads: int | None, local_rank: int, local_size: int) -> Device:
    """`local_rank` and `local_size` place this rank among those of its node."""
    if kind not in ("auto", "cpu", "gpu"):
        raise InputError(f"device {kind!r} is not known. Use auto, cpu or gpu.")
    if threads is not None and not 1 <= threads <= _MOST_THREADS:
        raise InputError(f"threads is {threads}. Use a number from 1 to {_MOST_THREADS}.")
    if kind == "gpu" or (kind == "auto" and importlib.util.find_spec("cupy") and _has_cuda_driver()):
        from distsim.backend.gpu import GpuDevice

        try:
            return GpuDevice(local_rank)
        except InputError as missing:
            if kind == "gpu":
                raise
            warnings.warn(f"Running on the CPU. {missing}", stacklevel=2)
    return CpuDevice(threads or _default_threads(local_size))


def _has_cuda_driver() -> bool:
    """Asked first, as importing CuPy takes longer than the rest of start-up."""
    try:
        ctypes.CDLL("libcuda.so.1")
    except OSError:
        return False
    return True


def _default_threads(local_size: int) -> int:
    """This rank's share of the cores. Ranks that a launcher has bound see only their own."""
    if (limit := os.environ.get("OMP_NUM_THREADS", "")).isdecimal() and int(limit) > 0:
        return min(int(limit), _MOST_THREADS)
    cores = os.cpu_count() or 1
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else cores
    if (granted := os.environ.get("SLURM_CPUS_PER_TASK", "")).isdecimal():  # Not every site enforces it.
        allowed = min(allowed, int(granted))
    return max(1, min(allowed, cores // local_size))
