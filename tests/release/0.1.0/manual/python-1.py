import distsim

scene = distsim.load_scene("pebble-bed", ["particles.0.count=200"])
simulation = distsim.Simulation(scene, output="runs/bed")
simulation.run(until=0.1)
frame = distsim.open_run("runs/bed")[-1]
print(frame.time, frame.position.mean(axis=0))
