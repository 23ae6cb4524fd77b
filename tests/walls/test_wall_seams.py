"""Where facets or walls meet, a sphere must feel one surface."""

import math

import numpy as np
import pytest
from scenes import FLOOR, RADIUS, WEIGHT, final_frame, mean_wall_loads, scene, sphere, start
from wall_scenes import mesh_wall, sheet, turned

LINES = np.linspace(-1, 1, 11)


def doubled():
    """The second sheet is cut differently and wound the other way."""
    return np.concatenate([sheet(LINES, LINES), sheet(LINES[::2], LINES[::5])[:, ::-1]])


FLOORS = {
    "coarse": lambda folder: [mesh_wall(folder, sheet(LINES, LINES))],
    "fine": lambda folder: [mesh_wall(folder, sheet(np.linspace(-0.3, 1, 261), np.linspace(-0.1, 0.15, 51)))],
    "t-junctions": lambda folder: [
        mesh_wall(
            folder, np.concatenate([sheet(LINES[:6], [-1, 1]), sheet(LINES[5:], np.linspace(-1, 1, 201))])
        )
    ],
    "doubled": lambda folder: [mesh_wall(folder, doubled())],
    "mesh on a plane": lambda folder: [FLOOR, mesh_wall(folder, sheet(LINES[5:], LINES))],
    "disk in a ring": lambda folder: [
        {"shape": "disk", "centre": [-0.3, 0, 0], "radius": 0.3},
        {"shape": "disk", "centre": [-0.3, 0, 0], "radius": 2, "inner_radius": 0.3},
    ],
    "two boxes": lambda folder: [
        {"shape": "box", "min": [x, -1, -0.01], "max": [x + 1, 1, 0]} for x in (-1, 0)
    ],
}


def path(body, walls, steps, step, **keys):
    simulation = start(scene([body], walls, step=step, **keys))
    states = []
    for _ in range(steps):
        simulation.step()
        state = simulation.engine.local_bodies()
        states.append([*state.position[0], *state.velocity[0], simulation.report.contacts])
    return np.array(states)


@pytest.mark.parametrize("floor", FLOORS)
def test_faces_edges_and_vertices_carry_the_weight_once(tmp_path, floor):
    spots = [[0.083, 0.041], [0, 0.07], [0, 0], [0.002, -0.07]]
    walls = FLOORS[floor](tmp_path)
    simulation = start(scene([sphere([*spot, RADIUS]) for spot in spots], walls, step=0.002))
    assert mean_wall_loads(simulation, 0.1)[:, :3].sum(axis=0) == pytest.approx([0, 0, -4 * WEIGHT], abs=1e-4)
    assert simulation.engine.local_contacts()["force"] == pytest.approx(
        np.tile([0, 0, -WEIGHT], (4, 1)), abs=1e-4
    )
    assert simulation.report.contacts == 4


@pytest.mark.parametrize("floor", FLOORS)
@pytest.mark.parametrize(("speed", "step"), [(1, 0.002), (20, 0.004)])
def test_crossing_seams_is_as_on_a_plane(tmp_path, floor, speed, step):
    body = sphere([-0.2, -0.02, RADIUS], velocity=[speed, 0.1 * speed, 0])
    steps = min(200, round(1 / (speed * step)))
    expected = path(body, [FLOOR], steps, step)
    assert path(body, FLOORS[floor](tmp_path), steps, step) == pytest.approx(expected, abs=1e-5)


def test_a_seam_does_not_double_cohesion(tmp_path):
    ceiling = mesh_wall(tmp_path, doubled())
    for cohesion, falls in ((1.1 * WEIGHT, False), (0.9 * WEIGHT, True)):
        hanging = scene([sphere([0, 0, -RADIUS])], [ceiling], 0.1, 0.002, {"cohesion": cohesion})
        assert (final_frame(hanging).velocity[0, 2] < -0.01) == falls


def test_the_warm_start_follows_a_sphere_from_facet_to_facet(tmp_path):
    """From cold, this column takes many times the eight sweeps that every step makes."""
    column = [sphere([0, 0, (2 * k + 1) * RADIUS], velocity=[1, 0, 0]) for k in range(8)]
    keys = {"material": {"friction": 0}, "solver": {"tolerance": 1e-6, "max_iterations": 400}, "step": 0.002}
    simulation, sweeps = start(scene(column, FLOORS["fine"](tmp_path), 0.1, **keys)), []
    simulation.run(progress=lambda run: sweeps.append(run.report.iterations))
    assert sweeps[0] > 40
    assert max(sweeps[20:]) <= 8


@pytest.mark.parametrize("shape", ["ring", "mesh"])
@pytest.mark.parametrize("speed", [3, 15, 50])
def test_an_edge_deflects_only_what_touches_it(tmp_path, shape, speed):
    """The second sphere touches it 30° from its path, wherever it was when the step began."""
    ring = {"shape": "disk", "centre": [-0.5, 0, 0], "radius": 2, "inner_radius": 0.5}
    wall = ring if shape == "ring" else mesh_wall(tmp_path, sheet(LINES[5:], LINES))
    keys = {"material": {"friction": 0}, "gravity": [0, 0, 0]}
    for height in (0.1, 0.107, 0.119):
        passing = sphere([-1.02 * RADIUS, 0, height], velocity=[0, 0, -speed])
        assert path(passing, [wall], 100 // speed + 1, 0.002, **keys)[-1, 3:6] == pytest.approx(
            [0, 0, -speed]
        )
        striking = sphere([-0.5 * RADIUS, 0, height], velocity=[0, 0, -speed])
        changes = path(striking, [wall], 100 // speed + 1, 0.002, **keys)[:, 3:6] - [0, 0, -speed]
        blow = changes[changes.any(axis=1)][0]
        assert blow / np.linalg.norm(blow) == pytest.approx([-0.5, 0, math.sqrt(3) / 2], abs=0.001)


@pytest.mark.parametrize("cells", [1, 40])
@pytest.mark.parametrize("speed", [1, 10])
def test_a_ramp_turns_a_sphere_by_its_own_angle(tmp_path, cells, speed):
    """Look-ahead contacts with the ramp's edges would turn it further, and none would let it in."""
    slope, x = math.radians(30), np.linspace(0, 0.4, cells + 1)
    ramp = mesh_wall(tmp_path, sheet([-1, *x], x - 0.2, [0, *x * math.tan(slope)]))
    keys = {"material": {"friction": 0}, "gravity": [0, 0, 0]}
    states = path(
        sphere([-0.087, 0.003, RADIUS], velocity=[speed, 0, 0]), [ramp], 100 // speed, 0.002, **keys
    )
    along = np.array([math.cos(slope), 0, math.sin(slope)])
    clearance = states[:, 2] * math.cos(slope) - states[:, 0] * math.sin(slope)
    assert clearance.min() == pytest.approx(RADIUS, abs=1e-4)
    assert states[-1, 3:6] == pytest.approx(speed * math.cos(slope) * along, abs=0.01 * speed)


def hopper():
    return [
        {"shape": "cylinder", "base": [0, 0, 0.3], "radius": 0.4, "height": 1},
        {"shape": "cylinder", "base": [0, 0, 1.3], "radius": 0.4, "height": 1},
        {"shape": "cone", "base": [0, 0, 0], "radius": [0.1, 0.4], "height": 0.3},
        {"shape": "cylinder", "base": [0, 0, -1], "radius": 0.1, "height": 1},
    ]


@pytest.mark.parametrize("speed", [1, 8])
def test_sliding_from_tube_to_tube_to_cone_and_off_its_lip(speed):
    body = sphere([0.4 - RADIUS, 0, 1.41], velocity=[0, 0, -speed])
    keys = {"material": {"friction": 0}, "gravity": [0, 0, 0]}
    states = path(body, hopper(), round(1.8 / speed / 0.002), 0.002, **keys)
    in_tubes, below = states[states[:, 2] > 0.33], states[states[:, 2] < 0.28]
    assert in_tubes[:, 3:6] == pytest.approx(np.tile([0, 0, -speed], (len(in_tubes), 1)), abs=1e-5)
    assert below[-1, 0] < 0.05
    assert below[:, 3:6] == pytest.approx(np.tile([-speed / 2, 0, -speed / 2], (len(below), 1)), abs=1e-4)


def test_a_sphere_circles_in_a_round_tube_and_in_a_faceted_one(tmp_path):
    """A kink of angle a costs a share 1 − cos a of the speed."""
    tubes = [
        {"shape": "cylinder", "base": [0, 0, -0.1], "radius": 0.5, "height": 0.2},
        mesh_wall(tmp_path, turned([0.5] * 21, np.linspace(-0.1, 0.1, 21), 720)),
    ]
    keys = {"material": {"friction": 0}, "gravity": [0, 0, 0]}
    body = sphere([0.5 - RADIUS, 0, 0.001], velocity=[0, 2, 0])
    kinks = 2 * 0.002 * 300 / (0.5 - RADIUS) / (math.tau / 720)
    for tube, kept in zip(tubes, (1, math.cos(math.tau / 720) ** kinks), strict=True):
        states = path(body, [tube], 300, 0.002, **keys)
        assert math.hypot(*states[-1, 3:5]) == pytest.approx(2 * kept, rel=0.002)
        assert np.abs(states[:, 5]).max() < 1e-5
        assert states[:, 6].max() <= 3


def test_a_rebound_from_a_side_is_not_given_to_the_floor():
    box = {"shape": "box", "min": [-0.2, -0.2, 0], "max": [0.2, 0.2, 1]}
    material = {"friction": 0, "restitution": 0.5}
    for velocity in np.array([[2, 0, 0], [-2, 0, 0], [0, 2, 0], [0, -2, 0]]):
        states = path(sphere([0, 0, RADIUS], velocity=velocity.tolist()), [box], 60, 0.002, material=material)
        assert states[-1, 3:6] == pytest.approx(-0.5 * velocity, abs=1e-4)
        assert states[:, 2] == pytest.approx(RADIUS, abs=1e-6)


def test_a_bounce_on_a_fine_mesh_follows_newtons_law(tmp_path):
    body = sphere([-0.2, 0, 0.1], velocity=[3, 0, -2])
    keys = {"material": {"friction": 0, "restitution": 0.7}, "gravity": [0, 0, 0]}
    assert path(body, FLOORS["fine"](tmp_path), 20, 0.004, **keys)[-1, 3:6] == pytest.approx(
        [3, 0, 1.4], abs=1e-4
    )
