"""Rigid bodies stay rigid: under a lid, in a landing, in a deep bed and at a long step."""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from benchmarks.beds import Bed
from distsim.analysis import Frame, porosity, wall_loads
from validation.parts import (
    FLOOR,
    GRAVITY,
    PEBBLE,
    Part,
    deepest_overlap,
    graphite,
    periodic,
    plane,
    poured_tube,
    rms_speed,
)
from validation.study import Finding, Result, Study, at_step, within

_PRESSURES = {"5 kPa": 5e3, "100 kPa": 1e5, "1 MPa": 1e6}
_BRICK = (0.2, 0.1, 0.05)  # m
_SPLIT = 0.018  # m: the height of the plane of shear
_SIDE = 0.05  # m, of the shear box
_SHEAR_START, _SHEAR_SPEED = 0.325, 0.02
_SLIPS = (0.75e-3, 1.75e-3)  # m, between which the shear is averaged


def shear_box(study: Study) -> Result:
    """Rigid grains have no scale of stress, so the loads may differ only as much as seeds do."""
    start, stop = (_SHEAR_START + slip / _SHEAR_SPEED for slip in _SLIPS)
    seeds, scale = ((1, 2), 1.6) if study.small else ((1, 2, 3), 1)

    def shear_over_load(pressure: float, seed: int) -> float:
        load = pressure * _SIDE**2
        scene = _shear_box(load, scale) | {"seed": seed, "time": {"end": stop}}
        run = study.run(f"shear-box-{pressure:.0f}-{seed}", scene)
        weight = GRAVITY * run[-1].mass[run[-1].position[:, 2] > _SPLIT].sum()
        return wall_loads(run, start=start, stop=stop).force[2:, 0].sum() / (load + weight)

    ratios = np.array([[shear_over_load(each, seed) for seed in seeds] for each in _PRESSURES.values()])
    means, spread = ratios.mean(axis=1), np.ptp(ratios, axis=1).mean()
    findings = [
        Finding(f"Shear over load at {label}", "", mean, None)
        for label, mean in zip(_PRESSURES, means, strict=True)
    ]
    subject = "Range of shear over load, 5 kPa to 1 MPa"
    return Result(
        [*findings, Finding(subject, f"{spread:.3f} between seeds", np.ptp(means), (0, spread), main=True)]
    )


def _shear_box(load: float, scale: float) -> Part:
    """The two lower walls slide under the two upper ones. Flanges cover what the slip opens."""

    def box(x: tuple[float, float], z: tuple[float, float], *open_faces: str) -> Part:
        corners = {"min": [x[0], 0, z[0]], "max": [x[1], _SIDE, z[1]]}
        return {"shape": "box", **corners, "open": list(open_faces), "material": "steel"}

    sliding = {"velocity": [_SHEAR_SPEED, 0, 0], "moving": [_SHEAR_START, math.inf]}
    lower = [box((0, _SIDE), (0, _SPLIT), "+z"), box((-0.02, 0), (0, _SPLIT))]
    upper = [box((0, _SIDE), (_SPLIT, 0.12), "-z", "+z"), box((_SIDE, 0.07), (_SPLIT, 0.04))]
    beads = {
        "count": round(800 / scale**3),
        "diameter": {"uniform": [0.0045 * scale, 0.0055 * scale]},
        "material": "glass",
        "region": {"shape": "box", "min": [0, 0, 0], "max": [_SIDE, _SIDE, 0.07]},
    }
    lid = {"shape": "box", "size": [0.049, 0.049, 0.01], "position": [_SIDE / 2, _SIDE / 2, 0.076]}
    press = {"force": [[0, 0], [0.22, 0], [0.3, -load]]}
    return {
        "materials": {"glass": {"density": 2500, "friction": 0.4}, "steel": {"density": 7800, "friction": 0}},
        "walls": [*(wall | sliding for wall in lower), *upper],
        "particles": [beads],
        "bodies": [lid | {"name": "lid", "material": "steel"}],
        "joints": [{"type": "prismatic", "bodies": ["lid", "ground"], "axis": [0, 0, 1], "motor": press}],
        "output": {"every": 0.0125, "fields": ["mass"]},
    }


def landing(study: Study) -> Result:
    """A cloud of solid fraction 0.27 falls 2 to 8 m into a narrow box."""
    side, top = 0.3, 3 if study.small else 8
    region = {"shape": "box", "min": [0, 0, 2], "max": [side, side, top]}
    scene = {
        "time": {"end": 1.4},
        "walls": [FLOOR, *_sides(side)],
        "particles": [{"count": 215 * (top - 2), "diameter": PEBBLE, "region": region}],
    }
    findings = []
    for restitution in (0, 0.7):
        materials = {"graphite": graphite(0.3)["graphite"] | {"restitution": restitution}}
        peak = _peak(study, scene | {"materials": materials}, deepest_overlap)
        findings.append(
            Finding(f"Peak overlap, %, e = {restitution}", "0", peak, (0, 2), 2, main=restitution > 0)
        )
    return Result(findings)


def bricks(study: Study) -> Result:
    """Bricks at random angles fall 1 to 4 m into a box. The fixed step is that of the example brick-wall."""
    top = 2 if study.small else 4
    region = {"shape": "box", "min": [0, 0, 1], "max": [1, 1, top]}
    scene = {
        "time": {"end": 1.5},
        "materials": {"brick": {"density": 1900, "friction": 0.5}},
        "walls": [FLOOR, *_sides(1)],
        "particles": [{"count": 40 * (top - 1), "body": {"shape": "box", "size": _BRICK}, "region": region}],
    }
    default, fixed = (_peak(study, each, brick_overlap) for each in (scene, at_step(scene, 0.01)))
    return Result(
        [
            Finding("Peak overlap, %", "0", default, (0, 2), 2, main=True),
            Finding("Peak overlap, %, in steps of 10 ms", "0", fixed, (0, 2), 2),
        ]
    )


def _peak(study: Study, scene: Part, overlap: Callable[[Frame], float]) -> float:
    """In per cent, from the bodies' places after every step and not from the solver's log."""
    overlaps = []
    study.simulation(scene).run(progress=lambda stepped: overlaps.append(overlap(stepped.frame())))
    return 100 * max(overlaps)


def brick_overlap(frame: Frame) -> float:
    """Two boxes overlap by the least of their shadows' overlaps on 15 axes. It is given in thicknesses."""
    first, second = KDTree(frame.position).query_pairs(math.hypot(*_BRICK), output_type="ndarray").T
    edges = Rotation.from_quat(np.roll(frame.orientation, -1, axis=1)).inv().as_matrix()  # One in each row.
    crossed = [np.cross(edges[first, i], edges[second, j]) for i, j in np.ndindex(3, 3)]
    least = np.full(len(first), np.inf)
    for axis in (*edges[first].swapaxes(0, 1), *edges[second].swapaxes(0, 1), *crossed):
        widths = sum(np.abs(np.einsum("pek,pk->pe", edges[each], axis)) @ _BRICK for each in (first, second))
        shared = widths / 2 - np.abs(np.sum((frame.position[first] - frame.position[second]) * axis, axis=1))
        length = np.linalg.norm(axis, axis=1)
        distinct = length > 1e-6  # Parallel edges give no axis.
        least[distinct] = np.minimum(least[distinct], shared[distinct] / length[distinct])
    return least.max(initial=0) / min(_BRICK)


def _sides(width: float) -> list[Part]:
    faces = ((0, 1), (width, -1))
    return [
        plane([at * x, at * y, 0], [way * x, way * y, 0]) for x, y in ((1, 0), (0, 1)) for at, way in faces
    ]


def deep_beds(study: Study) -> Result:
    """Lattices that settle to about 150 and 200 diameters."""
    share, findings = 5 if study.small else 1, []
    for name, bed, friction in (
        ("Frictionless", Bed(5, 200 // share, 6), 0),
        ("Periodic", Bed(4, 270 // share, 6), 0.3),
    ):
        centres, velocities = bed.initial_state()
        scene = {
            "time": {"end": bed.end},
            "materials": graphite(friction),
            "particles": [study.particles(f"deep-{name.lower()}", centres, PEBBLE, velocities)],
            **(
                {"walls": [FLOOR], "domain": periodic(bed.width, "xy")}
                if friction
                else {"walls": [FLOOR, *_sides(bed.width)]}
            ),
        }
        speed = 1000 * rms_speed(study.run(f"deep-{name.lower()}", scene)[-1])
        findings.append(Finding(f"{name}: rms speed, mm/s", "0", speed, (0, 1), 2, main=True))
    return Result(findings)


def long_step(study: Study) -> Result:
    pour = poured_tube(*((500, 6) if study.small else (2000, 8)), 0.3)
    bed = study.prepare("long-step-bed", pour)
    scene = pour | {"time": {"end": 40, "step": 0.05}, "particles": [{"file": str(bed.folder)}]}
    before = porosity(bed[-1])
    after = porosity(study.run("long-step", scene)[-1], before.region).porosity
    subject = "Porosity after 40 s in steps of 50 ms"
    return Result([Finding(subject, f"{before.porosity:.4f}", after, within(before.porosity, 0.001), 4)])
