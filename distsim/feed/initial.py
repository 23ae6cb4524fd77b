"""The bodies that a scene starts with."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from distsim.backend.device import Device
from distsim.feed.files import PreviousRun, read_file
from distsim.feed.fill_checks import check_fills
from distsim.feed.memory import MemoryLimits
from distsim.feed.new_bodies import listed_body
from distsim.feed.numbering import first_ids
from distsim.feed.placing import fill_bodies
from distsim.feed.trapped_bodies import refuse_trapped
from distsim.fields import BodyTable
from distsim.ranks.world import World
from distsim.scene import ParticleFile, ParticleFill, Scene
from distsim.scene.geometry.vectors import Floats


@dataclass(frozen=True)
class InitialState:
    bodies: BodyTable  # This rank's share. The union over the ranks has the same bits on any rank count.
    queues: list[tuple[str, BodyTable]]  # By inlet. This and the rest are the same on every rank.
    next_id: int
    sources: list[PreviousRun]
    file_speeds: Floats  # m/s, of this rank's bodies from particle files.


def initial_state(scene: Scene, world: World, device: Device | None = None) -> InitialState:
    batches = world.together(lambda: check_fills(scene))
    memory = MemoryLimits(scene, world, device)
    memory.check_stated_counts()
    entries = dict(enumerate(scene.particles))
    files = {k: read_file(scene, k, world) for k, entry in entries.items() if isinstance(entry, ParticleFile)}
    counts = [
        entry.count if isinstance(entry, ParticleFill) else files[k].total for k, entry in entries.items()
    ]
    named = {f"particles.{index}": count for index, count in enumerate(counts)}
    memory.check(named | {"bodies": len(scene.bodies)})
    refuse_trapped(scene, {index: file.table for index, file in files.items()}, batches, world)
    inherited = {index: file.previous_run for index, file in files.items() if file.previous_run}
    offsets, next_id = first_ids(scene, counts, {index: source.ids for index, source in inherited.items()})
    sources = [replace(source, id_offset=offsets[index]) for index, source in inherited.items()]
    queues = [
        (inlet, replace(queue, id=queue.id + source.id_offset))
        for source in sources
        for inlet, queue in source.queues.items()
    ]
    mine = range(world.rank, len(scene.bodies), world.size)
    tables = [listed_body(scene, scene.bodies[index], scene.body_ids[index]) for index in mine]
    tables += [replace(file.table, id=file.table.id + offsets[index]) for index, file in files.items()]
    given = BodyTable.join(tables)
    table = BodyTable.join([given, *fill_bodies(scene, batches, offsets, given, world)]) if batches else given
    speeds = np.linalg.norm(given.velocity[len(mine) :], axis=1)
    return InitialState(table, queues, next_id, sources, speeds)
