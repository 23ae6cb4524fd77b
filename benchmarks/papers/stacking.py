"""Tasora and Anitescu's 220 spheres in a box: their Figures 6 to 11."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import numpy as np
from scipy.spatial import KDTree

import distsim
from benchmarks.papers.study import DEFAULT_SOLVER, Panel, Result, Study, bed_of, example
from benchmarks.papers.watching import watch

_ITERATIONS = 80
_STACK_ITERATIONS = (20, 60, 100)
_DIAMETER = 3.2  # m
_FILLED = 20 * 20 * 23.6  # m³


def relaxation(study: Study) -> Result:
    """One step after 5 s, from no impulses."""
    sweeps = {
        "ω": [("pgs", omega, 1.0) for omega in (0.2, 0.6, 1.0, 1.4)],
        "λ": [("pgs", 1.0, smoothing) for smoothing in (0.2, 0.6, 0.8, 1.0)],
        "Jacobi": [(name, omega, 1.0) for name in ("pgs", "pgj") for omega in (0.2, 0.4, 0.6)],
    }
    cases = sorted({case for each in sweeps.values() for case in each} | {("pgj", 0.8, 1.0)})
    curves = dict(
        zip(cases, study.kept("relaxation", lambda: watch(_bed(study), cases, _ITERATIONS)), strict=True)
    )
    rows = [
        {"Method": name, "ω": omega, "λ": smoothing}
        | {f"After {count}, mm/s": _residual(curve, count) for count in (20, _ITERATIONS)}
        | {
            f"Rises of the {norm}": _rises(curve[key])
            for norm, key in (("rms", "residual"), ("largest", "largest"))
        }
        for (name, omega, smoothing), curve in curves.items()
    ]

    def panel(title: str, sweep: str, label: str, key: str = "residual") -> Panel:
        lines = {label.format(*case): curves[case][key][1:] for case in sweeps[sweep]}
        bounded = {name: np.where(np.less(y, 5 * y[0]), y, np.nan) for name, y in lines.items()}
        axes = "Iterations", "Residual, m/s" if key == "residual" else "Change of the impulses, N s"
        return Panel(title, axes, {name: (range(1, len(y) + 1), y) for name, y in bounded.items()}, log=True)

    panels = [
        panel("Figure 6: ω", "ω", "ω = {1}"),
        panel("Figure 7: ω", "ω", "ω = {1}", "change"),
        panel("Figure 8: λ", "λ", "λ = {2}"),
        panel("Figure 10: Jacobi", "Jacobi", "{0}, ω = {1}"),
    ]
    return Result(rows, panels)


def orders(study: Study) -> Result:
    """The orders of update that Negrut, Tasora and Anitescu weigh, on the same step."""
    cases = [("pgs", 1.0), ("sgs", 1.0), ("random-gs", 1.0), ("pgj", 0.3)]
    curves = study.kept("orders", lambda: watch(_bed(study), cases, 140))
    rows = [
        {"Method": name, "ω": omega}
        | {f"After {count}, mm/s": _residual(curve, count) for count in (20, 70, 140)}
        for (name, omega), curve in zip(cases, curves, strict=True)
    ]
    return Result(rows)


def stack_height(study: Study) -> Result:
    """The same spheres in ever narrower boxes."""
    widths = (40, 20) if study.small else (56, 40, 28, 20, 16, 13.5, 11.5)
    rows = [study.kept(f"stack-height-{width}", _stack, study, width) for width in widths]
    heights = [row["Height, d"] for row in rows]
    curves = {key: (heights, [row[key] for row in rows]) for key in rows[0] if key.startswith("Error")}
    return Result(
        rows, [Panel("Figure 9", ("Height, diameters", "Error of the velocities, mm/s"), curves, "o-")]
    )


def penetration(study: Study) -> Result:
    """The settled bed goes on under each setting, until its overlaps are steady."""
    steps, counts = ((0.005, 0.01), (20, 80)) if study.small else ((0.001, 0.0025, 0.005, 0.01), (20, 40, 80))
    schemes = {"Theirs, cold": ["solver.warm_start=false"], "Theirs, warm": []}
    cases = [
        (name, count, [*keys, f"solver.max_iterations={count}"])
        for name, keys in schemes.items()
        for count in counts
    ]
    rows, curves = [], {}
    for number, (name, count, keys) in enumerate([*cases, ("Default", "automatic", DEFAULT_SOLVER)]):
        depths = [study.kept(f"penetration-{number}-{step}", _depth, study, step, keys) for step in steps]
        columns = {f"{1e3 * step:g} ms": depth for step, depth in zip(steps, depths, strict=True)}
        rows.append({"Solver": name, "Iterations": count} | columns)
        if name.endswith("cold"):
            curves[f"{count} iterations"] = 1e3 * np.array(steps), depths
    return Result(rows, [Panel("Figure 11", ("Step, ms", "Deepest overlap, mm"), curves, "o-", log=True)])


def _residual(curve: dict[str, list[float]], count: int) -> float | str:
    residual = curve["residual"]
    diverged = len(residual) <= count or residual[count] > residual[0]
    return "diverged" if diverged else 1e3 * residual[count]


def _rises(values: list[float]) -> int:
    return int(np.count_nonzero(np.diff(values[1:]) > 0))


def _bed(study: Study) -> Path:
    sooner = ["time.end=3", "time.step=0.02", "solver.max_iterations=40"]
    study.run("sphere-stack", example("sphere-stack", sooner if study.small else []))
    return study.folder / "sphere-stack"


def _stack(study: Study, width: float) -> dict[str, Any]:
    """From no impulses. The error is the rms of the velocities, less those of a converged solution."""
    height, folder = max(_FILLED / width**2, 1.5 * _DIAMETER), study.folder / f"stack-{width}"
    box = [
        f"walls.box.max=[{width}, {width}, {height + 5}]",
        f"particles.0.region.max=[{width}, {width}, {height}]",
    ]
    settle = [*DEFAULT_SOLVER, f"time.end={4 if study.small else 12}"]
    run, _ = study.run(folder.name, example("sphere-stack", box, settle))
    # The overlaps that settling left are not to be undone within the step.
    bed = [*box, bed_of(folder), "solver.overlap=position"]
    exact, _ = _one_step([*bed, "solver.method=apgs", "solver.max_iterations=1000"])
    errors, residuals = {}, {}
    for count in _STACK_ITERATIONS:
        velocity, residual = _one_step([*bed, "solver.warm_start=false", f"solver.max_iterations={count}"])
        errors[count] = 1e3 * np.sqrt(np.mean(np.sum((velocity - exact) ** 2, axis=1)))
        residuals[count] = 1e3 * residual
    return {
        "Box, m": width,
        "Height, d": 2 * run[-1].position[:, 2].mean() / _DIAMETER,
        **{f"Error after {count}": error for count, error in errors.items()},
        **{f"Residual after {count}": residuals[count] for count in (20, 100)},
    }


def _one_step(keys: list[str]) -> tuple[np.ndarray, float]:
    simulation = distsim.Simulation(example("sphere-stack", keys), device="cpu", threads=1)
    simulation.step()
    return simulation.frame().velocity, simulation.report.residual


def _depth(study: Study, step: float, keys: list[str]) -> float:
    """In mm, from the positions alone."""
    bed = [bed_of(_bed(study)), f"time.step={step}"]
    simulation = distsim.Simulation(example("sphere-stack", bed, keys), device="cpu", threads=1)
    simulation.run(until=step * (15 if study.small else 200))
    centres = simulation.frame().position
    nearest = KDTree(centres).query(centres, k=2)[0][:, 1]
    return 1e3 * max(_DIAMETER - nearest.min(), 0.0)
