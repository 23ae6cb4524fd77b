"""Reactor cores at their real size."""

from __future__ import annotations

import math

import numpy as np

from distsim.analysis import porosity
from validation.parts import (
    FLOOR,
    PEBBLE,
    UNTIL_SETTLED,
    Part,
    cylinder,
    deepest_overlap,
    fill_height,
    graphite,
)
from validation.study import Curve, Finding, Result, Study, within

HTR10 = {0.1: 0.608, 0.4: 0.575}  # Solid fraction by friction.


def htr10(study: Study) -> Result:
    """The small case has the same vessel, with pebbles of twice the size."""
    count, diameter = (27_000 // 8, 2 * PEBBLE) if study.small else (27_000, PEBBLE)
    core = cylinder(0.9, fill_height(count, diameter, math.pi * 0.9**2))
    findings, curves = [], []
    for friction, theirs in HTR10.items():
        scene = {
            "time": UNTIL_SETTLED,
            "materials": graphite(friction),
            "walls": [core, *_closed_funnel(0.25, 0.9, 0.36946)],
            "particles": [{"count": count, "diameter": diameter, "region": core}],
        }
        bulk = porosity(study.run(f"htr10-{friction}", scene)[-1], profile="axial", bins=12)
        subject = f"Solid fraction, μ = {friction}"
        findings.append(Finding(subject, f"{theirs}", 1 - bulk.porosity, within(theirs, 0.015), main=True))
        heights = (bulk.profile.edges[:-1] + bulk.profile.edges[1:]) / 2
        curves += [
            Curve.of(
                "" if curves else "LIGGGHTS, whole bed", bulk.region.z, (theirs, theirs), published=True
            ),
            Curve.of(f"μ = {friction}", heights, 1 - bulk.profile.porosity, points=True),
        ]
    return Result(findings, ("Height above the cone, m", "Solid fraction"), curves)


def full_size(study: Study) -> Result:
    """Each core is filled densely and starts to settle. The small case has a hundredth of the pebbles."""
    share = 0.01 if study.small else 1
    cores = {"PBMR-400": (452_000, 1.0, 1.85, 0.0, [FLOOR])}
    for slope in (30, 60):
        steepness = math.tan(math.radians(slope))
        funnel = _closed_funnel(0.3, 1.75, 1.45 * steepness)
        cores[f"Rycroft, {slope}° funnel"] = (440_000, 0.0, 1.75, steepness, funnel)
    findings = []
    for number, (name, (pebbles, inner, outer, steepness, bottom)) in enumerate(cores.items()):
        count = round(share * pebbles)
        height = fill_height(count, PEBBLE, math.pi * (outer**2 - inner**2), 0.55)
        region = cylinder(outer, height) | ({"shape": "annulus", "inner_radius": inner} if inner else {})
        scene = {
            "time": {"end": 0.2},
            "materials": graphite(0.3),
            "walls": [*bottom, *(cylinder(radius, height) for radius in (inner, outer) if radius)],
            "particles": [{"count": count, "diameter": PEBBLE, "region": region}],
            "output": {"every": 1, "fields": []},
        }
        bed = study.prepare(f"core-{number}", scene)[-1]
        from_axis = np.hypot(*bed.position[:, :2].T)
        above = bed.position[:, 2] > (np.maximum(from_axis, 0.3) - outer) * steepness
        inside = np.count_nonzero((inner <= from_axis) & (from_axis < outer) & above)
        findings += [
            Finding(f"{name}: pebbles inside after 0.2 s", f"{count}", inside, (count, count), 0),
            Finding("Their deepest overlap, % of a diameter", "", 100 * deepest_overlap(bed), (0, 5), 2),
        ]
    return Result(findings)


def _closed_funnel(lower_radius: float, upper_radius: float, height: float) -> list[Part]:
    base = [0, 0, -height]
    return [
        {"shape": "cone", "base": base, "radius": [lower_radius, upper_radius], "height": height},
        {"shape": "disk", "centre": base, "radius": lower_radius},
    ]
