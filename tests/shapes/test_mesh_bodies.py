"""Bodies from meshes, and runs that start from a snapshot with shapes."""

import importlib.util
import itertools

import h5py
import numpy as np
import pytest
import scenes
from fill_scenes import initial_bodies
from mesh_samples import SQUARE, binary_stl

from distsim import Scene
from distsim.errors import InputError
from distsim.files.changes import identify, unsafe_changes
from distsim.files.snapshot import write_snapshot
from distsim.ranks.world import World
from distsim.shapes import parts
from distsim.shapes.decomposition import Decomposition, hull_corners

needs_coacd = pytest.mark.skipif(not importlib.util.find_spec("coacd"), reason="CoACD is not installed")


def prism(outline):
    """Of height 1, over an anticlockwise outline that can be seen whole from its first corner."""
    low, high = ([(x, y, z) for x, y in outline] for z in (0, 1))
    fan = list(itertools.pairwise(range(1, len(outline))))
    ends = [[low[0], low[j], low[i]] for i, j in fan] + [[high[0], high[i], high[j]] for i, j in fan]
    sides = [([low[i - 1], low[i], high[i]], [low[i - 1], high[i], high[i - 1]]) for i in range(len(low))]
    return np.array(ends + [triangle for side in sides for triangle in side], float)


ANGLE = prism([(0, 0), (2, 0), (2, 1), (1, 1), (1, 2), (0, 2)])
CUBE = prism([(0, 0), (1, 0), (1, 1), (0, 1)])


def mesh_body(path, triangles, **keys):
    path.write_bytes(binary_stl(triangles))
    return {"name": "part", "shape": "mesh", "file": str(path), "position": [0, 0, 0], **keys}


@needs_coacd
def test_a_concave_mesh_keeps_its_hollow_and_its_own_mass(tmp_path):
    body = mesh_body(tmp_path / "angle.stl", 100 * ANGLE[:, ::-1], unit="cm")  # Inside out, too.
    solid = scenes.scene([body]).bodies[0].solid
    assert (solid.volume, *solid.centre) == pytest.approx((3, 5 / 6, 5 / 6, 0.5))
    # Three unit cubes, by the parallel-axis rule.
    assert solid.inertia == pytest.approx(np.array([[7, 2, 0], [2, 7, 0], [0, 0, 11]]) / 18, abs=1e-12)
    points = np.random.default_rng(1).uniform(0, [2, 2, 1], (20_000, 3))
    inside = np.any([part.contains(points - solid.centre) for part in solid.parts], axis=0)
    assert (inside != (points[:, :2].min(axis=1) < 1)).mean() < 0.005


@needs_coacd
def test_the_split_repeats_and_a_stored_scene_needs_no_file(tmp_path, monkeypatch):
    scene = scenes.scene([mesh_body(tmp_path / "angle.stl", ANGLE)])
    monkeypatch.setenv("DISTSIM_CACHE", str(tmp_path / "empty"))
    monkeypatch.setenv("OMP_NUM_THREADS", "3")
    assert Decomposition.of(ANGLE, 0.05) == scene.bodies[0].pieces
    (tmp_path / "angle.stl").unlink()
    stored = Scene.from_json(scene.to_json())
    assert stored == scene
    assert np.array_equal(stored.shape_table.vertices, scene.shape_table.vertices)


def test_a_resumed_run_goes_by_the_content_of_a_mesh(tmp_path):
    first, moved, changed = (
        identify(scenes.scene([mesh_body(tmp_path / f"{index}.stl", scale * CUBE)]))
        for index, scale in enumerate((1, 1, 2))
    )
    assert unsafe_changes(first, moved) == ""
    assert unsafe_changes(first, changed) == "bodies.0.file has other content"


def test_only_a_concave_mesh_needs_the_extra(tmp_path, monkeypatch):
    monkeypatch.setenv("DISTSIM_CACHE", str(tmp_path))
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None)
    assert len(scenes.scene([mesh_body(tmp_path / "cube.stl", CUBE)]).bodies[0].solid.parts) == 1
    with pytest.raises(InputError, match=r"bodies\.part\.file: .*distsim\[mesh\]"):
        scenes.scene([mesh_body(tmp_path / "angle.stl", ANGLE)])


@pytest.mark.parametrize(
    ("triangles", "message"),
    [(SQUARE, "open near"), (CUBE[1:], "open near"), ([CUBE[0, ::-1], *CUBE[1:]], "some .* face inwards")],
)
def test_a_mesh_with_no_inside_is_refused(tmp_path, triangles, message):
    with pytest.raises(InputError, match=rf"bodies\.part\.file: bad\.stl: .*{message}"):
        scenes.scene([mesh_body(tmp_path / "bad.stl", triangles)])


def test_a_mesh_that_is_probably_in_millimetres_gets_a_warning(tmp_path):
    with pytest.warns(UserWarning, match=r'cube\.stl makes a body about 17\.3 m across.*unit = "mm"'):
        scenes.scene([mesh_body(tmp_path / "cube.stl", 10 * CUBE)])


def test_a_fine_hull_is_thinned_to_its_outermost_corners():
    points = np.random.default_rng(1).normal(size=(2000, 3))
    hull = parts.hull(hull_corners(points / np.linalg.norm(points, axis=1, keepdims=True), 64))
    assert len(hull.polytope.vertices) == 64
    assert hull.inner_radius > 0.9


def test_a_snapshot_hands_its_shapes_to_a_scene_that_numbers_them_otherwise(tmp_path):
    rod = {"shape": "capsule", "radius": 0.1, "height": 1, "position": [5, 0, 0], "orientation": [1, 2, 3, 4]}
    block = mesh_body(tmp_path / "cube.stl", CUBE, fixed=True)
    earlier, path = scenes.scene([rod, block, scenes.sphere((9, 0, 0))]), tmp_path / "000000.vtkhdf"
    before = initial_bodies(earlier, World())
    write_snapshot(path, World(), before, earlier, 0.0, 0)
    with h5py.File(path) as file:
        assert file["shapes/part_kind"][()].tolist() == [0, 1, 5]
    (tmp_path / "cube.stl").unlink()
    brick = {"shape": "box", "size": [1, 2, 3], "position": [0, 9, 0]}
    scene = Scene.from_json(scenes.scene([brick], particles=[{"file": str(path)}]).to_json())
    after = initial_bodies(scene, World()).take(slice(1, None))
    assert after.shape.tolist() == [2, 3, 0]
    assert np.array_equal(scene.shape_table.inertia[after.shape], earlier.shape_table.inertia[before.shape])
    for name in ("id", "position", "radius", "mass", "orientation", "fixed"):
        assert np.array_equal(getattr(after, name), getattr(before, name))
