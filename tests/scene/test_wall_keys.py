import json
import math

import numpy as np
import pytest
from scenes import scene
from wall_scenes import mesh_wall, sheet

from distsim.errors import InputError
from distsim.scene import Scene

PLANE = {"shape": "plane", "point": [1, 0, 0], "normal": [0, 0, 1]}
CYLINDER = {"shape": "cylinder", "base": [1, 0, 0], "axis": [1, 2, 3], "radius": 2, "height": 3}
CONE = {"shape": "cone", "base": [1, 0, 0], "radius": [0, "300 cm"], "height": 4}
DISK = {"shape": "disk", "centre": [1, 0, 0], "axis": [0, 1, 0], "radius": 2, "inner_radius": 1}
BOX = {"shape": "box", "min": [0, -2, -3], "max": [2, 2, 3], "open": ["+z"]}


def scene_with(keys):
    return Scene(time={"end": 1}, materials={"steel": {"density": 7800, "friction": 0.2}}, walls=[keys])


def wall(keys, **more):
    return scene_with(keys | more).walls[0]


def area(triangles):
    edges = triangles[:, 1:] - triangles[:, :1]
    return np.linalg.norm(np.cross(edges[:, 0], edges[:, 1]), axis=1).sum() / 2


@pytest.mark.parametrize(
    ("keys", "expected"),
    [(PLANE, 4), (CYLINDER, 12 * math.pi), (CONE, 15 * math.pi), (DISK, 3 * math.pi), (BOX, 80)],
)
def test_shapes_have_their_area_and_pivot_and_survive_json(keys, expected):
    scene = scene_with(keys | {"moving": [2, math.inf], "acts_on": ["steel"]})
    assert area(scene.walls[0].triangles()) == pytest.approx(expected, rel=1e-3)
    assert scene.walls[0].pivot == (1, 0, 0)
    json.loads(scene.to_json(), parse_constant=pytest.fail)
    assert Scene.from_json(scene.to_json()).walls == scene.walls


def test_open_face_is_the_one_named():
    heights = wall(BOX).triangles()[:, :, 2]
    assert ((heights == -3).all(axis=1).sum(), (heights == 3).all(axis=1).sum()) == (2, 0)


def test_plane_is_clipped_to_the_bounds():
    cube = ([0, 0, 0], [1, 1, 1])
    hexagon = wall(PLANE, point=[0.5, 0.5, 0.5], normal=[1, 1, 1]).triangles(cube)
    assert area(hexagon) == pytest.approx(3 * math.sqrt(3) / 4)
    assert area(wall(PLANE).triangles(cube)) == pytest.approx(1)
    assert wall(PLANE, point=[0, 0, -1]).triangles(cube).shape == (0, 3, 3)


def test_wall_moves_within_its_window_and_stays_where_it_got_to():
    drum = wall(PLANE, velocity=[0, 0, 2], angular_velocity=[0, 0, "15 rpm"], pivot=[0, 5, 0], moving=[2, 3])
    for time, turned, risen in ((1, [1, 0, 0], 0), (2.5, [0.5**0.5, 0.5**0.5, 0], 1), (9, [0, 1, 0], 2)):
        rotation, position = drum.pose(time)
        assert rotation @ [1, 0, 0] == pytest.approx(turned)
        assert position == pytest.approx([0, 5, risen])
    assert drum.moves


def test_oscillation_starts_from_the_rest_position():
    shaking = {"amplitude": [0, 0, "2 mm"], "frequency": "5 Hz", "phase": "90 deg"}
    floor = wall(PLANE, oscillation=shaking, moving=[0.03, math.inf])
    heights = [floor.pose(time)[1][2] for time in (0, 0.03, 0.08, 0.13)]
    assert heights == pytest.approx([0, 0, -0.002, -0.004])


def test_belt_and_gate_leave_the_wall_in_place():
    gate = wall(PLANE, belt=[1, 0, 0], active=[1, "1500 ms"])
    assert (gate.moves, gate.pose(1.2)[1].tolist()) == (False, [1, 0, 0])
    assert [gate.is_active(time) for time in (0.9, 1, 1.4, 1.5)] == [False, True, True, False]


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        (PLANE | {"active": [2, 1]}, "active: must start at zero or later"),
        (PLANE | {"moving": [0, math.nan]}, "moving.1: must be finite"),
        (PLANE | {"moving": 2}, "two times"),
        (PLANE | {"acts_on": ["stel"]}, 'acts_on: .*Did you mean "steel"'),
        (PLANE | {"acts_on": []}, "one or more materials"),
        (PLANE | {"oscillation": {"amplitude": [0, 0, 1]}}, "oscillation.frequency: missing"),
        (CONE | {"radius": 1}, "two radii"),
        (CONE | {"radius": [0, 0]}, "zero at both ends"),
        (DISK | {"inner_radius": 2}, "inner_radius: must be below"),
        (DISK | {"center": [0, 0, 0]}, 'Did you mean "centre"'),
        (BOX | {"open": ["top"]}, r"The faces are: -x, \+x"),
        (BOX | {"max": [2, -2, 3]}, "must be above min in y"),
    ],
)
def test_bad_wall_is_named(keys, message):
    with pytest.raises(InputError, match=rf"walls\.0.*{message}"):
        scene_with(keys)


def test_two_readings_of_a_mesh_wall_are_equal(tmp_path):
    keys = mesh_wall(tmp_path, sheet([0, 1], [0, 1]))
    first, second, moved = (scene(walls=[keys | more]).walls[0] for more in ({}, {}, {"offset": [0, 0, 1]}))
    assert {first, second, moved} == {second, moved}
    assert first == second != moved
