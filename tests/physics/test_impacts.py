"""Impacts and near misses at the default step, against the formulas of mechanics."""

import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scenes import (
    DENSITY,
    FLOOR,
    GRAVITY,
    MASS,
    RADIUS,
    WEIGHT,
    final_frame,
    lattice,
    scene,
    sphere,
    start,
    wall_impulses,
)

DIAMETER = 2 * RADIUS
NO_GRAVITY = [0, 0, 0]
PHASES = np.linspace(0, 1, 7, endpoint=False)  # Copies of an impact meet at different times in a step.
FRICTIONS = st.integers(0, 20).map(lambda n: n / 20)
RADII = st.floats(math.log(25e-6), math.log(0.5)).map(math.exp)


def weightless(bodies, walls=(), end=0.1, step=None, **material):
    return scene(bodies, walls, end, step, {"friction": 0, **material}, gravity=NO_GRAVITY)


def energies(simulation):
    """The kinetic energy at the start, and after each step."""
    found = [simulation.report.kinetic_energy]
    simulation.run(progress=lambda now: found.append(now.report.kinetic_energy))
    return np.array(found)


def gas(pitch, restitution, end, step=None, radius=RADIUS, **material):
    scale = radius / RADIUS
    bodies = [
        sphere(np.multiply(each["position"], scale), radius, velocity=each["velocity"])
        for each in lattice((5, 5, 5), pitch * DIAMETER, speed=1.0)
    ]
    periodic = {"periodic": dict.fromkeys("xyz", (0, 10 * pitch * radius))}
    material = {"friction": 0, "restitution": restitution, **material}
    return scene(bodies, (), end * scale, step, material, gravity=NO_GRAVITY, domain=periodic)


@settings(max_examples=40)
@given(RADII, st.floats(-3, 1.5), st.floats(0, 0.97), st.floats(0.05, 1), FRICTIONS, st.floats(0, 1))
def test_a_pair_follows_newtons_and_coulombs_laws(radius, decades, offset, restitution, friction, phase):
    offset = round(offset, 6)
    speed, normal = 10**decades, np.array([math.sqrt(1 - offset**2), offset, 0])
    lead = (1 + phase) * radius
    bodies = [sphere([-lead, 0, 0], radius, velocity=[speed, 0, 0]), sphere(2 * radius * normal, radius)]
    pair = weightless(bodies, end=2 * lead / speed, restitution=restitution, friction=friction)
    simulation = start(pair)
    energy = energies(simulation)
    pushed = (1 + restitution) / 2 * normal[0]
    dragged = min(friction * pushed, offset / 7)
    expected = pushed * normal + dragged * np.array([offset, -normal[0], 0])
    assert simulation.frame().velocity[1] / speed == pytest.approx(expected, abs=2e-3)
    assert np.diff(energy).max() <= 1e-6 * energy[0]


@settings(max_examples=12)
@given(RADII, st.sampled_from([0, 0.3, 0.98, 1]), st.sampled_from([0, 0.5]), st.floats(1.05, 3))
def test_a_gas_never_gains_energy(radius, restitution, friction, pitch):
    energy = energies(start(gas(pitch, restitution, 0.1, radius=radius, friction=friction)))
    assert np.diff(energy).max() <= 1e-5 * energy[0]


@pytest.mark.parametrize("step", [None, 1e-4])
def test_a_dense_elastic_gas_keeps_its_energy(device, step):
    energy = energies(start(gas(1.1, 1, 0.2, step), device))
    assert energy[-1] == pytest.approx(energy[0], rel=1e-3)


def test_a_dense_gas_cools_alike_at_any_step(device):
    """By Haff's law, with Carnahan and Starling's crowding."""
    pitch, restitution, end = 1.3, 0.9, 0.3
    for step in (None, 1e-3, 1e-4):
        energy = energies(start(gas(pitch, restitution, end, step), device))
        solid, variance = math.pi / 6 / pitch**3, 2 * energy[0] / (3 * 125 * MASS)
        rate = 4 / (pitch**3 * DIAMETER) * (1 - solid / 2) / (1 - solid) ** 3 * math.sqrt(math.pi * variance)
        expected = (1 + end * rate * (1 - restitution**2) / 6) ** -2
        assert energy[-1] / energy[0] == pytest.approx(expected, rel=0.1)


@settings(max_examples=10)
@given(RADII, st.floats(0.1, 0.9))
def test_an_impact_without_rebound_converges(radius, offset):
    """It keeps the part of the velocity that is along the surfaces."""
    peg = sphere([0, 2 * offset * radius, 0], radius, fixed=True)
    bodies = [sphere([-2.3 * radius, 0, 0], radius, velocity=[1, 0, 0]), peg]
    for travel in (0.2, 0.02):
        energy = energies(start(weightless(bodies, end=4 * radius, step=travel * 2 * radius)))
        assert energy[-1] / energy[0] == pytest.approx(offset**2, abs=travel)
        assert np.diff(energy).max() <= 1e-6 * energy[0]


@pytest.mark.parametrize("restitution", [0, 0.8])
@pytest.mark.parametrize("obstacle", ["ball", "pipe"])
def test_a_near_miss_gives_no_impulse(device, restitution, obstacle):
    lanes = [(0.3 * k, 0.1 + 0.03 * phase) for k, phase in enumerate(PHASES)]
    bodies = [sphere([-lead, 1.02 * DIAMETER, z], velocity=[7, 0, 0]) for z, lead in lanes]
    pipe = {"shape": "cylinder", "base": [0, 0, -1], "radius": RADIUS, "height": 4}
    balls, walls = ([sphere([0, 0, z]) for z, _ in lanes], []) if obstacle == "ball" else ([], [pipe])
    frame = final_frame(weightless(bodies + balls, walls, 0.04, restitution=restitution), device)
    assert (frame.velocity[: len(lanes)] == [7, 0, 0]).all()


@pytest.mark.parametrize("restitution", [0, 0.5, 1])
def test_a_ball_keeps_its_speed_round_a_cylinder(device, restitution):
    orbit, speed = 9 * RADIUS, 7
    wall = {"shape": "cylinder", "base": [0, 0, -1], "radius": orbit + RADIUS, "height": 2}
    ball = sphere([orbit, 0, 0], velocity=[0, speed, 0])
    loop = weightless([ball], [wall], 3 * math.tau * orbit / speed, restitution=restitution)
    energy = energies(start(loop, device))
    assert energy[-1] > 0.98**2 * energy[0]
    assert np.diff(energy).max() <= 1e-6 * energy[0]


@pytest.mark.parametrize("turning", [False, True])
def test_a_fast_blade_throws_balls_at_the_speed_of_the_rebound(device, turning):
    orbit, half, spin = 4 * RADIUS, 0.2 * RADIUS, 100
    blade = {"shape": "box", "min": [0, -half, -0.1], "max": [5 * RADIUS, half, 1]}
    speed = spin * math.sqrt(orbit**2 - (RADIUS + half) ** 2)
    blade |= (
        {"angular_velocity": [0, 0, spin], "pivot": [0, 0, 0]} if turning else {"velocity": [0, speed, 0]}
    )
    angles = 0.35 + 0.4 * PHASES
    balls = [sphere([orbit * math.cos(a), orbit * math.sin(a), 0.1 * k]) for k, a in enumerate(angles)]
    frame = final_frame(weightless(balls, [blade], 1 / spin, restitution=0.5), device)
    assert np.linalg.norm(frame.velocity, axis=1) == pytest.approx(1.5 * speed, rel=0.01)


@pytest.mark.parametrize("count", [4, 30])
def test_the_last_ball_of_newtons_cradle_leaves(device, count):
    bodies = [sphere([-0.1, 0, 0], velocity=[1, 0, 0]), *(sphere([k * DIAMETER, 0, 0]) for k in range(count))]
    frame = final_frame(weightless(bodies, restitution=1), device)
    assert frame.velocity[:, 0] == pytest.approx([0] * count + [1], abs=1e-3)


@pytest.mark.parametrize("step", [None, 1e-3, 2e-5])
def test_a_bead_rebounds_to_the_square_of_its_restitution(device, step):
    radius, drops = 0.0025, 0.05 + 0.003 * PHASES
    beads = [sphere([0.1 * k, 0, radius + drop], radius) for k, drop in enumerate(drops)]
    simulation = start(scene(beads, [FLOOR], 0.19, step, {"restitution": 0.9}), device)
    simulation.run()
    frame = simulation.frame()
    apex = frame.position[:, 2] - radius + frame.velocity[:, 2] ** 2 / (2 * GRAVITY)
    assert apex == pytest.approx(0.81 * drops, rel=0.01)


def test_an_elastic_ball_neither_climbs_nor_sinks(device):
    simulation = start(scene([sphere([0, 0, 1])], [FLOOR], 10, material={"restitution": 1}), device)
    heights = []
    simulation.run(progress=lambda now: heights.append(now.frame().position[0, 2]))
    assert max(heights) < 1.0001
    assert max(heights[-100:]) > 0.999


def test_a_wall_takes_the_impulse_of_a_rebound(device):
    ball = sphere([0, 0, 0.05], velocity=[0, 0, -2])
    simulation = start(weightless([ball], [FLOOR], restitution=0.5), device)
    simulation.run()
    assert wall_impulses(simulation)[0, 2] == pytest.approx(-1.5 * 2 * MASS, rel=1e-5)


@pytest.mark.parametrize("restitution", [0.5, 1])
@pytest.mark.parametrize("radius", [RADIUS, 10 * RADIUS], ids=["dense", "wide"])
def test_a_heavy_ball_does_not_drive_a_light_one_into_the_floor(device, restitution, radius):
    heavy = sphere([0, 0, DIAMETER + radius + 0.04], radius, velocity=[0, 0, -5], mass=1e4 * MASS)
    simulation = start(weightless([sphere([0, 0, RADIUS]), heavy], [FLOOR], restitution=restitution), device)
    first = simulation.report.kinetic_energy

    def check(now):
        light, heavy = now.frame().position[:, 2]
        assert min(light - RADIUS, heavy - light - RADIUS - radius) > -0.02 * DIAMETER
        assert now.report.kinetic_energy < 1.0001 * first

    simulation.run(progress=check)


@pytest.mark.parametrize("ratio", [5, 30])
def test_a_ball_rebounds_whole_from_a_lighter_one_on_the_floor(device, ratio):
    bodies = [sphere([0, 0, RADIUS]), sphere([0, 0, 4 * RADIUS], velocity=[0, 0, -2], mass=ratio * MASS)]
    energy = energies(start(weightless(bodies, [FLOOR], restitution=1), device))
    assert energy[-1] == pytest.approx(energy[0], rel=1e-3)


@pytest.mark.parametrize("speed", [0.7, 1.5, 3])
def test_a_ball_struck_towards_the_floor_is_not_lifted_out_of_it(device, speed):
    bodies = [sphere([0, 0, 0.032]), sphere([0, 0, 0.124], velocity=[0, 0, -speed])]
    simulation, totals = start(scene(bodies, [FLOOR], 0.3, material={"restitution": 1}), device), []

    def total(now):
        return now.report.kinetic_energy + WEIGHT * now.frame().position[:, 2].sum()

    first = total(simulation)
    simulation.run(progress=lambda now: totals.append(total(now)))
    assert max(totals) < 1.0001 * first


def escape_speed(cohesion, mass):
    """The cohesion's work over its range, 0.5% of a diameter."""
    return math.sqrt(2 * cohesion * 0.005 * DIAMETER / mass)


@pytest.mark.parametrize("restitution", [0, 0.5])
@pytest.mark.parametrize("step", [None, 1e-3, 1e-5])
@pytest.mark.parametrize("times", [0.9, 1.5, 5])
def test_a_cohesive_pair_parts_with_what_its_work_leaves(device, restitution, step, times):
    escape = escape_speed(1000 * WEIGHT, MASS / 2)
    pair = [sphere([side * RADIUS, 0, 0], velocity=[side * times * escape / 2, 0, 0]) for side in (-1, 1)]
    frame = final_frame(
        weightless(pair, (), 0.003, step, cohesion=1000 * WEIGHT, restitution=restitution), device
    )
    assert 2 * frame.velocity[1, 0] / escape == pytest.approx(math.sqrt(max(times**2 - 1, 0)), abs=0.01)


@pytest.mark.parametrize("step", [None, 1e-3, 5e-5])
@pytest.mark.parametrize("key", ["cohesion", "surface_energy"])
def test_a_bead_sticks_below_the_speed_that_escapes(device, step, key):
    pull, restitution, times = 10 * WEIGHT, 0.5, np.array([0.5, 0.95, 1.05, 3])
    escape = escape_speed(pull, MASS)
    speeds = times * escape * math.sqrt(1 / restitution**2 - 1)
    beads = [
        sphere([k, 0, RADIUS + 0.013 * speed], velocity=[0, 0, -speed]) for k, speed in enumerate(speeds)
    ]
    material = {key: pull if key == "cohesion" else pull / (3 * math.pi * RADIUS), "restitution": restitution}
    frame = final_frame(weightless(beads, [FLOOR], 0.04, step, **material), device)
    left = restitution**2 * (speeds**2 + escape**2) - escape**2
    assert frame.velocity[:, 2] == pytest.approx(np.sqrt(left.clip(0)), abs=0.01 * escape)


def test_rolling_friction_acts_in_an_impact(device):
    ball = sphere([0, 0, 0.05], velocity=[0, 0, -1], angular_velocity=[0, 100, 0])
    frame = final_frame(weightless([ball], [FLOOR], restitution=0.5, rolling_friction=0.1), device)
    assert frame.angular_velocity[0, 1] == pytest.approx(100 - 2.5 * 0.1 * 1.5 / RADIUS, rel=1e-4)


def test_a_wide_ball_rebounds_from_a_grain_by_their_masses(device):
    mass = DENSITY * 4 / 3 * math.pi * (4 * RADIUS) ** 3
    beside = [sphere([0, side * 5.01 * RADIUS, 0], velocity=[1, 0, 0]) for side in (-1, 1)]
    bodies = [sphere([0, 0, 0], 4 * RADIUS, velocity=[1, 0, 0]), sphere([5.5 * RADIUS, 0, 0]), *beside]
    frame = final_frame(weightless(bodies, restitution=0.5), device)
    assert frame.velocity[1, 0] == pytest.approx(1.5 * mass / (mass + MASS), rel=1e-3)
