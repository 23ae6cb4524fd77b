"""Version 0.1.0 kept queues and ids only in its checkpoints, and numbered [[bodies]] in another way."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from scenes import scene, sphere, start

from distsim import InputError, load_scene, open_run
from distsim.output.migrations import stored_next_ids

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
        stored_next_ids(json.dumps(stored), given, "runs/rod")
