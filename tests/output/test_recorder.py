import json
import math
from fractions import Fraction

import h5py
import numpy as np
import pytest
from drifting_simulation import WALL_LOAD, DriftingSimulation, assert_snapshot_holds, drifting_bodies
from hypothesis import given
from hypothesis import strategies as st
from in_process import read_rows

from distsim import open_run
from distsim.errors import InputError
from distsim.files.triggers import passed_multiple, reached
from distsim.scene import Scene


def snapshot_steps(folder):
    steps = []
    for entry in json.loads((folder / "snapshots.vtkhdf.series").read_text())["files"]:
        with h5py.File(folder / entry["name"]) as file:
            assert file.attrs["time"] == entry["time"]
            steps.append(file.attrs["step"])
    assert len(list((folder / "snapshots").iterdir())) == len(steps)
    return steps


@given(st.lists(st.integers(1, 40), min_size=1, max_size=200), st.integers(1, 100))
def test_triggers_agree_with_exact_arithmetic(steps_in_ms, interval_in_ms):
    time, exact, interval = 0.0, Fraction(0), Fraction(interval_in_ms, 1000)
    for step in steps_in_ms:
        later, exact_later = time + step / 1000, exact + Fraction(step, 1000)
        due = math.floor(exact_later / interval) > math.floor(exact / interval)
        assert passed_multiple(time, later, float(interval)) == due
        assert reached(later, float(interval)) == (exact_later >= interval)
        time, exact = later, exact_later


@pytest.mark.parametrize(
    ("every", "step", "expected"),
    [
        (None, 0.01, [0, 30]),
        (0.1, 0.01, [0, 10, 20, 30]),
        (0.1, 0.04, [0, 3, 5, 8]),
        (0.25, 0.01, [0, 25, 30]),
        (0.001, 0.1, [0, 1, 2, 3]),
    ],
)
def test_snapshots_fall_on_the_first_step_to_reach_their_time(tmp_path, every, step, expected):
    DriftingSimulation(tmp_path, every=every, step=step).run(0.3)
    assert snapshot_steps(tmp_path) == expected


def test_a_closing_snapshot_gives_way_to_the_next(tmp_path):
    simulation = DriftingSimulation(tmp_path, every=0.1)
    for until, expected in (
        (0, [0]),
        (0.1, [0, 10]),
        (0.1, [0, 10]),
        (0.15, [0, 10, 15]),
        (0.2, [0, 10, 20]),
    ):
        simulation.run(until)
        assert snapshot_steps(tmp_path) == expected
        assert len(read_rows(tmp_path / "walls.csv")) == len(expected)
    assert [int(row["step"]) for row in read_rows(tmp_path / "log.csv")] == list(range(1, 21))


def test_events_are_logged_once_each_and_names_stay_text(tmp_path):
    DriftingSimulation(tmp_path, every=0.7).run(2)
    assert (tmp_path / "events.csv").read_text().splitlines()[:2] == [
        "time,event,name,id,pass,x,y,z,mass",
        "0.01,remove,'=drain,1,1,0.1,0.2,0.3,4.0",
    ]
    assert [int(row["id"]) for row in read_rows(tmp_path / "events.csv")] == list(range(1, 201))


@pytest.mark.parametrize("fields", [[], ["pass", "velocity", "id"]])
def test_chosen_fields_in_single_precision(tmp_path, fields):
    DriftingSimulation(tmp_path, fields=fields, precision="single")
    with h5py.File(tmp_path / "snapshots" / "000000.vtkhdf") as file:
        assert set(file["VTKHDF/PointData"]) == {"id", "radius", *fields}
        assert "contacts" not in file
        expected = drifting_bodies(range(5), 0).position.astype(np.float32)
        np.testing.assert_array_equal(file["VTKHDF/Points"][:], expected, strict=True)
    assert open_run(tmp_path)[0].id.tolist() == list(range(5))


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"fields": ["velocty"]}, "output.fields.*velocity"),
        ({"fields": "velocity"}, "output.fields.*list"),
        ({"precision": "half"}, "output.precision.*single"),
        ({"compression": "gzip"}, "output.compression.*true"),
        ({"checkpoint_every": 0}, "output.checkpoint_every.*above zero"),
    ],
)
def test_bad_output_keys(keys, message):
    with pytest.raises(InputError, match=message):
        Scene(time={"end": 1}, output=keys)


def test_compression_is_lossless_and_smaller(tmp_path):
    sizes, ids = [], range(70_000)  # Two whole chunks, and part of a third.
    for compression in (False, True):
        DriftingSimulation(tmp_path / str(compression), ids, compression=compression)
        path = tmp_path / str(compression) / "snapshots" / "000000.vtkhdf"
        assert_snapshot_holds(path, ids)
        sizes.append(path.stat().st_size)
    assert sizes[1] < sizes[0] / 2


def test_log_and_summary(tmp_path):
    DriftingSimulation(tmp_path).run(0.1)
    assert (tmp_path / "log.csv").read_text().splitlines()[:2] == [
        "step,time,bodies,contacts,iterations,residual,max_overlap,kinetic_energy",
        "1,0.01,5,7,20,0.25,1e-06,0.3333333333333333",
    ]
    summary = json.loads((tmp_path / "summary.json").read_text())
    expected = {"steps": 10, "unconverged_steps": 3, "ranks": 1, "device": "cpu", "contact_sweeps": 1400}
    assert summary["notes"] == ["A note."]
    assert expected.items() <= summary.items()
    assert list(summary["seconds"]) == ["total", "stepping", "collision", "solver", "exchange", "output"]
    assert 0 < summary["seconds"]["output"] <= summary["seconds"]["total"]


@pytest.mark.parametrize("step", [0.01, 0.04])
def test_wall_loads_are_in_newtons_at_any_step(tmp_path, step):
    DriftingSimulation(tmp_path, every=0.1, step=step).run(0.25)
    rows = read_rows(tmp_path / "walls.csv")
    loads = [[float(row[name]) for name in ("fx", "fy", "fz", "tx", "ty", "tz")] for row in rows]
    np.testing.assert_allclose(loads, [0 * WALL_LOAD, WALL_LOAD, WALL_LOAD, WALL_LOAD], rtol=1e-12)


@pytest.mark.parametrize(("name", "cell"), [("=1+1", "'=1+1"), ("-x", "'-x"), ('a, "b"', 'a, "b"')])
def test_wall_names_stay_text(tmp_path, name, cell):
    DriftingSimulation(tmp_path, wall=name)
    assert read_rows(tmp_path / "walls.csv")[0]["wall"] == cell


def test_a_snapshot_explains_itself(tmp_path):
    simulation = DriftingSimulation(tmp_path, ids=[3, 0, 4])
    simulation.run(0.05)
    path = tmp_path / "snapshots" / "000001.vtkhdf"
    assert_snapshot_holds(path, [3, 0, 4])
    with h5py.File(path) as file:
        assert file.attrs["format_version"] == 1
        assert Scene.from_json(file["scene"].asstr()[()]) == simulation.scene
        assert file["material_names"].asstr()[:].tolist() == ["steel", "béton"]
        assert file["type_names"].asstr()[:].tolist() == [""]


@pytest.mark.parametrize("count", [0, 1, 100])
@pytest.mark.parametrize("output", [{}, {"compression": True, "contacts": True}])
def test_vtk_reads_a_snapshot(tmp_path, count, output, capfd):
    from vtkmodules.util.numpy_support import vtk_to_numpy
    from vtkmodules.vtkIOHDF import vtkHDFReader

    DriftingSimulation(tmp_path, ids=range(count), **output)
    reader = vtkHDFReader()
    reader.SetFileName(str(tmp_path / "snapshots" / "000000.vtkhdf"))
    reader.Update()
    grid = reader.GetOutput()
    assert capfd.readouterr().err == ""
    assert (grid.GetNumberOfPoints(), grid.GetNumberOfCells()) == (count, count)
    if count:
        expected = drifting_bodies(range(count), 0)
        np.testing.assert_array_equal(vtk_to_numpy(grid.GetPoints().GetData()), expected.position)
        for name in ("id", "radius", "velocity", "angular_velocity"):
            values = vtk_to_numpy(grid.GetPointData().GetArray(name))
            np.testing.assert_array_equal(values, getattr(expected, name))
        last = grid.GetCell(count - 1)
        assert (last.GetClassName(), last.GetPointId(0)) == ("vtkVertex", count - 1)
