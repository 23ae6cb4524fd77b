"""The rate that a run picks from `plant_rate`, against a slower one."""

from __future__ import annotations

import numpy as np

import distsim
from distsim.analysis import Cylinder, Frame, Run, porosity
from distsim.analysis.logs import read_events
from distsim.fields import joined
from validation.parts import example
from validation.study import Finding, Result, Study, near, within

SLOW = 20  # pebbles a second
_OPENS = 2.0  # s
_RINGS = (0, 0.2, 0.4, 0.6)  # m
_BULK = Cylinder(radius=0.6, z=(0, 0.4))


def slow_limit(study: Study) -> Result:
    """One inventory of the `reactor` example, from eight beds. The small case has a quarter of one."""
    seeds, count = ((1,), 1000) if study.small else (range(1, 9), 4000)
    plant = 'outlets=[{ below = -0.4, plant_rate = "1.5 / minute", return_to = "top" }]'
    picked = distsim.load_scene("reactor", [plant]).outlets[0].rate
    fast, slow = ([_recirculated(study, seed, rate, count) for seed in seeds] for rate in (picked, SLOW))
    beds = [run.between(_OPENS, _OPENS)[0] for run in fast]
    ours, limit = (
        np.mean([_stays(*pair, count) for pair in zip(runs, beds, strict=True)], axis=0)
        for runs in (fast, slow)
    )
    findings = [
        near(f"Residence from {low:g} to {high:g} m, in discharges", right, value, 0.03, 0, main=not low)
        for low, high, right, value in zip(_RINGS, _RINGS[1:], limit, ours, strict=False)
    ]
    value, right = (
        np.mean([porosity(frame, _BULK).porosity for run in runs for frame in run[len(run) // 2 :]])
        for runs in (fast, slow)
    )
    subject = f"Porosity at {picked:g} pebbles a second, against {SLOW}"
    return Result([Finding(subject, f"{right:.4f}", value, within(right, 0.003), 4), *findings])


def _recirculated(study: Study, seed: int, rate: float, count: int) -> Run:
    outlet = f"outlets.discharge.active.0={_OPENS}", f"outlets.discharge.rate={rate}"
    times = f"time.end={_OPENS + count / rate}", f"output.every={1 if rate > SLOW else 5}"
    scene = example("reactor", f"seed={seed}", "inlets.top.above_bed=0.12", *outlet, *times)
    return study.prepare(f"slow-{rate:g}-{seed}", scene)


def _stays(run: Run, bed: Frame, count: int) -> list[float]:
    """By ring above the funnel: the mean discharges that a pebble of the bed waits for, up to `count`."""
    exits = joined(list(read_events(run, "remove", {"id": np.int64, "pass": np.int64})))
    first, waits = np.flatnonzero(exits["pass"] == 0), np.full(len(bed), count)
    waits[exits["id"][first]] = first
    ring = np.searchsorted(_RINGS, np.hypot(*bed.position[:, :2].T))
    return [waits[bed.id[(ring == k) & (bed.position[:, 2] > 0)]].mean() for k in range(1, len(_RINGS))]
