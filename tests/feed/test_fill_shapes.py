from pathlib import Path

import numpy as np
import pytest
from fill_scenes import (
    CONE,
    CUBE,
    EVERY_SHAPE,
    RING,
    assert_well_placed,
    box,
    cylinder,
    distance_to,
    fill,
    periodic,
    place,
    plane,
    scene_of,
    write_obj,
)
from scipy.spatial import cKDTree

from distsim.scene import BoxWall, ConeWall, load_scene
from distsim.scene.geometry.walls import wall_distance
from distsim.scene.tessellation import revolved

MESHES = Path(__file__).parents[3] / "shared/data/meshes"
FLOOR = plane([0, 0, 0], [0, 0, 1])
POINTS = np.random.default_rng(1).uniform(-2, 14, (300, 3))


@pytest.mark.parametrize("keys", [*EVERY_SHAPE, cylinder(5, 4, axis=(1, 1, 0)), None])
def test_wall_distances_agree_with_brute_force(keys, tmp_path):
    soup = np.random.default_rng(2).uniform(0, 10, (37, 1, 3)) + np.random.default_rng(3).uniform(
        0, 3, (37, 3, 3)
    )
    (wall,) = scene_of(walls=[keys or write_obj(tmp_path / "soup.obj", soup)]).walls
    distance, away = wall_distance(wall, POINTS)
    np.testing.assert_allclose(distance, distance_to(wall, POINTS), atol=1e-4)
    assert distance_to(wall, POINTS - away * distance[:, None]).max() < 4e-3
    near = distance < 1
    np.testing.assert_array_equal(wall_distance(wall, POINTS, reach=1)[0][near], distance[near])


def test_a_wall_is_measured_where_it_has_moved_to():
    motion = {
        "velocity": [1, 0, 0],
        "angular_velocity": [0, 0, np.pi / 4],
        "pivot": [0, 0, 0],
        "active": [0, 3],
    }
    moving, moved = BoxWall(min=[0, 0, 0], max=[4, 2, 1], **motion), BoxWall(min=[0, 0, 0], max=[2, 4, 1])
    for found, expected in zip(wall_distance(moving, POINTS, 2.0), wall_distance(moved, POINTS), strict=True):
        np.testing.assert_allclose(found, expected, atol=1e-12)
    assert np.isinf(wall_distance(moving, POINTS, 3.0)[0]).all()


@pytest.mark.parametrize("fraction", [0.2, 0.42])
def test_a_mesh_open_at_both_ends_is_filled_inside(fraction, tmp_path):
    cone = {key: value for key, value in CONE.items() if key != "shape"} | {"radius": [3, 8]}
    triangles = ConeWall(**cone).triangles()
    triangles[::3] = triangles[::3, ::-1]  # Which way they face must not matter.
    mesh, volume = write_obj(tmp_path / "funnel.obj", triangles), np.pi / 3 * 12 * (9 + 24 + 64)
    count = int(fraction * volume / (np.pi / 6))
    scene = scene_of(fill(mesh, count), walls=[mesh])
    assert scene.particles[0].region.volume == pytest.approx(volume, rel=0.005)
    assert_well_placed(scene_of(fill(cone | {"shape": "cone"}, count)), place(scene))


@pytest.mark.parametrize("axis", [0, 1, 2])
@pytest.mark.parametrize(("thick", "radii"), [(None, (0, 10)), (False, (10, 12))])
def test_a_thick_walled_pipe_is_filled_in_its_bore_unless_told_not_to(axis, thick, radii, tmp_path):
    up = (0, 0, 1)
    skins = [revolved((0, 0, 0), up, (radius, radius), 20) for radius in (10, 12)]
    rims = [revolved((0, 0, z), up, (10, 12), 0) for z in (0, 20)]
    mesh = write_obj(tmp_path / "pipe.obj", np.roll(np.concatenate(skins + rims), axis, axis=2))
    scene = scene_of(fill(mesh | {"thick": thick}, 300))
    assert scene.particles[0].region.volume == pytest.approx(np.pi * 20 * np.ptp(np.square(radii)), rel=0.02)
    x, y, z = np.roll(place(scene).position, -axis, axis=1).T
    assert radii[0] < np.hypot(x, y).min() < np.hypot(x, y).max() < radii[1] - 0.499
    assert 0.499 < z.min() < z.max() < 19.501


@pytest.mark.skipif(not MESHES.exists(), reason="needs the sample meshes")
@pytest.mark.parametrize("name", ["deme_silo.obj", "deme_gpbr_vessel.obj", "deme_funnel.obj"])
def test_real_vessels_are_filled(name):
    mesh = {"shape": "mesh", "file": str(MESHES / name), "unit": "m"}
    scene = scene_of(fill(mesh, 0), walls=[mesh])
    corners = scene.walls[0].triangles().reshape(-1, 3)
    diameter = np.ptp(corners, axis=0).min() / 15  # Too wide to lie within their metal.
    position = place(scene_of(fill(mesh, 300, diameter), walls=[mesh])).position
    assert ((position > corners.min(axis=0)) & (position < corners.max(axis=0))).all()
    assert wall_distance(scene.walls[0], position)[0].min() >= diameter / 2 * (1 - 1e-9)


@pytest.mark.parametrize(
    ("lattice", "cell", "neighbours", "fraction"),
    [
        ("sc", [1, 1, 1], 6, np.pi / 6),
        ("bcc", [2 / 3**0.5] * 3, 8, np.pi * 3**0.5 / 8),
        ("fcc", [2**0.5] * 3, 12, np.pi / 18**0.5),
        ("hcp", [1, 3**0.5, (8 / 3) ** 0.5], 12, np.pi / 18**0.5),
    ],
)
def test_a_periodic_lattice_is_perfect(lattice, cell, neighbours, fraction):
    sides = 4 * np.array(cell)
    scene = scene_of({"region": box(*sides), "diameter": 1, "lattice": lattice}, domain=periodic(*sides))
    bodies = place(scene)
    assert_well_placed(scene, bodies)
    assert len(bodies) * np.pi / 6 / sides.prod() == pytest.approx(fraction)
    touching = cKDTree(bodies.position, boxsize=sides).query_ball_point(
        bodies.position, 1 + 1e-9, return_length=True
    )
    assert (touching == neighbours + 1).all()


def test_a_lattice_fills_from_the_bottom_with_its_spacing_and_jitter():
    position = place(scene_of(fill(CUBE, 90, lattice="sc", spacing=2, jitter=0.25))).position
    sites = 0.75 + 2 * np.indices((3, 6, 6)).reshape(3, -1).T[:90, ::-1]
    shift = np.linalg.norm(position - sites, axis=1)
    assert 0.2 < shift.max() <= 0.25


def test_types_mix_on_a_lattice():
    bodies = place(scene_of(*(fill(CUBE, 864, lattice="sc", type=name) for name in "ab")))
    assert np.mean(bodies.type[bodies.position[:, 2] < 6] == 1) == pytest.approx(0.5, abs=0.05)


@pytest.mark.parametrize(
    ("region", "keys", "volume"),
    [
        (cylinder(4, 3, base=(1, 0, 20)), {"walls": [FLOOR, cylinder(10, 9)]}, np.pi * 25 * 6),
        (RING, {"walls": [FLOOR, cylinder(14, 9), cylinder(6, 9)]}, np.pi * 40 * 6),
        (box(5, 5, 5), {"walls": [box(5, 7, 9, low=(0, 0, -2)) | {"open": ["+z"]}]}, 35 * 6),
        (
            CUBE,
            {
                "walls": [plane([6, 0, 0], [1, 0, 1]), plane([6, 0, 0], [-1, 0, 1])],
                "domain": periodic(0, 3, 0),
            },
            36 * 3,
        ),
        (
            cylinder(12, 5, axis=(0, 0, 1)),
            {"walls": [cylinder(12, 5)], "gravity": [9, 0, 0], "domain": periodic(0, 0, 5)},
            np.pi * 18 * 5,
        ),
    ],
)
def test_a_height_takes_the_vessels_own_volume(region, keys, volume):
    scene = scene_of({"region": region, "diameter": 0.1, "height": 6, "packing": 0.58, "share": 0.5}, **keys)
    assert scene.particles[0].count == pytest.approx(0.29 * volume / (np.pi / 6 * 0.001), rel=0.005)


def test_the_height_of_27000_pebbles_in_the_htr10():
    cone = np.pi / 3 * 0.36946 * (0.9**2 + 0.9 * 0.25 + 0.25**2)
    height = 0.36946 + (27000 * np.pi / 6 * 0.06**3 / 0.61 - cone) / (np.pi * 0.9**2)
    core = load_scene("htr10")
    entry = {"region": cylinder(1.8, 4.3), "diameter": 0.06, "height": height, "packing": 0.61}
    assert scene_of(entry, walls=core.walls, materials=core.materials).particles[0].count == pytest.approx(
        27000, rel=0.003
    )
