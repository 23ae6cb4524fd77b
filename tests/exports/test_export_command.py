import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from command_folder import BED, LABEL, SCENE, distsim_in_a_folder  # noqa: F401
from in_process import read_rows
from synthetic_beds import table_of, write_run

from distsim.analysis import export_frame, open_run
from distsim.analysis.exporting import tables as csv_export

pytestmark = pytest.mark.filterwarnings("always::UserWarning")


def test_export_is_sorted_exact_and_keeps_labels_as_text(distsim):
    random = np.random.default_rng(3)
    table = replace(
        table_of(random.normal(size=(25, 3)), random.uniform(0.01, 0.02, 25)),
        id=random.permutation(25) + 2**55,
        velocity=random.normal(size=(25, 3)),
        angular_velocity=random.normal(size=(25, 3)),
        mass=random.uniform(size=25),
        type=np.ones(25, np.int32),
        passes=random.integers(0, 9, 25, np.int32),
    )
    write_run(Path("other"), [table, BED], SCENE)
    distsim("export other -o x.csv --frame 0")
    rows, table = read_rows("x.csv"), table.take(np.argsort(table.id))
    assert ",".join(rows[0]) == "id,x,y,z,radius,vx,vy,vz,wx,wy,wz,qw,qx,qy,qz,mass,material,type,pass"
    assert [int(row["id"]) for row in rows] == table.id.tolist()
    assert [int(row["pass"]) for row in rows] == table.passes.tolist()
    orientation = np.tile([1, 0, 0, 0], (25, 1))
    np.testing.assert_array_equal(
        [[float(cell) for cell in list(row.values())[1:-3]] for row in rows],
        np.c_[table.position, table.radius, table.velocity, table.angular_velocity, orientation, table.mass],
    )
    assert {(row["material"], row["type"]) for row in rows} == {("graphite", "'" + LABEL)}


def test_export_moves_the_origin_then_changes_unit_and_reads_back(distsim):
    Path("one.csv").write_text("x,y,z,radius,vx,vy,vz,wx,wy,wz\n1,2,3,0.03,4,0,0,5,0,0\n")
    distsim("export one.csv -o x.csv --to-unit cm --origin 1 -1 0.5")
    (row,) = read_rows("x.csv")
    values = [float(row[key]) for key in ("x", "y", "z", "radius", "vx", "wx")]
    assert values == pytest.approx([0, 300, 250, 3, 400, 5])
    (frame,) = open_run("x.csv", unit="cm")
    np.testing.assert_allclose(np.c_[frame.position, frame.velocity], [[0, 3, 2.5, 4, 0, 0]])


def test_an_exported_bed_measures_the_same(distsim):
    distsim("export run -o x.csv")
    run, file = (
        distsim(f"analyze porosity {source} --cylinder 0.4 0.1 0.9 --json") for source in ("run", "x.csv")
    )
    assert json.loads(run.out)["porosity"] == pytest.approx(json.loads(file.out)["porosity"], abs=1e-14)


def test_an_empty_frame_exports_its_header(distsim):
    assert "no bodies" in distsim("export run --frame 0 -o x.csv").err
    assert Path("x.csv").read_text().startswith("id,x,y,z,")
    assert read_rows("x.csv") == []


def test_a_failed_export_leaves_the_earlier_file(distsim, monkeypatch):
    def full_disk(columns):
        yield (1, 2)
        raise OSError(28, "No space left on device")

    Path("x.csv").write_text("earlier")
    monkeypatch.setattr(csv_export, "rows", full_disk)
    assert "x.csv: cannot write: No space" in distsim("export run -o x.csv", status=2).err
    assert [path.read_text() for path in Path().glob("x.*")] == ["earlier"]


@pytest.mark.parametrize("suffix", ["data", "dump", "pbed", "npz", "stl"])
def test_every_format_takes_an_empty_frame(distsim, suffix):
    assert "no bodies" in distsim(f"export run --frame 0 -o x.{suffix} --remove-overlap").err
    assert Path(f"x.{suffix}").exists()


def test_fields_that_the_snapshot_lacks_get_no_columns(distsim):
    export_frame(replace(open_run("run")[-1], missing=frozenset({"velocity", "pass"})), "x.csv")
    assert ",".join(read_rows("x.csv")[0]) == "id,x,y,z,radius,wx,wy,wz,qw,qx,qy,qz,mass,material,type"


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("run -o x.xyz", "Use .csv"),
        ("run -o absent/x.csv", "does not exist"),
        ("run -o x.csv --to-unit s", "--to-unit"),
        ("run -o x.pbed --to-unit m", "always in cm"),
        ("run -o x.csv --origin 0 inf 0", "--origin"),
        ("cm.csv --diameter 6 -o cm.csv", "would be lost"),
        ("run -o x.csv --contacts grow", "for .stl"),
        ("run -o x.stl --contacts glue", "shrink, grow"),
        ("run -o x.stl --contact-size 5", "fraction"),
        ("run -o x.stl --facets 100", "80, 320"),
        ("run -o x.csv --vessel 1 0 1", "Add --remove-overlap"),
        ("run -o x.csv --remove-overlap --vessel 0.2 0 inf", "lie outside"),
        ("run -o x.csv --remove-overlap --vessel 1 2 1", "Z0 below Z1"),
        ("run -o x.vtp --remove-overlap", "only walls"),
        ("run -o x.vtp.series --frame 0", "every frame"),
        ("cm.csv --unit cm --diameter 6 -o x.vtp.series", "no walls"),
    ],
)
def test_bad_input_exits_2_and_writes_nothing(distsim, line, message):
    printed = distsim(f"export {line}", status=2)
    assert message in printed.err
    assert printed.out == ""
    assert sorted(path.name for path in Path().iterdir()) == ["cm.csv", "run"]
