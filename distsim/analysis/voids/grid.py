"""A grid of boxes or of rings, and the exact volume of spheres in each cell. A region is a grid of one."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from distsim.analysis.arrays import Floats, Indices
from distsim.analysis.voids.cuts import box_cut, cylinder_cut

# Cell corners evaluated at once: enough to hide NumPy's call overhead, few enough to stay in cache.
_BATCH = 32768


@dataclass(frozen=True, eq=False)
class Grid:
    edges: tuple[Floats, ...]  # increasing: x, y and z, or r and z
    centre: tuple[float, float] | None = None  # of the rings' vertical axis

    @property
    def cell_volumes(self) -> Floats:
        if self.centre is None:
            return np.asarray(np.einsum("i,j,k->ijk", *map(np.diff, self.edges)))
        return np.pi * np.outer(np.diff(self.edges[0] ** 2), np.diff(self.edges[1]))

    def coordinates(self, x: Floats, y: Floats, z: Floats) -> list[Floats]:
        return [x, y, z] if self.centre is None else [np.hypot(x - self.centre[0], y - self.centre[1]), z]

    def sphere_volumes(self, position: Floats, radius: Floats) -> Floats:
        """Each sphere is added to the cells that it reaches, so the cost does not depend on the others."""
        solid, centres = np.zeros([len(axis) - 1 for axis in self.edges]), self.coordinates(*position.T)
        reach = [_reach(axis, centre, radius) for axis, centre in zip(self.edges, centres, strict=True)]
        for rows, spans in _batches([span for _, span in reach]):
            # One array axis for each grid axis; spheres come last, which keeps NumPy's inner loops long.
            steps = np.ix_(*(np.arange(span + 1) for span in spans))
            corners = [first[rows] + step[..., None] for (first, _), step in zip(reach, steps, strict=True)]
            scale = radius[rows]
            volume = self._cumulative(
                [axis[corner] / scale for axis, corner in zip(self.edges, corners, strict=True)],
                [centre[rows] / scale for centre in centres],
            )
            cell: Indices = np.zeros(1, np.intp)
            for axis, corner in enumerate(corners):
                volume = np.diff(volume, axis=axis)
                cell = cell * solid.shape[axis] + np.delete(corner, -1, axis)
            np.add.at(solid.reshape(-1), cell.ravel(), (volume * scale**3).ravel())
        return solid

    def _cumulative(self, edges: list[Floats], centre: list[Floats]) -> Floats:
        """Each sphere's volume up to each corner near it. Lengths are in units of its radius."""
        if self.centre is None:
            return box_cut(edges[0] - centre[0], edges[1] - centre[1], edges[2] - centre[2])
        return cylinder_cut(centre[0], edges[0], edges[1] - centre[1])


def _reach(edges: Floats, centre: Floats, radius: Floats) -> tuple[Indices, Indices]:
    """Along one axis, the first cell that each sphere reaches and how many it spans."""
    first = np.maximum(np.searchsorted(edges, centre - radius, "right") - 1, 0)
    last = np.minimum(np.searchsorted(edges, centre + radius, "left"), len(edges) - 1)
    return first, np.maximum(last - first, 0)


def _batches(spans: list[Indices]) -> Iterator[tuple[Indices, list[int]]]:
    """Rows of spheres whose blocks of cells have one shape, and that shape."""
    rows = np.flatnonzero(np.all(spans, axis=0))
    if not len(rows):
        return
    shapes = np.ravel_multi_index([span[rows] for span in spans], [span.max() + 1 for span in spans])
    # A narrow integer type makes the stable sort a radix sort.
    order = np.argsort(shapes.astype(np.min_scalar_type(shapes.max())), kind="stable")
    for group in np.split(rows[order], np.flatnonzero(np.diff(shapes[order])) + 1):
        shape = [int(span[group[0]]) for span in spans]
        size = max(1, _BATCH // int(np.prod(np.add(shape, 1))))
        for start in range(0, len(group), size):
            yield group[start : start + size], shape
