"""Places for a fill on a named lattice."""

from __future__ import annotations

import math

import numpy as np
from numpy.typing import NDArray

from distsim.feed.grid import kernels
from distsim.feed.occupancy import Occupancy
from distsim.feed.scatter import Newcomers, propose
from distsim.scene.geometry.crystal import CHUNK, Crystal
from distsim.scene.geometry.space import ROUND_OFF, Floats, Space


def crystal_sites(
    crystal: Crystal, count: int, mixed: bool, taken: Occupancy, seed: int
) -> tuple[Floats, int]:
    """The first `count` free sites, and how many were found if that is fewer.

    Place k is row k // size of rank k % size. If `mixed`, the places are in random order.
    """
    world, found = taken.slabs.world, 0
    numbers, places = [np.empty(0, np.int64)], [np.empty((0, 3))]
    end = min(crystal.nodes, 50 * count + 10_000_000)  # Beyond this the space is all but blocked.
    chunk = min(CHUNK, end // world.size + 1)
    for first in range(0, end, chunk * world.size):
        start = first + chunk * world.rank
        nodes, spheres = crystal.sites(start, min(start + chunk, end))
        rows = taken.free_rows(spheres * [1, 1, 1, 1 - ROUND_OFF])
        shares = world.gather(len(rows))
        before, found = found + sum(shares[: world.rank]), found + sum(shares)
        rows = rows[: max(count - before, 0)]
        numbers.append(_numbers(before, len(rows), count, seed) if mixed else before + np.arange(len(rows)))
        places.append(spheres[rows, :3] + _shifts(nodes[rows], crystal, seed))
        if found >= count:
            break
    number = np.concatenate(numbers)
    dealt = world.route({"number": number, "at": np.concatenate(places)}, number % world.size)
    return dealt["at"][np.argsort(dealt["number"])], min(found, count)


def _numbers(first: int, length: int, count: int, seed: int) -> NDArray[np.int64]:
    shuffled = np.empty(length, np.int64)
    kernels().shuffle(length, seed, first, count, (count.bit_length() + 1) // 2, shuffled)
    return shuffled


def _shifts(nodes: NDArray[np.int64], crystal: Crystal, seed: int) -> Floats:
    """Uniform in the cube that fits in a ball of the jitter's radius."""
    half = np.full(3, crystal.jitter / math.sqrt(3))
    if crystal.space.flat:
        half *= 1 - crystal.space.axes[1]
    return propose(Newcomers(Space.between(-half, half), nodes, np.zeros(len(nodes))), seed)[:, :3]
