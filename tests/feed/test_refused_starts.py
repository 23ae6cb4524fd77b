"""What a run refuses before it places a sphere, or touches its folder."""

import pytest
from fill_scenes import CUBE, box, fill, plane, scene_of
from scenes import start

from distsim import InputError
from distsim.feed import initial


def test_too_many_bodies_for_the_memory(tmp_path, monkeypatch):
    monkeypatch.setenv("SLURM_MEM_PER_NODE", "100")
    monkeypatch.setattr(initial, "_fill_bodies", None)
    with pytest.raises(InputError, match=r"particles\.0: 1,000,000 bodies need at least 250 MB .* 105 MB"):
        start(scene_of(fill(box(200, 200, 200), 10**6)), output=tmp_path / "run")
    assert not list(tmp_path.rglob("*.*"))


def test_a_checkpoint_too_large_for_the_job_that_resumes_it(tmp_path, monkeypatch):
    scene = scene_of(fill(box(50, 50, 50), 5000))
    start(scene, output=tmp_path / "run").close()
    monkeypatch.setenv("SLURM_MEM_PER_NODE", "1")
    with pytest.raises(InputError, match="its checkpoint: 5,000 bodies"):
        start(scene, output=tmp_path / "run")


def test_a_solid_put_into_the_bed_of_an_earlier_run(tmp_path):
    floor = plane([0, 0, 0], [0, 0, 1])
    start(scene_of(fill(CUBE, 600), walls=[floor]), output=tmp_path / "run").close()
    insert = box(5, 5, 5, low=(3, 3, 3)) | {"name": "insert"}
    with pytest.raises(InputError, match=r"particles\.0: .* inside the solid of walls\.insert"):
        start(scene_of({"file": str(tmp_path / "run")}, walls=[floor, insert]))
