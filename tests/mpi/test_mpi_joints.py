"""A mechanism among grains gives the same bits on any number of ranks."""

import pytest
from joint_scenes import fleet, plough
from scenes import fingerprint, start

pytestmark = pytest.mark.mpi


def chase(controls):
    """Reads a grain that only one rank holds."""
    controls.set_motor("cart-ground", 1.5 + controls.body("body4").velocity[0] / 4)


def outcome(comm):
    simulation = start(plough(), comm=comm)
    simulation.run(control=chase)
    assert simulation.controls.body("body4").position[0] > 0.3
    return fingerprint(simulation), simulation.engine.mechanisms.take_loads(0.2, keep=True).tobytes()


def test_a_plough_under_a_callback_is_the_same_as_alone():
    from mpi4py import MPI

    assert outcome(MPI.COMM_WORLD) == outcome(MPI.COMM_SELF)


def test_a_fleet_is_the_same_as_alone():
    from mpi4py import MPI

    def run(comm):
        simulation = start(fleet(range(23)), comm=comm)
        simulation.run()
        return fingerprint(simulation), simulation.engine.mechanisms.take_loads(0.1, keep=True).tobytes()

    assert run(MPI.COMM_WORLD) == run(MPI.COMM_SELF)
