"""Projecting spheres, convex parts and triangles into a depth buffer, whose lengths are in pixels."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import minimum_filter

from distsim.analysis.arrays import Array, Floats, Indices, Mask, Singles
from distsim.analysis.convex import PartCopies, crossing
from distsim.scene.tessellation import area_normals

FAR = np.float32(-(2.0**20))  # the nearness of an empty pixel
SMALLEST_RADIUS = 0.75  # Any sphere covers a pixel.

_STEPS_IN_A_PIXEL = 256
_FRAGMENTS_AT_ONCE = 1 << 18
_MIN_LAYER_SIZE = 1500  # bodies
_MAX_LAYERS = 40


@dataclass(frozen=True, eq=False)
class Camera:
    """Maps metres to column, row (downwards) and nearness. Rays are parallel, so one scale bar holds."""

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

    def project(self, points: Floats) -> Floats:
        return np.asarray((points - self.corner) @ self.axes.T * self.scale)

    def project_copies(self, copies: PartCopies) -> PartCopies:
        centre, axes = self.project(copies.centre), copies.axes @ self.axes.T
        return replace(copies, centre=centre, axes=axes, scale=copies.scale * self.scale)


class DepthBuffer:
    """Each pixel packs a nearness above the number of its owner, so that one maximum settles both."""

    def __init__(self, shape: tuple[int, int]) -> None:
        self.shape = shape
        self._keys = np.full(shape[0] * shape[1], -1, np.int64)

    def nearness(self) -> Singles:
        steps = (self._keys >> 32) + int(FAR) * _STEPS_IN_A_PIXEL  # in integers, or digits would be lost
        pixels = steps.astype(np.float32).reshape(self.shape) / np.float32(_STEPS_IN_A_PIXEL)
        return np.asarray(np.maximum(pixels, FAR))

    def owners(self) -> NDArray[np.int32]:
        """-1 where there is none."""
        return self._keys.astype(np.int32).reshape(self.shape)

    def add_spheres(self, centre: Floats, radius: Floats) -> None:
        """They are numbered from 0."""
        radius = np.maximum(radius, SMALLEST_RADIUS)
        for layer in self._visible_layers(centre, radius):
            widths = np.minimum(np.ceil(2 * radius[layer]), max(self.shape))
            for width in np.unique(widths):
                self._add_spheres_of_width(layer[widths == width], centre, radius, int(width))

    def add_copies(self, copies: PartCopies, first: int = 0) -> None:
        """They are numbered from `first`. A ray is cast from each pixel of a rectangle round each."""
        part, centre, scale = copies.part, copies.centre, copies.scale
        half = np.minimum(part.half_extent @ np.abs(copies.axes[..., :2]), part.outer_radius) * scale[:, None]
        low, high = np.clip(np.rint([centre[:, :2] - half, centre[:, :2] + half]), 0, self.shape[::-1])
        for layer in self._visible_layers(centre, copies.radius):
            for index, rows in _expand_ranges(low[layer, 1], high[layer, 1]):
                for span, column in _expand_ranges(low[layer[index], 0], high[layer[index], 0]):
                    copy, row = layer[index[span]], rows[span]
                    start = copies.to_local(copy, np.column_stack([column + 0.5, row + 0.5, centre[copy, 2]]))
                    enters, leaves = crossing(part, start, copies.axes[copy, :, 2].T)
                    hit = enters < leaves
                    nearness = centre[copy[hit], 2] + leaves[hit] * scale[copy[hit]]
                    self._add((row * self.shape[1] + column)[hit], nearness, first + copy[hit])

    def add_triangles(self, triangles: Floats, first: int = 0) -> None:
        """They are numbered from `first`."""
        normal = area_normals(triangles)
        top = np.clip(np.ceil(triangles[..., 1].min(axis=1) - 0.5), 0, self.shape[0])
        bottom = np.clip(np.ceil(triangles[..., 1].max(axis=1) - 0.5), 0, self.shape[0])
        for triangle, row in _expand_ranges(top, np.where(np.abs(normal[:, 2]) > 1e-9, bottom, top)):
            left, right = _crossings(triangles[triangle], row + np.float64(0.5))
            x, y, z = triangles[triangle, 0].T
            slope = -normal[triangle, :2] / normal[triangle, 2:]
            start = z + slope[:, 0] * (0.5 - x) + slope[:, 1] * (row + 0.5 - y)
            left, right = np.clip(np.ceil([left - 0.5, right - 0.5]), 0, self.shape[1])
            for span, column in _expand_ranges(left, right):
                nearness = start[span] + slope[span, 0] * column
                self._add(row[span] * self.shape[1] + column, nearness, triangle[span] + first)

    def _add(self, pixel: Indices, nearness: Array, owner: Indices) -> None:
        steps = ((nearness.astype(np.float64) - float(FAR)) * _STEPS_IN_A_PIXEL).astype(np.int64)
        np.maximum.at(self._keys, pixel, steps << 32 | owner)

    def _add_spheres_of_width(self, spheres: Indices, centre: Floats, radius: Floats, width: int) -> None:
        rows, columns = self.shape
        for batch in np.array_split(spheres, 1 + len(spheres) * width**2 // _FRAGMENTS_AT_ONCE):
            corner = np.ceil(centre[batch, :2] - radius[batch, None] - 0.5).clip(0).astype(np.intp)
            cells = corner[..., None] + np.arange(width)
            squares = np.square(cells + 0.5 - centre[batch, :2, None]).astype(np.float32)
            squares[cells >= np.array([[columns], [rows]])] = np.inf
            rise = (np.square(radius[batch, None]).astype(np.float32) - squares[:, 1])[..., None]
            rise = rise - squares[:, None, 0]
            inside = rise > 0
            pixel = ((cells[:, 1] * columns)[..., None] + cells[:, None, 0])[inside]
            owner = np.repeat(batch, inside.sum(axis=(1, 2)))
            self._add(pixel, centre[owner, 2] + np.sqrt(rise[inside]), owner)

    def _visible_layers(self, centre: Floats, radius: Floats) -> Iterator[Indices]:
        """The spheres in view, in layers from the front, less those that the layers drawn so far hide."""
        reach = radius[:, None]
        in_view = (centre[:, :2] > -reach) & (centre[:, :2] < self.shape[::-1] + reach)
        seen = np.flatnonzero(in_view.all(axis=1))
        order = seen[np.argsort(-centre[seen, 2])]
        front, *others = np.array_split(order, np.clip(len(order) // _MIN_LAYER_SIZE, 1, _MAX_LAYERS))
        yield front
        for layer in others:
            yield layer[~self._hides(centre[layer], radius[layer])]

    def _hides(self, centre: Floats, radius: Floats) -> Mask:
        """Whether every pixel about each sphere is already nearer than its front."""
        # Tiles are half as wide as nearly every radius, so a sphere reaches two tiles from its own.
        tile = int(np.ceil(np.percentile(radius, 90) / 2))
        farthest = self._keys.reshape(self.shape)
        for _ in range(2):
            whole = len(farthest) // tile * tile
            tiles = farthest[:whole].reshape(-1, tile, farthest.shape[1]).min(axis=1)
            rest = [farthest[whole:].min(axis=0, keepdims=True)] if whole < len(farthest) else []
            farthest = np.ascontiguousarray(np.concatenate([tiles, *rest]).T)
        farthest = minimum_filter((farthest >> 32).astype(np.int32), size=5, mode="nearest")
        column, row = np.clip(centre[:, :2] // tile, 0, np.array(farthest.shape[::-1]) - 1).astype(np.intp).T
        front = (centre[:, 2] + radius - float(FAR)) * _STEPS_IN_A_PIXEL
        return np.asarray((radius <= 2 * tile) & (farthest[row, column] > front))


def _expand_ranges(starts: Floats, stops: Floats) -> Iterator[tuple[Indices, Indices]]:
    """Every whole number of each range, beside the index of that range, in batches."""
    counts = np.maximum(stops - starts, 0).astype(np.intp)
    cuts = np.searchsorted(counts.cumsum(), np.arange(_FRAGMENTS_AT_ONCE, counts.sum(), _FRAGMENTS_AT_ONCE))
    for batch in np.split(np.arange(len(counts)), cuts):
        skipped = starts[batch].astype(np.intp) - (counts[batch].cumsum() - counts[batch])
        index = np.repeat(batch, counts[batch])
        yield index, np.arange(len(index)) + np.repeat(skipped, counts[batch])


def _crossings(triangles: Floats, y: Floats) -> tuple[Floats, Floats]:
    """Where a row enters and leaves each triangle. A shared edge gives both its triangles the same bits."""
    after = np.roll(triangles, -1, axis=1)
    rises = (triangles[..., 1] < after[..., 1])[..., None]
    low, high = np.where(rises, triangles, after), np.where(rises, after, triangles)
    crosses = (low[..., 1] <= y[:, None]) & (y[:, None] < high[..., 1])
    fraction = (y[:, None] - low[..., 1]) / np.where(crosses, high[..., 1] - low[..., 1], 1)
    x = low[..., 0] + fraction * (high[..., 0] - low[..., 0])
    return np.where(crosses, x, np.inf).min(axis=1), np.where(crosses, x, -np.inf).max(axis=1)
