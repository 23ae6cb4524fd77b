import gzip
import re
from pathlib import Path

import numpy as np
import pytest
from mesh_samples import FORMATS, OBJ, SQUARE, ascii_stl, binary_stl

from distsim.errors import InputError
from distsim.scene import Scene, mesh_files
from distsim.scene.inputs import attach_meshes, save_meshes
from distsim.scene.walls import MeshWall

pytestmark = pytest.mark.filterwarnings("error")
OUTSIDE = Path(__file__).parents[3] / "shared" / "data" / "meshes"


@pytest.fixture
def write(tmp_path):
    def write_mesh(content):
        (tmp_path / "part").write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / "part"

    return write_mesh


def scene_with(file, **keys):
    return Scene(
        time={"end": 1},
        materials={"steel": {"density": 7800, "friction": 0.2}},
        walls=[{"shape": "mesh", "file": file, **keys}],
        bodies=[{"shape": "sphere", "radius": 0.001, "position": [0, 0, 0]}],
    )


@pytest.mark.parametrize("name", FORMATS)
def test_formats_give_the_same_triangles(write, name):
    assert mesh_files.read_mesh(write(FORMATS[name])).tolist() == SQUARE


@pytest.mark.parametrize("start", range(8))
def test_concave_face_keeps_its_notch(write, start):
    outline = np.roll([(0, 0), (3, 0), (3, 2), (2, 2), (2, 1), (1, 1), (1, 2), (0, 2)], start, axis=0)
    corners = mesh_files.read_mesh(write("".join(f"v {x} 0 {z}\n" for x, z in outline) + "f 1 2 3 4 5 6 7 8"))
    normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    assert np.abs(normals).sum() / 2 == 5


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (binary_stl(SQUARE)[:-7], "says it has 2 triangles but holds 1"),
        (binary_stl(SQUARE, count=2**32 - 1), "says it has 4,294,967,295 triangles but holds 2"),
        (binary_stl(SQUARE, count=0x20202020), "says it has 538,976,288 triangles but holds 2"),
        (gzip.compress(binary_stl(SQUARE), mtime=0), "binary STL, unzip it"),
        (binary_stl([[[0, 0, np.nan]] * 3]), "triangle 1: is not finite"),
        (ascii_stl(SQUARE)[:-20], "cut short"),
        (ascii_stl(SQUARE).replace("vertex 2 0 0.5\n", ""), "line 6: .*2 vertices"),
        (ascii_stl(SQUARE) + ascii_stl(SQUARE)[:-20], "cut short"),
        (ascii_stl(SQUARE).replace("vertex 2 0 0.5", "vertex 2 0"), 'line 5: a vertex is .* not "2 0"'),
        (OBJ + "f 1 2 9", "line 9: the face uses vertex 9"),
        (OBJ + "f 1 2 -5", "line 9: a face is"),
        (OBJ + "f 0 1 2", "line 9: a face is"),
        (OBJ + "v 1 2 inf", "line 9: a vertex is three finite"),
        ("v 0 0 0\nf 1 1 1", "no triangle with an area"),
        ("ISO-10303-21;\n", "Export the surface as STL or OBJ"),
        ("", "no STL facets"),
    ],
)
def test_bad_mesh_is_named(write, content, message):
    with pytest.raises(InputError, match=rf"walls\.0\.file: .*part.*{message}"):
        scene_with(write(content))


@pytest.mark.parametrize("name", ["ascii", "binary", "obj"])
@pytest.mark.parametrize("limit", ["MOST_TRIANGLES", "LARGEST_FILE"])
def test_limits(write, monkeypatch, name, limit):
    monkeypatch.setattr(mesh_files, limit, 1)
    with pytest.raises(InputError, match="limit"):
        mesh_files.read_mesh(write(FORMATS[name]))


def test_unit_scales_before_the_offset_shifts(write):
    (wall,) = scene_with(write(OBJ), unit="cm", offset=[1, 0, 0]).walls
    assert wall.triangles() == pytest.approx(np.divide(SQUARE, 100) + np.array([1, 0, 0]))
    assert wall.pivot == (1, 0, 0)


def test_unit_may_be_any_length(write):
    scene = scene_with(write(OBJ), unit="6 cm")
    assert scene.walls[0].triangles() == pytest.approx(np.multiply(SQUARE, 0.06))
    assert Scene.from_json(scene.to_json()) == scene


@pytest.mark.parametrize("unit", [0.001, "0.001", "0 mm", "-1 mm", "kg", "mmm", "2 6 cm", ""])
def test_the_advice_on_a_bad_unit_works(write, unit):
    with pytest.raises(InputError, match="such as") as refusal:
        scene_with(write(OBJ), unit=unit)
    advice = str(refusal.value).partition("such as")[2].partition(", not")[0]
    advised = re.findall(r"(?:\d+ )?\b[cmu]?m\b", advice)
    assert advised
    for unit in advised:
        assert MeshWall(file=write(OBJ), unit=unit).unit == unit


def test_mesh_out_of_scale_gets_a_warning_with_the_sizes(write):
    file = write(ascii_stl(np.multiply(SQUARE, 15)))
    with pytest.warns(UserWarning, match=r'30 x 30 x 0 m, and the bodies are 0\.002 m.*unit = "mm"'):
        scene_with(file)
    with pytest.warns(UserWarning, match='Check that the file is in "um"'):
        scene_with(file, unit="um")
    assert [scene_with(file, unit=unit).walls[0].triangles().max() for unit in ("m", "mm")] == [30, 0.03]


def test_scene_changes_with_the_surface_and_not_its_spelling(write):
    first = scene_with(write(OBJ))
    assert scene_with(write(FORMATS["binary"])) == first
    assert scene_with(write(OBJ.replace("0.5", "0.6"))) != first
    with pytest.raises(InputError, match="not the one"):
        Scene.from_json(first.to_json()).walls[0].triangles()


def test_run_folder_outlives_the_mesh_file(write, tmp_path):
    scene = scene_with(write(OBJ))
    save_meshes(scene, tmp_path / "run")
    (tmp_path / "part").unlink()
    stored = attach_meshes(Scene.from_json(scene.to_json()), tmp_path / "run")
    assert (stored.walls, stored.walls[0].triangles().tolist()) == (scene.walls, SQUARE)
    np.save(tmp_path / "run" / "walls" / "0.npy", np.ones((2, 3, 3)))
    with pytest.raises(InputError, match="no such file"):
        attach_meshes(Scene.from_json(scene.to_json()), tmp_path / "run").walls[0].triangles()


@pytest.mark.skipif(not OUTSIDE.is_dir(), reason="the folder of outside files is absent")
@pytest.mark.parametrize(
    "name",
    [f"deme_{part}.obj" for part in ("funnel", "silo", "gpbr_vessel", "hourglass")]
    + [f"mercury_{part}.stl" for part in ("rotating_drum", "screw", "casing")],
)
def test_outside_meshes_hold_the_triangles_that_vtk_finds(name):
    geometry = pytest.importorskip("vtkmodules.vtkIOGeometry")
    from vtkmodules.util.numpy_support import vtk_to_numpy

    reader = geometry.vtkOBJReader() if name.endswith("obj") else geometry.vtkSTLReader()
    reader.SetFileName(str(OUTSIDE / name))
    reader.Update()
    points, faces = reader.GetOutput().GetPoints().GetData(), reader.GetOutput().GetPolys()
    theirs = vtk_to_numpy(points)[vtk_to_numpy(faces.GetConnectivityArray())].reshape(-1, 3, 3)

    def distinct(triangles):
        triangles = np.float64(np.float32(triangles))
        normals = np.cross(triangles[:, 1] - triangles[:, 0], triangles[:, 2] - triangles[:, 0])
        return {frozenset(map(tuple, corners)) for corners in triangles[normals.any(axis=1)].tolist()}

    ours = mesh_files.read_mesh(OUTSIDE / name)
    assert distinct(ours) == distinct(theirs)
    assert len(ours) == len(distinct(theirs))
