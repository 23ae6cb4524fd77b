"""Held forces and edits give the bits of one rank."""

import pytest
from force_scenes import FORCED_SCENES, rearrange, stir
from mpi4py import MPI
from scenes import fingerprint, start

from distsim import InputError


def outcome(scene, device, comm, edits):
    simulation = start(scene, device, comm=comm)
    for _ in range(12):
        stir(simulation)
        if edits and simulation.steps % 3 == 2:
            rearrange(simulation)
        simulation.step()
    return fingerprint(simulation)


@pytest.mark.parametrize("name", FORCED_SCENES)
def test_same_bits_as_alone(device, name):
    edits = name in ("every law", "two wide spheres", "a ring of two layers", "bdf2")
    together = outcome(FORCED_SCENES[name](), device, MPI.COMM_WORLD, edits)
    if MPI.COMM_WORLD.rank == 0:
        assert together == outcome(FORCED_SCENES[name](), device, MPI.COMM_SELF, edits)


def test_every_rank_is_told_of_a_wrong_id(device):
    simulation = start(FORCED_SCENES["two wide spheres"](), device, comm=MPI.COMM_WORLD)
    with pytest.raises(InputError, match="No body has the id 202 "):
        simulation.set_forces(range(203), [1, 0, 0])
