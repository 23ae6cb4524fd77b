"""Analysis, pictures and exports of bodies that are not spheres."""

import itertools
from dataclasses import replace

import h5py
import numpy as np
import pytest
from fill_scenes import initial_bodies
from in_process import command_runner, read_rows
from scipy.spatial import ConvexHull, HalfspaceIntersection
from scipy.spatial.transform import Rotation
from synthetic_beds import FLOOR, write_run

from distsim.analysis import Box, Cylinder, Frame, open_run, porosity, porosity_grid
from distsim.analysis.convex import copies_of
from distsim.analysis.grains import masses
from distsim.analysis.pictures.raster import Camera, DepthBuffer
from distsim.errors import InputError
from distsim.ranks.world import World
from distsim.scene import Scene

pytestmark = pytest.mark.filterwarnings("ignore:The region")

BRICK = {"shape": "box", "size": [0.2, 0.1, 0.06]}
PELLET = {"shape": "cylinder", "radius": 0.04, "height": 0.1}
TETRAHEDRON = [[0, 0, 0], [0.15, 0, 0], [0, 0.15, 0], [0, 0, 0.15]]
SHAPES = {  # With each one's volume.
    "box": (BRICK, 0.2 * 0.1 * 0.06),
    "cylinder": (PELLET, np.pi * 0.04**2 * 0.1),
    "capsule": ({"shape": "capsule", "radius": 0.03, "height": 0.1}, np.pi * 0.03**2 * (0.1 + 0.04)),
    "ellipsoid": ({"shape": "ellipsoid", "radii": [0.08, 0.05, 0.03]}, 4 / 3 * np.pi * 0.08 * 0.05 * 0.03),
    "hull": ({"shape": "hull", "vertices": TETRAHEDRON}, 0.15**3 / 6),
    "compound": (
        {
            "shape": "compound",
            "parts": [BRICK, {**PELLET, "position": [0, 0.09, 0], "orientation": [1, 0, 1, 0]}],
        },
        0.2 * 0.1 * 0.06 + np.pi * 0.04**2 * 0.1,
    ),
    "sphere": ({"shape": "sphere", "radius": 0.05}, 4 / 3 * np.pi * 0.05**3),
}


def scene_of(shapes, walls=(FLOOR,), **keys):
    bodies = [{"name": f"b{k}", "position": [0.4 * k, 0, 0.3], **shape} for k, shape in enumerate(shapes)]
    materials = {"clay": {"density": 2000, "friction": 0.3}}
    return Scene(time={"end": 1}, materials=materials, walls=list(walls), bodies=bodies, **keys)


def copies(shape, position, turns=None, **keys):
    scene, count = scene_of([shape], **keys), len(position)
    table = initial_bodies(scene, World()).take(np.zeros(count, int))
    table = replace(table, id=np.arange(count), position=np.array(position, float))
    if turns is not None:
        table = replace(table, orientation=np.roll(turns.as_quat(), 1, axis=1))
    return Frame.from_table(table, scene, 0.0, 0)


def random_turns(count):
    return Rotation.from_quat(np.random.default_rng(0).normal(size=(count, 4)))


def sites(counts, spacing):
    return (np.indices(counts).reshape(3, -1).T + 0.5) * spacing


@pytest.fixture
def command(capsys):
    return command_runner(capsys)


@pytest.fixture
def run(tmp_path):
    scene = scene_of([{**shape, "orientation": [0.8, 0.2, 0.4, 0.4]} for shape, _ in SHAPES.values()])
    return write_run(tmp_path / "run", [initial_bodies(scene, World())], scene)


def test_a_snapshot_gives_orientations_shapes_and_true_volumes(run):
    frame, volumes = open_run(run)[0], [volume for _, volume in SHAPES.values()]
    assert np.allclose(frame.orientation, [0.8, 0.2, 0.4, 0.4])
    assert frame.shape.tolist() == [1, 2, 3, 4, 5, 6, 0]
    assert np.allclose(frame.volume, volumes, rtol=1e-6, atol=0)
    assert np.allclose(masses(replace(frame, missing=frozenset({"mass"}))), 2000 * np.array(volumes))


@pytest.mark.parametrize(
    ("field", "value"), [("shape", 7), ("shape", -1), ("orientation", 0), ("shape", None)]
)
def test_a_snapshot_with_impossible_shapes_is_refused(run, field, value):
    with h5py.File(run / "snapshots" / "000000.vtkhdf", "r+") as file:
        if value is None:
            del file["VTKHDF/PointData"][field]
        else:
            file["VTKHDF/PointData"][field][2] = value
    with pytest.raises(InputError, match="damaged"):
        open_run(run)[0]


@pytest.mark.parametrize("name", [name for name in SHAPES if name != "sphere"])
def test_a_window_of_whole_periods_holds_whole_bodies(name):
    shape, volume = SHAPES[name]
    frame = copies(shape, sites((5, 5, 5), 0.25), Rotation.from_rotvec([[0.3, 0.5, 0.2]] * 125))
    result = porosity(frame, Box((0.35, 0.85), (0.37, 0.87), (0.4, 0.9)))
    assert result.uncertainty < 1e-4
    assert result.porosity == pytest.approx(1 - volume / 0.25**3, abs=1e-5 + result.uncertainty)


def volume_in_box(centre, turn, low, high):
    """Of a brick, by Qhull; 0 where they share little or nothing."""
    from scipy.optimize import linprog

    axes = turn.as_matrix().T
    normals = np.vstack([axes, -axes, np.eye(3), -np.eye(3)])
    offsets = np.r_[normals[:6] @ centre + np.tile(BRICK["size"], 2) / 2, high, -np.array(low)]
    ball = linprog([0, 0, 0, -1], np.c_[normals, np.ones(12)], offsets, bounds=(None, None)).x
    if ball[3] < 1e-6:
        return 0.0
    return ConvexHull(HalfspaceIntersection(np.c_[normals, -offsets], ball[:3]).intersections).volume


def test_turned_bricks_are_cut_as_qhull_cuts_them():
    position, turns = sites((3, 3, 3), 0.2), random_turns(27)
    frame, box = copies(BRICK, position, turns), Box((0.1, 0.5), (0.1, 0.5), (0.1, 0.5))
    solid = [
        sum(
            volume_in_box(at, turn, (0.1, 0.1, z), (0.5, 0.5, z + 0.2))
            for at, turn in zip(position, turns, strict=True)
        )
        for z in (0.1, 0.3)
    ]
    expected, result = 1 - np.array(solid) / (0.16 * 0.2), porosity(frame, box, profile="axial", bins=2)
    assert abs(result.porosity - expected.mean()) < result.uncertainty < 5e-4
    assert np.allclose(result.profile.porosity, expected, atol=3e-4, rtol=0)
    assert np.allclose(
        porosity_grid(frame, box, cells=(1, 1, 2)).porosity.ravel(), expected, atol=3e-4, rtol=0
    )


def test_the_radial_profile_of_upright_pellets_follows_from_lens_areas():
    angle, r, d = np.arange(6) * np.pi / 3, 0.04, 0.085
    frame = copies(PELLET, [(d * np.cos(t), d * np.sin(t), 0.05 + 0.1 * k) for t in angle for k in range(10)])
    profile = porosity(frame, Cylinder(0.13, (0.23, 0.81)), profile="radial", bins=20).profile
    edge = np.maximum(profile.edges, 1e-9)
    own, other = (
        np.arccos(np.clip((d * d + a * a - b * b) / (2 * d * a), -1, 1)) for a, b in ((r, edge), (edge, r))
    )
    lens = r * r * (own - np.sin(2 * own) / 2) + edge**2 * (other - np.sin(2 * other) / 2)
    assert np.allclose(profile.porosity, 1 - 6 * np.diff(lens) / np.diff(np.pi * edge**2), atol=3e-3, rtol=0)


def test_the_bulk_of_a_stack_ends_at_its_faces_and_has_no_voids():
    result = porosity(copies(BRICK, sites((6, 12, 40), BRICK["size"])))
    assert np.allclose([result.region.x, result.region.y], (0, 1.2))
    assert abs(result.porosity) < max(result.uncertainty, 1e-9) < 1e-3


@pytest.mark.parametrize("name", [name for name in SHAPES if name != "sphere"])
def test_a_picture_shows_the_nearest_surface_and_its_normal(name):
    frame = copies(SHAPES[name][0], [(0, 0, 0)], random_turns(1))
    corners = np.array(list(itertools.product((-0.1, 0.1), repeat=3)))
    camera = Camera.fitting(corners, np.array([0.6, -1, 0.5]), np.eye(3)[2], 120, 0.1)
    for seen in map(camera.project_copies, copies_of(frame)):
        buffer = DepthBuffer(camera.shape)
        buffer.add_copies(seen)
        row, column = np.nonzero(buffer.owners() == 0)
        pixels = np.column_stack([column + 0.5, row + 0.5, buffer.nearness()[row, column]])
        to_body = camera.axes @ random_turns(1).as_matrix()[0]
        point = (pixels - camera.project(np.zeros(3))) @ to_body / (camera.scale * frame.radius)
        normal = seen.normals(np.zeros(len(row), int), pixels)
        # On a convex surface, nothing lies farther along a point's normal than the point.
        assert np.allclose(
            seen.part.support(normal @ to_body), (point * (normal @ to_body)).sum(axis=1), atol=1e-3
        )
        assert (normal[:, 2] > -0.02).mean() > 0.995
        outline = ConvexHull((seen.part.triangles().reshape(-1, 3) @ to_body.T)[:, :2]).volume
        assert len(row) == pytest.approx(outline * (camera.scale * frame.radius[0]) ** 2, rel=0.03)


def test_the_report_has_a_picture_in_place_of_the_spheres_view(run, command):
    command(f"report {run}")
    page = (run / "report.html").read_text()
    assert "data:image/png" in page
    assert "<canvas" not in page


def test_csv_names_each_shape_and_cannot_be_read_back_as_spheres(run, tmp_path, command):
    command(f"export {run} -o {tmp_path}/bed.csv --to-unit cm")
    rows = read_rows(tmp_path / "bed.csv")
    assert [row["kind"] for row in rows] == list(SHAPES)
    names = ("size_x", "size_y", "size_z", "volume", "qw", "qz", "bounding_radius")
    assert np.allclose([float(rows[0][name]) for name in names], (20, 10, 6, 1200, 0.8, 0.4, 536**0.5 / 2))
    for size in ("", "--diameter 10"):
        assert "run folder" in command(f"analyze porosity {tmp_path}/bed.csv --unit cm {size}", 2).err


def test_stl_holds_each_body_in_its_place(run, tmp_path, command):
    command(f"export {run} -o {tmp_path}/bed.stl --contact-size 0.02")
    record = np.dtype([("normal", "<f4", 3), ("corners", "<f4", (3, 3)), ("attribute", "<u2")])
    triangles = np.fromfile(tmp_path / "bed.stl", record, offset=84)["corners"].astype(float)
    body = np.rint(triangles[:, :, 0].mean(axis=1) / 0.4).astype(int)
    volumes = np.bincount(body, np.linalg.det(triangles) / 6) / 0.98**3
    assert np.allclose(volumes, [volume for _, volume in SHAPES.values()], rtol=0.02, atol=0)
    corners = (
        Rotation.from_quat([0.2, 0.4, 0.4, 0.8])
        .inv()
        .apply(triangles[body == 0].reshape(-1, 3) - (0, 0, 0.3))
    )
    assert np.allclose(abs(corners), 0.49 * np.array(BRICK["size"]), atol=1e-6)


@pytest.mark.parametrize(
    "line",
    [
        "analyze voronoi {run}",
        "analyze contacts {run} --box -1 3 -1 1 0 1",
        *(f"export {{run}} -o {{run}}/bed.{suffix}" for suffix in ("data", "dump", "pbed", "npz")),
        "export {run} -o {run}/bed.csv --remove-overlap",
        *(
            f"export {{run}} -o {{run}}/bed.stl {flag}"
            for flag in ("--contacts flatten", "--contacts bridge", "--facets 80")
        ),
    ],
)
def test_what_is_for_spheres_only_says_so(run, command, line):
    assert "is for spheres only" in command(line.format(run=run), 2).err
    assert not list(run.glob("bed*"))
