"""Any number of ranks stops a crush, or refuses a scene, as one does."""

import pytest
from crush_scenes import BOX, bed, late_lid, pressing, ram, short_piston
from scenes import start

from distsim.errors import CrushError, InputError

pytestmark = pytest.mark.mpi

IN_A_PLATE = {"radius": 0.005, "position": [0.02, 0.02, 0.1005]}
PLATE = BOX | {"name": "plate", "min": [0, 0, 0.1], "max": [0.04, 0.04, 0.102]}


@pytest.mark.parametrize(
    "scene",
    [short_piston(), ram(), late_lid(0.02, particles=bed()), pressing(BOX, PLATE, bodies=[IN_A_PLATE])],
    ids=["piston", "ram", "late", "caught"],
)
def test_the_same_message_as_on_one_rank(scene):
    from mpi4py import MPI

    messages = []
    for comm in (MPI.COMM_WORLD, MPI.COMM_SELF)[: 1 if MPI.COMM_WORLD.rank else 2]:
        with pytest.raises((CrushError, InputError)) as caught:
            start(scene, comm=comm).run()
        messages.append(str(caught.value))
    assert len({message for some in MPI.COMM_WORLD.allgather(messages) for message in some}) == 1
