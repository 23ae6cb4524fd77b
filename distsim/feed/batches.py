"""The fills of a scene, as groups of spheres that are placed together."""

from __future__ import annotations

import math
from bisect import bisect_left
from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
from numpy.typing import NDArray

from distsim.feed.sizes import graded_radii
from distsim.scene import ParticleFill, Region, Scene
from distsim.scene.geometry.crystal import Crystal
from distsim.scene.geometry.space import Floats, Space
from distsim.scene.geometry.walls import stops

_CLASSES_PER_DOUBLING = 3


@dataclass(frozen=True)
class Packings:
    """Solid fractions of equal spheres, or of circles."""

    proposals: float  # Above this, random proposals are not worth trying.
    easy: float
    random_close: float
    densest: float


_SPHERES, _CIRCLES = Packings(0.32, 0.5, 0.64, 0.7405), Packings(0.45, 0.7, 0.84, 0.9069)


@dataclass(frozen=True)
class Part:
    """Consecutive members of one fill, whose members run from the largest down."""

    entry: int  # Index into Scene.particles.
    fill: ParticleFill
    members: range

    def radii(self, members: NDArray[np.int64]) -> Floats:
        """Of bounding spheres: those are what is placed."""
        return graded_radii(self.fill.diameter, self.fill.count, members) * self.fill.stretch

    def sample(self, count: int) -> Floats:
        """This many radii, evenly through the part."""
        return self.radii(
            self.members.start + ((np.arange(count) + 0.5) * (len(self.members) / count)).astype(np.int64)
        )

    @property
    def largest(self) -> float:
        return float(self.radii(np.array([self.members.start]))[0])

    def volume(self, flat: bool) -> float:
        """If `flat`, the area of their circles."""
        radii = self.sample(min(len(self.members), 1000))
        if flat:
            return math.pi * math.fsum(radii * radii) * len(self.members) / len(radii)
        return 4 / 3 * math.pi * math.fsum(radii * radii * radii) * len(self.members) / len(radii)


@dataclass(frozen=True)
class Batch:
    """Parts with one region and one lattice, or about one size. They are placed as one so that they mix."""

    parts: tuple[Part, ...]
    region: Region
    space: Space

    @property
    def entries(self) -> list[int]:
        return [part.entry for part in self.parts]

    @property
    def count(self) -> int:
        return sum(len(part.members) for part in self.parts)

    @cached_property
    def radius(self) -> float:
        """The largest."""
        return max(part.largest for part in self.parts)

    @property
    def is_equal(self) -> bool:
        return all(part.radii(np.array([part.members[-1]]))[0] == self.radius for part in self.parts)

    @cached_property
    def solid_fraction(self) -> float:
        return sum(part.volume(self.space.flat) for part in self.parts) / max(self.space.volume, 1e-200)

    @property
    def packings(self) -> Packings:
        return _CIRCLES if self.space.flat else _SPHERES

    @cached_property
    def crystal(self) -> Crystal | None:
        fills = [part.fill for part in self.parts]
        return Crystal.for_fills(fills, self.space) if fills[0].lattice else None


def plan_batches(scene: Scene) -> list[Batch]:
    """In the order of placing: lattices, then large spheres first, and among equals the smaller region."""

    @cache
    def space(region: Region, walls: tuple[int, ...]) -> Space:
        return Space.for_fill(region, [scene.walls[index] for index in walls], scene.domain)

    groups: dict[tuple[Region, tuple[int, ...], Hashable], list[Part]] = {}
    for index, fill in enumerate(scene.particles):
        if isinstance(fill, ParticleFill) and fill.count:
            walls = tuple(k for k, wall in enumerate(scene.walls) if stops(wall, 0.0, fill.material))
            for kind, members in _kinds(fill):
                groups.setdefault((fill.region, walls, kind), []).append(Part(index, fill, members))
    batches = [
        Batch(tuple(parts), region, space(region, walls)) for (region, walls, _), parts in groups.items()
    ]
    return sorted(batches, key=lambda batch: (batch.crystal is None, -batch.radius, batch.space.volume))


def _kinds(fill: ParticleFill) -> Iterator[tuple[Hashable, range]]:
    """Runs of members, each with a key that is shared by those that it may be placed with."""

    def fineness(member: int) -> int:
        radius = graded_radii(fill.diameter, fill.count, np.array([member]))[0] * fill.stretch
        return -math.ceil(_CLASSES_PER_DOUBLING * math.log2(radius))

    members, start = range(fill.count), 0
    if fill.lattice:
        yield (fill.lattice, fill.spacing, fill.jitter), members
    elif isinstance(fill.diameter, float):
        yield ("diameter", fill.diameter * fill.stretch), members
    else:
        while start < fill.count:
            stop = bisect_left(members, fineness(start) + 1, lo=start, key=fineness)
            yield ("class", fineness(start)), members[start:stop]
            start = stop
