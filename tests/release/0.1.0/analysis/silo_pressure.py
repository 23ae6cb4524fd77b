"""Side-wall pressure against depth, beside Janssen's law. The run needs output.contacts = true.

python silo_pressure.py RUN
"""

import sys

from distsim.analysis import open_run, wall_pressure

result = wall_pressure(open_run(sys.argv[1]))
print(f"K = {result.stress_ratio:.2f}, mobilised wall friction {result.mobilised_friction:.2f}")
for depth, measured, fitted in zip(result.edges[1:], result.pressure, result.fitted, strict=True):
    print(f"Down to {depth:.3f} m: {measured:.0f} Pa, and {fitted:.0f} Pa by the fit")
