"""The bodies that a scene starts with."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from distsim.backend.device import Device
from distsim.feed.batches import Batch, Part
from distsim.feed.caught import refuse_caught
from distsim.feed.files import Inheritance, read_file
from distsim.feed.fill import check_fills
from distsim.feed.flow.queues import assign_queues
from distsim.feed.memory import check_memory, check_stated_counts
from distsim.feed.new_bodies import at_rest, grains, single
from distsim.feed.numbering import first_ids
from distsim.feed.obstacles import obstacles, poses
from distsim.feed.placing import place_batches
from distsim.feed.scatter import Newcomers
from distsim.fields import BodyTable
from distsim.ranks.world import World
from distsim.scene import ParticleFile, ParticleFill, Scene


@dataclass(frozen=True)
class InitialState:
    bodies: BodyTable  # This rank's share. The union over the ranks has the same bits on any rank count.
    queues: dict[str, BodyTable]  # By inlet. This and the rest are the same on every rank.
    next_id: int
    sources: list[Inheritance]
    file_speeds: NDArray[np.float64]  # m/s, of this rank's bodies from particle files.


def initial_state(scene: Scene, world: World, device: Device | None = None) -> InitialState:
    batches = world.together(lambda: check_fills(scene))
    check_stated_counts(scene, world, device)
    entries = dict(enumerate(scene.particles))
    files = {k: read_file(scene, k, world) for k, entry in entries.items() if isinstance(entry, ParticleFile)}
    counts = [
        entry.count if isinstance(entry, ParticleFill) else files[k].total for k, entry in entries.items()
    ]
    named = {f"particles.{index}": count for index, count in enumerate(counts)}
    check_memory(scene, named | {"bodies": len(scene.bodies)}, world, device)
    refuse_caught(scene, {index: file.table for index, file in files.items()}, batches, world)
    earlier = {index: file.inheritance for index, file in files.items() if file.inheritance}
    offsets, next_id = first_ids(scene, counts, {index: source.ids for index, source in earlier.items()})
    sources = [replace(source, id_offset=offsets[index]) for index, source in earlier.items()]
    queued = (
        (inlet, replace(queue, id=queue.id + source.id_offset))
        for source in sources
        for inlet, queue in source.queues.items()
    )
    mine = range(world.rank, len(scene.bodies), world.size)
    tables = [single(scene, scene.bodies[index], scene.body_ids[index]) for index in mine]
    tables += [replace(file.table, id=file.table.id + offsets[index]) for index, file in files.items()]
    given = BodyTable.join(tables)
    table = BodyTable.join([given, *_fills(scene, batches, offsets, given, world)]) if batches else given
    speeds = np.linalg.norm(given.velocity[len(mine) :], axis=1)
    queues = assign_queues(scene, queued)
    return InitialState(table, queues, next_id, sources, speeds)


def initial_bodies(scene: Scene, world: World) -> BodyTable:
    return initial_state(scene, world).bodies


def _fills(
    scene: Scene, batches: list[Batch], offsets: list[int], given: BodyTable, world: World
) -> Iterator[BodyTable]:
    shares = [_share(batch, offsets, world) for batch in batches]
    taken = obstacles(scene, poses(given), max(batch.radius for batch in batches))
    placed = place_batches(scene, batches, shares, taken, world)
    for batch, share, spheres in zip(batches, shares, placed, strict=True):
        start = 0
        for part, members in _deal(batch, world):
            rows, start = slice(start, start + len(members)), start + len(members)
            table = at_rest(scene, part.fill, share.ids[rows], spheres[rows, :3], spheres[rows, 3])
            table.velocity[:] = part.fill.velocity
            yield grains(table, scene, part.fill, table.id)


def _share(batch: Batch, offsets: list[int], world: World) -> Newcomers:
    dealt = list(_deal(batch, world))
    ids = np.concatenate([offsets[part.entry] + members for part, members in dealt])
    return Newcomers(batch.space, ids, np.concatenate([part.radii(members) for part, members in dealt]))


def _deal(batch: Batch, world: World) -> Iterator[tuple[Part, NDArray[np.int64]]]:
    """Members are dealt out in turn, so that each rank has as many low ids, which win conflicts."""
    dealt = 0
    for part in batch.parts:
        yield (
            part,
            np.arange(part.members.start + (world.rank - dealt) % world.size, part.members.stop, world.size),
        )
        dealt += len(part.members)
