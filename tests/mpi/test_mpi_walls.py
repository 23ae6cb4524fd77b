"""Every kind of wall and motion gives the same bits on any number of ranks."""

import pytest
from scenes import assert_same_as_alone, fingerprint, start
from wall_scenes import plant

from distsim.engine.engine import Engine

pytestmark = pytest.mark.mpi


@pytest.mark.parametrize("wide", [False, True])
def test_the_same_bits_as_on_one_rank(tmp_path, wide):
    together = assert_same_as_alone(plant(tmp_path, wide))
    assert together.report.contacts > 30


def test_a_run_begun_on_one_rank_goes_on_with_the_same_bits_on_all(tmp_path):
    from mpi4py import MPI

    scene = plant(tmp_path, wide=True)
    alone, together = start(scene, comm=MPI.COMM_SELF), start(scene, comm=MPI.COMM_WORLD)
    alone.run(until=0.046)
    state = alone.engine.save(copy=False)
    if MPI.COMM_WORLD.rank:
        for table in state.tables.values():
            table.update({name: column[:0] for name, column in table.items()})
    together.engine = Engine.restore(scene, together._device, together._world, state)
    alone.run()
    together.run()
    assert fingerprint(together) == fingerprint(alone)
