"""The stand-in must catch the mistakes that it is there to catch."""

import ast
from pathlib import Path

import numpy as np
import pytest
from emulation import signatures
from emulation.machine import CudaError
from emulation.stand_in import emulated_gpu

from distsim.backend.gpu import GpuDevice
from distsim.backend.source import PACKAGE

FAULTS = str(Path(__file__).with_name("faults.cpp"))

needs_cupy = pytest.mark.skipif(signatures.cupy is None, reason="needs the cuda12 or cuda13 extra")


@pytest.fixture
def gpu():
    with emulated_gpu():
        yield GpuDevice(0)


@pytest.mark.parametrize("index", [-1, 4])
@pytest.mark.parametrize("in_graph", [False, True])
def test_bounds_are_those_of_the_view(gpu, index, in_graph):
    call = gpu.load(FAULTS).write_at.bind(1, index, gpu.buffer("values", 4, np.int32))
    gpu.program([call])(1) if in_graph else call()
    with pytest.raises(CudaError, match=f"write_at_entry: index {index} is outside an array of 4"):
        gpu.close()


def test_an_error_that_nothing_waited_for_is_raised_at_the_end():
    with pytest.raises(CudaError, match="outside"), emulated_gpu():
        gpu = GpuDevice(0)
        gpu.load(FAULTS).write_at(1, 9, gpu.buffer("values", 4, np.int32))


def test_misaligned_records(gpu):
    records = gpu.buffer("records", 9, np.float32)[1:]
    gpu.load(FAULTS).touch_record(1, gpu.filled("indices", 1, np.int32), records)
    with pytest.raises(CudaError, match="misaligned"):
        gpu.close()


def test_a_shuffle_that_some_threads_skip(gpu):
    gpu.load(FAULTS).shuffle_in_a_branch(32, gpu.buffer("values", 32, np.int32))
    with pytest.raises(CudaError, match="never comes"):
        gpu.close()


def test_threads_run_in_a_new_order_each_time(gpu):
    orders = set()
    for _ in range(3):
        turns = gpu.buffer("turns", 300, np.int32)
        gpu.load(FAULTS).take_turns(300, gpu.filled("counter", 1, np.int32), turns)
        orders.add(tuple(gpu.download(turns)))
    assert len(orders) == 3
    assert all(sorted(order) == list(range(300)) for order in orders)


def test_raw_arguments_are_checked_against_the_compiled_entry_point(gpu):
    function, values = gpu.load(FAULTS).write_at.function, gpu.buffer("values", 4, np.int32)
    one = np.int32(1)
    extent = one, gpu.buffer("live", 1, np.int64), -one
    for arguments in [
        (1, values),
        (np.int64(1), values),
        (one, np.zeros(4, np.int32)),
        (one,),
    ]:
        with pytest.raises(TypeError, match="argument"):
            function((1,), (128,), extent + arguments)
    with pytest.raises(CudaError, match="invalid configuration"):
        function((0,), (128,), (*extent, one, values))


@pytest.mark.parametrize(
    "mistake",
    [
        lambda xp, device, host: np.asarray(device),
        lambda xp, device, host: np.concatenate([device, device]),
        lambda xp, device, host: device + host,
        lambda xp, device, host: host + device,
        lambda xp, device, host: host[device],
        lambda xp, device, host: device.__setitem__(..., host),
        lambda xp, device, host: xp.cumsum(host),
        lambda xp, device, host: xp.concatenate([device, host]),
        lambda xp, device, host: xp.concatenate([[0], device]),
        lambda xp, device, host: range(device[0]),
    ],
)
def test_host_and_device_arrays_do_not_mix(gpu, mistake):
    host = np.arange(3)
    with pytest.raises((TypeError, IndexError)):
        mistake(gpu.xp, gpu.upload(host), host)


def test_repeated_indices_and_fresh_memory(gpu):
    values = gpu.buffer("values", 3, np.float32)
    assert (gpu.download(values) > 1e37).all()
    with pytest.raises(CudaError, match="repeated index"):
        values[gpu.upload(np.array([1, 1]))] = values[:2]


def test_nothing_waits_during_capture(gpu):
    values = gpu.filled("values", 3, np.int32)
    with gpu.xp.cuda.Stream(non_blocking=True) as stream:
        stream.begin_capture()
        with pytest.raises(CudaError, match="during graph capture"):
            int(values[0])
        stream.end_capture()


def test_a_graph_does_not_keep_its_arrays(gpu):
    gpu.program([gpu.load(FAULTS).write_at.bind(1, 0, gpu.allocate(4, np.dtype(np.int32)))])
    (graph,) = gpu._graphs._cache.values()
    with pytest.raises(CudaError, match="was freed"):
        graph.recording.launch()


def test_a_launch_has_not_finished_until_the_host_waits():
    with emulated_gpu(cuda_aware_mpi=True) as machine:
        gpu = GpuDevice(0)
        values, waits = gpu.filled("values", 1, np.int32), machine.counts.synchronisations
        mailbox = gpu.mailbox("halo", values)
        gpu.load(FAULTS).write_at(1, 0, values)
        assert mailbox.buffer._memory[0] == 0
        mailbox.before_send()
        assert mailbox.buffer._memory[0] == 1
        assert machine.counts.synchronisations == waits + 1


@needs_cupy
def test_calls_must_suit_the_real_cupy(gpu):
    values = gpu.filled("values", 3, np.int32)
    with pytest.raises(AttributeError):
        gpu.xp.errstate(all="ignore")
    with pytest.raises(TypeError, match="CuPy's take"):
        gpu.xp.take(values, values, mode="clip")
    with pytest.raises(TypeError, match=r"CuPy's ndarray\.max"):
        values.max(initial=0)


def cupy_calls(file):
    """Calls on `xp`, `cupy` or `cupyx`, each with its dotted name from there."""
    for node in ast.walk(ast.parse(file.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Call) and "(" not in (name := ast.unparse(node.func)):
            parts = [part.lstrip("_") for part in name.split(".")]
            for place, part in enumerate(parts[:-1]):
                if part in ("xp", "cupy", "cupyx"):
                    yield ".".join(parts[place + (part != "cupyx") :]), node


@needs_cupy
def test_even_calls_that_no_test_reaches_suit_the_real_cupy():
    calls = [call for file in PACKAGE.rglob("*.py") for call in cupy_calls(file)]
    assert {"RawModule", "cupyx.empty_pinned", "cuda.Event"} <= {path for path, _ in calls}
    for path, node in calls:
        signatures.check_call(path, len(node.args), tuple(keyword.arg for keyword in node.keywords))
