"""How long the mean flow takes along each streamline, beside the times that bodies really stayed.

python transit_times.py RUN
"""

import sys

from distsim.analysis import flow_field, open_run, residence_times

run = open_run(sys.argv[1])
for line in flow_field(run).streamlines:
    (radius, top), (_, bottom) = line.points[[0, -1]]
    print(f"Streamline from r = {radius:.3f} m: down {top - bottom:.3f} m in {line.time:.4g} s")
residence = residence_times(run)
for outer, ring in zip(residence.edges[1:], residence.rings, strict=True):
    print(f"Entered out to r = {outer:.3f} m: median stay {ring.median:.4g} s, {ring.inside} still inside")
