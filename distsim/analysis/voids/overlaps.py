"""How far spheres overlap, and the lenses that two of them share."""

from dataclasses import dataclass

import numpy as np

from distsim.analysis.arrays import Floats
from distsim.analysis.neighbours import lengths, near_pairs

MIN_SPACING = 0.9  # Closer than this, three spheres or more share much volume, which lenses count wrongly.

_SAMPLE = 4000  # bodies among which neighbours are looked for
_PROBES = 200  # bodies whose nearest neighbour is looked for
_NEGLIGIBLE = 1e-4  # of the solid: less is not worth a search of the whole bed


@dataclass(frozen=True, eq=False)
class Lenses:
    """Each lens is held as a sphere of its volume, centred on the plane where the two surfaces meet."""

    position: Floats
    radius: Floats
    caps: Floats  # m³ of each of the given spheres that lies beyond such planes


def lenses_of(position: Floats, radius: Floats) -> Lenses:
    """No lenses are returned where they are negligible, or where the spheres overlap too deeply."""
    if len(radius) > 1 and median_spacing(position, radius) >= MIN_SPACING:
        block = _central_block(position, radius)
        found = _all_lenses(*block)
        if (found.radius**3).sum() > _NEGLIGIBLE * (block[1] ** 3).sum():
            return found if len(radius) <= _SAMPLE else _all_lenses(position, radius)
    return Lenses(np.zeros((0, 3)), np.zeros(0), np.zeros(len(radius)))


def median_spacing(position: Floats, radius: Floats) -> float:
    """Distance to the nearest centre over the sum of the two radii, in a block from the bed's middle."""
    position, radius = _central_block(position, radius)
    probes = np.arange(0, len(radius), len(radius) // _PROBES + 1)
    squares = np.sum([np.subtract.outer(axis[probes], axis) ** 2 for axis in position.T], axis=0)
    squares[np.arange(len(probes)), probes] = np.inf
    return float(np.median(np.sqrt(squares.min(axis=1)) / (radius[probes] + radius[squares.argmin(axis=1)])))


def _central_block(position: Floats, radius: Floats) -> tuple[Floats, Floats]:
    if len(radius) <= _SAMPLE:
        return position, radius
    offset = position - np.median(position[:: len(radius) // _SAMPLE], axis=0)
    block = np.argpartition(np.einsum("ij,ij->i", offset, offset), _SAMPLE)[:_SAMPLE]
    return position[block], radius[block]


def _all_lenses(position: Floats, radius: Floats) -> Lenses:
    pairs = near_pairs(position, radius, np.zeros(3))
    ends, offset = np.array([pairs.first, pairs.second]), pairs.offsets(position)
    radii, apart = radius[ends], np.maximum(lengths(offset), 1e-9 * radius[pairs.first])
    to_plane = np.clip((apart**2 + radii**2 - radii[::-1] ** 2) / (2 * apart), -radii, radii)
    caps = np.pi / 3 * (radii - to_plane) ** 2 * (2 * radii + to_plane)
    centre = position[pairs.first] + offset * (to_plane[0] / apart)[:, None]
    # A sphere within another is itself the lens.
    inner = ends[radii.argmin(axis=0), np.arange(len(apart))]
    centre = np.where((apart <= np.ptp(radii, axis=0))[:, None], position[inner], centre)
    size = np.cbrt(3 / (4 * np.pi) * caps.sum(axis=0))
    each = np.bincount(ends.ravel(), caps.ravel(), len(radius)).astype(float)
    return Lenses(centre[size > 0], size[size > 0], each)
