"""Only space inside the vessel counts."""

import numpy as np
import pytest
from mesh_samples import binary_stl
from scipy.stats import qmc
from synthetic_beds import (
    DIAMETER,
    FLOOR,
    LATTICES,
    frame_of,
    lattice,
    lattice_in_tube,
    scene_with,
    table_of,
    tube,
    write_run,
)
from synthetic_runs import HOPPER, periodic_scene

from distsim.analysis import Box, Cylinder, open_run, porosity, porosity_grid, porosity_history
from distsim.analysis.plots.voids import dixon, profile_figure

pytestmark = pytest.mark.filterwarnings("ignore:The region reaches", "ignore:The bodies are not packed")

SPHERE = np.pi / 6 * DIAMETER**3
BARREL = {**tube(0.5), "base": [0, 0, 0.35]}
CHUTE = {**tube(0.15, name="chute"), "base": [0, 0, -0.4], "height": 0.4}
FRUSTUM = np.pi * 0.35 * (0.15**2 + 0.15 * 0.5 + 0.5**2) / 3
FEW = [[0.1, 0, 0.1], [0.1, 0.1, 0.3], [-0.3, 0, 0.6], [0, 0.3, 0.9]]
AROUND = [Cylinder(0.7, (-0.3, 1.0)), Box((-0.6, 0.7), (-0.8, 0.5), (-0.3, 1.0))]
FLIPPED = {**HOPPER, "base": [0, 0, 0.35], "axis": [0, 0, -1], "radius": [0.5, 0.15]}
ROD = {**tube(0.02, (0.3, -0.2), "rod"), "base": [0.3, -0.2, 0.5]}
DRUM = {**tube(0.5), "base": [0, -9, 0.45], "axis": [0, 1, 0], "height": 20}
ENDS = [{"shape": "disk", "centre": [0, y, 0.45], "axis": [0, 1, 0], "radius": 0.5} for y in (-0.2, 0.4)]
BIN = {"shape": "box", "min": [-0.4, -0.1, 0], "max": [0.2, 0.4, 2], "open": ["+z"]}


@pytest.mark.parametrize("region", AROUND, ids=["cylinder", "box"])
@pytest.mark.parametrize(
    ("walls", "volume", "tolerance"),
    [
        ([BARREL, HOPPER, CHUTE], np.pi * (0.25 * 0.65 + 0.15**2 * 0.3) + FRUSTUM, 1e-6),
        ([FLOOR, tube(0.5), FLIPPED], np.pi * 0.25 * 0.65 + FRUSTUM, 1e-6),
        ([FLOOR, tube(0.5), tube(0.05, name="column")], np.pi * (0.25 - 0.05**2), 1e-9),
        ([FLOOR, tube(0.5), ROD], np.pi * (0.25 - 0.02**2 / 2), 1e-5),
        ([FLOOR, tube(0.5), {**HOPPER, "active": [3, 4]}], np.pi * 0.25, 1e-9),
        ([{"shape": "disk", "centre": [0, 0, 0], "radius": 0.5}, tube(0.5)], np.pi * 0.25, 1e-9),
        ([{**FLOOR, "normal": [0.2, 0, 1]}, {**BARREL, "base": [0, 0, -1]}], np.pi * 0.25, 1e-5),
        ([DRUM, *ENDS], np.pi * 0.25 * 0.6, 1e-3),
        ([BIN], 0.6 * 0.5, 1e-5),
    ],
)
def test_volume_inside_the_walls(walls, volume, tolerance, region):
    result = porosity(frame_of(FEW, scene=scene_with(walls, labels=())), region)
    assert result.volume == pytest.approx(volume, rel=tolerance)
    assert result.porosity == pytest.approx(1 - 4 * SPHERE / result.volume, abs=1e-12)


def test_a_moving_floor_is_where_it_has_got_to(tmp_path):
    scene = scene_with([{**FLOOR, "velocity": [0, 0, 0.1]}, tube(0.5)])
    frame = open_run(write_run(tmp_path, [table_of(FEW)] * 2, scene))[1]
    assert porosity(frame, AROUND[0]).volume == pytest.approx(np.pi * 0.25 * 0.95)


def test_rings_and_cells_in_a_cone_agree_with_sampled_points():
    position = lattice_in_tube(0.5, layers=10)
    position = position[np.hypot(*position[:, :2].T) < 0.1 + position[:, 2]]
    frame = frame_of([*position, [0.9, 0, 0.1]], scene=scene_with([FLOOR, BARREL, HOPPER]))
    points = qmc.scale(qmc.Sobol(3, seed=0).random(2**19), [-0.5, -0.5, 0], [0.5, 0.5, 0.48])
    r = np.hypot(*points[:, :2].T)
    inside = r < np.minimum(0.15 + points[:, 2], 0.5)
    each = 0.48 / len(points)

    rings = porosity(frame, Cylinder(0.5, (0, 0.48)), profile="rz", bins=5).profile
    counts = np.histogram2d(r[inside], points[inside, 2], [rings.edges, rings.z_edges])[0]
    np.testing.assert_allclose(rings.volume, counts * each, atol=4e-5)
    np.testing.assert_array_equal(np.isnan(rings.porosity), counts == 0)

    grid = porosity_grid(frame, Box((-0.5, 0.5), (-0.5, 0.5), (0, 0.48)), cells=(5, 4, 3))
    np.testing.assert_allclose(grid.volume, np.histogramdd(points[inside], grid.edges)[0] * each, atol=4e-5)
    solid = SPHERE * np.count_nonzero(position[:, 2] < 0.48)  # The body outside the cone is left out.
    for part in (rings, grid):
        assert np.nansum((1 - part.porosity) * part.volume) == pytest.approx(solid, rel=1e-9)


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize("name", LATTICES)
def test_periodic_lattices_in_any_window(name):
    period, _, expected = LATTICES[name]
    size = 4 * period * DIAMETER
    frame = frame_of(
        (lattice(name, (4, 4, 4)) + np.array([0.011, 0.023, 0.037])) % size, scene=periodic_scene([size] * 3)
    )
    assert porosity(frame).region == Box((0, size), (0, size), (0, size))
    for region in (None, Box((-0.1, size / 2 - 0.1), (0.1, 0.1 + 2 * size), (5, 5 + size / 4))):
        assert porosity(frame, region).porosity == pytest.approx(expected, abs=1e-12)
    np.testing.assert_allclose(porosity_grid(frame, cells=(4, 2, 4)).porosity, expected, atol=1e-12)


def test_bulk_of_a_periodic_layer_spans_its_faces():
    position = lattice("cubic", (8, 3, 12))
    position[:, :2] = (position[:, :2] + 0.02) % [0.48, 0.18]
    result = porosity(frame_of(position, scene=periodic_scene([0.48, 0.18, 0], [FLOOR])))
    assert (result.region.x, result.region.y) == ((0, 0.48), (0, 0.18))
    assert result.porosity == pytest.approx(1 - np.pi / 6)


def test_bulk_starts_above_a_steep_hopper():
    walls = [FLOOR, {**HOPPER, "radius": [0.45, 0.5], "height": 0.6}, {**BARREL, "base": [0, 0, 0.6]}]
    position = lattice_in_tube(0.5, layers=30)
    position = position[np.hypot(*position[:, :2].T) < 0.42 + position[:, 2] / 12]
    assert 0.6 < porosity(frame_of(position, scene=scene_with(walls))).region.z[0] < 0.8


def turned(outline, sides=24, centre=(0, 0)):
    """Triangles of an (r, z) outline turned about an upright axis."""
    angle = 2 * np.pi * (np.arange(sides + 1) + 0.5) / sides
    grid = np.array([np.c_[r * np.cos(angle), r * np.sin(angle), np.full(sides + 1, z)] for r, z in outline])
    a, b, c, d = grid[:-1, :-1], grid[:-1, 1:], grid[1:, 1:], grid[1:, :-1]
    halves = [np.stack(corners, 2) for corners in ((a, b, c), (a, c, d))]
    return np.reshape(halves, (-1, 3, 3)) + np.append(centre, 0)


def mesh_frame(folder, pieces, position=FEW):
    (folder / "vessel.stl").write_bytes(binary_stl(np.concatenate(pieces)))
    walls = [{"name": "silo", "shape": "mesh", "file": str(folder / "vessel.stl")}]
    return frame_of(position, scene=scene_with(walls, labels=()))


def polygon(sides):
    """Its area over that of the circle through its corners."""
    return np.sinc(2 / sides)


SILO = [(0, 0), (0.15, 0), (0.5, 0.35), (0.5, 2)]
OUTSIDE = [(0.55, 2), (0.55, 0.3), (0.6, 0.3), (0.6, -0.1), (0, -0.1)]
IN_SILO = (np.pi * 0.25 * 0.65 + FRUSTUM) * polygon(24)
PLUG = turned([(0, 0.5), (0.08, 0.5), (0.08, 0.7), (0, 0.7)], 6, (0.2, -0.2))
PLUGS = np.pi * 0.08**2 * 0.28 * polygon(6)  # The second is above every body, and partly above the region.


@pytest.mark.filterwarnings("error:.*mesh wall")
@pytest.mark.parametrize("region", AROUND, ids=["cylinder", "box"])
@pytest.mark.parametrize(
    ("pieces", "volume"),
    [
        ([turned(SILO)], IN_SILO),
        ([turned(SILO + OUTSIDE), PLUG, PLUG + np.array([0, 0, 0.42])], IN_SILO - PLUGS),
        ([turned([(0.05, 2), (0.05, 0), (0.6, 0), (0.6, 2)], 4)], 2 * (0.6**2 - 0.05**2)),
    ],
    ids=["thin", "thick, with inserts", "square annulus"],
)
def test_volume_inside_a_mesh(tmp_path, pieces, volume, region):
    result = porosity(mesh_frame(tmp_path, pieces), region)
    assert result.volume == pytest.approx(volume, rel=1e-4)
    assert result.porosity == pytest.approx(1 - 4 * SPHERE / result.volume, abs=1e-12)


def test_bins_in_a_mesh_agree_with_the_same_vessel_in_shapes(tmp_path):
    frames = (
        mesh_frame(tmp_path, [turned(SILO, 160)]),
        frame_of(FEW, scene=scene_with([FLOOR, BARREL, HOPPER])),
    )
    meshed, exact = (porosity_grid(frame, AROUND[1], cells=(9, 8, 7)).volume for frame in frames)
    np.testing.assert_allclose(meshed, exact, atol=1e-3 * exact.max())
    meshed, exact = (porosity(frame, AROUND[0], profile="rz", bins=9).profile.volume for frame in frames)
    np.testing.assert_allclose(meshed, exact, atol=1e-3 * exact.max())


def test_a_body_spilt_from_a_mesh_is_left_out(tmp_path):
    frame = mesh_frame(tmp_path, [turned(SILO)], [*FEW * 5, [0.5, 0, 0.1]])
    with pytest.warns(UserWarning, match='outside the mesh wall "silo"'), pytest.warns(match="overlap"):
        assert porosity(frame, AROUND[0]).bodies_in_region == 20


def test_a_kept_mesh_in_the_region_is_reported(tmp_path):
    from distsim.scene.inputs import save_meshes

    mesh = tmp_path / "baffle.obj"
    mesh.write_text("v 0.3 0 0\nv 0.3 0.6 0\nv 0.3 0 0.6\nf 1 2 3\n")
    scene = scene_with([{"name": "baffle", "shape": "mesh", "file": str(mesh)}])
    save_meshes(scene, write_run(tmp_path / "run", [table_of(lattice("cubic", (10, 10, 10)))], scene))
    mesh.unlink()
    with pytest.warns(UserWarning, match='mesh wall "baffle" passes through'):
        porosity(open_run(tmp_path / "run")[0])


def test_history_follows_a_loosening_lattice(tmp_path):
    tables = [table_of([]), *(table_of(lattice("cubic", (9, 9, 9)) * scale) for scale in (1, 1.2))]
    run = open_run(write_run(tmp_path, tables, scene_with()))
    with pytest.warns(UserWarning, match="1 of 3 frames have no body"):
        history = porosity_history(run, Box(*[(0.1, 0.46)] * 3))
    np.testing.assert_allclose(
        [history.time, history.porosity], [[0, 0.5, 1], 1 - np.pi / 6 * np.array([0, 1, 1.2**-3])]
    )
    with pytest.warns(UserWarning, match="no bulk"):
        np.testing.assert_allclose(porosity_history(run[:2]).porosity, [np.nan, 1 - np.pi / 6])


def test_plot_overlays_dixon_on_the_whole_width():
    assert dixon(10) == pytest.approx(0.40912)
    frame = frame_of(lattice_in_tube(0.3), scene=scene_with([tube(0.3)]))
    for radius, expected in ((0.3, [dixon(10)]), (0.2, [])):
        result = porosity(frame, Cylinder(radius, (0.2, 0.8)), profile="axial")
        (axes,) = profile_figure(frame, result, result.profile).axes
        assert [line.get_ydata()[0] for line in axes.lines if "Dixon" in line.get_label()] == pytest.approx(
            expected
        )
