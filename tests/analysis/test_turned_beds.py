"""A bed and its turned or mirrored twin give the same answers, each in its own coordinates."""

import json
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from in_process import command_runner
from mesh_samples import binary_stl
from scipy.spatial.transform import Rotation
from synthetic_beds import DIAMETER, FLOOR, frame_of, lattice, lattice_in_tube, scene_with, tube, write_run
from synthetic_runs import MASS, bodies, janssen_column, periodic_scene, squeezed_crystal

from distsim.analysis import (
    Box,
    Cylinder,
    Frame,
    contact_statistics,
    open_run,
    porosity,
    porosity_grid,
    porosity_history,
    voronoi_cells,
    wall_pressure,
)
from distsim.analysis.plots.voids import profile_figure
from distsim.analysis.vertical import vertical_of
from distsim.errors import InputError
from distsim.scene import Scene, tessellation

pytestmark = pytest.mark.filterwarnings("ignore:(Forces need|The bulk is looser|The region reaches)")

# Where each twin has the first bed's x, y and z. The second and the last two are mirror images.
TWINS = ["+x -y -z", "+x +z +y", "-z -x +y", "+x +z -y", "+y +z +x", "+z +y +x", "+y +z -x"]
CENTRE = (0.7, -0.2)


@pytest.fixture(params=TWINS)
def turn(request):
    return np.transpose(
        [int(f"{sign}1") * np.eye(3)["xyz".index(name)] for sign, name in request.param.split()]
    )


def up_of(turn):
    axis = int(np.abs(turn[:, 2]).argmax())
    return axis, int(turn[axis, 2])


def twin_scene(turn, walls, **keys):
    vectors = ("point", "normal", "base", "axis", "velocity")
    walls = [{"axis": [0, 0, 1], **wall} if "base" in wall else wall for wall in walls]
    walls = [{k: (turn @ v).tolist() if k in vectors else v for k, v in wall.items()} for wall in walls]
    return scene_with(walls, labels=(), gravity=(turn @ [0, 0, -9.81]).tolist(), **keys)


def twin_box(turn, box):
    return Box(*map(tuple, np.sort(turn @ [box.x, box.y, box.z], axis=1)))


def twin_cylinder(turn, cylinder):
    axis, sign = up_of(turn)
    centre = tuple(np.delete(turn @ [*cylinder.centre, 0], axis))
    return replace(cylinder, z=tuple(sorted(sign * z for z in cylinder.z)), centre=centre)


def hopper_bed(turn):
    """A heaped bed over a cone, off the origin, with a gap in one side, so that it has no symmetry."""
    position = lattice_in_tube(0.3, CENTRE, layers=22)
    r, z = np.hypot(*(position[:, :2] - CENTRE).T), position[:, 2]
    position = position[(z < 1.35 - r) & (r + 0.04 < 0.1 + z)]
    position = np.delete(position, np.s_[:300:17], axis=0)
    position += np.random.default_rng(0).uniform(-0.001, 0.001, position.shape)
    cone = {"shape": "cone", "base": [*CENTRE, 0], "radius": [0.1, 0.3], "height": 0.2}
    return frame_of(position @ turn.T, scene=twin_scene(turn, [FLOOR, cone, tube(0.3, CENTRE)]))


@cache
def first_bed():
    frame = hopper_bed(np.eye(3))
    return frame, porosity(frame, profile="rz", bins=6), porosity_grid(frame, cells=(2, 3, 4))


def test_bulk_surface_and_profiles(turn):
    (_, first, _), (axis, sign) = first_bed(), up_of(turn)
    twin = hopper_bed(turn)
    result = porosity(twin, profile="rz", bins=6)
    assert result.region == replace(twin_cylinder(turn, first.region), axis="xyz"[axis])
    assert (result.porosity, result.level) == pytest.approx((first.porosity, sign * first.level), abs=1e-9)
    np.testing.assert_allclose(result.profile.z_edges, (sign * first.profile.z_edges)[::sign], atol=1e-12)
    np.testing.assert_allclose(result.profile.porosity, first.profile.porosity[:, ::sign], atol=1e-9)


def test_given_regions_are_in_the_scenes_coordinates(turn):
    first, twin, sign = first_bed()[0], hopper_bed(turn), up_of(turn)[1]
    cylinder, box = Cylinder(0.2, (0.1, 0.7), (0.72, -0.23)), Box((0.5, 0.8), (-0.3, -0.1), (0.3, 0.7))
    for region, turned in ((cylinder, twin_cylinder(turn, cylinder)), (box, twin_box(turn, box))):
        expected = porosity(first, region, profile="axial", bins=3).profile
        found = porosity(twin, turned, profile="axial", bins=3).profile
        np.testing.assert_allclose(found.porosity, expected.porosity[::sign], atol=1e-5)
        np.testing.assert_allclose(found.edges, (sign * expected.edges)[::sign], atol=1e-12)
        assert contact_statistics(twin, turned, gap=0.02).histogram.tolist() == (
            contact_statistics(first, region, gap=0.02).histogram.tolist()
        )


def test_grid_cells(turn):
    first = first_bed()[2]
    grid = porosity_grid(hopper_bed(turn), cells=tuple((np.abs(turn) @ [2, 3, 4]).astype(int)))
    assert grid.region == twin_box(turn, first.region)
    for index in np.ndindex(2, 3, 4):
        middle = turn @ [edges[k : k + 2].mean() for edges, k in zip(first.edges, index, strict=True)]
        cell = tuple(np.searchsorted(edges, at) - 1 for edges, at in zip(grid.edges, middle, strict=True))
        assert grid.porosity[cell] == pytest.approx(first.porosity[index], abs=1e-6)


def test_voronoi_cells_end_at_the_cone():
    twin = hopper_bed(np.array([[1, 0, 0], [0, 0, 1], [0, 1, 0]]))
    np.testing.assert_allclose(voronoi_cells(twin).volume, voronoi_cells(first_bed()[0]).volume, rtol=1e-6)


def test_janssen_fit_and_history(tmp_path, turn):
    table, scene, contacts = janssen_column(ratio=0.6, friction=0.4)
    walls = [{"shape": "plane", "point": wall.point, "normal": wall.normal} for wall in scene.walls]
    contacts |= {name: contacts[name] @ turn.T for name in ("point", "normal", "force")}
    table = replace(table, position=table.position @ turn.T)
    run, (axis, sign) = open_run(write_run(tmp_path, [table], twin_scene(turn, walls), contacts)), up_of(turn)
    result, history = wall_pressure(run), porosity_history(run)
    assert (result.surface, result.bulk_density) == pytest.approx((3.6 * sign, MASS / DIAMETER**3))
    assert (result.axis, result.mobilised_friction) == ("xyz"[axis], pytest.approx(0.4))
    assert (result.stress_ratio, result.fitted_friction) == pytest.approx((0.6, 0.4), rel=0.02)
    np.testing.assert_allclose(history.z[0], sorted([0.15 * sign, 3.45 * sign]))


def test_stress_keeps_the_scenes_axes(tmp_path, turn):
    table, scene, contacts = squeezed_crystal([1, 2, 6], cells=3)
    contacts["force"][:27, 1] = 0.5  # Shear on the contacts along x.
    scene = twin_scene(turn, [], domain={"periodic": scene.domain.periodic})
    result = contact_statistics(open_run(write_run(tmp_path, [table], scene, contacts))[0])
    expected = np.array([[1, 0.25, 0], [0.25, 2, 0], [0, 0, 6]]) / DIAMETER**2
    np.testing.assert_allclose(result.stress, expected, atol=1e-9)


@pytest.mark.parametrize("shape", ["box", "mesh"])
def test_an_open_bin_that_has_moved(tmp_path, turn, shape):
    (axis, sign), inside = up_of(turn), twin_box(turn, Box((0, 0.24), (0, 0.3), (0, 0.48)))
    low, high = np.transpose([inside.x, inside.y, inside.z]).tolist()
    wall = {"shape": "box", "min": low, "max": high, "open": ["-+"[sign > 0] + "xyz"[axis]]}
    if shape == "mesh":
        (tmp_path / "bin.stl").write_bytes(binary_stl(tessellation.box(low, high, tuple(wall["open"]))))
        wall = {"shape": "mesh", "file": str(tmp_path / "bin.stl")}
    scene = twin_scene(turn, [{**wall, "velocity": [1, 2, 3]}])
    frame = replace(
        frame_of(np.add(lattice("cubic", (4, 5, 8)), [0.1, 0.2, 0.3]) @ turn.T, scene=scene), time=0.1
    )
    result = porosity(frame, twin_box(turn, Box((0, 1), (0, 1), (0, 0.72))))
    assert result.volume == pytest.approx(0.24 * 0.3 * 0.42, rel=1e-4)
    assert result.porosity == pytest.approx(1 - np.pi / 6, abs=1e-4)


def test_bricks_turn_with_their_bed(turn):
    size, axes = np.array([0.12, 0.08, 0.04]), turn * np.linalg.det(turn)
    brick = {"shape": "box", "size": size.tolist(), "position": [0, 0, 1]}
    scene = Scene(
        time={"end": 1},
        materials={"clay": {"density": 2000, "friction": 0.3}},
        bodies=[brick],
        gravity=(turn @ [0, 0, -9.81]).tolist(),
    )
    table = bodies((np.indices((2, 2, 2)).reshape(3, -1).T + 0.5) * size @ turn.T)
    table = replace(
        table,
        radius=np.full(8, np.linalg.norm(size) / 2),
        shape=np.ones(8, np.int32),
        orientation=np.tile(np.roll(Rotation.from_matrix(axes).as_quat(), 1), (8, 1)),
    )
    grid = porosity_grid(Frame.from_table(table, scene, 0, 0), cells=(1, 1, 1))
    stack = twin_box(turn, Box(*((0, 2 * side) for side in size)))
    np.testing.assert_allclose(grid.edges, [stack.x, stack.y, stack.z], atol=1e-9)


@pytest.mark.parametrize("sign", [1, -1])
def test_a_planar_bed_with_y_up_or_down(sign):
    position = (lattice("cubic", (8, 12, 1)) * [1, sign, 0]).tolist()
    scene = scene_with([], (), gravity=[0, -9.81 * sign, 0], domain={"plane": "xy"})
    result = porosity(frame_of(position, scene=scene), profile="axial", bins=7)
    assert result.region.to_dict() == {
        "shape": "rectangle",
        "x": pytest.approx([0, 0.48]),
        "y": pytest.approx(sorted([0.15 * sign, 0.57 * sign])),
    }
    np.testing.assert_allclose(result.profile.porosity, 1 - np.pi / 4, atol=1e-6)
    with pytest.raises(InputError, match="limits in z are then ignored"):
        porosity(frame_of(position, scene=scene), Cylinder(0.2, (0, 0.3)))


def test_the_command_speaks_of_y(tmp_path, capsys):
    twin, command = hopper_bed(np.array([[1, 0, 0], [0, 0, 1], [0, 1, 0]])), command_runner(capsys)
    first = first_bed()[1]
    run = write_run(tmp_path / "run", [bodies(twin.position)], twin.scene)
    low, high = first.region.z
    text = command(f"analyze porosity {run}").out
    assert f"about (0.7, -0.2), y {low:g} to {high:g} m" in text
    assert f"y = {first.level:.4g} m" in text
    line = (
        f"analyze porosity {run} --cylinder 0.3 {low} {high} --centre 0.7 -0.2 --profile rz --bins 2 --json"
    )
    result = json.loads(command(line).out)
    assert result["porosity"] == pytest.approx(first.porosity)
    assert (result["region"]["y"], result["profile"][0]["y_lo"]) == ([low, high], low)
    assert (
        "about (5, 6), y 1 to 2 m" in command(f"analyze porosity {run} --cylinder 1 1 2 --centre 5 6", 2).err
    )
    radial = porosity(twin, profile="radial", bins=10)
    (axes,) = profile_figure(twin, radial, radial.profile).axes
    assert any("de Klerk" in curve.get_label() for curve in axes.lines)


def test_a_particle_file_is_told_which_way_is_up():
    position = lattice_in_tube(0.5, layers=12)
    first, twin = porosity(frame_of(position)), porosity(frame_of(-position[:, ::-1]), up="-x")
    assert (twin.porosity, twin.level, twin.region.axis) == (
        pytest.approx(first.porosity),
        pytest.approx(-0.72),
        "x",
    )


def test_tilted_gravity(tmp_path):
    chute = periodic_scene((1, 1, 0), [FLOOR]).model_copy(update={"gravity": (8, 0, -5)})
    vertical = vertical_of(frame_of([], scene=chute))
    assert (vertical.name, vertical.sign, vertical.tilt) == ("z", 1, 0)
    table, scene, contacts = janssen_column(across=4, layers=12)
    run = open_run(
        write_run(tmp_path, [table], scene.model_copy(update={"gravity": (5, 0, -5 * 3**0.5)}), contacts)
    )
    assert porosity(run[0]).porosity == pytest.approx(1 - np.pi / 6)
    with pytest.raises(InputError, match="30 degrees from z"):
        wall_pressure(run)
