"""No command's output may replace a file of any run, or one that its source was made from."""

import os
from pathlib import Path

import pytest
from command_folder import BED, SCENE, distsim_in_a_folder  # noqa: F401
from synthetic_beds import FLOOR, scene_with, table_of, write_run

from distsim import InputError, open_run
from distsim.analysis import export_frame
from distsim.analysis.destinations import check_destination
from distsim.files.logs import STEP_COLUMNS

FILES = "walls.csv joints.csv events.csv summary.json checkpoint.h5 snapshots.vtkhdf.series walls/0.npy .lock"
TRIANGLE = (
    "solid\nfacet normal 0 0 1\nouter loop\nvertex 0 0 0\nvertex 1 0 0\nvertex 0 1 0\nendloop\nendfacet\n"
)


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.fixture
def other(distsim):
    folder = write_run(Path("other"), [table_of([[0, 0, 1]])], SCENE)
    (folder / "walls").mkdir()
    (folder / "log.csv").write_text(",".join(STEP_COLUMNS) + "\n")
    for name in FILES.split():
        (folder / name).write_text(name)
    return folder


@pytest.mark.parametrize(
    "line",
    [
        "export run -o other/log.csv",
        "export run -o other/snapshots/../walls.csv",
        "export run -o linked/events.csv",
        "export run -o deep/../joints.csv",
        "export run -o link.csv",
        "export run -o link.vtp.series",
        "export run/snapshots/000001.vtkhdf -o run/log.csv",
        "analyze porosity cm.csv --unit cm --diameter 6 --profile axial --csv other/checkpoint.h5",
        "analyze porosity run --profile axial --csv run/snapshots/000000.vtkhdf",
        "analyze porosity run --profile radial --plot link.png",
        "render run -o link.png",
        "report run -o link.html",
    ],
)
def test_no_command_replaces_a_file_of_a_run(distsim, other, line):
    Path("linked").symlink_to(other)
    Path("deep").symlink_to(other / "snapshots")
    for suffix in ("csv", "png", "html", "vtp.series"):
        Path(f"link.{suffix}").symlink_to(other / "summary.json")
    before = contents()
    assert "belongs to the run" in distsim(line, status=2).err
    assert contents() == before


@pytest.mark.parametrize("name", [*FILES.split(), "log.csv", "checkpoint.h5.part", "snapshots/000007.vtkhdf"])
def test_every_file_of_a_run_is_known(other, name):
    with pytest.raises(InputError, match="belongs to the run"):
        check_destination(other / name)


def test_a_run_without_its_snapshots_is_kept_from_python_too(other):
    (other / "snapshots/000000.vtkhdf").unlink()
    with pytest.raises(InputError, match="belongs to the run"):
        export_frame(open_run("run")[-1], other / "walls.csv")


def test_other_names_in_a_run_and_the_same_names_elsewhere_are_free(distsim, other):
    for name in ("other/bed.csv", "log.csv", "walls.csv") * 2:
        distsim(f"export run -o {name}")
        assert len(open_run(name)[0]) == len(BED.id)


@pytest.mark.parametrize("source", ["sweep/a", "sweep/a/snapshots/000000.vtkhdf", "sweep", "scene.toml"])
def test_the_files_that_a_scene_names_are_kept(distsim, source):
    Path("vessel.stl").write_text(TRIANGLE + "endsolid\n")
    Path("scene.toml").write_text('[[walls]]\nshape = "mesh"\nfile = "vessel.stl"\n')
    write_run(Path("sweep/a"), [BED], scene_with([FLOOR, {"shape": "mesh", "file": "vessel.stl"}]))
    with pytest.raises(InputError, match="is an input of"):
        check_destination(Path("vessel.stl"), Path(source))
    check_destination(Path("cm.csv"), Path(source))


@pytest.mark.parametrize(
    ("heading", "keys"), [("opening (um)", {}), ("opening", {"unit": "cm"})], ids=["its unit", "the scene's"]
)
def test_the_sieve_file_of_a_run_is_kept(distsim, heading, keys):
    Path("sieve.csv").write_text(f"{heading},retained (g)\n4,0\n2,10\n1,20\nPan,0\n")
    region = {"shape": "box", "min": [0, 0, 0], "max": [1, 1, 1]}
    fill = {"count": 5, "region": region, "diameter": {"sieve": "sieve.csv", **keys}}
    write_run(Path("sieved"), [BED], scene_with(particles=[fill]))
    before = contents()
    assert "is an input of" in distsim("export sieved -o sieve.csv", status=2).err
    assert contents() == before
    for name in ("bed.csv", "bed.npz") * 2:  # An earlier export is still replaced.
        distsim(f"export sieved -o {name}")


@pytest.mark.parametrize("link", [os.link, os.symlink])
def test_a_particle_file_is_kept_under_any_name(distsim, link):
    link("cm.csv", "same.csv")
    assert "would be lost" in distsim("export same.csv --diameter 6 -o run/../cm.csv", status=2).err
