"""The choice among the ways of placing a scene's fills."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np

from distsim.feed.batches import Batch
from distsim.feed.crystal_sites import crystal_sites
from distsim.feed.fill import no_room
from distsim.feed.grid import kernels
from distsim.feed.occupancy import Occupancy, Slabs
from distsim.feed.relax import relax
from distsim.feed.replica import would_jam
from distsim.feed.scatter import Newcomers, scatter
from distsim.feed.sites import find_sites
from distsim.ranks.world import World
from distsim.scene import Scene
from distsim.scene.geometry.images import Images
from distsim.scene.geometry.space import Spheres

_PROPOSALS_PER_SPHERE = 30
_SPARE_PROPOSALS = 500_000
_SMALL_BATCH = 50_000
_SIFTING_RATIO = 3  # Spheres this much smaller fill the gaps of the others, and pack more densely.


def place_batches(
    scene: Scene, batches: Sequence[Batch], shares: Sequence[Newcomers], obstacles: Spheres, world: World
) -> list[Spheres]:
    """The spheres of each share. Member k of a batch is in the share of rank k % size."""
    world.together(kernels)
    slabs = Slabs.through(world, [batch.space for batch in batches], [batch.count for batch in batches])
    images = Images(scene.domain.origin, scene.domain.period, max(batch.radius for batch in batches))
    taken = Occupancy(slabs, images).adding(
        obstacles if scene.domain.periodic else _within_reach(obstacles, batches)
    )
    placed = []
    for batch, share in zip(batches, shares, strict=True):
        if batch.crystal:
            mixed = len(batch.parts) > 1 or not batch.is_equal
            sites, found = crystal_sites(batch.crystal, batch.count, mixed, taken, scene.seed)
            if found < batch.count:
                raise no_room(scene, batches, batch, found)
            placed.append(np.column_stack([sites, share.radii]))
            taken = taken.adding(placed[-1]) if len(placed) < len(batches) else taken
    placed += _place_at_random(scene, batches[len(placed) :], shares[len(placed) :], taken)
    return [images.wrap(spheres) for spheres in placed]


def _place_at_random(
    scene: Scene, batches: Sequence[Batch], shares: Sequence[Newcomers], given: Occupancy
) -> list[Spheres]:
    work = dict(enumerate(zip(batches, shares, strict=True)))
    placed, found = _place_in_turn(work, given, scene.seed)
    if len(placed) == len(batches):
        return list(placed.values())
    failed = batches[len(placed)]
    # The large spheres of a wide region may have crowded a small region within it.
    inner_first = sorted(work, key=lambda k: batches[k].space.volume)
    if inner_first != list(work):
        placed, _ = _place_in_turn({k: work[k] for k in inner_first}, given, scene.seed)
        if len(placed) == len(batches):
            return [placed[k] for k in work]
    if _may_relax(batches, failed, found) and (relaxed := relax(shares, given, scene.seed)):
        return relaxed
    raise no_room(scene, batches, failed, found)


def _place_in_turn(
    work: Mapping[int, tuple[Batch, Newcomers]], taken: Occupancy, seed: int
) -> tuple[dict[int, Spheres], int]:
    """The spheres of the batches before the first that fails, and how many of the last one tried fit."""
    placed, found = {}, 0
    for key, (batch, share) in work.items():
        spheres, taken, found = _place(batch, share, taken, seed)
        if found < batch.count:
            break
        placed[key] = spheres
    return placed, found


def _place(batch: Batch, share: Newcomers, taken: Occupancy, seed: int) -> tuple[Spheres, Occupancy, int]:
    """The spheres, the space taken with them, and how many on all ranks found a place."""
    scattered = 0
    if batch.solid_fraction <= batch.packings.proposals:
        spheres, after = scatter(share, taken, seed, _PROPOSALS_PER_SPHERE * batch.count + _SPARE_PROPOSALS)
        scattered = sum(taken.slabs.world.gather(int(np.isfinite(spheres[:, 3]).sum())))
        if scattered == batch.count:
            return spheres, after, scattered
    if batch.space.laps():  # Its sites would overlap each other's images.
        return np.empty((0, 4)), taken, scattered
    seed = (seed + batch.entries[0]) % 2**63  # Or all batches would favour the same nodes.
    sites, found = find_sites(batch.space, batch.radius, batch.count, taken, seed)
    if found < batch.count:
        return np.empty((0, 4)), taken, max(found, scattered)
    spheres = np.column_stack([sites, share.radii])
    return spheres, taken.adding(spheres), found


def _may_relax(batches: Sequence[Batch], failed: Batch, found: int) -> bool:
    """A jam takes long to show, so rule out the sure ones."""
    mixture = [batch for batch in batches if batch.region == failed.region]
    similar = mixture[0].radius < _SIFTING_RATIO * mixture[-1].radius
    if similar and sum(batch.solid_fraction for batch in mixture) > failed.packings.random_close:
        return False
    # The first batch has no earlier one to push aside, and in bulk its lattice is denser than a jam.
    if failed is batches[0] and (found == 0 or (failed.count > _SMALL_BATCH and failed.is_equal)):
        return False
    return failed.space.flat or not would_jam(mixture)


def _within_reach(spheres: Spheres, batches: Sequence[Batch]) -> Spheres:
    bounds = np.array([batch.space.bounds() for batch in batches])
    centre, radius = spheres[:, :3], spheres[:, 3:]
    near = (centre + radius >= bounds[:, 0].min(axis=0)) & (centre - radius <= bounds[:, 1].max(axis=0))
    return spheres.compress(near.all(axis=1), axis=0)
