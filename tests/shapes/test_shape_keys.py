"""Shapes in a scene: the bodies that they give, and what is refused."""

import math

import numpy as np
import pytest
import scenes
from fill_scenes import initial_bodies

from distsim import Scene
from distsim.errors import InputError
from distsim.ranks.world import World

BRICK = {"shape": "box", "size": ["20 cm", 0.1, 0.05], "position": [0, 0, 1]}
CORNER = [[0, 0, 0], [1, 0, 0], [0, 1, 0], [0, 0, 1]]


def test_bodies_start_at_their_centres_of_mass_and_share_shapes():
    hull = {"shape": "hull", "vertices": CORNER, "position": [5, 0, 0], "orientation": [1, 0, 0, 1]}
    scene = scenes.scene([scenes.sphere((0, 0, 0)), BRICK, hull, BRICK | {"position": [0, 0, 2], "mass": 3}])
    table = initial_bodies(scene, World())
    assert table.shape.tolist() == [0, 1, 2, 1]
    assert table.mass == pytest.approx([scenes.MASS, scenes.DENSITY / 1000, scenes.DENSITY / 6, 3])
    assert table.radius[1] == pytest.approx(math.hypot(0.1, 0.05, 0.025))
    assert table.position[2] == pytest.approx([4.75, 0.25, 0.25])
    assert table.orientation[2] == pytest.approx([math.sqrt(0.5), 0, 0, math.sqrt(0.5)])
    stored = initial_bodies(Scene.from_json(scene.to_json()), World())
    assert all(np.array_equal(column, stored.columns()[name]) for name, column in table.columns().items())


def test_spheres_alone_carry_no_orientation():
    scene = scenes.scene([scenes.sphere((0, 0, 0), orientation=[1, 0, 0, 0])])
    assert not scene.is_rigid
    assert "orientation" not in initial_bodies(scene, World()).columns()


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"shape": "box", "size": [1, 0, 1]}, r"size\.1: must be above zero"),
        ({"shape": "box", "size": [1, 1e-9, 1]}, "size: .*next to no volume"),
        ({"shape": "box", "size": 1}, "size: must be three lengths"),
        ({"shape": "box", "radius": 1}, "radius: unknown key"),
        ({"shape": "cylinder", "radius": 1, "height": 0}, "height: must be above zero"),
        ({"shape": "capsule", "radius": 0, "height": 1}, "radius: must be above zero"),
        ({"shape": "ellipsoid", "radii": [1, 1, -1]}, r"radii\.2: must be above zero"),
        ({"shape": "hull", "vertices": [*CORNER[:3], [1, 1, 0]]}, "vertices: .*one plane.*no volume"),
        ({"shape": "hull", "vertices": [[1, 1, 1]] * 5}, "vertices: .*no volume"),
        ({"shape": "hull", "vertices": []}, "vertices: .*no volume"),
        ({"shape": "compound", "parts": []}, "parts: .*no volume"),
        ({"shape": "compound", "parts": [{"radius": 1}, {"radius": 0}]}, r"parts\.1\.radius: must be above"),
        ({"shape": "compound", "parts": [{"shape": "compound"}]}, r"parts\.0\.shape: .*not a choice"),
        ({"radius": 1, "orientation": [0, 0, 0, 0]}, "orientation: has zero length"),
        ({"radius": 1, "orientation": [0, 0, 1]}, "orientation: must be a quaternion"),
        (
            {"radius": 1, "repeat": {"count": [1, 2, 1], "spacing": [3, 0, 0]}},
            r"repeat\.spacing: is zero in y",
        ),
    ],
)
def test_a_bad_shape_is_refused_by_name(keys, message):
    with pytest.raises(InputError, match=rf"bodies\.odd\.{message}"):
        scenes.scene([{"name": "odd", "position": [0, 0, 0], **keys}])


def test_repeat_writes_out_a_grid_along_x_first():
    grid = BRICK | {"name": "brick", "repeat": {"count": [2, 1, 3], "spacing": [-1, 0, 0.5]}}
    scene = scenes.scene([grid, scenes.sphere((5, 0, 0))])
    assert [body.name for body in scene.bodies] == [*(f"brick-{k}" for k in range(6)), "body1"]
    assert [body.position for body in scene.bodies[:6]] == [(x, 0, z) for z in (1, 1.5, 2) for x in (0, -1)]
    assert Scene.from_json(scene.to_json()) == scene
    with pytest.raises(InputError, match=r'bodies\.brick\.name: .*second "brick-3"'):
        scenes.scene([grid, scenes.sphere((5, 0, 0), name="brick-3")])
