"""Names in any script, in any locale."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest
from cluster_tools import ROOT, path_with, write_program
from commands import python
from in_process import command_runner, read_rows
from mesh_samples import OBJ
from scenes import scene, sphere, start

from distsim import Scene, load_scene, open_run
from distsim.cli.run import default_folder
from distsim.errors import InputError
from distsim.examples import example_files

ASCII = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
SCENE = """
time = {{ end = 0.02, step = 0.01 }}
materials."{0}" = {{ density = 2500, friction = 0.3 }}
walls = [{{ name = "{0}", shape = "mesh", file = "{0}.obj" }}]
bodies = [{{ name = "{0}", type = "{0}", radius = 0.03, position = [0, 0, 1] }}]
"""


def write_scene(folder, name):
    (folder / name).mkdir()
    (folder / name / f"{name}.obj").write_text(OBJ)
    (folder / name / "scene.toml").write_text(SCENE.format(name), encoding="utf-8")
    return folder / name / "scene.toml"


def test_commands_under_an_ascii_locale(tmp_path):
    def distsim(*arguments):
        result = python("-m", "distsim", *arguments, env=ASCII, encoding="utf-8")
        assert result.returncode == 0, result.stderr
        return result.stdout

    scene = write_scene(tmp_path, "Zoë石")
    assert "Zoë石" in distsim("check", scene)
    distsim("run", scene, "-o", scene.parent / "run", "--set", "materials.Zoë石.friction=0.5", "--threads=1")
    assert open_run(scene.parent / "run")[-1].scene == load_scene(scene, ["materials.Zoë石.friction=0.5"])


def test_output_that_cannot_spell_a_name_escapes_it_and_examples_stay_utf8(tmp_path):
    western = {"env": os.environ | {"PYTHONIOENCODING": "latin-1"}}
    assert (
        r"\u77f3"
        in python("-m", "distsim", "check", write_scene(tmp_path, "石"), **western, encoding="latin-1").stdout
    )
    name, path = next(item for item in example_files().items() if not item[1].read_bytes().isascii())
    assert (
        python("-m", "distsim", "examples", name, **western, encoding="utf-8").stdout.encode()
        == path.read_bytes()
    )


def test_a_scene_in_a_folder_whose_name_is_not_utf8_can_be_stored(tmp_path):
    folder = write_scene(tmp_path, "old").parent.rename(tmp_path / os.fsdecode(b"\xe9t\xe9"))
    scene = load_scene(folder / "scene.toml")
    assert Scene.from_json(scene.to_json()).walls[0].digest == scene.walls[0].digest


@pytest.mark.parametrize("name", ["6\xa0cm", "6\u202fcm", "石\u3000墨", "می\u200cرود"])
def test_a_name_keeps_its_unusual_spaces(tmp_path, monkeypatch, capsys, name):
    monkeypatch.chdir(tmp_path)
    distsim = command_runner(capsys)
    distsim(f"run '{write_scene(tmp_path, name)}' -o run --threads 1")
    distsim("export run -o bodies.csv")
    assert open_run("run")[-1].material.tolist() == [name]
    assert read_rows("run/walls.csv")[0]["wall"] == read_rows("bodies.csv")[0]["type"] == name
    material = {name: {"density": 2500, "friction": 0.3}}
    assert name in Scene(time={"end": 1}, materials=material, particles=[{"file": "run"}]).type_names


@pytest.mark.parametrize("mark", "\n\t\x1b\x85\u2028\u202e")
def test_a_name_with_a_control_character_is_refused(mark):
    with pytest.raises(InputError, match="Remove the"):
        Scene(time={"end": 1}, materials={f"a{mark}b": {"density": 1, "friction": 0}})


VALUES = ["石墨", "钢铁", "Zoë", "Zoé", "a b", "a/b", "a_b", "6 cm"]


def test_default_folders_keep_names_apart():
    folders = {default_folder("bed.toml", [f"bodies.0.type={value}"]) for value in VALUES}
    folders |= {default_folder(f"{value}.toml", []) for value in VALUES}
    assert len(folders) == 2 * len(VALUES)


@pytest.mark.parametrize("locale", ["C", "C.UTF-8"])
def test_each_value_of_a_sweep_has_its_own_folder(tmp_path, locale):
    shutil.copytree(ROOT / "jobs", tmp_path / "jobs")
    write_program(tmp_path / "bin/distsim", "#!/bin/sh\n")
    # srun --mpi=pmi2 bind distsim run SCENE -o FOLDER
    write_program(tmp_path / "bin/srun", '#!/bin/sh\nprintf %s "$7"\n')
    job = {"PATH": path_with(tmp_path / "bin"), "DISTSIM_HOME": tmp_path, "LC_ALL": locale}
    job |= {"SLURM_JOB_ID": "1", "SLURM_ARRAY_TASK_COUNT": str(len(VALUES))}
    command = ["bash", tmp_path / "jobs/sweep.slurm", "bed.toml", "out", f"k={','.join(VALUES)}"]
    folders = [
        subprocess.check_output(command, env=job | {"SLURM_ARRAY_TASK_ID": str(task)}, encoding="utf-8")
        for task in range(len(VALUES))
    ]
    names = ["石墨", "钢铁", "Zoë", "Zoé", "a_b", "a_b,5", "a_b,6", "6_cm"]
    assert folders == [str(Path("out", f"k={name}")) for name in names]


NFC, NFD = "caf\u00e9", "cafe\u0301"


def labelled_bed(folder, labels, **keys):
    rows = "".join(f"{k},0,1,0.03,{label}\n" for k, label in enumerate(labels))
    (folder / "bed.csv").write_text(f"x,y,z,radius,type\n{rows}", encoding="utf-8")
    return scene(particles=[{"file": str(folder / "bed.csv")}], end=0.02, **keys)


def test_a_label_is_one_type_however_the_rows_spell_its_accent(tmp_path):
    assert start(labelled_bed(tmp_path, [NFC, NFD])).frame().type.tolist() == [NFC, NFC]
    assert open_run(tmp_path / "bed.csv")[-1].type.tolist() == [NFC, NFC]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("in_file", "in_scene"), [(NFC, NFD), (NFD, NFC)])
def test_the_labels_of_files_and_snapshots_take_the_scene_s_spelling(tmp_path, in_file, in_scene):
    given = labelled_bed(tmp_path, [in_file], bodies=[sphere([5, 5, 5], type=in_scene)])
    start(given, output=tmp_path / "run").run()
    assert open_run(tmp_path / "run")[-1].type.tolist() == [in_scene] * 2
    later = scene([sphere([7, 7, 7], type=in_file)], particles=[{"file": str(tmp_path / "run")}])
    assert start(later).frame().type.tolist() == [in_file] * 3


def test_a_run_that_took_the_two_spellings_for_two_types_resumes_with_both(tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("unicodedata.normalize", lambda _, label: label)
        start(labelled_bed(tmp_path, [NFC, NFD]), output=tmp_path / "run").run(until=0.01)
    start(labelled_bed(tmp_path, [NFC, NFD]), output=tmp_path / "run").run()
    assert [frame.type.tolist() for frame in open_run(tmp_path / "run")] == [[NFC, NFD]] * 2
