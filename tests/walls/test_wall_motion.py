"""Belts, gates and moving walls, against mechanics."""

import math

import numpy as np
import pytest
from scenes import FLOOR, GRAVITY, MASS, RADIUS, WEIGHT, final_frame, mean_wall_loads, scene, sphere, start
from wall_scenes import mesh_wall, sheet

from distsim.collision.walls import Walls

DISK = {"shape": "disk", "centre": [0, 0, 0], "radius": 2}
BOX = {"shape": "box", "min": [-2, -2, 0], "max": [2, 2, 2]}
DRUM = {"shape": "cylinder", "base": [0, -1, 0], "axis": [0, 1, 0], "radius": 0.5, "height": 2}
SHAPES = pytest.mark.parametrize("wall", [FLOOR, DISK, BOX], ids=["plane", "disk", "box"])
WEIGHTLESS = {"gravity": [0, 0, 0]}


@pytest.fixture
def searches(monkeypatch):
    """The times of the rebuilds."""
    times, find = [], Walls.find
    monkeypatch.setattr(
        Walls, "find", lambda self, envelopes: times.append(envelopes.time) or find(self, envelopes)
    )
    return times


@SHAPES
@pytest.mark.parametrize("key", ["belt", "velocity"])
def test_a_belt_brings_a_sphere_to_two_sevenths_of_its_speed(wall, key):
    frame = final_frame(scene([sphere([0, 0, RADIUS])], [{**wall, key: [1, 0, 0]}], 0.2, 0.002))
    assert frame.velocity[0] == pytest.approx([2 / 7, 0, 0], abs=1e-5)
    assert frame.angular_velocity[0] == pytest.approx([0, -5 / 7 / RADIUS, 0], abs=1e-3)


def test_a_belt_moves_only_along_its_surface_and_within_its_window():
    belt = {**FLOOR, "belt": [1, 0, 5], "moving": [0.1, 0.3]}
    simulation = start(scene([sphere([0, 0, RADIUS])], [belt], step=0.002))
    for time, speed in ((0.1, 0), (0.3, 2 / 7), (0.5, 0)):
        simulation.run(until=time)
        assert simulation.frame().velocity[0] == pytest.approx([speed, 0, 0], abs=1e-5)


@SHAPES
def test_a_gate_holds_until_it_opens_and_again_once_it_closes(wall):
    walls = [
        {**wall, "name": "gate", "active": [0, 0.1]},
        {**DISK, "centre": [0, 0, -0.2], "active": [0.2, 9]},
    ]
    simulation = start(scene([sphere([0, 0, RADIUS])], walls, step=0.002))
    assert mean_wall_loads(simulation, 0.1)[:, 2] == pytest.approx([-WEIGHT, 0], abs=1e-5)
    assert not mean_wall_loads(simulation, 0.1).any()
    assert simulation.frame().velocity[0, 2] == pytest.approx(-0.1 * GRAVITY, rel=1e-5)
    simulation.run(until=0.4)
    assert simulation.frame().position[0, 2] == pytest.approx(RADIUS - 0.2, abs=1e-6)


@SHAPES
def test_a_gently_shaken_floor_carries_its_sphere_exactly(wall):
    amplitude, rate, step = 0.002, 2 * math.pi * 10, 0.001
    shake = {"amplitude": [0, 0, amplitude], "frequency": 10, "phase": math.pi / 2}
    simulation = start(scene([sphere([0, 0, RADIUS])], [{**wall, "oscillation": shake}], step=step))
    simulation.step()
    for _ in range(150):
        expected = WEIGHT - MASS * amplitude * rate**2 * math.cos(rate * simulation.time)
        assert mean_wall_loads(simulation, step)[0, 2] == pytest.approx(-expected, abs=2e-3)
        lift = amplitude * (math.cos(rate * simulation.time) - 1)
        assert simulation.engine.local_bodies().position[0, 2] == pytest.approx(RADIUS + lift, abs=1e-7)


def test_a_floor_shaken_at_three_g_throws_its_sphere_to_the_known_height():
    """It leaves when the floor's deceleration reaches g, where sin(phase) = 1/3."""
    rate = 2 * math.pi * 10
    amplitude = 3 * GRAVITY / rate**2
    floor = {**FLOOR, "oscillation": {"amplitude": [0, 0, amplitude], "frequency": 10}}
    simulation, heights = start(scene([sphere([0, 0, RADIUS])], [floor], 0.08, 0.0002)), []
    simulation.run(progress=lambda run: heights.append(run.engine.local_bodies().position[0, 2] - RADIUS))
    assert max(heights) == pytest.approx(
        amplitude / 3 + (amplitude * rate) ** 2 * 8 / 9 / (2 * GRAVITY), rel=0.01
    )


def test_a_wall_stays_where_its_window_left_it_and_takes_its_pivot_along():
    lift = {**BOX, "velocity": [1, 0, -0.1], "moving": [0.101, 0.301], "pivot": [0, 0, 0]}
    simulation = start(scene([sphere([0, 0, RADIUS])], [lift], step=0.002, material={"friction": 0}))
    simulation.run(until=0.4)
    assert simulation.frame().position[0] == pytest.approx([0, 0, RADIUS - 0.02], abs=1e-6)
    assert mean_wall_loads(simulation, 0.1)[0] == pytest.approx(
        [0, 0, -WEIGHT, 0, -0.2 * WEIGHT, 0], abs=1e-4
    )


@pytest.mark.parametrize("shape", ["disk", "mesh"])
@pytest.mark.parametrize("speed", [0.3, 30, 300])
@pytest.mark.parametrize("mover", ["sphere", "wall"])
def test_nothing_passes_through_a_thin_wall(tmp_path, shape, speed, mover):
    lines = np.linspace(-0.2, 0.2, 9)
    wall = DISK if shape == "disk" else mesh_wall(tmp_path, sheet(lines, lines))
    of_sphere, of_wall = (-speed, 0) if mover == "sphere" else (0, speed)
    body, wall = (
        sphere([0.01, 0.02, RADIUS + 0.025 * speed], velocity=[0, 0, of_sphere]),
        {**wall, "velocity": [0, 0, of_wall]},
    )
    frame = final_frame(scene([body], [wall], 0.05, 0.002, **WEIGHTLESS))
    assert frame.position[0, 2] == pytest.approx(of_wall * 0.05 + RADIUS, abs=1e-5)
    assert frame.velocity[0] == pytest.approx([0, 0, of_wall], abs=1e-4)


def test_a_bat_returns_a_sphere_by_newtons_law():
    bat = {**DISK, "velocity": [0, 0, 4]}
    frame = final_frame(scene([sphere([0, 0, 0.1])], [bat], 0.05, 0.002, {"restitution": 0.5}, **WEIGHTLESS))
    assert frame.velocity[0] == pytest.approx([0, 0, 6], abs=1e-4)


def test_a_piston_rises_through_the_floor_that_hid_it():
    piston = {**DISK, "centre": [0, 0, -0.015], "velocity": [0, 0, 5]}
    simulation = start(scene([sphere([0, 0, RADIUS])], [FLOOR, piston], step=0.002))
    simulation.step(), simulation.step()
    assert simulation.frame().velocity[0, 2] == pytest.approx(2.5, abs=1e-4)
    assert simulation.report.max_overlap < 1e-6


@pytest.mark.parametrize("shape", ["plane", "disk", "mesh"])
def test_a_smooth_paddle_flings_a_sphere_outwards(tmp_path, shape):
    """Along the paddle s'' = ω² s, and the first blow leaves s' = ω × radius."""
    paddle = {"plane": FLOOR, "disk": DISK, "mesh": mesh_wall(tmp_path, sheet([0, 1, 2], [-1, 1]))}[shape]
    paddle = {**paddle, "angular_velocity": [0, -10, 0]}
    frame = final_frame(
        scene([sphere([0.2, 0, RADIUS])], [paddle], 0.15, 0.0002, {"friction": 0}, **WEIGHTLESS)
    )
    along, across = (
        np.array([[math.cos(1.5), 0, math.sin(1.5)], [-math.sin(1.5), 0, math.cos(1.5)]]) @ frame.position[0]
    )
    assert across == pytest.approx(RADIUS, abs=1e-4)
    assert along == pytest.approx(0.2 * math.cosh(1.5) + RADIUS * math.sinh(1.5), rel=0.005)


def test_a_sphere_on_a_turntable_circles_at_two_sevenths_of_its_rate():
    table = {**DISK, "angular_velocity": [0, 0, 7]}
    body = sphere([0.1, 0, RADIUS], velocity=[0, 0.2, 0], angular_velocity=[0.5 / RADIUS, 0, 0])
    frame = final_frame(scene([body], [table], 0.5, 0.001))
    assert frame.position[0] == pytest.approx([0.1 * math.cos(1), 0.1 * math.sin(1), RADIUS], abs=3e-4)


def test_a_drum_needs_the_torque_that_holds_its_load_up_the_side(searches):
    """A sphere that rolls in place sits where tan(angle) is the rolling friction."""
    angle, arm = math.atan(0.2), 0.5 - RADIUS
    drum = {**DRUM, "angular_velocity": [0, 2, 0]}
    body = sphere(
        [-arm * math.sin(angle), 0, -arm * math.cos(angle)], angular_velocity=[0, 2 * 0.5 / RADIUS, 0]
    )
    simulation = start(scene([body], [drum], step=0.002, material={"friction": 0.5, "rolling_friction": 0.2}))
    loads = mean_wall_loads(simulation, 0.5)[0]
    assert loads[:3] == pytest.approx([0, 0, -WEIGHT], abs=1e-4)
    assert loads[4] == pytest.approx(-WEIGHT * arm * math.sin(angle), rel=1e-3)
    assert searches == [0]


def test_a_slow_wall_is_not_searched_for_at_every_step(searches):
    final_frame(scene([sphere([0, 0, 1])], [{**BOX, "velocity": [0.1, 0, 0]}], 0.2, 0.002, **WEIGHTLESS))
    assert 1 < len(searches) < 10
