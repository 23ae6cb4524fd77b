"""Version 0.1.0 kept queues and ids only in its checkpoints, and numbered [[bodies]] in another way."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from scenes import scene, sphere, start

from distsim import InputError, load_scene, open_run
from distsim.files.migrations import stored_file_keys
from distsim.scene.file_keys import with_file_keys

FOLDERS = Path(__file__).parent / "0.1.0" / "folders"


def test_the_core_s_queue_is_in_its_last_frame_and_goes_on_in_a_new_run(device):
    last = open_run(FOLDERS / "core")[-1]
    assert (len(last.queued), sorted([*last.id, *last.queued.id])) == (24, list(range(60)))
    top = {"region": {"shape": "box", "min": [1, 1, 1], "max": [2, 2, 2]}, "name": "top"}
    keys = {"inlets": [top], "outlets": [{"below": -9, "return_to": "top"}]}
    given = scene([sphere([3, 3, 3])], end=0.05, particles=[{"file": str(FOLDERS / "core")}], **keys)
    simulation = start(given, device)
    simulation.run()
    assert simulation.frame().id.tolist() == list(range(61))
    assert set(simulation.frame().type[:60]) == {"fuel"}


def test_an_earlier_frame_of_the_core_says_that_it_lacks_its_queue():
    with pytest.warns(match="lacks any bodies that waited to return"):
        start(scene(particles=[{"file": str(FOLDERS / "core/snapshots/000003.vtkhdf")}]))


def test_the_bed_stays_put_in_a_new_run(tmp_path, device):
    shutil.copytree(FOLDERS, tmp_path, dirs_exist_ok=True)
    simulation = start(load_scene(tmp_path / "topped.toml", ["bodies=[]", "time.end=1"]), device)
    simulation.run()
    moves = simulation.frame().position - open_run(FOLDERS / "bed")[-1].position
    assert np.linalg.norm(moves, axis=1).mean() < 0.002 * 0.06


def test_a_resumed_run_finds_its_named_bodies(tmp_path, device):
    shutil.copytree(FOLDERS, tmp_path, dirs_exist_ok=True)
    simulation = start(load_scene(tmp_path / "topped.toml"), device, output=tmp_path / "topped")
    assert simulation.controls.body("probe").position.tolist() == [0, 0, 1.5]
    frame = open_run(FOLDERS / "topped")[-1]
    assert frame.position[frame.fixed].tolist() == [[0, 0, 1.5]]


def test_a_resumed_bed_starts_a_run_whose_ids_are_new(tmp_path, device):
    shutil.copytree(FOLDERS, tmp_path, dirs_exist_ok=True)
    start(load_scene(tmp_path / "bed.toml", ["time.end=2.02"]), device, output=tmp_path / "bed").run()
    given = scene([sphere([3, 3, 3])], particles=[{"file": str(tmp_path / "bed")}])
    assert start(given, device).frame().id.tolist() == list(range(171))


def test_a_run_whose_force_was_on_the_wrong_body_does_not_resume():
    keys = {"particles": [{"file": str(FOLDERS / "bed")}], "forces": [{"body": "ball"}]}
    given = scene([sphere([3, 3, 3], name="ball")], **keys)
    stored = json.loads(given.to_json())
    del stored["particles"][0]["next_id"]
    with pytest.raises(InputError, match="acted on the wrong bodies"):
        stored_file_keys(json.dumps(stored), given, "runs/rod")


@pytest.mark.parametrize(("order", "bodies", "first"), [("ab", 2, 0), ("ab", 3, 4), ("ba", 1, 170)])
def test_the_bodies_of_a_run_from_two_snapshots_are_where_it_numbered_them(tmp_path, order, bodies, first):
    """The ids 2 and 3 of `a` are among the 170 of `b`, so only the one that is listed first kept its own."""
    low = [sphere([k, 0, z]) for k, z in enumerate([0, 0, 1, 1])]
    start(scene(low, end=0.01, outlets=[{"below": 0.5}]), output=tmp_path).run()
    files = [{"file": str(tmp_path if name == "a" else FOLDERS / "bed")} for name in order]
    given = scene([sphere([9, 9, k]) for k in range(bodies)], particles=files)
    stored = json.loads(given.to_json())
    for entry in stored["particles"]:
        del entry["next_id"]
    assert with_file_keys(given, stored_file_keys(json.dumps(stored), given, "run")).body_ids[0] == first


def test_a_run_resumes_with_its_labels_though_its_file_now_reads_otherwise(tmp_path, monkeypatch):
    (tmp_path / "bed.csv").write_text("x,y,z,radius,type\n0,0,1,0.03,fuel\n1,0,1,0.03,dummy\n")
    keys = {"particles": [{"file": str(tmp_path / "bed.csv")}], "end": 0.02}
    start(scene(**keys), output=tmp_path / "run").run(until=0.01)
    monkeypatch.setattr("distsim.scene.file_keys._text_labels", lambda *_: [])
    start(scene(**keys), output=tmp_path / "run").run()
    assert [frame.type.tolist() for frame in open_run(tmp_path / "run")] == [["fuel", "dummy"]] * 2
