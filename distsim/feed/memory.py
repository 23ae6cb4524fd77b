"""The memory that a scene's bodies need and that the job has, and the refusal of those that cannot fit."""

import math
import os
import resource
import socket
import warnings
from collections.abc import Hashable, Iterator, Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

from distsim.backend.device import Device
from distsim.bodies.few_shapes import lists_few_shapes
from distsim.errors import InputError
from distsim.laws.laws import Laws
from distsim.ranks import environment
from distsim.ranks.world import World
from distsim.scene import Inlet, ParticleFile, ParticleFill, Scene
from distsim.scene.particle_files import ParticleSource
from distsim.scene.particle_files.snapshot_file import opened_snapshot
from distsim.scene.particle_files.snapshots import last_snapshot
from distsim.scene.sizes import mean_volume

# Bytes a body, for spheres and for shapes. The least is below what a cloud with no contacts takes, so that
# nothing is refused that would fit. The usual has the candidate pairs at the height of a pour.
_LEAST = 250, 400
_USUAL = 800, 3000
_PLAIN_WORDS = 12, 89  # Of a row with friction alone.
_PER_WORD = 28  # For each further one, as measured with restitution and with Hertz contact.
_BESIDE_A_GPU = 100  # The host makes the bodies' table.
_ROOT = Path("/")


def _likely_laws(scene: Scene) -> Laws:
    return Laws(scene, mass_unit=1.0, few_shapes=lists_few_shapes(scene))


def usual_bytes(scene: Scene, bodies: int) -> int:
    laws = _likely_laws(scene)
    further = laws.geometry_fields + 2 * laws.impulse_fields - _PLAIN_WORDS[laws.manifolds]
    return bodies * (_USUAL[laws.manifolds] + _PER_WORD * max(further, 0))


def count_fed(scene: Scene, inlet: Inlet) -> int:
    """The new bodies that an inlet makes by the scene's end, if it has the space."""
    if not inlet.feeds or inlet.diameter is None:
        return 0
    mass = mean_volume(inlet.diameter) * scene.materials[inlet.material].density
    return int(inlet.bodies_due(scene.time.end, mass) * (1 + 1e-12))


class MemoryLimits:
    """Collective. `counts` are the bodies of each of the scene's entries."""

    def __init__(self, scene: Scene, world: World, device: Device | None) -> None:
        self._scene, self._world, self._host = scene, world, host_limit(world)
        self._gpu = _gpu_limit(device, world) if device and world.any(device.name == "gpu") else None

    def check(self, counts: Mapping[str, int]) -> None:
        for message, certain in self._shortages(counts):
            if certain:
                raise InputError(message)
            warnings.warn(message, stacklevel=2)

    def check_stated_counts(self) -> None:
        """Before any file's rows are read.

        Outlets may take any number of bodies away. An inlet with no `count` may be meant to top up a vessel.
        """
        scene = self._scene
        counts = {"bodies": len(scene.bodies)}
        for index, entry in enumerate(scene.particles):
            counts[f"particles.{index}"] = self._world.on_first(partial(self._stated_count, entry))
        inlets = {} if scene.outlets else {f"inlets.{inlet.name}": inlet for inlet in scene.inlets}
        fed = {name: count_fed(scene, inlet) for name, inlet in inlets.items()}
        counted = {
            name: fed[name] for name, inlet in inlets.items() if (inlet.count, inlet.mass) != (None, None)
        }
        for message, certain in self._shortages(counts | counted):
            if certain:
                raise InputError(message)
        for message, certain in self._shortages(counts | fed):
            if certain:
                warnings.warn(f"{message} That is, if all find room to enter by time.end.", stacklevel=2)

    def _stated_count(self, entry: ParticleFile | ParticleFill) -> int:
        """0 if a file does not say, or is too small to be worth a pass."""
        if isinstance(entry, ParticleFill):
            return entry.count
        with suppress(InputError, OSError), warnings.catch_warnings(action="ignore"):  # Reading reports them.
            if path := last_snapshot(entry.file):
                with opened_snapshot(path) as snapshot:
                    return snapshot.count
            if entry.file.stat().st_size * _LEAST[0] > self._host.size:
                source = ParticleSource(entry.file, entry.unit, self._scene.domain.plane)
                return source.frames[-1].layout().stated_rows or 0
        return 0

    def _shortages(self, counts: Mapping[str, int]) -> Iterator[tuple[str, bool]]:
        """For each kind of memory that may run out, a message and whether it must."""
        scene, total, entry = self._scene, sum(counts.values()), max(counts, key=lambda name: counts[name])
        least = _LEAST[_likely_laws(scene).manifolds]
        needs = [(self._gpu or self._host, total * least, usual_bytes(scene, total))]
        if self._gpu:
            needs.append((self._host, total * _BESIDE_A_GPU, total * _BESIDE_A_GPU))
        bodies = f"{counts[entry]:,} bodies" + (f", and {total:,} in all," if total > counts[entry] else "")
        for limit, least, usual in sorted(needs, key=lambda need: need[0].size >= need[1]):
            if usual <= limit.size:
                continue
            later = f", and about {in_bytes(usual)} as a bed" if usual > least else ""
            fitting = float(f"{total * limit.size / usual:.2g}")
            message = (
                f"{scene.origin}: {entry}: {bodies} need at least {in_bytes(least)} of memory{later}. This "
                f"job has {in_bytes(limit.size)} ({limit.source}), enough for about {fitting:,.0f}. Use "
                f"fewer or larger bodies, or {limit.remedy}."
            )
            yield message, least > limit.size


def in_bytes(count: float) -> str:
    for unit in ("kB", "MB", "GB"):
        count /= 1000
        if count < 999.5:
            return f"{count:.3g} {unit}"
    return f"{count / 1000:,.1f} TB"


class Limit(NamedTuple):
    source: str
    remedy: str
    size: float  # bytes
    pool: Hashable = None  # The ranks of a node that give the same one share `size`.


def _gpu_limit(device: Device, world: World) -> Limit:
    """Collective. A rank that has no GPU sets no limit."""
    size, pool = math.inf, None
    if device.name == "gpu":
        gpu = device.xp.cuda.Device()
        size, pool = gpu.mem_info[1], (os.environ.get("CUDA_VISIBLE_DEVICES"), gpu.id)
    return _tightest([Limit("GPU memory", "run on more GPUs, one a rank", size, pool)], world)


def _tightest(limits: list[Limit], world: World) -> Limit:
    """Collective: summed over all ranks, which list the same kinds."""
    ranks = world.gather((socket.gethostname(), limits))
    totals = []
    for index, limit in enumerate(limits):
        pools = {(node, own[index].pool): own[index].size for node, own in ranks}
        totals.append(Limit(limit.source, limit.remedy, sum(pools.values())))
    return min(totals, key=lambda limit: limit.size)


def host_limit(world: World) -> Limit:
    """Collective. A limit that is not set, or cannot be read, is infinite."""
    lines = _text(_ROOT / "proc/meminfo").splitlines()
    sizes = {name: float(size) for name, size, *_ in map(str.split, lines)}
    memory, swap = 1024 * sizes.get("MemTotal:", math.inf), 1024 * sizes.get("SwapTotal:", 0)
    # SLURM counts a node's grant in MiB, and zero stands for all that there is.
    by_cpu = environment.number("SLURM_MEM_PER_CPU") * environment.number("SLURM_CPUS_ON_NODE")
    granted = 2**20 * max(environment.number("SLURM_MEM_PER_NODE"), by_cpu) or math.inf
    size, group = min(_control_groups(swap), default=(math.inf, ""))
    limits = [
        Limit("physical memory and swap" if swap else "physical memory", "run on more nodes", memory + swap),
        Limit("SLURM's grant", "ask for more with --mem, or run on more nodes", granted),
        Limit("the limit of its control group", "raise the job's or container's limit", size, group),
    ]
    for flag, kind in (("-v", resource.RLIMIT_AS), ("-d", resource.RLIMIT_DATA)):
        soft = resource.getrlimit(kind)[0]
        size = math.inf if soft == resource.RLIM_INFINITY else soft
        limits.append(Limit(f"ulimit {flag}", "raise that limit", size, os.getpid()))
    return _tightest(limits, world)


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
