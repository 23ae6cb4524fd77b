"""The eight impacts of Chung and Ooi, doi:10.1007/s10035-011-0277-0, against the theories that they use."""

import math

import numpy as np
import pytest
from hertz_scenes import soft
from scenes import FLOOR, final_frame, sphere, start, wall_impulses

SOLIDS = {  # GPa, Poisson's ratio, density
    "glass": (48, 0.2, 2800),
    "limestone": (20, 0.25, 2500),
    "aluminium": (70, 0.3, 2699),
    "magnesium": (40, 0.35, 1800),
    "alumina": (380, 0.23, 4000),
    "iron": (100, 0.25, 7000),
    "steel": (208, 0.3, 7850),
    "polyethylene": (1, 0.4, 1400),
    "nylon": (2.5, 0.4, 1000),
    "copper": (120, 0.35, 8900),
}


def impact(solid, bodies, end, restitution=1.0, friction=0.0, step=None, **keys):
    """A lone body meets a rigid floor."""
    modulus, poisson, density = SOLIDS[solid]
    shared = {"density": density, "friction": friction, "restitution": restitution, "poisson_ratio": poisson}
    materials = {
        "solid": shared | {"youngs_modulus": modulus * 1e9},
        "rigid": shared | {"youngs_modulus": 1e20},
        "dense": shared | {"youngs_modulus": modulus * 1e9, "density": 1000 * density},
    }
    walls = [FLOOR | {"material": "rigid"}] * (len(bodies) == 1)
    bodies = [{"material": "solid"} | body for body in bodies]
    return soft(bodies, walls, end, step, g=0, materials=materials, **keys)


def peak_and_duration(solid, radius, speed, twins):
    """Hertz's overlap, force and time."""
    modulus, poisson, density = SOLIDS[solid]
    share = 0.5 if twins else 1
    mass, modulus = share * density * 4 / 3 * math.pi * radius**3, share * modulus * 1e9 / (1 - poisson**2)
    stiffness = 4 / 3 * modulus * math.sqrt(share * radius)
    overlap = (1.25 * mass * speed**2 / stiffness) ** 0.4
    return overlap, stiffness * overlap**1.5, 2.9433 * overlap / speed


@pytest.mark.parametrize("solid", ["glass", "limestone"])
def test_1_two_spheres(device, solid):
    expected = peak_and_duration(solid, 0.01, 20, twins=True)
    twins = [sphere([side * 0.01, 0, 0], 0.01, velocity=[-side * 10, 0, 0]) for side in (-1, 1)]
    simulation = start(impact(solid, twins, 6e-5, step=2.5e-7, output={"contacts": True}), device)
    overlaps, forces = [], []
    while simulation.status == "unfinished":
        simulation.step()
        overlaps.append(simulation.report.max_overlap)
        forces.append(simulation.engine.local_contacts()["force"][:, 0].sum())
    assert simulation.steps == 240
    assert (max(overlaps), max(forces), np.count_nonzero(forces) * 2.5e-7) == pytest.approx(
        expected, rel=0.01
    )


@pytest.mark.parametrize("solid", ["aluminium", "magnesium"])
def test_2_a_sphere_and_a_rigid_wall(device, solid):
    expected = peak_and_duration(solid, 0.1, 0.2, twins=False)
    ball = [sphere([0, 0, 0.1], 0.1, velocity=[0, 0, -0.2])]
    simulation, overlaps, forces = start(impact(solid, ball, 8e-4, step=4e-6), device), [], []
    while simulation.status == "unfinished":
        simulation.step()
        overlaps.append(simulation.report.max_overlap)
        forces.append(-wall_impulses(simulation)[0, 2] / 4e-6)
    assert (max(overlaps), max(forces), np.count_nonzero(forces) * 4e-6) == pytest.approx(expected, rel=0.01)

    automatic = start(impact(solid, ball, 8e-4), device)
    automatic.step()
    assert automatic.time > expected[2]
    assert automatic.report.max_overlap == pytest.approx(expected[0], rel=0.01)


@pytest.mark.parametrize("solid", ["alumina", "iron"])
@pytest.mark.parametrize("restitution", [0.2, 0.4, 0.6, 0.8, 1])
def test_3_restitution(device, solid, restitution):
    ball = [sphere([0, 0, 0.0026], 0.0025, velocity=[0, 0, -3.9])]
    frame = final_frame(impact(solid, ball, 1e-4, restitution), device)
    assert frame.velocity[0, 2] == pytest.approx(3.9 * restitution, rel=0.01)


def assert_slid_throughout(frame, radius, along, across, spin, restitution, friction):
    """`along` x and `across` the floor are the speeds before, and `spin` is about y."""
    lost = friction * (1 + restitution) * across * np.sign(along - spin * radius)
    assert frame.velocity[0, 2] == pytest.approx(restitution * across, rel=0.01)
    assert along - frame.velocity[0, 0] == pytest.approx(lost, rel=0.01)
    assert frame.angular_velocity[0, 1] - spin == pytest.approx(2.5 * lost / radius, rel=0.01)


@pytest.mark.parametrize("solid", ["alumina", "aluminium"])
@pytest.mark.parametrize("degrees", [35, 60, 85])
def test_4_oblique_impacts(device, solid, degrees):
    along, across = 3.9 * math.sin(math.radians(degrees)), 3.9 * math.cos(math.radians(degrees))
    ball = [sphere([0, 0, 0.0025], 0.0025, velocity=[along, 0, -across])]
    frame = final_frame(impact(solid, ball, 1e-4, 0.98, 0.092), device)
    assert_slid_throughout(frame, 0.0025, along, across, 0, 0.98, 0.092)


def slip_after_mindlin(slip, friction, poisson, tick=5e-4):
    """An elastic impact at unit speed, integrated apart from the engine, with the force depth^1.5."""
    ratio, depth, speed, shear = 2 * (1 - poisson) / (2 - poisson), tick, 1.0, 0.0
    while depth > 0:
        shear += (ratio * 1.5 * depth**0.5 * slip + min(speed, 0) * shear / (2 * depth)) * tick
        shear = min(max(shear, -friction * depth**1.5), friction * depth**1.5)
        speed, slip = speed - depth**1.5 * tick, slip - 3.5 * shear * tick
        depth += speed * tick
    return slip


@pytest.mark.parametrize("solid", ["steel", "polyethylene"])
@pytest.mark.parametrize("along", [0.5, 3, 6, 8, 12, 70])
def test_5_a_speck_that_sticks_or_slides(device, solid, along):
    ball = [sphere([0, 0, 1e-5], 1e-5, velocity=[along, 0, -5])]
    frame = final_frame(impact(solid, ball, 4e-7, 1, 0.3), device)
    slip = frame.velocity[0, 0] - frame.angular_velocity[0, 1] * 1e-5
    assert slip / along == pytest.approx(
        5 * slip_after_mindlin(along / 5, 0.3, SOLIDS[solid][1]) / along, abs=0.01
    )
    if along > 7 * 0.3 * 5:
        assert_slid_throughout(frame, 1e-5, along, 5, 0, 1, 0.3)


@pytest.mark.parametrize("solid", ["aluminium", "nylon"])
@pytest.mark.parametrize("spin", [6, 20])
def test_6_a_spinning_sphere(device, solid, spin):
    ball = [sphere([0, 0, 0.1], 0.1, velocity=[0, 0, -0.2], angular_velocity=[0, spin, 0])]
    frame = final_frame(impact(solid, ball, 5e-3, 0.5, 0.4), device)
    assert_slid_throughout(frame, 0.1, 0, 0.2, spin, 0.5, 0.4)


@pytest.mark.parametrize("solid", ["aluminium", "copper"])
def test_7_twins_that_spin_like_gears(device, solid):
    twins = [
        sphere([0, 0, side * 0.1], 0.1, velocity=[0, 0, -side * 0.2], angular_velocity=[0, side * 8, 0])
        for side in (-1, 1)
    ]
    frame = final_frame(impact(solid, twins, 5e-3, 0.5, 0.4), device)
    assert frame.velocity[1] == pytest.approx([0, 0, 0.1], abs=1e-3)
    assert frame.angular_velocity[:, 1] == pytest.approx([-8, 8], rel=1e-5)


@pytest.mark.parametrize("solid", ["aluminium", "nylon"])
@pytest.mark.parametrize("spin", [6, 20])
def test_8_a_spinning_sphere_and_a_large_dense_one(device, solid, spin):
    small = sphere([0, 0, 0.1], 0.1, velocity=[0, 0, -0.2], angular_velocity=[0, spin, 0])
    frame = final_frame(
        impact(solid, [small, sphere([0, 0, -0.5], 0.5, material="dense")], 5e-3, 0.5, 0.4), device
    )
    assert_slid_throughout(frame, 0.1, 0, 0.2, spin, 0.5, 0.4)
