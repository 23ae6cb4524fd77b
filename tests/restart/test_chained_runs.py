"""A run that starts from another one, or from someone else's bed."""

import shutil

import h5py
import numpy as np
import pytest
from chained_scenes import ROD, WIDTH, as_csv, bed, queueing
from emulation.comparison import assert_emulation_matches_cpu
from flow_scenes import box, inlet
from restarts import assert_same_results
from scenes import DENSITY, FLOOR, GRAVITY, WEIGHT, lattice, mean_wall_loads, open_box, scene, sphere, start

from distsim import InputError, open_run
from distsim.feed import files

QUIET = 0.002 * 0.06  # m: the mean move of a bed that stays put


@pytest.fixture(scope="module")
def settled(tmp_path_factory):
    """The folder, and its wall loads at the end."""
    folder = tmp_path_factory.mktemp("settled") / "bed"
    simulation = start(bed(), output=folder)
    simulation.run(until=2.4)
    return folder, mean_wall_loads(simulation, 0.1)[:, :3]


def mean_move(simulation, since):
    return np.linalg.norm(simulation.frame().position[:200] - since.position, axis=1).mean()


def test_a_bed_stays_put_with_its_wall_loads_through_twenty_reloads(settled, tmp_path, device):
    source, loads = settled
    for stage in range(20):
        simulation = start(bed(source, 0.1), device, output=(source := tmp_path / str(stage)))
        found = mean_wall_loads(simulation, 0.05)[:, :3]
        simulation.run()
        assert found == pytest.approx(loads, abs=0.001 * 200 * WEIGHT)
    assert mean_move(simulation, open_run(settled[0])[-1]) < QUIET


@pytest.mark.parametrize(
    ("keys", "walls"),
    [
        pytest.param({"walls": open_box(WIDTH)[::-1]}, slice(None, None, -1), id="walls in another order"),
        pytest.param({"bodies": [ROD | {"fixed": True}]}, slice(None), id="a shape"),
        pytest.param({"material": {"restitution": 0.5}, "step": 0.004}, slice(None), id="a law, a step"),
    ],
)
def test_the_loads_carry_over_to_a_changed_scene(settled, keys, walls, device):
    simulation = start(bed(settled[0], 0.5, **keys), device)
    assert mean_wall_loads(simulation, 0.5)[walls, :3] == pytest.approx(settled[1], abs=0.002 * 200 * WEIGHT)
    assert mean_move(simulation, open_run(settled[0])[-1]) < QUIET


@pytest.mark.parametrize(
    ("keys", "ratio"),
    [({"gravity": [0, 0, -GRAVITY / 6]}, 1 / 6), ({"material": {"density": DENSITY / 5}}, 1 / 5)],
    ids=["gravity", "density"],
)
def test_the_loads_follow_a_change_of_weight(settled, keys, ratio, device):
    """Coulomb's law has no scale of force, so the same state of rest holds."""
    loads = mean_wall_loads(start(bed(settled[0], **keys), device), 0.1)[:, :3]
    assert loads == pytest.approx(ratio * settled[1], abs=0.002 * ratio * 200 * WEIGHT)


def test_a_bed_from_text_stays_put_under_another_method(settled, tmp_path, device):
    frame = open_run(settled[0])[-1]
    simulation = start(bed(as_csv(frame, tmp_path / "bed.csv"), 0.3, solver={"method": "apgd"}), device)
    simulation.run()
    assert mean_move(simulation, frame) < QUIET


def test_a_bed_from_text_stays_put_under_many_pebbles_that_have_yet_to_land(settled, tmp_path, device):
    frame = open_run(settled[0])[-1]
    pour = {
        "count": 1500,
        "diameter": 0.06,
        "region": box((0, 0, 3), (WIDTH, WIDTH, 15)),
        "velocity": [0, 0, -1],
    }
    particles = [{"file": str(as_csv(frame, tmp_path / "bed.csv"))}, pour]
    simulation = start(scene(walls=open_box(WIDTH), end=0.3, particles=particles), device)
    simulation.run()
    assert mean_move(simulation, frame) < QUIET


def test_a_lone_snapshot_hands_on_its_contacts(settled, tmp_path, device):
    start(bed(settled[0], 0.02, output={"contacts": True}), output=tmp_path / "run").run()
    simulation = start(bed(shutil.copy(tmp_path / "run/snapshots/000001.vtkhdf", tmp_path), 0.5), device)
    assert mean_wall_loads(simulation, 0.5)[:, :3] == pytest.approx(settled[1], abs=0.01 * 200 * WEIGHT)


@pytest.mark.parametrize("case", ["text", "text and a shape", "denser", "damaged checkpoint"])
def test_a_bed_without_its_forces_stays_put(settled, tmp_path, device, case):
    frame, source, keys = open_run(settled[0])[-1], settled[0], {}
    if "text" in case:
        source = as_csv(frame, tmp_path / "bed.csv")
        keys = {"bodies": [ROD | {"fixed": True}]} if "shape" in case else {}
    elif case == "denser":
        keys = {"material": {"density": 5 * DENSITY}}
    else:
        source = shutil.copytree(source, tmp_path / "copy")
        (source / "checkpoint.h5").write_text("cut")
    with pytest.warns(match="only the snapshot is used") if "damaged" in case else np.errstate():
        simulation = start(bed(source, 1.0, **keys), device)
    first = simulation.frame().position
    simulation.run()
    assert np.linalg.norm(simulation.frame().position - first, axis=1).mean() < QUIET


def test_a_bed_that_nothing_holds_still_falls(settled, tmp_path, device):
    simulation = start(bed(as_csv(open_run(settled[0])[-1], tmp_path / "bed.csv"), 0.1, walls=[]), device)
    simulation.run()
    assert simulation.frame().velocity == pytest.approx(np.tile([0, 0, -0.1 * GRAVITY], (200, 1)), abs=1e-4)


def test_a_stop_within_the_first_steps_changes_nothing(settled, tmp_path, device):
    given = bed(
        as_csv(open_run(settled[0])[-1], tmp_path / "bed.csv", "%.4f"), 0.08, output={"contacts": True}
    )
    start(given, device, output=tmp_path / "whole").run()
    for until in (0, 0.01, 0.03, None):
        start(given, device, output=tmp_path / "parts").run(until)
    assert_same_results(tmp_path / "parts", tmp_path / "whole")


def test_both_kinds_of_start_give_the_cpu_s_bits_on_an_emulated_gpu(tmp_path):
    pile = scene(lattice((2, 2, 3)), open_box(0.132), 0.5)
    start(pile, output=tmp_path / "run").run()
    for source in (tmp_path / "run", as_csv(open_run(tmp_path / "run")[-1], tmp_path / "bed.csv")):
        given = bed(source, walls=open_box(0.132), output={"contacts": True})
        assert assert_emulation_matches_cpu(given, steps=2)[0][-1]["contacts"] >= 12


def test_a_rebound_that_is_due_carries_over(tmp_path, device):
    keys = {"walls": [FLOOR], "step": 0.001, "gravity": [0, 0, 0], "material": {"restitution": 0.5}}
    start(scene([sphere([0, 0, 0.0305], velocity=[0, 0, -1])], end=0.001, **keys), output=tmp_path).run()
    simulation = start(scene(particles=[{"file": str(tmp_path)}], end=0.01, **keys), device)
    simulation.run()
    assert simulation.frame().velocity[0, 2] == pytest.approx(0.5, rel=1e-4)


def test_joints_forces_and_controls_act_on_the_named_bodies(settled, device):
    ball, weight = sphere([2, 0, 1], name="ball"), sphere([0.15, 0.15, 1.5], name="weight")
    drive = {"name": "drive", "type": "prismatic", "bodies": ["rod", "ground"], "axis": [0, 0, -1]}
    simulation = start(
        bed(
            settled[0],
            0.5,
            bodies=[ball | {"position": [0.1, 0.1, 2]}, ROD | {"mass": 10}, weight | {"mass": 5}],
            joints=[drive | {"motor": {"speed": 0.1}}, {"type": "fixed", "bodies": ["rod", "weight"]}],
            forces=[{"body": "ball", "force": [0, 0, WEIGHT]}],
        ),
        device,
    )
    simulation.run()
    assert simulation.controls.joint("drive").motor == pytest.approx(-15 * GRAVITY, rel=1e-4)
    for name in ("rod", "weight"):  # They overlap, and their joint keeps them from colliding.
        assert simulation.controls.body(name).position == pytest.approx([0.15, 0.15, 1.45], abs=1e-5)
    assert simulation.controls.body("ball").position == pytest.approx([0.1, 0.1, 2], abs=1e-5)
    assert mean_move(simulation, open_run(settled[0])[-1]) < QUIET


@pytest.fixture(scope="module")
def queued(tmp_path_factory):
    folder = tmp_path_factory.mktemp("queued") / "core"
    start(queueing(), output=folder).run()
    return folder


def test_a_snapshot_holds_the_queue(queued):
    first, last = open_run(queued)
    assert (first.queued, len(last), len(last.queued)) == (None, 12, 6)  # 20 a second for 0.3 s.
    assert sorted([*last.id, *last.queued.id]) == list(range(18))
    assert (last.queued.passes.tolist(), set(last.queued.type)) == ([1] * 6, {"fuel"})


@pytest.mark.parametrize("name", ["top", "renamed"])
def test_the_queue_returns_in_the_next_run(queued, name, device):
    simulation = start(queueing(queued, opens=0, name=name, material={"density": 2 * DENSITY}), device)
    simulation.run()
    frame = simulation.frame()
    assert (frame.id.tolist(), frame.queued, set(frame.type)) == (list(range(18)), None, {"fuel"})
    assert frame.id[frame.passes == 1].tolist() == open_run(queued)[-1].queued.id.tolist()
    assert frame.mass == pytest.approx(2 * WEIGHT / GRAVITY)


def test_the_queue_outlasts_a_run_without_inlets(queued, tmp_path, device):
    between = queueing(queued, 0.1, inlets=[], outlets=[])
    with pytest.warns(match=r"returning bodies \(6\), so they stay queued"):
        start(between, device, output=tmp_path).run(until=0.05)
    resumed = start(between, device, output=tmp_path)
    resumed.run()
    assert "stay queued" in resumed.notes()[0]
    simulation = start(queueing(tmp_path, opens=0), device)
    simulation.run()
    assert simulation.frame().id.tolist() == list(range(18))


def test_no_id_is_used_twice_along_a_chain(tmp_path, device):
    """The lowest and the highest id are discarded. Then a scene that was loaded earlier is used."""
    heights = [0.03, 0.5, 0.6, 0.04]
    first = scene([sphere([k, 0, z]) for k, z in enumerate(heights)], end=0.02, outlets=[{"below": 0.1}])
    start(first, output=tmp_path / "0").run(until=0)
    second = scene(end=0.02, particles=[{"file": str(tmp_path / "0")}], inlets=[inlet(rate=1000, count=2)])
    start(first, output=tmp_path / "0").run()
    start(second, output=tmp_path / "1").run(until=0)
    keys = {"particles": [{"file": str(tmp_path / "1")}], "inlets": [inlet(rate=1000, count=2)]}
    third = scene([sphere([9, 9, 9], name="new")], end=0.02, **keys)
    start(second, output=tmp_path / "1").run()
    assert open_run(tmp_path / "1")[-1].id.tolist() == [1, 2, 4, 5]
    simulation = start(third, device)
    simulation.run()
    assert simulation.frame().id.tolist() == [1, 2, 4, 5, 6, 7, 8]
    assert simulation.controls.body("new").position[0] == 9


def test_a_run_that_goes_on_while_it_is_read_gives_one_snapshot(tmp_path, monkeypatch):
    bodies = [sphere([0, 0, 0.2], mass=1), sphere([1, 0, 9], mass=2)]
    going = start(scene(bodies, end=0.5, outlets=[{"below": 0.1}], output={"every": 0.1}), output=tmp_path)
    read_shared = files.read_shared

    def read_and_go_on(*arguments, **keys):
        rows = read_shared(*arguments, **keys)
        going.run()
        return rows

    monkeypatch.setattr(files, "read_shared", read_and_go_on)
    frame = start(scene(particles=[{"file": str(tmp_path)}])).frame()
    assert (frame.position[:, 2].tolist(), frame.mass.tolist(), len(going.frame())) == ([0.2, 9], [1, 2], 1)


def test_an_id_that_the_run_had_not_used_is_refused_and_not_given_twice(tmp_path):
    start(scene([sphere([0, 0, 0])], end=0), output=tmp_path).run()
    given = scene([sphere([1, 0, 0], name="new")], particles=[{"file": str(tmp_path)}])
    with h5py.File(tmp_path / "snapshots/000000.vtkhdf", "r+") as file:
        file["VTKHDF/PointData/id"][0] = 1
        del file["VTKHDF/PointData/id"].attrs["checksum"]
    with pytest.raises(InputError, match=r'has the id 1, .* delete its "next_id"'):
        start(given)
    with h5py.File(tmp_path / "snapshots/000000.vtkhdf", "r+") as file:
        del file.attrs["next_id"]
    assert start(given).frame().id.tolist() == [1, 2]


def test_a_body_that_both_scenes_list_gets_a_warning(tmp_path):
    keys = {"particles": [{"file": str(tmp_path)}]}
    start(scene([sphere([0, 0, 0]), sphere([1, 0, 0], name="rod")], end=0), output=tmp_path).run()
    with pytest.warns(match='has the body "rod" too'):
        start(scene([sphere([2, 0, 0]), sphere([3, 0, 0], name="rod")], **keys))
    with pytest.warns(match='has the body "body0" and 1 more too'):
        start(scene([sphere([0, 0, 0]), sphere([3, 0, 0], name="rod")], **keys))


def test_bodies_that_lose_their_joints_get_a_warning(tmp_path):
    joints = [{"type": "fixed", "bodies": ["rod", "ground"]}]
    start(scene([ROD], end=0, joints=joints), output=tmp_path).run()
    with pytest.warns(match="joints do not come with its bodies"):
        start(scene(particles=[{"file": str(tmp_path)}]))


def test_a_snapshot_that_lacks_fields_says_so(tmp_path):
    start(scene([sphere([0, 0, 0])], end=0, output={"fields": ["velocity", "mass"]}), output=tmp_path).run()
    with pytest.warns(match="holds no angular_velocity, material, type, pass, so"):
        start(scene(particles=[{"file": str(tmp_path)}]))
