"""Scenes that run, but earn a warning."""

import warnings

import pytest
from fill_scenes import (
    assert_well_placed,
    box,
    cylinder,
    fill,
    overlapping_pairs,
    periodic,
    place,
    plane,
    scene_of,
)

from distsim.scene import Scene

FLOOR = plane([0, 0, 0], [0, 0, 1], name="floor")
GLASS = {"glass": {"density": 2500, "friction": 0.3}}


def doubts(**keys):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        place(Scene(**{"time": {"end": 1}, "materials": GLASS} | keys))
    return "\n".join(str(warning.message) for warning in caught)


@pytest.mark.parametrize(
    "motion",
    [{"oscillation": {"amplitude": [0, 0, 1], "frequency": 100}}, {"angular_velocity": ["6000 rpm", 0, 0]}],
)
def test_a_step_too_long_for_a_walls_cycle(motion):
    walls = [FLOOR | motion]
    assert "once in 0.01 s" in doubts(walls=walls, time={"end": 1, "step": 0.002})
    assert not doubts(walls=walls, time={"end": 1, "step": 0.001})


def test_a_wall_cut_by_one_periodic_face():
    domain = periodic(4, 0, 0)
    assert "runs from -1 to 1 m in x" in doubts(walls=[cylinder(2, 1)], domain=domain)
    whole, spanning = cylinder(4, 1, base=(2, 0, 0)), cylinder(2, 9, axis=(1, 0, 0))
    assert not doubts(walls=[whole, spanning, FLOOR], domain=domain)
    assert not doubts(walls=[cylinder(2, 1), cylinder(2, 1, base=(4, 0, 0))], domain=domain)
    assert "moves until it runs from 3 to 7 m" in doubts(
        walls=[whole | {"velocity": [3, 0, 0]}], domain=domain
    )


def test_bodies_and_inlets_behind_a_plane(tmp_path):
    (tmp_path / "bed.csv").write_text("x,y,z,radius\n0,0,-9,1\n0,0,-3,1\n0,0,1,1\n")
    keys = {
        "particles": [{"file": str(tmp_path / "bed.csv")}],
        "bodies": [{"radius": 1, "position": [x, 0, -1], "fixed": x > 5} for x in (5, 9)],
        "inlets": [{"rate": 1, "diameter": 1, "region": box(2, 2, 2, low=(0, 0, -2))}],
    }
    text = doubts(walls=[FLOOR], **keys)
    for expected in ("particles.0: 2 centres are", "bodies: 1 centre is", "inlets.inlet0: the region is"):
        assert f"{expected} behind walls.floor" in text
    assert not doubts(walls=[FLOOR | {"active": [1, 2]}], **keys)


def test_a_file_whose_spheres_are_far_too_large(tmp_path):
    (tmp_path / "bed.txt").write_text("".join(f"{x} {y} 0\n" for x in (0, 6, 12) for y in (0, 6, 12)))
    entry = {"file": str(tmp_path / "bed.txt"), "unit": "cm"}
    assert "overlap deeply" in doubts(particles=[entry | {"diameter": 6}])
    assert not doubts(particles=[entry | {"diameter": "6 cm"}])


def test_a_mesh_is_judged_against_a_size_distribution(tmp_path):
    (tmp_path / "big.obj").write_text("v 0 0 -1\nv 15 0 -1\nv 0 15 -1\nf 1 2 3\n")
    walls = [{"shape": "mesh", "file": str(tmp_path / "big.obj")}]
    text = doubts(walls=walls, particles=[fill(box(1, 1, 1), 1, {"uniform": [0.001, 0.002]})])
    assert "the bodies are 0.002 m across" in text


@pytest.mark.parametrize("count", [300, 380])
def test_a_cylinder_wider_than_the_period_is_filled_without_overlap(count):
    scene = scene_of(fill(cylinder(10, 8), count), domain=periodic(7, 0, 0))
    with pytest.warns(UserWarning, match="10 m long in x"):
        bodies = place(scene)
    assert len(bodies) == count
    assert not list(overlapping_pairs(bodies, scene.domain))


def test_a_fill_across_a_periodic_face_avoids_the_walls_on_the_far_side():
    post = cylinder(3, 9, base=(10, 0, 0))
    scene = scene_of(fill(box(8, 8, 8, low=(-4, -4, 0)), 200), walls=[post], domain=periodic(12, 0, 0))
    assert_well_placed(scene, place(scene))
