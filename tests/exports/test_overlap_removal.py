"""Each check reads the written file, and measures every pair by brute force."""

from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from synthetic_beds import FLOOR, frame_of, lattice, scene_with, tube

from distsim import InputError, open_run
from distsim.analysis import export_frame
from distsim.analysis.exporting.separation import Confinement, count_escapes
from distsim.analysis.neighbours import near_pairs
from distsim.analysis.obstacles import wall_obstacles
from distsim.scene import Scene

SHARED_BED = Path(__file__).parents[3] / "shared/data/particles/vtb_pb67_positions.txt"


def all_gaps(position, radius, period=(0, 0, 0), images=1):
    """Each pair twice."""
    gaps = []
    for turns in product(*(range(-images, images + 1) if length else [0] for length in period)):
        distance = cdist(position, position + np.multiply(turns, period))
        if not any(turns):
            np.fill_diagonal(distance, np.inf)
        gaps.append(distance - radius - radius[:, None])
    return np.ravel(gaps)


def separated(frame, tmp_path, **options):
    """Centres and radii in cm, and the largest move in m."""
    result = export_frame(frame, tmp_path / "x.pbed", remove_overlap=True, **options)
    pebbles = np.loadtxt(tmp_path / "x.pbed", ndmin=2)
    np.testing.assert_allclose(pebbles[:, 3], 100 * frame.radius, rtol=1e-11)
    return pebbles[:, :3], pebbles[:, 3], result.largest_move


@settings(max_examples=25)
@given(st.integers(0, 2**32), st.tuples(*[st.sampled_from([0, 0.7, 1.0])] * 3))
def test_neighbours_match_brute_force(seed, period):
    random = np.random.default_rng(seed)
    position, radius = random.uniform(0, 0.7, (30, 3)), np.exp(random.uniform(-4.5, -1.1, 30))
    found = near_pairs(position, radius, np.array(period, float)).gaps(position, radius)
    gaps = all_gaps(position, radius, period, images=2)
    np.testing.assert_allclose(np.sort(found), np.sort(gaps[gaps < 0])[::2], atol=1e-14)


def test_two_spheres_each_move_by_about_half_their_overlap(tmp_path):
    position, radius, move = separated(frame_of([[0, 0, 0], [0.058, 0, 0]]), tmp_path)
    assert all_gaps(position, radius).min() >= 0
    assert move == pytest.approx(0.001, rel=0.01)


def test_a_bed_without_overlap_is_not_moved(tmp_path):
    frame = frame_of(1.001 * lattice("fcc", (2, 2, 2)))
    position, _, move = separated(frame, tmp_path)
    assert move == 0
    np.testing.assert_allclose(position, 100 * frame.position, rtol=1e-11)


def test_spheres_with_one_centre_part(tmp_path):
    assert all_gaps(*separated(frame_of(np.zeros((4, 3))), tmp_path)[:2]).min() >= 0


@pytest.mark.parametrize("origin", [0, -1e6], ids=["near", "so far that rounding matters"])
def test_a_random_bed_of_mixed_sizes_ends_apart_and_inside_its_vessel(tmp_path, origin):
    random = np.random.default_rng(1)
    frame = frame_of(
        random.uniform([-0.14, -0.14, 0.001], [0.14, 0.14, 0.3], (250, 3)),
        random.uniform(0.008, 0.035, 250),
        scene_with([FLOOR, tube(0.2)]),
    )
    position, radius, move = separated(frame, tmp_path, origin=(origin, 0, 0))
    assert all_gaps(position, radius).min() >= 0
    position[:, 0] += 100 * origin
    assert (np.hypot(*position.T[:2]) + radius).max() <= 20 and (position[:, 2] - radius).min() >= 0
    assert move == pytest.approx(np.linalg.norm(position / 100 - frame.position, axis=1).max(), abs=1e-5)


def test_overlap_across_periodic_faces_goes_too(tmp_path):
    scene = scene_with([], domain={"periodic": dict.fromkeys("xyz", (0, 0.3))})
    frame = frame_of(np.random.default_rng(2).uniform(0, 0.3, (140, 3)), scene=scene)  # solid fraction 0.59
    position, radius, _ = separated(frame, tmp_path)
    assert all_gaps(position, radius, (30, 30, 30)).min() >= 0
    assert position.min() >= 0 and position.max() <= 30


def test_a_bed_with_no_room_is_refused(tmp_path):
    side = 2 * 2**0.5 * 0.06
    scene = scene_with([], domain={"periodic": dict.fromkeys("xyz", (0, side))})
    frame = frame_of(lattice("fcc", (2, 2, 2)) % side, 0.0303, scene)
    with pytest.raises(InputError, match=r"no room.*0\.0006 m"):
        separated(frame, tmp_path)
    assert not list(tmp_path.iterdir())


def test_an_overfull_box_does_not_leak(tmp_path):
    box = {"shape": "box", "min": [0, 0, 0], "max": [0.1, 0.1, 0.1]}
    frame = frame_of(np.random.default_rng(4).uniform(0.02, 0.08, (40, 3)), scene=scene_with([box]))
    with pytest.raises(InputError, match="no room"):
        separated(frame, tmp_path)


def test_a_sphere_that_ends_beyond_a_thin_wall_has_escaped():
    frame = frame_of([[0.45, 0, 1], [0.45, 0, 4.9], [0.45, 0, 2]], scene=scene_with([tube(0.5)]))
    ends = np.array([[0.56, 0, 1], [0.56, 0, 5.3], [0.3, 0, 2]])  # through it, over its rim, and inwards
    space = Confinement(wall_obstacles(frame), *frame.periodic_cell, ~frame.fixed, vertical=2)
    assert count_escapes(space, frame.position, ends, frame.radius) == 1


CONE = {"shape": "cone", "base": [0, 0, 0], "radius": [0.1, 1.1], "height": 1}
DISK = {"shape": "disk", "centre": [0, 0, 0], "radius": 1, "inner_radius": 0.1}
BOX = {"shape": "box", "min": [0, 0, 0], "max": [1, 1, 1]}
TURNING = FLOOR | {"angular_velocity": [0, np.pi / 2, 0], "velocity": [1, 0, 0]}


@pytest.mark.parametrize(
    ("wall", "start", "end"),
    [
        (tube(0.5), (0.52, 0, 1), (0.53, 0, 1)),
        (CONE, (0.59, 0, 0.51), (0.6 - 0.03 / 2**0.5, 0, 0.5 + 0.03 / 2**0.5)),
        (DISK, (0, 0.088, -0.016), (0, 0.082, -0.024)),
        (BOX, (0.02, 0.01, 0.5), (0.03, 0.03, 0.5)),
        (BOX, (-0.012, -0.016, 0.5), (-0.018, -0.024, 0.5)),
        (TURNING, (1.02, 0, 0), (1.03, 0, 0)),
        (FLOOR | {"active": [0, 0.5]}, (0, 0, 0.02), (0, 0, 0.02)),
    ],
    ids=["outside a tube", "cone", "rim of a hole", "inside a box", "edge of a box", "moved", "gone"],
)
def test_a_sphere_leaves_a_wall_by_the_shortest_way(tmp_path, wall, start, end):
    frame = replace(frame_of([start], scene=scene_with([wall])), time=1.0)
    np.testing.assert_allclose(separated(frame, tmp_path)[0][0] / 100, end, atol=2e-4)


def test_fixed_bodies_stay_and_sieves_let_through(tmp_path):
    ball = {"shape": "sphere", "radius": 0.03, "position": [0, 0, 0], "fixed": True, "material": "a"}
    materials = {name: {"density": 1, "friction": 0} for name in "ab"}
    sieve = FLOOR | {"acts_on": ["b"], "material": "a"}
    scene = Scene(time={"end": 1}, materials=materials, bodies=[ball], walls=[sieve])
    frame = replace(frame_of([[0, 0, 0], [0.05, 0, 0]], scene=scene), _fixed_ids=(0,))
    position, _, _ = separated(frame, tmp_path)
    assert position[0].tolist() == [0, 0, 0]
    np.testing.assert_allclose(position[1], [6, 0, 0], atol=0.02)


@pytest.mark.skipif(not SHARED_BED.exists(), reason="needs the Virtual Test Bed's 67 pebbles")
def test_a_published_bed_with_four_percent_overlap(tmp_path):
    (frame,) = open_run(SHARED_BED, unit="cm", diameter=3)
    assert all_gaps(frame.position, frame.radius).min() < -0.04 * 0.03
    position, radius, move = separated(frame, tmp_path, vessel=(0.066, -np.inf, np.inf))
    assert all_gaps(position, radius).min() >= 0
    assert np.hypot(*position.T[:2]).max() <= 6.6 - 1.5
    assert move < 0.1 * 0.03
