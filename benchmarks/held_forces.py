"""The cost of `Simulation.set_forces` on every sphere, as ratios of processor time within one run."""

import argparse
import time

import numpy as np

import distsim

DIAMETER, STEPS_IN_TURN = 0.06, 10


def bed(count, periodic):
    """A loose fill about twice as tall as it is wide."""
    width = 1.1 * DIAMETER * round((count / 2) ** (1 / 3))
    top = [width, width, count * np.pi / 6 * DIAMETER**3 / 0.4 / width**2]
    sides = [([0, 0, 0], [1, 0, 0]), ([0, 0, 0], [0, 1, 0]), (top, [-1, 0, 0]), (top, [0, -1, 0])]
    planes = [([0, 0, 0], [0, 0, 1]), *([] if periodic else sides)]
    region = {"shape": "box", "min": [0, 0, 0], "max": top}
    return distsim.Scene(
        time={"end": 100},
        materials={"graphite": {"density": 1730, "friction": 0.3}},
        domain={"periodic": {"x": [0, width], "y": [0, width]} if periodic else {}},
        walls=[{"shape": "plane", "point": point, "normal": normal} for point, normal in planes],
        particles=[{"count": count, "diameter": DIAMETER, "region": region}],
    )


def compare(count, periodic, steps):
    """Seconds without forces, with forces set once, and with forces set before every step."""
    runs = [distsim.Simulation(bed(count, periodic), device="cpu", threads=1) for _ in range(3)]
    ids, seconds = runs[0].frame().id, np.zeros(3)
    force = np.random.default_rng(0).normal(size=(count, 3)) * 1e-3  # Too weak to change the solver's work.
    for run in runs[1:]:
        run.set_forces(ids, force)
    for run in runs:
        run.step()  # Kernels load at first use.
    for _ in range(steps // STEPS_IN_TURN):
        for which, run in enumerate(runs):
            began = time.process_time()
            for _ in range(STEPS_IN_TURN):
                if which == 2:
                    run.set_forces(ids, force)
                run.step()
            seconds[which] += time.process_time() - began
    return seconds


if __name__ == "__main__":
    argparse.ArgumentParser(description=__doc__).parse_args()
    print("spheres  periodic  ms a step  set once  set each step")
    for count, steps in ((1000, 600), (100_000, 40)):
        for periodic in (False, True):
            plain, held, renewed = compare(count, periodic, steps)
            ratios = f"{held / plain:8.2f}  {renewed / plain:13.2f}"
            print(f"{count:7,}  {periodic!s:>8}  {1e3 * plain / steps:9.2f}  {ratios}")
