"""How evenly the ranks share the work, and how much memory each needs. Nothing is timed.

mpiexec -n 4 python benchmarks/balance_and_memory.py balance SCENE [--set KEY=VALUE]...
mpiexec -n 4 python benchmarks/balance_and_memory.py memory fill|file|resume [--spheres N] [--folder DIR]

`file` and `resume` read what an earlier `fill`, on any number of ranks, left in the folder.
"""

from __future__ import annotations

import argparse
import resource
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

import distsim
from distsim.domain.slabs import CONTACTS_PER_BODY, TAG_LAYER
from distsim.ranks.launcher import open_world

TARGET = 1.15


def work_by_layer(simulation: distsim.Simulation) -> NDArray[np.float64]:
    """Rows of (layer, work) on this rank, from every body and contact, where the engine takes samples."""
    graph, download = simulation.engine.contacts.graph, simulation._device.download
    layer = download(graph.slots.tag)[: graph.slots.first_proxy, TAG_LAYER]
    ends = download(graph.rows.pair_ends).transpose(0, 2, 1).reshape(-1, 2)
    ends = ends[download(graph.rows.row_of_pair) > 0]
    # A contact belongs to the lower of its bodies' layers; a wall has none.
    of_contacts = layer[np.where(ends < len(layer), ends, ends[:, ::-1])].min(axis=1)
    of_bodies = layer[graph.bodies.wide : graph.bodies.count]
    layers, index = np.unique(np.concatenate([of_bodies, of_contacts]), return_inverse=True)
    work = np.bincount(index, np.repeat([CONTACTS_PER_BODY, 1], [len(of_bodies), len(of_contacts)]))
    return np.column_stack([layers, work])


def lightest_possible(work: NDArray[np.float64], parts: int) -> float:
    """The heaviest part under the best of all cuts, by dynamic programming."""
    best = total = np.append(0, np.cumsum(work))
    for _ in range(parts - 1):
        best = np.maximum(best[:, None], np.abs(total - total[:, None])).min(axis=0)
    return float(best[-1])


def balance(options: argparse.Namespace) -> None:
    simulation = distsim.Simulation(distsim.load_scene(options.scene, options.set), "cpu", threads=1)
    world, steps = simulation._world, []

    def count(simulation: distsim.Simulation) -> None:
        shares = world.gather(work_by_layer(simulation))
        if len(every := np.concatenate(shares)):
            work = np.bincount(np.unique(every[:, 0], return_inverse=True)[1], every[:, 1])
            heaviest = max(share[:, 1].sum() for share in shares)
            steps.append((heaviest, lightest_possible(work, world.size), work.sum() / world.size, len(work)))

    simulation.run(progress=count)
    heaviest, best, mean, layers = np.array(steps).T
    allowed = best <= TARGET * mean
    if world.rank == 0:
        print(
            f"{options.scene} on {world.size} ranks, along {'xyz'[simulation.engine.model.scales.axis]}: "
            f"{len(steps)} steps, {layers.min():.0f} to {layers.max():.0f} layers\n"
            f"  heaviest rank over the mean: {heaviest.sum() / mean.sum():.3f} over the run "
            f"({best.sum() / mean.sum():.3f} under the best cuts), {heaviest[-1] / mean[-1]:.3f} at the end\n"
            f"  the layers allow {TARGET} in {allowed.sum()} steps: it is passed in "
            f"{(heaviest > TARGET * mean)[allowed].sum()} of them, and the worst is "
            f"{(heaviest / mean)[allowed].max(initial=1):.3f}"
        )


def memory(options: argparse.Namespace) -> None:
    world, filled = open_world(), Path(options.folder, "fill").absolute()
    side = 0.06 * (options.spheres * np.pi / 6 / 0.3) ** (1 / 3)  # The spheres fill 30% of a cube.
    region = {"shape": "box", "min": [0, 0, 0], "max": [side] * 3}
    particles = {"count": options.spheres, "diameter": 0.06, "region": region}
    if options.start == "file":
        particles = {"file": options.file or filled / "snapshots" / "000000.vtkhdf"}
    scene = distsim.Scene(
        time={"end": 1},
        materials={"graphite": {"density": 1750, "friction": 0.3}},
        walls=[{"shape": "plane", "point": [0, 0, 0], "normal": [0, 0, 1]}],
        particles=[particles],
    )

    def peak() -> str:
        return f"{max(world.gather(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)) * 1024 / 1e6:.0f} MB"

    output = None if options.start == "file" else filled
    simulation = distsim.Simulation(scene, "cpu", output=output, threads=1, overwrite=options.start == "fill")
    assert simulation.resumed == (options.start == "resume"), "run `memory fill` first"
    started, last = peak(), simulation.steps + 2
    simulation.run(stop=lambda now: now.steps == last)
    stepped = peak()
    if world.rank == 0:
        print(f"{options.start} on {world.size} ranks: peak {started} at start-up, {stepped} after two steps")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    commands = parser.add_subparsers(required=True)
    command = commands.add_parser("balance")
    command.add_argument("scene")
    command.add_argument("--set", action="append", default=[], help="as for distsim run")
    command.set_defaults(measure=balance)
    command = commands.add_parser("memory")
    command.add_argument("start", choices=("fill", "file", "resume"))
    command.add_argument("--spheres", type=int, default=1_000_000)
    command.add_argument("--folder", default="runs/memory")
    command.add_argument("--file", help="a particle file to read in place of the fill's first snapshot")
    command.set_defaults(measure=memory)
    options = parser.parse_args()
    options.measure(options)


if __name__ == "__main__":
    main()
