import distsim

bed = distsim.load_scene("pebble-bed", ["time.end=1"])
drop = distsim.Scene(
    time={"end": "0.5 s"},
    materials={"steel": {"density": 7800, "friction": 0.2}},
    walls=[{"shape": "plane", "point": [0, 0, 0], "normal": [0, 0, 1]}],
    bodies=[{"shape": "sphere", "radius": "3 cm", "position": [0, 0, 1]}],
)
