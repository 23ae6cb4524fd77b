"""A few large shapes among many spheres, which keep the rows of spheres."""

import math

import numpy as np
import pytest
from cluster_tools import slow
from emulation.comparison import assert_emulation_matches_cpu
from few_shape_scenes import LIVELY, PITCH, beside_a_bed, in_a_box, rod, scramble, spheres, start_few
from restarts import assert_same_results
from rigid_scenes import box, turn
from scenes import FLOOR, GRAVITY, MASS, RADIUS, mean_wall_loads, open_box, scene, sphere, start

from distsim.analysis import facet_loads, open_run
from distsim.bodies import scales
from distsim.hard.heavy import has_heavy_body
from distsim.shapes.rotations import apply, matrices

WIDTH = 10.02 * PITCH
LID = box([WIDTH / 2, WIDTH / 2, 0.7], (WIDTH - 0.02, WIDTH - 0.02, 0.05), mass=50.0)


def shape_in(frame):
    return frame.take(np.flatnonzero(frame.shape))


def both_ways(scene, monkeypatch):
    """The last frames on the rows of spheres, and on manifolds."""
    few = start_few(scene)
    monkeypatch.setattr(scales, "FEWEST_SPHERES", math.inf)
    manifolds = start(scene)
    assert manifolds.engine.model.laws.manifolds
    few.run(), manifolds.run()
    return few.frame(), manifolds.frame()


@pytest.mark.parametrize(
    ("bodies", "keys"),
    [
        ([box([1, -1, 0.02], (0.04, 0.04, 0.04))], {}),
        ([rod([k, -1, 0.06]) for k in range(5)], {}),
        ([rod([1, -1, 0.06])], {"solver": {"tolerance": 1e-4}}),
        ([rod([1, -1, 0.06], mass=2.0), rod([2, -1, 0.06], mass=100.0)], {}),
    ],
    ids=["small", "five", "tolerance", "unlike"],
)
def test_other_scenes_have_manifolds(bodies, keys):
    assert start(beside_a_bed(bodies, **keys)).engine.model.laws.manifolds


def test_making_one_shape_much_heavier_brings_manifolds():
    simulation = start_few(beside_a_bed([rod([x, -1, 0.06]) for x in (1, 2)]))
    simulation.set(shape_in(simulation.frame()).id[:1], mass=100.0)
    assert simulation.engine.model.laws.manifolds


@pytest.mark.parametrize(("stacked", "mass", "gradient"), [(1, 3.0, 0.28), (1, 140.0, 0.28), (3, 47.0, 0.1)])
def test_blocks_stand_still_on_a_slope_while_spheres_fall_beside_them(stacked, mass, gradient):
    """Heavy ones bring the coarse correction, which scales their contacts as it does the bed's."""
    angle, height, foot = math.atan(gradient), 0.9 / stacked, np.array([2, 2, 0.0])
    up = np.array([math.sin(angle), 0, math.cos(angle)])
    upright = {"orientation": turn([0, 1, 0], angle), "material": "steel", "mass": mass}
    blocks = [box(foot + (k + 0.5) * height * up, (0.3, 0.3, height), **upright) for k in range(stacked)]
    slope = {"shape": "plane", "point": foot.tolist(), "normal": up.tolist()}
    walls = [wall | {"material": "graphite", "acts_on": ["graphite"]} for wall in open_box(WIDTH)]
    walls.append(slope | {"material": "steel", "acts_on": ["steel"]})
    materials = {name: {"density": 1730, "friction": 0.3} for name in ("graphite", "steel")}
    fill = [spheres()[0] | {"material": "graphite", "velocity": [0, 0, -1]}]
    simulation = start_few(scene(blocks, walls, 0.5, particles=fill, materials=materials))
    before = shape_in(simulation.frame()).position
    simulation.run()
    np.testing.assert_allclose(shape_in(simulation.frame()).position, before, atol=2e-5, rtol=0)


def test_the_walls_carry_a_lid_and_the_spheres_hold_it_up():
    simulation = start_few(in_a_box([LID], 2.0, output={"contacts": True}))
    simulation.run(until=1.5)
    lifted = -mean_wall_loads(simulation, 0.5)[:, 2].sum()
    assert lifted == pytest.approx((1000 * MASS + 50) * GRAVITY, rel=1e-3)
    lid, contacts = shape_in(simulation.frame()), simulation.frame().contacts
    force = contacts.force * ((contacts.second == lid.id) * 1.0 - (contacts.first == lid.id))[:, None]
    np.testing.assert_allclose(force.sum(axis=0) / (50 * GRAVITY), [0, 0, 1], atol=0.005)
    torque = np.cross(contacts.point - lid.position, force).sum(axis=0)
    assert np.abs(torque).max() < 0.005 * 50 * GRAVITY * WIDTH


@pytest.mark.parametrize(
    ("changes", "others", "heavy"),
    [
        ({}, [], False),
        ({"mass": 500.0}, [], True),
        ({"orientation": turn([0, 1, 0], math.pi / 2), "position": [WIDTH / 2, WIDTH / 2, 1.1]}, [], True),
        ({}, [sphere([WIDTH / 2, WIDTH / 2, 1.1], mass=40.0)], True),
    ],
    ids=["flat", "dense", "on edge", "beside a dense sphere"],
)
def test_a_lid_of_250_spheres_counts_as_heavy_only_if_it_presses_like_a_deep_layer(changes, others, heavy):
    assert has_heavy_body(start_few(in_a_box([LID | changes, *others], 1.0)).engine) == heavy


def test_a_plate_of_two_tonnes_rests_on_four_spheres():
    feet = [sphere([x, y - 3, RADIUS]) for x in (0.4, 1.6) for y in (0.4, 1.6)]
    simulation = start_few(beside_a_bed([box([1, -2, 0.09], (2, 2, 0.05), mass=2000.0), *feet], 0.5))
    reports = []
    simulation.run(progress=lambda now: reports.append(now.report))
    assert all(report.converged and report.max_overlap < 0.003 * 2 * RADIUS for report in reports)
    plate = shape_in(simulation.frame())
    assert plate.position[0, 2] == pytest.approx(2 * RADIUS + 0.025, abs=2e-4)
    assert np.abs(plate.velocity).max() < 1e-3


def test_a_plank_leans_from_the_floor_on_to_a_row_of_spheres():
    row = [sphere([0.6, y - 1, RADIUS], fixed=True) for y in (-0.1, 0, 0.1)]
    plank = box([0.4, -1, 0.075], (0.8, 0.3, 0.02))
    simulation = start_few(beside_a_bed([plank, *row], 0.6))
    simulation.run()
    rest = shape_in(simulation.frame())
    along, _, up = matrices(rest.orientation[0]).T
    foot = rest.position[0] - 0.4 * along - 0.01 * up
    assert foot[2] == pytest.approx(0, abs=2e-4)
    assert math.asin(along[2]) == pytest.approx(2 * math.atan(RADIUS / (0.6 - foot[0])), rel=5e-3)


def test_a_fallen_rod_loads_the_floor_as_one_contact_under_its_centre(tmp_path):
    falling = rod([1, -1, 0.3], orientation=turn([0, 1, 0], 1.2), mass=10.0)
    walls = [FLOOR | {"acts_on": [name], "material": name, "name": name} for name in ("graphite", "steel")]
    materials = {name: {"density": 1730, "friction": 0.3} for name in ("graphite", "steel")}
    keys = {"materials": materials, "output": {"every": 0.5, "contacts": True, "facet_loads": True}}
    fill = [spheres((40, 25, 1))[0] | {"material": "graphite"}]
    simulation = start_few(
        scene([falling | {"material": "steel"}], walls, particles=fill, **keys), output=tmp_path
    )
    simulation.run()
    rest, contacts = shape_in(simulation.frame()), simulation.frame().contacts
    assert rest.position[0, 2] == pytest.approx(0.06, abs=2e-4)
    (row,) = np.flatnonzero(contacts.first == rest.id)
    np.testing.assert_allclose(contacts.force[row], [0, 0, -10 * GRAVITY], atol=1e-3)
    np.testing.assert_allclose(contacts.point[row], rest.position[0] * [1, 1, 0], atol=2e-4)
    facets = facet_loads(open_run(tmp_path))
    own = facets.wall == 1
    load, places = (facets.pressure * facets.area)[own], facets.triangles[own].mean(axis=1)
    assert load.sum() == pytest.approx(10 * GRAVITY, rel=1e-3)
    assert (np.abs(places[load > 0, 0] - rest.position[0, 0]) > 0.05).all()  # Under its two ends.


def test_a_block_slides_as_far_as_friction_allows():
    simulation = start_few(beside_a_bed([box([1, -1, 0.1], (0.4, 0.3, 0.2), velocity=[2, 0, 0], mass=9.0)]))
    loads = mean_wall_loads(simulation, 0.5)[0]
    assert loads[0] == pytest.approx(0.3 * 9 * GRAVITY, rel=1e-3)
    assert loads[5] == pytest.approx(0.3 * 9 * GRAVITY, rel=1e-2)  # About z, from y = −1.
    simulation.run()
    block, step = shape_in(simulation.frame()), simulation.engine.clock.step
    assert block.position[0, 0] - 1 == pytest.approx(2**2 / (2 * 0.3 * GRAVITY), abs=2 * step)
    np.testing.assert_allclose(block.orientation[0], [1, 0, 0, 0], atol=1e-4)


@pytest.mark.parametrize("restitution", [0, pytest.param(0.4, marks=slow)])
def test_a_sphere_that_hits_a_bar_off_centre_follows_newtons_law(restitution):
    bar = box([0, -1, 0], (0.6, 0.1, 0.1), mass=1.0)
    shot = sphere([0.2, -1, 0.09], velocity=[0, 0, -0.5], mass=0.5)
    material = {"friction": 0} | (LIVELY | {"rolling_friction": 1e-9} if restitution else {})
    simulation = start_few(
        beside_a_bed([bar, shot], 0.04, [], gravity=[0, 0, 0], material=material, step=1e-3)
    )
    simulation.run()
    frame, inertia = simulation.frame(), (0.6**2 + 0.1**2) / 12
    impulse = (1 + restitution) * 0.5 / (1 / 0.5 + 1 + 0.2**2 / inertia)
    bar, shot = shape_in(frame), frame.take(np.flatnonzero(frame.mass == 0.5))
    assert bar.velocity[0, 2] == pytest.approx(-impulse, rel=3e-3)
    assert bar.angular_velocity[0, 1] == pytest.approx(impulse * 0.2 / inertia, rel=3e-3)
    assert shot.velocity[0, 2] == pytest.approx(-0.5 + impulse / 0.5, rel=3e-3)


def momenta(frame):
    axes = matrices(frame.orientation)
    own = apply(
        frame.shape_table.inertia[frame.shape], apply(axes.transpose(0, 2, 1), frame.angular_velocity)
    )
    spin = apply(axes, own) * (frame.mass * frame.radius**2)[:, None]
    linear = frame.velocity * frame.mass[:, None]
    return linear.sum(axis=0), (np.cross(frame.position, linear) + spin).sum(axis=0)


def test_a_rod_that_ploughs_into_a_cloud_keeps_both_momenta():
    thrown = rod([0.5, 0.3, 0.8], velocity=[0, 0.2, -2], angular_velocity=[1, 0, 3], mass=10.0)
    simulation = start_few(scene([thrown], end=0.3, particles=spheres(), gravity=[0, 0, 0]))
    before = momenta(simulation.frame())
    simulation.run()
    after = momenta(simulation.frame())
    assert shape_in(simulation.frame()).velocity[0, 2] > -1
    np.testing.assert_allclose(after[0], before[0], atol=2e-5 * np.linalg.norm(before[0]))
    np.testing.assert_allclose(after[1], before[1], atol=2e-3 * np.linalg.norm(before[1]))


def test_a_rod_that_turns_slowly_outside_its_pairs_still_meets_a_sphere():
    """Its centre is still, so only its turn can call for new pairs."""
    turning = rod([0, -1, 0], angular_velocity=[0, 0, 0.5], mass=10.0)
    simulation = start_few(beside_a_bed([turning, sphere([0.12, -0.83, 0])], 1.5, [], gravity=[0, 0, 0]))
    deepest = 0.0
    while simulation.time < 1.5:
        simulation.step()
        deepest = max(deepest, simulation.report.max_overlap)
    assert deepest < 1e-4
    assert np.count_nonzero(np.linalg.norm(simulation.frame().velocity, axis=1) > 0.05) == 1


def test_a_held_torque_and_a_spin_turn_shapes_and_spheres():
    bodies = [box([0, -1, 0], (0.6, 0.1, 0.1), mass=1.0), sphere([1, -1, 0], angular_velocity=[0, 0, 2])]
    simulation = start_few(beside_a_bed(bodies, 0.5, [], gravity=[0, 0, 0]))
    simulation.set_forces(shape_in(simulation.frame()).id, [0, 0, 0], [0.001, 0, 0])
    simulation.run()
    frame = simulation.frame()
    assert shape_in(frame).angular_velocity[0, 0] == pytest.approx(0.001 * 0.5 / (0.02 / 12), rel=1e-4)
    np.testing.assert_allclose(
        frame.orientation[frame.angular_velocity[:, 2] > 1][0], turn([0, 0, 1], 1), atol=1e-6
    )


@pytest.mark.parametrize("material", [{}, pytest.param(LIVELY, marks=slow)], ids=["plain", "lively"])
def test_a_rod_tumbles_as_with_manifolds(material, monkeypatch):
    falling = rod([1, -1, 0.4], orientation=turn([0.3, 1, 0], 1.0), velocity=[0.5, 0, 0])
    few, manifolds = map(
        shape_in, both_ways(beside_a_bed([falling], 0.5, material=material, step=0.002), monkeypatch)
    )
    np.testing.assert_allclose(few.position, manifolds.position, atol=3e-4)
    np.testing.assert_allclose(few.orientation, manifolds.orientation, atol=3e-3)


def test_shapes_come_and_go_and_a_small_one_brings_manifolds_that_keep_the_forces():
    simulation = start_few(in_a_box([rod([0.3, 0.3, 0.75])], 9.0))
    simulation.run(until=0.3)
    first = shape_in(simulation.frame())
    simulation.remove(first.id)
    simulation.run(until=0.4)
    again = {"shape": 1, "orientation": first.orientation[0]}
    simulation.add(position=[[0.3, 0.3, 0.75]], radius=first.radius[0], **again)
    simulation.run(until=2.0)
    assert simulation.engine.model.scales.few_shapes
    weight = simulation.frame().mass.sum() * GRAVITY
    simulation.add(position=[[0.3, 0.3, 2.0]], radius=0.09, **again)
    assert simulation.engine.model.laws.manifolds
    assert -mean_wall_loads(simulation, 1e-4)[:, 2].sum() == pytest.approx(weight, rel=0.01)


@pytest.mark.parametrize("material", [{}, pytest.param(LIVELY, marks=slow)], ids=["plain", "lively"])
def test_a_restart_changes_nothing(material, device, tmp_path):
    start_few(scramble(1.2, material=material), device, output=tmp_path / "whole").run()
    for until in (0, 0.13, 0.31, 1.1, 1.13, None):
        start(scramble(1.2, material=material), device, output=tmp_path / "parts").run(until)
    assert_same_results(tmp_path / "parts", tmp_path / "whole")


def test_a_run_that_began_with_manifolds_resumes_with_them(tmp_path, monkeypatch):
    with monkeypatch.context() as patched:
        patched.setattr(scales, "FEWEST_SPHERES", math.inf)
        start(in_a_box([LID], 0.1), output=tmp_path / "whole").run()
        start(in_a_box([LID], 0.1), output=tmp_path / "parts").run(0.05)
    start(in_a_box([LID], 0.1), output=tmp_path / "parts").run()
    assert_same_results(tmp_path / "parts", tmp_path / "whole")


@slow
@pytest.mark.parametrize("material", [{}, LIVELY], ids=["plain", "lively"])
def test_the_emulated_gpu_matches_the_cpu(material):
    reports, _ = assert_emulation_matches_cpu(scramble(material=material), 40)
    assert reports[-1]["contacts"] > 1000
