"""Dense placement on randomly chosen, jittered lattice sites."""

from __future__ import annotations

import math

import numpy as np

from distsim.feed.grid import kernels
from distsim.feed.lattice import Lattice, loosest_lattice
from distsim.feed.occupancy import Occupancy
from distsim.feed.scatter import Newcomers, propose
from distsim.scene.geometry.space import Floats, Space, Spheres

_CHUNK = 1 << 17  # Nodes that a rank tests at a time.
_JITTER = 0.98 / math.sqrt(3)  # Of the free play, along each axis; the rest keeps spheres off the faces.


def find_sites(space: Space, radius: float, count: int, taken: Occupancy, seed: int) -> tuple[Floats, int]:
    """Free places for `count` spheres of up to this radius, and how many were found if that is fewer.

    The places are in random order, and place k is row k // size of rank k % size.
    """
    world, space = taken.slabs.world, space.walled()
    most_sites = 4 * count + 1_000_000  # Beyond this the space is all but blocked.
    wanted = float(count)
    while True:
        lattice = loosest_lattice(space, radius, wanted)
        free = _free_sites(lattice, space, radius, taken, seed)
        shares = world.gather(len(free))
        if sum(shares) >= count or lattice.count() < wanted or wanted >= most_sites:
            break
        wanted = min(1.05 * lattice.count() * count / max(sum(shares), 1), most_sites)
    number = sum(shares[: world.rank]) + np.arange(len(free))
    used = number < count
    return world.route({"at": free[used, :3]}, number[used] % world.size)["at"], min(sum(shares), count)


def _free_sites(lattice: Lattice, space: Space, radius: float, taken: Occupancy, seed: int) -> Spheres:
    """This rank's consecutive part of the free sites, in shuffled order."""
    world, total = taken.slabs.world, math.prod(lattice.nodes)
    share = -(-total // world.size)
    end = min((world.rank + 1) * share, total)
    play = max(lattice.pitch / 2 - radius, 0.0)
    shake = Space(np.zeros(3), np.eye(3), np.full(3, _JITTER * play), round=False)
    parts = []
    for first in range(world.rank * share, (world.rank + 1) * share, _CHUNK):
        nodes = np.empty(min(max(end - first, 0), _CHUNK), np.int64)
        kernels().shuffle(len(nodes), seed, first, total, (total.bit_length() + 1) // 2, nodes)
        nodes, unit = lattice.sites(nodes)
        spheres = propose(Newcomers(shake, nodes, np.zeros(len(nodes))), seed)
        local = space.confine(unit * space.room(radius) + spheres[:, :3], radius + 0.01 * play)
        spheres[:, :3], spheres[:, 3] = space.to_world(local), radius
        parts.append(spheres[taken.free_rows(spheres, space)])
    return np.concatenate(parts)
