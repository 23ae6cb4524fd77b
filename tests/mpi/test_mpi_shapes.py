import pytest
from flow_scenes import engine_of, restored, state_of
from shape_scenes import brick_circuit

from distsim.feed.flow.inlets_and_outlets import InletsAndOutlets
from distsim.ranks.world import World

pytestmark = pytest.mark.mpi


def test_shaped_fills_and_feeds_survive_any_rank_count_and_a_restart():
    from mpi4py import MPI

    world = World(MPI.COMM_WORLD)
    together, events = engine_of(brick_circuit(), comm=MPI.COMM_WORLD), []
    for step in range(40):
        together.step()
        if step % 13 == 12:
            events.append(together.stage(InletsAndOutlets).take_events())
            together = restored(together, world)
    result = state_of(together, events)
    if world.rank == 0:
        alone = engine_of(brick_circuit(), comm=MPI.COMM_SELF)
        for _ in range(40):
            alone.step()
        assert state_of(alone, []) == result
