"""Discharge and wall stress: Beverloo, Anand's slot hopper and Janssen."""

from __future__ import annotations

import math

import numpy as np

from distsim.analysis import discharge_rate, porosity, wall_loads, wall_pressure
from validation.parts import FLOOR, GRAVITY, PEBBLE, UNTIL_SETTLED, fill_height, poured_tube
from validation.study import Curve, Finding, Result, Study, near


def beverloo(study: Study) -> Result:
    """One bed drains through holes of several sizes in a flat floor. Lengths are in diameters."""
    count, width, holes = (4000, 16, (6, 8)) if study.small else (16_000, 25, (6, 8, 10, 12))
    pour = poured_tube(count, width, 0.3)
    bed = study.prepare("beverloo-bed", pour)
    bulk_density = (1 - porosity(bed[-1]).porosity) * pour["materials"]["graphite"]["density"]
    time_unit = math.sqrt(PEBBLE / GRAVITY)
    rate_unit = bulk_density * PEBBLE**3 / time_unit
    start = 5 * time_unit
    rates = []
    for hole in holes:
        # By Beverloo's law, about a quarter of the bed leaves after the start.
        end = start + 0.25 * bed[-1].mass.sum() / (rate_unit * _beverloo(hole))
        ring = {"centre": [0, 0, 0], "radius": width * PEBBLE / 2, "inner_radius": hole * PEBBLE / 2}
        scene = pour | {
            "time": {"end": round(end, 1)},
            "walls": [pour["walls"][1], {"shape": "disk", **ring}],
            "particles": [{"file": str(bed.folder)}],
            "outlets": [{"below": -2 * PEBBLE}],
        }
        rates.append(discharge_rate(study.run(f"beverloo-{hole}", scene), start=start).mass_rate / rate_unit)
    slope, intercept = np.polyfit(holes, np.power(rates, 0.4), 1)
    findings = [
        Finding("C, fitted with k", "0.58", slope**2.5, (0.5, 0.7), main=True),
        Finding("k", "1.4", -intercept / slope, (1, 2), 2, main=True),
    ]
    findings += [
        Finding(f"C at k = 1.4, D/d = {hole}", "0.58", 0.58 * rate / _beverloo(hole), (0.5, 0.7), drift=0.05)
        for hole, rate in zip(holes, rates, strict=True)
    ]
    smooth = np.linspace(holes[0] - 1, holes[-1] + 1)
    curves = [
        Curve.of("Beverloo, C = 0.58, k = 1.4", smooth, map(_beverloo, smooth), published=True),
        Curve.of("distsim", holes, rates, points=True),
    ]
    return Result(findings, ("Hole diameter over sphere diameter", "W / (ρ √g d$^{2.5}$)"), curves)


def _beverloo(hole: float) -> float:
    return 0.58 * (hole - 1.4) ** 2.5


def anand(study: Study) -> Result:
    """A flat floor with a slot. The small case has the same slot in a narrower bin."""
    diameter, depth, half_slot = 2.24e-3, 5.6e-3, 25.088e-3 / 2
    count, half_width, span = (3000, 0.035, (0.1, 0.3)) if study.small else (6790, 0.06272, (0.25, 0.75))
    top = fill_height(count, diameter, 2 * half_width * depth)
    glass = {"density": 2500, "friction": 0.2, "restitution": 0.94}
    sides = [{"shape": "plane", "point": [x, 0, 0], "normal": [-x, 0, 0]} for x in (-half_width, half_width)]
    ledges = [
        {"shape": "box", "min": [left, -depth, -diameter / 10], "max": [right, 2 * depth, 0]}
        for left, right in ((-2 * half_width, -half_slot), (half_slot, 2 * half_width))
    ]
    region = {"shape": "box", "min": [-half_width, 0, 0], "max": [half_width, depth, top]}
    pour = {
        "time": UNTIL_SETTLED | {"end": 0.6},
        "domain": {"periodic": {"y": [0, depth]}},
        "materials": {"glass": glass, "wall": glass | {"restitution": 0.9}},
        "walls": [wall | {"material": "wall"} for wall in (*sides, FLOOR)],
        "particles": [{"count": count, "diameter": diameter, "material": "glass", "region": region}],
    }
    scene = pour | {
        "time": {"end": span[1] if study.small else 1.4},
        "walls": [wall | {"material": "wall"} for wall in (*sides, *ledges)],
        "particles": [{"file": str(study.prepare("anand-bed", pour).folder)}],
        "outlets": [{"below": -2 * diameter}],
    }
    discharge = discharge_rate(study.run("anand", scene), start=span[0], stop=span[1])
    curves = [
        Curve.of("Anand and others (2008), 81.8 g/s", (0, 1), (0, 81.8), published=True),
        Curve.of("distsim", discharge.time, 1000 * discharge.mass),
    ]
    if (theirs := study.measured_curve("anand2008_hopper_discharge.csv", ",")) is not None:
        curves.append(Curve.of("Their curve", *theirs, published=True, points=True))
    rate = near("Mass rate, g/s", 81.8, 1000 * discharge.mass_rate, 0.15, 1, main=True)
    return Result([rate], ("Time, s", "Mass discharged, g"), curves)


def janssen(study: Study) -> Result:
    """The tube's wall slides slowly upwards past a settled bed, which mobilises its friction."""
    count, width, start, end = (2500, 8, 2.0, 5.0) if study.small else (8000, 12, 3.0, 6.0)
    friction = 0.3
    pour = poured_tube(count, width, friction)
    floor, tube = pour["walls"]
    scene = pour | {
        "time": {"end": end},
        "walls": [floor, tube | {"belt": [0, 0, PEBBLE / 2]}],
        "particles": [{"file": str(study.prepare("janssen-bed", pour).folder)}],
        "output": {"every": 0.1, "contacts": True},
    }
    run = study.run("janssen", scene)
    fit, loads = wall_pressure(run, start=start), wall_loads(run, start=start)
    from_depth = width * PEBBLE / (4 * friction * fit.decay_depth)
    findings = [
        Finding("K from the saturation depth D/(4μK)", "", from_depth, (0.3, 0.9), 2, main=True),
        Finding("K from the pressure near the surface", "", fit.stress_ratio, None, 2),
        Finding("Wall shear over wall pressure", "", fit.mobilised_friction, None, 2),
        Finding(
            "Load on wall and floor over weight", "1", -loads.force[:, 2].sum() / loads.weight, (0.99, 1.01)
        ),
    ]
    depth = (fit.edges[:-1] + fit.edges[1:]) / 2 / PEBBLE
    curves = [
        Curve.of("Janssen's law, fitted", depth, fit.fitted / 1000, published=True),
        Curve.of("distsim", depth, fit.pressure / 1000, points=True),
    ]
    return Result(findings, ("Depth, diameters", "Wall pressure, kPa"), curves)
