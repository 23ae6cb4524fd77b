simulation = distsim.Simulation(scene, output="runs/core")  # resumes, if there is a checkpoint
print(simulation.resumed, simulation.time)
simulation.run(stop=lambda simulation: time.time() > deadline)
print(simulation.status)  # "finished", "settled" or "unfinished"
