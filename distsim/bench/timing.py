"""Time the standard bed on one rank, and on ever more of those that were launched."""

from __future__ import annotations

import time
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from distsim.backend.select import open_device
from distsim.bench.bed import LANDING_STEPS, TIMED_STEPS, standard_bed
from distsim.ranks.world import World
from distsim.simulation.simulation import Simulation

if TYPE_CHECKING:
    from mpi4py import MPI


@dataclass(frozen=True)
class Worker:
    """What each rank computes on."""

    device: str
    threads: int


@dataclass(frozen=True)
class Timing:
    ranks: int
    nodes: int
    spheres: int
    contacts: int  # The mean over the timed steps.
    seconds_per_step: float
    exchange_share: float  # Of the ranks' time, spent sending halos or waiting for them.

    @property
    def sphere_steps_per_second(self) -> float:
        return self.spheres / self.seconds_per_step

    def efficiency(self, alone: Timing) -> float:
        """Each rank's rate, over that of one rank alone."""
        return self.sphere_steps_per_second / (self.ranks * alone.sphere_steps_per_second)


def choose_worker(world: World, device: str, threads: int | None) -> Worker:
    """Collective. Chosen once, as a few ranks would otherwise take the cores of the idle ones."""
    place = world.place_on_node()
    with closing(world.together(lambda: open_device(device, threads, *place))) as opened:
        names, counts = zip(*world.gather((opened.name, opened.threads)), strict=True)
    return Worker("cpu" if "cpu" in names else "gpu", min(counts))


def rank_counts(launched: int) -> list[int]:
    return [*(2**power for power in range((launched - 1).bit_length())), launched]


def measure(world: World, worker: Worker, spheres: int) -> Iterator[Timing]:
    """Collective: `spheres` on one rank, then for each larger count `spheres` in all and `spheres` a rank."""
    for ranks in rank_counts(world.size):
        for total in sorted({spheres, spheres * ranks}):
            yield _on_first_ranks(world, ranks, worker, total)


def _on_first_ranks(world: World, ranks: int, worker: Worker, spheres: int) -> Timing:
    if world.comm is None:
        return _time(None, worker, spheres)
    from mpi4py import MPI

    timing = None
    chosen = world.comm.Split(0 if world.rank < ranks else MPI.UNDEFINED, world.rank)
    if isinstance(chosen, MPI.Intracomm) and world.rank < ranks:
        timing = _time(chosen, worker, spheres)
        chosen.Free()
    finished = world.comm.Ibarrier()
    while not finished.Test():  # A blocking wait spins, and would take cores from the ranks at work.
        time.sleep(0.02)
    shared: Timing = world.comm.bcast(timing)
    return shared


def _time(comm: MPI.Intracomm | None, worker: Worker, spheres: int) -> Timing:
    scene = standard_bed(spheres)
    with closing(Simulation(scene, worker.device, comm, threads=worker.threads)) as simulation:
        world, seconds = simulation.engine.model.world, simulation.engine.model.stopwatch.seconds
        for _ in range(LANDING_STEPS):
            simulation.step()
        nodes = sum(world.gather(world.place_on_node()[0] == 0))
        before, began, contacts = dict(seconds), time.perf_counter(), 0
        for _ in range(TIMED_STEPS):  # Each ends by reading from the device, so nothing is left queued.
            simulation.step()
            contacts += simulation.report.contacts
        spent = [time.perf_counter() - began, seconds["exchange"] - before["exchange"]]
        seconds, exchange = world.stack(np.array(spent)).T
        return Timing(
            ranks=world.size,
            nodes=nodes,
            spheres=simulation.report.bodies,
            contacts=contacts // TIMED_STEPS,
            seconds_per_step=float(seconds.max()) / TIMED_STEPS,
            exchange_share=float(exchange.sum() / seconds.sum()),
        )
