"""A parallel projection, so that one scale bar holds for the whole picture."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from distsim.analysis.arrays import Floats
from distsim.analysis.convex import PartCopies


@dataclass(frozen=True, eq=False)
class Camera:
    """Maps metres to pixels: column, row (downwards), and nearness to the viewer."""

    axes: Floats  # rows: right, down, towards the viewer
    corner: Floats  # the point at 0, 0, 0 pixels, m
    scale: float  # pixels in a metre
    shape: tuple[int, int]  # rows, columns

    @classmethod
    def fitting(cls, points: Floats, towards: Floats, up: Floats, pixels: int, margin: float) -> Camera:
        """Shows all the points from the direction `towards`, with `pixels` along the longer side."""
        towards = towards / np.linalg.norm(towards)
        if np.linalg.norm(np.cross(up, towards)) < 1e-6:  # Seen from straight above or below.
            up = np.abs(np.roll(up, -1))
        right = np.cross(up, towards)
        right /= np.linalg.norm(right)
        axes = np.array([right, np.cross(right, towards), towards])
        seen = points @ axes.T
        low, high = seen.min(axis=0), seen.max(axis=0)
        scale = pixels / ((1 + 2 * margin) * (high - low)[:2].max())
        columns, rows = np.clip(np.ceil((high - low)[:2] * scale + 2 * margin * pixels), pixels // 2, pixels)
        corner = (low + high) / 2 - np.array([columns, rows, 0]) / (2 * scale)
        return cls(axes, corner @ axes, float(scale), (int(rows), int(columns)))

    def finer(self, factor: int) -> Camera:
        rows, columns = self.shape
        return replace(self, scale=self.scale * factor, shape=(rows * factor, columns * factor))

    def project(self, points: Floats) -> Floats:
        return np.asarray((points - self.corner) @ self.axes.T * self.scale)

    def project_copies(self, copies: PartCopies) -> PartCopies:
        centre, axes = self.project(copies.centre), copies.axes @ self.axes.T
        return replace(copies, centre=centre, axes=axes, scale=copies.scale * self.scale)
