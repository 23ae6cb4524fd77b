"""`distsim bench`: how fast is this machine, and how well does it scale?"""

from __future__ import annotations

import json
import sys
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated, Any

import typer

from distsim.cli.options import Device, DeviceChoice, Json, Threads
from distsim.cli.reporting import counted
from distsim.errors import InputError

if TYPE_CHECKING:
    from distsim.bench.timing import Timing, Worker

_STANDARD_SPHERES = {"cpu": 100_000, "gpu": 1_000_000}
_FEWEST_SPHERES = 100
_HEADING = "ranks  nodes        spheres  ms a step  sphere-steps/s  efficiency  exchange"


def bench(
    device: DeviceChoice = Device.AUTO,
    threads: Threads = None,
    spheres: Annotated[
        int | None,
        typer.Option(
            metavar="N",
            help="The bed's size: in all for strong scaling, and for each rank for weak.",
            show_default="100000 on CPUs, 1000000 on GPUs",
        ),
    ] = None,
    as_json: Json = False,
) -> None:
    """Time a standard bed. For tables of strong and weak scaling: mpiexec -n 8 distsim bench."""
    from distsim.bench.bed import most_spheres
    from distsim.bench.timing import choose_worker, measure
    from distsim.ranks.launcher import failing_together, open_world

    world = open_world()
    with failing_together(world):
        worker = choose_worker(world, device.value, threads)
        spheres = _STANDARD_SPHERES[worker.device] if spheres is None else spheres
        most = most_spheres(world.size)
        if not _FEWEST_SPHERES <= spheres <= most:
            raise InputError(f"--spheres {spheres}: give from {_FEWEST_SPHERES} to {most:,}.")
        if world.rank == 0:
            print(f"Timing {spheres:,} spheres on {_each_rank(asdict(worker))}", file=sys.stderr, flush=True)
        timings = []
        for timing in measure(world, worker, spheres):
            timings.append(timing)
            if world.rank == 0 and world.size > 1:  # A job that runs out of time keeps these lines.
                progress = f"{timing.spheres:,} spheres, {timing.ranks} of {world.size} ranks"
                print(
                    f"{progress}: {1e3 * timing.seconds_per_step:.4g} ms a step", file=sys.stderr, flush=True
                )
    if world.rank == 0:
        result = _result(worker, timings)
        print(json.dumps(result) if as_json else _describe(result), flush=True)


def _result(worker: Worker, timings: list[Timing]) -> dict[str, Any]:
    from importlib.metadata import version

    from distsim.bench import bed

    alone = timings[0]
    rows: list[dict[str, Any]] = [
        asdict(timing)
        | {"sphere_steps_per_second": timing.sphere_steps_per_second, "efficiency": timing.efficiency(alone)}
        for timing in timings
    ]
    return {
        "format_version": bed.VERSION,
        "distsim": version("distsim"),
        **asdict(worker),
        "sweeps": bed.SWEEPS,
        "steps": bed.TIMED_STEPS,
        "sphere_steps_per_second": alone.sphere_steps_per_second,
        "strong": [row for row in rows if row["spheres"] == alone.spheres],
        "weak": [row for row in rows if row["spheres"] == alone.spheres * row["ranks"]],
    }


def _describe(result: dict[str, Any]) -> str:
    alone = result["strong"][0]
    lines = [
        f"Benchmark {result['format_version']} of distsim {result['distsim']}: {alone['spheres']:,} spheres, "
        f"{alone['contacts']:,} contacts, {result['sweeps']} sweeps a step.",
        f"One rank on {_each_rank(result)}: {alone['sphere_steps_per_second']:,.0f} sphere-steps a second, "
        f"{1e3 * alone['seconds_per_step']:.4g} ms a step.",
    ]
    if len(result["strong"]) == 1:
        return "\n".join(
            [*lines, "For scaling tables, start it on several ranks: mpiexec -n 4 distsim bench"]
        )
    for kind in ("strong", "weak"):
        lines += ["", f"{kind.capitalize()} scaling", _HEADING, *map(_line, result[kind])]
    return "\n".join(lines)


def _line(row: dict[str, Any]) -> str:
    return (
        f"{row['ranks']:5}{row['nodes']:7}{row['spheres']:15,}{1e3 * row['seconds_per_step']:11.2f}"
        f"{row['sphere_steps_per_second']:16,.0f}{row['efficiency']:12.0%}{row['exchange_share']:10.0%}"
    )


def _each_rank(worker: dict[str, Any]) -> str:
    return "a GPU" if worker["device"] == "gpu" else counted(worker["threads"], "CPU thread")
