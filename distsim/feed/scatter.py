"""Random placement by rounds of proposals."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from distsim.feed.grid import kernels
from distsim.feed.occupancy import Occupancy
from distsim.scene.geometry.space import Space
from distsim.scene.geometry.vectors import Floats, Ints, Spheres

_SMALL_ROUND = 1 << 14  # Proposals that cost little more than the round itself.


@dataclass(frozen=True)
class Unplaced:
    """This rank's share of some spheres that need a place in one space."""

    space: Space
    ids: Ints
    radii: Floats


def propose(space: Space, ids: Ints, radii: Floats, seed: int, first: int = 0, attempts: int = 1) -> Spheres:
    """A row for each body and attempt, uniform in the space. Each depends on (seed, id, attempt) alone."""
    spheres = np.empty((len(ids) * attempts, 4))
    frame = np.concatenate([space.centre, space.axes.ravel(), space.half, ~space.periodic])
    kernels().propose(len(spheres), seed, ids, radii, first, attempts, frame, space.round, spheres)
    return spheres


def scatter(share: Unplaced, taken: Occupancy, seed: int, budget: int) -> tuple[Spheres, Occupancy]:
    """Place spheres until all are in, or the rest would take more than `budget` proposals in all.

    In a round each waiting body picks its first proposal that is free, and keeps it unless that overlaps
    the pick of a lower id. Rows of bodies that found no place are NaN.
    """
    placed = np.full((len(share.ids), 4), np.nan)
    waiting = np.arange(len(placed))
    left = sum(taken.world.gather(len(waiting)))
    round_limit = max(left, _SMALL_ROUND)
    first_attempt, attempts, cost = 0, 1, 1.0
    while left and left * cost <= budget:
        ids = share.ids[waiting]
        proposals = propose(share.space, ids, share.radii[waiting], seed, first_attempt, attempts)
        free = taken.free_rows(proposals, share.space)
        firsts = free[np.diff(free // attempts, prepend=-1) > 0]
        picks, bodies = proposals.take(firsts, axis=0), firsts // attempts
        kept = ~taken.overlap_lower_ids(picks, ids[bodies])
        picks, bodies = picks[kept], bodies[kept]
        placed[waiting[bodies]] = picks
        taken, waiting = taken.adding(picks), np.delete(waiting, bodies)

        free_count, kept_count = taken.world.total(np.array([len(free), len(picks)])).tolist()
        cost = left * attempts / (free_count + 1)  # Proposals for each free one.
        budget -= max(left * attempts, _SMALL_ROUND // 16)
        first_attempt, left = first_attempt + attempts, left - kept_count
        attempts = min(int(cost if free_count else 4 * cost) + 1, round_limit // max(left, 1))
    return placed, taken
