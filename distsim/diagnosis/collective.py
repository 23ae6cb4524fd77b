"""The checks that the ranks make together. Every rank yields the same findings."""

from __future__ import annotations

import socket
from collections.abc import Iterator
from typing import Any

from distsim.diagnosis.findings import Finding, faulty, from_error, merge
from distsim.errors import DistsimError
from distsim.ranks.launcher import open_world


def examine(device: str, own: list[list[Any]], alone: bool) -> Iterator[Finding]:
    """`own` holds this rank's findings so far. `alone` says that no launcher started it."""
    findings = [Finding(*row) for row in own]
    has_mpi = any(finding.check == "mpi" and finding.status == "ok" for finding in findings)
    try:
        world = open_world()
    except DistsimError as error:
        yield from_error("launcher", "fault", error)
        return
    if not alone:
        nodes = len(set(world.gather(socket.gethostname())))
        yield Finding("launcher", "ok", f"ranks: {world.size}, nodes: {nodes}")
    findings = merge(world.gather(findings))
    yield from findings
    on_gpu = all(finding.status == "ok" for finding in findings if finding.check == "gpu")
    awareness = merge(world.gather([_cuda_awareness(has_mpi, on_gpu)]))
    yield from awareness
    if not set(faulty(findings + awareness)) - {"mpi", "launcher"}:
        from distsim.diagnosis.self_test import self_test

        yield from self_test(world, "gpu" if on_gpu else "cpu")


def _cuda_awareness(has_mpi: bool, on_gpu: bool) -> Finding:
    from distsim.backend.gpu_mailbox import mpi_is_cuda_aware

    if not has_mpi:
        return Finding("cuda_aware_mpi", "skipped", "needs MPI")
    from mpi4py import MPI  # noqa: F401 (only a library that has started can be asked)

    try:
        if mpi_is_cuda_aware():
            return Finding("cuda_aware_mpi", "ok", "yes: MPI is handed GPU memory")
    except DistsimError as error:
        return from_error("cuda_aware_mpi", "fault", error)
    if not on_gpu:
        return Finding("cuda_aware_mpi", "ok", "no, which matters only on GPUs")
    remedy = "For faster halos, load a CUDA-aware MPI. If this is one, set DISTSIM_CUDA_AWARE_MPI=1."
    return Finding("cuda_aware_mpi", "warning", "no: halos go through host memory", remedy)
