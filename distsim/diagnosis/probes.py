"""The checks that each rank makes alone. Each takes the device that was asked for."""

from __future__ import annotations

import importlib.util
import io
import os
import shlex
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path

from distsim.diagnosis.findings import REMEDIES, Finding, Status, brief, from_error
from distsim.diagnosis.subprocesses import run_command
from distsim.errors import DistsimError
from distsim.ranks import environment

_COUNT_RANKS = "import os; from mpi4py import MPI; os.write(1, b'%d joined' % MPI.COMM_WORLD.allreduce(1))"
# Two ranks must start even as root, or on one core.
_LENIENT_OPEN_MPI = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "PRTE_MCA_rmaps_default_mapping_policy": ":oversubscribe",
}


def mpi(device: str) -> Iterator[Finding]:
    try:
        import mpi4py
        from mpi4py import MPI
    except (ImportError, RuntimeError) as error:  # mpi4py raises the latter when it finds no library.
        status: Status = "fault" if os.environ.get("MPI4PY_LIBMPI") else "warning"
        cause = brief(str(error).partition("\n")[0])
        yield Finding(
            "mpi", status, f"no library was loaded, so only one rank can run: {cause}", REMEDIES["mpi"]
        )
        return
    library = brief(MPI.Get_library_version().splitlines()[0].split(",")[0])
    yield Finding("mpi", "ok", f"{library}, mpi4py {mpi4py.__version__}")


def hdf5(device: str) -> Iterator[Finding]:
    import h5py

    with h5py.File(io.BytesIO(), "w") as file:
        file["numbers"] = [1, 2, 3]
    route = "its mpio driver" if h5py.get_config().mpi else "MPI-IO"
    versions = f"h5py {h5py.__version__}, HDF5 {h5py.version.hdf5_version}"
    yield Finding("hdf5", "ok", f"{versions}; ranks write through {route}")


def compiler(device: str) -> Iterator[Finding]:
    from distsim.backend.compiler import build_library, find_compiler

    try:
        command = find_compiler()
        build_library('extern "C" int twice(int x) { if constexpr (true) return 2 * x; }').twice(1)
    except DistsimError as error:
        yield from_error("compiler", "fault", error)
        return
    printed, _ = run_command([*command, "--version"], 30, {})
    version = brief(printed.partition("\n")[0])
    yield Finding("compiler", "ok", f"{shlex.join(command)}: {version}")


def gpu(device: str) -> Iterator[Finding]:
    if device == "cpu":
        yield Finding("gpu", "skipped", "--device cpu was given")
        return
    from distsim.backend.gpu_setup import take_gpu

    if device == "auto" and not shutil.which("nvidia-smi") and not importlib.util.find_spec("cupy"):
        remedy = "For GPUs, run this again on a node where nvidia-smi lists one."
        yield Finding("gpu", "warning", "neither nvidia-smi nor CuPy is here, so runs use the CPU", remedy)
        return
    try:
        cupy = take_gpu(environment.number(*environment.LOCAL_RANK))
    except DistsimError as error:
        yield from_error("gpu", "fault" if device == "gpu" else "warning", error)
        return
    runtime = cupy.cuda.runtime
    cards = [runtime.getDeviceProperties(index) for index in range(runtime.getDeviceCount())]
    names = [f"{card['name'].decode()} ({card['totalGlobalMem'] / 2**30:.0f} GiB)" for card in cards]
    yield Finding("gpu", "ok", f"{', '.join(names)}; CuPy {cupy.__version__}")


def try_launcher(seconds: float) -> Finding:
    """When no launcher started us: whether the mpiexec on the PATH starts ranks that see each other."""
    program = shutil.which("mpiexec") or shutil.which("mpirun")
    if program is None:
        beside = Path(sys.executable).with_name("mpiexec")
        remedy = f"Put {beside.parent} on the PATH." if beside.exists() else "Load your MPI module."
        remedy += " Under SLURM, check with srun -n 2 distsim doctor."
        return Finding("launcher", "warning", "no mpiexec is on the PATH", remedy)
    command = [program, "-n", "2", sys.executable, "-P", "-c", _COUNT_RANKS]
    printed, failure = run_command(command, seconds, _LENIENT_OPEN_MPI)
    if failure:
        return Finding("launcher", "fault", f"{program} {failure}: {brief(printed)}", REMEDIES["launcher"])
    if printed.count("2 joined") != 2:
        detail = f"{program} starts processes that do not see each other"
        return Finding("launcher", "fault", detail, REMEDIES["launcher"])
    return Finding("launcher", "ok", f"{program} starts 2 ranks that see each other")
