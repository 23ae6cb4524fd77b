"""The discharge rates of several runs, such as a sweep of orifice sizes.

python compare_discharge.py RUN [RUN ...]
"""

import sys

from distsim.analysis import discharge_rate, open_run

for folder in sys.argv[1:]:
    result = discharge_rate(open_run(folder))
    print(f"{folder}: {result.mass_rate:.5g} +/- {result.mass_rate_error:.2g} kg/s, {result.state}")
