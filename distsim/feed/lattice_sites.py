"""Placement on lattice sites: those of a named crystal, or random ones of a lattice that is dense enough.

Both ways give this rank's centres, and how many were found on all ranks. Centre k goes to rank k % size.
"""

from __future__ import annotations

import math

import numpy as np

from distsim.feed.batches import Batch
from distsim.feed.fitted_lattice import Lattice, loosest_lattice
from distsim.feed.grid import kernels
from distsim.feed.occupancy import Occupancy
from distsim.feed.scatter import propose
from distsim.scene.geometry.crystal import CHUNK, Crystal
from distsim.scene.geometry.space import Space
from distsim.scene.geometry.vectors import ROUND_OFF, Floats, Ints, with_radius

_JITTER = 0.98 / math.sqrt(3)  # Of the free play, along each axis; the rest keeps spheres off the faces.


def crystal_sites(batch: Batch, crystal: Crystal, taken: Occupancy, seed: int) -> tuple[Floats, int]:
    """The first free sites. They are in random order if the batch's spheres differ."""
    world, count, found = taken.world, batch.count, 0
    mixed = len(batch.parts) > 1 or not batch.is_equal
    shift = np.full(3, crystal.jitter / math.sqrt(3))  # The cube that fits in a ball of the jitter's radius.
    if crystal.space.planar:
        shift *= 1 - crystal.space.axes[1]
    numbers, centres = [np.empty(0, np.int64)], [np.empty((0, 3))]
    end = min(crystal.nodes, 50 * count + 10_000_000)  # Beyond this the space is all but blocked.
    chunk = min(CHUNK, end // world.size + 1)
    for first in range(0, end, chunk * world.size):
        start = first + chunk * world.rank
        nodes, spheres = crystal.sites(np.arange(start, min(start + chunk, end)))
        rows = taken.free_rows(spheres * [1, 1, 1, 1 - ROUND_OFF])
        shares = world.gather(len(rows))
        before, found = found + sum(shares[: world.rank]), found + sum(shares)
        rows = rows[: max(count - before, 0)]
        numbers.append(_shuffled(before, len(rows), count, seed) if mixed else before + np.arange(len(rows)))
        centres.append(spheres[rows, :3] + _random_shifts(shift, nodes[rows], seed))
        if found >= count:
            break
    number = np.concatenate(numbers)
    received = world.route({"number": number, "centre": np.concatenate(centres)}, number % world.size)
    return received["centre"][np.argsort(received["number"])], min(found, count)


def random_sites(batch: Batch, taken: Occupancy, seed: int) -> tuple[Floats, int]:
    """Jittered sites, in random order, of about the loosest lattice that has enough free ones."""
    world, space, count = taken.world, batch.space.without_periods(), batch.count
    most_sites = 4 * count + 1_000_000  # Beyond this the space is all but blocked.
    wanted = float(count)
    while True:
        lattice = loosest_lattice(space, batch.radius, wanted)
        free = _free_sites(lattice, space, batch.radius, taken, seed)
        shares = world.gather(len(free))
        if sum(shares) >= count or lattice.count() < wanted or wanted >= most_sites:
            break
        wanted = min(1.05 * lattice.count() * count / max(sum(shares), 1), most_sites)
    before = sum(shares[: world.rank])
    used = free[: max(count - before, 0)]
    received = world.route({"centre": used}, (before + np.arange(len(used))) % world.size)
    return received["centre"], min(sum(shares), count)


def _free_sites(lattice: Lattice, space: Space, radius: float, taken: Occupancy, seed: int) -> Floats:
    """This rank's consecutive part of the free sites, in shuffled order."""
    world, total = taken.world, math.prod(lattice.nodes)
    share = -(-total // world.size)
    end = min((world.rank + 1) * share, total)
    play = max(lattice.pitch / 2 - radius, 0.0)
    parts = []
    for first in range(world.rank * share, (world.rank + 1) * share, CHUNK):
        nodes, unit = lattice.sites(_shuffled(first, min(max(end - first, 0), CHUNK), total, seed))
        local = unit * space.centre_range(radius) + _random_shifts(np.full(3, _JITTER * play), nodes, seed)
        centres = space.to_world(space.confine(local, radius + 0.01 * play))
        parts.append(centres[taken.free_rows(with_radius(centres, radius), space)])
    return np.concatenate(parts)


def _shuffled(first: int, length: int, total: int, seed: int) -> Ints:
    """Part of a random permutation of range(total)."""
    shuffled = np.empty(length, np.int64)
    kernels().shuffle(length, seed, first, total, (total.bit_length() + 1) // 2, shuffled)
    return shuffled


def _random_shifts(most: Floats, nodes: Ints, seed: int) -> Floats:
    return propose(Space.between(-most, most), nodes, np.zeros(len(nodes)), seed)[:, :3]
