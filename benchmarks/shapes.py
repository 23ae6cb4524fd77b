"""The cost of shapes, in processor time: deep against shallow, a rod or lid on spheres, and rings."""

from __future__ import annotations

import argparse
import math
import time
from collections.abc import Sequence
from typing import Any
from unittest.mock import patch

import numpy as np
from beds import DENSITY, DIAMETER, FRICTION, GRAVITY, Bed

import distsim
from distsim.analysis import Cylinder, porosity
from distsim.bench import levels_and_side
from distsim.stages.wall_loads import SumWallLoads

_THICKNESS, _LENGTH = 0.05, 0.07  # m
_ALONG_X = [1, 0, 1, 0]
GRAINS = {
    "capsule": {"shape": "capsule", "radius": _THICKNESS / 2, "height": _LENGTH - _THICKNESS},
    "ellipsoid": {"shape": "ellipsoid", "radii": [_THICKNESS / 2, _THICKNESS / 2, _LENGTH / 2]},
    "cylinder": {"shape": "cylinder", "radius": _THICKNESS / 2, "height": _LENGTH},
}
_GRAIN_MASS = 0.2  # kg
_LATTICES = (8, 12, 30), (2, 3, 480)  # The same number of grains.
_END = 4.0  # s
_LARGE = "rod", "lid"
_TURNS = 30
_RING, _TUBE = 0.025, 0.2  # m: a ring's diameter and height, and the tube's diameter.


def _box(far: Sequence[float], sides: str, end: float, **keys: Any) -> distsim.Scene:
    planes = [([0, 0, 0], [0, 0, 1], "graphite")]
    for normal in np.eye(3)[:2]:
        planes += [([0, 0, 0], normal.tolist(), sides), ([*far, 0], (-normal).tolist(), sides)]
    materials = {"graphite": FRICTION, "smooth": 0.0}
    return distsim.Scene(
        time={"end": end},
        materials={name: {"density": DENSITY, "friction": friction} for name, friction in materials.items()},
        walls=[{"shape": "plane", "point": p, "normal": n, "material": m} for p, n, m in planes],
        **keys,
    )


def bed_of_grains(grain: str, counts: Sequence[int]) -> distsim.Scene:
    """They fall from a lattice between frictionless sides."""
    pitch, random = 1.1 * np.array([_LENGTH, _THICKNESS, _THICKNESS]), np.random.default_rng(1)
    body = GRAINS[grain] | {"orientation": _ALONG_X, "mass": _GRAIN_MASS, "material": "graphite"}
    bodies = [
        body
        | {
            "position": ((np.array(site) + 0.5 + random.uniform(-0.04, 0.04, 3)) * pitch).tolist(),
            "velocity": random.uniform(-0.5, 0.5, 3).tolist(),
            "angular_velocity": random.uniform(-15, 15, 3).tolist(),
        }
        for site in np.ndindex(*counts)
    ]
    return _box((pitch * counts)[:2].tolist(), "smooth", _END, bodies=bodies)


def bed_of_spheres(spheres: int, shape: str | None) -> distsim.Scene:
    """They fall from a lattice, and a rod or a lid on to them."""
    levels, side = levels_and_side(spheres)
    bed = Bed(side, levels, 1.5)
    width, top = 1.001 * bed.width, bed.ceiling - 1 + DIAMETER / 2
    fill = {"count": spheres, "diameter": DIAMETER, "lattice": "sc", "spacing": bed.width / side}
    fill |= {"jitter": 0.045 * DIAMETER, "material": "graphite"}
    fill["region"] = {"shape": "box", "min": [0, 0, 0], "max": [width, width, top]}
    rod = {"shape": "capsule", "radius": DIAMETER, "height": 8 * DIAMETER, "orientation": _ALONG_X}
    lid = {"shape": "box", "size": [width - DIAMETER / 2, width - DIAMETER / 2, DIAMETER]}
    place = {"position": [width / 2, width / 2, top + 2 * DIAMETER], "material": "graphite"}
    bodies = [{"rod": rod, "lid": lid}[shape] | place] if shape else []
    return _box([width, width], "graphite", bed.end, particles=[fill], bodies=bodies)


def poured_tube(wall: float | None, count: int, end: float = 2.5) -> distsim.Scene:
    """Raschig rings with walls of that thickness, or else solid cylinders, dropped into a tube."""
    body = {"shape": "cylinder", "radius": _RING / 2, "height": _RING}
    body |= {"shape": "ring", "inner_radius": _RING / 2 - wall} if wall else {}
    tube = {"shape": "cylinder", "base": [0, 0, 0], "radius": _TUBE / 2, "height": 1}
    region = tube | {"base": [0, 0, 0.55], "height": 0.15}
    return distsim.Scene(
        time={"end": end},
        materials={"ceramic": {"density": 2400, "friction": FRICTION}},
        walls=[{"shape": "plane", "point": [0, 0, 0], "normal": [0, 0, 1]}, tube],
        inlets=[{"region": region, "body": body, "count": count, "rate": 500, "velocity": [0, 0, -1]}],
    )


def _rms_speed(simulation: distsim.Simulation) -> float:
    return math.sqrt((simulation.frame().velocity ** 2).sum(axis=1).mean())


def depth(options: argparse.Namespace) -> None:
    work = []
    for counts in _LATTICES:
        simulation = distsim.Simulation(bed_of_grains(options.grain, counts), "cpu", threads=1)
        engine, loads = simulation.engine, simulation.engine.stage(SumWallLoads)
        simulation.run(until=_END - 0.1)
        loads.take(False)
        began = simulation.time
        simulation.run()
        floor = -loads.take(False)[0, 2] / (simulation.time - began)
        report, height = simulation.report, 2 * simulation.frame().position[:, 2].mean()
        solver = engine.model.stopwatch.seconds["solver"]
        work.append(np.array([engine.memory.contact_sweeps, solver]) / report.contacts)
        print(
            f"{height / _THICKNESS:.0f} thicknesses deep: {report.step} steps, {work[-1][0]:,.0f} sweeps and "
            f"{1e6 * work[-1][1]:.1f} µs of the solver a contact; overlap "
            f"{report.max_overlap / _THICKNESS:.2%}, rms speed {1e3 * _rms_speed(simulation):.2f} mm/s, "
            f"floor force {floor / (report.bodies * _GRAIN_MASS * GRAVITY):.4f} of the weight"
        )
    print("The deep bed takes {:.1f} times the sweeps, and {:.1f} times the time".format(*work[1] / work[0]))


def rod(options: argparse.Namespace) -> None:
    """The runs take turns, so that the machine's changes of speed fall on all alike."""
    shapes = None, *options.shapes
    runs = [distsim.Simulation(bed_of_spheres(options.spheres, shape), "cpu", threads=1) for shape in shapes]
    spent = np.zeros(len(runs))
    for until in np.linspace(0, runs[0].scene.time.end, _TURNS + 1)[1:]:
        for k, simulation in enumerate(runs):
            began = time.process_time()
            simulation.run(until)
            spent[k] += time.process_time() - began
    for shape, simulation, own in zip(shapes, runs, spent, strict=True):
        engine, report = simulation.engine, simulation.report
        seconds = engine.model.stopwatch.seconds
        print(
            f"{f'With the {shape}' if shape else 'Alone'}: {own:.2f} s, of which the solver "
            f"{seconds['solver']:.2f} and collision {seconds['collision']:.2f}; {report.step} steps, "
            f"{engine.memory.contact_sweeps / report.contacts:,.0f} sweeps a contact; overlap "
            f"{report.max_overlap / DIAMETER:.2%}, rms speed {1e3 * _rms_speed(simulation):.2f} mm/s"
        )
    for shape, own in zip(options.shapes, spent[1:], strict=True):
        print(f"The {shape} makes the run {own / spent[0]:.2f} times as long")


def rings(options: argparse.Namespace) -> None:
    """Makers list steel rings of 25 mm at a porosity of 0.95 and 50,000 a m³, which is a wall of 0.5 mm."""
    spent = []
    for wall in (None, *(1e-3 * millimetres for millimetres in options.walls)):
        simulation = distsim.Simulation(poured_tube(wall, 700), "cpu", threads=1)
        began = time.process_time()
        simulation.run()
        spent.append(time.process_time() - began)
        frame, report, seconds = (
            simulation.frame(),
            simulation.report,
            simulation.engine.model.stopwatch.seconds,
        )
        heights = 2 * _RING, 2 * frame.position[:, 2].mean() - 2 * _RING
        voids = porosity(frame, Cylinder(radius=_TUBE / 2, z=heights)).porosity
        solid = 1 - (1 - 2 * wall / _RING) ** 2 if wall else 1
        print(
            f"{f'Rings with walls of {1e3 * wall:g} mm' if wall else 'Cylinders'}: {spent[-1]:.2f} s, or "
            f"{spent[-1] / spent[0]:.2f} times the cylinders; the solver {seconds['solver']:.2f} s and "
            f"collision {seconds['collision']:.2f} s; {report.step} steps; porosity {voids:.3f}, with "
            f"{(1 - voids) / (solid * math.pi / 4 * _RING**3):,.0f} in a m³; overlap "
            f"{1e6 * report.max_overlap:.0f} µm, rms speed {1e3 * _rms_speed(simulation):.2f} mm/s"
        )


PARTS = {"depth": depth, "rod": rod, "rings": rings}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS), help="default: all")
    parser.add_argument("--grain", choices=GRAINS, default="capsule", help="(default: capsule)")
    parser.add_argument("--spheres", type=int, default=100_000, help="under the rod (default: 100000)")
    parser.add_argument("--shapes", nargs="+", choices=_LARGE, default=_LARGE, help="default: both")
    parser.add_argument("--walls", type=float, nargs="+", default=[3, 0.5], help="of the rings, mm")
    arguments = parser.parse_args()
    beds = [bed_of_spheres(1000, shape) for shape in (None, *_LARGE)]
    for tiny in (*beds, bed_of_grains("capsule", (1, 1, 99))):
        distsim.Simulation(tiny, "cpu", threads=1).run(until=1)  # Compiles the kernels.
    distsim.Simulation(poured_tube(None, 9, 0.5), "cpu", threads=1).run()
    with patch("distsim.ranks.stopwatch.perf_counter", time.process_time):
        for part in arguments.parts:
            PARTS[part](arguments)
