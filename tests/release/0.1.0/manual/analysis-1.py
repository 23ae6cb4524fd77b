from distsim.analysis import Cylinder, Work, flow_field, open_run, porosity

run = open_run("runs/pebble-bed")  # a sequence; each frame is read when asked for
result = porosity(run[-1], Cylinder(radius=0.6, z=(0.2, 1.2)), profile="radial", bins=60)
print(result.porosity, result.profile.edges, result.profile.porosity)
field = flow_field(run, start=0.5, work=Work(progress=True))
