import pytest
from field_scenes import assert_pushed, burning, burnup_of, declare_push, set_push, write_bed
from scenes import assert_same_as_alone, start

from distsim import open_run

pytestmark = pytest.mark.mpi


def values_of(frame):
    return [(part.id.tolist(), part.fields["burnup"].tolist()) for part in (frame, frame.queued)]


def test_a_user_field_goes_through_a_resume_and_a_chain_with_the_same_bits(world, folder, device):
    from mpi4py import MPI

    given = burning(world.on_first(lambda: write_bed(folder / "bed.csv")))
    whole = assert_same_as_alone(given, device).frame()
    assert values_of(whole) == [
        (part.id.tolist(), burnup_of(part.id).tolist()) for part in (whole, whole.queued)
    ]
    world.on_first(lambda: start(given, device, comm=MPI.COMM_SELF, output=folder / "run").run(until=0.15))
    start(given, device, output=folder / "run").run()
    assert values_of(open_run(folder / "run")[-1]) == values_of(whole)
    assert values_of(start(burning(folder / "run"), device).frame()) == values_of(whole)


def test_a_ghosted_field_reaches_the_ghosts(world, folder, device, monkeypatch):
    push, bed = declare_push(monkeypatch), world.on_first(lambda: write_bed(folder / "bed.csv"))
    simulation = start(burning(bed, inlets=[], outlets=[], domain={"periodic": {"x": [0, 0.6]}}), device)
    set_push(simulation)
    engine, ghosts = simulation.engine, 0
    download = engine.model.device.download
    for _ in range(10):
        simulation.step()
        graph = engine.contacts.graph
        ids = download(graph.slots.tag)[: graph.slots.first_proxy, 0].tolist()
        assert download(engine.bodies.with_ghosts["push"]).tolist() == [[id, 0, 5] for id in ids]
        ghosts += graph.halo.ghosts
    assert world.any(ghosts > 0) == (world.size > 1)
    assert_pushed(engine.local_bodies(), push)
