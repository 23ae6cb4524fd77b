"""Held forces and edits give the bits of one rank."""

import driven_scenes
import pytest
from driven_scenes import DRIVEN_SCENES
from force_scenes import FORCED_SCENES, rearrange, stir
from mpi4py import MPI
from scenes import FLOOR, fingerprint, lattice, scene, sphere, start

from distsim import InputError


def outcome(forced, device, comm, edits):
    simulation = start(forced, device, comm=comm)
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


@pytest.mark.parametrize("edit", ["remove the fastest", "add a wide body"])
def test_layers_fit_the_bodies_that_an_edit_leaves_in_them(device, edit):
    """One rank drops or regroups them before it fits the layers, and several do after."""
    others = [sphere([0.1, 0.1, 2], velocity=[0, 0, 15]), sphere([0.5, 0.5, 3], 0.2)]
    bed = scene(
        others + lattice((3, 3, 16), speed=0.5),
        [FLOOR],
        end=1,
        domain={"axis": "z"},
    )

    def result(comm):
        simulation = start(bed, device, comm=comm)
        simulation.run(until=0.1)
        if edit == "remove the fastest":
            simulation.remove([0])
        else:
            simulation.add(position=[[2, 2, 3]], radius=0.2)
        saved = simulation.engine.save().values
        simulation.run(until=0.2)
        return saved["envelopes"], fingerprint(simulation)

    together = result(MPI.COMM_WORLD)
    if MPI.COMM_WORLD.rank == 0:
        assert together == result(MPI.COMM_SELF)


def test_every_rank_is_told_of_a_wrong_id(device):
    simulation = start(FORCED_SCENES["two wide spheres"](), device, comm=MPI.COMM_WORLD)
    with pytest.raises(InputError, match="No body has the id 202 "):
        simulation.set_forces(range(203), [1, 0, 0])


@pytest.mark.parametrize("name", driven_scenes.some_of_them("two wide spheres", "a ring of two layers"))
def test_a_driven_run_has_the_bits_of_one_rank(device, name):
    def result(comm):
        simulation = driven_scenes.driven(start(DRIVEN_SCENES[name](), device, comm=comm), 12)
        return driven_scenes.outcome(simulation), [
            each.tolist() for each in simulation.take_events().values()
        ]

    together = result(MPI.COMM_WORLD)
    if MPI.COMM_WORLD.rank == 0:
        assert together == result(MPI.COMM_SELF)


@pytest.mark.parametrize("gathered", [10_000, 0])
def test_a_fault_on_one_rank_raises_on_all(device, monkeypatch, gathered):
    monkeypatch.setattr("distsim.feed.clearance._MOST_GATHERED", gathered)
    comm, places = MPI.COMM_WORLD, [[0, 0, 0.1 * k] for k in range(40)]
    simulation = start(scene(particles=[{"position": places, "radius": 0.03}]), device, comm=comm)
    mine, is_last = simulation.local(), comm.rank == comm.size - 1
    assert sorted(id for ids in comm.allgather(mine.id.tolist()) for id in ids) == list(range(40))
    with pytest.raises(InputError, match="not finite"):
        simulation.set(mine.id, velocity=float("nan") if is_last else 0, local=True)
    with pytest.raises(InputError, match="no body with the id 40"):
        simulation.set_forces([40] * is_last, [1, 0, 0], local=True)
    with pytest.raises(InputError, match=r"Body 0, .* is in the way"):
        simulation.set([39] * (39 in mine.id.tolist()), position=places[0], local=True)
    if comm.size > 1:
        with pytest.raises(InputError, match="local=True"):
            simulation.set_forces(mine.id, [1, 0, 0])
    simulation.set(mine.id, position=-mine.position, local=True)
    assert (-simulation.frame().position).tolist() == places
