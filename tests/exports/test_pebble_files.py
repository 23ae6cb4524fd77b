"""Serpent and OpenMC files are valid as they are read back, with no option, and keep every pebble's line."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from command_folder import distsim_in_a_folder  # noqa: F401
from fill_scenes import initial_bodies
from in_process import read_rows
from scipy.optimize import minimize
from scipy.spatial import cKDTree
from scipy.spatial.distance import pdist
from scipy.spatial.transform import Rotation
from synthetic_beds import FLOOR, frame_of, lattice, lattice_in_tube, scene_with, table_of, tube

from distsim import InputError, open_run
from distsim.analysis import Frame, export_frame
from distsim.analysis.exporting import separation
from distsim.analysis.obstacles import shape_obstacles
from distsim.ranks.world import World
from distsim.scene import Scene

MATERIALS = {"graphite": {"density": 1750, "friction": 0.3}}
LID = {"name": "lid", "shape": "plane", "normal": [0, 0, -1]}


def pebbles(frame, path, **options):
    """Centres and radii in cm, and the notes."""
    notes = " ".join(export_frame(frame, path, **options).notes)
    if path.suffix == ".npz":
        with np.load(path) as arrays:
            return arrays["position"], arrays["radius"], notes
    lines = np.loadtxt(path, ndmin=2)
    return lines[:, :3], lines[:, 3], notes


def least_gap(position, radius):
    first, second = np.triu_indices(len(radius), 1)
    return (pdist(position) - radius[first] - radius[second]).min()


def shaken(position, by=3e-4):
    return position + np.random.default_rng(1).uniform(-by, by, np.shape(position))


def frame_with(bodies, **keys):
    scene = Scene(time={"end": 1}, materials=MATERIALS, bodies=bodies, **keys)
    return Frame.from_table(initial_bodies(scene, World()), scene, 0, 0)


def balls(position, **keys):
    return [{"shape": "sphere", "radius": 0.03, "position": list(place), **keys} for place in position]


@pytest.mark.parametrize("name", ["x.pbed", "x.npz"])
def test_a_bed_is_parted_at_its_size_unless_the_overlap_is_asked_for(tmp_path, name):
    frame = frame_of(shaken(lattice_in_tube(0.2, layers=6)), scene=scene_with([FLOOR, tube(0.2)]))
    assert least_gap(*pebbles(frame, tmp_path / name, remove_overlap=False)[:2]) < -0.03
    position, radius, notes = pebbles(frame, tmp_path / name)
    assert (radius == 3).all() and "shrunk" not in notes
    assert least_gap(position, radius) >= 0
    assert np.hypot(*position.T[:2]).max() <= 17 and position[:, 2].min() >= 3


@pytest.mark.parametrize("name", ["x.pbed", "x.npz"])
@pytest.mark.parametrize("too_large", [1e-4, 0.05])
def test_a_full_periodic_box_is_shrunk_to_the_densest_packing(tmp_path, name, too_large):
    side = 3 * 2**0.5 * 0.06
    frame = frame_of(shaken(lattice("fcc", (3, 3, 3))) % side, 0.03 * (1 + too_large))
    frame = replace(frame, _periodic=dict.fromkeys("xyz", (0, side)))
    position, radius, notes = pebbles(frame, tmp_path / name)
    assert np.ptp(radius) == 0 and 3 * (1 - 0.03 * too_large) < radius[0] <= 3
    assert not cKDTree(position, boxsize=100 * side).query_pairs(2 * radius[0])
    assert f"every radius was shrunk by {100 * (1 - radius[0] / (3 + 3 * too_large)):.3g}%" in notes


def test_a_column_under_a_lid_is_shrunk_to_its_height(tmp_path):
    scene = scene_with([FLOOR, LID | {"point": [0, 0, 0.59]}])
    frame = frame_of([[0, 0, z] for z in np.linspace(0.03, 0.56, 10)], scene=scene)
    position, radius, _ = pebbles(frame, tmp_path / "x.pbed")
    assert 2.95 - 0.03 * 0.05 < radius.min() <= radius.max() <= 2.95
    assert (
        min(least_gap(position, radius), position[0, 2] - radius[0], 59 - position[-1, 2] - radius[-1]) >= 0
    )


def test_one_pinched_pebble_is_shrunk_alone(tmp_path):
    jaws = [{"shape": "disk", "centre": [1, 1, z], "radius": 0.1} for z in (1, 1.057)]
    centres = np.concatenate([shaken(lattice("cubic", (4, 4, 4))), [[1, 1, 1.028]]])
    position, radius, notes = pebbles(
        frame_of(centres, scene=scene_with([FLOOR, *jaws])), tmp_path / "x.pbed"
    )
    assert (radius[:-1] == 3).all() and 2.845 < radius[-1] <= 2.85 and "body 64's most" in notes
    assert least_gap(position, radius) >= 0


def test_a_wrong_diameter_is_refused_not_shrunk_to_fit(tmp_path):
    frame = replace(frame_of(lattice("cubic", (4, 4, 4)), 0.06), _periodic=dict.fromkeys("xyz", (0, 0.24)))
    with pytest.raises(InputError, match="Check the diameter"):
        export_frame(frame, tmp_path / "x.pbed")
    with pytest.raises(InputError, match="thousands of others"):
        export_frame(frame_of(lattice("cubic", (40, 40, 40)), 3), tmp_path / "x.pbed")
    assert not list(tmp_path.iterdir())


def test_a_file_without_walls_stays_inside_the_vessel_that_it_came_from(tmp_path):
    scene = scene_with([FLOOR, tube(0.2)])
    start = np.random.default_rng(2).uniform([-0.12, -0.12, 0.03], [0.12, 0.12, 0.3], (200, 3))
    packed = pebbles(frame_of(start, scene=scene), tmp_path / "x.pbed")[0] / 100
    frame = frame_of(packed, 0.0301)
    position, radius, _ = pebbles(frame, tmp_path / "x.pbed")
    assert (radius == 3.01).all() and least_gap(position, radius) >= 0
    assert np.hypot(*position.T[:2]).max() <= 17.01 and position[:, 2].min() >= 3


def test_the_work_hardly_grows_with_the_depth_of_a_bed(tmp_path, monkeypatch):
    """Without the coarse correction, a force would take an iteration to cross each of 3,000 spheres."""
    steps, best_step = [], separation._best_step
    monkeypatch.setattr(separation, "_best_step", lambda *given: steps.append(0) or best_step(*given))
    frame = frame_of(np.outer(0.03 + 0.059999 * np.arange(3000), [0, 0, 1]), scene=scene_with())
    position, radius, _ = pebbles(frame, tmp_path / "x.npz")
    assert (radius == 3).all() and np.diff(position[:, 2]).min() >= 6
    assert len(steps) < 600


def test_fixed_pebbles_are_trimmed_and_a_rough_floor_is_left_out(tmp_path):
    fixed = balls([[0, 0, 0], [1, 0, 0.03], [1.0598, 0, 0.031]], fixed=True)
    frame = frame_with(fixed + balls([[0, 0, 0.059]]), walls=[FLOOR])
    position, radius, notes = pebbles(frame, tmp_path / "x.pbed")
    assert [row["id"] for row in read_rows(tmp_path / "x.pbed.ids.csv")] == ["1", "2", "3"]
    assert least_gap(position, radius) >= 0 and radius.min() > 2.99 and position[2, 2] >= 6
    assert position[:2].tolist() == [[100, 0, 3], [105.98, 0, 3.1]]
    assert "2 fixed spheres touch" in notes and "Left out 1 fixed" in notes


ROD = {"name": "rod", "shape": "capsule", "radius": 0.031, "height": 1, "position": [0.15, 0.15, 0.6]}
SLIDER = {
    "joints": [{"type": "prismatic", "bodies": ["rod", "ground"], "axis": [0, 0, 1], "anchor": [0, 0, 0]}]
}


@pytest.mark.parametrize(
    ("rod", "keys"), [(ROD | {"fixed": True}, {}), (ROD, SLIDER)], ids=["fixed", "joint"]
)
def test_a_control_rod_is_left_out_and_the_pebbles_keep_out_of_it(tmp_path, rod, keys):
    centres = lattice("cubic", (5, 5, 4))
    centres = shaken(centres[(np.hypot(*(centres[:, :2] - 0.15).T) > 0.01) | (centres[:, 2] < 0.05)])
    frame = frame_with([rod, *balls(centres)], walls=[FLOOR], **keys)
    for name in ("x.pbed", "x.npz"):
        position, radius, notes = pebbles(frame, tmp_path / name)
        assert len(radius) == len(centres) and least_gap(position, radius) >= 0
        assert np.linalg.norm(position - np.clip(position, [15, 15, 10], [15, 15, 110]), axis=1).min() >= 6.1
        assert 'not spheres: 1, such as "rod"' in notes
    assert export_frame(frame, tmp_path / "x.dump").count == len(centres)
    assert export_frame(frame, tmp_path / "x.csv", remove_overlap=True).count == len(centres) + 1
    assert float(read_rows(tmp_path / "x.csv")[0]["z"]) == 0.6


def test_pebbles_keep_out_of_a_rod_across_a_periodic_face(tmp_path):
    rod = ROD | {"fixed": True, "position": [0.01, 0, 0]}
    frame = frame_with([rod, *balls([[0.95, 0, 0]])], domain={"periodic": {"x": [0, 1]}})
    assert pebbles(frame, tmp_path / "x.pbed")[0][0, 0] == pytest.approx(101 - 6.1 - 0.001, abs=0.001)


OCTAHEDRON = np.concatenate([np.eye(3), -np.eye(3)]).tolist()
SIGNS = 2 * np.indices((2, 2, 2)).reshape(3, -1).T - 1


@pytest.mark.parametrize(
    ("body", "inside"),
    [
        (
            {"shape": "box", "size": [1, 2, 3]},
            lambda p: (np.outer([1, -1], p) + np.array([0.5, 1, 1.5])).ravel(),
        ),
        ({"shape": "cylinder", "radius": 1, "height": 3}, lambda p: [1 - p[:2] @ p[:2], 2.25 - p[2] ** 2]),
        ({"shape": "ellipsoid", "radii": [0.5, 1, 2]}, lambda p: 1 - ((p / [0.5, 1, 2]) ** 2).sum()),
        ({"shape": "hull", "vertices": OCTAHEDRON}, lambda p: 1 - SIGNS @ p),
    ],
    ids=["box", "cylinder", "ellipsoid", "hull"],
)
def test_distances_to_other_shapes_match_a_constrained_search(body, inside):
    frame = frame_with([body | {"position": [1, 2, 3], "orientation": [0.8, 0.2, 0.4, 0.4]}])
    local = np.random.default_rng(3).uniform(-2, 2, (8, 3)) * np.linspace(0.1, 1.5, 8)[:, None]
    points = Rotation.from_quat([0.2, 0.4, 0.4, 0.8]).apply(local) + np.array([1, 2, 3])
    (obstacle,) = shape_obstacles(frame, frame_of(points))
    limit = {"constraints": {"type": "ineq", "fun": inside}, "tol": 1e-12}
    nearest = [minimize(lambda p, to=to: (p - to) @ (p - to), np.zeros(3), **limit).x for to in local]
    found = obstacle.surface.distances(points, np.zeros(8, int))[0]
    np.testing.assert_allclose(found, np.linalg.norm(nearest - local, axis=1), atol=1e-5)


def core(queued, sign=1, walls=None, **keys):
    """A recirculating bed, less some ids that wait where they left: all in one place, inside the bed."""
    region = {"shape": "box", "min": [-0.1, -0.1, sign - 0.1], "max": [0.1, 0.1, sign + 0.1]}
    scene = scene_with(
        walls or [FLOOR | {"normal": [0, 0, sign]}, tube(0.2) | {"axis": [0, 0, sign]}],
        gravity=[0, 0, -9.81 * sign],
        inlets=[{"name": "top", "region": region}],
        outlets=[{"region": region | {"min": [-1, -1, -0.1], "max": [1, 1, 0.1]}, "return_to": "top"}],
        **keys,
    )
    table = table_of(shaken(lattice_in_tube(0.2, layers=4)) * [1, 1, sign])
    table = replace(table, mass=table.mass + 0.2, velocity=table.velocity + 1)
    waits = np.isin(table.id, queued)
    queue = Frame.from_table(table.take(waits), scene, 0, 0)
    queue = replace(queue, position=0 * queue.position + [0, 0, 0.09 * sign])
    return replace(Frame.from_table(table.take(~waits), scene, 0, 0), queued=queue), table.position


@pytest.mark.parametrize("sign", [1, -1], ids=["sinking", "floating"])
@pytest.mark.parametrize("name", ["x.pbed", "x.npz"])
def test_queued_pebbles_keep_their_lines_at_one_height_beyond_the_vessel(tmp_path, name, sign):
    heights = []
    for queued in ([], [0, 7, 31], list(range(5, 60))):
        frame, start = core(queued, sign)
        position, radius, notes = pebbles(frame, tmp_path / name)
        waits = np.isin(np.arange(len(start)), queued)
        assert len(position) == len(start) and (radius == 3).all() and least_gap(position, radius) >= 0
        np.testing.assert_allclose(position[~waits], 100 * start[~waits], atol=0.3)
        assert (f"queued at an inlet: {len(queued)}" in notes) == bool(queued) and "gone" not in notes
        assert np.array_equal(position, pebbles(frame, tmp_path / name)[0])
        if name == "x.pbed":
            assert [row["queued"] == "1" for row in read_rows(tmp_path / "x.pbed.ids.csv")] == waits.tolist()
        heights += (sign * position[waits, 2]).tolist()
    assert len(set(heights)) == 1 and heights[0] > 500 + 3


def test_a_queue_in_a_periodic_cell_is_stacked_clear_of_its_images_and_of_a_lid(tmp_path):
    periodic = {"periodic": dict.fromkeys("xy", (-0.21, 0.21))}
    frame, _ = core(range(5, 80), walls=[FLOOR, LID | {"point": [0, 0, 2]}], domain=periodic)
    position, _, _ = pebbles(frame, tmp_path / "x.pbed")
    assert not cKDTree(np.add(position, [21, 21, 0]), boxsize=[42, 42, 1e4]).query_pairs(6 - 1e-12)
    assert position[5:80, 2].min() > 203


def test_tables_hold_the_queue_and_a_surface_does_not(tmp_path):
    frame, start = core([0, 7])
    for name in ("x.csv", "x.dump", "x.data"):
        assert "queued at an inlet: 2 (id 0, 7)" in export_frame(frame, tmp_path / name).notes[0]
        (back,) = open_run(tmp_path / name)
        assert len(back) == len(start) and np.flatnonzero(back.position[:, 2] > 5).tolist() == [0, 7]
        assert np.flatnonzero(back.velocity[:, 0] == 0).tolist() == [0, 7]
    assert [row["id"] for row in read_rows(tmp_path / "x.csv") if row["queued"] == "1"] == ["0", "7"]
    assert "Left out the bodies that are queued" in export_frame(frame, tmp_path / "x.stl").notes[0]
    assert (tmp_path / "x.stl").stat().st_size == 84 + 50 * 320 * (len(start) - 2)


def test_lines_that_have_shifted_are_pointed_out(tmp_path):
    assert "other lines" in pebbles(replace(core([3])[0], queued=None), tmp_path / "x.pbed")[2]


def test_lines_shift_too_where_nothing_returns_but_a_files_own_ids_may_have_gaps(tmp_path):
    once_through = replace(frame_of(np.eye(3), scene=scene_with()), id=np.array([1, 2, 5]))
    assert "gone from the run: 3." in pebbles(once_through, tmp_path / "x.npz")[2]
    assert "gone from" not in pebbles(replace(once_through, scene=None), tmp_path / "x.npz")[2]


def test_a_bed_in_a_tube_keeps_its_width_in_a_box_that_is_periodic_only_in_name(tmp_path):
    frame = frame_of(lattice_in_tube(0.2, layers=4), 0.0303)
    width = 100 * (np.hypot(*frame.position.T[:2]) + frame.radius).max()
    position, radius, _ = pebbles(
        replace(frame, _periodic=dict.fromkeys("xyz", (-1, 1))), tmp_path / "x.pbed"
    )
    assert least_gap(position, radius) >= 0 and (radius == 3.03).all()
    assert (np.hypot(*position.T[:2]) + radius).max() <= width + 1e-6
    assert (position[:, 2] - radius).min() >= 100 * frame.position[:, 2].min() - 3.03 - 1e-6


def test_a_periodic_box_survives_and_is_parted_across_its_faces(distsim):
    Path("pair.csv").write_text("x,y,z,radius\n0.01,0,0,0.03\n0.96,0,0,0.03\n")
    distsim("export pair.csv -o x.dump --periodic x=0:1")
    assert "BOUNDS pp ff ff\n0.0 1.0\n" in Path("x.dump").read_text()
    distsim("export pair.csv -o x.pbed --periodic x=0:1")
    assert 100 - np.ptp(np.loadtxt("x.pbed")[:, 0]) == pytest.approx(6.001, abs=0.001)
    distsim("export pair.csv -o x.pbed --periodic x=0:1 --keep-overlap")
    assert np.loadtxt("x.pbed")[:, 0].tolist() == [1, 96]


def test_a_dump_keeps_its_periodic_box_through_an_export(distsim):
    Path("pair.csv").write_text("x,y,z,radius\n0.01,0,0,0.03\n0.96,0,0,0.03\n")
    distsim("export pair.csv -o first.dump --periodic x=0:1")
    distsim("export first.dump -o second.dump")
    assert dict(open_run("second.dump")[0].periodic) == {"x": (0, 1)}
