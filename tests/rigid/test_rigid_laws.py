"""Every contact law on faces and edges, against formulas."""

import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from method_scenes import changed
from rigid_scenes import LAWS, SHAPES, after, any_turn, box, trough, turn
from scenes import DENSITY, FLOOR, GRAVITY, MASS, RADIUS, scene, sphere, start

WEIGHT = DENSITY * 0.1**3 * GRAVITY


def on_floor(body, material, end, **keys):
    return scene(
        [{**body, "material": material}],
        [{**FLOOR, "material": material}],
        end,
        0.001,
        materials=LAWS,
        **keys,
    )


@pytest.mark.parametrize("size", [(0.1, 0.1, 0.1), (0.2, 0.15, 0.02)])
def test_a_flat_face_rebounds_without_spin(device, size):
    thrown = box([0, 0, 0.0731], size, velocity=[0, 0, -2])
    frame = after(on_floor(thrown, "bouncy", 0.06, gravity=[0, 0, 0]), device)[1]
    np.testing.assert_allclose(frame.velocity[0], [0, 0, 0.6 * 2], atol=1e-3)
    assert np.abs(frame.angular_velocity).max() < 0.02


def test_a_wide_slab_rebounds_from_many_small_bodies(device):
    studs = [
        box([0.1 * i - 0.25, 0.1 * j - 0.25, 0], (0.04,) * 3, fixed=True) for i in range(6) for j in range(6)
    ]
    slab = box([0, 0, 0.0531], (0.6, 0.6, 0.05), velocity=[0, 0, -2])
    bodies = [{**body, "material": "bouncy"} for body in (*studs, slab)]
    frame = after(scene(bodies, [], 0.02, 0.001, materials=LAWS, gravity=[0, 0, 0]), device)[1]
    np.testing.assert_allclose(frame.velocity[-1], [0, 0, 0.6 * 2], atol=0.01)


def test_rolling_friction_slows_a_cylinder(device):
    """The torque is the coefficient times the radius times the load."""
    roller = {"shape": "cylinder", "radius": 0.05, "height": 0.2, "orientation": turn([1, 0, 0], math.pi / 2)}
    roller |= {"position": [0, 0, 0.05], "velocity": [1, 0, 0], "angular_velocity": [0, 20, 0]}
    frame = after(on_floor(roller, "draggy", 0.3), device)[1]
    assert 1 - frame.velocity[0, 0] == pytest.approx(2 / 3 * 0.1 * GRAVITY * 0.3, rel=0.01)


@pytest.mark.parametrize(("pull", "holds"), [(24.0, True), (26.0, False)])
def test_cohesion_is_the_pull_that_a_whole_face_holds(device, pull, holds):
    upwards = [0, 0, pull / WEIGHT * GRAVITY]
    frame = after(on_floor(box([0, 0, 0.05]), "sticky", 0.1, gravity=upwards), device)[1]
    assert frame.position[0, 2] - 0.05 < 1e-6 if holds else frame.position[0, 2] > 0.052


def test_a_face_sinks_by_its_compliance_times_its_load(device):
    simulation = start(on_floor(box([0, 0, 0.05]), "soft", 1.5), device)
    simulation.run()
    compliance = simulation.scene.pair_table("compliance").max()
    assert 0.05 - simulation.frame().position[0, 2] == pytest.approx(compliance * WEIGHT, rel=0.02)


def test_momentum_does_not_keep_a_jumble_from_converging(device):
    """Plain sweeps solve each of these steps, and bold momentum alone cycles in five of them."""
    simulation = start(changed(trough(), solver={"max_iterations": None}), device)
    for _ in range(15):
        simulation.step()
        assert simulation.report.converged, simulation.report


def elastic(bodies, end, walls=(), friction=0.5, **keys):
    materials = LAWS | {"bouncy": {**LAWS["bouncy"], "restitution": 1, "friction": friction}}
    bodies, walls = ([{**each, "material": "bouncy"} for each in parts] for parts in (bodies, walls))
    return scene(bodies, walls, end, materials=materials, gravity=[0, 0, 0], **keys)


@settings(max_examples=30)
@given(st.sampled_from(list(SHAPES)), st.integers(0, 1000), st.sampled_from([0, 0.3, 1]))
def test_no_impact_of_a_shape_adds_energy(shape, seed, friction):
    random = np.random.default_rng(seed)
    body = SHAPES[shape] | {"position": [0, 0, 0.06], "orientation": any_turn(random)}
    body |= {"velocity": [random.uniform(0, 2), 0, -1], "angular_velocity": random.normal(0, 10, 3).tolist()}
    simulation = start(elastic([body], 0.1, [FLOOR], friction))
    energy = [simulation.report.kinetic_energy]
    simulation.run(progress=lambda now: energy.append(now.report.kinetic_energy))
    assert np.diff(energy).max() < 1e-4 * energy[0]
    if not friction:
        assert energy[-1] == pytest.approx(energy[0], rel=0.02)


def test_spheres_among_shapes_glance_miss_and_turn_as_they_do_alone(device):
    orbit, speed = 9 * RADIUS, 3
    tube = {"shape": "cylinder", "base": [0, 0, 2], "radius": orbit + RADIUS, "height": 1}
    thrown = [
        sphere([-0.1, 2 * RADIUS * offset, z], velocity=[speed, 0, 0]) for z, offset in enumerate((0.9, 1.02))
    ]
    circling = sphere([orbit, 0, 2.5], velocity=[0, speed, 0])
    bodies = [*thrown, circling, sphere([0, 0, 0]), sphere([0, 0, 1]), box([0, 0, -1])]
    velocity = after(elastic(bodies, 1, [tube], friction=0), device)[1].velocity / speed
    assert np.linalg.norm(velocity[[0, 2, 3, 4]], axis=1) == pytest.approx(
        [0.9, 1, math.sqrt(0.19), 0], abs=2e-3
    )


def test_a_ball_rebounds_from_a_hinged_door_by_its_inertia(device):
    door = box([0.2, 0, 0], (0.4, 0.02, 0.1), name="door", mass=MASS)
    hinge = {"type": "revolute", "bodies": ["door", "ground"], "anchor": [0, 0, 0], "axis": [0, 0, 1]}
    ball = sphere([0.1, -0.0523, 0], velocity=[0, 1, 0])
    hall = elastic([door, ball], 0.02, friction=0, joints=[hinge])
    struck = (0.4**2 / 3 + 0.02**2 / 12) / 0.1**2  # The door's mass there, over the ball's.
    assert after(hall, device)[1].velocity[1, 1] == pytest.approx((1 - struck) / (1 + struck), rel=0.01)


@pytest.mark.parametrize("drop", [0.1, 0.25, 0.4])
def test_a_guided_ball_rebounds_to_the_square_of_its_restitution(device, drop):
    ball = sphere([0, 0, RADIUS + drop], name="ball", material="bouncy")
    guide = {"type": "prismatic", "bodies": ["ball", "ground"], "axis": [0, 0, 1]}
    end, heights = 2 * math.sqrt(2 * drop / GRAVITY), []
    simulation = start(
        scene([ball], [FLOOR | {"material": "bouncy"}], end, materials=LAWS, joints=[guide]), device
    )
    simulation.run(until=0.6 * end)
    simulation.run(progress=lambda now: heights.append(now.frame().position[0, 2] - RADIUS))
    assert max(heights) == pytest.approx(0.6**2 * drop, rel=0.015)
