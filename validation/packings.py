"""Beds at rest: lattices, packing against friction, and porosity in tubes."""

from __future__ import annotations

import math

import numpy as np

from distsim.analysis import Box, Cylinder, Frame, porosity
from validation.parts import FLOOR, PEBBLE, UNTIL_SETTLED, fill_height, graphite, poured_tube
from validation.study import Curve, Finding, Result, Study, within

SILBERT = {0: 0.639, 0.1: 0.614, 0.2: 0.595, 0.5: 0.574, 1: 0.556}  # Solid fraction by friction.
TUBE_COUNTS = {4: 1000, 6: 2000, 10: 4000, 20: 10_000}  # By the tube's width in diameters.
SMALL_TUBE_COUNTS = {10: 4000}


def lattices(study: Study) -> Result:
    """Touching spheres on a floor, after half a second under gravity."""
    findings = []
    for lattice, label, cell, exact in (
        ("sc", "simple cubic", PEBBLE, 1 - math.pi / 6),
        ("fcc", "face-centred cubic", PEBBLE * math.sqrt(2), 1 - math.pi / math.sqrt(18)),
    ):
        side = (4 if study.small else 8) * cell
        region = {"shape": "box", "min": [0, 0, 0], "max": [side, side, side + cell]}
        scene = {
            "time": {"end": 0.5},
            "domain": {"periodic": {"x": [0, side], "y": [0, side]}},
            "materials": graphite(0.3),
            "walls": [FLOOR],
            "particles": [{"lattice": lattice, "diameter": PEBBLE, "region": region}],
        }
        run = study.run(f"lattice-{lattice}", scene)
        window = Box(*[(0.87 * cell, side - 0.13 * cell)] * 3)  # Whole periods that cut through spheres.
        placed, rested = (porosity(run[index], window).porosity for index in (0, -1))
        findings += [
            Finding(f"Porosity, {label}, as placed", f"{exact:.6f}", placed, within(exact, 1e-6), 6),
            Finding("The same after 0.5 s under gravity", f"{exact:.6f}", rested, None, 6),
        ]
    return Result(findings)


def silbert(study: Study) -> Result:
    """Pours with periodic sides, so that no wall loosens the bed."""
    count, side = (1200, 8 * PEBBLE) if study.small else (6000, 15 * PEBBLE)
    region = {"shape": "box", "min": [0, 0, 0], "max": [side, side, fill_height(count, PEBBLE, side**2)]}
    ours = {}
    for friction in SILBERT:
        scene = {
            "time": UNTIL_SETTLED | {"end": 2.5},  # A frictionless bed never becomes quite still.
            "domain": {"periodic": {"x": [0, side], "y": [0, side]}},
            "materials": graphite(friction),
            "walls": [FLOOR],
            "particles": [{"count": count, "diameter": PEBBLE, "region": region}],
        }
        ours[friction] = 1 - porosity(study.run(f"silbert-{friction}", scene)[-1]).porosity
    return Result(
        [
            Finding(
                f"Solid fraction, μ = {friction}",
                f"{theirs}",
                ours[friction],
                within(theirs, 0.015, 0.03),
                main=friction in (0, 0.5),
            )
            for friction, theirs in SILBERT.items()
        ],
        ("Friction μ", "Solid fraction"),
        [
            Curve.of("Silbert (2010)", SILBERT, SILBERT.values(), published=True),
            Curve.of("distsim", ours, ours.values(), points=True),
        ],
    )


def dixon(study: Study) -> Result:
    def correlation(width: float) -> float:
        return 0.4 + 0.05 / width + 0.412 / width**2

    smooth = np.linspace(3.5, 21)
    findings, curves = [], [Curve.of("Dixon (1988)", smooth, map(correlation, smooth), published=True)]
    for friction in (0.1, 0.3):
        ours = {width: porosity(bed).porosity for width, bed in _tubes(study, friction).items()}
        curves.append(Curve.of(f"μ = {friction}", ours, ours.values(), points=True))
        for width, value in ours.items():
            subject, theirs = f"Porosity, D/d = {width}, μ = {friction}", correlation(width)
            published = study.beside_lammps(f"{theirs:.3f}", f"tube-{width}-{friction}", "porosity", 3)
            findings.append(Finding(subject, published, value, within(theirs, 0.025), main=width == 10))
    for width in () if study.small else (4, 6, 10):
        scene = poured_tube(TUBE_COUNTS[width], width, 0.3)
        scene["materials"] = {name: each | {"restitution": 0.1} for name, each in scene["materials"].items()}
        value = porosity(study.run(f"tube-{width}-damped", scene)[-1]).porosity
        published = study.beside_lammps(f"{correlation(width):.3f}", f"tube-{width}-0.3", "porosity", 3)
        subject = f"Porosity, D/d = {width}, μ = 0.3, with LAMMPS's e = 0.1"
        findings.append(Finding(subject, published, value, None, main=True))
    return Result(findings, ("Tube diameter over sphere diameter", "Mean porosity"), curves)


def de_klerk(study: Study) -> Result:
    """The correlation needs the porosity far from the wall, and gets that of the bed's inner half."""
    findings = []
    for width, bed in _tubes(study, 0.3).items():
        if width < 10:
            continue
        rings = porosity(bed, profile="radial", bins=5 * width)
        radius, profile = width * PEBBLE / 2, rings.profile
        core = porosity(bed, Cylinder(radius / 2, rings.region.z)).porosity
        z = (radius - (profile.edges[:-1] + profile.edges[1:]) / 2) / PEBBLE
        z, ours = z[z < 5], profile.porosity[z < 5]
        layers = 0.29 * np.exp(-0.6 * z) * np.cos(2.3 * np.pi * (z - 0.16)) + 0.15 * np.exp(-0.9 * z)
        theirs = np.where(z <= 0.637, 2.14 * z**2 - 2.53 * z + 1, core + layers)
        misfit = float(np.sqrt(np.mean((ours - theirs) ** 2)))
        subject = f"Radial porosity, rms misfit, D/d = {width}"
        findings.append(Finding(subject, "0", misfit, (0, 0.05), main=width == 20))
        curves = [Curve.of("de Klerk (2003)", z, theirs, published=True), Curve.of(f"D/d = {width}", z, ours)]
    return Result(findings, ("Distance from the wall, diameters", "Porosity"), curves)


def _tubes(study: Study, friction: float) -> dict[int, Frame]:
    return {
        width: study.run(f"tube-{width}-{friction}", poured_tube(count, width, friction))[-1]
        for width, count in (SMALL_TUBE_COUNTS if study.small else TUBE_COUNTS).items()
    }
