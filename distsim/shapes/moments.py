"""The integrals of 1, x and x xᵀ over a volume, which add up over parts and give the mass properties."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from distsim.shapes.rotations import Floats, apply


@dataclass(frozen=True, eq=False)
class Moments:
    volume: float  # m³
    first: Floats  # (3,), m⁴
    second: Floats  # (3, 3), m⁵

    @staticmethod
    def symmetric(volume: float, mean_squares: ArrayLike) -> Moments:
        """Of a solid with the three coordinate planes as mirrors, from the means of x², y² and z²."""
        return Moments(volume, np.zeros(3), np.diag(volume * np.asarray(mean_squares, np.float64)))

    @staticmethod
    def inside(triangles: Floats) -> Moments:
        """Of a closed surface, (n, 3, 3) and anticlockwise from outside, as a sum of signed tetrahedra."""
        apex = triangles.mean(axis=(0, 1))
        corners = triangles - apex
        volumes = (np.cross(corners[:, 0], corners[:, 1]) * corners[:, 2]).sum(axis=1) / 6
        total = corners.sum(axis=1)
        squares = _outer(corners).sum(axis=1) + _outer(total)
        first = (volumes[:, None] * total).sum(axis=0) / 4
        second = (volumes[:, None, None] * squares).sum(axis=0) / 20
        return Moments(float(volumes.sum()), first, second).shifted(apex)

    @staticmethod
    def of_points(points: Floats, volume_each: float) -> Moments:
        first, second = points.sum(axis=0), _outer(points).sum(axis=0)
        return Moments(volume_each * len(points), volume_each * first, volume_each * second)

    @property
    def centre(self) -> Floats:
        return self.first / self.volume

    def inertia(self) -> Floats:
        """The tensor about the centre of mass, per unit mass, m²."""
        spread = self.second / self.volume - _outer(self.centre)
        inertia = -spread + 0.0
        np.fill_diagonal(inertia, np.roll(spread.diagonal(), 1) + np.roll(spread.diagonal(), 2))
        return inertia

    def shifted(self, offset: Floats) -> Moments:
        mixed = np.multiply.outer(self.first, offset)
        second = self.second + (mixed + mixed.T) + self.volume * _outer(offset)
        return Moments(self.volume, self.first + self.volume * offset, second)

    def rotated(self, matrix: Floats) -> Moments:
        second = apply(matrix, apply(matrix, self.second).T)
        return Moments(self.volume, apply(matrix, self.first), (second + second.T) / 2)

    def __add__(self, other: Moments) -> Moments:
        return Moments(self.volume + other.volume, self.first + other.first, self.second + other.second)

    def __sub__(self, other: Moments) -> Moments:
        return Moments(self.volume - other.volume, self.first - other.first, self.second - other.second)


def _outer(vectors: Floats) -> Floats:
    return vectors[..., :, None] * vectors[..., None, :]
