"""Lattices stretched to fit a space. Arithmetic only."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product

import numpy as np

from distsim.scene.geometry.space import Space
from distsim.scene.geometry.vectors import ROUND_OFF, Floats, Ints

# Spacings, in pitches, of close-packed rows, face-centred cubes, hexagonal planes and plain cubes.
_SPACINGS = (0.5, math.sqrt(0.5), math.sqrt(0.75), 1.0)
_ON_THE_RIM = 1 + 1e-12
_COUNTED_ROWS = 1024  # The area of a wider disc gives its sites closely enough.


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


def loosest_lattice(space: Space, radius: float, sites: float) -> Lattice:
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
    spans = (2 * space.centre_range(radius) / pitch).tolist()
    return max(_candidates(spans, space.round, pitch), key=Lattice.count)


def _candidates(spans: list[float], round: bool, pitch: float) -> Iterator[Lattice]:
    """`spans` are in pitches."""
    yield Lattice((int(spans[0]) + 1, int(spans[1]) + 1, int(spans[2]) + 1), False, round, pitch)
    for (across, dx), (rows, dy) in product(_divisions(spans[0]), _divisions(spans[1])):
        if dx * dx + dy * dy >= 1:
            dz = math.sqrt(max(0.25, 1 - dx * dx, 1 - dy * dy))
            yield Lattice((across, rows, int(spans[2] / dz) + 1), True, round, pitch)
    yield Lattice((1, 1, int(spans[2]) + 1), False, round, pitch)


def _divisions(span: float) -> list[tuple[int, float]]:
    """Promising numbers of nodes along an edge, each with its spacing."""
    gaps = {int(span / spacing) + more for spacing in _SPACINGS for more in (0, 1)}
    return [(1, math.inf)] + [(n + 1, span / n) for n in sorted(gaps) if n and span / n >= 0.5]
