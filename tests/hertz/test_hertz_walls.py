"""Walls that curve, turn, shake and meet, under Hertz–Mindlin contact."""

import math

import numpy as np
import pytest
from hertz_scenes import soft
from scenes import FLOOR, GRAVITY, RADIUS, WEIGHT, final_frame, mean_wall_loads, sphere, start

from distsim.errors import CrushError

STIFF = {"youngs_modulus": 1e10}


def loads_step_by_step(simulation):
    """Of all walls together."""
    loads = []
    while simulation.status == "unfinished":
        loads.append(mean_wall_loads(simulation, 1e-6).sum(axis=0)[:3])
    return np.array(loads)


def test_a_ball_circles_in_a_tube_without_loss_or_jolts(device):
    tube = {"shape": "cylinder", "base": [0, 0, -1], "radius": 0.13, "height": 2}
    ball = [sphere([0.1, 0, 0], velocity=[0, 2, 0])]
    simulation = start(soft(ball, [tube], 0.32, None, STIFF | {"friction": 0}, g=0), device)
    loads = np.linalg.norm(loads_step_by_step(simulation), axis=1)
    assert np.linalg.norm(simulation.frame().velocity) == pytest.approx(2, rel=1e-3)
    assert loads[5:] == pytest.approx(WEIGHT / GRAVITY * 2**2 / 0.1, rel=1e-3)


@pytest.mark.parametrize("restitution", [0.3, 1])
def test_a_turning_blade_throws_a_ball(device, restitution):
    blade = {"shape": "box", "min": [0, -0.01, -0.1], "max": [0.5, 0, 0.1], "pivot": [0, 0, 0]}
    walls, material = (
        [blade | {"angular_velocity": [0, 0, 10]}],
        STIFF | {"friction": 0, "restitution": restitution},
    )
    frame = final_frame(soft([sphere([0.3, 0.06, 0])], walls, 0.02, None, material, g=0), device)
    lever = math.sqrt(0.3**2 + 0.06**2 - RADIUS**2)
    assert np.linalg.norm(frame.velocity) == pytest.approx((1 + restitution) * 10 * lever, rel=0.01)


def test_a_ball_rides_a_gently_shaken_floor(device):
    rate = 2 * math.pi * 5
    floor = FLOOR | {"oscillation": {"amplitude": [0, 0, 0.004], "frequency": 5}}
    simulation = start(
        soft([sphere([0, 0, RADIUS], velocity=[0, 0, 0.004 * rate])], [floor], 0.4, None, STIFF), device
    )
    simulation.run(until=0.2)
    overlaps = []
    simulation.run(progress=lambda _: overlaps.append(simulation.report.max_overlap))
    share = 0.004 * rate**2 / GRAVITY
    assert max(overlaps) / min(overlaps) == pytest.approx(((1 + share) / (1 - share)) ** (2 / 3), rel=0.02)


def test_a_belt_spins_a_ball_up(device):
    frame = final_frame(soft([sphere([0, 0, RADIUS])], [FLOOR | {"belt": [0.7, 0, 0]}], 0.2), device)
    assert frame.velocity[0, 0] == pytest.approx(0.2, rel=0.01)
    assert frame.angular_velocity[0, 1] * RADIUS == pytest.approx(-0.5, rel=0.01)


def test_a_ball_rolls_over_triangles_and_from_wall_to_wall_without_a_jolt(device):
    slabs = [{"shape": "box", "min": [x, -0.1, -0.05], "max": [x + 0.1, 0.12, 0]} for x in (0, 0.1, 0.2)]
    ball = [sphere([0.02, 0, RADIUS], velocity=[1, 0, 0], angular_velocity=[0, 1 / RADIUS, 0])]
    simulation = start(soft(ball, slabs, 0.26, None, STIFF), device)
    assert loads_step_by_step(simulation)[5:, 2] == pytest.approx(-WEIGHT, rel=1e-3)
    assert simulation.frame().velocity[0] == pytest.approx([1, 0, 0], abs=1e-3)


def test_a_ball_in_a_cone_is_held_by_both_sides_of_a_planar_scene(device):
    cone = {"shape": "cone", "base": [0, 0, 0], "radius": [0, 0.2], "height": 0.2}
    ball = [sphere([0.002, 0, RADIUS * 1.5])]
    simulation = start(soft(ball, [cone], 1, None, {"friction": 0}, domain={"plane": "xz"}), device)
    simulation.run(until=0.3)
    assert mean_wall_loads(simulation, 0.1)[0, :3] == pytest.approx([0, 0, -WEIGHT], abs=1e-3 * WEIGHT)
    assert simulation.frame().position[0] == pytest.approx([0, 0, RADIUS * math.sqrt(2)], abs=1e-4)
    assert simulation.report.contacts == 2


def test_a_press_meets_hertz_s_force_and_is_stopped_when_it_crushes(device):
    lid = {
        "name": "lid",
        "shape": "plane",
        "point": [0, 0, 2 * RADIUS],
        "normal": [0, 0, -1],
        "velocity": [0, 0, -0.05],
    }
    simulation = start(
        soft([sphere([0, 0, RADIUS])], [FLOOR, lid], 2, 0.001, {"restitution": 0.99}, g=0), device
    )
    simulation.run(until=0.04)
    force = 4 / 3 * 1e8 / (2 * (1 - 0.25**2)) * math.sqrt(RADIUS) * (0.05 * 0.0405 / 2) ** 1.5
    assert np.abs(mean_wall_loads(simulation, 0.001)[:, 2]).mean() == pytest.approx(force, rel=0.01)
    with pytest.raises(CrushError, match=r"walls\.lid crushes.*youngs_modulus"):
        simulation.run()


def test_a_gate_that_closes_on_a_ball_eases_it_out(device):
    gate = {"shape": "disk", "centre": [0, 0, 0], "radius": 1, "active": [0.01, 10]}
    simulation, speeds = start(soft([sphere([0, 0, 0.3 * RADIUS])], [gate], 1.0, None, STIFF), device), []
    simulation.run(progress=lambda _: speeds.append(simulation.frame().velocity[0, 2]))
    assert simulation.frame().position[0, 2] == pytest.approx(RADIUS, rel=0.03)
    assert max(speeds) < 0.5 * math.sqrt(GRAVITY * RADIUS)


def faceted_tube(folder, sides):
    angles = np.linspace(0, 2 * math.pi, sides, endpoint=False)
    lines = [f"v {0.2 * math.cos(a)} {0.2 * math.sin(a)} {z}" for z in (-0.1, 0.1) for a in angles]
    lines += [
        f"f {k + 1} {(k + 1) % sides + 1} {(k + 1) % sides + sides + 1} {k + sides + 1}" for k in range(sides)
    ]
    (folder / "tube.obj").write_text("\n".join(lines))
    return {"shape": "mesh", "file": folder / "tube.obj", "unit": "m"}


@pytest.mark.parametrize("sides", [30, 100, 200])
def test_the_creases_of_a_mesh_add_no_energy(device, sides, tmp_path):
    ball, elastic = [sphere([0.168, 0, 0], velocity=[0, 2, 0])], {"friction": 0, "restitution": 1}
    simulation = start(soft(ball, [faceted_tube(tmp_path, sides)], 0.6, None, elastic, g=0), device)
    before, energies = simulation.report.kinetic_energy, []
    simulation.run(progress=lambda _: energies.append(simulation.report.kinetic_energy))
    assert max(energies[-30:]) == pytest.approx(before, rel=0.005)


def test_a_ball_comes_to_rest_in_a_crease(device, tmp_path):
    ball = [sphere([0.1683, 0, 0])]
    simulation = start(soft(ball, [faceted_tube(tmp_path, 24)], 0.5, gravity=[GRAVITY, 0, 0]), device)
    simulation.run(until=0.4)
    assert mean_wall_loads(simulation, 0.1)[0, :3] == pytest.approx([WEIGHT, 0, 0], abs=0.01 * WEIGHT)
    assert np.abs(simulation.frame().velocity).max() < 1e-3
