"""The lattices that a scene asks for by name."""

import math
from collections.abc import Sequence

import numpy as np

from distsim.scene import ParticleFill
from distsim.scene.geometry.space import Space
from distsim.scene.geometry.vectors import ROUND_OFF, Ints, Mask, Spheres, with_radius
from distsim.scene.sizes import size_range

CHUNK = 1 << 17  # Nodes that a rank tests at a time.
_BLOCK = 6  # Cells along each edge.
_STRETCH = 1e-3  # By this much a cell may change to fit a period.

# The edges of a cell, in spacings, and its sites in each of its equally spaced layers.
_CELLS: dict[str, tuple[tuple[float, ...], list[list[tuple[float, float]]]]] = {
    "sc": ((1, 1, 1), [[(0, 0)]]),
    "bcc": ((2 / math.sqrt(3),) * 3, [[(0, 0)], [(0.5, 0.5)]]),
    "fcc": ((math.sqrt(2),) * 3, [[(0, 0), (0.5, 0.5)], [(0.5, 0), (0, 0.5)]]),
    "hcp": ((1, math.sqrt(3), math.sqrt(8 / 3)), [[(0, 0), (0.5, 0.5)], [(0.5, 1 / 6), (0, 2 / 3)]]),
}
# In a plane, the second axis is across it, and the layers are rows.
_HEXAGONS = ((1, 1, math.sqrt(3)), [[(0.0, 0.0)], [(0.5, 0.0)]])
_PLANAR_CELLS = _CELLS | {"fcc": _HEXAGONS, "hcp": _HEXAGONS}


class Crystal:
    """For fills that differ only in size. Nodes are numbered layer by layer along the space's third axis."""

    def __init__(self, fills: Sequence[ParticleFill], space: Space) -> None:
        edges, layers = (_PLANAR_CELLS if space.planar else _CELLS)[str(fills[0].lattice)]
        spacing = max(fill.spacing or fill.least_spacing for fill in fills)
        radius = max(size_range(fill.diameter)[2] * fill.bounding_ratio for fill in fills) / 2
        jitter = fills[0].jitter or 0.0
        cell, reach = spacing * np.array(edges, np.float64), radius + jitter
        first, last = reach - space.half, space.half - reach
        for k in np.flatnonzero(space.periodic):
            period = 2 * space.half[k]
            fitted = period / max(round(period / cell[k]), 1)
            if abs(fitted / cell[k] - 1) < _STRETCH and spacing * fitted / cell[k] > 2 * reach * (1 - 1e-10):
                cell[k], last[k] = fitted, first[k] + period - fitted / 12
            else:
                last[k] = first[k] + period - spacing
        if space.planar:
            first[1] = last[1] = 0.0
        if space.round:  # A site on the axis.
            first[:2] = -np.ceil(last[:2] / cell[:2]) * cell[:2]
        last += ROUND_OFF / 2 * radius
        pitches = np.floor((last - first) / cell * np.array([1, 1, len(layers)]))
        columns, rows, height = (max(int(n) + 1, 0) for n in pitches)
        self.space, self.radius, self.jitter, self.cell = space, radius, jitter, cell
        self.first, self.last = first, last  # Local positions: that of node 0, and the limit for the others.
        self.basis = np.array(layers, np.float64)  # (layers, sites, 2)
        self.shape = height, rows, columns, len(layers[0])  # The last is the sites of a cell's layer.
        self.nodes = math.prod(self.shape)

    def count(self) -> int:
        """Blocks of nodes that are wholly in or out count at once. Only the others' nodes are tested."""
        if not self.nodes:
            return 0
        shape, sites = np.array(self.shape[:3]), self.shape[3]
        block = np.minimum(shape, _BLOCK)
        corners = np.indices(-(-shape // block)).reshape(3, -1).T * block
        within, beyond = self._classify_blocks(corners, block)
        total = int(within.sum() * block.prod() * sites)
        corners, offsets = corners[~within & ~beyond], np.indices(block).reshape(3, -1).T
        for first in range(0, len(corners), chunk := CHUNK // len(offsets)):
            cells = (corners[first : first + chunk, None] + offsets).reshape(-1, 3)
            numbers = np.ravel_multi_index(tuple(cells[(cells < shape).all(axis=1)].T), self.shape[:3])
            total += len(self.sites((numbers[:, None] * sites + np.arange(sites)).ravel())[0])
        return total

    def _classify_blocks(self, corners: Ints, block: Ints) -> tuple[Mask, Mask]:
        """Which are surely all sites, and which surely none."""
        pitch = self.cell / [1, 1, len(self.basis)]
        half = block[::-1] * pitch / 2
        middle = self.first + corners[:, ::-1] * pitch + half
        within = np.asarray((middle + half < self.last).all(axis=1))
        beyond = np.zeros(len(corners), np.bool_)
        if self.space.round:
            margin, across = self.last[0] - np.hypot(*middle[:, :2].T), 1.001 * math.hypot(*half[:2])
            within, beyond = within & (margin > across), margin < -across
        if self.space.domain.periodic and self.space.walls:  # A block may meet a wall across a face.
            within[:] = False
        size = 1.001 * (math.hypot(*half) + self.radius + self.jitter)
        within[within] = self.space.allows(with_radius(self.space.to_world(middle[within]), size))
        return within, beyond

    def sites(self, nodes: Ints) -> tuple[Ints, Spheres]:
        """Those of the nodes that the space allows, and spheres there that take in all their jitter."""
        rest, site = np.divmod(nodes, self.shape[3])
        rest, column = np.divmod(rest, max(self.shape[2], 1))
        layer, row = np.divmod(rest, max(self.shape[1], 1))
        x, y = self.basis[layer % len(self.basis), site].T
        local = self.first + np.stack([column + x, row + y, layer / len(self.basis)], axis=1) * self.cell
        keep = (local <= self.last).all(axis=1)
        if self.space.round:
            keep &= np.sqrt(local[:, 0] * local[:, 0] + local[:, 1] * local[:, 1]) <= self.last[0]
        spheres = with_radius(self.space.to_world(local[keep]), self.radius + self.jitter)
        allowed = self.space.allows(spheres)
        return nodes[keep][allowed], spheres[allowed]
