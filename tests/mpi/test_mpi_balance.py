import pytest
from scenes import FLOOR, RADIUS, assert_same_as_alone, scene, sphere

pytestmark = pytest.mark.mpi


def test_the_cuts_move_in_a_bed_that_never_rebuilds(device):
    """The first cuts count bodies only. Here half of them are packed, and half lie apart."""
    places = [2 * k for k in range(100)] + [200 + 3 * k for k in range(100)]
    rows = [sphere([RADIUS * x, RADIUS * y, RADIUS]) for x in places for y in (0, 2 + (x >= 200))]
    simulation = assert_same_as_alone(scene(rows, [FLOOR], end=0.02, step=0.002), device)
    assert simulation.engine.detection.envelopes.time == 0
    work = simulation._world.gather(
        2 * len(simulation.engine.local_bodies()) + simulation.engine.contacts.graph.rows.counts.sum().item()
    )
    assert max(work) < 1.1 * sum(work) / len(work)
