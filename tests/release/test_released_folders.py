"""The run folders that version 0.1.0 wrote still open, analyse, export, start other runs and resume."""

import json
import shutil
from pathlib import Path

import h5py
import numpy as np
import pytest
from in_process import command_runner, read_rows

from distsim import Simulation, load_scene, open_run

FOLDERS = Path(__file__).parent / "0.1.0" / "folders"
NAMES = ["bed", "topped", "core", "machine"]
GRAVITY = 9.81
PEBBLE_VOLUME = 4 / 3 * np.pi * 0.03**3
PEBBLE_WEIGHT = 1750 * PEBBLE_VOLUME * GRAVITY
COLUMNS = ["id", "radius", "mass", "velocity", "angular_velocity", "orientation", "shape"]


@pytest.fixture(autouse=True)
def distsim(capsys, tmp_path, monkeypatch):
    shutil.copytree(FOLDERS, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    return command_runner(capsys)


@pytest.fixture
def resume(distsim, device):
    """Runs a folder to its end, checks that its output has no gap or repeat, and gives its frames."""

    def resume(name, times, options=""):
        distsim(f"run {name}.toml -o {name} --device {device} --threads 1 {options}")
        summary, log = read_summary(name), read_rows(f"{name}/log.csv")
        assert (summary["status"], summary["resumes"]) == ("finished", 1)
        assert column(log, "step").tolist() == list(range(1, summary["steps"] + 1))
        assert (np.diff(column(log, "time")) > 0).all()
        kept = 140 if name == "machine" else read_summary(FOLDERS / name)["steps"]
        for before, after in zip(read_rows(FOLDERS / name / "log.csv")[:kept], log[:kept], strict=True):
            assert before.items() <= after.items()

        run = open_run(name)
        assert run.times == pytest.approx(times, abs=0.011)  # Up to a step late.
        assert summary["snapshots"] == len(times)
        series = json.loads(Path(name, "snapshots.vtkhdf.series").read_bytes())["files"]
        assert [Path(name, entry["name"]) for entry in series] == snapshots(name)
        assert [entry["time"] for entry in series] == run.times.tolist()
        for kind, entries in (("wall", run[0].scene.walls), ("joint", run[0].scene.joints)):
            rows = read_rows(f"{name}/{kind}s.csv") if entries else []
            expected = [(time, entry.name) for time in run.times for entry in entries]
            assert [(float(row["time"]), row[kind]) for row in rows] == expected
        return list(run)

    return resume


def snapshots(name):
    return sorted(Path(name).glob("snapshots/*.vtkhdf"))


def read_summary(folder):
    return json.loads(Path(folder, "summary.json").read_bytes())


def column(rows, name):
    return np.array([float(row[name]) for row in rows])


def last_points(name):
    with h5py.File(snapshots(FOLDERS / name)[-1]) as file:
        ids = file["VTKHDF/PointData/id"][()]
        return np.sort(ids), file["VTKHDF/Points"][()][np.argsort(ids)]


@pytest.mark.parametrize(("name", "frames"), [("bed", 3), ("topped", 2), ("core", 6), ("machine", 3)])
def test_every_frame_opens_whole_without_its_inputs(name, frames):
    for path in [*Path().glob("*.toml"), Path("floor.obj")]:
        path.unlink()
    Path(name).rename("moved")
    run = open_run("moved")
    assert len(run) == frames
    for frame, path in zip(run, snapshots("moved"), strict=True):
        with h5py.File(path) as file:
            assert (frame.time, frame.step) == (file.attrs["time"], file.attrs["step"])
            order = np.argsort(file["VTKHDF/PointData/id"][()])
            stored = {key: rows[()][order] for key, rows in file["VTKHDF/PointData"].items()}
            assert np.array_equal(frame.position, file["VTKHDF/Points"][()][order])
            for key in stored.keys() & COLUMNS:
                assert np.array_equal(getattr(frame, key), stored[key]), key
            assert np.array_equal(frame.passes, stored["pass"])
            for key in ("material", "type"):
                assert getattr(frame, key).tolist() == file[f"{key}_names"].asstr()[()][stored[key]].tolist()
            assert frame.scene.time.end == json.loads(file["scene"][()])["time"]["end"]
            assert (frame.contacts is not None) == (name == "bed")
            if name == "bed":
                keys = ("first", "second", "point", "normal", "force")
                found = np.column_stack([getattr(frame.contacts, key) for key in keys])
                written = np.column_stack([file["contacts"][key][()] for key in keys])
                assert sorted(found.tolist()) == sorted(written.tolist())
    if name in ("bed", "topped"):
        assert np.abs(run[-1].scene.walls[0].triangles()).max(axis=(0, 1)).tolist() == [0.25, 0.25, 0]


def test_the_bed_analyses(distsim):
    answer = json.loads(distsim("analyze porosity bed --cylinder 0.2 -0.1 1.9 --json").out)
    assert answer["volume"] * (1 - answer["porosity"]) == pytest.approx(170 * PEBBLE_VOLUME, rel=1e-3)
    walls = json.loads(distsim("analyze walls bed --json").out)["walls"]
    assert column(walls, "fz").tolist() == column(read_rows("bed/walls.csv")[-2:], "fz").tolist()
    # With friction, a sphere at rest has between 4 and 6 contacts on average.
    assert 4 < json.loads(distsim("analyze contacts bed --json").out)["coordination"] < 6


def test_the_core_analyses(distsim):
    discharge = json.loads(distsim("analyze discharge core --json").out)
    removed = [row for row in read_rows("core/events.csv") if row["event"] == "remove"]
    assert discharge["mass"] == pytest.approx(column(removed, "mass").sum())
    assert discharge["mass_rate"] == pytest.approx(40 * 1750 * PEBBLE_VOLUME, rel=0.02)
    assert json.loads(distsim("analyze residence core --json").out)["rings"]


@pytest.mark.parametrize("name", ["core", "machine"])
def test_a_report_is_made_from_the_logs_and_summary(distsim, name):
    distsim(f"report {name} -o report.html")
    assert f"{len(read_rows(f'{name}/log.csv'))}" in Path("report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize("name", NAMES)
def test_the_last_frame_exports(distsim, name):
    distsim(f"export {name} -o bodies.csv")
    rows = {int(row["id"]): [float(row[axis]) for axis in "xyz"] for row in read_rows("bodies.csv")}
    ids, points = last_points(name)
    assert np.array([rows[id] for id in ids]) == pytest.approx(points, abs=1e-7)


@pytest.mark.parametrize("name", NAMES)
def test_a_new_run_starts_from_the_last_frame(name, device):
    material = "steel = { density = 7800" if name == "machine" else "graphite = { density = 1750"
    Path("next.toml").write_text(
        f'time.end = 0.02\nmaterials.{material}, friction = 0.3 }}\nparticles = [{{ file = "{name}" }}]\n'
    )
    simulation = Simulation(load_scene("next.toml"), device, output="next", threads=1)
    simulation.run()
    start, (ids, points) = open_run("next")[0], last_points(name)
    assert start.position[np.isin(start.id, ids)] == pytest.approx(points, abs=1e-7)
    assert simulation.status == "finished"


def test_a_finished_run_is_left_as_it_is(distsim, device):
    distsim(f"run bed.toml -o bed --device {device}")
    for path in (FOLDERS / "bed").rglob("*.*"):
        assert path.relative_to(FOLDERS).read_bytes() == path.read_bytes()


def test_the_bed_goes_on_at_rest_under_its_weight(resume):
    frames = resume("bed", [0, 1, 2, 3], "--set time.end=3")
    assert np.linalg.norm(frames[-1].position - frames[-2].position, axis=1).mean() < 0.002 * 0.06
    assert column(read_rows("bed/walls.csv")[-2:], "fz").sum() == pytest.approx(
        -170 * PEBBLE_WEIGHT, rel=1e-3
    )
    contacts = frames[-1].contacts
    assert contacts.force[contacts.second < 0, 2].sum() == pytest.approx(-170 * PEBBLE_WEIGHT, rel=1e-2)


def test_the_ball_lands_on_the_earlier_bed(resume):
    first, *_, last = resume("topped", [0, 1, 1.5])
    assert last.id.tolist() == first.id.tolist() == list(range(172))
    (ball,), (probe,) = (np.flatnonzero(np.isclose(last.radius, radius)) for radius in (0.04, 0.02))
    assert 0.4 < last.position[ball, 2] < 0.6  # 170 pebbles at a packing of 0.5 to 0.6 stand 0.4 to 0.48 m.
    assert np.flatnonzero(last.fixed).tolist() == [probe]
    assert last.position[probe].tolist() == [0, 0, 1.5]
    assert np.abs(last.velocity).max() < 0.1


def test_the_core_takes_back_every_queued_pebble(resume):
    assert len(open_run("core")[-1]) == 60 - 24
    last = resume("core", np.arange(13) / 2, "--set time.end=6")[-1]
    assert last.id.tolist() == list(range(60))
    assert set(last.type) == {"fuel"}
    assert last.position[:, 2].min() > 0.029 and np.hypot(*last.position.T[:2]).max() < 0.101
    events, earlier = read_rows("core/events.csv"), read_rows(FOLDERS / "core/events.csv")
    assert events[: len(earlier)] == earlier
    assert len(events) / 2 == pytest.approx(40 * 2.5, abs=2)
    for id, passes in zip(last.id, last.passes, strict=True):
        story = [(row["event"], int(row["pass"])) for row in events if int(row["id"]) == id]
        assert story == [step for done in range(passes) for step in (("remove", done), ("insert", done + 1))]


def test_the_killed_machine_goes_on_from_its_checkpoint(resume):
    last = resume("machine", np.arange(5) / 2)[-1]
    rail, shaft = read_rows("machine/joints.csv")[-2:]
    # 3.9 N on 7.8 kg for 2 s. A first-order step of 5 ms adds 2.5 mm.
    assert last.position[0] == pytest.approx([1, 1, 0], abs=0.003)
    assert last.velocity[0] == pytest.approx([1, 0, 0], abs=1e-4)
    assert float(rail["position"]) == pytest.approx(last.position[0, 0])
    assert float(shaft["position"]) == pytest.approx(2 * 2, abs=1e-4)
    assert column(read_rows("machine/joints.csv")[2:], "fz") == pytest.approx(7.8 * GRAVITY, rel=1e-4)
