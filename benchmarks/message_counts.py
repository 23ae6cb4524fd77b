"""Count the messages of the standard bed on the ranks that were launched, and print them as JSON."""

from __future__ import annotations

import json
import sys

from mpi4py import MPI
from pages import ROOT

sys.path.insert(0, str(ROOT / "tests"))

from emulation.costs import Bed, count_steps
from emulation.messages import CountingComm

from distsim.backend.cpu import CpuDevice
from distsim.bench import DIAMETER, levels_and_side
from distsim.contacts.rows import INNER
from distsim.ranks.world import World

_STEPS = 5


def on_cpus(bed: Bed) -> dict[str, float]:
    comm = CountingComm(MPI.COMM_WORLD)
    engine = bed.warm_engine(CpuDevice(1), World(comm))
    comm.counts.clear()
    for _ in range(_STEPS):
        engine.step()
    rows = engine.contacts.graph.rows
    inner = rows.schedules[INNER]
    inner_rows = rows.counts[inner.first : inner.first + inner.blocks * inner.colours].sum()
    return {name: count / _STEPS for name, count in comm.counts.items()} | {
        "neighbours": 2 - (comm.rank == 0) - (comm.rank == comm.size - 1),
        "layer": engine.detection.envelopes.thickness / DIAMETER,
        # Spheres in a slice of the bed that is one diameter thick. The lattice's spacing is 1.1.
        "slice": bed.spheres / (1.1 * levels_and_side(bed.spheres)[1]),
        "seam_share": 1 - MPI.COMM_WORLD.allreduce(int(inner_rows)) / engine.contacts.count,
    }


def on_emulated_gpus(bed: Bed) -> dict[str, float]:
    costs = count_steps(bed, 2, MPI.COMM_WORLD, cuda_aware_mpi=True)
    return {name: costs.each(name) for name in costs.counts}


if __name__ == "__main__":
    count = {"cpu": on_cpus, "gpu": on_emulated_gpus}[sys.argv[1]]
    of_ranks = MPI.COMM_WORLD.gather(count(Bed(int(sys.argv[2]), MPI.COMM_SELF)))
    if of_ranks:
        print(json.dumps(of_ranks[1]))  # With two neighbours, if any rank has.
