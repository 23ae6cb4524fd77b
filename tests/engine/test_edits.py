"""`Engine.edit`, the one way to add, change and remove bodies."""

import numpy as np
import pytest
from busy_scenes import BUSY_SCENES
from force_scenes import rearrange
from scenes import FLOOR, MASS, RADIUS, WEIGHT, fingerprint, mean_wall_loads, scene, sphere, start

from distsim import InputError
from distsim.bodies.edits import Edit
from distsim.engine.engine import Engine

STEP = 0.001


def two_columns(device, **keys):
    bodies = [sphere([x, 0, (2 * k + 1) * RADIUS]) for x in (0, 1) for k in range(20)]
    simulation = start(scene(bodies, [FLOOR], step=STEP, solver={"max_iterations": 8}, **keys), device)
    simulation.run(until=0.5)
    return simulation


def test_contacts_that_survive_keep_their_forces(device):
    """Eight sweeps from nothing could not carry the weight of twenty spheres."""
    simulation = two_columns(device)
    simulation.engine.edit(Edit(remove=np.arange(20, 40)))
    assert mean_wall_loads(simulation, STEP)[0, 2] == pytest.approx(-20 * WEIGHT, rel=1e-3)
    assert simulation.frame().id.tolist() == list(range(20))
    assert np.abs(simulation.frame().velocity).max() < 1e-4


def test_a_new_radius_and_mass_keep_the_spin_and_change_the_inertia(device):
    spinning = sphere([0, 0, 0], angular_velocity=[0, 0, 5])
    simulation = start(scene([spinning], end=0.1, step=STEP, gravity=[0, 0, 0]), device)
    simulation.engine.edit(Edit(np.array([0]), {"radius": np.array([0.02]), "mass": np.array([3 * MASS])}))
    simulation.set_forces([0], [MASS, 0, 0], [0, 0, 0.4 * 3 * MASS * 0.02**2])
    simulation.run()
    frame = simulation.frame()
    assert (frame.velocity[0, 0], frame.angular_velocity[0, 2]) == pytest.approx((0.1 / 3, 5.1), rel=1e-4)


def test_a_moved_body_and_a_new_one_meet_in_the_very_next_step(device):
    simulation = start(scene([sphere([0, 0, 0]), sphere([5, 0, 0])], step=STEP, gravity=[0, 0, 0]), device)
    new = simulation.engine.body(0)
    new.id[:], new.position[:] = 2, [2, 0, 0]
    values = {"position": np.array([[2 + 2 * RADIUS, 0, 0]]), "velocity": np.array([[-1.0, 0, 0]])}
    simulation.engine.edit(Edit(np.array([1]), values, add=new))
    simulation.step()
    assert simulation.frame().velocity[:, 0] == pytest.approx([0, -0.5, -0.5], abs=1e-5)


def test_setting_a_carried_field_finds_no_contacts_anew(device):
    simulation = two_columns(device, fields={"burnup": 1.0})
    contacts = simulation.engine.contacts
    simulation.engine.edit(Edit(np.array([39, 2]), {"user_burnup": np.array([7.0, 8.0])}))
    assert simulation.engine.contacts is contacts
    assert simulation.frame().fields["burnup"].tolist() == [1, 1, 8, *[1] * 36, 7]


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (Edit(np.array([3]), {"radius": np.array([0.01])}, remove=np.array([900])), "No body has the id 900"),
        (Edit(np.array([3]), {"radius": np.array([0.5])}, remove=np.array([4])), "No radius can cross"),
    ],
)
def test_a_refused_edit_changes_nothing(edit, message):
    refused, untouched = (start(BUSY_SCENES["two wide spheres"]()) for _ in range(2))
    refused.run(until=0.05)
    with pytest.raises(InputError, match=message):
        refused.engine.edit(edit)
    for simulation in (refused, untouched):
        simulation.run(until=0.1)
    assert fingerprint(refused) == fingerprint(untouched)


@pytest.mark.parametrize("name", ["every law", "two wide spheres", "a ring of two layers"])
def test_a_restart_after_an_edit_keeps_the_bits(device, name):
    whole, broken = (start(BUSY_SCENES[name](), device) for _ in range(2))
    for _ in range(5):
        for simulation in (whole, broken):
            rearrange(simulation)
        model = broken.engine.model
        broken.engine = Engine.restore(model.scene, model.device, model.world, broken.engine.save())
        for simulation in (whole, broken, whole, broken):
            simulation.step()
    assert fingerprint(broken) == fingerprint(whole)


def test_one_edit_moves_a_body_and_gives_it_a_field_that_is_new_to_the_run(device):
    simulation = start(scene([sphere([0, 0, 0])], step=STEP, gravity=[0, 0, 0]), device)
    values = {"position": np.ones((1, 3)), "held_force": np.array([[MASS, 0, 0]])}
    simulation.engine.edit(Edit(np.array([0]), values))
    simulation.step()
    assert simulation.frame().velocity[0, 0] == pytest.approx(STEP, rel=1e-5)
