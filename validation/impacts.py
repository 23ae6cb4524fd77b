"""Impacts of a few frictionless balls, whose answers are formulas."""

from __future__ import annotations

import math

import numpy as np

from validation.parts import FLOOR, GRAVITY, WEIGHTLESS, Part
from validation.study import Finding, Result, Study, near

_RADIUS = 0.005
_DIAMETER = 2 * _RADIUS
_DENSITY = 2500
_PHASES = np.linspace(0, 1, 16, endpoint=False)  # Copies of an impact meet at different times in a step.
_COHESION_RANGE = 0.005  # diameters


def glance(study: Study) -> Result:
    """A ball hits a fixed one, 0.9 diameters off centre."""
    restitution, offset, speed = 0.9, 0.9, 2.5
    bodies = [_ball([-0.02, offset * _DIAMETER, 0], [speed, 0, 0]), _ball([0, 0, 0]) | {"fixed": True}]
    kept = _speeds(study, "glance", _scene(0.02, restitution, bodies))[0] ** 2 / speed**2
    return Result([near("Energy kept", 1 - (1 - restitution**2) * (1 - offset**2), kept, 0.02, main=True)])


def ball_in_cylinder(study: Study) -> Result:
    speed, orbit = 3, 0.045
    wall = {"shape": "cylinder", "base": [0, 0, -1], "radius": orbit + _RADIUS, "height": 2}
    scene = _scene(3 * math.tau * orbit / speed, 0, [_ball([orbit, 0, 0], [0, speed, 0])], [wall])
    kept = _speeds(study, "cylinder", scene)[0] / speed
    return Result([Finding("Speed kept after three turns", "1", kept, (0.98, 1.0001))])


def near_miss(study: Study) -> Result:
    speed, bodies = 2.5, []
    for lane, (offset, phase) in enumerate((offset, phase) for offset in (1.02, 1.05) for phase in _PHASES):
        z = 4 * _DIAMETER * lane
        bodies += [_ball([0, 0, z]), _ball([-(2 + phase) * _DIAMETER, offset * _DIAMETER, z], [speed, 0, 0])]
    given = _speeds(study, "near-miss", _scene(0.025, 0.8, bodies))[::2].max() / speed
    return Result([Finding("Share of the speed passed on, at 1.02 and 1.05 d", "0", given, (0, 0), 6)])


def blade(study: Study) -> Result:
    """A ball at rest leaves at 1 + e times the speed of the point that hits it."""
    restitution, speed, spin, half_thickness = 0.5, 10, 300, 0.001
    heights = 2 * _DIAMETER * np.arange(1, len(_PHASES) + 1)
    plate = {
        "shape": "box",
        "min": [0, -half_thickness, 0],
        "max": [0.025, half_thickness, heights[-1] + 0.02],
    }

    balls = [_ball([0.012, 0.02 + 0.1 * phase, z]) for phase, z in zip(_PHASES, heights, strict=True)]
    scene = _scene(0.03, restitution, balls, [plate | {"velocity": [0, speed, 0]}])
    ratios = {"sliding": _speeds(study, "blade-sliding", scene) / ((1 + restitution) * speed)}

    orbit = 0.02  # Near enough to the tip that the blade does not catch the ball again.
    angles = 0.33 + _PHASES
    balls = [
        _ball([orbit * math.cos(a), orbit * math.sin(a), z]) for a, z in zip(angles, heights, strict=True)
    ]
    scene = _scene(
        2.5 / spin, restitution, balls, [plate | {"angular_velocity": [0, 0, spin], "pivot": [0, 0, 0]}]
    )
    arm = math.sqrt(orbit**2 - (_RADIUS + half_thickness) ** 2)
    ratios["turning"] = _speeds(study, "blade-turning", scene) / ((1 + restitution) * spin * arm)
    return Result(
        [
            near(f"Worst speed over the right one, {motion}", 1, each[np.abs(each - 1).argmax()], 0.02)
            for motion, each in ratios.items()
        ]
    )


def cradle(study: Study) -> Result:
    bodies = [_ball([-1.7 * _DIAMETER, 0, 0], [1, 0, 0]), *(_ball([n * _DIAMETER, 0, 0]) for n in range(4))]
    last = _speeds(study, "cradle", _scene(0.03, 1, bodies))[-1]
    return Result([near("Last ball's speed over the first's", 1, last, 0.02)])


def rebound(study: Study) -> Result:
    restitution, drop, radius, slow = 0.9, 0.01, 0.0025, 0.001
    scene = _scene(0.06, restitution, [_ball([0, 0, radius + drop], radius=radius)], [FLOOR])
    scene |= {"gravity": [0, 0, -GRAVITY], "time": {"end": 0.06, "step": 1e-5}}
    rising = study.run("rebound-short-step", scene)[-1]
    apex = rising.position[0, 2] - radius + rising.velocity[0, 2] ** 2 / (2 * GRAVITY)
    scene = _scene(1, restitution, [_ball([0, 0, radius + 0.37 * slow], [0, 0, -slow], radius)], [FLOOR])
    return Result(
        [
            near("Share of the drop, at a step of 10 µs", restitution**2, apex / drop, 0.01),
            near("Share of 1 mm/s", restitution, _speeds(study, "rebound-slow", scene)[0] / slow, 0.01),
        ]
    )


def cohesion(study: Study) -> Result:
    """To part, beads of 1 mm must do the work of the cohesion over its range."""
    diameter, restitution = 0.001, 0.5
    radius, reach, mass = diameter / 2, _COHESION_RANGE * diameter, _DENSITY * math.pi / 6 * diameter**3

    force = 1000 * mass * GRAVITY
    speed = 5 * math.sqrt(force * reach / mass)
    pair = [_ball([side * radius, 0, 0], [side * speed, 0, 0], radius) for side in (-1, 1)]
    kept = _speeds(study, "cohesion-escape", _scene(0.004, 0, pair, cohesion=force)).mean() / speed

    force = 10 * mass * GRAVITY
    sticking = math.sqrt(2 * force * reach / mass * (1 / restitution**2 - 1))
    speeds = sticking * np.geomspace(0.125, 4, 176)  # 2% apart
    beads = [
        _ball([3 * diameter * n, 0, radius + 0.0033 * v], [0, 0, -v], radius) for n, v in enumerate(speeds)
    ]
    last = study.run("cohesion-sticking", _scene(0.03, restitution, beads, [FLOOR], force))[-1]
    fastest_stuck = speeds[last.position[:, 2] - radius < 2 * reach].max(initial=0)
    return Result(
        [
            near("Speed kept at 5 times the escape speed", math.sqrt(1 - 1 / 5**2), kept, 0.02),
            near("Sticking speed, m/s", sticking, fastest_stuck, 0.1, 4, main=True),
        ]
    )


def _ball(position: list[float], velocity: list[float] | None = None, radius: float = _RADIUS) -> Part:
    return {"radius": radius, "position": position, "velocity": velocity or [0, 0, 0]}


def _scene(
    end: float, restitution: float, bodies: list[Part], walls: list[Part] | None = None, cohesion: float = 0
) -> Part:
    glass = {"density": _DENSITY, "friction": 0, "restitution": restitution, "cohesion": cohesion}
    return WEIGHTLESS | {
        "time": {"end": end},
        "materials": {"glass": glass},
        "walls": walls or [],
        "bodies": bodies,
    }


def _speeds(study: Study, name: str, scene: Part) -> np.ndarray:
    return np.linalg.norm(study.run(name, scene)[-1].velocity, axis=1)
