"""A run never replaces a file that its own scene reads."""

import os
import shutil
from pathlib import Path

import pytest
from drifting_simulation import contents
from in_process import command_runner
from mesh_samples import OBJ

from distsim import Simulation, load_scene
from distsim.errors import InputError
from distsim.files.folder import RunFolder

RELEASED = Path(__file__).parents[1] / "release/0.1.0/folders"
HEAD = "time.end = 0.01\nmaterials.graphite = { density = 1750, friction = 0.3 }\n"
BOX = 'region = { shape = "box", min = [0, 0, 0], max = [1, 1, 1] }'


@pytest.fixture(autouse=True)
def beside_a_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(RELEASED / "bed", "run")
    Path("link").symlink_to("run")
    Path("last.vtkhdf").symlink_to("run/snapshots/000002.vtkhdf")
    Path("shared").mkdir()
    Path("shared/snapshots").symlink_to("../run/snapshots")


def scene_of(text, file="scene.toml"):
    Path(file).write_text(HEAD + text)
    return load_scene(file)


def starting_from(source):
    return scene_of(f'particles = [{{ file = "{source}" }}]')


@pytest.mark.parametrize("output", ["run", "link", "shared", "shared/../run"])
@pytest.mark.parametrize(
    "source", ["run", "link", "shared", "run/snapshots", "run/snapshots/000001.vtkhdf", "last.vtkhdf"]
)
def test_an_earlier_run_by_any_path(source, output):
    with pytest.raises(InputError, match=r"snapshots/00000\d\.vtkhdf.*own input \(particles\.0\.file\)"):
        RunFolder(output).check_inputs(starting_from(source))


@pytest.mark.parametrize(
    ("content", "text", "key"),
    [
        (OBJ, 'walls = [{ shape = "mesh", file = "run/joints.csv" }]', "walls.0.file"),
        ("x,y,z,radius\n0,0,0,0.1", 'particles = [{ file = "run/joints.csv" }]', "particles.0.file"),
        (
            "Sieve (mm),Passing\n1,0\n2,1",
            f'particles = [{{ count = 1, diameter.sieve = "run/joints.csv", {BOX} }}]',
            "particles.0.diameter.sieve",
        ),
    ],
)
def test_a_mesh_or_table_with_the_name_of_an_output(content, text, key):
    Path("run/joints.csv").write_text(content)
    with pytest.raises(InputError, match=rf"joints\.csv.*\({key}\)"):
        RunFolder("run").check_inputs(scene_of(text))


def test_the_command_and_python_refuse_before_anything_is_removed(capsys):
    distsim, scene, before = command_runner(capsys), starting_from("run"), contents(Path("run"))
    for options in ("", "--overwrite"):
        assert "own input" in distsim(f"run scene.toml -o run {options}", status=2).err
    with pytest.raises(InputError, match="own input"):
        Simulation(scene, output="link", overwrite=True)
    assert contents(Path("run")) == before


def test_the_scene_file_itself():
    with pytest.raises(InputError, match=r"\(the scene file\)"):
        RunFolder("run").check_inputs(scene_of("", "run/summary.json"))


def test_inputs_that_would_stay_are_allowed_and_stay():
    shutil.copytree("run", "twin", copy_function=os.link)
    shutil.copy("run/snapshots/000002.vtkhdf", "run/snapshots/settled.vtkhdf")
    before, folder = contents(Path("twin")), RunFolder("run")
    scene = scene_of(
        'particles = [{ file = "../twin" }, { file = "snapshots/settled.vtkhdf" }]', "run/s.toml"
    )
    folder.check_inputs(scene)
    folder.prepare(overwrite=True)
    assert contents(Path("twin")) == before
    assert load_scene("run/s.toml") == scene
