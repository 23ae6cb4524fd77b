"""Triangles in a tree of boxes, for the questions that placing asks of a mesh."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache
from types import SimpleNamespace

import numpy as np
from numpy.typing import NDArray

from distsim.scene.geometry.vectors import Floats, dot

_LEAF = 4  # Triangles, at most.


@cache
def _kernels() -> SimpleNamespace:
    from distsim.backend.cpu import CpuDevice  # Analyses import this module, and need no compiler.

    return CpuDevice().load("scene/geometry/triangles.cpp")


@dataclass(frozen=True)
class TriangleTree:
    """A full binary tree: node k has children 2k and 2k + 1, and leaf j has a run of the triangles."""

    boxes: Floats  # (2 × leaves, 6): the low and high corners. Row 0 is not used.
    starts: NDArray[np.int32]  # (leaves + 1)
    corners: Floats  # (n, 3, 3)

    @staticmethod
    def of(triangles: Floats) -> TriangleTree:
        count = len(triangles)
        centres, order, starts = triangles.sum(axis=1), np.arange(count), np.array([0, count])
        while np.diff(starts).max() > _LEAF:  # Halve every node across its longest side.
            placed, node = centres[order], np.repeat(np.arange(len(starts) - 1), np.diff(starts))
            low = np.minimum.reduceat(placed, starts[:-1])
            sides = np.maximum.reduceat(placed, starts[:-1]) - low
            along = (placed - low[node])[np.arange(count), sides.argmax(axis=1)[node]]
            order = order[np.argsort(node + along / (2 * sides.max(axis=1) + 1e-300)[node], kind="stable")]
            starts = np.arange(2 * len(starts) - 1) * count // (2 * len(starts) - 2)
        corners = triangles[order]
        lows = [np.minimum.reduceat(corners.min(axis=1), starts[:-1])]
        highs = [np.maximum.reduceat(corners.max(axis=1), starts[:-1])]
        while len(lows[0]) > 1:
            lows.insert(0, np.minimum(lows[0][::2], lows[0][1::2]))
            highs.insert(0, np.maximum(highs[0][::2], highs[0][1::2]))
        boxes = np.hstack([np.concatenate([lows[0], *lows]), np.concatenate([highs[0], *highs])])
        return TriangleTree(boxes, starts.astype(np.int32), corners)

    def distance(self, points: Floats, reach: float) -> tuple[Floats, Floats]:
        """The distances to the surface and the directions away from it; infinite and zero beyond `reach`."""
        apart = np.empty((len(points), 3))
        _kernels().leave_triangles(len(points), *self._arguments, np.array(points, order="C"), reach, apart)
        with np.errstate(over="ignore"):
            distance = np.sqrt(dot(apart, apart))
        found = np.isfinite(distance)[:, None]
        away = np.divide(apart, np.maximum(distance, 1e-100)[:, None], out=np.zeros_like(apart), where=found)
        return distance, away

    def encloses(self, points: Floats) -> NDArray[np.bool_]:
        """For a closed surface, whichever way its triangles face."""
        inside: NDArray[np.bool_] = self._crossings(points, 2, 1.0) % 2 == 1
        return inside

    def surrounds(self, points: Floats) -> NDArray[np.bool_]:
        """Which points are not enclosed, yet have the surface on both sides along two axes: in a cavity."""
        between = [
            (self._crossings(points, axis, 1.0) > 0) & (self._crossings(points, axis, -1.0) > 0)
            for axis in range(3)
        ]
        hollow: NDArray[np.bool_] = (np.sum(between, axis=0) >= 2) & ~self.encloses(points)
        return hollow

    def _crossings(self, points: Floats, axis: int, sign: float) -> NDArray[np.int32]:
        counts, points = np.empty(len(points), np.int32), np.array(points, order="C")
        _kernels().count_crossings(len(points), *self._arguments, points, axis, sign, counts)
        return counts

    @property
    def _arguments(self) -> tuple[Floats, NDArray[np.int32], Floats, int]:
        return self.boxes, self.starts, self.corners, len(self.starts) - 1
