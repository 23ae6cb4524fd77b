"""Finding neighbours: the images of bodies across periodic faces, and near pairs of spheres of any sizes."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from distsim.analysis.arrays import Floats, Indices
from distsim.analysis.frame import Frame
from distsim.errors import InputError

_MAX_NEIGHBOURS = 2000  # within a factor of 2 in size. Spheres that are apart have a few hundred at most.
_MOST_PERIODS = 20  # that a region may span


@dataclass(frozen=True, eq=False)
class Pairs:
    first: Indices
    second: Indices
    shift: Floats  # (n, 3): from the second sphere to the image of it that is near the first

    def offsets(self, position: Floats) -> Floats:
        return position.take(self.second, axis=0) - position.take(self.first, axis=0) + self.shift

    def gaps(self, position: Floats, radius: Floats) -> Floats:
        return lengths(self.offsets(position)) - radius[self.first] - radius[self.second]

    def take(self, chosen: Indices) -> Pairs:
        return Pairs(self.first[chosen], self.second[chosen], self.shift[chosen])


def lengths(vectors: Floats) -> Floats:
    return np.asarray(np.sqrt(np.einsum("ij,ij->i", vectors, vectors)))


def directions(vectors: Floats, fallback: Floats) -> tuple[Floats, Floats]:
    """Lengths and unit vectors. A vector of no length takes the direction of `fallback`."""
    length = lengths(vectors)
    chosen = np.where(length[:, None] > 0, vectors, fallback)
    return length, chosen / lengths(chosen)[:, None]


def near_pairs(position: Floats, radius: Floats, period: Floats) -> Pairs:
    """Every pair of spheres that overlap, once for each periodic image through which they do."""
    if not len(radius):
        return Pairs(np.zeros(0, np.intp), np.zeros(0, np.intp), np.zeros((0, 3)))
    reach = 2 * radius.max()
    body, shift = images(position, period, position.min(axis=0) - reach, position.max(axis=0) + reach)
    first, second = np.concatenate(list(_candidates(position[body] + shift, radius[body]))).T
    # Images come after all bodies, and a pair across a face is found from both of its sides.
    first, second = np.minimum(first, second), np.maximum(first, second)
    once = (first < len(radius)) & (first <= body[second])
    pairs = Pairs(first[once], body[second[once]], shift[second[once]])
    return pairs.take(np.flatnonzero(pairs.gaps(position, radius) < 0))


def images(position: Floats, period: Floats, low: Floats, high: Floats) -> tuple[Indices, Floats]:
    """The rows and shifts of some points, followed by those of their images between two corners."""
    body, shift = np.arange(len(position)), np.zeros_like(position)
    for axis in np.flatnonzero(period):
        along, bodies, shifts = position[body, axis], [body], [shift]
        first, last = np.array([low[axis] - along.max(), high[axis] - along.min()]) // period[axis]
        for step in period[axis] * np.setdiff1d(np.arange(first, last + 2), [0]):
            near = (low[axis] <= along + step) & (along + step <= high[axis])
            bodies.append(body[near])
            shifts.append(shift[near] + step * np.eye(3)[axis])
        body, shift = np.concatenate(bodies), np.concatenate(shifts)
    return body, shift


def to_nearest_image(frame: Frame, offset: Floats) -> Floats:
    """Each offset, less whole periods."""
    offset = offset.copy()
    for axis, (low, high) in frame.periodic_ranges.items():
        offset[:, axis] -= (high - low) * np.round(offset[:, axis] / (high - low))
    return offset


def with_images(frame: Frame, low: Floats, high: Floats) -> tuple[Floats, Indices]:
    """The centres and rows of the bodies, followed by those of their images between two corners."""
    if not (frame.periodic and len(frame)):
        return frame.position, np.arange(len(frame))
    for axis, (start, end) in frame.periodic_ranges.items():
        first, last = (int((corner[axis] - start) // (end - start)) for corner in (low, high))
        if last - first > _MOST_PERIODS:
            raise InputError(
                f"The region spans {last - first} periods along {'xyz'[axis]}, which repeats from "
                f"{start:g} to {end:g} m. Give a smaller one, in metres."
            )
    rows, shift = images(frame.position, frame.periodic_cell[1], low, high)
    return frame.position[rows] + shift, rows


def with_images_near(frame: Frame, margin: float) -> tuple[Floats, Indices]:
    """As `with_images`, within a margin of the box round the centres."""
    return with_images(frame, frame.position.min(axis=0) - margin, frame.position.max(axis=0) + margin)


def _candidates(position: Floats, radius: Floats) -> Iterator[Indices]:
    """One tree for each factor of 2 in size, so that a large sphere does not widen every search."""
    from scipy.spatial import cKDTree

    octave = np.floor(np.log2(radius / radius.min())).astype(int)
    groups = [np.flatnonzero(octave == value) for value in np.unique(octave)]
    trees = [(group, cKDTree(position[group], balanced_tree=False), radius[group].max()) for group in groups]
    for group, tree, largest in trees:
        sample = tree.data[:: 1 + len(group) // 32]
        if tree.query_ball_point(sample, 2 * largest, return_length=True).mean() > _MAX_NEIGHBOURS:
            raise InputError("Each sphere overlaps thousands of others. Check the diameter and the unit.")
        yield group[tree.query_pairs(2 * largest, output_type="ndarray")]
    for (group, tree, largest), (others, other_tree, other_largest) in combinations(trees, 2):
        found = tree.sparse_distance_matrix(other_tree, largest + other_largest, output_type="ndarray")
        yield np.column_stack([group[found["i"]], others[found["j"]]])
