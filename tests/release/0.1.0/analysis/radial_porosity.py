"""The bulk's radial porosity profile, as a table for a flow solver.

python radial_porosity.py SOURCE profile.csv
"""

import sys

import numpy as np

from distsim.analysis import open_run, porosity

frame = open_run(sys.argv[1])[-1]
result = porosity(frame, profile="radial")
edges = result.profile.edges
table = np.column_stack([(edges[1:] + edges[:-1]) / 2, result.profile.porosity])
np.savetxt(sys.argv[2], table, delimiter=",", header="radius,porosity", comments="")
print(f"Porosity {result.porosity:.4f} in the {result.region}")
