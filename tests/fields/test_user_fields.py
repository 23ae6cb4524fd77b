"""A scene's [fields], from a particle file through a run to its exports and to the next run."""

import re
import shutil

import h5py
import numpy as np
import pytest
from field_scenes import COUNT, FIELD_KEYS, burning, burnup_of, write_bed
from in_process import command_runner, read_rows
from restarts import assert_same_results
from scenes import scene, sphere, start

from distsim import InputError, Scene, load_scene, open_run
from distsim.analysis import export_frame
from distsim.analysis.pictures import write_report

ALL_IDS = np.arange(COUNT + 2)


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """At its end, some bodies have returned, some wait to, and two are new."""
    folder = tmp_path_factory.mktemp("fields")
    start(burning(write_bed(folder / "bed.csv")), output=folder / "run").run()
    return folder / "run"


def assert_keeps_values(frame):
    assert frame.passes.any() and len(frame.queued)
    assert sorted([*frame.id, *frame.queued.id]) == ALL_IDS.tolist()
    for part in (frame, frame.queued):
        assert list(part.fields) == ["burnup", "trend"]
        assert part.fields["burnup"].tolist() == burnup_of(part.id).tolist()
        assert set(part.fields["trend"]) == {7}


def test_frames_and_snapshots_hold_the_values(run):
    assert_keeps_values(open_run(run)[-1])
    with h5py.File(run / "snapshots/000001.vtkhdf") as file:
        data = file["VTKHDF/PointData"]
        assert data["burnup"][:].tolist() == burnup_of(data["id"][:]).tolist()


def test_a_resumed_run_keeps_them(run, tmp_path):
    given = burning(run.parent / "bed.csv")
    start(given, output=tmp_path).run(until=0.15)
    resumed = start(given, output=tmp_path)
    resumed.run()
    assert_same_results(tmp_path, run)
    assert_keeps_values(resumed.frame())
    with pytest.raises(ValueError, match="read-only"):
        resumed.frame().fields["burnup"][0] = 1


def test_they_do_not_change_the_motion(run):
    plain = start(burning(run.parent / "bed.csv", fields={}))
    plain.run()
    assert plain.frame().position.tobytes() == open_run(run)[-1].position.tobytes()
    assert plain.frame().fields == {} and '"fields":{' not in plain.scene.to_json()


def test_a_field_may_be_named_like_an_array_of_the_engine(device):
    fields, glass = {"trend": 1, "motion": 2, "count": 3}, {"glass": {"density": 2500, "friction": 0}}
    time = {"end": 1, "integrator": "bdf2"}
    simulation = start(Scene(time=time, materials=glass, bodies=[sphere([0, 0, 0])], fields=fields), device)
    simulation.step()
    assert {name: column[0] for name, column in simulation.frame().fields.items()} == fields


@pytest.mark.parametrize("source", ["", "snapshots/000001.vtkhdf"])
def test_the_next_run_keeps_them_and_may_add_others(run, source):
    frame = start(burning(run / source, fields={"age": 2, "trend": 0, "burnup": 9})).frame()
    for part in (frame, frame.queued):
        assert part.fields["burnup"].tolist() == burnup_of(part.id).tolist()
        assert (set(part.fields["trend"]), set(part.fields["age"])) == ({7}, {2})


def test_the_next_run_says_which_it_drops(run):
    with pytest.warns(match=r"lose the earlier run's trend\. .*\[fields\]"):
        assert list(start(burning(run, fields={"burnup": 0})).frame().fields) == ["burnup"]


def test_exports_carry_them_with_the_queue(run, tmp_path):
    frame, expected = open_run(run)[-1], burnup_of(ALL_IDS).tolist()
    for name in ("x.csv", "x.pbed", "x.npz", "x.dump"):
        export_frame(frame, tmp_path / name)
    for name in ("x.csv", "x.pbed.ids.csv"):
        assert [float(row["burnup"]) for row in read_rows(tmp_path / name)] == expected
    assert np.load(tmp_path / "x.npz")["burnup"].tolist() == expected
    for name in ("x.csv", "x.dump"):
        again = start(scene(particles=[{"file": str(tmp_path / name)}], fields=FIELD_KEYS)).frame()
        assert again.fields["burnup"].tolist() == expected


def read_one_column(folder, heading, fields):
    (folder / "bed.csv").write_text(f"x,y,z,radius,{heading}\n0,0,1,0.03,5\n")
    return start(scene(particles=[{"file": str(folder / "bed.csv")}], fields=fields)).frame().fields


@pytest.mark.parametrize(
    ("name", "heading"),
    [("burnup", "burn_up"), ("burnup", "Burn-up (MWd/kg)"), ("burnup", "burnpu"), ("u235", "U_235")],
)
def test_a_column_with_nearly_a_fields_name_gets_a_warning(tmp_path, name, heading):
    column = heading.split()[0].lower()
    message = rf'bed\.csv: no column is named "{name}".* starting value.* "{column}" is meant, rename it'
    with pytest.warns(match=message):
        assert read_one_column(tmp_path, heading, {name: 1})[name].tolist() == [1]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("heading", "expected"),
    [("temperature", {"burnup": 1}), ("pu240", {"pu241": 1}), ("burn_up", {"burnup": 1, "burn_up": 5})],
)
def test_a_column_of_another_quantity_gets_no_warning(tmp_path, heading, expected):
    fields = read_one_column(tmp_path, heading, dict.fromkeys(expected, 1))
    assert {name: values[0] for name, values in fields.items()} == expected


def test_a_picture_is_coloured_by_one(run, tmp_path, capsys):
    distsim = command_runner(capsys)
    distsim(f"render {run} --colour burnup --size 200 -o {tmp_path / 'x.png'}")
    assert (tmp_path / "x.png").stat().st_size


def test_output_fields_chooses_among_them(run, tmp_path):
    output = {"fields": ["burnup"], "precision": "single", "compression": True}
    start(burning(run.parent / "bed.csv", 0, output=output), output=tmp_path / "run").run()
    frame = open_run(tmp_path / "run")[0]
    assert frame.fields["burnup"] == pytest.approx(burnup_of(frame.id), rel=1e-7)
    assert "trend" in frame.missing and np.isnan(frame.fields["trend"]).all()
    export_frame(frame, tmp_path / "x.csv")
    assert {"burnup", "trend"} & read_rows(tmp_path / "x.csv")[0].keys() == {"burnup"}
    with pytest.warns(match="holds no .*trend"):
        assert set(start(burning(tmp_path / "run")).frame().fields["trend"]) == {7}
    with pytest.raises(InputError, match=r'output\.fields: "burnp" .* Did you mean "burnup"'):
        burning(run, output={"fields": ["burnp"]})


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({}, "fields was .*, is now left out"),
        (FIELD_KEYS | {"age": 0}, r"fields\.age was left out, is now 0"),
        (FIELD_KEYS | {"trend": 8}, r"fields\.trend was 7\.0, is now 8"),
    ],
)
def test_a_run_does_not_resume_with_other_fields(run, tmp_path, fields, message):
    with pytest.raises(InputError, match=f"different scene: {message}"):
        start(burning(run.parent / "bed.csv", fields=fields), output=shutil.copytree(run, tmp_path / "run"))


def test_a_damaged_field_is_refused(run, tmp_path):
    path = shutil.copy(run / "snapshots/000001.vtkhdf", tmp_path)
    for message in ("checksum of /VTKHDF/PointData/burnup", "has burnup nan"):
        with h5py.File(path, "r+") as file:
            file["VTKHDF/PointData/burnup"][0] = np.nan
            if "nan" in message:
                del file["VTKHDF/PointData/burnup"].attrs["checksum"]
        with pytest.raises(InputError, match=message):
            open_run(path)[0]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        *((f"{name} = 0", "already means") for name in ("mass", "Radius", "pass", "passes", "qw", "queued")),
        *((f"{name} = 0", "already means") for name in ("r", "pos_x", "omegaz", "x_mm", "universe", "T")),
        *((f'"{name}" = 0', "cannot name a column") for name in ("a/b", "=1+1", "a,b", "", ".", "a" * 65)),
        ("age = 0\nAge = 1", 'differs from "age" only in case'),
        ("age = nan", "must be finite"),
        ("age = -inf", "must be finite"),
        ('age = "old"', "old"),
        ("age = true", "not a number"),
        ("age = [1, 2]", "not a number"),
    ],
)
def test_a_bad_name_or_value_is_refused_with_its_line(tmp_path, line, message):
    (tmp_path / "scene.toml").write_text(f"time.end = 1\n[fields]\n{line}\n")
    with pytest.raises(InputError, match=rf"scene\.toml, line [34]: fields\..*{message}"):
        load_scene(tmp_path / "scene.toml")


def test_a_lammps_data_file_says_that_it_leaves_them_out(run, tmp_path):
    notes = export_frame(open_run(run)[-1], tmp_path / "x.data").notes
    assert "Left out the fields burnup, trend. A .dump file holds them." in notes


@pytest.mark.parametrize("name", ["nan", "inf", "e5", "size", "Größe", "u_235"])
def test_an_odd_name_stays_a_name_in_every_export(tmp_path, name):
    given = scene([sphere([0, 0, 0]), sphere([1, 0, 0])], fields={name: 2.5})
    for suffix in ("csv", "pbed", "npz", "dump"):
        export_frame(start(given).frame(), tmp_path / f"x.{suffix}")
    for table in ("x.csv", "x.pbed.ids.csv"):
        assert [row[name] for row in read_rows(tmp_path / table)] == ["2.5", "2.5"]
    assert np.load(tmp_path / "x.npz")[name].tolist() == [2.5, 2.5]
    for file in ("x.csv", "x.dump"):
        again = start(scene(particles=[{"file": str(tmp_path / file)}], fields={name: 0})).frame()
        assert again.fields[name].tolist() == [2.5, 2.5]


def test_the_report_can_colour_by_those_that_differ(run, tmp_path):
    write_report(run, tmp_path / "x.html")
    titles = re.findall(r'"title": "(\w+)"', (tmp_path / "x.html").read_text("utf-8"))
    assert {"burnup", "trend"} & set(titles) == {"burnup"}
