from distsim.comparing import compare
from mine import solve

trials = compare("step.hdf5", [solve, "apgs"], iterations=2000)
for trial in trials:
    print(trial.method, trial.outcome, trial.iteration[-1], trial.seconds[-1], trial.residual[-1])
