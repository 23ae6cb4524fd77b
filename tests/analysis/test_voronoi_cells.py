import numpy as np
import pytest
from scipy.spatial import ConvexHull, HalfspaceIntersection
from synthetic_beds import DIAMETER, FLOOR, LATTICES, frame_of, lattice, scene_with, tube
from synthetic_runs import periodic_scene

from distsim.analysis import voronoi_cells
from distsim.analysis.voids import voronoi
from distsim.errors import InputError


@pytest.mark.parametrize("name", LATTICES)
def test_every_cell_of_a_periodic_lattice(name):
    period, _, expected = LATTICES[name]
    size = 4 * period * DIAMETER
    cells = voronoi_cells(frame_of(lattice(name, (4, 4, 4)) % size, scene=periodic_scene([size] * 3)))
    np.testing.assert_allclose(cells.porosity, expected, atol=1e-9)


def test_mixed_sizes_in_a_box_match_each_cell_cut_on_its_own(monkeypatch):
    monkeypatch.setattr(voronoi, "_BLOCK", 200)
    random = np.random.default_rng(0)
    position = lattice("cubic", (14, 6, 6)) + random.uniform(-0.006, 0.006, (504, 3))
    radius, top = random.uniform(0.015, 0.03, 504), [0.84, 0.36, 0.36]
    cells = voronoi_cells(
        frame_of(position, radius, scene_with([{"shape": "box", "min": [0, 0, 0], "max": top}], ()))
    )
    assert cells.volume.sum() == pytest.approx(np.prod(top), rel=1e-9)
    power = np.sum(position**2, axis=1) - radius**2
    faces = np.r_[np.c_[-np.eye(3), np.zeros(3)], np.c_[np.eye(3), np.negative(top)]]
    for k in range(0, 504, 17):
        radical = np.delete(np.c_[2 * (position - position[k]), power[k] - power], k, axis=0)
        corners = HalfspaceIntersection(np.r_[radical, faces], position[k]).intersections
        assert cells.volume[k] == pytest.approx(ConvexHull(corners).volume, rel=1e-9)


def test_cells_open_to_empty_space_have_no_value():
    position = lattice("cubic", (6, 6, 6))
    cells = voronoi_cells(frame_of(position))
    np.testing.assert_array_equal(np.isfinite(cells.volume), (np.abs(position - 0.18) < 0.12).all(axis=1))
    assert cells.mean == pytest.approx(1 - np.pi / 6)
    with pytest.raises(InputError, match="No body is enclosed"):
        voronoi_cells(frame_of(lattice("cubic", (6, 6, 1))))


def test_cells_end_at_a_round_wall():
    rings = [ring * np.exp(2j * np.pi * np.arange(6 * ring or 1) / (6 * ring or 1)) for ring in range(9)]
    layer = np.concatenate(rings)
    position = DIAMETER * np.array([[z.real, z.imag, k + 0.5] for k in range(4) for z in layer])
    cells = voronoi_cells(frame_of(position, scene=scene_with([FLOOR, tube(0.51)])))
    assert cells.volume[position[:, 2] < 0.18].sum() == pytest.approx(np.pi * 0.51**2 * 0.18, rel=0.005)
