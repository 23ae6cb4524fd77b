"""The last resort for dense mixtures and narrow vessels: start with overlaps, and push them out."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from distsim.feed.grid import build_grids, kernels
from distsim.feed.occupancy import Occupancy
from distsim.feed.scatter import Newcomers, propose
from distsim.fields import Columns
from distsim.scene.geometry.space import ROUND_OFF, Floats, Space, Spheres, wall_distance

_SWELLING = 1.015  # Pushing as if they were larger ends the true overlaps in a finite number of moves.
_MOMENTUM, _GAIN = 0.85, 0.6
_UNIT = 2.0**-30  # Of a radius, as in the kernel.
_WORK, _MOST_TURNS = 1_000_000, 12
_SQUEEZED = 0.7  # Of the worst overlap.
_LEAST_PROGRESS = 0.85  # The overlap must shrink by this factor between checks.
_ATTEMPTS = 32


def relax(
    shares: Sequence[Newcomers], taken: Occupancy, seed: int, patient: bool = True
) -> list[Spheres] | None:
    """Spheres for all the shares at once, or None if they jam. What is in `taken` stays where it is."""
    world, ids = taken.slabs.world, np.concatenate([share.ids for share in shares])
    parts = [slice(*ends) for ends in pairwise(np.cumsum([0] + [len(share.ids) for share in shares]))]
    spheres, stuck = np.empty((len(ids), 4)), np.ones(len(ids), np.bool_)
    affordable = _WORK // sum(world.gather(len(ids))) * patient  # Patience is cheap with few spheres.
    for turn in range(min(affordable // 200 + 1, _MOST_TURNS)):
        for share, part in zip(shares, parts, strict=True):
            _redraw(spheres[part], np.flatnonzero(stuck[part]), share, taken, seed, turn)
        overlaps = _settle(spheres, shares, parts, taken, moves_per_check=min(max(affordable // 4, 20), 100))
        worst = world.maximum(np.array([overlaps.max(initial=0)]))[0]
        # A jam is often local, so the most squeezed start again. Coincident spheres feel no push.
        stuck = overlaps > _SQUEEZED * worst if worst else taken.outranked(spheres, ids)
        if not any(world.gather(stuck.any())):
            return [spheres[part] for part in parts]
    return None


def _redraw(
    spheres: Spheres, rows: NDArray[np.intp], share: Newcomers, taken: Occupancy, seed: int, turn: int
) -> None:
    """Give the rows proposals that avoid walls and given bodies if they can, which might trap them."""
    for attempt in range(turn * _ATTEMPTS, (turn + 1) * _ATTEMPTS):
        spheres[rows] = propose(Newcomers(share.space, share.ids[rows], share.radii[rows]), seed, attempt)
        rows = np.delete(rows, taken.free_rows(spheres[rows], share.space))
        if not any(taken.slabs.world.gather(len(rows))):
            return


def _settle(
    spheres: Spheres,
    shares: Sequence[Newcomers],
    parts: Sequence[slice],
    taken: Occupancy,
    moves_per_check: int,
) -> NDArray[np.int64]:
    """Move the spheres until their overlaps, which it returns, are gone or have stopped shrinking."""
    move, before, step = np.zeros((len(spheres), 3)), np.inf, 0
    while True:
        push, overlaps = _push(spheres, taken)
        for share, part in zip(shares, parts, strict=True):
            _push_from_surfaces(spheres[part], share.space, push[part], overlaps[part])
        total = int(taken.slabs.world.total(np.array([overlaps.sum()]))[0])
        checking = step % moves_per_check == 0
        if total == 0 or (checking and total > _LEAST_PROGRESS * before):
            return overlaps
        before, step = total if checking else before, step + 1
        target = spheres[:, :3] + _MOMENTUM * move + _GAIN * push
        for share, part in zip(shares, parts, strict=True):
            space = share.space
            target[part] = space.to_world(space.confine(space.to_local(target[part]), share.radii))
        move, spheres[:, :3] = target - spheres[:, :3], target


def _push(spheres: Spheres, taken: Occupancy) -> tuple[Floats, NDArray[np.int64]]:
    """The move that each sphere's neighbours ask for, and a measure of its overlaps."""
    swollen = spheres * [1, 1, 1, _SWELLING]
    sums = taken.slabs.ask({"spheres": taken.images.of(swollen)[0]}, partial(_push_in_slab, taken))[
        : len(spheres)
    ]
    # Rounded up, and small enough to add up over 2³¹ bodies.
    return sums[:, :3] * (_UNIT * swollen[:, 3:]), -(-sums[:, 3] >> 10)


def _push_from_surfaces(spheres: Spheres, space: Space, push: Floats, overlaps: NDArray[np.int64]) -> None:
    centres, swollen = spheres[:, :3], spheres[:, 3] * _SWELLING
    reach = swollen.max(initial=0.0)
    wrapped = space.images.wrap(centres)
    surfaces = [wall_distance(wall, wrapped, reach=reach) for wall in space.walls]
    for solid in space.solids:
        distance, away = surfaces[space.walls.index(solid.wall)]
        buried = solid.buries(wrapped)
        depth, inward = wall_distance(solid.wall, wrapped[buried])
        distance[buried], away[buried] = -depth, -inward
    for distance, away in surfaces + (space.interior.depths(centres, reach) if space.interior else []):
        near = np.flatnonzero(distance < swollen)
        radius, distance = spheres[near, 3], distance[near]
        push[near] += away[near] * np.minimum(swollen[near] - distance, radius)[:, None]
        overlaps[near] += np.ceil(np.clip(1 - ROUND_OFF - distance / radius, 0, 1) * 2**20).astype(np.int64)


def _push_in_slab(taken: Occupancy, copies: Columns) -> NDArray[np.int64]:
    slabs, moving = taken.slabs, build_grids(copies["spheres"])
    low, high = [-np.inf, *slabs.cuts, np.inf][slabs.world.rank : slabs.world.rank + 2]
    grids = [(grid, True) for grid in moving] + [(grid, False) for tier in taken.tiers for grid in tier]
    result = np.empty((len(copies["spheres"]), 4), np.int64)
    for asking in moving:
        sums = np.zeros((len(asking.rows), 4), np.int64)
        for grid, moves in grids:
            kernels().push_apart(
                len(sums), *grid.arguments, moves, asking.members, _SWELLING, slabs.axis, low, high, sums
            )
        result[asking.rows] = sums
    return result
