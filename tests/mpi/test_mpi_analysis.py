import numpy as np
import pytest
from synthetic_beds import FLOOR, frame_of, lattice_in_tube, scene_with, tube

from distsim.analysis import Work, porosity_grid, voronoi_cells
from distsim.analysis.voids import voronoi
from distsim.errors import InputError

pytestmark = pytest.mark.mpi


@pytest.fixture
def work():
    from mpi4py import MPI

    return Work(MPI.COMM_WORLD)


def test_pieces_are_shared_and_come_back_in_order(work):
    results = list(work.map(lambda piece: (piece, work.comm.rank), range(7), "pieces"))
    assert results == [(piece, piece % work.comm.size) for piece in range(7)]


def test_one_bad_piece_stops_every_rank(work):
    def task(piece):
        if piece == 5:
            raise InputError("piece 5")

    with pytest.raises(InputError, match="piece 5"):
        list(work.map(task, range(7), "pieces"))


def test_shared_work_gives_the_same_bits(work, monkeypatch):
    monkeypatch.setattr(voronoi, "_BLOCK", 150)
    position = lattice_in_tube(0.3, layers=8)
    position += np.random.default_rng(0).uniform(-0.001, 0.001, position.shape)
    frame = frame_of(position, scene=scene_with([FLOOR, tube(0.3)]))
    for measure in (porosity_grid, voronoi_cells):
        np.testing.assert_array_equal(measure(frame, work=work).porosity, measure(frame).porosity)
