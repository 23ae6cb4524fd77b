"""The bodies that a scene starts with, and the choice among the ways of placing its fills."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from distsim.backend.device import Device
from distsim.feed.batches import Batch, in_region
from distsim.feed.files import PreviousRun, read_files
from distsim.feed.fill_checks import check_fills, no_space_error
from distsim.feed.lattice_sites import crystal_sites, random_sites
from distsim.feed.memory import MemoryLimits
from distsim.feed.new_bodies import at_rest, first_ids, from_template, listed_bodies
from distsim.feed.occupancy import Occupancy, Slabs, covering_spheres, kernels
from distsim.feed.position_checks import refuse_trapped
from distsim.feed.scatter import Unplaced, relax, scatter, would_jam
from distsim.fields import BodyTable
from distsim.ranks.world import World
from distsim.scene import ParticleFill, Scene
from distsim.scene.geometry.vectors import Floats, Spheres, wrapped

_PROPOSALS_PER_SPHERE = 30
_SPARE_PROPOSALS = 500_000
_SMALL_BATCH = 50_000
_FINES_RATIO = 3  # Spheres this much smaller fill the gaps of the others, and pack more densely.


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
    files = read_files(scene, world)
    entries = enumerate(scene.particles)
    counts = [entry.count if isinstance(entry, ParticleFill) else files[k].total for k, entry in entries]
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
    numbered = (replace(file.table, id=file.table.id + offsets[index]) for index, file in files.items())
    listed = listed_bodies(scene, world)
    table = BodyTable.join([listed, *numbered])
    speeds = np.linalg.norm(table.velocity[len(listed) :], axis=1)
    if batches:
        table = BodyTable.join([table, *_fill_bodies(scene, batches, offsets, table, world)])
    return InitialState(table, queues, next_id, sources, speeds)


def _fill_bodies(
    scene: Scene, batches: Sequence[Batch], offsets: Sequence[int], given: BodyTable, world: World
) -> Iterator[BodyTable]:
    """Collective: this rank's share, clear of every rank's `given` bodies."""
    world.together(kernels)
    shares = {}
    for batch in batches:
        parts = batch.own_members(world)
        ids = np.concatenate([offsets[part.entry] + members for part, members in parts])
        radii = np.concatenate([part.radii(members) for part, members in parts])
        shares[batch] = Unplaced(batch.space, ids, radii)
    for batch, spheres in _place_all(scene, shares, _occupied_by(given, scene, batches, world)).items():
        spheres, start = wrapped(spheres, scene.domain), 0
        for part, members in batch.own_members(world):
            rows, start = slice(start, start + len(members)), start + len(members)
            table = at_rest(scene, part.fill, shares[batch].ids[rows], spheres[rows, :3], spheres[rows, 3])
            table.velocity[:] = part.fill.velocity
            yield from_template(table, scene, part.fill, table.id)


def _occupied_by(given: BodyTable, scene: Scene, batches: Sequence[Batch], world: World) -> Occupancy:
    spaces, largest = [batch.space for batch in batches], max(batch.radius for batch in batches)
    columns = given.position, given.radius, given.orientation, given.shape
    poses = np.column_stack([column for column in columns if column is not None])
    spheres = covering_spheres(scene, np.asarray(poses, np.float64), largest)
    if not scene.domain.periodic:  # Only those near the fills matter.
        corners = np.concatenate([space.bounds() for space in spaces])
        centre, radius = spheres[:, :3], spheres[:, 3:]
        near = (centre + radius >= corners.min(axis=0)) & (centre - radius <= corners.max(axis=0))
        spheres = spheres.compress(near.all(axis=1), axis=0)
    slabs = Slabs.through(world, spaces, [batch.count for batch in batches])
    return Occupancy(scene.domain, largest, slabs).adding(spheres)


def _place_all(scene: Scene, shares: dict[Batch, Unplaced], taken: Occupancy) -> dict[Batch, Spheres]:
    placed: dict[Batch, Spheres] = {}
    for batch, share in shares.items():
        if not batch.crystal:  # Crystals come first.
            rest = {other: share for other, share in shares.items() if not other.crystal}
            return placed | _place_at_random(scene, rest, taken)
        sites, found = crystal_sites(batch, batch.crystal, taken, scene.seed)
        if found < batch.count:
            raise no_space_error(scene, [batch], batch, found)
        placed[batch] = np.column_stack([sites, share.radii])
        taken = taken.adding(placed[batch]) if len(placed) < len(shares) else taken
    return placed


def _place_at_random(scene: Scene, shares: dict[Batch, Unplaced], given: Occupancy) -> dict[Batch, Spheres]:
    batches, failures = list(shares), []
    # The large spheres of a wide region may crowd a small region within it. If so, try the small one first.
    inner_first = sorted(batches, key=lambda batch: batch.space.volume)
    for order in (batches,) if inner_first == batches else (batches, inner_first):
        placed, taken = {}, given
        for batch in order:
            placed[batch], taken, found = _place(batch, shares[batch], taken, scene.seed)
            if found < batch.count:
                failures.append((batch, found))
                break
        else:
            return {batch: placed[batch] for batch in batches}
    del placed, taken  # Relaxing needs the memory.
    if _may_relax(batches, *failures[0]) and (relaxed := relax(list(shares.values()), given, scene.seed)):
        return dict(zip(batches, relaxed, strict=True))
    raise no_space_error(scene, batches, *failures[0])


def _place(batch: Batch, share: Unplaced, taken: Occupancy, seed: int) -> tuple[Spheres, Occupancy, int]:
    """The spheres, the space taken with them, and how many on all ranks found a place."""
    scattered = 0
    if batch.solid_fraction <= batch.packings.proposals:
        spheres, after = scatter(share, taken, seed, _PROPOSALS_PER_SPHERE * batch.count + _SPARE_PROPOSALS)
        scattered = sum(taken.world.gather(int(np.isfinite(spheres[:, 3]).sum())))
        if scattered == batch.count:
            return spheres, after, scattered
    if batch.space.lengths_over_period():  # Its sites would overlap each other's images.
        return np.empty((0, 4)), taken, scattered
    seed = (seed + batch.entries[0]) % 2**63  # Or all batches would favour the same nodes.
    sites, found = random_sites(batch, taken, seed)
    if found < batch.count:
        return np.empty((0, 4)), taken, max(found, scattered)
    spheres = np.column_stack([sites, share.radii])
    return spheres, taken.adding(spheres), found


def _may_relax(batches: Sequence[Batch], failed: Batch, found: int) -> bool:
    """Relaxing takes long to fail, so it is skipped where the spheres are sure to jam."""
    mixture, fraction = in_region(batches, failed.region)
    if mixture[0].radius < _FINES_RATIO * mixture[-1].radius and fraction > failed.packings.random_close:
        return False
    # The first batch has no earlier one to push aside, and in bulk its lattice is denser than a jam.
    if failed is batches[0] and (found == 0 or (failed.count > _SMALL_BATCH and failed.is_equal)):
        return False
    return failed.space.planar or not would_jam(mixture)
