"""Folders of runs whose answers follow from formulas."""

import json
from pathlib import Path

import numpy as np
import pytest
from in_process import command_runner, read_rows
from synthetic_beds import DIAMETER, FLOOR, lattice, lattice_in_tube, scene_with, table_of, tube, write_run
from synthetic_runs import DRAIN, EVENT_COLUMNS, MASS, bodies, event, write_rows

pytestmark = pytest.mark.filterwarnings("always::UserWarning")


@pytest.fixture
def analyze(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    command = command_runner(capsys)
    return lambda line, status=0: command(f"analyze {line}", status)


def ended_run(name, table, scene):
    folder = write_run(Path("sweep", name), [table] * 2, scene)
    (folder / "summary.json").write_text('{"status": "finished"}')
    return folder


def test_mean_and_spread_of_porosity_in_the_shared_bulk(analyze):
    shrinking = np.array([1, 0.98, 0.96])
    sides = {"domain": {"periodic": {"x": [0, 0.3], "y": [0, 0.3]}}}
    for seed, (factor, layers) in enumerate(zip(shrinking, (20, 16, 24), strict=True)):
        table = table_of(lattice("cubic", (5, 5, layers)), factor * DIAMETER / 2)
        ended_run(f"s{seed}", table, scene_with(seed=seed, **sides))
    each = 1 - np.pi / 6 * shrinking**3
    printed = analyze(
        "porosity sweep --box 0 0.3 0 0.3 0.12 0.6 --profile axial --bins 4 --json --plot a.png"
    )
    result = json.loads(printed.out)
    expected = {"porosity": each.mean(), "deviation": each.std(ddof=1)}
    for row in (result, *result["profile"]):
        assert {name: row[name] for name in expected} == pytest.approx(expected)
    assert result["runs"] == [
        pytest.approx({"run": f"s{k}", "seed": k, "porosity": each[k]}) for k in range(3)
    ]
    assert printed.err == ""

    lowest = json.loads(analyze("porosity sweep/s1 --json").out)
    assert lowest["level"] == pytest.approx(16 * DIAMETER, abs=0.1 * DIAMETER)
    Path("sweep/s2/summary.json").unlink()
    printed = analyze("porosity sweep --json --plot b.png")
    assert json.loads(printed.out)["region"]["z"] == pytest.approx(lowest["region"]["z"], abs=0.01)
    assert "s2: has not ended" in printed.err
    assert "Name one of them, such as sweep/s0" in analyze("voronoi sweep", 2).err


@pytest.mark.parametrize("sign", [1, -1])
def test_the_shared_bulk_of_beds_that_lie_along_x(analyze, sign):
    keys = {"domain": {"periodic": {"y": [0, 0.3], "z": [0, 0.3]}}, "gravity": [-sign, 0, 0]}
    for seed, layers in enumerate((20, 16)):
        table = table_of(lattice("cubic", (layers, 5, 5)) * [sign, 1, 1])
        ended_run(f"s{seed}", table, scene_with([{**FLOOR, "normal": [sign, 0, 0]}], seed=seed, **keys))
    result = json.loads(analyze("porosity sweep --profile axial --json --plot a.png").out)
    assert result["region"] == json.loads(analyze("porosity sweep/s1 --json").out)["region"]
    assert result["porosity"] == pytest.approx(1 - np.pi / 6, abs=0.02)


def slope(degrees):
    position = lattice("cubic", (16, 6, 4))
    position[:, 2] += position[:, 0] * np.tan(np.radians(degrees))
    return table_of(position)


def test_a_measured_angle_is_matched_between_runs(analyze):
    for name, pull, degrees in (("=a", -8, 30), ("b", -10, 20), ("c", -12, 16)):
        ended_run(name, slope(degrees), scene_with(gravity=[0, 0, pull]))
    result = json.loads(analyze("surface sweep --match '27.5 deg' --json --csv a.csv --plot a.png").out)
    assert result["match"] == {"key": "gravity.2", "value": pytest.approx(-8.5, abs=0.01)}
    assert [row["run"] for row in read_rows("a.csv")] == ["c", "b", "'=a"]
    assert (
        "16.0 to 30.0 degrees, and --match asks for 1547.0. Write"
        in analyze("surface sweep --match 27", 2).err
    )
    assert "Give the folder that holds them" in analyze("surface sweep/b --match 27deg", 2).err
    assert "--match" not in analyze("surface missing --match 27deg", 2).err
    ended_run("d", slope(25), scene_with(gravity=[0, 0, -9], solver={"max_iterations": 7}))
    assert "gravity.2, solver.max_iterations" in analyze("surface sweep --match 27deg", 2).err


def test_a_run_that_repeats_another_gets_a_warning(analyze):
    for name, seed in (("a", 1), ("b", 2), ("c", 1)):
        ended_run(name, slope(20), scene_with(seed=seed))
    (warning,) = analyze("surface sweep").err.splitlines()
    assert "c: has the same scene as a" in warning


def test_an_angle_averaged_over_frames(analyze):
    write_run(Path("drum"), [slope(degrees) for degrees in (0, 20, 24, 28)], scene_with())
    result = json.loads(analyze("surface drum --start 0.5 --json --plot a.png").out)
    assert (result["angle_degrees"], result["angle_deviation_degrees"]) == pytest.approx((24, 4), abs=0.05)
    assert "Give only one" in analyze("surface drum --start 0.5 --frame 1", 2).err


@pytest.mark.parametrize("shape", ["disk", "cone"])
def test_beverloo_constants_are_recovered_without_the_jammed_run(analyze, shape):
    bed = bodies(lattice("cubic", (12, 12, 16)) - [0.36, 0.36, 0])
    sides = {"periodic": {"x": [-0.36, 0.36], "y": [-0.36, 0.36]}}
    for opening in (0.2, 0.4, 0.5, 0.7):
        wall = {"shape": "disk", "centre": [0, 0, 0], "radius": 1, "inner_radius": opening / 2}
        if shape == "cone":
            wall = {"shape": "cone", "base": [0, 0, -0.1], "radius": [opening / 2, 1], "height": 0.1}
        folder = ended_run(str(opening), bed, scene_with([wall], outlets=[DRAIN], domain=sides))
        rate = 0.62 * MASS / DIAMETER**3 * 9.81**0.5 * (opening - 1.4 * DIAMETER) ** 2.5
        times = np.arange(0.1, 0.5, MASS / rate) if opening > 0.2 else []
        write_rows(folder / "events.csv", EVENT_COLUMNS, [event(time) for time in times])
    printed = analyze("discharge sweep --json --plot a.png")
    law = json.loads(printed.out)["beverloo"]
    assert (law["coefficient"], law["offset"], law["exponent"]) == pytest.approx((0.62, 1.4, 2.5), rel=0.01)
    assert "0.2: Nothing flows" in printed.err


def test_channels_of_a_parabolic_flow(analyze):
    """With v = V (1 − s) and s = (r / R)², the share of the flow inside r is 1 − (1 − s)²."""
    position = np.random.default_rng(1).uniform([-0.5, -0.5, 0], [0.5, 0.5, 1], (100_000, 3))
    position = position[np.hypot(*position[:, :2].T) < 0.5]
    velocity = np.outer(1 - 4 * (position[:, :2] ** 2).sum(axis=1), [0, 0, -0.2])
    for name, sign in (("down", 1), ("up", -1)):
        write_run(Path(name), [bodies(position, velocity=sign * velocity)], scene_with([tube(0.5)]))
    result = json.loads(analyze("channels down --count 4 --cell 0.04 --json --plot a.png").out)
    s = 1 - np.sqrt(1 - np.arange(5) / 4)
    radii = np.mean([[row[f"r{k}"] for k in range(5)] for row in result["boundaries"]], axis=0)
    assert radii[:4] == pytest.approx(0.5 * np.sqrt(s[:4]), abs=0.004)
    assert result["transit_times"] == pytest.approx(4 * np.diff(s) / 0.1, rel=0.04)
    assert "does not drain" in analyze("channels up", 2).err
    assert "--count is 0" in analyze("channels down --count 0", 2).err


def test_inventory_over_rate_and_the_drive_of_a_turning_wall(analyze):
    bed = bodies(lattice_in_tube(0.3, layers=2))
    walls = [FLOOR, {**tube(0.5), "angular_velocity": [0, 0, -2]}]
    folder = write_run(Path("core"), [bed] * 2, scene_with(walls, outlets=[DRAIN]))
    events = [event(k / 1000, kind, k) for k in range(1, 400) for kind in ("remove", "insert")]
    write_rows(folder / "events.csv", EVENT_COLUMNS, events)
    assert json.loads(analyze("residence core --json").out)["inventory_over_rate"] == pytest.approx(
        len(bed) / 1000
    )
    loads = [[time, wall, 0, 0, 0, 5, 0, 3] for time in (0, 0.5) for wall in ("floor", "vessel")]
    write_rows(folder / "walls.csv", ("time", "wall", "fx", "fy", "fz", "tx", "ty", "tz"), loads)
    assert json.loads(analyze("walls core --json").out)["drives"] == [
        {"wall": "vessel", "torque": 3, "power": 6}
    ]
