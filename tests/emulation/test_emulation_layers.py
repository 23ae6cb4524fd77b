"""Sweeps in shared memory: their bits, when they are used, and the run's own test of them."""

import warnings

import numpy as np
import pytest
from busy_scenes import BUSY_SCENES
from cluster_tools import slow
from emulation.comparison import assert_same_outcome, outcome, pour
from emulation.machine import CudaError, Machine
from emulation.small_layers import in_small_layers
from emulation.stand_in import emulated_gpu
from scenes import RADIUS, lattice, open_box, scene, start

from distsim.backend import gpu_layers
from distsim.backend.gpu import GpuDevice
from distsim.contacts.layers import LayerPlanner
from distsim.contacts.rows import INNER
from distsim.errors import DistsimError, InputError


def pressed(shape=(7, 7, 7), sweeps=7):
    """Every sphere overlaps its neighbours from the start. An odd count ends on a simple sweep."""
    bodies = lattice(shape, 1.99 * RADIUS, speed=0.3)
    return scene(bodies, open_box(2 * shape[0] * RADIUS), step=0.005, solver={"max_iterations": sweeps})


def assert_bits_of_the_cpu(made, steps):
    """Returns the emulated machine."""
    with emulated_gpu() as gpu:
        emulated = outcome(made, steps, "gpu")
    assert_same_outcome(emulated, outcome(made, steps, "cpu"))
    return gpu


@pytest.mark.parametrize(
    ("make", "clusters", "steps"),
    [
        pytest.param(pressed, True, 3, id="clusters"),
        pytest.param(BUSY_SCENES["a ring of two layers"], False, 8, id="a ring"),
        pytest.param(lambda: pour(precision="double"), True, 20, id="double, two materials", marks=slow),
        pytest.param(lambda: pour(method="pgs"), False, 20, id="pgs", marks=slow),
        pytest.param(BUSY_SCENES["every law"], True, 20, id="every law", marks=slow),
        pytest.param(BUSY_SCENES["a ring of one layer"], False, 20, id="one layer", marks=slow),
        pytest.param(lambda: pressed((1, 1, 150), 32), False, 4, id="the coarse correction", marks=slow),
    ],
)
def test_layers_give_the_bits_of_the_cpu(make, clusters, steps):
    with in_small_layers(clusters):
        gpu = assert_bits_of_the_cpu(make(), steps)
    assert any(
        f"#define PARTS {8 if clusters else 1}\n" in text and "sweep_entry" in text for text in gpu.layered
    )


@pytest.mark.parametrize("clusters", [False, True])
def test_a_real_gpu_sweeps_in_layers_with_the_bits_of_the_cpu(clusters, device):
    if device != "gpu":
        pytest.skip("needs --device gpu")
    made = pressed((30, 30, 12) if clusters else (12, 12, 12), sweeps=24)
    assert_same_outcome(outcome(made, 30, "gpu"), outcome(made, 30, "cpu"))


@pytest.mark.parametrize(
    ("right", "wrong", "message"),
    [
        ("moving, control[MOMENTUM]", "moving, 0", r"differs from the simple path in [\d,]+ numbers"),
        (
            "count = next_count;\n        barrier();",
            "count = next_count;",
            r"failed \(.*race for shared memory",
        ),
        pytest.param(
            "    barrier();\n    {before}", "if (threadIdx.x) barrier(); {before}", "failed", marks=slow
        ),
    ],
)
def test_a_faulty_kernel_is_found_and_the_run_goes_on_without_it(right, wrong, message, monkeypatch):
    assert right in gpu_layers._ENTRY
    monkeypatch.setattr(gpu_layers, "_ENTRY", gpu_layers._ENTRY.replace(right, wrong))
    with pytest.warns(UserWarning, match=f"On this GPU, `\\w+` in shared memory {message}") as caught:
        assert_bits_of_the_cpu(pressed(), 3)
    assert len(caught) == 1


def test_a_fault_is_found_before_any_contact_carries_a_load(monkeypatch):
    def warnings_in_a_step():
        loose = scene(lattice((7, 7, 7), 2.02 * RADIUS), step=0.005, solver={"max_iterations": 4})
        with emulated_gpu(), warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            start(loose, "gpu").step()
        return [str(warning.message) for warning in caught]

    assert not warnings_in_a_step()
    monkeypatch.setattr(
        gpu_layers, "_ENTRY", gpu_layers._ENTRY.replace("moving, control[MOMENTUM]", "moving, 0")
    )
    assert "differs from the simple path" in warnings_in_a_step()[0]


def test_a_kernel_that_crashes_ends_the_run_with_the_remedy(monkeypatch):
    """CUDA reports such an error at some later call, and at every call after that."""

    def refuse(*_):
        raise CudaError("an illegal memory access was encountered")

    with emulated_gpu() as gpu, monkeypatch.context() as patch:
        simulation = start(pressed(), "gpu")
        patch.setattr(gpu_layers._LayerCall, "launch", lambda *_: patch.setattr(gpu, "catch_up", refuse))
        with pytest.raises(DistsimError, match=r"illegal memory access.*DISTSIM_GPU_LAYERS=0"):
            simulation.step()


def test_the_run_goes_on_after_a_launch_that_the_gpu_refuses(monkeypatch):
    monkeypatch.setattr(gpu_layers, "_MOST_THREADS", 48)
    with pytest.warns(UserWarning, match=r"failed \(.*whole clusters and warps.*colour by colour"):
        assert_bits_of_the_cpu(pressed(), 2)


@pytest.mark.parametrize(("places", "foreseen"), [(32, True), (160, False)])
def test_layers_that_do_not_fit_are_swept_colour_by_colour(places, foreseen, monkeypatch):
    """The census has the bodies alone, but the walls' proxies need places too."""
    monkeypatch.setattr(Machine, "shared_bytes", 32 * places)
    monkeypatch.setattr(Machine, "compute_capability", "80")
    monkeypatch.setattr(Machine, "multiprocessors", 2)
    with in_small_layers():
        assert not assert_bits_of_the_cpu(pressed(), 2).layered
        with emulated_gpu():
            rows = start(pressed(), "gpu").engine.contacts.graph.rows
    assert (rows.schedules[INNER].blocks == 1) == foreseen


def test_the_user_may_turn_them_off(monkeypatch):
    monkeypatch.setenv("DISTSIM_GPU_LAYERS", "0")
    assert not assert_bits_of_the_cpu(pressed(), 1).layered
    monkeypatch.setenv("DISTSIM_GPU_LAYERS", "no")
    with emulated_gpu(), pytest.raises(InputError, match="DISTSIM_GPU_LAYERS is 'no'"):
        GpuDevice()


@pytest.mark.parametrize(
    ("capability", "layers", "bodies", "parts"),
    [
        pytest.param("90", 67, 15_000, 8, id="a million on an H100"),
        pytest.param("90", 11, 90_000, None, id="too wide"),
        pytest.param("80", 67, 15_000, None, id="a million with no clusters"),
        pytest.param("80", 200, 4_000, 1, id="a tall bed with no clusters"),
        pytest.param("80", 10, 4_000, None, id="too few blocks"),
    ],
)
def test_each_layer_gets_a_cluster_if_it_fits(capability, layers, bodies, parts, monkeypatch):
    monkeypatch.setattr(Machine, "compute_capability", capability)
    census = np.roll(np.repeat([bodies, 0], [layers, 256 - layers]), -5)
    census[220] += 1  # A stray.
    with emulated_gpu():
        model = start(pressed((1, 1, 1)), "gpu").engine.model
        plan = LayerPlanner(model, model.device.shared_memory).plan(census, 16)
    assert (plan.parts == parts and layers <= plan.clusters <= 1.1 * layers) if parts else not plan.clusters


@pytest.mark.parametrize(("parts", "architecture"), [(8, "sm_90"), (1, "sm_80")])
def test_nvrtc_builds_the_usual_sweep_for_a_thousand_threads_on_a_multiprocessor(parts, architecture):
    nvrtc = pytest.importorskip("emulation.nvrtc", reason="needs the cuda12 or cuda13 extra")
    with emulated_gpu() as gpu, in_small_layers(clusters=parts > 1):
        start(pressed(), "gpu").step()
    needs = {name: need for text in gpu.layered for name, need in nvrtc.resources(text, architecture).items()}
    assert set(needs) == {"warm_start", "sweep", "separate"}
    assert all(need.registers <= 64 and not need.local_bytes for need in needs.values())
