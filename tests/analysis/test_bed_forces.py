import numpy as np
import pytest
from mesh_samples import binary_stl
from synthetic_beds import DIAMETER, FLOOR, LATTICES, frame_of, lattice, scene_with, write_run
from synthetic_runs import MASS, WEIGHT, bodies, funnel_run, janssen_column, periodic_scene, squeezed_crystal

from distsim.analysis import Box, contact_statistics, open_run, wall_loads, wall_pressure
from distsim.analysis.grains import masses
from distsim.errors import InputError
from distsim.scene import tessellation


def run_of(folder, table, scene, contacts, frames=1):
    return open_run(write_run(folder, [table] * frames, scene, contacts))


@pytest.mark.filterwarnings("ignore:Forces need")
@pytest.mark.parametrize(("name", "neighbours"), [("cubic", 6), ("bcc", 8), ("fcc", 12)])
def test_coordination_of_lattices_from_distances(name, neighbours):
    size = 4 * LATTICES[name][0] * DIAMETER
    result = contact_statistics(frame_of(lattice(name, (4, 4, 4)) % size, scene=periodic_scene([size] * 3)))
    assert (result.coordination, result.rattlers, result.stress) == (neighbours, 0, None)


@pytest.mark.filterwarnings("ignore:Forces need")
def test_walls_giants_and_rattlers():
    frame = frame_of(
        [[0, 0, 1], [0, 0, 2.1], [0, 0, 2.31], [5, 0, 3]], [1, 0.1, 0.1, 0.1], scene_with([FLOOR])
    )
    everywhere = Box(*[(-9, 9)] * 3)
    assert contact_statistics(frame, everywhere).histogram.tolist() == [2, 1, 1]
    result = contact_statistics(frame, everywhere, gap=0.06)
    assert (result.histogram.tolist(), result.rattlers, result.coordination_without_rattlers) == (
        [1, 1, 2],
        0.5,
        2,
    )


@pytest.mark.parametrize("region", [None, Box((0.01, 0.13), (0.1, 0.16), (0, 0.18))])
def test_stress_and_forces_in_a_squeezed_crystal(tmp_path, region):
    result = contact_statistics(run_of(tmp_path, *squeezed_crystal([1, 2, 6]))[0], region)
    assert (result.coordination, result.gap, result.forces.largest) == (6, None, 6)
    np.testing.assert_allclose(result.stress, np.diag([1, 2, 6]) / DIAMETER**2, atol=1e-9)
    if region is None:
        assert result.forces.mean == 3
        np.testing.assert_allclose(result.forces.density * 0.25, np.bincount([1, 2, 8]) / 3)


@pytest.mark.filterwarnings("error::UserWarning")
def test_janssen_fit_recovers_its_constants(tmp_path):
    result = wall_pressure(run_of(tmp_path, *janssen_column(ratio=0.6, friction=0.4), frames=2), start=0)
    assert (result.surface, result.bulk_density, result.frames) == pytest.approx((3.6, MASS / DIAMETER**3, 2))
    assert result.mobilised_friction == pytest.approx(0.4)
    assert (result.stress_ratio, result.fitted_friction) == pytest.approx((0.6, 0.4), rel=0.02)
    assert result.decay_depth == pytest.approx(0.36 / (4 * 0.4 * 0.6), rel=0.02)
    assert result.saturation_pressure == pytest.approx(WEIGHT / DIAMETER**3 * 0.36 / (4 * 0.4), rel=0.02)


def test_smooth_walls_are_hydrostatic(tmp_path):
    with pytest.warns(UserWarning, match="not levelled off"):
        result = wall_pressure(run_of(tmp_path, *janssen_column(ratio=1, friction=1e-9)))
    assert result.stress_ratio == pytest.approx(1, rel=0.02)
    assert result.fitted_friction < 0.002


def test_loads_are_the_mean_between_two_snapshots(tmp_path):
    run = open_run(funnel_run(tmp_path))
    last = wall_loads(run)
    assert (last.names, last.times, last.force[:, 2].tolist()) == (["floor", "vessel"], (1.5, 2), [-120, -40])
    assert last.weight == pytest.approx(len(run[-1]) * WEIGHT)
    assert wall_loads(run, start=0.5, stop=1.5).force[:, 2].tolist() == [-75, -25]
    with pytest.raises(InputError, match="only one here"):
        wall_loads(run, start=2)
    with pytest.raises(InputError, match=r"output\.contacts"):
        wall_pressure(run)


def test_a_small_snapshot_says_what_it_lacks(tmp_path):
    scene = scene_with(output={"fields": ["pass"], "precision": "single", "compression": True})
    table = bodies(lattice("cubic", (2, 1, 1)), passes=np.array([3, 1], np.int32))
    (frame,) = run_of(tmp_path, table, scene, None)
    assert frame.missing == {"velocity", "angular_velocity", "mass", "type"}
    assert (frame.position.dtype, frame.passes.tolist(), frame.contacts) == (np.float64, [3, 1], None)
    assert np.isnan(frame.velocity).all()
    np.testing.assert_allclose(masses(frame), MASS, rtol=1e-6)


@pytest.mark.filterwarnings("ignore:Forces need")
def test_each_face_of_a_mesh_is_one_contact(tmp_path):
    (tmp_path / "bin.stl").write_bytes(binary_stl(tessellation.box((0, 0, 0), (0.24, 0.24, 0.24), ())))
    scene = scene_with([{"shape": "mesh", "file": str(tmp_path / "bin.stl")}])
    result = contact_statistics(frame_of(lattice("cubic", (4, 4, 4)), scene=scene), Box(*[(0, 1)] * 3))
    assert result.histogram.tolist() == [0] * 6 + [64]
