"""A small trial that tells in a second whether a large mixture would jam, which it takes long to show."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from distsim.feed.batches import Batch
from distsim.feed.occupancy import Occupancy, Slabs
from distsim.feed.relax import relax
from distsim.feed.scatter import Newcomers
from distsim.ranks.world import World
from distsim.scene.geometry.images import Images
from distsim.scene.geometry.space import Floats, Space

_SPHERES = 3000
_SURE_TO_RELAX = 0.55  # A solid fraction.
_WALL_LAYER = 0.12  # Diameters of solid that a flat face costs.
_MARGIN = 0.015  # Close to a jam, relaxing a large mixture is slow even where it succeeds.
_BOULDER = 6.0  # Times the middle size. The trial has no room for these, so they count as taken space.


def would_jam(mixture: Sequence[Batch]) -> bool:
    """The batches share a region. Every rank makes the same trial."""
    count = sum(batch.count for batch in mixture)
    if count < 5 * _SPHERES:
        return False
    middle = float(np.median(_sample(mixture)))
    grains = [batch for batch in mixture if batch.radius <= _BOULDER * middle] or list(mixture)
    solid = sum(batch.solid_fraction for batch in grains)
    room = 1 - sum(batch.solid_fraction for batch in mixture) + solid
    radii, space = _sample(grains), mixture[0].space
    cubes = math.fsum(radii * radii * radii)
    faces = float((~space.wraps / space.half).sum())  # Area over volume.
    fraction = solid / room + _WALL_LAYER * faces * 2 * cubes / math.fsum(radii * radii) + _MARGIN
    return fraction > _SURE_TO_RELAX and _jams(radii, math.cbrt(4 / 3 * math.pi * cubes / fraction))


def _sample(batches: Sequence[Batch]) -> Floats:
    share = _SPHERES / sum(batch.count for batch in batches)
    parts = [part for batch in batches for part in batch.parts]
    return np.concatenate([part.sample(math.ceil(len(part.members) * share)) for part in parts])


def _jams(radii: Floats, side: float) -> bool:
    """In a periodic cube, and with no more patience than a large mixture gets."""
    cube = Space(np.full(3, side / 2), np.eye(3), np.full(3, side / 2), False, wraps=np.ones(3, np.bool_))
    alone = Occupancy(Slabs(World(), 0, np.empty(0)), Images((0, 0, 0), (side, side, side), radii.max()))
    return relax([Newcomers(cube, np.arange(len(radii)), radii)], alone, 0, patient=False) is None
