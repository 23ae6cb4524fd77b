"""A periodic slice of Alizadeh's drum."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from distsim.analysis import Frame, surface_angle
from validation.parts import UNTIL_SETTLED, Part
from validation.study import Curve, Finding, Result, Study, within

_RADIUS = 0.12
_SPEED = 11.6 * math.tau / 60
_ANGLE = 27.0
_SHELLS = {"smooth shell": 0.0, "rough shell": 0.35}  # Rolling friction. The rough one's is its friction.


class Flow(NamedTuple):
    angle: float  # degrees
    carried: float  # The outer beads' speed over the drum's.
    distance: np.ndarray
    speed: np.ndarray


def alizadeh(study: Study) -> Result:
    bed = study.prepare("drum-bed", pour(study.small))
    findings, curves = [], []
    for shell, rolling_friction in _SHELLS.items():
        scene = turning(study.small, rolling_friction) | {"particles": [{"file": str(bed.folder)}]}
        name = f"drum-{shell.split()[0]}"
        flow = steady_flow(study.run(name, scene))
        angle = study.beside_lammps(f"{_ANGLE:g}", name, "angle", 1)
        carried = study.beside_lammps("about 1", name, "carried", 2)
        findings += [
            Finding(f"Surface angle, degrees, {shell}", angle, flow.angle, within(_ANGLE, 3), 1, main=True),
            Finding(f"Speed of the outer beads over the drum's, {shell}", carried, flow.carried, None, 2),
        ]
        curves.append(Curve.of(shell.capitalize(), 1000 * flow.distance, flow.speed))
    curves.insert(
        0, Curve.of("Turning with the drum", (60, 120), (0.06 * _SPEED, 0.12 * _SPEED), published=True)
    )
    if (theirs := study.measured_curve("alizadeh2013_drum_depth_velocity.dat")) is not None:
        curves.append(Curve.of("Measured", -1000 * theirs[1], theirs[0], published=True, points=True))
    return Result(findings, ("Distance from the axis, mm", "Speed up the slope, m/s"), curves)


def pour(small: bool) -> Part:
    """The small case has the same drum and filling, with beads of twice the size."""
    diameter = 0.006 if small else 0.003
    length = 4 * diameter
    count = round(226_080 * (length / 0.36) * (0.003 / diameter) ** 3)
    drum = {"shape": "cylinder", "base": [0, 0, 0], "axis": [0, 1, 0], "radius": _RADIUS, "height": length}
    glass = {"density": 2500, "friction": 0.3, "restitution": 0.97}
    return {
        "time": UNTIL_SETTLED | {"end": 0.5},
        "domain": {"periodic": {"y": [0, length]}},
        "materials": {"glass": glass, "shell": glass},
        "pairs": [{"materials": ["glass", "shell"], "friction": 0.35, "restitution": 0.85}],
        "walls": [drum | {"material": "shell"}],
        "particles": [{"count": count, "diameter": diameter, "material": "glass", "region": drum}],
    }


def turning(small: bool, rolling_friction: float = 0.0) -> Part:
    still = pour(small)
    return still | {
        "time": {"end": 2.5 if small else 4.0},
        "pairs": [still["pairs"][0] | {"rolling_friction": rolling_friction}],
        "walls": [still["walls"][0] | {"angular_velocity": [0, _SPEED, 0]}],
        "output": {"every": 0.05},
    }


def steady_flow(frames: Iterable[Frame]) -> Flow:
    """Over the second half of the run, and not before 1.5 s."""
    frames = list(frames)
    steady = [frame for frame in frames if frame.time > max(frames[-1].time / 2, 1.5) - 1e-6]
    angle = float(np.mean([surface_angle(frame, shape="plane").angle for frame in steady]))
    distance, speed = _profile(steady, math.radians(angle), 2 * steady[0].radius[0])
    outer = distance > 0.85 * _RADIUS
    return Flow(angle, speed[outer].sum() / (_SPEED * distance[outer].sum()), distance, speed)


def _profile(frames: list[Frame], angle: float, diameter: float) -> tuple[np.ndarray, np.ndarray]:
    """Along the radius that is square to the surface. The drum lifts the bed towards −x."""
    uphill = np.array([-math.cos(angle), 0, math.sin(angle)])
    down = np.array([-math.sin(angle), 0, -math.cos(angle)])
    position = np.vstack([frame.position for frame in frames])
    velocity = np.vstack([frame.velocity for frame in frames])
    near = np.abs(position @ uphill) < 2 * diameter
    distance, edges = position[near] @ down, np.arange(0, _RADIUS + diameter / 2, diameter)
    seen = np.histogram(distance, edges)[0]
    total = np.histogram(distance, edges, weights=velocity[near] @ uphill)[0]
    filled = seen > seen.max() / 10
    return (edges[:-1] + diameter / 2)[filled], total[filled] / seen[filled]
