"""The most memory that the ranks of a job can have between them."""

from __future__ import annotations

import math
import os
import resource
import socket
from collections.abc import Hashable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from distsim.backend.device import Device
from distsim.ranks import environment
from distsim.ranks.world import World

_ROOT = Path("/")


@dataclass(frozen=True)
class Limit:
    source: str
    remedy: str
    size: float  # bytes
    pool: Hashable = None  # The ranks of a node that give the same one share `size`.


def host_limit(world: World) -> Limit:
    """Collective: the tightest, summed over all ranks."""
    return _tightest(list(_host_limits()), world)


def gpu_limit(device: Device, world: World) -> Limit:
    """Collective. A rank that has no GPU sets no limit."""
    size, pool = math.inf, None
    if device.name == "gpu":
        gpu = device.xp.cuda.Device()
        size, pool = gpu.mem_info[1], (os.environ.get("CUDA_VISIBLE_DEVICES"), gpu.id)
    return _tightest([Limit("GPU memory", "run on more GPUs, one a rank", size, pool)], world)


def _tightest(limits: list[Limit], world: World) -> Limit:
    ranks = world.gather((socket.gethostname(), limits))
    totals = []
    for index, limit in enumerate(limits):
        pools = {(node, own[index].pool): own[index].size for node, own in ranks}
        totals.append(Limit(limit.source, limit.remedy, sum(pools.values())))
    return min(totals, key=lambda limit: limit.size)


def _host_limits() -> Iterator[Limit]:
    """The same kinds on every rank. One that is not set, or cannot be read, is infinite."""
    lines = _text(_ROOT / "proc/meminfo").splitlines()
    sizes = {name: float(size) for name, size, *_ in map(str.split, lines)}
    memory, swap = 1024 * sizes.get("MemTotal:", math.inf), 1024 * sizes.get("SwapTotal:", 0)
    yield Limit("physical memory and swap" if swap else "physical memory", "run on more nodes", memory + swap)
    yield Limit("SLURM's grant", "ask for more with --mem, or run on more nodes", _slurm_limit())
    size, group = min(_control_groups(swap), default=(math.inf, ""))
    yield Limit("the limit of its control group", "raise the job's or container's limit", size, group)
    for flag, kind in (("-v", resource.RLIMIT_AS), ("-d", resource.RLIMIT_DATA)):
        soft = resource.getrlimit(kind)[0]
        size = math.inf if soft == resource.RLIM_INFINITY else soft
        yield Limit(f"ulimit {flag}", "raise that limit", size, os.getpid())


def _slurm_limit() -> float:
    """On this node. SLURM counts in MiB, and zero stands for all that there is."""
    by_cpu = environment.number("SLURM_MEM_PER_CPU") * environment.number("SLURM_CPUS_ON_NODE")
    return 2**20 * max(environment.number("SLURM_MEM_PER_NODE"), by_cpu) or math.inf


def _control_groups(swap: float) -> Iterator[tuple[float, str]]:
    """The limit of this process's group and of each above it, with the swap that it may use."""
    for line in _text(_ROOT / "proc/self/cgroup").splitlines():
        _, controllers, path = line.split(":", 2)
        for group in (Path(path), *Path(path).parents):
            folder = _ROOT / "sys/fs/cgroup" / controllers / str(group).lstrip("/")
            if not controllers:
                swapped = min(swap, _number(folder / "memory.swap.max"))
                yield _number(folder / "memory.max") + swapped, str(group)
            elif "memory" in controllers.split(","):
                both = _number(folder / "memory.memsw.limit_in_bytes")
                yield min(_number(folder / "memory.limit_in_bytes") + swap, both), str(group)


def _number(path: Path) -> float:
    text = _text(path).strip()
    return float(text) if text.isdecimal() else math.inf


def _text(path: Path) -> str:
    with suppress(OSError):
        return os.fsdecode(path.read_bytes())
    return ""
