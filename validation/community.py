"""The three cases on which Dosta and others (2024) compared DEM programs.

The paper's starting positions are not at hand. Ours are random clouds of solid fraction 0.528, and README.md
gives the evidence. The ball hits its cloud as it is. The other two settle first, always with hard contacts.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy.spatial import KDTree

from validation.parts import Part, plane
from validation.study import Curve, Finding, Result, Study, near

_MATERIALS = {
    "materials": {
        "m1": {"density": 2500, "friction": 0.3, "restitution": 0.5},
        "m2": {"density": 2000, "friction": 0.4, "restitution": 0.4},
        "steel": {"density": 7200, "friction": 0.5, "restitution": 0.6},
    },
    "pairs": [
        {"materials": list(pair), "friction": 0.2, "restitution": restitution}
        for *pair, restitution in (("m1", "m2", 0.45), ("m1", "steel", 0.4), ("m2", "steel", 0.4))
    ],
}
ELASTICITY = {"m1": (1e9, 0.2), "m2": (0.5e9, 0.2), "steel": (210e9, 0.2)}
_COARSE = 3  # The small cases have the same vessels and fillings, with spheres this much larger.
_EARLY_RATE = 1.025  # The two programs' silo rate from 0.2 to 0.8 s, over that from 1 to 3 s.
_SEED = 1
RELEASE = 0.06  # m: the height that the ball starts from

Vessel = Callable[[np.ndarray, float], np.ndarray]  # Moves centres to at least a radius from its sides.


def ball_scene(study: Study) -> Part:
    """A steel ball of 20 mm hits 100,000 spheres of 2 mm at 5 m/s."""

    def box(centres: np.ndarray, radius: float) -> np.ndarray:
        reach = np.array([0.05, 0.03, np.inf]) - radius
        return np.clip(centres, -reach, reach)

    floor = -0.0902
    top = 0.042  # From the references' travel at 5 ms alone. Never fit it to the later figures.
    sides = [plane([x, y, 0], [-x, -y, 0]) for x, y in ((0.05, 0), (-0.05, 0), (0, 0.03), (0, -0.03))]
    grains = _cloud(study, "ball", 100_000, 0.002, box, floor, top)
    steel = {"radius": 0.01, "position": [0, 0, RELEASE], "velocity": [0, 0, -5], "material": "steel"}
    return _MATERIALS | {
        "time": {"end": 0.07},
        "walls": _steel(plane([0, 0, floor], [0, 0, 1]), *sides),
        "particles": [grains | {"material": "m1"}],
        "bodies": [steel],
        "output": {"every": 0.005, "fields": []},
    }


def ball(study: Study) -> Result:
    run = study.run("dosta-ball", ball_scene(study), ELASTICITY)
    depth = np.array([1000 * (RELEASE - frame.position[frame.radius.argmax(), 2]) for frame in run])
    findings = [
        near("Travel at 30 ms, mm", 81, np.interp(0.03, run.times, depth), 0.05, 1, main=True),
        near("At rest", 91, depth[-1], 0.05, 1, main=True),
    ]
    findings = [
        replace(finding, published=study.beside_lammps(finding.published, "dosta-ball", answer, 1))
        for finding, answer in zip(findings, ("30 ms", "70 ms"), strict=True)
    ]
    curves = [Curve.of("distsim", run.times, depth), *_references(study, "impact", run.times[-1], -1000)]
    return Result(findings, ("Time, s", "The ball's travel, mm"), curves)


def silo(study: Study) -> Result:
    """100,000 spheres of 4 mm leave through a cone of 45° and a hole of 60 mm."""

    def funnel(centres: np.ndarray, radius: float) -> np.ndarray:
        x, y, z = centres.T
        hole = 0.03 - np.sqrt(2) * radius
        z = np.maximum(z, (z + np.hypot(x, y) - hole) / 2)  # The cone pushes up as much as in.
        return _within(np.column_stack([x, y, z]), [0, 1], np.minimum(hole + z, 0.1 - radius))

    start, end, accept = 1, 3, (23_200, 24_500)
    if study.hertz or study.small:
        start, end = 0.2, 0.4 if study.small else 0.8
        accept = tuple(round(_EARLY_RATE * limit, -2) for limit in accept)
    cone = {"shape": "cone", "base": [0, 0, 0], "radius": [0.03, 0.1], "height": 0.07}
    barrel = {"shape": "cylinder", "base": [0, 0, 0.07], "radius": 0.1, "height": 0.3}
    grains = _cloud(study, "silo", 100_000, 0.004, funnel, 0, 0.24)
    closed = _steel(cone, barrel, plane([0, 0, 0], [0, 0, 1]))
    scene = _poured(study, "silo", closed, [grains | {"material": "m1"}]) | {
        "time": {"end": end},
        "walls": closed[:2],
        "outlets": [{"below": -0.03}],
        "output": {"every": 0.05, "fields": []},
    }
    run = study.run("dosta-silo", scene, ELASTICITY)
    held = [np.count_nonzero(frame.position[:, 2] > 0) for frame in run]
    curves = [Curve.of("distsim", run.times, held), *_references(study, "silo", end)]

    def rate(curve: Curve) -> float:
        steady = np.array(curve.x) > start - 1e-6
        return -np.polyfit(np.compress(steady, curve.x), np.compress(steady, curve.y), 1)[0]

    findings = [Finding(f"Spheres a second, {start} to {end} s", "", rate(curves[0]), accept, 0, main=True)]
    if theirs := " and ".join(f"{rate(curve):.0f}" for curve in curves[1:]):
        subject = "The same, beside MUSEN and LIGGGHTS over the same time"
        findings.append(Finding(subject, theirs, rate(curves[0]), None, 0))
    return Result(findings, ("Time, s", "Spheres above the hole"), curves)


def drum(study: Study) -> Result:
    """30,000 spheres of 2 mm start on 8,000 of 4 mm. Those in the lower, falling quadrant are counted."""

    def shell(centres: np.ndarray, radius: float) -> np.ndarray:
        reach = np.array([np.inf, 0.03 - radius, np.inf])
        return _within(np.clip(centres, -reach, reach), [0, 2], 0.1 - radius)

    end, round_y = 0.7 if study.small else 3.0, {"axis": [0, 1, 0], "radius": 0.1}
    walls = _steel(
        {"shape": "cylinder", "base": [0, -0.03, 0], "height": 0.06, **round_y},
        *({"shape": "disk", "centre": [0, y, 0], **round_y} for y in (-0.03, 0.03)),
    )
    large = _cloud(study, "drum-large", 8000, 0.004, shell, -0.1, -0.0371)
    fine = _cloud(study, "drum-fine", 30_000, 0.002, shell, -0.0371, -0.0165)
    scene = _poured(study, "drum", walls, [large | {"material": "m2"}, fine | {"material": "m1"}]) | {
        "time": {"end": end},
        "walls": [wall | {"angular_velocity": [0, -2, 0], "pivot": [0, 0, 0]} for wall in walls],
        "output": {"every": 0.1, "fields": []},
    }
    run = study.run("dosta-drum", scene, ELASTICITY)
    is_fine = run[0].radius < 0.75 * fine["diameter"]
    in_quadrant = [np.all(frame.position[is_fine][:, ::2] < 0, axis=1) for frame in run]
    counts = 30_000 * np.mean(in_quadrant, axis=1)
    findings = [Finding("Most fine spheres in the quadrant", "22861 and 23064", counts.max(), None, 0)]
    if theirs := _references(study, "drum", end):
        error = np.interp(theirs[0].x, run.times, counts) - np.mean([curve.y for curve in theirs], axis=0)
        rms = np.sqrt(np.mean(error**2))
        findings.append(Finding("Mixing curve's rms error, spheres", "270", rms, (0, 370), 0, main=True))
    curves = [Curve.of("distsim", run.times, counts), *theirs]
    return Result(findings, ("Time, s", "Fine spheres in the quadrant"), curves)


def _steel(*walls: Part) -> list[Part]:
    return [wall | {"material": "steel"} for wall in walls]


def _within(centres: np.ndarray, axes: list[int], reach: np.ndarray | float) -> np.ndarray:
    """Centres drawn in to a distance from the line on which those two coordinates are zero."""
    drawn = centres.copy()
    drawn[:, axes] *= np.minimum(1, reach / np.hypot(*centres[:, axes].T))[:, None]
    return drawn


def _cloud(
    study: Study, name: str, count: int, diameter: float, vessel: Vessel, bottom: float, top: float
) -> Part:
    """Spheres at rest, at random between two heights. A fill this dense would start from a lattice."""
    if study.small:
        count, diameter = count // _COARSE**3, diameter * _COARSE
    radius = diameter / 2
    low, high = [-0.1, -0.1, bottom + radius], [0.1, 0.1, top - radius]
    centres = np.random.default_rng(_SEED).uniform(low, high, (10 * count, 3))
    centres = centres[np.all(vessel(centres, radius) == centres, axis=1)][:count]
    centres = _parted(centres, diameter, lambda moved: vessel(np.clip(moved, low, high), radius))
    return study.particles(f"dosta-{name}", centres, diameter, np.zeros_like(centres))


def _parted(centres: np.ndarray, diameter: float, confine: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
    """Pairs push each other to 1% beyond touching, with momentum, until none overlap."""
    aim, move = 1.01 * diameter, np.zeros_like(centres)
    for _ in range(2000):
        first, second = KDTree(centres).query_pairs(aim, output_type="ndarray").T
        apart = centres[second] - centres[first]
        distance = np.linalg.norm(apart, axis=1, keepdims=True)
        if np.all(distance >= diameter):
            return centres
        push = apart * (aim / distance - 1) / 2
        move *= 0.7
        np.add.at(move, second, push)
        np.subtract.at(move, first, push)
        moved = confine(centres + move)
        centres, move = moved, moved - centres
    raise RuntimeError(f"{len(centres)} spheres of {diameter} m do not fit into their cloud")


def _poured(study: Study, name: str, walls: list[Part], particles: list[Part]) -> Part:
    scene = _MATERIALS | {"walls": walls}
    bed = study.prepare(f"dosta-{name}-bed", scene | {"time": {"end": 0.2}, "particles": particles})
    return scene | {"particles": [{"file": str(bed.folder)}]}


def _references(study: Study, name: str, end: float, scale: float = 1) -> list[Curve]:
    if (columns := study.measured_curve(f"dosta2024_{name}.csv", ",")) is None:
        return []
    times, *programs = columns[:, columns[0] < end + 1e-6]
    return [
        Curve.of(label, times, scale * values, published=True, points=True)
        for label, values in zip(("MUSEN", "LIGGGHTS"), programs, strict=True)
    ]
