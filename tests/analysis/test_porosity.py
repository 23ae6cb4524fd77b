from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from scipy.stats import qmc
from synthetic_beds import DIAMETER, FLOOR, LATTICES, frame_of, lattice, lattice_in_tube, scene_with, tube

from distsim.analysis import Box, Cylinder, porosity, porosity_grid, voronoi_cells
from distsim.analysis.plots.voids import de_klerk, profile_figure
from distsim.errors import InputError

BLOCK = frame_of(lattice("cubic", (10, 10, 10)))  # fills a 0.6 m cube


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize("name", LATTICES)
def test_lattice_in_any_whole_period_window(name):
    period, _, expected = LATTICES[name]
    frame = frame_of(lattice(name, (7, 7, 7)))
    random = np.random.default_rng(1)
    for start in [np.full(3, 1.0), np.full(3, 1.5), *random.uniform(1, 3, (10, 3))]:
        window = np.c_[start, start + random.integers(1, 4, 3)] * period * DIAMETER
        result = porosity(frame, Box(*window))
        assert result.porosity == pytest.approx(expected, abs=1e-12)


@pytest.mark.filterwarnings("ignore:Most bodies overlap")
@pytest.mark.parametrize("kind", ["radial", "axial"])
def test_profile_agrees_with_sampled_points_and_adds_up(kind):
    random = np.random.default_rng(2)
    position, radius = random.uniform(0, 1, (40, 3)), random.uniform(0.05, 0.2, 40)
    frame, region = frame_of(position, radius), Cylinder(0.4, (0.2, 0.7), (0.45, 0.55))
    result = porosity(frame, region, profile=kind, bins=4)
    edges = np.linspace(*((0, 0.4) if kind == "radial" else region.z), 5)
    np.testing.assert_allclose(result.profile.edges, edges)

    u, v, w = qmc.Sobol(3, seed=0).random(2**15).T
    for k, measured in enumerate(result.profile.porosity):
        (r0, r1), (z0, z1) = (
            (edges[k : k + 2], region.z) if kind == "radial" else ((0, 0.4), edges[k : k + 2])
        )
        r, angle = np.sqrt(r0**2 + u * (r1**2 - r0**2)), 2 * np.pi * v
        points = np.c_[0.45 + r * np.cos(angle), 0.55 + r * np.sin(angle), z0 + w * (z1 - z0)]
        covers = (np.linalg.norm(points[:, None] - position, axis=2) < radius).sum(axis=1)
        assert measured == pytest.approx(1 - covers.mean(), abs=3e-3)

    weights = np.diff(edges**2 if kind == "radial" else edges)
    whole = porosity(frame, region).porosity
    assert np.average(result.profile.porosity, weights=weights) == pytest.approx(whole, abs=1e-12)
    assert result.porosity == pytest.approx(whole, abs=1e-12)


@pytest.mark.parametrize("cells", [4, 17])
def test_the_lenses_of_soft_spheres_count_once(cells):
    radius, period = 0.52 * DIAMETER, cells * DIAMETER
    frame = replace(
        frame_of(lattice("cubic", (cells,) * 3), radius), _periodic=dict.fromkeys("xyz", (0, period))
    )
    sphere, cap = 4 / 3 * np.pi * 0.52**3, np.pi / 3 * 0.02**2 * (3 * 0.52 - 0.02)
    result = porosity(frame, profile="axial", bins=cells)
    assert result.packing == pytest.approx(sphere)
    found = [result.profile.porosity, porosity_grid(frame, cells=(2, 1, 2)).porosity]
    for each in found + ([voronoi_cells(frame).porosity] if cells == 4 else []):
        np.testing.assert_allclose(each, 1 - sphere + 6 * cap, atol=1e-9)


@pytest.mark.filterwarnings("ignore:The region reaches")
@pytest.mark.parametrize(("apart", "lens"), [(2.8, np.pi * 0.2**2 * 21.64 / 33.6), (0.5, 4 / 3 * np.pi)])
def test_the_lens_of_unequal_spheres(apart, lens):
    frame = frame_of([[0, 0, 0], [0, 0, apart], *np.outer([9, 12, 15], [0, 0, 1])], [2, 1, 1, 1, 1])
    region = Cylinder(3, (-3, 17))
    solid = 4 / 3 * np.pi * 12 - lens
    assert porosity(frame, region).porosity == pytest.approx(1 - solid / (20 * region.area), abs=1e-9)


@pytest.mark.filterwarnings("ignore:The region reaches")
def test_merged_spheres_are_doubted_and_bodies_are_counted():
    frame = frame_of([[0, 0, 0], [0.5, 0, 0], [2.9, 2.9, 0]], 1.0)
    with pytest.warns(UserWarning, match="counts twice"):
        result = porosity(frame, Box((-2, 2), (-2, 2), (-2, 2)))
    assert result.porosity == pytest.approx(1 - 2 * (4 * np.pi / 3) / 64)
    assert (result.bodies, result.bodies_in_region) == (3, 2)


@pytest.mark.filterwarnings("error::UserWarning")
def test_bulk_reaches_the_wall_and_leaves_out_heap_and_strays():
    centre = (1.0, -2.0)
    position = lattice_in_tube(0.5, centre, layers=30)
    heap = position[position[:, 2] < 1.7 - np.hypot(*(position[:, :2] - centre).T)]  # 1.2 m at the wall
    strays = [[1, -2, 3], [1.2, -2, 2.2], [40, 7, -300]]
    walls = [FLOOR, tube(3, name="hall"), tube(0.5, centre), tube(0.01, centre, "probe")]
    result = porosity(frame_of([*heap, *strays], scene=scene_with(walls)), profile="radial")
    assert (result.region.radius, result.region.centre) == (0.5, centre)
    assert DIAMETER < result.region.z[0] < 3 * DIAMETER
    assert 1.0 < result.region.z[1] < 1.2
    assert result.profile.edges[-1] == 0.5


def test_bulk_of_a_particle_file_follows_its_outline():
    position = lattice_in_tube(0.5, (1, -2))
    region = porosity(frame_of([*position, [9, 9, 0.5]])).region
    assert region.centre == pytest.approx((1, -2), abs=1e-6)
    assert region.radius == pytest.approx(0.5, abs=0.1 * DIAMETER)

    result = porosity(BLOCK)
    np.testing.assert_allclose([result.region.x, result.region.y], [(0, 0.6), (0, 0.6)], atol=1e-12)
    assert result.porosity == pytest.approx(1 - np.pi / 6)


def test_the_ragged_sides_of_a_cut_sample_are_not_void():
    crystal = lattice("fcc", (24, 24, 24))
    turned = Rotation.from_rotvec([0.3, 0.5, 0.2]).apply(crystal - crystal.mean(axis=0))
    sample = turned[(np.abs(turned) < 0.45).all(axis=1)]
    assert porosity(frame_of(sample)).porosity == pytest.approx(LATTICES["fcc"][2], abs=0.003)


@pytest.mark.parametrize("region", [None, Box((5, 6), (5, 6), (5, 6))])
def test_a_run_is_not_advised_the_options_of_a_particle_file(region):
    layer = lattice("cubic", (6, 6, 1))
    with pytest.raises(InputError, match="--unit"):
        porosity(frame_of(layer), region)
    with pytest.raises(InputError) as refusal:
        porosity(frame_of(layer, scene=scene_with()), region)
    assert "--unit" not in str(refusal.value)


def test_a_cylinder_lies_along_a_drum_whose_axis_is_z():
    drum = scene_with([tube(0.5)], gravity=[0, -9.81, 0])
    position = lattice_in_tube(0.5, layers=10)
    region = Cylinder(0.5, (0, 10 * DIAMETER))
    solid = len(position) * np.pi / 6 * DIAMETER**3
    for scene, chosen in ((drum, region), (scene_with([], gravity=drum.gravity), replace(region, axis="z"))):
        result = porosity(frame_of(position, scene=scene), chosen)
        assert result.porosity == pytest.approx(1 - solid / (region.area * 10 * DIAMETER), abs=1e-6)


def test_bulk_starts_above_a_conical_floor():
    position = lattice_in_tube(0.5, layers=25)
    region = porosity(frame_of(position[position[:, 2] > np.hypot(*position[:, :2].T)])).region
    assert 0.5 < region.z[0] < 0.7


def test_bulk_goes_out_to_plane_walls():
    walls = [
        {"name": "west", "shape": "plane", "point": [-0.01, 0, 0], "normal": [1, 0, 0]},
        {"name": "north", "shape": "plane", "point": [0, 0.62, 0], "normal": [0, -1, 0]},
        {"name": "far", "shape": "plane", "point": [5, 0, 0], "normal": [-1, 0, 0]},
    ]
    region = porosity(frame_of(BLOCK.position, scene=scene_with(walls))).region
    np.testing.assert_allclose([region.x, region.y], [(-0.01, 0.6), (0, 0.62)], atol=1e-12)


RING = lattice_in_tube(0.8)[np.hypot(*lattice_in_tube(0.8)[:, :2].T) > 0.4]


@pytest.mark.parametrize("scene", [None, scene_with([FLOOR, tube(0.8), tube(0.37, name="column")])])
def test_bulk_of_an_annular_bed_leaves_out_the_column(scene):
    result = porosity(frame_of(RING, scene=scene), profile="radial")
    assert (result.region.inner_radius, result.region.radius) == pytest.approx(
        (0.37, 0.8), abs=0.1 * DIAMETER
    )
    assert result.profile.edges[0] == result.region.inner_radius
    columns = len(RING) / 20
    assert result.porosity == pytest.approx(
        1 - columns * np.pi / 6 * DIAMETER**2 / result.region.area, abs=0.01
    )


@pytest.mark.parametrize(
    ("frame", "arguments", "message"),
    [
        (frame_of([]), {}, "no bodies"),
        (frame_of([0, 0, 0]), {}, "No bulk"),
        (frame_of(lattice("cubic", (9, 9, 1))), {}, "No bulk"),
        (frame_of(np.outer(np.arange(50_000), [0.1, 0.1, 0.1])), {}, "No bulk"),
        (frame_of(BLOCK.position * 100), {}, "--unit"),
        (BLOCK, {"up": "north"}, "Give x, y, z, -x, -y or -z"),
        (BLOCK, {"region": Cylinder(0.2, (2, 3))}, "the bed fills a box x 0 to 0.6"),
        (BLOCK, {"profile": "radial"}, "needs a cylinder"),
        (BLOCK, {"profile": "spiral"}, "radial or axial"),
        (BLOCK, {"profile": "axial", "bins": 0}, "--bins is 0"),
        (BLOCK, {"bins": 4}, "--profile"),
    ],
)
def test_no_number_without_meaning(frame, arguments, message):
    with pytest.raises(InputError, match=message):
        porosity(frame, **arguments)


@pytest.mark.parametrize(
    ("frame", "region", "message"),
    [
        (frame_of([]), Cylinder(1, (0, 1)), "no bodies"),
        (frame_of(BLOCK.position * 1.3), None, "may not have settled"),
        (BLOCK, Box((0, 0.6), (0, 0.6), (0, 0.9)), "beyond the bed"),
        (frame_of(BLOCK.position * 100, 3), Box((2, 2.6), (2, 2.6), (2, 2.6)), "--unit"),
        (frame_of(BLOCK.position, 0.06), Box((0, 0.6), (0, 0.6), (0, 0.6)), "overlap a neighbour by 50%"),
        (frame_of(BLOCK.position, 0.003), Box((0.03, 0.5), (0.03, 0.5), (0.03, 0.5)), "10 diameters apart"),
    ],
)
def test_doubtful_numbers_carry_a_warning(frame, region, message):
    with pytest.warns(UserWarning, match=message):
        porosity(frame, region)


def test_de_klerk_is_void_at_the_wall_continuous_and_bulk_far_away():
    wall, before, after, far = de_klerk(np.array([0, 0.637, 0.6371, 30]), 0.36)
    assert wall == 1
    assert before == pytest.approx(after, abs=0.005)
    assert far == pytest.approx(0.36)


@pytest.mark.filterwarnings("ignore:The region reaches")
@pytest.mark.parametrize(
    ("walls", "centre", "overlaid"),
    [([tube(0.5)], (0, 0), True), ([tube(0.5)], (0.1, 0), False), ([FLOOR], (0, 0), False)],
)
def test_plot_overlays_de_klerk_only_about_a_known_vessel(walls, centre, overlaid):
    frame = frame_of(lattice_in_tube(0.5), scene=scene_with(walls))
    result = porosity(frame, Cylinder(0.5, (0.2, 0.8), centre), profile="radial")
    (axes,) = profile_figure(frame, result, result.profile).axes
    assert "(m)" in axes.get_xlabel()
    np.testing.assert_array_equal(axes.patches[0].get_data().values, result.profile.porosity)
    at_wall = [line.get_xydata()[-1].tolist() for line in axes.lines if "de Klerk" in line.get_label()]
    assert at_wall == ([[0.5, 1]] if overlaid else [])
