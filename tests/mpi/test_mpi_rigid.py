"""Shapes give the same bits on any number of ranks."""

from pathlib import Path

import pytest
from restarts import assert_same_results
from rigid_scenes import ring, trough
from scenes import assert_same_as_alone, start

pytestmark = pytest.mark.mpi


def test_a_periodic_stream_of_shapes(device):
    together = assert_same_as_alone(ring(), device)
    assert together.report.contacts > 20
    assert len(together.engine.local_bodies())


def test_wide_planks_on_a_jumble_restarted_on_one_rank(device, tmp_path):
    from mpi4py import MPI

    comm, scene = MPI.COMM_WORLD, trough(output={"every": 0.04, "contacts": True})
    folder = Path(comm.bcast(str(tmp_path)))
    together = start(scene, device, comm=comm, output=folder / "parts")
    together.run(until=0.1)
    assert len(together.engine.local_bodies())
    if comm.rank == 0:
        for name in ("parts", "whole"):
            start(scene, device, comm=MPI.COMM_SELF, output=folder / name).run()
        assert_same_results(folder / "parts", folder / "whole")
