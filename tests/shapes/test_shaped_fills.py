"""Fills of bodies other than spheres, and fills round large shaped bodies."""

import math

import numpy as np
import pytest
import scenes
from fill_scenes import initial_bodies
from scipy.spatial.distance import pdist

from distsim import Scene
from distsim.errors import InputError
from distsim.ranks.world import World
from distsim.shapes import parts
from distsim.shapes.rotations import matrices
from distsim.shapes.solids import Solid
from distsim.shapes.table import ShapeTable, cover

CUBE = {"shape": "box", "min": [0, 0, 0], "max": [1, 1, 1]}
PELLET = {"shape": "cylinder", "radius": 0.015, "height": 0.04}
PELLET_MASS = scenes.DENSITY * math.pi * 0.015**2 * 0.04


def filled(*fills, bodies=(), **keys):
    scene = scenes.scene(bodies, particles=[{"region": CUBE, **fill} for fill in fills], **keys)
    return initial_bodies(Scene.from_json(scene.to_json()), World())


def test_pellets_start_clear_of_each_other_and_point_every_way():
    table = filled({"mass": 2000 * PELLET_MASS, "body": PELLET}, {"count": 500, "diameter": 0.05})
    pellets = table.take(table.shape == 1)
    assert (len(table), len(pellets)) == (2500, 2000)
    assert pellets.mass == pytest.approx(PELLET_MASS)
    assert pellets.radius == pytest.approx(0.025)
    assert pdist(table.position).min() > 0.05 * (1 - 1e-9)
    assert np.abs(table.position - 0.5).max() < 0.475 + 1e-9
    rise = np.sort(matrices(pellets.orientation)[:, 2, 2])  # Uniform, by Archimedes.
    assert rise == pytest.approx(np.linspace(-1, 1, 2000), abs=0.08)


def test_diameter_scales_the_body_to_the_volume_of_that_sphere():
    table = filled(
        {"count": 100, "body": PELLET, "diameter": {"sizes": [0.02, 0.04], "fractions": [0.5, 0.5]}}
    )
    assert np.sort(table.mass) == pytest.approx(
        scenes.DENSITY * math.pi / 6 * np.repeat([0.02, 0.04], 50) ** 3
    )
    assert table.mass / table.radius**3 == pytest.approx(PELLET_MASS / 0.025**3)


def test_a_lattice_of_aligned_bodies_is_spaced_by_their_bounding_spheres():
    table = filled({"lattice": "sc", "count": 50, "body": PELLET, "orientation": [0, 1, 0, 0]})
    assert pdist(table.position).min() == pytest.approx(0.05)
    assert (table.orientation == [0, 1, 0, 0]).all()


def test_grains_fill_in_beside_a_large_tilted_plate():
    turn = [math.cos(0.3), math.sin(0.3), 0, 0]
    plate = {"shape": "box", "size": [2, 2, 0.1], "position": [0.5, 0.5, 0.5], "orientation": turn}
    grains = filled({"count": 3000, "diameter": 0.04}, bodies=[plate]).position[1:]
    gap = np.abs((grains - 0.5) @ [0, -math.sin(0.6), math.cos(0.6)]) - 0.05 - 0.02
    assert 0 < gap.min() < 0.02


def test_a_cover_holds_every_kind_of_part():
    shapes = [
        parts.box((3, 1, 0.2)),
        parts.capsule(0.3, 2),
        parts.cylinder(1, 0.3),
        parts.ellipsoid((1, 2, 0.5)),
    ]
    shapes += [parts.sphere(0.5), parts.hull(np.random.default_rng(1).normal(size=(12, 3)))]
    table = ShapeTable(Solid.of([part.placed((0, 0, 0), (0.5, 0.1, -0.7, 0.5))]) for part in shapes)
    for shape in range(1, len(table.parts)):
        spheres, points = cover(table, shape, 0.1), np.random.default_rng(shape).uniform(-1, 1, (2000, 3))
        inside = np.any([part.contains(points) for part in table.parts[shape]], axis=0)
        surface = np.concatenate([part.triangles() for part in table.parts[shape]])
        points = np.concatenate([points[inside], surface[::5, 0]])
        gaps = np.linalg.norm(points[:, None] - spheres[:, :3], axis=2) - spheres[:, 3]
        assert gaps.min(axis=1).max() < 1e-12


@pytest.mark.parametrize(
    ("fill", "message"),
    [
        ({}, r"\.diameter: missing.*or a `body`"),
        ({"body": PELLET | {"height": 0}}, r"\.body\.height: must be above zero, not 0\.$"),
        ({"diameter": 0.1, "orientation": [1, 0, 0, 0]}, r"\.orientation: needs a `body`"),
        ({"body": PELLET, "count": 20_000}, ": .*overfull"),
    ],
)
def test_a_bad_fill_is_refused(fill, message):
    with pytest.raises(InputError, match=rf"particles\.0{message}"):
        filled({"count": 1, **fill})
