"""Any number of ranks stops a crush, or refuses a scene, as one does."""

import pytest
from crush_scenes import BOX, bed, late_lid, pressing, ram, short_piston, thrown_at_a_face
from scenes import start

from distsim.errors import CrushError, InputError

pytestmark = pytest.mark.mpi

IN_A_PLATE = {"radius": 0.005, "position": [0.02, 0.02, 0.1005]}
PLATE = BOX | {"name": "plate", "min": [0, 0, 0.1], "max": [0.04, 0.04, 0.102]}
IN_A_BLOCK = {"radius": 0.002, "position": [0.02, 0.02, 0.03]}
BLOCK = BOX | {"name": "block", "min": [0.015, 0.015, 0.025], "max": [0.025, 0.025, 0.035]}


@pytest.mark.parametrize(
    "scene",
    [
        short_piston(),
        ram(),
        late_lid(0.02, particles=bed()),
        pressing(BOX, PLATE, bodies=[IN_A_PLATE]),
        pressing(BOX, BLOCK, particles=bed(), bodies=[IN_A_BLOCK]),
        thrown_at_a_face(0),
    ],
    ids=["piston", "ram", "late", "caught", "buried", "face"],
)
def test_the_same_message_as_on_one_rank(scene):
    from mpi4py import MPI

    messages = []
    for comm in (MPI.COMM_WORLD, MPI.COMM_SELF)[: 1 if MPI.COMM_WORLD.rank else 2]:
        with pytest.raises((CrushError, InputError)) as caught:
            start(scene, comm=comm).run()
        messages.append(str(caught.value))
    assert len({message for some in MPI.COMM_WORLD.allgather(messages) for message in some}) == 1
