"""The projected methods under Coulomb friction, and their parameters. tests/physics has the relaxed law."""

import itertools
import math

import numpy as np
import pytest
from busy_scenes import BUSY_SCENES
from joint_scenes import plough
from method_scenes import STICKY, changed
from rigid_scenes import box, trough
from scenes import (
    FLOOR,
    GRAVITY,
    MASS,
    RADIUS,
    final_frame,
    lattice,
    mean_wall_loads,
    open_box,
    scene,
    sphere,
    start,
)

import distsim
from distsim.errors import DivergenceError
from distsim.hard.methods.contacts import BondedProblem, ContactProblem
from distsim.hard.methods.problem import Sweep
from distsim.hard.velocity import SolveVelocities

STEP = 0.002
METHODS = ["sgs", "random-gs", "pgj", "apgd"]


@pytest.mark.parametrize("method", METHODS)
def test_the_solution_obeys_newton_signorini_and_coulomb(device, method):
    friction, bodies = 0.3, lattice((3, 3, 2), 2.002 * RADIUS, speed=0.1)
    solver = {"method": method, "precision": "double", "tolerance": 1e-9, "max_iterations": 10**4}
    simulation = start(scene(bodies, [FLOOR], STEP, STEP, solver=solver), device)
    before = simulation.frame()
    simulation.step()
    after, contacts = simulation.frame(), simulation.engine.local_contacts()
    found = {
        (a, b): force * STEP
        for a, b, force in zip(*map(contacts.get, ("first", "second", "force")), strict=True)
    }
    (pushed, turned), kinds = np.zeros((2, 19, 3)), set()
    velocity, spin = (np.vstack([rates, [0, 0, 0]]) for rates in (after.velocity, after.angular_velocity))
    for a, b in [*itertools.combinations(range(18), 2), *((k, -1) for k in range(18))]:
        apart = before.position[a] * [0, 0, -1] if b < 0 else before.position[b] - before.position[a]
        normal, gap = apart / np.linalg.norm(apart), np.linalg.norm(apart) - RADIUS * (1 if b < 0 else 2)
        impulse = found.get((a, b), np.zeros(3))
        pushed[b] += impulse
        pushed[a] -= impulse
        turned[[a, b]] += np.cross(impulse, normal) * RADIUS
        relative = velocity[b] - velocity[a] - np.cross(spin[a] + spin[b], normal) * RADIUS
        pressure, opening = impulse @ normal, relative @ normal + gap / STEP
        shear, slip = impulse - normal * pressure, relative - normal * (relative @ normal)
        assert min(pressure / MASS, opening) == pytest.approx(0, abs=1e-7)
        assert np.linalg.norm(shear) <= friction * pressure + 1e-9
        if pressure > 1e-6:
            kinds.add(sliding := np.linalg.norm(slip) > 1e-5)
            if sliding:
                assert shear == pytest.approx(-friction * pressure * slip / np.linalg.norm(slip), abs=1e-6)
    assert kinds == {True, False}
    free = before.velocity - [0, 0, GRAVITY * STEP]
    assert after.velocity == pytest.approx(free + pushed[:18] / MASS, abs=1e-9)
    assert after.angular_velocity == pytest.approx(turned[:18] / (0.4 * MASS * RADIUS**2), abs=1e-7)


@pytest.mark.parametrize(("method", "visits"), [("pgs", 3), ("random-gs", 3), ("pgj", 3), ("sgs", 6)])
def test_each_visit_leaves_one_minus_omega_lambda_of_a_lone_contacts_error(device, method, visits):
    solver = {"method": method, "omega": 0.5, "smoothing": 0.6, "tolerance": 0, "max_iterations": 3}
    frame = final_frame(scene([sphere([0, 0, RADIUS])], [FLOOR], STEP, STEP, solver=solver), device)
    assert frame.velocity[0, 2] == pytest.approx(-GRAVITY * STEP * 0.7**visits, rel=1e-3)


@pytest.mark.parametrize("warm_start", [True, False])
def test_the_mean_diagonal_with_and_without_a_warm_start(device, warm_start):
    """The mobilities are 1, 3.5 and 3.5 over its mass: a sweep removes 3/8 of the error."""
    solver = {"diagonal": "mean", "warm_start": warm_start, "tolerance": 0, "max_iterations": 1}
    frame = final_frame(scene([sphere([0, 0, RADIUS])], [FLOOR], 2 * STEP, STEP, solver=solver), device)
    unmet = 5 / 8 + 1 - 3 / 8 * warm_start
    assert frame.velocity[0, 2] == pytest.approx(-GRAVITY * STEP * unmet * 5 / 8, rel=1e-3)


def test_jacobi_carries_a_load_one_contact_an_iteration(device):
    column = [sphere([0, 0, (2 * k + 1) * RADIUS]) for k in range(8)]
    solver = {"method": "pgj", "tolerance": 0, "max_iterations": 3}
    falling = final_frame(scene(column, [FLOOR], STEP, STEP, solver=solver), device).velocity[:, 2]
    assert (np.abs(falling / (GRAVITY * STEP) + 1) > 1e-3).tolist() == [True] * 3 + [False] * 5


def test_a_sweep_back_is_the_mirror_of_a_sweep_forward_and_random_ones_differ(device):
    """On a linear problem, a sweep there and back is symmetric in N's inner product."""
    bed = scene(lattice((3, 3, 12), 2.002 * RADIUS), open_box(6.006 * RADIUS), material=STICKY)
    problem = BondedProblem(ContactProblem(start(bed, device).engine))
    one = problem.precondition(problem.velocity(problem.start))
    two = problem.apply(one)

    def swept(x, *orders):
        ends = [list(problem.sweeps(y, map(Sweep, orders)))[-1] for y in (x, x * 0.0)]
        return problem.apply(ends[0] - ends[1])

    def asymmetry(*orders):
        return abs(problem.dot(one, swept(two, *orders)) / problem.dot(two, swept(one, *orders)) - 1)

    assert asymmetry("forward", "backward") < 1e-5 < 1e-3 < asymmetry("forward", "forward")
    plans = itertools.product(["forward", "backward", "random"], repeat=2)
    assert len({problem.dot(one, swept(two, *orders)) for orders in plans}) == 9


@pytest.mark.parametrize(("build", "steps"), [(BUSY_SCENES["every law"], 8), (trough, 10), (plough, 16)])
def test_the_default_solvers_kernels_solve_the_same_laws(device, build, steps):
    simulation = start(
        changed(build(), solver={"method": "pgs", "tolerance": 0, "max_iterations": 2000}), device
    )
    for _ in range(steps):
        simulation.step()
    engine, problem = simulation.engine, ContactProblem(simulation.engine)
    engine.stage(SolveVelocities).solve(0.0)
    solved = problem.recall(engine.contacts.graph.rows.impulse)
    assert problem.residual(solved).largest < 1e-3 * problem.residual(problem.start).largest


@pytest.mark.parametrize("method", METHODS)
def test_a_box_slides_down_a_slope_with_another_on_top(device, method):
    slope, materials = (
        0.4,
        {"graphite": {"density": 1000, "friction": 0.6}, "ice": {"density": 1, "friction": 0.2}},
    )
    boxes = [box([0, 0, height], (0.2, 0.2, 0.05), material="graphite") for height in (0.025, 0.075)]
    gravity = [GRAVITY * math.sin(slope), 0, -GRAVITY * math.cos(slope)]
    solver = {"method": method, "tolerance": 1e-6}
    walls = [FLOOR | {"material": "ice"}]
    simulation = start(
        scene(boxes, walls, step=0.005, materials=materials, gravity=gravity, solver=solver), device
    )
    assert mean_wall_loads(simulation, 0.05)[0, 2] == pytest.approx(4 * gravity[2], rel=1e-3)
    assert simulation.frame().velocity[:, 0] == pytest.approx(
        (gravity[0] + 0.2 * gravity[2]) * 0.05, rel=1e-3
    )


@pytest.mark.parametrize(("depth", "speed"), [(1e-4, 1e-4 / STEP), (3e-3, 0.2)])
def test_stabilisation_by_velocity_opens_an_overlap_no_faster_than_its_clamp(device, depth, speed):
    solver = {"overlap": "velocity", "recovery_speed": "20 cm/s"}
    frame = final_frame(scene([sphere([0, 0, RADIUS - depth])], [FLOOR], STEP, STEP, solver=solver), device)
    assert frame.velocity[0, 2] == pytest.approx(speed, rel=1e-3)
    assert frame.position[0, 2] == pytest.approx(RADIUS - depth + speed * STEP, abs=1e-7)


def test_a_damping_time_opens_a_share_of_an_overlap_in_each_step(device):
    solver = {"overlap": "velocity", "damping_time": 9 * STEP}
    frame = final_frame(
        scene([sphere([0, 0, RADIUS - 1e-3])], [FLOOR], 5 * STEP, STEP, solver=solver), device
    )
    assert RADIUS - frame.position[0, 2] == pytest.approx(1e-3 * 0.9**5, rel=1e-4)


def test_jacobi_finds_a_stable_omega_for_a_brick_wall(device):
    """Its uniform load hides the stiffest modes from a power iteration."""
    wall = distsim.load_scene("brick-wall", ["solver.method=pgj"])
    simulation = start(wall, device)
    before = simulation.report.kinetic_energy
    simulation.step()
    assert simulation.report.residual < GRAVITY * simulation.time
    assert simulation.report.kinetic_energy == pytest.approx(before, rel=0.01)


def test_a_run_that_diverges_names_its_omega(device):
    bed = lattice((3, 3, 3), 2.002 * RADIUS)
    solver = {"method": "pgj", "omega": 1.9, "tolerance": 0, "max_iterations": 100}
    with pytest.raises(DivergenceError, match=r"Lower solver\.omega from 1\.9"):
        final_frame(scene(bed, open_box(6.006 * RADIUS), 0.05, solver=solver), device)


def test_momentum_is_eased_out_of_a_cycle(device):
    """With a constant momentum, sliding shapes ring at 1 m/s from the second step."""
    simulation = start(changed(trough(), solver={"max_iterations": None, "overlap": "velocity"}), device)
    for _ in range(3):
        simulation.step()
        assert simulation.report.converged, simulation.report
