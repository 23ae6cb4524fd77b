"""Lids, rods and fixed bodies are neither grains nor void."""

from dataclasses import replace

import numpy as np
import pytest
from fill_scenes import initial_bodies
from scipy.spatial import KDTree
from synthetic_beds import DIAMETER, FLOOR, frame_of, lattice, scene_with, write_run
from synthetic_runs import MASS, WEIGHT, bodies, janssen_column, write_rows

from distsim.analysis import (
    Box,
    Cylinder,
    Frame,
    contact_statistics,
    open_run,
    porosity,
    porosity_grid,
    voronoi_cells,
    wall_loads,
    wall_pressure,
)
from distsim.analysis.bed import Bodies
from distsim.analysis.grains import is_grain
from distsim.fields import BodyTable
from distsim.ranks.world import World
from distsim.scene import Scene

pytestmark = pytest.mark.filterwarnings("error::UserWarning", "ignore:Forces need")

SIDE, HEIGHT, SOLID = 8 * DIAMETER, 16 * DIAMETER, np.pi / 6
BIN = {"name": "bin", "shape": "box", "min": [0, 0, 0], "max": [SIDE, SIDE, 3], "open": ["+z"]}
STACK = lattice("cubic", (8, 8, 16))
GUIDE = {"joints": [{"type": "prismatic", "bodies": ["part", "ground"], "axis": [0, 0, 1]}]}
SHAPES = {  # With each one's volume.
    "box": ({"size": [0.2, 0.1, 0.06]}, 0.0012),
    "cylinder": ({"radius": 0.04, "height": 0.2}, np.pi * 0.04**2 * 0.2),
    "capsule": ({"radius": 0.03, "height": 0.1}, np.pi * 0.03**2 * 0.14),
    "ellipsoid": ({"radii": [0.12, 0.05, 0.03]}, 4 / 3 * np.pi * 0.12 * 0.05 * 0.03),
    "hull": ({"vertices": [[0, 0, 0], [0.15, 0, 0], [0, 0.15, 0], [0, 0, 0.15]]}, 0.15**3 / 6),
    "sphere": ({"radius": 0.07}, 4 / 3 * np.pi * 0.07**3),
}


def with_part(position, part, walls=(BIN,), **keys):
    """The part is body 0."""
    materials = {name: {"density": 1750, "friction": 0.3} for name in ("graphite", "steel")}
    walls = [{"material": "steel", **wall} for wall in walls]
    parts = [{"name": "part", "material": "steel", **part}]
    scene = Scene(time={"end": 1}, materials=materials, walls=walls, bodies=parts, **keys)
    first, grains = initial_bodies(scene, World()), bodies(position)
    grains = replace(grains, id=grains.id + 1)
    if first.orientation is not None:
        turns = np.tile([1.0, 0, 0, 0], (len(grains), 1))
        grains = replace(grains, orientation=turns, shape=np.zeros(len(grains), np.int32))
    columns = {name: np.concatenate([rows, getattr(grains, name)]) for name, rows in first.columns().items()}
    return BodyTable(**columns), scene


def frame_with(position, part, **keys):
    return Frame.from_table(*with_part(position, part, **keys), 1.0, 1)


def rod_bed(width, tip, walls=(BIN,), **keys):
    """A square rod in place of `width` × `width` columns of the stack, from the layer `tip` upwards."""
    low, high = np.array([3, 3, tip]) * DIAMETER, np.array([3 + width, 3 + width, 30]) * DIAMETER
    rod = {"shape": "box", "size": (high - low).tolist(), "position": ((low + high) / 2).tolist()}
    return frame_with(STACK[~((low < STACK) & (high > STACK)).all(axis=1)], rod, walls=walls, **keys)


@pytest.mark.parametrize(
    ("part", "keys", "counts"),
    [
        ({"radius": 0.03}, {}, True),
        ({"radius": 0.06}, {}, True),
        ({"radius": 0.2}, {}, False),
        ({"radius": 0.03, "fixed": True}, {}, False),
        ({"radius": 0.03}, GUIDE, False),
        ({"radius": 0.03}, {"forces": [{"body": "part", "force": [0, 0, -1]}]}, False),
        ({"shape": "box", "size": [0.03] * 3}, {}, False),
    ],
)
def test_which_bodies_are_grains(part, keys, counts):
    frame = frame_with(STACK, {"position": [0.2, 0.2, 2], **part}, **keys)
    assert is_grain(frame).tolist() == [counts] + [True] * len(STACK)


def test_a_frozen_bed_and_a_mixture_are_all_grains():
    def with_64_fixed(position):
        return replace(frame_of(position), _fixed_ids=tuple(range(64)))

    assert is_grain(with_64_fixed(STACK[:70])).all()
    assert is_grain(with_64_fixed(STACK)).tolist() == [False] * 64 + [True] * (len(STACK) - 64)
    assert is_grain(frame_of(STACK, np.where(np.arange(len(STACK)) < 20, 0.03, 0.003))).all()


def test_a_few_large_or_shaped_grains_are_no_parts():
    few = np.arange(len(STACK)) >= len(STACK) - 5
    for scene in (None, scene_with()):
        assert is_grain(frame_of(STACK, np.where(few, 0.03, 0.003), scene)).all()
    region = {"shape": "box", "min": [0, 0, 1], "max": [1, 1, 2]}
    scene = scene_with(inlets=[{"region": region, "rate": 1, "body": {"shape": "box", "size": [0.03] * 3}}])
    assert is_grain(replace(frame_of(STACK, scene=scene), _shape=few.astype(np.int32))).all()


def test_many_loose_bodies_placed_in_a_bed_are_grains():
    bricks = [{"shape": "box", "size": [0.03] * 3, "position": [0.1 * k, 0, 2]} for k in range(20)]
    scene = Scene(time={"end": 1}, materials={"m": {"density": 1, "friction": 0}}, bodies=bricks)
    shape = (np.arange(len(STACK)) < 20).astype(np.int32)
    assert is_grain(replace(frame_of(STACK, scene=scene), _shape=shape)).all()


def test_a_lid_is_not_bed():
    lid = {"shape": "box", "size": [SIDE, SIDE, 0.1], "position": [SIDE / 2, SIDE / 2, HEIGHT + 0.05]}
    frame = frame_with(STACK, lid, **GUIDE)
    result = porosity(frame)
    assert (result.porosity, result.level, result.uncertainty) == pytest.approx((1 - SOLID, HEIGHT, 0))
    grid = porosity_grid(frame, Box((0, SIDE), (0, SIDE), (HEIGHT - 0.06, HEIGHT + 0.12)), cells=(1, 1, 3))
    np.testing.assert_allclose(grid.porosity.ravel(), [1 - SOLID, np.nan, 1])
    np.testing.assert_allclose(grid.volume.ravel(), SIDE**2 * np.array([0.06, 0, 0.02]))
    assert contact_statistics(frame, Box((0, SIDE), (0, SIDE), (0, 2))).coordination == 6


@pytest.mark.parametrize(("width", "tip"), [(1, 6), (4, 0), (4, 7)])
def test_a_rod_leaves_the_bulk_as_it_was(width, tip):
    frame = rod_bed(width, tip, [{**BIN, "acts_on": "graphite"}], **GUIDE)
    result = porosity(frame)
    assert result.region.z == pytest.approx((2.5 * DIAMETER, HEIGHT - 2.5 * DIAMETER))
    assert (result.porosity, result.level) == pytest.approx((1 - SOLID, HEIGHT))
    statistics = contact_statistics(frame, Box((0, SIDE), (0, SIDE), (0, HEIGHT - DIAMETER)))
    assert (statistics.coordination, statistics.bodies) == (6, 15 * 64 - (15 - tip) * width**2)


def test_voronoi_cells_leave_out_the_rod():
    frame = rod_bed(1, 0)
    cells, below = voronoi_cells(frame), frame.position[:, 2] < HEIGHT - DIAMETER
    assert np.isnan(cells.volume[0])
    np.testing.assert_allclose(cells.porosity[1:][below[1:]], 1 - SOLID, atol=2e-3)


def test_rings_in_a_round_rod_have_no_porosity():
    rod = {
        "shape": "cylinder",
        "radius": 0.05,
        "height": 2,
        "position": [SIDE / 2, SIDE / 2, 1],
        "fixed": True,
    }
    position = STACK[np.hypot(*(STACK[:, :2] - SIDE / 2).T) > 0.08]
    region = Cylinder(0.2, (0.12, 0.6), (SIDE / 2, SIDE / 2))
    profile = porosity(frame_with(position, rod), region, profile="radial", bins=10).profile
    np.testing.assert_allclose(profile.volume, np.pi * 0.48 * np.diff(np.maximum(profile.edges, 0.05) ** 2))
    assert np.isnan(profile.porosity).tolist() == [True] * 2 + [False] * 8


@pytest.mark.parametrize("name", SHAPES)
def test_a_turned_part_takes_its_volume_and_lies_at_its_distance(name):
    keys, volume = SHAPES[name]
    part = {"shape": name, **keys, "position": [0.24, 0.24, 1.3], "orientation": [0.8, 0.2, 0.4, 0.4]}
    frame = frame_with(STACK, {**part, "fixed": True})
    with pytest.warns(UserWarning, match="beyond the bed"):
        result = porosity(frame, Box((0, SIDE), (0, SIDE), (0.9, 1.6)))
    assert SIDE**2 * 0.7 - result.volume == pytest.approx(volume, rel=1e-3)

    (piece,) = Bodies(frame, np.array([0]), frame.position[:1]).pieces()
    random = np.random.default_rng(0)
    points = random.uniform(piece.corners[0] - 0.05, piece.corners[1] + 0.05, (300, 3))
    cloud = random.uniform(*piece.corners, (100_000, 3))
    sampled, found = KDTree(cloud[piece.part.contains(cloud)]).query(points)[0], piece.distance(points)
    assert ((found == 0) == piece.part.contains(points)).all()
    assert (sampled - found).min() > 0
    assert np.median(sampled - found) < 0.005
    assert (sampled - found).max() < 0.02


@pytest.mark.parametrize(("part", "counted"), [({"fixed": True}, 0), ({}, 1)])
def test_weight_is_of_what_can_fall(tmp_path, part, counted):
    table, scene = with_part(STACK, {"radius": 0.2, "mass": 50, "position": [0.24, 0.24, 2], **part})
    write_run(tmp_path, [table] * 2, scene)
    rows = [[time, "bin", 0, 0, -1, 0, 0, 0] for time in (0, 0.5)]
    write_rows(tmp_path / "walls.csv", ("time", "wall", "fx", "fy", "fz", "tx", "ty", "tz"), rows)
    loads, own = wall_loads(open_run(tmp_path)), counted * 50 * 9.81
    assert (loads.weight, loads.parts_weight) == pytest.approx((len(STACK) * WEIGHT + own, own))


def test_janssen_fit_under_a_loaded_lid(tmp_path):
    grains, column, sides = janssen_column(ratio=0.6, friction=0.4)
    surcharge, decay = 5000, 0.36 / (4 * 0.4 * 0.6)
    passed_on = 0.6 * surcharge * np.exp((sides["point"][:, 2] - 3.6) / decay) * DIAMETER**2
    sides["force"] += passed_on[:, None] * (sides["normal"] - [0, 0, 0.4])
    sides["first"] += 1
    top = np.flatnonzero(grains.position[:, 2] > 3.55)
    pressing = {
        "first": np.zeros(37, int),
        "second": np.append(top + 1, -2),  # The lid also rubs on a wall.
        "point": np.vstack([grains.position[top] + [0, 0, 0.03], [0, 0.1, 3.59]]),
        "normal": np.array([[0, 0, -1.0]] * 36 + [[-1, 0, 0]]),
        "force": np.array([[0, 0, -surcharge * DIAMETER**2]] * 36 + [[-900, 0, 0]]),
    }
    lid = {"shape": "box", "size": [0.36, 0.36, 0.1], "position": [0.18, 0.18, 3.65], "mass": 900}
    walls = [{"shape": "plane", "point": wall.point, "normal": wall.normal} for wall in column.walls]
    table, scene = with_part(grains.position, lid, walls, **GUIDE)
    contacts = {name: np.concatenate([rows, pressing[name]]) for name, rows in sides.items()}
    result = wall_pressure(open_run(write_run(tmp_path, [table], scene, contacts)))
    assert (result.surface, result.bulk_density, result.surcharge) == pytest.approx(
        (3.6, MASS / DIAMETER**3, 5000)
    )
    assert (result.stress_ratio, result.fitted_friction) == pytest.approx((0.6, 0.4), rel=0.02)


def test_a_loose_bed_is_doubted_only_while_it_may_be_moving():
    start = frame_of(STACK * 1.3, scene=scene_with([FLOOR]))
    rested = replace(start, time=1.0)
    assert porosity(rested).porosity > 0.7
    for frame in (start, replace(rested, velocity=rested.velocity - [0, 0, 0.1])):
        with pytest.warns(UserWarning, match="may not have settled"):
            porosity(frame)
