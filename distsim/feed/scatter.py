"""Random placement by rounds of proposals."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from distsim.feed.grid import kernels
from distsim.feed.occupancy import Occupancy
from distsim.scene.geometry.space import Floats, Space, Spheres

_SMALL_ROUND = 1 << 14  # Proposals that cost little more than the round itself.


@dataclass(frozen=True)
class Newcomers:
    """This rank's share of some spheres that need a place in one space."""

    space: Space
    ids: NDArray[np.int64]
    radii: Floats


def propose(newcomers: Newcomers, seed: int, first_attempt: int = 0, attempts: int = 1) -> Spheres:
    """`attempts` rows a body, uniform in the space. Each depends on (seed, id, attempt) alone."""
    space, spheres = newcomers.space, np.empty((len(newcomers.ids) * attempts, 4))
    frame = np.concatenate([space.centre, space.axes.ravel(), space.half, ~space.wraps])
    kernels().propose(
        len(spheres),
        seed,
        newcomers.ids,
        newcomers.radii,
        first_attempt,
        attempts,
        frame,
        space.round,
        spheres,
    )
    return spheres


def scatter(newcomers: Newcomers, taken: Occupancy, seed: int, budget: int) -> tuple[Spheres, Occupancy]:
    """Place spheres until all are in, or the rest would take more than `budget` proposals in all.

    In a round each waiting body picks its first proposal that is free, and keeps it unless that overlaps
    the pick of a lower id. Rows of bodies that found no place are NaN.
    """
    world = taken.slabs.world
    placed = np.full((len(newcomers.ids), 4), np.nan)
    waiting = np.arange(len(placed))
    left = int(world.total(np.array([len(waiting)]))[0])
    round_limit = max(left, _SMALL_ROUND)
    first_attempt, attempts, cost = 0, 1, 1.0
    while left and left * cost <= budget:
        ids = newcomers.ids[waiting]
        asking = Newcomers(newcomers.space, ids, newcomers.radii[waiting])
        proposals = propose(asking, seed, first_attempt, attempts)
        free = taken.free_rows(proposals, newcomers.space)
        firsts = free[np.diff(free // attempts, prepend=-1) > 0]
        picks, bodies = proposals.take(firsts, axis=0), firsts // attempts
        won = ~taken.outranked(picks, ids[bodies])
        picks, bodies = picks[won], bodies[won]
        placed[waiting[bodies]] = picks
        taken, waiting = taken.adding(picks), np.delete(waiting, bodies)

        free_count, winners = world.total(np.array([len(free), len(picks)])).tolist()
        cost = left * attempts / (free_count + 1)  # Proposals for each free one.
        budget -= max(left * attempts, _SMALL_ROUND // 16)
        first_attempt, left = first_attempt + attempts, left - winners
        attempts = min(int(cost if free_count else 4 * cost) + 1, round_limit // max(left, 1))
    return placed, taken
