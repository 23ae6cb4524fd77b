"""Rigid bodies land without overlap, and come to rest however deep they lie."""

import math

import numpy as np
import pytest
from deep_scenes import WIDTH, frictionless_bed, periodic_column
from scenes import GRAVITY, RADIUS, WEIGHT, fingerprint, open_box, scene, start, wall_impulses
from scipy.spatial import KDTree

from validation.loads import brick_overlap

DIAMETER = 2 * RADIUS


def rms_speeds(simulation, until):
    speeds = []
    simulation.run(until, lambda now: speeds.append(math.sqrt((now.frame().velocity ** 2).sum(1).mean())))
    return speeds


def overlap(position):
    nearest = KDTree(position).query(position, k=2)[0][:, 1].min()
    return max(DIAMETER - nearest, RADIUS - position.min(), RADIUS - WIDTH + position[:, :2].max())


@pytest.fixture(scope="module")
def deep_bed(device):
    """It lands at 8 m/s. Its overlaps then, true and logged; its speeds and weight in the sixth second."""
    simulation, overlaps = start(frictionless_bed(), device), []
    simulation.run(1, lambda now: overlaps.append((overlap(now.frame().position), now.report.max_overlap)))
    simulation.run(until=5)
    wall_impulses(simulation)
    return simulation, np.array(overlaps).T, rms_speeds(simulation, 6), -wall_impulses(simulation)[0, 2]


def test_a_landing_overlaps_by_under_2_percent_and_the_log_says_so(deep_bed):
    true, logged = deep_bed[1] / DIAMETER
    assert true.max() < 0.02
    assert logged.max() == pytest.approx(true.max(), abs=0.002)


def test_the_floor_carries_a_frictionless_bed_150_deep(deep_bed):
    simulation, _, _, load = deep_bed
    assert load == pytest.approx(3 * 3 * 222 * WEIGHT, rel=2e-3)
    assert simulation.frame().position[:, 2].max() > 150 * DIAMETER
    assert simulation.report.max_overlap < 0.01 * DIAMETER


def test_a_frictionless_bed_150_deep_stays_at_rest(deep_bed):
    assert max(deep_bed[2]) < 1e-3


def test_a_column_200_deep_rests_until_its_floor_goes(device):
    simulation = start(periodic_column(end=5.1, floor_until=5), device)
    simulation.run(until=4.5)
    assert max(rms_speeds(simulation, 5)) < 1e-3
    assert simulation.frame().position[:, 2].max() > 200 * DIAMETER
    simulation.run()
    assert simulation.frame().velocity[:, 2].mean() == pytest.approx(-0.1 * GRAVITY, rel=1e-3)


def test_bricks_that_tumble_in_long_steps_overlap_by_under_2_percent(device):
    region = {"shape": "box", "min": [0, 0, 1], "max": [1, 1, 4]}
    bricks = [{"count": 120, "body": {"shape": "box", "size": [0.2, 0.1, 0.05]}, "region": region}]
    simulation, overlaps = start(scene([], open_box(1), end=1, step=0.01, particles=bricks), device), []
    simulation.run(progress=lambda now: overlaps.append(brick_overlap(now.frame())))
    assert 0 < max(overlaps) < 0.02


def test_a_deep_bed_resumes_with_the_same_bits(device, tmp_path):
    """It stops in halved steps, and while it gets the sweeps for sway."""
    bed = frictionless_bed(layers=100, end=2.6)
    unbroken, stops = start(bed, device, output=tmp_path / "unbroken"), {}

    def note(now):
        stops.setdefault((now.engine.clock.halvings > 0, now.engine.memory.sway_sweeps > 0), now.steps)

    unbroken.run(progress=note)
    assert {(True, False), (False, True)} <= set(stops)
    for last in (*sorted(stops.values()), math.inf):
        resumed = start(bed, device, output=tmp_path / "resumed")
        resumed.run(stop=lambda now, last=last: now.steps > last)
        resumed.close()
    assert fingerprint(resumed) == fingerprint(unbroken)
