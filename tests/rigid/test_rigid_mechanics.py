"""Shaped bodies against the formulas of mechanics."""

import math

import numpy as np
import pytest
from rigid_scenes import after, any_turn, box, jumble, piston_on_bed, turn
from scenes import DENSITY, FLOOR, GRAVITY, mean_wall_loads, open_box, scene, start
from scipy.integrate import solve_ivp
from scipy.spatial.transform import Rotation


def slope(degrees):
    """Gravity, tilted so that the floor falls towards +x."""
    return [GRAVITY * math.sin(math.radians(degrees)), 0, -GRAVITY * math.cos(math.radians(degrees))]


def rotation(orientation):
    return Rotation.from_quat(np.roll(orientation, -1, axis=-1))


def on_slope(body, degrees, friction, device, end=1.0, **keys):
    keys |= {"material": {"friction": friction}, "gravity": slope(degrees)}
    return after(scene([body], [FLOOR], end, 0.005, **keys), device)[1]


@pytest.mark.parametrize("yaw", [0, 0.4])
def test_a_cube_slides_down_a_slope_without_turning(device, yaw):
    frame = on_slope(box([0, 0, 0.05], orientation=turn([0, 0, 1], yaw)), 30, 0.3, device)
    expected = GRAVITY * (0.5 - 0.3 * math.sqrt(0.75))
    np.testing.assert_allclose(frame.velocity[0], [expected, 0, 0], atol=1e-4 * expected)
    np.testing.assert_allclose(frame.orientation[0], turn([0, 0, 1], yaw), atol=1e-4)


def test_a_rough_cube_does_not_creep(device):
    frame = on_slope(box([0, 0, 0.05]), 30, 0.6, device, end=3.0)
    np.testing.assert_allclose(frame.position[0], [0, 0, 0.05], atol=1e-6)


def test_relaxed_friction_holds_a_cube_too(device):
    solver = {"friction": "relaxed", "precision": "double"}
    frame = on_slope(box([0, 0, 0.05]), 30, 0.6, device, solver=solver)
    np.testing.assert_allclose(frame.position[0], [0, 0, 0.05], atol=1e-5)


@pytest.mark.parametrize(
    ("degrees", "friction", "slides", "tips"),
    [(25.5, 0.9, False, False), (27.5, 0.9, False, True), (35, 0.47, True, False), (35, 0.53, True, True)],
)
def test_a_block_tips_when_slope_and_friction_both_exceed_its_aspect(device, degrees, friction, slides, tips):
    """Half as wide as it is tall: tan 26.6°."""
    frame = on_slope(box([0, 0, 0.1], (0.1, 0.1, 0.2)), degrees, friction, device, end=0.3)
    tilt = rotation(frame.orientation[0])
    foot = frame.position[0] + tilt.apply([0.05, 0, -0.1])
    assert tilt.magnitude() > 0.02 if tips else tilt.magnitude() < 1e-4
    assert foot[0] > 0.052 if slides else abs(foot[0] - 0.05) < 2e-4


def test_a_cylinder_rolls_at_two_thirds_of_the_pull(device):
    roller = {"shape": "cylinder", "radius": 0.05, "height": 0.2, "orientation": turn([1, 0, 0], math.pi / 2)}
    frame = on_slope(roller | {"position": [0, 0, 0.05]}, 10, 0.5, device)
    speed = 2 / 3 * slope(10)[0]
    np.testing.assert_allclose(frame.velocity[0], [speed, 0, 0], atol=2e-3 * speed)
    np.testing.assert_allclose(frame.angular_velocity[0] * 0.05, [0, speed, 0], atol=2e-3 * speed)


def test_a_free_asymmetric_top_follows_eulers_equations(device):
    """Spun near its middle axis, so that it flips."""
    size, spin = np.array([0.3, 0.2, 0.1]), np.array([0.5, 6.0, 0.5])
    inertia = DENSITY * size.prod() / 12 * ((size**2).sum() - size**2)
    top = box([0, 0, 0], size.tolist(), angular_velocity=spin.tolist())
    simulation, frame = after(scene([top], [], 2.4, 0.004, gravity=[0, 0, 0]), device)
    axes = rotation(frame.orientation[0])
    found = axes.inv().apply(frame.angular_velocity[0].copy())
    euler = solve_ivp(lambda _, w: np.cross(inertia * w, w) / inertia, (0, 2.4), spin, rtol=1e-10, atol=1e-12)
    assert euler.y[1].min() < -5
    np.testing.assert_allclose(found, euler.y[:, -1], atol=0.01)
    momentum = inertia * spin
    np.testing.assert_allclose(axes.apply(inertia * found), momentum, atol=1e-5 * np.linalg.norm(momentum))
    assert simulation.report.kinetic_energy == pytest.approx(momentum @ spin / 2, rel=1e-5)


def test_a_lopsided_compound_keeps_its_angular_momentum(device):
    """Two spheres on a slanted line, so that the body's axes are not the principal ones."""
    arm, radius, spin = np.array([0.06, 0.04, 0.02]), 0.03, np.array([3.0, -8.0, 20.0])
    parts = [{"radius": radius, "position": (side * arm).tolist()} for side in (1, -1)]
    body = {"shape": "compound", "parts": parts, "position": [0, 0, 0], "angular_velocity": spin.tolist()}
    frame = after(scene([body], [], 1.0, 0.005, gravity=[0, 0, 0]), device)[1]
    inertia = (0.4 * radius**2 + arm @ arm) * np.eye(3) - np.outer(arm, arm)
    axes = rotation(frame.orientation[0]).as_matrix()
    found = axes @ inertia @ axes.T @ frame.angular_velocity[0]
    np.testing.assert_allclose(found, inertia @ spin, atol=1e-4 * np.linalg.norm(inertia @ spin))


def test_unconverged_collisions_keep_momentum(device):
    bodies = [*jumble((4, 4, 3)), box([0.2, 0.2, 0.4], (0.6, 0.6, 0.1), velocity=[0, 0, -2])]
    simulation = start(scene(bodies, [], 0.2, 0.004, gravity=[0, 0, 0], solver={"max_iterations": 2}), device)
    before = simulation.frame()
    simulation.run()
    frame, scale = simulation.frame(), (before.mass @ np.abs(before.velocity)).sum()
    assert frame.velocity[-1, 2] > -1.9
    np.testing.assert_allclose(frame.mass @ frame.velocity, before.mass @ before.velocity, atol=2e-6 * scale)


@pytest.mark.parametrize("untidy", [0, 1])
def test_a_stack_of_twenty_boxes_is_still_after_ten_seconds(device, untidy):
    random = np.random.default_rng(3)
    places = np.column_stack([untidy * random.uniform(-0.005, 0.005, (20, 2)), 0.05 + 0.1 * np.arange(20)])
    stack = [box(place, orientation=turn([0, 0, 1], untidy * random.uniform(-0.3, 0.3))) for place in places]
    frame = after(scene(stack, [FLOOR], 10.0, material={"friction": 0.5}), device)[1]
    assert np.abs(frame.position - places).max() < 1e-3
    assert np.abs(frame.velocity).max() < 2e-4


def test_the_floor_carries_piston_and_bed(device):
    simulation = start(piston_on_bed(open_box(0.528)), device)
    simulation.run(until=1.5)
    loads, frame = mean_wall_loads(simulation, 0.5), simulation.frame()
    assert frame.position[-1, 2] > 0.1
    assert -loads[0, 2] == pytest.approx(frame.mass.sum() * GRAVITY, rel=1e-3)


def test_contact_forces_and_wall_torque_balance_the_weights(device):
    random = np.random.default_rng(5)
    bodies = [
        box([1, 2, 0.05], (0.3, 0.3, 0.1)),
        box([1.08, 2.05, 0.15], orientation=turn([0, 0, 1], random.random())),
    ]
    simulation = start(scene(bodies, [FLOOR], 1.0, 0.005), device)
    simulation.run(until=0.5)
    loads, frame, contacts = (
        mean_wall_loads(simulation, 0.5),
        simulation.frame(),
        simulation.engine.local_contacts(),
    )
    weights = np.outer(frame.mass, [0, 0, -GRAVITY])
    np.testing.assert_allclose(loads[0, 3:], np.cross(frame.position, weights).sum(axis=0), atol=0.02)
    floor, between = np.argsort(contacts["second"])
    np.testing.assert_allclose(
        contacts["force"][[floor, between]], [weights.sum(axis=0), -weights[1]], atol=0.01
    )
    np.testing.assert_allclose(contacts["point"][between], [1.08, 2.05, 0.1], atol=2e-3)


def test_a_deep_overlap_is_undone_without_adding_speed(device):
    tilted = box([0, 0, 0.05], orientation=any_turn(np.random.default_rng(1)))
    frame = after(scene([tilted], [FLOOR], 0.1, 0.005, gravity=[0, 0, 0]), device)[1]
    corners = rotation(frame.orientation[0]).apply(np.array(list(np.ndindex(2, 2, 2))) * 0.1 - 0.05)
    assert -4e-4 < frame.position[0, 2] + corners[:, 2].min() < 2e-3
    assert not frame.velocity.any()
    assert not frame.angular_velocity.any()
