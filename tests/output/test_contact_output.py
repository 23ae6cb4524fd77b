"""A step's contacts hold every impulse of that step, live and on disk."""

import csv
import pickle

import numpy as np
import pytest
from restarts import pour
from scenes import FLOOR, MASS, WEIGHT, lattice, open_box, scene, sphere, start, wall_impulses

from distsim import open_run
from distsim.analysis import Box, contact_statistics

BRICK = {"shape": "box", "size": [0.08, 0.05, 0.03], "position": [0.1, 0.1, 0.3], "velocity": [0, 0, -3]}
STEP = 0.002


@pytest.mark.parametrize("restitution", [0, 0.5, 1])
def test_a_bead_s_contacts_add_up_to_its_change_of_momentum(tmp_path, device, restitution):
    bead, output = sphere([0, 0, 0.0333], velocity=[0, 0, -1]), {"contacts": True, "every": 0.001}
    given = scene(
        [bead], [FLOOR], 0.01, 0.001, {"restitution": restitution}, gravity=[0, 0, 0], output=output
    )
    start(given, device, output=tmp_path).run()
    forces = [frame.contacts.force[:, 2].sum() for frame in open_run(tmp_path)]
    with (tmp_path / "walls.csv").open() as file:
        assert forces == pytest.approx([float(row["fz"]) for row in csv.DictReader(file)], abs=1e-4)
    assert sum(forces) * 0.001 == pytest.approx(-(1 + restitution) * MASS, rel=1e-5)


@pytest.mark.parametrize("shapes", [[], [BRICK]], ids=["spheres", "shapes"])
def test_every_body_and_wall_takes_what_its_contacts_give(device, shapes):
    """Bodies rebound, and leave by an outlet in the step of their impact."""
    keys = {"output": {"contacts": True}, "outlets": [{"below": 0.031, "active": [0.03, 1]}]}
    given = scene(
        [*lattice((3, 3, 3), speed=2), *shapes], open_box(0.2), 0.15, STEP, {"restitution": 0.8}, **keys
    )
    simulation, departed = start(given, device), 0
    while simulation.status == "unfinished":
        before = simulation.frame()
        simulation.step()
        after, walls = simulation.frame(), wall_impulses(simulation)[:, :3]
        contacts, impulse = after.contacts, np.zeros((40, 3))  # Walls count back from the end.
        np.add.at(impulse, contacts.second, contacts.force * STEP)
        np.add.at(impulse, contacts.first, -contacts.force * STEP)
        change = (
            after.velocity - before.velocity[np.isin(before.id, after.id)] - np.array(given.gravity) * STEP
        )
        assert impulse[after.id] == pytest.approx(after.mass[:, None] * change, abs=1e-5)
        assert impulse[:-6:-1] == pytest.approx(walls, abs=1e-5)
        departed += not np.isin(contacts.first, after.id).all()
    assert departed


def test_the_contacts_of_a_body_that_has_left_count_in_no_statistic(device):
    column = [sphere([0, 0, 0.03 + 0.06 * k]) for k in range(3)]
    simulation = start(scene(column, [FLOOR], outlets=[{"below": 0.04}], output={"contacts": True}), device)
    simulation.step()
    frame = simulation.frame()
    assert (frame.id.tolist(), len(frame.contacts)) == ([1, 2], 3)
    result = contact_statistics(frame, Box((-1, 1), (-1, 1), (0, 1)))
    assert (result.coordination, result.forces.mean) == (1, pytest.approx(WEIGHT, rel=1e-3))


def test_live_contacts_are_those_of_the_snapshot_even_after_a_restart(tmp_path, device):
    given = pour(material={"restitution": 0.5})
    first = start(given, device, output=tmp_path)
    first.run(until=0.2)
    stored = open_run(tmp_path)[-1].contacts
    assert len(stored) > 20
    for live in (first.frame().contacts, start(given, device, output=tmp_path).frame().contacts):
        for name, column in vars(stored).items():
            np.testing.assert_array_equal(getattr(live, name), column, strict=True)


def test_a_live_frame_has_contacts_only_with_contact_output(device):
    simulations = [
        start(scene([sphere([0, 0, 0.03])], [FLOOR], output={"contacts": on}), device) for on in (True, False)
    ]
    assert len(simulations[0].frame().contacts) == 0
    for simulation in simulations:
        simulation.step()
    assert simulations[0].frame().contacts.force[0] == pytest.approx([0, 0, -WEIGHT], rel=1e-5)
    assert simulations[0].frame().contacts.point[0] == pytest.approx([0, 0, 0], abs=1e-8)
    assert simulations[1].frame().contacts is None


def test_a_write_to_live_state_is_refused_as_it_would_be_lost(device):
    simulation = start(scene([sphere([0, 0, 0.03], name="ball")], [FLOOR], output={"contacts": True}), device)
    simulation.step()
    frame = simulation.frame()
    names = "id", "position", "velocity", "angular_velocity", "radius", "mass", "passes", "type", "material"
    arrays = [getattr(frame, name) for name in names]
    for array in (*arrays, frame.contacts.force, *vars(simulation.controls.body("ball")).values()):
        with pytest.raises(ValueError, match="read-only"):
            array[0] = array[0]


def test_a_live_frame_keeps_its_contacts_when_pickled(device):
    simulation = start(scene([sphere([0, 0, 0.03])], [FLOOR], output={"contacts": True}), device)
    simulation.step()
    frame = pickle.loads(pickle.dumps(simulation.frame()))
    assert frame.contacts.force[:, 2] == pytest.approx([-WEIGHT], rel=1e-4)
