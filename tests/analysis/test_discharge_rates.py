import warnings

import numpy as np
import pytest
from synthetic_beds import FLOOR, lattice, lattice_in_tube, scene_with, write_run
from synthetic_runs import (
    DRAIN,
    EVENT_COLUMNS,
    HOPPER,
    MASS,
    bodies,
    drained_run,
    event,
    periodic_scene,
    write_rows,
)

from distsim.analysis import discharge_rate, logs, open_run, residence_times
from distsim.analysis.flow.discharge import steady_slope
from distsim.errors import InputError
from distsim.scene import Scene
from distsim.scene.geometry import triangles

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

STEADY = np.arange(0.5, 2, 0.002)  # 500 bodies a second
BED = lattice_in_tube(0.5, layers=8)


def exits(times, **keys):
    return [event(time, **keys) for time in np.asarray(times).tolist()]


def test_rate_leaves_out_the_start_and_the_tail(tmp_path, monkeypatch):
    monkeypatch.setattr(logs, "_ROWS_AT_ONCE", 100)
    times = np.r_[0.5 - 0.4 * np.linspace(1, 0.1, 40), STEADY, 2 + np.geomspace(0.01, 0.9, 60)]
    result = discharge_rate(open_run(drained_run(tmp_path, exits(times), 4, left=[])))
    assert result.mass_rate == pytest.approx(500 * MASS, rel=1e-9)
    assert 0.5 <= result.steady[0] < 0.6 and 1.9 < result.steady[1] <= 2
    assert (result.state, result.bodies, result.mass[-1]) == ("drained", 850, pytest.approx(850 * MASS))


def test_the_standard_error_covers_the_true_rate_of_random_exits():
    random, mass = np.random.default_rng(0), np.arange(1.0, 2001)
    with warnings.catch_warnings(action="ignore"):  # Some streams drift by chance.
        slopes = [steady_slope(np.cumsum(random.exponential(0.01, 2000)), mass) for _ in range(100)]
    rates, errors = np.transpose([(rate, error) for rate, error, _ in slopes])
    assert rates.mean() == pytest.approx(100, rel=0.01)
    assert np.mean(np.abs(rates - 100) < 2 * errors) > 0.85
    assert errors.mean() == pytest.approx(100 / 2000**0.5, rel=0.25)


@pytest.mark.parametrize(
    ("end", "keys", "state"),
    [
        (2, {}, "flowing"),
        (4, {"left": BED[np.hypot(*BED[:, :2].T) > 0.2 + BED[:, 2]]}, "drained"),
        (4, {"outlets": [{**DRAIN, "active": [0, 2]}]}, "closed"),
        (4, {"walls": [{**FLOOR, "active": [1.9, 9]}]}, "closed"),
    ],
)
def test_other_ends_are_not_jams(tmp_path, end, keys, state):
    assert discharge_rate(open_run(drained_run(tmp_path, exits(STEADY), end, **keys))).state == state


def test_a_jam_and_a_pause_are_reported_and_left_out_of_the_rate(tmp_path):
    run = open_run(drained_run(tmp_path, exits(np.r_[STEADY, STEADY + 3]), 7))
    with pytest.warns(UserWarning, match="jammed at 4.998 s"), pytest.warns(UserWarning, match="1 pause"):
        result = discharge_rate(run)
    assert result.jammed
    assert result.pauses == [pytest.approx((1.998, 3.5))]
    assert result.mass_rate == pytest.approx(500 * MASS)


@pytest.mark.parametrize(
    ("opens", "fall", "state"),
    [(0.5, 0, "jammed"), (1.9, 0, "waiting"), (9, 0, "waiting"), (0.5, 1, "waiting")],
)
def test_an_arch_that_forms_before_anything_leaves(tmp_path, opens, fall, state):
    walls = [{"shape": "disk", "centre": [0, 0, 0], "radius": 0.5, "inner_radius": 0.07}]
    scene = scene_with([*walls, {**FLOOR, "active": [0, opens]}], outlets=[DRAIN])
    position = lattice_in_tube(0.3, layers=8)
    write_run(tmp_path, [bodies(position, velocity=np.tile([0.0, 0, -fall], (len(position), 1)))] * 5, scene)
    write_rows(tmp_path / "events.csv", EVENT_COLUMNS, [])
    with pytest.warns(UserWarning, match="Nothing flows"):
        assert discharge_rate(open_run(tmp_path)).state == state


@pytest.mark.parametrize(("faces", "state"), [(["-z", "+z"], "jammed"), (["+z"], "waiting")])
def test_an_arch_in_a_box_is_found_without_a_compiler(tmp_path, monkeypatch, faces, state):
    monkeypatch.setattr(triangles, "_kernels", None)
    shaft = {"shape": "box", "min": [0, 0, 0], "max": [0.24, 0.24, 1], "open": faces}
    write_run(tmp_path, [bodies(lattice("cubic", (4, 4, 6)))] * 5, scene_with([shaft], (), outlets=[DRAIN]))
    write_rows(tmp_path / "events.csv", EVENT_COLUMNS, [])
    with pytest.warns(UserWarning, match="Nothing flows"):
        assert discharge_rate(open_run(tmp_path)).state == state


def test_one_outlet_and_one_window(tmp_path):
    events = exits(STEADY) + exits(STEADY[:375:5], name="'=side") + exits(STEADY[375::3], name="'=side")
    run = open_run(drained_run(tmp_path, events, 2, outlets=[DRAIN, {**DRAIN, "name": "=side"}]))
    with (tmp_path / "events.csv").open("a") as file:
        file.write("2.1,remo")  # The run is still writing this row.
    assert discharge_rate(run, outlet="=side", stop=1.2).mass_rate == pytest.approx(100 * MASS)
    with pytest.raises(InputError, match="Choose from: drain, =side"):
        discharge_rate(run, outlet="top")
    with (tmp_path / "events.csv").open("a") as file:
        file.write("\n")
    with pytest.raises(InputError, match=rf"events.csv, line {len(events) + 2}: the row is damaged"):
        discharge_rate(run)


def test_no_flow_and_changing_flow_carry_warnings(tmp_path):
    with pytest.warns(UserWarning, match="Nothing flows"):
        assert discharge_rate(open_run(drained_run(tmp_path / "a", [], 1))).mass_rate == 0
    with pytest.warns(UserWarning, match="not steady"):
        discharge_rate(open_run(drained_run(tmp_path / "b", exits(2 * np.linspace(0, 1, 900) ** 2), 2)))


@pytest.mark.parametrize("periodic", [False, True])
def test_a_column_sinking_through_a_plane(tmp_path, periodic):
    position = lattice("cubic", (2, 2, 100)) + np.outer(np.arange(400) // 100, [0, 0, 0.013])
    heights = [position - [0, 0, 0.25 * k] for k in range(20)]
    tables = [bodies(each % 6 if periodic else each) for each in heights]
    scene = periodic_scene([0, 0, 6]) if periodic else scene_with([HOPPER])
    result = discharge_rate(open_run(write_run(tmp_path, tables, scene)), plane=0.1 if periodic else None)
    assert result.plane == (0.1 if periodic else 0)
    assert result.mass_rate == pytest.approx(4 * MASS * 0.5 / 0.06, rel=0.005)
    assert result.bodies == pytest.approx(4 * 4.75 / 0.06, abs=4)


def test_residence_by_radius_allows_for_those_still_inside(tmp_path):
    random, events = np.random.default_rng(1), []
    for body, time in enumerate(random.uniform(0, 10, 6000).tolist()):
        x, mean = ((0.1, 1.0), (0.4, 3.0))[body % 2]
        leaves = time + random.exponential(mean)
        keys = {"body": body // 3, "passes": body % 3}
        events += [event(time, "insert", x=x, **keys)] + [event(leaves, **keys)] * (leaves < 10)
    with pytest.warns(UserWarning, match="lower bound"):
        result = residence_times(open_run(drained_run(tmp_path, events, 10, left=[])), bins=2)
    inner, outer = result.rings
    assert [inner.median, outer.median] == pytest.approx([np.log(2), 3 * np.log(2)], rel=0.06)
    assert [inner.mean, outer.mean] == pytest.approx([1, 3 * -np.expm1(-10 / 3)], rel=0.06)
    assert outer.left + outer.inside == 3000
    assert outer.inside == pytest.approx(900 * -np.expm1(-10 / 3), rel=0.1)


def test_residence_in_a_batch_counts_from_the_first_exit(tmp_path):
    events = [event(1 + k / 4, body=k) for k in range(4)]
    left = [[0.1, 0, 1], [0, 0.1, 1], [0.4, 0, 1], [0, 0.4, 1]]
    result = residence_times(open_run(drained_run(tmp_path, events, 2, left=left)), bins=2)
    assert result.since == 1
    assert [ring.mean for ring in result.rings] == pytest.approx([0.125, 0.625])


def test_fixed_bodies_do_not_count_as_still_inside(tmp_path):
    rod = {"shape": "sphere", "radius": 0.03, "position": [0, 0, 0], "fixed": True}
    scene = Scene(
        time={"end": 1}, materials={"m": {"density": 1, "friction": 0}}, bodies=[rod], outlets=[DRAIN]
    )
    write_run(tmp_path, [bodies(np.outer(range(5), [0.1, 0, 0]))] * 5, scene)
    write_rows(tmp_path / "events.csv", EVENT_COLUMNS, [event(1 + k / 4, body=k + 1) for k in range(4)])
    overall = residence_times(open_run(tmp_path)).overall
    assert (overall.left, overall.inside, overall.mean) == (4, 0, pytest.approx(0.375))


def falling_circuit(folder, fields=None, count=30, cycle=0.15, end=3, outlets=(DRAIN,)):
    """Bodies enter at z = 0.1 and leave at 0, over three times between snapshots."""
    starts, events, tables = np.arange(count) * cycle / count, [], []
    for lap, body in np.ndindex(int(end / cycle) + 1, count):
        for kind, time, z in (("insert", 0.001, 0.1), ("remove", 0.101, 0.0)):
            time += starts[body] + lap * cycle
            events += [[time, kind, "drain", body, lap, 0.0, 0.0, z, MASS]] * bool(time <= end)
    for time in np.arange(0, end + 0.1, 0.5):
        laps, age = np.divmod(time - starts - 0.001, cycle)
        table = bodies(np.outer(0.1 - age, [0, 0, 1]), passes=laps.astype(np.int32))
        tables.append(table.take((laps >= 0) & (age < 0.1)))
    output = {"output": {"fields": fields}} if fields else {}
    write_run(folder, tables, scene_with([], (), outlets=list(outlets), **output))
    write_rows(folder / "events.csv", EVENT_COLUMNS, sorted(events))
    return open_run(folder)


@pytest.mark.parametrize("fields", [None, ["mass"]])
def test_a_plane_counts_the_passes_between_snapshots(tmp_path, fields):
    result = discharge_rate(falling_circuit(tmp_path, fields), plane=0.05)
    assert result.mass_rate == pytest.approx(200 * MASS)
    assert (result.bodies, result.state) == (len(np.arange(0.051, 3, 0.005)), "flowing")


def test_nothing_crosses_a_plane_above_the_inlet(tmp_path):
    with pytest.warns(UserWarning, match="Nothing flows"):
        assert discharge_rate(falling_circuit(tmp_path), plane=0.15).bodies == 0


TRAY = {"name": "drain", "region": {"shape": "box", "min": [-1, -1, -0.1], "max": [1, 1, 0.001]}}


@pytest.mark.parametrize(
    ("outlet", "plane"), [({"name": "drain", "below": 0.001}, -0.05), (TRAY, -0.05), (TRAY, -0.5)]
)
def test_a_plane_in_or_beyond_the_outlet_counts_what_it_takes(tmp_path, outlet, plane):
    result = discharge_rate(falling_circuit(tmp_path, outlets=[outlet]), plane=plane)
    assert (result.mass_rate, result.state) == (pytest.approx(200 * MASS), "flowing")


def test_a_plane_does_not_count_an_overflow_above_it(tmp_path):
    run = falling_circuit(tmp_path, outlets=[TRAY, {"name": "lower", "below": -1}])
    with pytest.warns(UserWarning, match="Nothing flows"):
        assert discharge_rate(run, plane=-0.5).bodies == 0


@pytest.mark.parametrize("periods", [0.9, 1.0, 2.3])
def test_a_periodic_column_that_goes_round_between_snapshots(tmp_path, periods):
    position, speed = lattice("cubic", (2, 2, 100)), 6 * periods / 0.5
    velocity = np.tile([0, 0, -speed], (400, 1))
    tables = [bodies((position + velocity * k / 2) % 6, velocity=velocity) for k in range(20)]
    result = discharge_rate(open_run(write_run(tmp_path, tables, periodic_scene([0, 0, 6]))), plane=0.1)
    assert result.mass_rate == pytest.approx(4 * MASS * speed / 0.06, rel=1e-5)


@pytest.mark.parametrize("last", [1.6, 1.99])
def test_a_jam_just_before_the_end(tmp_path, last):
    plate = {"shape": "disk", "centre": [0, 0, 0], "radius": 0.5, "inner_radius": 0.07}
    run = open_run(drained_run(tmp_path, exits(STEADY[last > STEADY]), 2, walls=[plate]))
    with pytest.warns(UserWarning, match="jammed at"):
        assert discharge_rate(run).state == "jammed"


def test_a_late_stop_is_a_jam_once_the_bed_is_still(tmp_path):
    with pytest.warns(UserWarning, match="jammed at"):
        assert discharge_rate(open_run(drained_run(tmp_path, exits(STEADY[:600]), 2))).state == "jammed"


def test_an_outlet_that_has_just_closed(tmp_path):
    run = open_run(drained_run(tmp_path, exits(STEADY[:745]), 2, outlets=[{**DRAIN, "active": [0, 1.99]}]))
    assert discharge_rate(run).state == "closed"


def test_an_arch_over_another_outlet_is_not_this_ones_jam(tmp_path):
    plate = {"shape": "disk", "centre": [0, 0, 0], "radius": 0.5, "inner_radius": 0.07}
    side = {"name": "side", "region": {"shape": "box", "min": [2, 0, -1], "max": [3, 1, 0]}}
    run = open_run(
        drained_run(tmp_path, exits(STEADY[:-5], name="side"), 2, outlets=[DRAIN, side], walls=[plate])
    )
    assert discharge_rate(run, outlet="side").state == "flowing"
    with pytest.warns(UserWarning, match="jammed at"):
        assert discharge_rate(run).state == "jammed"
