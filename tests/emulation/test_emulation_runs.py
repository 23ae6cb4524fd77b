"""Whole simulations through the GPU back end, on one rank."""

import pytest
from emulation.comparison import assert_emulation_matches_cpu, assert_same_outcome, outcome, pour
from emulation.stand_in import emulated_gpu

from distsim.scene import Scene
from distsim.simulation.simulation import Simulation

CASES = {
    "apgs": {},
    "pgs, wide": {"wide": True, "method": "pgs"},
    "apgs, double, wide": {"wide": True, "precision": "double"},
    "pgs, double, relaxed": {"method": "pgs", "precision": "double", "friction": "relaxed"},
}


@pytest.mark.parametrize("case", CASES)
def test_a_pour_gives_the_bits_of_the_cpu(case):
    reports, counts = assert_emulation_matches_cpu(pour(**CASES[case]), steps=40)
    assert reports[-1]["contacts"] > reports[-1]["bodies"]
    assert counts.graph_launches > sum(report["iterations"] for report in reports)


@pytest.mark.parametrize("case", CASES)
def test_a_real_gpu_gives_the_bits_of_the_cpu(case, device):
    if device != "gpu":
        pytest.skip("needs --device gpu")
    scene = pour(**CASES[case])
    assert_same_outcome(outcome(scene, 200, "gpu"), outcome(scene, 200, "cpu"))


def test_a_run_folder_is_the_same_as_the_cpu_s(tmp_path):
    with emulated_gpu():
        for device in ("gpu", "cpu"):
            simulation = Simulation(pour(wide=True), device=device, output=tmp_path / device)
            simulation.run(until=0.01)
            simulation.close()
    for name in ("log.csv", "walls.csv"):
        assert (tmp_path / "gpu" / name).read_text() == (tmp_path / "cpu" / name).read_text()


def spheres_on_a_floor(positions, **keys):
    return Scene(
        time={"end": 1.0, "step": 0.002},
        materials={"glass": {"density": 2500, "friction": 0.4}},
        walls=[{"name": "floor", "shape": "plane", "point": [0, 0, 0], "normal": [0, 0, 1]}],
        bodies=[{"shape": "sphere", "radius": 0.01, "position": position} for position in positions],
        **keys,
    )


@pytest.mark.parametrize(
    "positions",
    [
        pytest.param([[0, 0, 1]], id="no contact"),
        pytest.param([[0, 0, 0.01], [0, 0, 0.03], [500, -300, 900]], id="a stray sphere"),
        pytest.param([[0.0002 * k, 0.0001 * (k % 7), 0.01] for k in range(70)], id="over 64 colours"),
    ],
)
def test_odd_scenes_give_the_bits_of_the_cpu(positions):
    assert_emulation_matches_cpu(spheres_on_a_floor(positions, solver={"max_iterations": 4}), steps=3)


def test_a_resting_bed_keeps_its_graphs_and_its_state_on_the_device():
    def cost_of_ten_steps(side):
        columns = [(0.021 * (k % side), 0.021 * (k // side)) for k in range(side * side)]
        scene = spheres_on_a_floor([[x, y, z] for x, y in columns for z in (0.01, 0.03)])
        with emulated_gpu() as gpu:
            simulation = Simulation(scene, device="gpu")
            simulation.run(until=0.02)
            gpu.counts = type(gpu.counts)()
            simulation.run(until=0.04)
        return gpu.counts

    small, large = cost_of_ten_steps(2), cost_of_ten_steps(12)
    assert large.bytes_to_host == small.bytes_to_host
    assert large.graph_launches > 0
    assert large.captures == large.bytes_to_device == 0
    assert large.synchronisations <= 10 * 6
