import pytest
from field_scenes import assert_pushed, burning, declare_push, set_push, write_bed
from scenes import start

pytestmark = pytest.mark.mpi


def test_a_ghosted_field_reaches_the_ghosts(world, folder, device, monkeypatch):
    push, bed = declare_push(monkeypatch), world.on_first(lambda: write_bed(folder / "bed.csv"))
    simulation = start(burning(bed, inlets=[], outlets=[], domain={"periodic": {"x": [0, 0.6]}}), device)
    set_push(simulation)
    engine, ghosts = simulation._engine, 0
    download = engine.model.device.download
    for _ in range(10):
        simulation.step()
        graph = engine.contacts.graph
        ids = download(graph.tag)[: graph.slots.first_proxy, 0].tolist()
        assert download(engine.bodies.with_ghosts["push"]).tolist() == [[id, 0, 5] for id in ids]
        ghosts += graph.halo.ghosts
    assert world.any(ghosts > 0) == (world.size > 1)
    assert_pushed(engine.local_bodies(), push)
