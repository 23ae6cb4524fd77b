"""Porosity on a Cartesian grid, as NumPy arrays. Cells outside the vessel hold NaN.

python porosity_grid.py SOURCE grid.npz
"""

import sys

import numpy as np

from distsim.analysis import Work, open_run, porosity_grid

grid = porosity_grid(open_run(sys.argv[1])[-1], cells=(20, 20, 40), work=Work(progress=True))
x, y, z = grid.edges
np.savez(sys.argv[2], x=x, y=y, z=z, porosity=grid.porosity, volume=grid.volume)
print(f"Porosity {grid.mean:.4f} in the {grid.region}")
