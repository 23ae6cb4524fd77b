"""A pattern for a measurement of your own, one frame at a time: here, each type's mean height.

python own_measure.py RUN
"""

import sys

import numpy as np

from distsim.analysis import open_run

print("time,type,mean_z")
for frame in open_run(sys.argv[1]):
    for label in np.unique(frame.type):
        print(f"{frame.time:g},{label},{frame.position[frame.type == label, 2].mean():.6g}")
