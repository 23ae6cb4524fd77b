"""The signed volume of the written triangles, against the formulas, and the gaps between them."""

from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest
from fill_scenes import initial_bodies
from synthetic_beds import FLOOR, frame_of, lattice, scene_with, tube

from distsim.analysis import Frame, export_frame
from distsim.ranks.world import World
from distsim.scene import Scene

RECORD = np.dtype([("normal", "<f4", 3), ("corners", "<f4", (3, 3)), ("attribute", "<u2")])
BALL = 4 / 3 * np.pi
# A sphere of radius 1 that touches six others, askew to the facets.
AXES = np.linalg.qr(np.random.default_rng(1).normal(size=(3, 3)))[0]
STAR = frame_of(np.concatenate([np.zeros((1, 3)), 2 * AXES, -2 * AXES]), 1.0)


def written(frame, tmp_path, **options):
    export_frame(frame, tmp_path / "x.stl", **options)
    return np.fromfile(tmp_path / "x.stl", RECORD, offset=84)["corners"].astype(float)


def volume(triangles):
    return np.linalg.det(triangles - triangles[..., :1, :1, :]).sum(axis=-1) / 6


def gap_along(direction, first, second):
    return (second @ direction).min() - (first @ direction).max()


def exit_along(direction, triangles):
    """How far from the origin a ray leaves the surface."""
    weights = np.linalg.solve(
        triangles.transpose(0, 2, 1), np.tile(direction, (len(triangles), 1))[..., None]
    )
    return 1 / weights[(weights >= -1e-9).all(axis=(1, 2))][0].sum()


def frame_with(bodies):
    scene = Scene(time={"end": 1}, materials={"a": {"density": 1, "friction": 0}}, bodies=bodies)
    return Frame.from_table(initial_bodies(scene, World()), scene, 0, 0)


@pytest.mark.parametrize("facets", [None, 20, 80, 1280, 5120, 20480])
@pytest.mark.parametrize(("contacts", "size"), [(None, 1), ("shrink", 0.99)])
def test_touching_spheres_keep_their_volume_and_their_gap(tmp_path, facets, contacts, size):
    spheres = written(STAR, tmp_path, contacts=contacts, facets=facets).reshape(7, -1, 3, 3)
    np.testing.assert_allclose(volume(spheres), BALL * size**3, rtol=1e-6)
    for centre, other in zip(STAR.position[1:], spheres[1:], strict=True):
        assert gap_along(centre / 2, spheres[0], other) > 0.02 - 1e-6


@pytest.mark.parametrize("facets", [80, 320, 1280])
def test_grown_spheres_gain_just_that_volume_and_still_intersect(tmp_path, facets):
    spheres = written(STAR, tmp_path, contacts="grow", facets=facets).reshape(7, -1, 3, 3)
    np.testing.assert_allclose(volume(spheres), BALL * 1.01**3, rtol=1e-6)
    for centre, other in zip(STAR.position[1:], spheres[1:], strict=True):
        assert min(exit_along(centre / 2, spheres[0]), exit_along(-centre / 2, other - centre)) > 1.01 - 1e-6


def test_a_periodic_crystal_keeps_its_porosity_and_its_gaps_across_the_faces(tmp_path):
    side = 2 * 2**0.5 * 0.06
    frame = replace(frame_of(lattice("fcc", (2, 2, 2)) % side), _periodic=dict.fromkeys("xyz", (0, side)))
    spheres = written(frame, tmp_path, unit="mm").reshape(32, -1, 3, 3) / 1000
    assert 1 - volume(spheres).sum() / side**3 == pytest.approx(1 - np.pi / 18**0.5, abs=1e-6)
    for first, second in combinations(range(32), 2):
        offset = frame.position[second] - frame.position[first]
        shift = -side * np.round(offset / side)
        direction = (offset + shift) / np.linalg.norm(offset + shift)
        assert gap_along(direction, spheres[first], spheres[second] + shift) > 0.0006 - 1e-7


@pytest.mark.parametrize(("contacts", "size", "gap"), [("flatten", 1, 0.02), ("shrink", 0.99, 0.01)])
@pytest.mark.parametrize("facets", [80, 320, 5120])
def test_the_gap_is_kept_to_the_floor_and_to_a_narrow_tube(tmp_path, contacts, size, gap, facets):
    frame = frame_of([[0.3, 0.4, 1]], 1.0, scene_with([FLOOR, tube(1.5)]))
    sphere = written(frame, tmp_path, contacts=contacts, facets=facets)
    assert volume(sphere) == pytest.approx(BALL * size**3, rel=1e-6)
    assert min(sphere[..., 2].min(), 1.5 - np.hypot(sphere[..., 0], sphere[..., 1]).max()) > gap - 1e-6


def test_facets_too_coarse_for_both_keep_the_gap_and_say_what_volume_is_lost(tmp_path):
    with pytest.warns(UserWarning, match="change the volume by -"):
        spheres = written(STAR, tmp_path, contact_size=0.5).reshape(7, -1, 3, 3)
    assert gap_along(AXES[0], spheres[0], spheres[1]) > 1 - 1e-6


def test_a_bed_too_far_away_for_the_digits_is_told_to_move_the_origin(tmp_path):
    far = frame_of([[1900, 0, 0], [1900.006, 0, 0]], 0.003)
    with pytest.warns(UserWarning, match="--origin"):
        written(far, tmp_path)
    left, right = written(far, tmp_path, origin=(1900, 0, 0)).reshape(2, -1, 3, 3)
    assert gap_along(np.eye(3)[0], left, right) > 0.999 * 6e-5


CURVED = {
    "capsule": ({"radius": 1, "height": 3}, BALL + 3 * np.pi),
    "cylinder": ({"radius": 1, "height": 3}, 3 * np.pi),
    "ellipsoid": ({"radii": [1, 2, 3]}, 6 * BALL),
}


@pytest.mark.parametrize("shape", CURVED)
@pytest.mark.parametrize(
    ("contacts", "size"), [(None, 0), ("shrink", -0.01), ("shrink", -0.001), ("grow", 0.01)]
)
def test_curved_shapes_keep_their_volume_and_shrinking_parts_them(tmp_path, shape, contacts, size):
    keys, exact = CURVED[shape]
    frame = frame_with([{"shape": shape, "position": [x, 0, 0], **keys} for x in (-1, 1)])
    pair = written(frame, tmp_path, contacts=contacts, contact_size=abs(size) or None).reshape(2, -1, 3, 3)
    np.testing.assert_allclose(volume(pair), exact * (1 + size) ** 3, rtol=1e-6)
    if size:
        assert gap_along(np.eye(3)[0], *pair) / (-2 * size) > 0.4


def test_pebbles_are_flattened_against_a_rod(tmp_path):
    rod = {"shape": "capsule", "radius": 1, "height": 8, "position": [0, 0, 0], "fixed": True}
    ball = {"shape": "sphere", "radius": 1, "position": [1.2, 1.6, 0.5]}
    triangles = written(frame_with([rod, ball]), tmp_path, facets=1280)
    sphere, capsule = triangles[:1280], triangles[1280:]
    assert (volume(sphere), volume(capsule)) == pytest.approx((BALL, BALL + 8 * np.pi), rel=1e-6)
    assert gap_along(np.array([0.6, 0.8, 0]), capsule, sphere) > 0.02 - 1e-6
