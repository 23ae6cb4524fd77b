"""Threads, output and a stop in mid-run change nothing."""

import multiprocessing

import numpy as np
import pytest
from busy_scenes import BUSY_SCENES
from emulation.comparison import assert_emulation_matches_cpu
from scenes import RADIUS, fingerprint, lattice, open_box, scene, sphere, start


def test_any_thread_count():
    bed = scene(
        lattice((10, 10, 40), speed=0.5), open_box(22 * RADIUS), end=0.15, solver={"max_iterations": 8}
    )
    results = []
    for threads in (1, 2, 3):
        simulation = start(bed, threads=threads)
        simulation.run()
        results.append(fingerprint(simulation))
        assert next(iter(simulation.engine.contacts.graph.rows.schedules.values())).blocks == threads
    assert results[0] == results[1] == results[2]


def test_threads_share_heaps_that_are_more_layers_apart_than_the_table_of_blocks_holds():
    heap = lattice((10, 10, 12), speed=0.5)
    heaps = [
        sphere(np.add(body["position"], [0, 0, height]), velocity=body["velocity"])
        for height in (0, 1e5 * RADIUS, 1e7 * RADIUS)
        for body in heap
    ]
    runs = [start(scene(heaps, end=0.05), threads=threads) for threads in (1, 3)]
    for simulation in runs:
        simulation.run()
    assert runs[1].engine.contacts.graph.slots.blocks == 3
    assert fingerprint(runs[0]) == fingerprint(runs[1])


@pytest.mark.parametrize("name", BUSY_SCENES)
def test_stopping_and_resuming(device, name, tmp_path):
    busy = BUSY_SCENES[name]()
    unbroken = start(busy, device, output=tmp_path / "unbroken")
    unbroken.run()
    for share in (0, 0.3, 0.7, 1):
        resumed = start(busy, device, output=tmp_path / "resumed")
        assert (resumed.steps > 0) == (share > 0.3)
        resumed.run(until=share * busy.time.end)
        resumed.close()
    assert fingerprint(resumed) == fingerprint(unbroken)


@pytest.mark.parametrize("name", ["every law", "a ring of two layers", "a deep column"])
def test_the_emulated_gpu(name):
    reports, _ = assert_emulation_matches_cpu(BUSY_SCENES[name](), steps=15)
    assert reports[-1]["contacts"] > 0


def test_a_forked_child_goes_on_without_its_parents_threads():
    simulation = start(scene(lattice((14, 14, 12)), open_box(31 * RADIUS)), threads=2)
    child = multiprocessing.get_context("fork").Process(target=simulation.step, daemon=True)
    child.start()
    child.join(60)
    assert child.exitcode == 0
