"""Hard frictional contact, against the formulas of mechanics."""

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
    mean_wall_loads,
    scene,
    sphere,
    start,
)

import distsim

DIAMETER = 2 * RADIUS
NO_GRAVITY = [0, 0, 0]


@pytest.mark.parametrize("method", ["apgs", "pgs"])
@pytest.mark.parametrize("precision", ["mixed", "double"])
def test_a_sliding_sphere_starts_to_roll_and_never_lifts(device, method, precision):
    step, solver = 1e-3, {"method": method, "precision": precision}
    simulation = start(
        scene([sphere([0, 0, RADIUS], velocity=[2, 0, 0])], [FLOOR], step=step, solver=solver), device
    )
    slip = 2.0
    while slip > 1e-4:
        simulation.step()
        frame = simulation.frame()
        assert frame.position[0, 2] == pytest.approx(RADIUS, abs=1e-7)
        slip = frame.velocity[0, 0] - frame.angular_velocity[0, 1] * RADIUS
    assert simulation.time == pytest.approx(2 * 2 / (7 * 0.3 * GRAVITY), abs=step)
    simulation.run(until=0.3)
    assert simulation.frame().velocity[0] == pytest.approx([2 * 5 / 7, 0, 0], abs=1e-4)


def test_relaxed_friction_lifts_a_sliding_sphere_by_friction_times_slip(device):
    launched = [sphere([0, 0, RADIUS], velocity=[2, 0, 0])]
    frame = final_frame(scene(launched, [FLOOR], end=1e-4, step=1e-4, solver={"friction": "relaxed"}), device)
    # The lift v = μ (2 − 3.5 μ v), since the normal impulse m v brings a friction impulse μ m v.
    assert frame.velocity[0, 2] == pytest.approx(0.3 * 2 / (1 + 3.5 * 0.3**2), rel=1e-3)


@pytest.mark.parametrize(("friction", "share"), [(0.3, 5 / 7), (0.1, 1 - 0.1 * math.sqrt(3))])
def test_a_sphere_rolls_or_slides_down_a_slope(device, friction, share):
    normal = np.array([0.5, 0, math.sqrt(3) / 2])
    slope = {**FLOOR, "normal": normal.tolist()}
    frame = final_frame(scene([sphere(normal * RADIUS)], [slope], material={"friction": friction}), device)
    assert np.linalg.norm(frame.velocity[0]) == pytest.approx(share * GRAVITY / 2, rel=1e-3)


def test_a_pair_override_replaces_the_smaller_friction(device):
    materials = {
        name: {"density": 1000, "friction": value} for name, value in (("a", 0.2), ("b", 0.4), ("c", 0.5))
    }
    bodies = [sphere([0, k, RADIUS], velocity=[9, 0, 0], material=name) for k, name in enumerate("abc")]
    pairs = [{"materials": ["c", "b"], "friction": 0.05}]
    frame = final_frame(
        scene(bodies, [{**FLOOR, "material": "b"}], end=0.2, materials=materials, pairs=pairs), device
    )
    assert (9 - frame.velocity[:, 0]) / (GRAVITY * frame.time) == pytest.approx([0.2, 0.4, 0.05], rel=1e-3)


@pytest.mark.parametrize("slip", [0.2, 3.0])
def test_an_oblique_impact_sticks_or_slides(device, slip):
    ball = sphere([0, 0, 0.05], velocity=[slip, 0, -1])
    frame = final_frame(scene([ball], [FLOOR], end=0.1, gravity=NO_GRAVITY), device)
    assert frame.velocity[0] == pytest.approx([slip - min(0.3, 2 * slip / 7), 0, 0], abs=1e-4)


def column(count):
    return [sphere([0, 0, (2 * k + 1) * RADIUS]) for k in range(count)]


@pytest.mark.parametrize(
    ("bodies", "weights"),
    [
        pytest.param(column(100), 100, id="a hundred"),
        pytest.param(
            [*column(10), sphere([0, 0, 21 * RADIUS], mass=1000 * MASS)], 1010, id="under a dense one"
        ),
        pytest.param([*column(10), sphere([0, 0, 30 * RADIUS], 10 * RADIUS)], 1010, id="under a wide one"),
    ],
)
def test_a_column_stands_and_the_floor_carries_it(device, bodies, weights):
    simulation = start(scene(bodies, [FLOOR], end=2), device)
    simulation.run(until=1)
    assert mean_wall_loads(simulation, 1)[0, 2] == pytest.approx(-weights * WEIGHT, rel=1e-3)
    frame = simulation.frame()
    assert frame.position[-1, 2] == pytest.approx(
        bodies[-1]["position"][2], abs=1e-3 * DIAMETER * len(bodies)
    )
    assert np.abs(frame.velocity).max() < 1e-3


def test_wall_torque_is_about_the_walls_own_point(device):
    simulation = start(scene([sphere([0.5, 0.2, RADIUS])], [{**FLOOR, "point": [0.1, 0, 0]}]), device)
    expected = np.array([0, 0, -1, -0.2, 0.4, 0]) * WEIGHT
    assert mean_wall_loads(simulation, 0.1)[0] == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("step", [None, 0.01])
@pytest.mark.parametrize("speed", [5, 50])
def test_a_fast_sphere_passes_through_nothing(device, speed, step):
    """The spheres in the row are struck one by one, and must find their own contacts within a step."""
    row = [
        sphere([-0.5, 0, 0.5], velocity=[speed, 0, 0], mass=50 * MASS),
        *(sphere([k * 0.1, 0, 0.5]) for k in range(4)),
    ]
    tube = {"shape": "cylinder", "base": [0, 0, 0], "radius": 0.6, "height": 1}
    simulation = start(scene(row, [tube], end=0.3, step=step, gravity=NO_GRAVITY), device)

    def check(simulation):
        x = simulation.frame().position[:, 0]
        assert np.diff(x).min() > 0.9 * DIAMETER
        assert x.max() < 0.6 - 0.9 * RADIUS

    simulation.run(progress=check)
    assert simulation.frame().position[-1, 0] == pytest.approx(0.6 - RADIUS, abs=1e-3)


def test_a_sphere_lands_on_a_fixed_one_and_outside_a_cylinder(device):
    pipe = {"shape": "cylinder", "base": [1, -1, 0], "axis": [0, 1, 0], "radius": 0.2, "height": 2}
    bodies = [sphere([0, 0, 0], 0.05, fixed=True), sphere([0, 0, 1]), sphere([1, 0, 1])]
    frame = final_frame(scene(bodies, [pipe]), device)
    assert frame.position[:, 2] == pytest.approx([0, 0.05 + RADIUS, 0.2 + RADIUS], abs=1e-4)


@pytest.mark.parametrize(("precision", "round_off"), [("mixed", 1e-5), ("double", 1e-13)])
@pytest.mark.parametrize("wide", [False, True])
def test_momentum_is_kept_far_from_convergence(device, precision, round_off, wide):
    bodies = lattice((6, 6, 6), speed=1.0) + wide * [
        sphere([0.2, 0.2, -0.3], 0.3, velocity=[0, 0, 1], mass=50 * MASS)
    ]
    solver = {"precision": precision, "max_iterations": 3, "tolerance": 0}
    simulation = start(scene(bodies, end=0.2, gravity=NO_GRAVITY, solver=solver), device)
    before, energy = simulation.frame(), simulation.report.kinetic_energy
    simulation.run()
    after = simulation.frame()
    assert simulation.report.kinetic_energy < 0.9 * energy
    assert after.mass @ after.velocity == pytest.approx(
        before.mass @ before.velocity, abs=round_off * after.mass.sum()
    )


def test_overlap_is_removed_without_adding_speed(device):
    frame = final_frame(
        scene([sphere([0, 0, 0]), sphere([0, 0, 0]), sphere([0.05, 0, 0])], gravity=NO_GRAVITY), device
    )
    apart = np.linalg.norm(frame.position - np.roll(frame.position, 1, axis=0), axis=1)
    assert apart.min() > 0.9995 * DIAMETER
    assert not frame.velocity.any()
    assert frame.position.mean(axis=0) == pytest.approx([0.05 / 3, 0, 0], abs=1e-7)


@pytest.mark.parametrize("size", [1e-5, 100])
def test_the_defaults_work_at_any_scale(device, size):
    bodies = [sphere([0, 0, (2.5 * k + 2) * size], size) for k in range(3)]
    frame = final_frame(scene(bodies, [FLOOR], end=5 * math.sqrt(size)), device)
    assert frame.position[:, 2] / size == pytest.approx([1, 3, 5], abs=0.01)


def test_the_automatic_step_resolves_a_fast_shake(device):
    """At 20 g the floor throws the sphere off, at nearly its own top speed."""
    amplitude, frequency = 5e-4, 100
    shaken = {**FLOOR, "oscillation": {"amplitude": [0, 0, amplitude], "frequency": frequency}}
    frame = final_frame(scene([sphere([0, 0, RADIUS])], [shaken], end=0.005), device)
    assert frame.velocity[0, 2] == pytest.approx(
        2 * math.pi * frequency * amplitude - GRAVITY * 0.005, rel=0.02
    )


def test_overlap_correction_pushes_nothing_through_a_lid(device):
    squeezed = [sphere([0, 0, RADIUS + 0.9 * DIAMETER * k]) for k in range(12)]
    top = squeezed[-1]["position"][2] + RADIUS + 0.003
    lid = {"shape": "disk", "centre": [0, 0, top], "radius": 1}
    assert final_frame(scene(squeezed, [FLOOR, lid], end=0.1), device).position[:, 2].max() < top


def test_a_heavy_load_is_carried_among_many_light_ones(device):
    loose = [sphere([0.5 + 0.1 * x, 0.1 * y, RADIUS]) for x in range(45) for y in range(45)]
    bodies = [sphere([0, 0, 21 * RADIUS], mass=1000 * MASS), *column(10), *loose]
    frame = final_frame(scene(bodies, [FLOOR], end=0.5), device)
    assert frame.position[0, 2] == pytest.approx(21 * RADIUS, abs=0.03 * DIAMETER)


def test_a_large_sphere_that_is_struck_does_not_overrun_a_small_one(device):
    bodies = [sphere([-1.22, 0, 0], 0.6, velocity=[20, 0, 0]), sphere([0, 0, 0], 0.6), sphere([0.67, 0, 0])]
    bodies += [sphere([k, 5, 0]) for k in range(20)]
    frame = final_frame(scene(bodies, end=0.01, step=0.01, gravity=NO_GRAVITY), device)
    assert frame.position[2, 0] - frame.position[1, 0] > 0.6 + 0.9 * RADIUS


def test_weak_gravity_does_not_stretch_the_step(device):
    frame = final_frame(scene([sphere([0, 0, 1])], gravity=[0, 0, -1e-5]), device)
    assert frame.time == pytest.approx(1)


def test_a_bed_at_map_coordinates_is_refused():
    with pytest.raises(distsim.InputError, match="Move the origin"):
        start(scene([sphere([5e5, 5e6, 0])]))
