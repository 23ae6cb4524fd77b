"""Random placement: by rounds of proposals or, as a last resort, by pushing overlaps out."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import pairwise

import numpy as np

from distsim.feed.batches import Batch
from distsim.feed.occupancy import Occupancy, build_grids, kernels
from distsim.scene import Domain
from distsim.scene.geometry.space import Space
from distsim.scene.geometry.vectors import ROUND_OFF, Floats, Ints, Spheres

_SMALL_ROUND = 1 << 14  # Proposals that cost little more than the round itself.

_INFLATION = 1.015  # Pushing as if they were larger ends the true overlaps in a finite number of moves.
_MOMENTUM, _GAIN = 0.85, 0.6
_UNIT = 2.0**-30  # Of a radius, as in the kernel.
_MOVE_BUDGET, _MOST_RESTARTS = 1_000_000, 11
_REDRAWN = 0.7  # Of the worst overlap.
_LEAST_PROGRESS = 0.85  # The overlap must shrink by this factor between checks.
_ATTEMPTS = 32

_TRIAL_SPHERES = 3000
_SURE_TO_RELAX = 0.55  # A solid fraction.
_WALL_LAYER = 0.12  # Diameters of solid that a flat face costs.
_MARGIN = 0.015  # Close to a jam, relaxing a large mixture is slow even where it succeeds.
_TOO_LARGE = 6.0  # Times the median size. Such spheres do not fit in the trial, so they count as taken space.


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


def relax(
    shares: Sequence[Unplaced], taken: Occupancy, seed: int, work: int = _MOVE_BUDGET
) -> list[Spheres] | None:
    """For dense mixtures and narrow vessels: all the shares at once, or None if they jam. `taken` stays."""
    world, ids = taken.world, np.concatenate([share.ids for share in shares])
    ends = pairwise(np.cumsum([0] + [len(share.ids) for share in shares]))
    parts = [(share, slice(*span)) for share, span in zip(shares, ends, strict=True)]
    spheres, stuck = np.empty((len(ids), 4)), np.ones(len(ids), np.bool_)
    affordable = work // sum(world.gather(len(ids)))  # Few spheres can have many more moves.
    for start in range(min(affordable // 200, _MOST_RESTARTS) + 1):
        for share, rows in parts:
            _redraw(spheres[rows], np.flatnonzero(stuck[rows]), share, taken, seed, start)
        overlaps = _settle(spheres, parts, taken, moves_per_check=min(max(affordable // 4, 20), 100))
        worst = world.maximum(np.array([overlaps.max(initial=0)]))[0]
        # A jam is often local, so the most squeezed start again. Coincident spheres feel no push.
        stuck = overlaps > _REDRAWN * worst if worst else taken.overlap_lower_ids(spheres, ids)
        if not world.any(bool(stuck.any())):
            return [spheres[rows] for _, rows in parts]
    return None


def _redraw(spheres: Spheres, rows: Ints, share: Unplaced, taken: Occupancy, seed: int, start: int) -> None:
    """Give the rows proposals that avoid walls and given bodies if they can, which might trap them."""
    for attempt in range(start * _ATTEMPTS, (start + 1) * _ATTEMPTS):
        spheres[rows] = propose(share.space, share.ids[rows], share.radii[rows], seed, attempt)
        rows = np.delete(rows, taken.free_rows(spheres[rows], share.space))
        if not taken.world.any(len(rows) > 0):
            return


def _settle(
    spheres: Spheres, parts: Sequence[tuple[Unplaced, slice]], taken: Occupancy, moves_per_check: int
) -> Ints:
    """Move the spheres until their overlaps, which it returns, are gone or have stopped shrinking."""
    move, before, step = np.zeros((len(spheres), 3)), np.inf, 0
    while True:
        push, overlaps = _push_from_spheres(spheres, taken)
        for share, rows in parts:
            _push_from_surfaces(spheres[rows], share.space, push[rows], overlaps[rows])
        total = int(taken.world.total(np.array([overlaps.sum()]))[0])
        checking = step % moves_per_check == 0
        if total == 0 or (checking and total > _LEAST_PROGRESS * before):
            return overlaps
        before, step = total if checking else before, step + 1
        target = spheres[:, :3] + _MOMENTUM * move + _GAIN * push
        for share, rows in parts:
            target[rows] = share.space.nearest(target[rows], share.radii)
        move, spheres[:, :3] = target - spheres[:, :3], target


def _push_from_spheres(spheres: Spheres, taken: Occupancy) -> tuple[Floats, Ints]:
    """The move that would undo each sphere's overlaps, and a measure of them."""
    inflated = spheres * [1, 1, 1, _INFLATION]
    copies = taken.with_images(inflated)[0]
    sums = taken.slabs.sum_of(partial(_push_in_slab, taken), spheres=copies)[: len(spheres)]
    # Rounded up, and small enough to add up over 2³¹ bodies.
    return sums[:, :3] * (_UNIT * inflated[:, 3:]), -(-sums[:, 3] >> 10)


def _push_in_slab(taken: Occupancy, spheres: Spheres) -> Ints:
    slabs, moving = taken.slabs, build_grids(spheres)
    slab = slabs.axis, *[-np.inf, *slabs.cuts, np.inf][slabs.world.rank : slabs.world.rank + 2]
    result = np.empty((len(spheres), 4), np.int64)
    for own in moving:
        sums = np.zeros((len(own.rows), 4), np.int64)
        for grid in moving + taken.grids:
            kernels().push_apart(
                len(sums), *grid.arguments, grid in moving, own.members, _INFLATION, *slab, sums
            )
        result[own.rows] = sums
    return result


def _push_from_surfaces(spheres: Spheres, space: Space, push: Floats, overlaps: Ints) -> None:
    inflated = spheres[:, 3] * _INFLATION
    for distance, away in space.clearances(spheres[:, :3], inflated.max(initial=0.0)):
        near = np.flatnonzero(distance < inflated)
        radius, distance = spheres[near, 3], distance[near]
        push[near] += away[near] * np.minimum(inflated[near] - distance, radius)[:, None]
        overlaps[near] += np.ceil(np.clip(1 - ROUND_OFF - distance / radius, 0, 1) * 2**20).astype(np.int64)


def would_jam(mixture: Sequence[Batch]) -> bool:
    """For the batches of one region, from a small trial in a periodic cube. Every rank makes the same one."""
    if sum(batch.count for batch in mixture) < 5 * _TRIAL_SPHERES:
        return False
    median = float(np.median(_trial_radii(mixture)))
    grains = [batch for batch in mixture if batch.radius <= _TOO_LARGE * median] or list(mixture)
    solid = sum(batch.solid_fraction for batch in grains)
    available = 1 - sum(batch.solid_fraction for batch in mixture) + solid
    radii, space = _trial_radii(grains), mixture[0].space
    cubes = math.fsum(radii * radii * radii)
    faces = float((~space.periodic / space.half).sum())  # Area over volume.
    fraction = solid / available + _WALL_LAYER * faces * 2 * cubes / math.fsum(radii * radii) + _MARGIN
    if fraction <= _SURE_TO_RELAX:
        return False
    side = math.cbrt(4 / 3 * math.pi * cubes / fraction)
    cube = Space(np.full(3, side / 2), np.eye(3), np.full(3, side / 2), periodic=np.ones(3, np.bool_))
    empty = Occupancy(Domain(periodic=dict.fromkeys("xyz", (0.0, side))), radii.max())
    return relax([Unplaced(cube, np.arange(len(radii)), radii)], empty, 0, work=0) is None


def _trial_radii(batches: Sequence[Batch]) -> Floats:
    share = _TRIAL_SPHERES / sum(batch.count for batch in batches)
    parts = [part for batch in batches for part in batch.parts]
    return np.concatenate([part.sample(math.ceil(len(part.members) * share)) for part in parts])
