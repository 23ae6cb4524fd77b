import time

import numpy as np
import pytest
from restarts import assert_same_results, pour, shaken_feed, summary
from scenes import start

from distsim.errors import InputError
from distsim.files.checkpoint import read_tables, write_checkpoint

pytestmark = pytest.mark.mpi


def run_on(ranks, scene, device, folder, until=None):
    """On the first `ranks` ranks, or on all if there are fewer."""
    from mpi4py import MPI

    comm = MPI.COMM_WORLD.Split(int(MPI.COMM_WORLD.rank < ranks))
    if MPI.COMM_WORLD.rank < ranks:
        start(scene, device, comm=comm, output=folder).run(until)
    arrival = MPI.COMM_WORLD.Ibarrier()
    while not arrival.Test():
        time.sleep(0.005)  # A plain barrier would take the cores from the ranks that work.
    comm.Free()


def test_a_run_changes_its_rank_count_at_each_stop(world, folder, device):
    run_on(1, pour(0.3), device, folder / "whole")
    for ranks, until in ((4, 0), (1, 0.05), (4, 0.12), (2, 0.2), (3, 0.25), (1, None)):
        run_on(ranks, pour(0.3), device, folder / "parts", until)
    assert_same_results(folder / "parts", folder / "whole")


def test_a_shaken_feed_in_437_and_563_steps(world, folder, device):
    if world.size != 2:
        pytest.skip("long, so it runs on two ranks only")
    run_on(1, shaken_feed(), device, folder / "whole")
    run_on(world.size, shaken_feed(), device, folder / "parts", 437 * 0.002)
    assert world.on_first(lambda: summary(folder / "parts")["steps"]) == 437
    run_on(1, shaken_feed(), device, folder / "parts")
    assert_same_results(folder / "parts", folder / "whole")


def test_all_stop_when_the_last_rank_asks(world, folder, device):
    simulation = start(pour(), device, output=folder)
    simulation.run(stop=lambda now: world.rank == world.size - 1 and now.steps == 3)
    assert start(pour(), device, output=folder).steps == 3


def test_each_rank_reads_only_its_share_and_all_see_damage(world, folder):
    path, rows = folder / "checkpoint.h5", np.arange(1200.0) + 0.5
    write_checkpoint(path, world, {}, {"t": {"x": rows if world.rank == 0 else rows[:0]}})
    np.testing.assert_array_equal(read_tables(path, world)["t"]["x"], np.split(rows, world.size)[world.rank])
    world.on_first(lambda: path.write_bytes(path.read_bytes().replace(rows[-1].tobytes(), bytes(8))))
    with pytest.raises(InputError, match="checksum of t/x"):
        read_tables(path, world)
