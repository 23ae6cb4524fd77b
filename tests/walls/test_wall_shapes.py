"""Spheres on every shape of fixed wall, against statics."""

import math

import numpy as np
import pytest
from scenes import FLOOR, GRAVITY, RADIUS, WEIGHT, final_frame, mean_wall_loads, scene, sphere, start
from wall_scenes import mesh_wall, sheet, turned

EXACT = {"tolerance": 1e-6, "max_iterations": 200}
DISK = {"shape": "disk", "centre": [0, 0, 0], "radius": 0.5}
BOX = {"shape": "box", "min": [-0.5, -0.5, 0], "max": [0.5, 0.5, 0.5]}
LYING = {"shape": "cylinder", "base": [-0.5, 0, 0.3], "axis": [1, 0, 0], "radius": 0.3, "height": 1}
ON_A_RING = math.sqrt(RADIUS**2 - 0.02**2)


def rest(walls, position, material=None):
    """Where a sphere is after half a second, the loads on the walls then, and the simulation."""
    simulation = start(scene([sphere(position)], walls, step=0.002, material=material, solver=EXACT))
    simulation.run(until=0.5)
    loads = mean_wall_loads(simulation, 0.05)
    return simulation.frame().position[0], loads, simulation


@pytest.mark.parametrize(
    ("wall", "x", "height"),
    [
        pytest.param(DISK, 0, RADIUS, id="disk, at its centre"),
        pytest.param({**DISK, "axis": [0, 0, -1]}, 0.2, RADIUS, id="disk, from behind"),
        pytest.param({**DISK, "inner_radius": 0.1}, 0.105, RADIUS, id="ring"),
        pytest.param({**DISK, "inner_radius": 0.02}, 0, ON_A_RING, id="small hole"),
        pytest.param(
            {"shape": "cylinder", "base": [0, 0, -1], "radius": 0.02, "height": 1}, 0, ON_A_RING, id="rim"
        ),
        pytest.param(LYING, 0.1, RADIUS, id="tube, inside"),
        pytest.param({**LYING, "base": [-0.5, 0, -0.3]}, 0.1, RADIUS, id="tube, outside"),
        pytest.param(
            {"shape": "cone", "base": [0, 0, 0], "radius": [0, 0.3], "height": 0.4},
            0,
            RADIUS / 0.6,
            id="cone",
        ),
        pytest.param(BOX, 0, RADIUS, id="box, inside"),
        pytest.param({**BOX, "min": [-0.5, -0.5, -1], "max": [0.5, 0.5, 0]}, 0.2, RADIUS, id="box, outside"),
    ],
)
def test_a_dropped_sphere_rests_on(wall, x, height):
    position, loads, _ = rest([{**wall, "pivot": [-1, 0, 0]}], [x, 0, 0.2])
    assert position == pytest.approx([x, 0, height], abs=2e-5)
    assert loads[0] == pytest.approx([0, 0, -WEIGHT, 0, WEIGHT * (1 + x), 0], abs=1e-3)


@pytest.mark.parametrize(
    "wall",
    [
        pytest.param({**DISK, "inner_radius": 1.01 * RADIUS}, id="ring"),
        pytest.param({"shape": "cylinder", "base": [0, 0, -1], "radius": 0.05, "height": 1}, id="tube"),
        pytest.param({**BOX, "open": ["-z"]}, id="open face"),
    ],
)
def test_a_sphere_falls_freely_through(wall):
    frame = final_frame(scene([sphere([0, 0, 0.04])], [wall], end=0.2, step=0.0005))
    assert frame.velocity[0] == pytest.approx([0, 0, -0.2 * GRAVITY], abs=1e-4)


@pytest.mark.parametrize("degrees", [2, 8, 30, 60])
def test_both_sides_of_a_groove_carry_their_share(tmp_path, degrees):
    slope = math.radians(degrees)
    x = np.linspace(-0.2, 0.2, 41)
    groove = mesh_wall(tmp_path, sheet(x, x, np.abs(x) * math.tan(slope)))
    position, _, simulation = rest([groove], [0, 0.003, 0.1], {"friction": 0})
    assert position == pytest.approx([0, 0.003, RADIUS / math.cos(slope)], abs=2e-5)
    forces = np.linalg.norm(simulation.engine.local_contacts()["force"], axis=1)
    assert forces == pytest.approx([WEIGHT / 2 / math.cos(slope)] * 2, rel=0.01)


def test_a_corner_of_a_box_gives_three_contacts():
    pull = np.array([-3.0, -5.0, -7.0])
    corner = scene(
        [sphere([-0.45, -0.46, 0.05])], [BOX], step=0.002, material={"friction": 0}, gravity=pull.tolist()
    )
    simulation = start(corner)
    simulation.run(until=0.3)
    contacts = simulation.engine.local_contacts()
    assert contacts["second"].tolist() == [-1] * 3
    assert np.sort(contacts["force"].sum(axis=1)) == pytest.approx(np.sort(pull) * WEIGHT / GRAVITY, rel=1e-3)


@pytest.mark.parametrize(
    ("radii", "heights", "height"),
    [
        pytest.param([0, 0.3], [0, 0.4], RADIUS / 0.6, id="tip of a cone"),
        pytest.param([0.02, 0.3], [0, 0], ON_A_RING, id="hole in a plate"),
    ],
)
def test_a_ring_of_facets_holds_a_sphere_with_a_few_contacts(tmp_path, radii, heights, height):
    wall = mesh_wall(tmp_path, turned(radii, heights, 200))
    position, loads, simulation = rest([wall], [0.001, 0.002, 0.1])
    assert position == pytest.approx([0, 0, height], abs=1e-4)
    assert loads[0, 2] == pytest.approx(-WEIGHT, rel=0.01)
    assert np.abs(simulation.frame().velocity).max() < 1e-3
    assert simulation.report.contacts <= 3


def test_a_wall_stops_only_the_materials_it_acts_on():
    materials = {name: {"density": 1730, "friction": 0.3} for name in ("coarse", "fine")}
    bodies = [sphere([0, 0, 0.1], material="coarse"), sphere([0.1, 0, 0.1], material="fine")]
    walls = [{**BOX, "acts_on": "coarse"}, {**FLOOR, "point": [0, 0, -0.2]}]
    walls = [{**wall, "material": "fine"} for wall in walls]
    frame = final_frame(scene(bodies, walls, end=0.4, step=0.002, materials=materials))
    assert frame.position[:, 2] == pytest.approx([RADIUS, RADIUS - 0.2], abs=1e-5)


def test_each_wall_has_its_own_material_and_load(tmp_path):
    """The mesh comes first, so the later walls' surfaces are numbered after its patches."""
    materials = {"rough": {"density": 1730, "friction": 0.5}, "ice": {"density": 1730, "friction": 0}}
    walls = [
        mesh_wall(tmp_path, sheet([-3, -2, 2, 3], [1, 2], [1, 0, 0, 1]), material="rough"),
        {**BOX, "material": "ice"},
        {**DISK, "centre": [0, -2, 0], "material": "rough"},
    ]
    bodies = [sphere([0, y, RADIUS], velocity=[0.7, 0, 0], material="rough") for y in (1.5, 0, -2)]
    pairs = [{"materials": ["rough", "ice"], "friction": 0}]
    simulation = start(scene(bodies, walls, step=0.002, materials=materials, pairs=pairs))
    assert mean_wall_loads(simulation, 0.2)[:, 2] == pytest.approx([-WEIGHT] * 3, rel=1e-4)
    assert simulation.frame().velocity[:, 0] == pytest.approx([0.5, 0.7, 0.5], abs=1e-4)
    contacts = simulation.engine.local_contacts()
    assert sorted(contacts["second"] + contacts["first"]) == [simulation.frame().id[0] - 1] * 3


@pytest.mark.parametrize("shape", ["cylinder", "mesh"])
def test_a_wall_that_spans_a_period_has_no_rim(tmp_path, shape):
    wall = LYING if shape == "cylinder" else mesh_wall(tmp_path, sheet([-0.5, 0.5], [-1, 1]))
    rolling = sphere([0, 0, RADIUS], velocity=[3, 0, 0], angular_velocity=[0, 3 / RADIUS, 0])
    simulation = start(scene([rolling], [wall], step=0.001, domain={"periodic": {"x": [-0.5, 0.5]}}))
    for _ in range(600):
        simulation.step()
        assert simulation.engine.local_bodies().velocity[0] == pytest.approx([3, 0, 0], abs=1e-4)
