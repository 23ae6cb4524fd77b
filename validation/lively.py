"""Pours, a shaken bed and gases, in which collisions decide the answer."""

from __future__ import annotations

import math

import numpy as np

from distsim.analysis import Box, Run, porosity
from validation.parts import FLOOR, PEBBLE, UNTIL_SETTLED, WEIGHTLESS, Part, periodic
from validation.study import Finding, Result, Study, log, near, within

_GRAPHITE = {"grain": (10e9, 0.3)}


def pour(study: Study) -> Result:
    return _poured(study, 0.5, 2.0, 0.405)


def bouncy_pour(study: Study) -> Result:
    return _poured(study, 0.9, 2.5, 0.394)


def _poured(study: Study, restitution: float, end: float, stiff_limit: float) -> Result:
    """The porosity from three diameters above the floor to three below the surface."""
    shape, values = (5, 5, 18) if study.small else (9, 9, 36), []
    for seed in _seeds(study):
        name = f"pour-{restitution}-{seed}"
        scene = _cloud(study, name, seed, shape, 1.3, 0.3, {"friction": 0.3, "restitution": restitution})
        bed = study.run(name, scene | {"time": UNTIL_SETTLED | {"end": end}}, _GRAPHITE)[-1]
        heights = (3 * PEBBLE, 2 * bed.position[:, 2].mean() - 3 * PEBBLE)
        values.append(porosity(bed, Box(*scene["domain"]["periodic"].values(), heights)).porosity)
    accept = within(stiff_limit, 0.003)
    return Result([Finding("Porosity", f"{stiff_limit}", np.mean(values), accept, 4, main=True)])


def shaken_bed(study: Study) -> Result:
    shape, end, heights = (5, 5, 12) if study.small else (9, 9, 12), 1.5 if study.small else 3.0, []
    for seed in _seeds(study):
        name = f"shaken-{seed}"
        scene = _cloud(study, name, seed, shape, 1.2, 0.3, {"friction": 0.3, "restitution": 0.9}) | {
            "time": {"end": end},
            "walls": [FLOOR | {"oscillation": {"amplitude": [0, 0, 0.02], "frequency": 8}}],
            "output": {"every": 0.02, "fields": []},
        }
        heights += [
            frame.position[:, 2].mean() for frame in study.run(name, scene, _GRAPHITE).between(1, end)
        ]
    return Result([near("Mean height, m", 0.243, np.mean(heights), 0.02, main=True)])


def dense_gas(study: Study) -> Result:
    shape, kept = (6 if study.small else 12,) * 3, []
    for seed in _seeds(study):
        name = f"dense-gas-{seed}"
        scene = _gas(study, name, seed, shape, 1.12, 1.0, 0.95) | {"time": {"end": 0.2}}
        kept.append(_energy(study.run(name, scene, _GRAPHITE))[-1])
    return Result([near("Energy kept", 0.279, np.mean(kept), 0.05, main=True)])


def elastic_gas(study: Study) -> Result:
    scene = _gas(study, "elastic-gas", 1, (5, 5, 5), 1.1, 1.0, 1) | {"time": {"end": 1}}
    return Result([near("Energy kept", 1, _energy(study.run("elastic-gas", scene))[-1], 0.02, main=True)])


def dilute_gas(study: Study) -> Result:
    scene = _gas(study, "dilute-gas", 1, (5, 5, 5), 4, 0.87, 0.98, 0.01)
    energy = _energy(study.run("dilute-gas", scene | {"time": {"end": 0.5 if study.small else 3}}))
    rise = max((energy[1:] / energy[:-1]).max() - 1, 0)
    return Result(
        [
            Finding("Energy kept", "under 1", energy[-1], (0, 1)),
            Finding("Largest gain in a step, %", "0", 100 * rise, (0, 0.001)),  # Single precision's rounding.
        ]
    )


def haff(study: Study) -> Result:
    """The energy falls as 1/(1 + t/τ)². The fit leaves out the first collisions, which undo the lattice."""
    side, diameter, solid, restitution = 6 if study.small else 10, 0.001, 0.1, 0.9
    pitch = (math.pi / 6 / solid) ** (1 / 3)
    scene = _gas(study, "haff", 1, (side,) * 3, pitch, 0.1, restitution, diameter)
    run = study.run("haff", scene | {"time": {"end": 0.2}, "output": {"every": 0.02}}, {"grain": (1e8, 0.3)})
    variance = np.array([np.mean(frame.velocity**2) for frame in run])
    crowding = (1 - solid / 2) / (1 - solid) ** 3
    collisions = 4 / (pitch**3 * diameter) * crowding * math.sqrt(math.pi * variance[0])
    ours = 1 / np.polyfit(run.times[1:], np.sqrt(variance[0] / variance[1:]), 1)[0]
    right = 6 / ((1 - restitution**2) * collisions)
    return Result([near("Cooling time, s", right, ours, 0.05, main=study.hertz)])


def _seeds(study: Study) -> tuple[int, ...]:
    return (1,) if study.small else (1, 2, 3)


def _energy(run: Run) -> np.ndarray:
    """At the start and after each step, over that at the start."""
    start = run[0].mass @ np.sum(run[0].velocity ** 2, axis=1) / 2
    return np.append(1, log(run, "kinetic_energy") / start)


def _cloud(
    study: Study,
    name: str,
    seed: int,
    shape: tuple[int, ...],
    pitch: float,
    speed: float,
    contact: Part,
    diameter: float = PEBBLE,
) -> Part:
    """A jittered cubic lattice over a floor. `speed` is the deviation along each axis, about a mean of 0."""
    random = np.random.default_rng(seed)
    cells = np.argwhere(np.ones(shape))
    centres = pitch * (cells + 0.5) + 0.49 * (pitch - 1) * random.uniform(-1, 1, cells.shape)
    velocities = speed * random.standard_normal(cells.shape)
    return {
        "domain": periodic(shape[0] * pitch * diameter, "xy"),
        "materials": {"grain": {"density": 1750, **contact}},
        "walls": [FLOOR],
        "particles": [study.particles(name, diameter * centres, diameter, velocities - velocities.mean(0))],
    }


def _gas(
    study: Study,
    name: str,
    seed: int,
    shape: tuple[int, ...],
    pitch: float,
    speed: float,
    restitution: float,
    diameter: float = PEBBLE,
) -> Part:
    cloud = _cloud(
        study, name, seed, shape, pitch, speed, {"friction": 0, "restitution": restitution}, diameter
    )
    return cloud | WEIGHTLESS | {"walls": [], "domain": periodic(shape[0] * pitch * diameter, "xyz")}
