"""Whole scenes: restarts, the emulated GPU, the examples and other people's meshes."""

import math
from pathlib import Path

import numpy as np
import pytest
from emulation.comparison import assert_emulation_matches_cpu
from scenes import GRAVITY, fingerprint, mean_wall_loads, scene, sphere, start, wall_impulses
from wall_scenes import plant

from distsim import load_scene
from distsim.engine.engine import Engine

SHARED = Path(__file__).parents[3] / "shared" / "data" / "meshes"
MESHES = {
    "deme_funnel.obj": "cm",
    "deme_gpbr_vessel.obj": "m",
    "deme_hourglass.obj": "cm",
    "deme_silo.obj": "cm",
    "mercury_casing.stl": "mm",
    "mercury_rotating_drum.stl": "mm",
    "mercury_screw.stl": "mm",
}


@pytest.mark.parametrize("wide", [False, True])
def test_every_wall_takes_load_and_a_restart_changes_no_bit(tmp_path, wide):
    whole, broken = start(plant(tmp_path, wide)), start(plant(tmp_path, wide))
    whole.run()
    assert wall_impulses(whole, keep=True).any(axis=1).all()
    while broken.steps < whole.steps:
        broken.engine = Engine.restore(
            broken.scene, broken._device, broken._world, broken.engine.save(copy=False)
        )
        broken.step()
    assert fingerprint(broken) == fingerprint(whole)


def test_the_emulated_gpu_gives_the_bits_of_the_cpu(tmp_path):
    reports, _ = assert_emulation_matches_cpu(plant(tmp_path, wide=True), 40)
    assert reports[-1]["contacts"] > 30


@pytest.mark.parametrize("name", MESHES)
def test_other_peoples_meshes_hold_spheres(name):
    """Spheres rain on the mesh from within its bounds, and no centre may cross any triangle."""
    if not (SHARED / name).exists():
        pytest.skip("the sample meshes are not beside the repository")
    wall = {"shape": "mesh", "file": str(SHARED / name), "unit": MESHES[name]}
    triangles = scene(walls=[wall]).walls[0].triangles()
    low, high = triangles.min(axis=(0, 1)), triangles.max(axis=(0, 1))
    radius = (high - low).min() / 30
    sites = low + (high - low) * (np.indices((5, 5, 5)).reshape(3, -1).T + 0.43) / 5
    bodies = [sphere(site, radius) for site in sites if distance(site, triangles) > radius]
    step = math.sqrt(0.04 * radius / GRAVITY)
    simulation = start(scene(bodies, [wall], step=step, end=150 * step, gravity=[1, -6, -7.7]))
    before, deepest = simulation.frame(), 0.0
    while simulation.status == "unfinished":
        simulation.step()
        after = simulation.frame()
        assert not crosses(before.position[np.isin(before.id, after.id)], after.position, triangles)
        before, deepest = after, max(deepest, simulation.report.max_overlap)
    assert wall_impulses(simulation)[0].any()
    assert deepest < 0.1 * radius
    assert all(distance(position, triangles) > 0.95 * radius for position in after.position)


def distance(point, triangles):
    corners = triangles - point
    edges = np.roll(corners, -1, axis=1) - corners
    normal = np.cross(edges[:, 0], edges[:, 1])
    over = ((np.cross(corners, edges) * normal[:, None]).sum(axis=2) >= 0).all(axis=1)
    to_faces = np.abs((corners[:, 0] * normal).sum(axis=1)) / np.linalg.norm(normal, axis=1)
    along = np.clip(-(corners * edges).sum(axis=2) / (edges**2).sum(axis=2), 0, 1)
    return to_faces[over].min(initial=np.linalg.norm(corners + along[..., None] * edges, axis=2).min())


def crosses(start, end, triangles):
    """Whether any segment passes through any triangle, by the signs of volumes."""
    normal = np.cross(triangles[:, 1] - triangles[:, 0], triangles[:, 2] - triangles[:, 0])
    level = (normal * triangles[:, 0]).sum(axis=1)
    body, triangle = np.nonzero((start @ normal.T > level) != (end @ normal.T > level))
    corners = triangles[triangle] - start[body, None]
    volumes = (np.cross(corners, np.roll(corners, 1, axis=1)) * (end - start)[body, None]).sum(axis=2)
    return ((volumes > 0).all(axis=1) | (volumes < 0).all(axis=1)).any()


def test_the_drum_takes_the_torque_of_its_lifted_bed():
    """Over any time, the angular impulse on the drum is gravity's on the beads less what they gain."""
    simulation = start(load_scene("drum", overrides=["particles.0.count=300", "particles.0.diameter=0.008"]))
    simulation.run(until=1)
    first, weight_impulse = simulation.frame(), 0.0
    wall_impulses(simulation)
    while simulation.time < 1.5:
        frame = simulation.frame()
        simulation.step()
        weight_impulse += GRAVITY * (frame.mass * frame.position[:, 0]).sum() * (simulation.time - frame.time)
    gained = angular_momentum(simulation.frame()) - angular_momentum(first)
    assert wall_impulses(simulation)[0, 4] == pytest.approx(weight_impulse - gained, rel=0.01)
    assert weight_impulse < -0.5 * GRAVITY * first.mass.sum() * 0.02


def angular_momentum(frame):
    spin = 0.4 * frame.radius**2 * frame.angular_velocity[:, 1]
    return (frame.mass * (np.cross(frame.position, frame.velocity)[:, 1] + spin)).sum()


def test_the_shaker_throws_its_balls_in_each_cycle_and_keeps_them():
    simulation = start(load_scene("shaker", overrides=["particles.0.count=300"]))
    simulation.run(until=0.6)
    lift = np.array([-mean_wall_loads(simulation, 0.01)[0, 2] for _ in range(20)])
    frame = simulation.frame()
    lift /= frame.mass.sum() * GRAVITY
    assert lift.mean() == pytest.approx(1, abs=0.05)
    assert lift.min() < 0.1 and lift.max() > 2
    assert frame.position.min() > 0.0049 and frame.position[:, :2].max() < 0.1151
