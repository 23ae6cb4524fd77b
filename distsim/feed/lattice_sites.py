"""Placement on lattice sites: those of a named crystal, or random ones of a lattice fitted to the space.

Both ways give this rank's centres, and how many were found on all ranks. Centre k goes to rank k % size.
"""

import math
from dataclasses import dataclass
from itertools import product

import numpy as np

from distsim.feed.batches import Batch
from distsim.feed.occupancy import Occupancy, kernels
from distsim.feed.scatter import propose
from distsim.scene.geometry.crystal import CHUNK, Crystal
from distsim.scene.geometry.space import Space
from distsim.scene.geometry.vectors import ROUND_OFF, Floats, Ints, with_radius

# Spacings, in pitches, of close-packed rows, face-centred cubes, hexagonal planes and plain cubes.
_SPACINGS = (0.5, math.sqrt(0.5), math.sqrt(0.75), 1.0)
_ON_THE_RIM = 1 + 1e-12
_COUNTED_ROWS = 1024  # The area of a wider disc gives its sites closely enough.

_JITTER = 0.98 / math.sqrt(3)  # Of the free play, along each axis; the rest keeps spheres off the faces.


@dataclass(frozen=True)
class Lattice:
    """Nodes from face to face of the range of centres, at least `pitch` apart.

    A staggered lattice keeps those whose indices have an even sum, which gives face-centred cubes in
    bulk, hexagons in a sheet and a zigzag in a tube.
    """

    nodes: tuple[int, int, int]
    staggered: bool
    round: bool
    pitch: float

    def count(self) -> int:
        """The number of sites."""
        across, rows, layers = self.nodes
        columns, even = across * rows, (across * rows + 1) // 2
        if self.round and rows > _COUNTED_ROWS:
            columns, even = int(columns * math.pi / 4), int(columns * math.pi / 8)
        elif self.round:
            row = np.arange(rows)
            chord = np.sqrt(_ON_THE_RIM - _unit(row, rows) ** 2)
            first = np.ceil((1 - chord) * (across - 1) / 2).astype(np.int64).clip(0)
            length = across - 2 * first
            columns, even = int(length.sum()), int(((length + (first + row + 1) % 2) // 2).sum())
        if not self.staggered:
            return columns * layers
        return even * ((layers + 1) // 2) + (columns - even) * (layers // 2)

    def sites(self, nodes: Ints) -> tuple[Ints, Floats]:
        """Those of the numbered nodes that are sites, and their positions in [-1, 1]³."""
        i, j, k = np.unravel_index(nodes, self.nodes)
        unit = np.stack([_unit(index, n) for index, n in zip((i, j, k), self.nodes, strict=True)], axis=1)
        keep = (i + j + k) % 2 == 0 if self.staggered else np.ones(len(nodes), np.bool_)
        if self.round:
            keep &= unit[:, 0] * unit[:, 0] + unit[:, 1] * unit[:, 1] <= _ON_THE_RIM
        return nodes[keep], unit[keep]


def _unit(index: Ints, nodes: int) -> Floats:
    return (2 * index - (nodes - 1)) / max(nodes - 1, 1)


def tightest_lattice(space: Space, radius: float) -> Lattice:
    return _fullest(space, radius, 2 * radius * (1 - ROUND_OFF / 4))


def _loosest_lattice(space: Space, radius: float, sites: float) -> Lattice:
    """About the widest pitch that gives this many sites; the tightest lattice if none does."""
    best = tightest_lattice(space, radius)
    if best.count() < sites:
        return best
    too_wide = best.pitch + 4 * float(space.centre_range(radius).max())
    while too_wide > 1.004 * best.pitch:
        trial = _fullest(space, radius, math.sqrt(best.pitch * too_wide))
        if trial.count() >= sites:
            best = trial
        else:
            too_wide = trial.pitch
    return best


def _fullest(space: Space, radius: float, pitch: float) -> Lattice:
    x, y, z = (2 * space.centre_range(radius) / pitch).tolist()  # The spans, in pitches.
    trials = [Lattice((int(x) + 1, int(y) + 1, int(z) + 1), False, space.round, pitch)]
    for (across, dx), (rows, dy) in product(_divisions(x), _divisions(y)):
        if dx * dx + dy * dy >= 1:
            dz = math.sqrt(max(0.25, 1 - dx * dx, 1 - dy * dy))
            trials.append(Lattice((across, rows, int(z / dz) + 1), True, space.round, pitch))
    trials.append(Lattice((1, 1, int(z) + 1), False, space.round, pitch))
    return max(trials, key=Lattice.count)


def _divisions(span: float) -> list[tuple[int, float]]:
    """Promising numbers of nodes along an edge, each with its spacing."""
    gaps = {int(span / spacing) + more for spacing in _SPACINGS for more in (0, 1)}
    return [(1, math.inf)] + [(n + 1, span / n) for n in sorted(gaps) if n and span / n >= 0.5]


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
        lattice = _loosest_lattice(space, batch.radius, wanted)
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
