import pytest
from scenes import GRAVITY, RADIUS, scene, sphere, start


def test_the_automatic_step_keeps_a_pendulums_swing(device):
    hinge = {"type": "revolute", "bodies": ["ball", "ground"], "anchor": [0, 0, 2], "axis": [0, 1, 0]}
    simulation = start(scene([sphere([1, 0, 2], name="ball")], joints=[hinge], end=10), device)
    simulation.run(until=7.5)
    energies = []
    simulation.run(progress=lambda simulation: energies.append(simulation.report.kinetic_energy))
    assert max(energies) == pytest.approx(simulation.frame().mass[0] * GRAVITY, rel=0.02)


def test_a_blade_moves_half_a_diameter_a_step_while_it_turns(device):
    blade = {"shape": "box", "min": [0, 0, 0], "max": [2, 0.01, 0.1], "pivot": [0, 0, 0]}
    turning = blade | {"angular_velocity": [0, 0, 10], "moving": [0.02, 0.04]}
    simulation, steps = start(scene([sphere([0, 0, 5])], [turning], end=0.06), device), {}
    simulation.run(control=lambda now: steps.update({now.time: simulation.engine.clock.step}))
    longest = max(step for time, step in steps.items() if 0.02 <= time < 0.04)
    assert longest * 20 <= RADIUS < min(steps[0], steps[max(steps)]) * 20


def test_tolerances_do_not_grow_as_a_given_step_shrinks(device):
    paces = [start(scene([sphere([0, 0, 0])], step=step), device).engine.pace for step in (None, 1e-3, 1e-6)]
    assert paces == [2 * RADIUS / 0.01] * 3
