"""Restitution, rolling and spinning resistance, cohesion and compliance, against their formulas."""

import math

import numpy as np
import pytest
from scenes import (
    FLOOR,
    GRAVITY,
    MASS,
    RADIUS,
    WEIGHT,
    final_frame,
    lattice,
    open_box,
    scene,
    sphere,
    start,
    wall_impulses,
)

NO_GRAVITY = [0, 0, 0]
BOUNCY = {"restitution": 0.5}


@pytest.mark.parametrize("step", [1e-4, 1e-3, 1e-2])
def test_a_head_on_impact(device, step):
    bodies = [sphere([0, 0, 0], velocity=[1, 0, 0]), sphere([0.07345, 0, 0])]
    frame = final_frame(scene(bodies, end=0.05, step=step, material=BOUNCY, gravity=NO_GRAVITY), device)
    assert frame.velocity[:, 0] == pytest.approx([0.25, 0.75], abs=1e-5)


def test_a_drop_rebounds_wherever_in_a_step_it_lands_and_ends_at_rest(device):
    drops = 1 + np.linspace(0, 0.0022, 6)
    bodies = [sphere([k, 0, RADIUS + drop]) for k, drop in enumerate(drops)]
    simulation = start(scene(bodies, [FLOOR], end=1.6, step=5e-4, material=BOUNCY), device)
    simulation.run(until=0.6)
    frame = simulation.frame()
    apex = frame.position[:, 2] - RADIUS + frame.velocity[:, 2] ** 2 / (2 * GRAVITY)
    assert apex == pytest.approx(drops / 4, rel=0.01)
    simulation.run()
    assert np.abs(simulation.frame().velocity).max() < 1e-5


@pytest.mark.parametrize("slip", [0.2, 3.0])
def test_an_oblique_impact(device, slip):
    ball = sphere([0, 0, 0.0512], velocity=[slip, 0, -1])
    frame = final_frame(scene([ball], [FLOOR], end=0.1, material=BOUNCY, gravity=NO_GRAVITY), device)
    assert frame.velocity[0] == pytest.approx([slip - min(0.3 * 1.5, 2 * slip / 7), 0, 0.5], abs=1e-4)


def test_a_light_sphere_does_not_throw_off_a_heavy_one(device):
    bodies = [
        sphere([0, 0, RADIUS + 1e-4], velocity=[0, 0, 1]),
        sphere([0, 0, 3 * RADIUS + 2e-4], mass=1000 * MASS),
    ]
    simulation = start(
        scene(bodies, [FLOOR], end=0.1, material={"restitution": 1}, gravity=NO_GRAVITY), device
    )
    simulation.run()
    assert simulation.report.kinetic_energy <= MASS / 2


def test_elastic_spheres_gain_no_energy_and_a_lively_bed_comes_to_rest(device):
    bodies, walls = lattice((4, 4, 8), speed=1.0), open_box(8.8 * RADIUS)

    def energy(simulation):
        return simulation.report.kinetic_energy + WEIGHT * simulation.frame().position[:, 2].sum()

    elastic = start(scene(bodies, walls, material={"restitution": 1, "friction": 0}), device)
    first, later = energy(elastic), []
    elastic.run(progress=lambda simulation: later.append(energy(simulation)))
    assert max(later) < first
    frame = final_frame(scene(bodies, walls, end=3, material={"restitution": 0.94}), device)
    assert np.sqrt((frame.velocity**2).sum(axis=1).mean()) < 0.01


def test_rolling_friction_slows_a_rolling_sphere_and_then_holds_it(device):
    ball = sphere([0, 0, RADIUS], velocity=[1, 0, 0], angular_velocity=[0, 1 / RADIUS, 0])
    simulation = start(scene([ball], [FLOOR], end=2, material={"rolling_friction": 0.1}), device)
    simulation.run(until=1)
    assert simulation.frame().velocity[0, 0] == pytest.approx(1 - 5 / 7 * 0.1 * GRAVITY, rel=1e-3)
    simulation.run()
    assert np.abs(simulation.frame().velocity).max() < 1e-4


@pytest.mark.parametrize(("rolling", "acceleration"), [(0.25, 0), (0.15, 5 / 7 * 0.05)])
def test_rolling_friction_on_a_slope(device, rolling, acceleration):
    ball, tilted = sphere([0, 0, RADIUS]), [0.2 * GRAVITY, 0, -GRAVITY]
    frame = final_frame(
        scene([ball], [FLOOR], material={"rolling_friction": rolling}, gravity=tilted), device
    )
    assert frame.velocity[0, 0] == pytest.approx(acceleration * GRAVITY, abs=1e-3)


@pytest.mark.parametrize(("support", "reduced"), [(None, RADIUS), (2 * RADIUS, 2 / 3 * RADIUS)])
def test_spinning_friction_goes_by_the_reduced_radius(device, support, reduced):
    bodies = [sphere([0, 0, RADIUS], angular_velocity=[0, 0, 50])]
    bodies += [sphere([0, 0, -support], support, fixed=True)] if support else []
    simulation = start(
        scene(bodies, [] if support else [FLOOR], end=0.5, material={"spinning_friction": 0.05}), device
    )
    simulation.run()
    lost = 0.05 * WEIGHT * reduced * 0.5
    assert simulation.frame().angular_velocity[0, 2] == pytest.approx(
        50 - lost / (0.4 * MASS * RADIUS**2), rel=1e-3
    )
    if not support:
        assert wall_impulses(simulation)[0, 5] == pytest.approx(lost, rel=1e-3)


@pytest.mark.parametrize(("strength", "hanging"), [(2.1, 2), (1.9, 0), (0.9, 0)])
def test_cohesion_holds_up_to_its_pull_off_force(device, strength, hanging):
    chain, ceiling = [sphere([0, 0, -RADIUS]), sphere([0, 0, -3 * RADIUS])], {**FLOOR, "normal": [0, 0, -1]}
    frame = final_frame(scene(chain, [ceiling], material={"cohesion": strength * WEIGHT}), device)
    assert (frame.position[:, 2] > -3.01 * RADIUS).sum() == hanging


def test_cohesion_adds_to_the_load_that_friction_sees(device):
    ball = sphere([0, 0, RADIUS], velocity=[9, 0, 0])
    frame = final_frame(scene([ball], [FLOOR], end=0.1, material={"cohesion": WEIGHT}), device)
    assert 9 - frame.velocity[0, 0] == pytest.approx(0.3 * 2 * GRAVITY * frame.time, rel=1e-3)


@pytest.mark.parametrize("step", [1e-3, None])
def test_a_compliant_column_sags_by_its_loads(device, step):
    bodies = [sphere([0, 0, (2 * k + 1) * RADIUS]) for k in range(3)]
    simulation = start(scene(bodies, [FLOOR], end=2, step=step, material={"compliance": 1e-4}), device)
    simulation.run()
    overlaps = 2 * RADIUS - np.diff(simulation.frame().position[:, 2], prepend=-RADIUS)
    assert overlaps == pytest.approx(1e-4 * WEIGHT * np.array([3, 2, 1]), rel=0.01)
    assert simulation.report.max_overlap == pytest.approx(overlaps[0], rel=1e-3)


def test_a_compliant_contact_swings_at_its_natural_frequency(device):
    half_period = math.pi * math.sqrt(MASS * 1e-3)
    ball = sphere([0, 0, RADIUS])
    frame = final_frame(
        scene([ball], [FLOOR], end=half_period, step=half_period / 500, material={"compliance": 1e-3}), device
    )
    assert RADIUS - frame.position[0, 2] == pytest.approx(2 * 1e-3 * WEIGHT, rel=0.01)


@pytest.mark.parametrize("height", [0.0415, 0.046])
def test_a_wide_sphere_rebounds_whole_between_close_walls(device, height):
    ball, speck = sphere([0.0305, 0.0305, height], velocity=[0, 0, -1]), sphere([0.03, 0.03, 8], 0.0025)
    elastic = {"restitution": 0.9, "friction": 0}
    snug = scene([ball, speck], open_box(0.061), end=0.05, step=0.005, material=elastic, gravity=NO_GRAVITY)
    assert final_frame(snug, device).velocity[0, 2] == pytest.approx(0.9, abs=1e-3)
