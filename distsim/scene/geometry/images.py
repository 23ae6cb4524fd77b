"""Copies of spheres across periodic faces."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from distsim.scene.geometry.vectors import Floats, Spheres
from distsim.scene.values import Vector


@dataclass(frozen=True)
class Images:
    origin: Vector = (0.0, 0.0, 0.0)
    period: Vector = (0.0, 0.0, 0.0)  # 0 where the axis does not repeat.
    reach: float = 0.0  # The largest radius that will be tested against the copies.

    def wrap(self, points: Floats) -> Floats:
        """Between the faces. Further columns are left alone."""
        points = points.copy() if any(self.period) else points
        for axis in np.flatnonzero(self.period):
            low, period, along = self.origin[axis], self.period[axis], points[:, axis]
            along -= np.floor((along - low) / period) * period
        return points

    def of(self, spheres: Spheres) -> tuple[Spheres, NDArray[np.intp]]:
        """The wrapped spheres and then their copies near the faces, and the row that each came from."""
        spheres, rows = self.wrap(spheres), np.arange(len(spheres))
        for axis in np.flatnonzero(self.period):
            period, along = self.period[axis], spheres[:, axis] - self.origin[axis]
            margin = 1.02 * (spheres[:, 3] + self.reach)  # Relaxing swells the spheres.
            up, down = np.flatnonzero(along < margin), np.flatnonzero(along > period - margin)
            copied = np.concatenate([up, down])
            copies = spheres[copied]
            copies[:, axis] += np.repeat([period, -period], [len(up), len(down)])
            spheres, rows = np.concatenate([spheres, copies]), np.concatenate([rows, rows[copied]])
        return spheres, rows
