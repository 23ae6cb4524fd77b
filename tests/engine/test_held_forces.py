"""`Simulation.set_forces`, against Newton's laws."""

import math

import numpy as np
import pytest
from emulation.stand_in import emulated_gpu
from flow_scenes import circuit
from force_scenes import FORCED_SCENES, stir
from law_scenes import STRIBECK
from method_scenes import changed
from rigid_scenes import box
from scenes import FLOOR, GRAVITY, MASS, RADIUS, WEIGHT, fingerprint, mean_wall_loads, scene, sphere, start

from distsim import InputError
from distsim.errors import DivergenceError
from distsim.stages import forces

STEP, NO_GRAVITY = 0.001, {"gravity": [0, 0, 0]}
INERTIA = 0.4 * MASS * RADIUS**2


@pytest.mark.parametrize("domain", [{}, {"periodic": {"x": [-0.5, 3.5]}}], ids=["open", "periodic"])
def test_a_force_and_a_torque_act_until_they_are_set_again(device, domain):
    bodies = [sphere([0, 0, 0]), sphere([1, 0, 0]), sphere([2, 0, 0]), sphere([3, 0, 0], fixed=True)]
    simulation = start(scene(bodies, step=STEP, domain=domain), device)
    simulation.set_forces([2, 0, 3], [[0, 1, 0], [-9, 0, 0.5], [5, 5, 5]], torque=[0, 0, 1e-3])
    simulation.run(until=0.2)
    simulation.set_forces(2, [0, 0, 0])
    simulation.run(until=0.3)
    frame = simulation.frame()
    impulses = np.array([[-2.7, 0, 0.15], [0, 0, 0], [0, 0.2, 0]])
    assert frame.velocity[:3] == pytest.approx(impulses / MASS + [0, 0, -0.3 * GRAVITY], rel=1e-4)
    assert frame.angular_velocity[:, 2] == pytest.approx(np.array([3e-4, 0, 2e-4, 0]) / INERTIA, rel=1e-4)
    assert frame.position[3].tolist() == [3, 0, 0]
    assert not simulation.engine.model.laws.manifolds


def test_a_torque_turns_a_box_by_its_own_inertia(device):
    turned = box([0, 0, 0], size=(0.1, 0.2, 0.4), orientation=[math.sqrt(0.5), 0, math.sqrt(0.5), 0], mass=3)
    simulation = start(scene([turned], end=0.1, step=STEP, **NO_GRAVITY), device)
    simulation.set_forces([0], [6, 0, 0], [0, 0, 0.2])
    simulation.run()
    about_own_x = 3 * (0.2**2 + 0.4**2) / 12
    assert simulation.frame().angular_velocity[0] == pytest.approx([0, 0, 0.02 / about_own_x], abs=1e-5)
    assert simulation.frame().velocity[0] == pytest.approx([0.2, 0, 0], abs=1e-5)


def test_a_planar_scene_takes_only_what_lies_in_its_plane(device):
    simulation = start(scene([sphere([0, 0, 0])], end=0.1, domain={"plane": "xz"}, **NO_GRAVITY), device)
    simulation.set_forces([0], [MASS] * 3, [INERTIA] * 3)
    simulation.run()
    frame = simulation.frame()
    assert [*frame.velocity[0], *frame.angular_velocity[0]] == pytest.approx(
        [0.1, 0, 0.1, 0, 0.1, 0], rel=1e-5
    )


def test_a_pulled_sphere_rolls_and_the_floor_takes_the_rest(device):
    simulation = start(scene([sphere([0, 0, RADIUS])], [FLOOR], step=STEP), device)
    simulation.set_forces([0], [0.5 * WEIGHT, 0, -WEIGHT])
    load = mean_wall_loads(simulation, 0.2)[0, :3]
    assert simulation.frame().velocity[0, 0] == pytest.approx(5 / 7 * 0.5 * GRAVITY * 0.2, rel=1e-4)
    assert load == pytest.approx([2 / 7 * 0.5 * WEIGHT, 0, -2 * WEIGHT], rel=1e-4)


@pytest.mark.parametrize("integrator", ["euler", "bdf2"])
@pytest.mark.parametrize("body", [sphere, box])
def test_a_force_in_proportion_to_mass_acts_as_gravity_does(device, body, integrator):
    """So rebounds, static friction and BDF2 all tell the force from the contacts' impulses."""
    material = STRIBECK | ({"restitution": 0.6} if integrator == "euler" else {})
    bodies = [body([0, 0, 0.06], velocity=[0.05, 0, 0]), sphere([0, 0, 0.15])]
    solver = {"precision": "double", "tolerance": 1e-10}
    usual = changed(
        scene(bodies, [FLOOR], 0.15, STEP, material, solver=solver), time={"integrator": integrator}
    )
    tilted = usual.model_copy(update={"gravity": (0.0, GRAVITY, 0.0)})
    by_gravity, by_force = start(usual, device), start(tilted, device)
    by_force.set_forces([0, 1], np.outer(by_force.frame().mass, [0, -GRAVITY, -GRAVITY]))
    by_gravity.run()
    by_force.run()
    assert by_force.frame().velocity == pytest.approx(by_gravity.frame().velocity, abs=1e-7)


def test_a_ball_that_a_force_presses_down_rebounds_by_its_restitution(device):
    ball = scene(
        [sphere([0, 0, RADIUS + 0.05])], [FLOOR], step=STEP, material={"restitution": 0.8}, **NO_GRAVITY
    )
    simulation = start(ball, device)
    simulation.set_forces([0], [0, 0, -5 * WEIGHT])
    simulation.run(until=0.06)
    frame = simulation.frame()
    apex = frame.position[0, 2] - RADIUS + frame.velocity[0, 2] ** 2 / (2 * 5 * GRAVITY)
    assert apex == pytest.approx(0.8**2 * 0.05, abs=0.01 * 2 * RADIUS * (1 - 0.8**2))  # A sub-step early.


def test_a_sudden_force_finds_the_wall_that_it_drives_a_body_into(device):
    simulation = start(scene([sphere([0, 0, 1.15 * RADIUS])], [FLOOR], step=STEP, **NO_GRAVITY), device)
    simulation.step()
    simulation.set_forces([0], [0, 0, -MASS * 0.4 * RADIUS / STEP**2])
    simulation.step()
    assert simulation.frame().velocity[0, 2] == pytest.approx(-0.15 * RADIUS / STEP, rel=1e-4)


def test_a_recirculated_body_keeps_its_force(device):
    simulation = start(circuit(), device)
    ids = simulation.frame().id
    simulation.set_forces(ids, np.outer(ids, [0, 1e-6, 0]))
    simulation.run(until=0.3)
    bodies = simulation.engine.local_bodies()
    assert bodies.passes.any()
    assert bodies.columns()["held_force"][:, 1].tolist() == (bodies.id * 1e-6).tolist()


def test_an_id_that_an_outlet_has_since_taken_is_refused(device):
    falling = scene([sphere([0, 0, 0]), sphere([1, 0, 9])], outlets=[{"below": -0.1}])
    simulation = start(falling, device)
    simulation.set_forces([0, 1], [0, 0, -1])
    simulation.run(until=0.3)
    with pytest.raises(InputError, match="No body has the id 0"):
        simulation.set_forces([0, 1], [0, 0, -1])


def stirred(simulation, steps):
    for _ in range(steps):
        simulation.step()
        stir(simulation)
    return simulation


@pytest.mark.parametrize("name", FORCED_SCENES)
def test_a_restart_keeps_the_forces_and_the_bits(tmp_path, device, name):
    forced = FORCED_SCENES[name]()
    expected = fingerprint(stirred(start(forced, device, output=tmp_path / "whole"), 12))
    for steps in (3, 4):
        simulation = stirred(start(forced, device, output=tmp_path / "parts"), steps)
        simulation.run(until=0)  # It takes no step, and brings the folder up to date.
    assert fingerprint(stirred(start(forced, device, output=tmp_path / "parts"), 5)) == expected


@pytest.mark.parametrize(
    "end", [lambda run: run.run(until=0.1), lambda run: run.close()], ids=["run", "close"]
)
def test_forces_that_are_set_after_the_last_step_are_saved(tmp_path, device, end):
    free = scene([sphere([0, 0, 0])], end=0.2, step=STEP, **NO_GRAVITY)
    simulation = start(free, device, output=tmp_path)
    simulation.run(until=0.1)
    simulation.set_forces([0], [MASS, 0, 0])
    end(simulation)
    resumed = start(free, device, output=tmp_path)
    resumed.run()
    assert resumed.frame().velocity[0, 0] == pytest.approx(0.1, rel=1e-5)


def test_a_run_that_goes_on_after_an_edit_has_no_summary(tmp_path):
    simulation = start(scene([sphere([0, 0, 0])], step=STEP), output=tmp_path)
    simulation.run(until=0.01)
    simulation.set_forces([0], [MASS, 0, 0])
    simulation.step()
    assert not (tmp_path / "summary.json").exists()
    simulation.close()


def test_a_settled_bed_goes_on_under_a_new_force_but_settles_under_renewed_ones():
    resting = changed(scene([sphere([0, 0, RADIUS])], [FLOOR], step=0.005), time={"stop": "settled"})
    simulation = start(resting)
    simulation.run(progress=lambda run: run.set_forces([0], [0, 0, -WEIGHT]))
    assert simulation.status == "settled"
    settled_at = simulation.time
    simulation.set_forces([0], [0, 0, 2 * WEIGHT])
    simulation.run(until=settled_at + 0.1)
    assert simulation.frame().velocity[0, 2] == pytest.approx(0.1 * GRAVITY, rel=1e-4)


@pytest.mark.parametrize("domain", [{}, {"periodic": {"x": [-1, 1]}}], ids=["open", "periodic"])
def test_an_extreme_force_names_its_body_and_can_be_taken_back(domain):
    simulation = start(scene([sphere([0, 0, 0]), sphere([2 * RADIUS, 0, 0])], domain=domain, **NO_GRAVITY))
    simulation.set_forces([0], [1e30, 0, 0])
    with pytest.raises(DivergenceError, match=r"step 1: body 0 .* forces"):
        simulation.step()
    simulation.set_forces([0], 0)
    simulation.step()
    assert not simulation.frame().velocity.any()


def test_a_joint_holds_a_body_against_its_force():
    hinge = {"name": "hinge", "type": "revolute", "bodies": ["ball", "ground"], "axis": [0, 0, 1]}
    hinge["anchor"] = [0, 0, 0]
    simulation = start(scene([sphere([0, 0, 0], name="ball")], step=STEP, joints=[hinge], **NO_GRAVITY))
    simulation.set_forces([0], [3, 0, 0], [1, 0, INERTIA])
    simulation.run(until=0.1)
    joint = simulation.controls.joint("hinge")
    assert [joint.speed, *joint.force, *joint.torque] == pytest.approx([0.1, -3, 0, 0, -1, 0, 0], abs=1e-4)


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("real", [np.float32, np.float64])
def test_arrays_of_any_type_and_layout_are_copied(real, order):
    simulation = start(scene([sphere([0, 0, 0]), sphere([1, 0, 0])], step=STEP, **NO_GRAVITY))
    ids, force = np.array([1, 9, 0], np.uint8)[::2], np.arange(6, dtype=real).reshape(2, 3).copy(order)
    expected = force[::-1] * (STEP / MASS)
    force.flags.writeable = order == "C"
    simulation.set_forces(ids, force)
    force.flags.writeable = True
    ids[:], force[:] = 0, 0
    simulation.step()
    assert simulation.frame().velocity == pytest.approx(expected, rel=1e-5)


def test_the_emulated_gpu_gives_the_bits_of_the_cpu():
    forced = FORCED_SCENES["two wide spheres"]()
    with emulated_gpu():
        result = fingerprint(stirred(start(forced, "gpu"), 5))
    assert result == fingerprint(stirred(start(forced), 5))


@pytest.mark.parametrize(
    ("ids", "force", "torque", "message"),
    [
        ([0, 7], [1, 0, 0], None, "No body has the id 7"),
        ([0, -1], [1, 0, 0], None, "No body has the id -1"),
        ([0, 1, 0], [1, 0, 0], None, "id 0 is given twice"),
        ([-1, -1], [1, 0, 0], None, "id -1 is given twice"),
        ([0.0], [1, 0, 0], None, "whole numbers"),
        ([True, False], [1, 0, 0], None, "whole numbers"),
        ([[0, 1], 2], [1, 0, 0], None, "whole numbers"),
        ([[0, 1]], [1, 0, 0], None, "whole numbers"),
        ([0, 1], [1, 0], None, "force must be three numbers"),
        ([0, 1], [[1], [2]], None, "force must be three numbers"),
        ([0, 1], [10**400, 0, 0], None, "force must be three numbers"),
        ([0, 1], None, None, "force must be three numbers"),
        ([0, 1], "1 N", None, "force must be three numbers"),
        ([0, 1], [1, 0, 0], np.ones((3, 3)), "torque must be three numbers, or three for each of the 2"),
        ([0, 1], [[1, 0, 0], [0, math.nan, 0]], None, "body 1 is not finite"),
        ([0, 1], [1, 0, 0], [0, 0, math.inf], "body 0 is not finite"),
    ],
)
def test_a_wrong_call_changes_nothing(ids, force, torque, message):
    simulation = start(scene([sphere([0, 0, 0]), sphere([1, 0, 0])], **NO_GRAVITY))
    for _ in range(2):
        with pytest.raises(InputError, match=message):
            simulation.set_forces(ids, force, torque)
    simulation.set_forces([], [1, 0, 0])
    simulation.step()
    assert not simulation.frame().velocity.any()


def test_a_new_force_is_one_kernel_and_one_declaration(tmp_path, monkeypatch, device):
    """Implicit linear drag, which gives a falling sphere its terminal speed at any step."""
    (tmp_path / "drag.cpp").write_text(
        "KERNEL drag(int body, In<real> motion, In<double> mass, double step, double rate, Out<double> load)"
        "{   double falling = motion[8 * body + 2] - 9.81 * step;"
        "    load[6 * body + 2] -= mass[body] * rate * falling / (1 + rate * step);"
        "}"
    )
    drag = forces.Force(str(tmp_path / "drag.cpp"), "drag", lambda state: True, lambda state: {"rate": 500.0})
    monkeypatch.setattr(forces, "FORCES", [*forces.FORCES, drag])
    simulation = start(scene([sphere([0, 0, 0])], end=0.2, step=0.01), device)
    simulation.run()
    assert simulation.frame().velocity[0, 2] == pytest.approx(-GRAVITY / 500, rel=1e-4)
