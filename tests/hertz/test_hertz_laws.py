"""The laws of Hertz–Mindlin contact, against formulas."""

import math

import numpy as np
import pytest
from hertz_scenes import ELASTIC, EVERY_SOFT_LAW, dumbbell, soft
from scenes import (
    DENSITY,
    FLOOR,
    GRAVITY,
    MASS,
    RADIUS,
    WEIGHT,
    final_frame,
    lattice,
    mean_wall_loads,
    open_box,
    sphere,
    start,
)

MODULUS = ELASTIC["youngs_modulus"] / (1 - ELASTIC["poisson_ratio"] ** 2) / 2  # Of a contact.


def random_impact(seed, restitution=None, friction=0.0):
    """Two unequal spheres of 50 µm to 1 m, far from the origin and drifting. Also the time that it takes."""
    random = np.random.default_rng(seed)
    radius, speed, modulus = 10 ** random.uniform([-4.6, -2.5, 8], [-0.3, 0.3, 11.3])
    other, normal = radius * random.uniform(0.5, 2), random.normal(size=3)
    normal /= np.linalg.norm(normal)
    centre, drift = random.normal(size=3) * 1000 * radius, random.normal(size=3) * speed
    sideways, spin = (np.cross(normal, random.normal(size=3)) * speed * (friction > 0) for _ in range(2))
    duration = 40 * radius * (DENSITY / modulus) ** 0.4 / speed**0.2
    apart = radius + other + random.uniform(0, 0.1) * speed * duration
    bodies = [
        sphere(centre, radius, velocity=(drift + speed * normal + sideways).tolist()),
        sphere(
            centre + apart * normal, other, velocity=drift.tolist(), angular_velocity=(spin / other).tolist()
        ),
    ]
    material = {"youngs_modulus": modulus, "restitution": restitution, "friction": friction}
    return (
        lambda step=None: soft(bodies, (), duration, step and step * duration, material, g=0),
        normal,
        speed,
    )


def rebound(seed, restitution, device, step=None):
    scene, normal, speed = random_impact(seed, restitution)
    return np.diff(final_frame(scene(step), device).velocity, axis=0)[0] @ normal / speed


@pytest.mark.parametrize("seed", range(24))
def test_the_rebound_is_the_restitution(device, seed):
    restitution = [0, 1, 0.1, 0.3, 0.5, 0.9][seed % 6]
    assert rebound(seed, restitution, device) == pytest.approx(restitution, rel=0.01, abs=1e-4)


@pytest.mark.parametrize(("seed", "restitution"), [(1, 0.2), (2, 0.5)])
def test_shorter_steps_come_closer(device, seed, restitution):
    automatic, short = (rebound(seed, restitution, device, step) - restitution for step in (None, 1 / 600))
    assert abs(short) < abs(automatic) / 3


@pytest.mark.parametrize("seed", range(20))
def test_no_impact_adds_energy_or_momentum(device, seed):
    simulation = start(random_impact(seed, [1, 0.98, 0.5, 0][seed % 4], [0.1, 0.5, 2][seed % 3])[0](), device)

    def momentum_and_energy():
        frame = simulation.frame()
        mean = frame.mass @ frame.velocity / frame.mass.sum()
        squares = (frame.velocity - mean) ** 2 + 0.4 * (frame.angular_velocity * frame.radius[:, None]) ** 2
        return mean, frame.mass @ squares.sum(axis=1)

    before = momentum_and_energy()
    simulation.run()
    after = momentum_and_energy()
    assert after[0] == pytest.approx(before[0], abs=1e-5 * np.abs(before[0]).max())
    assert after[1] < before[1]


def test_an_elastic_gas_keeps_its_energy(device):
    period = dict.fromkeys("xyz", (0, 0.264))
    material = {"restitution": 1, "friction": 0, "youngs_modulus": 1e10}
    gas = start(
        soft(lattice((4, 4, 4), speed=1), (), 0.3, None, material, 0, domain={"periodic": period}), device
    )
    before, energies = gas.report.kinetic_energy, []
    gas.run(progress=lambda _: energies.append(gas.report.kinetic_energy))
    assert np.median(energies[-20:]) == pytest.approx(before, rel=0.01)


def test_a_gas_cools_by_haff_s_law(device, tmp_path):
    across, diameter, fraction, restitution, variance = 10, 1e-3, 0.1, 0.9, 0.01
    density = fraction / (math.pi / 6 * diameter**3)
    pitch, random = density ** (-1 / 3), np.random.default_rng(1)
    position = (
        np.indices((across,) * 3).reshape(3, -1).T + 0.5 + random.uniform(-0.2, 0.2, (across**3, 3))
    ) * pitch
    velocity = random.normal(size=position.shape)
    velocity = (velocity - velocity.mean(axis=0)) * math.sqrt(variance) / velocity.std()
    rows = np.column_stack([position, np.full(len(position), diameter), velocity])
    np.savetxt(tmp_path / "gas.csv", rows, delimiter=",", header="x,y,z,diameter,vx,vy,vz", comments="")
    keys = {
        "particles": [{"file": tmp_path / "gas.csv"}],
        "domain": {"periodic": dict.fromkeys("xyz", (0, across * pitch))},
    }
    gas = start(soft((), (), 0.2, None, {"restitution": restitution, "friction": 0}, 0, **keys), device)
    gas.run(until=0.03)  # The lattice is forgotten by now.
    began, variance = gas.time, gas.frame().velocity.var()
    gas.run()
    crowding = (1 - fraction / 2) / (1 - fraction) ** 3
    time = 6 / ((1 - restitution**2) * 4 * density * diameter**2 * crowding * math.sqrt(math.pi * variance))
    assert gas.frame().velocity.var() == pytest.approx(
        variance / (1 + (gas.time - began) / time) ** 2, rel=0.04
    )


def test_a_ball_rests_at_hertz_s_overlap_and_the_run_settles(device):
    scene = soft([sphere([0, 0, 1.2 * RADIUS])], [FLOOR], material={"restitution": 0.3})
    simulation = start(
        scene.model_copy(update={"time": scene.time.model_copy(update={"stop": "settled"})}), device
    )
    simulation.run()
    overlap = (0.75 * WEIGHT / (MODULUS * math.sqrt(RADIUS))) ** (2 / 3)
    assert (simulation.status, simulation.report.contacts) == ("settled", 1)
    assert simulation.report.max_overlap == pytest.approx(overlap, rel=1e-3)


def test_gravity_is_not_rounded_away_in_short_steps(device):
    frame = final_frame(soft([sphere([0, 0, 0], velocity=[0, 0, -3])], end=4e-6, step=1e-8), device)
    assert frame.velocity[0, 2] + 3 == pytest.approx(-GRAVITY * 4e-6, rel=0.01)


def test_a_step_far_too_long_is_split(device):
    bed = start(soft(lattice((2, 2, 4), speed=1), open_box(0.132), 1.0, 0.5, {"restitution": 0.2}), device)
    bed.run()
    assert bed.time == pytest.approx(1.0)
    assert np.abs(bed.frame().velocity).max() < 0.05


def test_a_struck_row_with_gaps_passes_the_blow_on(device):
    """Each ball is thrown far beyond any margin that its own speed would give it."""
    row = [sphere([2.1 * RADIUS * k, 0, 0], RADIUS, mass=MASS / 30**k) for k in range(4)]
    row[0]["velocity"] = [0.5, 0, 0]
    frame = final_frame(soft(row, (), 0.03, 0.01, {"restitution": 1, "youngs_modulus": 1e11}, g=0), device)
    assert frame.velocity[3, 0] == pytest.approx(0.5 * (60 / 31) ** 3, rel=0.01)


@pytest.mark.parametrize("on_wall", [False, True])
@pytest.mark.parametrize("key", ["surface_energy", "cohesion"])
def test_the_pull_off_force(device, on_wall, key):
    radius, energy = 1e-3, 0.05
    pull_off = 3 * math.pi * energy * radius / (1 if on_wall else 2)
    material = EVERY_SOFT_LAW | {"restitution": 0, "surface_energy": energy}
    material |= {"surface_energy": 0, "cohesion": pull_off} if key == "cohesion" else {}
    bodies = [sphere([0, 0, radius], radius, velocity=[0, 0, -1e-4])]
    bodies += [] if on_wall else [sphere([0, 0, -radius], radius, fixed=True)]
    simulation = start(soft(bodies, [FLOOR] * on_wall, 1, None, material, g=0), device)
    for share in (0, 0.9, 0.99, 1.01):
        assert simulation.frame().position[0, 2] < 1.001 * radius
        simulation.set_forces([0], [0, 0, share * pull_off])
        simulation.run(until=simulation.time + 0.02)
    assert simulation.frame().position[0, 2] > 1.1 * radius


def test_slow_spheres_stick_and_fast_ones_part(device):
    """They lose the work that it takes to stretch the neck until it snaps."""
    energy, material = 2.0, EVERY_SOFT_LAW | {"restitution": 1}
    work = 7.09 * ((2 * energy) ** 5 * (RADIUS / 2) ** 4 / MODULUS**2) ** (1 / 3)
    sticking = math.sqrt(4 * work / MASS)
    for share in (0.98, 1.05, 1.2, 2, 5):
        speed = share * sticking / 2
        twins = [sphere([side * RADIUS * 1.0001, 0, 0], velocity=[-side * speed, 0, 0]) for side in (-1, 1)]
        simulation = start(soft(twins, (), 0.2, None, material, g=0), device)
        simulation.run()
        assert simulation.report.contacts == (share < 1)
        if share > 1:
            lost = MASS * (speed**2 - simulation.frame().velocity[1, 0] ** 2)
            assert lost == pytest.approx(work, abs=0.01 * MASS * speed**2 / share)


@pytest.mark.parametrize(
    ("slope", "laws", "acceleration"),
    [
        (0.04, {}, 0),
        (0.2, {}, (0.2 - 0.05) / 1.4),
        (0.4, {"rolling_friction": 1}, 0),  # Static friction holds it,
        (0.5, {"rolling_friction": 1}, 0.5 - 0.3),  # and then gives way to sliding friction.
    ],
)
def test_a_ball_on_a_slope_holds_rolls_or_slides(device, slope, laws, acceleration):
    material = EVERY_SOFT_LAW | {"surface_energy": 1e-9, "restitution": 0, "youngs_modulus": 1e10} | laws
    overlap = (0.75 * WEIGHT / (100 * MODULUS * math.sqrt(RADIUS))) ** (2 / 3)
    ball = [sphere([0, 0, RADIUS - overlap])]
    simulation = start(
        soft(ball, [FLOOR], 0.3, None, material, gravity=[slope * GRAVITY, 0, -GRAVITY]), device
    )
    simulation.run(until=0.2)
    before = simulation.frame().velocity[0, 0]
    simulation.run()
    gained = simulation.frame().velocity[0, 0] - before
    assert gained == pytest.approx(0.1 * acceleration * GRAVITY, rel=0.01, abs=1e-6)


def test_spinning_friction_slows_a_top(device):
    top = [sphere([0, 0, RADIUS], angular_velocity=[0, 0, 10])]
    frame = final_frame(soft(top, [FLOOR], 0.3, None, EVERY_SOFT_LAW | {"surface_energy": 1e-9}), device)
    assert 10 - frame.angular_velocity[0, 2] == pytest.approx(2.5 * 0.02 * GRAVITY / RADIUS * 0.3, rel=0.01)


@pytest.mark.parametrize("on_wall", [False, True])
def test_a_clump_that_lands_on_one_end_rebounds_as_a_rigid_body(device, on_wall):
    tilt, restitution = 0.6, 0.5
    lever, inertia = RADIUS * math.cos(tilt), 1.4 * RADIUS**2
    turn = [math.cos(tilt / 2), 0, math.sin(tilt / 2), 0]
    bodies = [dumbbell([0, 0, RADIUS * (1.02 + math.sin(tilt))], orientation=turn, velocity=[0, 0, -1])]
    bodies += [] if on_wall else [sphere([lever, 0, -RADIUS], fixed=True)]
    material = {"restitution": restitution, "friction": 0, "youngs_modulus": 1e11, "rolling_friction": 1e-9}
    frame = final_frame(soft(bodies, [FLOOR] * on_wall, 0.002, None, material, g=0), device)
    impulse = (1 + restitution) / (1 + lever**2 / inertia)
    assert frame.velocity[0, 2] + 1 == pytest.approx(impulse, rel=0.01)
    assert frame.angular_velocity[0, 1] == pytest.approx(-impulse * lever / inertia, rel=0.01)


def test_elastic_clumps_in_a_box_keep_their_energy(device):
    clumps = [
        dumbbell(body["position"], RADIUS / 2, velocity=body["velocity"], angular_velocity=[9, 20, -14])
        for body in lattice((2, 2, 2), speed=1)
    ]
    walls = [*open_box(0.132), {"shape": "plane", "point": [0, 0, 0.132], "normal": [0, 0, -1]}]
    material = {"restitution": 1, "friction": 0, "youngs_modulus": 1e9, "rolling_friction": 1e-9}
    box = start(soft(clumps, walls, 0.2, None, material, g=0), device)
    before, reports = box.report.kinetic_energy, []
    box.run(progress=lambda _: reports.append(box.report))
    assert sum(report.contacts for report in reports) > 30
    assert np.median([report.kinetic_energy for report in reports[-30:]]) == pytest.approx(before, rel=0.01)


def test_a_light_ball_under_many_heavy_ones_comes_to_rest(device):
    """Its many dashpots together need a much shorter sub-step than any one."""
    centre = np.array([0.2, 0.2, 0.14])
    grains = [body for body in lattice((6, 6, 5)) if np.linalg.norm(body["position"] - centre) > 0.115]
    simulation = start(soft([sphere(centre, 0.085, mass=0.02), *grains], open_box(0.4), 0.8), device)
    simulation.run()
    assert np.linalg.norm(simulation.frame().velocity[0]) < 0.01
    assert simulation.steps < 250


def test_a_plate_of_many_spheres_lies_still(device):
    parts = [sphere([0.02 * x, 0.02 * y, 0], 0.01) for x in range(7) for y in range(7)]
    plate = {"shape": "compound", "parts": parts, "position": [0, 0, 0.011]}
    simulation = start(soft([plate], [FLOOR], 0.1, None, {"rolling_friction": 1e-9}), device)
    simulation.run()
    assert simulation.report.contacts == 49
    assert np.abs(simulation.frame().velocity).max() < 1e-5


def test_a_scene_s_force_pushes_and_turns_a_body(device):
    push = {"body": "ball", "force": [0, 0, -WEIGHT], "torque": [0, 0, 1e-4], "active": [0, 0.1]}
    material = {"friction": 0, "rolling_friction": 1e-9}
    simulation = start(
        soft([sphere([0, 0, RADIUS], name="ball")], [FLOOR], 0.2, None, material, forces=[push]), device
    )
    for weights in (2, 1):
        simulation.run(until=simulation.time + 0.05)
        assert mean_wall_loads(simulation, 0.05)[0, 2] == pytest.approx(-weights * WEIGHT, rel=1e-3)
    assert simulation.frame().angular_velocity[0, 2] == pytest.approx(
        1e-5 / (0.4 * MASS * RADIUS**2), rel=1e-3
    )


def test_a_sudden_force_shortens_the_step_for_a_while(device):
    simulation = start(soft([sphere([0, 0, 1])], [FLOOR], 1.0, None, {"youngs_modulus": 1e11}, g=0), device)
    simulation.set_forces([0], [0, 0, -2000 * MASS])
    simulation.step()
    assert 0 < 1 - simulation.frame().position[0, 2] < 2 * RADIUS
    simulation.run(until=0.05)
    assert simulation.frame().position[0, 2] == pytest.approx(RADIUS, rel=0.01)
    before = simulation.steps
    simulation.set_forces([0], [0, 0, -WEIGHT])
    simulation.run()
    assert simulation.steps - before < 200
