"""Published fits to measured beds."""

import numpy as np

from distsim.analysis.arrays import Floats


def de_klerk(wall_distance: Floats, bulk_porosity: float) -> Floats:
    """Porosity of equal spheres in a cylinder, at a distance from the wall in diameters (de Klerk 2003)."""
    z = wall_distance
    layers = 0.29 * np.exp(-0.6 * z) * np.cos(2.3 * np.pi * (z - 0.16)) + 0.15 * np.exp(-0.9 * z)
    return np.where(z <= 0.637, 2.14 * z**2 - 2.53 * z + 1, bulk_porosity + layers)


def dixon(width: float) -> float:
    """Mean porosity of equal spheres in a cylinder `width` diameters across, 2 or more (Dixon 1988)."""
    return 0.4 + 0.05 / width + 0.412 / width**2
