"""How distsim's cost grows with a bed's size and depth, and its sweeps against the memory's speed."""

from __future__ import annotations

import argparse
import math
import time
from statistics import median

import numpy as np
import quality
import with_distsim
from beds import DENSITY, DIAMETER, GRAVITY, Bed
from scaling import TINY_BED, bytes_per_sphere, wide_bed

import distsim
from distsim.bench import LANDING_STEPS, STEP, SWEEPS, standard_bed
from distsim.hard.velocity import VelocitySolver

# The same number of spheres, so that both beds have the same share of the cache.
_DEPTHS = Bed(20, 32, 4.0, smooth=True), Bed(5, 512, 4.0, smooth=True)

# What a sweep must move. A row's ends and geometry are read, and its two impulses read and written. So are a
# body's record and its previous one. Without waves, the record would be again for its contacts.
_ROW_BYTES = 8 + 24 + 2 * 2 * 12
_RECORD_BYTES = 2 * 32


def size(spheres: int) -> None:
    """The small bed runs before and after the large, in case the machine's speed drifts."""
    beds = wide_bed(spheres // 10), wide_bed(spheres), wide_bed(spheres // 10)
    runs = [with_distsim.settle(bed, "cpu") for bed in beds]
    each = [run.seconds / run.details["steps"] for run in runs]
    for bed, run, seconds in zip(beds, runs, each, strict=True):
        share = run.details["stage_seconds"]["collision"] / run.seconds
        print(
            f"{bed.count:,} spheres: {seconds:.3f} s a step, {share:.0%} of it collision; "
            f"{bytes_per_sphere(bed, run, 'cpu'):,.0f} bytes a sphere at the peak"
        )
    print(f"A step takes {2 * each[1] / (each[0] + each[2]):.1f} times as long")


def depth(_: int) -> None:
    work = []
    for bed in _DEPTHS:
        run = with_distsim.settle(bed, "cpu")
        details, measured = run.details, quality.measure(bed, run, None)
        weight = bed.count * DENSITY * math.pi / 6 * DIAMETER**3 * GRAVITY
        work.append(np.array([details["contact_sweeps"], details["stage_seconds"]["solver"]]))
        work[-1] /= details["final_contacts"]
        print(
            f"{2 * quality.mean_height(run) / DIAMETER:.0f} diameters deep: {details['steps']} steps, "
            f"{work[-1][0]:,.0f} sweeps and {1e6 * work[-1][1]:.1f} µs of the solver a contact; overlap "
            f"{measured['final_overlap']:.2%} (peak {measured['peak_overlap']:.2%}), rms speed "
            f"{1e3 * measured['rms_speed']:.2f} mm/s, floor force {details['floor_force'] / weight:.4f} of "
            f"the weight; fails {quality.failures(measured) or 'nothing'}"
        )
    print("The deep bed takes {:.1f} times the sweeps, and {:.1f} times the time".format(*work[1] / work[0]))


def bandwidth(spheres: int) -> None:
    """Sweeps of a landed bed take turns with a sum of arrays of about its size, in place."""
    spheres //= 2  # Still many times any cache.
    simulation = distsim.Simulation(standard_bed(spheres), "cpu", threads=1)
    for _ in range(LANDING_STEPS):
        simulation.step()
    engine, rows = simulation.engine, simulation.engine.contacts.count
    solver = VelocitySolver(engine.model, engine)
    solver.solve(STEP, 0.0)
    total, term = np.ones((2, 40 * spheres), np.float32)
    rounds = []
    for _ in range(5):
        began = time.perf_counter()
        for _ in range(10):
            total += term
        memory = 10 * 3 * total.nbytes / (time.perf_counter() - began)
        began = time.perf_counter()
        solver._sweeps.run(0, SWEEPS, 0.8, 1 / STEP, 1.0, rows)
        sweep = (time.perf_counter() - began) / SWEEPS
        moved = (rows * _ROW_BYTES + 2 * spheres * _RECORD_BYTES) / sweep
        unblocked = moved + spheres * _RECORD_BYTES / sweep
        rounds.append((1e9 * sweep / rows, moved / 1e9, memory / 1e9, moved / memory, unblocked / memory))
    figures = map(median, zip(*rounds, strict=True))
    report = "A sweep takes {:.1f} ns a contact: {:.1f} of the memory's {:.1f} GB/s, or {:.0%}."
    print((report + " Without waves it would need {:.0%} to be as fast.").format(*figures))


PARTS = {"size": size, "depth": depth, "bandwidth": bandwidth}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS), help="default: all")
    parser.add_argument("--spheres", type=int, default=1_000_000, help="of the large bed (default: 1000000)")
    options = parser.parse_args()
    with_distsim.settle(TINY_BED, "cpu")  # Compile the kernels before anything is measured.
    for part in options.parts:
        PARTS[part](options.spheres)
