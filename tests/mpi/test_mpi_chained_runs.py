import h5py
import numpy as np
import pytest
from chained_scenes import ROD, as_csv, bed, queueing
from scenes import FLOOR, assert_same_as_alone, start

from distsim import InputError, open_run

pytestmark = pytest.mark.mpi

RING = {"walls": [FLOOR], "domain": {"periodic": {"x": [0, 0.3], "y": [0, 0.3]}, "axis": "x"}}


@pytest.mark.parametrize("keys", [{}, RING], ids=["box", "ring"])
def test_a_bed_starts_with_the_same_bits_from_a_run_and_from_text(world, folder, device, keys):
    from mpi4py import MPI

    world.on_first(lambda: start(bed(end=1.0, **keys), comm=MPI.COMM_SELF, output=folder / "poured").run())
    start(bed(folder / "poured", 0.02, **keys), device, output=folder / "run").run()
    text = world.on_first(lambda: as_csv(open_run(folder / "run")[-1], folder / "bed.csv"))
    together = assert_same_as_alone(bed(folder / "run", 0.03, output={"contacts": True}, **keys), device)
    assert together.frame().contacts.force[together.frame().contacts.second < 0, 2].sum() < 0
    assert_same_as_alone(bed(text, 0.01, **keys), device)
    if not keys:
        assert_same_as_alone(bed(folder / "run", 0.02, bodies=[ROD], forces=[{"body": "rod"}]), device)


def test_the_queue_goes_through_a_chain(world, folder, device):
    start(queueing(), device, output=folder).run()
    assert assert_same_as_alone(queueing(folder, 0.1, opens=0), device).frame().id.tolist() == list(range(18))


def test_all_ranks_see_damage_to_the_last_row(world, folder, device):
    def damage():
        with h5py.File(folder / "snapshots/000000.vtkhdf", "r+") as file:
            file["VTKHDF/Points"][-1, 0] = np.nextafter(file["VTKHDF/Points"][-1, 0], 1)

    start(queueing(end=0), device, output=folder).run()
    world.on_first(damage)
    with pytest.raises(InputError, match="checksum of /VTKHDF/Points"):
        start(queueing(folder), device)
