import copy
import json
import shutil

import numpy as np
import pytest
from drifting_simulation import DriftingSimulation, contents
from in_process import read_rows
from restarts import assert_same_results, pour, shaken_feed, summary
from scenes import FLOOR, WEIGHT, fingerprint, scene, sphere, start, wall_impulses

from distsim import Scene, open_run
from distsim.errors import InputError

TRIANGLE = "v -1 -1 0\nv 1 -1 0\nv 0 1 {}\nf 1 2 3\n"


def changed(original, **keys):
    return Scene(**json.loads(original.to_json()) | keys)


@pytest.mark.parametrize(
    "keys",
    [
        {},
        {"solver": {"precision": "double"}},
        {"material": {"restitution": 0.6, "rolling_friction": 0.1, "cohesion": 0.5}},
    ],
)
def test_stops_leave_no_trace(tmp_path, device, keys):
    start(pour(**keys), device, output=tmp_path / "whole").run()
    for until in (0, 0.03, 0.14, 0.15, 0.151, 0.33, None):
        simulation = start(pour(**keys), device, output=tmp_path / "parts")
        assert simulation.resumed == (until != 0)
        simulation.run(until)
        assert open_run(tmp_path / "parts")[-1].time == simulation.time
    assert_same_results(tmp_path / "parts", tmp_path / "whole")


def test_periodic_axes_resume(tmp_path, device):
    endless = changed(pour(), walls=[FLOOR], domain={"periodic": {"x": [0, 0.2], "y": [0, 0.2]}})
    start(endless, device, output=tmp_path / "whole").run()
    for until in (0.1, 0.27, None):
        start(endless, device, output=tmp_path / "parts").run(until)
    assert_same_results(tmp_path / "parts", tmp_path / "whole")


def test_a_checkpoint_at_half_a_second_and_a_death_at_073(tmp_path, device):
    feed = shaken_feed(500)
    start(feed, device, output=tmp_path / "whole").run()
    simulation = start(feed, device, output=tmp_path / "killed")
    simulation.run(0.5)
    while simulation.time < 0.73:
        simulation.step()
    simulation.close()  # It writes nothing.
    with (tmp_path / "killed" / "log.csv").open("a") as log:
        log.write("366,0.7")
    resumed = start(feed, device, output=tmp_path / "killed")
    assert resumed.steps == 250
    assert open_run(tmp_path / "killed").times.max() < 0.5
    resumed.run()
    assert_same_results(tmp_path / "killed", tmp_path / "whole")
    assert {row["event"] for row in read_rows(tmp_path / "whole" / "events.csv")} == {"insert", "remove"}


def test_output_never_changes_the_motion(tmp_path, device):
    silent = start(pour(0.2), device)
    busy = start(
        pour(0.2, output={"every": 1e-6, "checkpoint_every": 1e-6, "contacts": True}), device, output=tmp_path
    )
    for simulation in (silent, busy):
        simulation.run()
        wall_impulses(simulation)
    assert fingerprint(busy) == fingerprint(silent)
    assert len(open_run(tmp_path)) == busy.steps + 1


def test_frames_and_copies_outlive_the_step(device):
    simulation = start(pour(solver={"precision": "double"}), device)
    held = [vars(simulation.engine.local_bodies()), {"position": simulation.frame().position}]
    before = copy.deepcopy(held)
    simulation.run(0.1)  # It moves the bodies, and sorts them.
    np.testing.assert_equal(held, before)


@pytest.mark.parametrize("step", [0.001, 0.01])
def test_forces_are_in_newtons_at_any_step(tmp_path, device, step):
    resting = scene([sphere([0, 0, 0.03])], [FLOOR], 0.1, step, output={"contacts": True})
    start(resting, device, output=tmp_path).run()
    contacts = open_run(tmp_path)[-1].contacts
    assert (contacts.first.tolist(), contacts.second.tolist()) == ([0], [-1])
    np.testing.assert_allclose(contacts.force, [[0, 0, -WEIGHT]], rtol=1e-3, atol=1e-6)
    assert float(read_rows(tmp_path / "walls.csv")[-1]["fz"]) == pytest.approx(-WEIGHT, rel=1e-3)


def test_checkpoints_follow_the_wall_clock(tmp_path):
    for name, every, expected in (("often", 1e-6, 7), ("seldom", "10 min", 0)):
        simulation = DriftingSimulation(tmp_path / name, checkpoint_every=every)
        simulation.advance(0.07)
        simulation.recorder.release()
        assert DriftingSimulation(tmp_path / name).steps == expected


def test_the_summary_adds_up_and_a_finished_run_is_left_alone(tmp_path):
    for until in (0.05, 0.1):
        DriftingSimulation(tmp_path).run(until)
    written = summary(tmp_path)
    assert (written["resumes"], written["unconverged_steps"], written["seconds"]["solver"]) == (1, 3, 2.0)
    before = contents(tmp_path)
    DriftingSimulation(tmp_path).run(0.1)
    assert contents(tmp_path) == before


def test_a_death_between_the_last_checkpoint_and_the_summary(tmp_path):
    for name in ("whole", "killed"):
        DriftingSimulation(tmp_path / name).run(0.1)
    for name in ("summary.json", "snapshots/000001.vtkhdf"):
        (tmp_path / "killed" / name).unlink()
    DriftingSimulation(tmp_path / "killed").run(0.1)
    assert_same_results(tmp_path / "killed", tmp_path / "whole")


def test_a_checkpoint_alone_resumes_with_a_warning(tmp_path):
    DriftingSimulation(tmp_path / "first").run(0.1)
    (tmp_path / "moved").mkdir()
    shutil.copy(tmp_path / "first" / "checkpoint.h5", tmp_path / "moved")
    with pytest.warns(UserWarning, match="has lost rows"):
        DriftingSimulation(tmp_path / "moved").run(0.12)
    assert [row["step"] for row in read_rows(tmp_path / "moved" / "log.csv")] == ["11", "12"]


def test_a_later_end_and_other_output_are_safe(tmp_path, device):
    start(pour(), device, output=tmp_path / "whole").run()
    for end, every in ((0.1, 1e-3), (0.4, 5)):
        output = {"every": 0.07, "contacts": True, "checkpoint_every": every, "compression": end < 0.2}
        start(pour(end, output=output), device, output=tmp_path / "parts").run()
    assert_same_results(tmp_path / "parts", tmp_path / "whole")


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        (
            {"material": {"friction": 0.5}, "seed": 2},
            "seed was 1, is now 2; materials.graphite.friction was 0.3",
        ),
        ({"step": 0.001}, "time.step was left out, is now 0.001"),
        ({"end": 0.01}, "time.end is now 0.01 s"),
    ],
)
def test_other_changes_are_named_and_refused(tmp_path, device, keys, message):
    start(pour(), device, output=tmp_path).run(0.05)
    before = contents(tmp_path)
    with pytest.raises(InputError, match=f"different scene: {message}.*--overwrite"):
        start(pour(**keys), device, output=tmp_path)
    assert contents(tmp_path) == before


def test_input_files_count_by_content_not_by_place(tmp_path, device):
    def load(folder, height=0.5, tilt=0):
        (tmp_path / folder).mkdir(exist_ok=True)
        bed, mesh = tmp_path / folder / "bed.csv", tmp_path / folder / "floor.obj"
        bed.write_text(f"x,y,z,radius\n0,0,{height},0.03\n")
        mesh.write_text(TRIANGLE.format(tilt))
        files = scene(walls=[{"shape": "mesh", "file": mesh}], particles=[{"file": bed}])
        return start(files, device, output=tmp_path / "run")

    load("here").run(0.02)
    assert np.load(tmp_path / "run" / "walls" / "0.npy").shape == (1, 3, 3)
    with pytest.raises(InputError, match=r"particles\.0\.file has other content"):
        load("here", height=0.6)
    with pytest.raises(InputError, match=r"walls\.0\.file has other content"):
        load("here", tilt=0.1)
    assert load("there").resumed


def test_another_device_gets_a_warning(tmp_path):
    first = DriftingSimulation(tmp_path)
    first.model.device.name = "gpu"
    first.run(0.1)
    with pytest.warns(UserWarning, match="was running on the GPU"):
        DriftingSimulation(tmp_path)


def test_two_simulations_never_write_to_one_folder(tmp_path, device):
    first = start(pour(), device, output=tmp_path)
    with pytest.raises(InputError, match=r"in use.*close\(\)"):
        start(pour(), device, output=tmp_path, overwrite=True)
    first.run(0.02)
    start(pour(), device, output=tmp_path).run(0.04)
    before = contents(tmp_path)
    with pytest.raises(InputError, match="has changed since"):
        first.run()
    assert contents(tmp_path) == before
