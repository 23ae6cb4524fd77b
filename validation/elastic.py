"""Single contacts against the theories of Hertz, and of Johnson, Kendall and Roberts."""

from __future__ import annotations

import math
from functools import partial
from typing import NamedTuple

import numpy as np

from distsim.analysis import Frame
from validation.parts import FLOOR, WEIGHTLESS, Part
from validation.study import Finding, Result, Study, near

_RIGID = 1e6  # A rigid wall's modulus over the ball's.


class Solid(NamedTuple):
    name: str
    modulus: float
    poisson_ratio: float
    density: float


_ALUMINA = Solid("alumina", 380e9, 0.23, 4000)


def chung_and_ooi(study: Study) -> Result:
    """Their tests 1 to 4."""
    findings = []
    for solid in (Solid("glass", 48e9, 0.2, 2800), Solid("limestone", 20e9, 0.25, 2500)):
        findings += _elastic_impact(study, 1, solid, 0.01, 10, twins=True)
    for solid in (Solid("aluminium", 70e9, 0.3, 2699), Solid("magnesium", 40e9, 0.35, 1800)):
        findings += _elastic_impact(study, 2, solid, 0.1, 0.2, twins=False)
    radius, speed = 0.0025, 3.9
    for solid in (_ALUMINA, Solid("iron", 100e9, 0.25, 7000)):
        for restitution in (0.2, 0.8):
            last = _impact(study, solid, radius, [0, 0, -speed], {"restitution": restitution})[-1]
            findings.append(
                near(f"3, {solid.name}: restitution", restitution, last.velocity[0, 2] / speed, 0.01)
            )
    restitution, friction = 0.98, 0.092
    along, down = speed * math.sin(math.pi / 3), speed * math.cos(math.pi / 3)
    lost = friction * (1 + restitution) * down  # At 60° the ball slides throughout.
    for solid in (_ALUMINA, Solid("aluminium", 70e9, 0.33, 2700)):
        last = _impact(
            study, solid, radius, [along, 0, -down], {"restitution": restitution, "friction": friction}
        )[-1]
        findings += [
            near(f"4, {solid.name}: speed along the wall, m/s", along - lost, last.velocity[0, 0], 0.01),
            near(f"4, {solid.name}: spin, rad/s", 2.5 * lost / radius, last.angular_velocity[0, 1], 0.01, 1),
        ]
    errors = [abs(finding.value / np.mean(finding.accept) - 1) for finding in findings]
    return Result([*findings, Finding("Largest error, %", "0", 100 * max(errors), (0, 1), 2, main=True)])


def _hertz(solid: Solid, radius: float, speed: float) -> tuple[float, float, float]:
    """The peak overlap and force, and the duration, on a rigid wall. Each of two twins meets such a wall."""
    mass = solid.density * 4 / 3 * math.pi * radius**3
    stiffness = 4 / 3 * solid.modulus / (1 - solid.poisson_ratio**2) * math.sqrt(radius)
    overlap = (1.25 * mass * speed**2 / stiffness) ** 0.4
    return overlap, stiffness * overlap**1.5, 2.9433 * overlap / speed


def _elastic_impact(
    study: Study, test: int, solid: Solid, radius: float, speed: float, twins: bool
) -> list[Finding]:
    """The automatic step spans the whole impact, so the peaks come from a run that is seen more often."""
    impact = partial(_impact, study, solid, radius, [0, 0, -speed], {"restitution": 1}, twins)
    first, *_, last = impact()
    late = (last.position[0, 2] - radius) / last.velocity[0, 2]
    contact_time = last.time - late - (first.position[0, 2] - radius) / speed
    frames = impact(steps_in_contact=50)
    gaps = np.array([frame.position[0, 2] for frame in frames]) - radius
    forces = first.mass[0] * np.diff([frame.velocity[0, 2] for frame in frames]) / frames[1].time
    overlap, force, duration = _hertz(solid, radius, speed)
    microns, label = 2e6 if twins else 1e6, f"{test}, {solid.name}"
    return [
        near(f"{label}: overlap, µm", microns * overlap, -microns * gaps.min(), 0.01, 2),
        near(f"{label}: force, N", force, forces.max(), 0.01, 0),
        near(f"{label}: duration, µs", 1e6 * duration, 1e6 * contact_time, 0.01, 2),
    ]


def _impact(
    study: Study,
    solid: Solid,
    radius: float,
    velocity: list[float],
    contact: Part,
    twins: bool = False,
    steps_in_contact: int | None = None,
) -> list[Frame]:
    """Every step of a ball's impact on the floor, or on its mirror image."""
    overlap, _, duration = _hertz(solid, radius, -velocity[2])
    material = {"density": solid.density, "friction": 0, **contact}
    ball = {"radius": radius, "position": [0, 0, radius + overlap], "velocity": velocity, "material": "ball"}
    image = ball | {"position": [0, 0, -radius - overlap], "velocity": [0, 0, -velocity[2]]}
    scene = WEIGHTLESS | {
        "time": {"end": 3 * duration, "step": steps_in_contact and duration / steps_in_contact},
        "materials": {"ball": material, "wall": material},
        "walls": [] if twins else [FLOOR | {"material": "wall"}],
        "bodies": [ball, image] if twins else [ball],
    }
    elasticity = {
        "ball": (solid.modulus, solid.poisson_ratio),
        "wall": (_RIGID * solid.modulus, solid.poisson_ratio),
    }
    simulation = study.simulation(study.under_law(scene, elasticity))
    frames = [simulation.frame()]
    simulation.run(progress=lambda stepped: frames.append(stepped.frame()))
    return frames


def pull_off(study: Study) -> Result:
    """Beads hang on fixed twins. Each is pulled slowly up to a force of its own, which is then held."""
    radius, surface_energy, ramp = 0.001, 0.05, 0.02
    right = 3 * math.pi * surface_energy * radius / 2
    pulls = right * np.linspace(0.901, 1.099, 100)
    ends = [(4 * radius * number, z) for z in (2 * radius * (1 - 1e-7), 0) for number in range(len(pulls))]
    glass = {"density": 2500, "friction": 0.3, "restitution": 0.3, "surface_energy": surface_energy}
    scene = WEIGHTLESS | {
        "time": {"end": 3 * ramp},
        "materials": {"glass": glass},
        "bodies": [{"radius": radius, "position": [x, 0, z], "fixed": z == 0} for x, z in ends],
    }
    simulation = study.simulation(study.under_law(scene, {"glass": (1e8, 0.3)}))
    beads = np.arange(len(pulls))
    for share in np.linspace(0, 1, 201)[1:]:
        simulation.run(share * ramp)
        simulation.set_forces(beads, np.outer(pulls * math.sin(share * math.pi / 2) ** 2, [0, 0, 1]))
    simulation.run()
    held = simulation.frame().position[beads, 2] < 2.01 * radius
    return Result(
        [near("Pull-off, mN", 1000 * right, 1000 * pulls[held].max(initial=0), 0.01, 4, main=study.hertz)]
    )
