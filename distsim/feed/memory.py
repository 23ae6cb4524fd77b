"""The memory that a scene's bodies need, and the refusal of those that cannot fit."""

from __future__ import annotations

import warnings
from collections.abc import Mapping

from distsim.backend.device import Device
from distsim.domain.memory_limits import gpu_limit, host_limit
from distsim.domain.world import World
from distsim.errors import InputError
from distsim.scene import Scene

# Bytes a body, for spheres and for shapes. The least is below what a cloud with no contacts takes, so that
# nothing is refused that would fit. The usual has the candidate pairs at the height of a pour.
_LEAST = 250, 400
_USUAL = 800, 3000
_BESIDE_A_GPU = 100  # The host makes the bodies' table.


def usual_bytes(scene: Scene, bodies: int) -> int:
    return bodies * _USUAL[scene.is_rigid]


def check_memory(scene: Scene, counts: Mapping[str, int], world: World, device: Device | None) -> None:
    """Collective. `counts` has the bodies of each entry."""
    total, entry = sum(counts.values()), max(counts, key=lambda name: counts[name])
    least, usual = total * _LEAST[scene.is_rigid], usual_bytes(scene, total)
    needs = [(host_limit(world), least, usual)]
    if device and world.any(device.name == "gpu"):
        table = total * _BESIDE_A_GPU
        needs = [(gpu_limit(device, world), least, usual), (needs[0][0], table, table)]
    bodies = f"{counts[entry]:,} bodies" + (f", and {total:,} in all," if total > counts[entry] else "")
    for limit, least, usual in sorted(needs, key=lambda need: need[0].size >= need[1]):
        if usual <= limit.size:
            continue
        later = f", and about {in_bytes(usual)} as a bed" if usual > least else ""
        fitting = float(f"{total * limit.size / usual:.2g}")
        message = (
            f"{scene.origin}: {entry}: {bodies} need at least {in_bytes(least)} of memory{later}. This job "
            f"has {in_bytes(limit.size)} ({limit.source}), enough for about {fitting:,.0f}. Use fewer or "
            f"larger bodies, or {limit.remedy}."
        )
        if least > limit.size:
            raise InputError(message)
        warnings.warn(message, stacklevel=2)


def in_bytes(count: float) -> str:
    for unit in ("kB", "MB", "GB"):
        count /= 1000
        if count < 999.5:
            return f"{count:.3g} {unit}"
    return f"{count / 1000:,.1f} TB"
