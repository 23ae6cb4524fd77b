"""The engine on slabs gives one rank's bits."""

import itertools

import numpy as np
import pytest
from busy_scenes import BUSY_SCENES
from scenes import MASS, RADIUS, assert_same_as_alone, lattice, open_box, scene, sphere, start

from distsim.contacts import geometry

pytestmark = pytest.mark.mpi


@pytest.mark.parametrize("name", BUSY_SCENES)
def test_the_same_bits_as_one_rank(device, name):
    assert_same_as_alone(BUSY_SCENES[name](), device)


@pytest.mark.parametrize("name", ["pour", "a ring of six layers"])
def test_seams_in_several_blocks_give_one_rank_s_bits(device, name, monkeypatch):
    """A CPU sweeps most of them while the ghosts travel."""
    monkeypatch.setattr(geometry, "_PAIRS_PER_BLOCK", 60)
    slots = assert_same_as_alone(BUSY_SCENES[name](), device).engine.contacts.graph.slots
    assert slots.blocks > 1 or device == "gpu"


def test_rebounding_spheres_save_the_same_impulses_as_on_one_rank(device, world):
    """Sweeps pass over idle vectors of rows, which must not show in the signs of zeros."""
    from mpi4py import MPI

    bouncy = scene(
        lattice((4, 4, 16), speed=0.5), open_box(8.8 * RADIUS), 0.12, material={"restitution": 0.5}
    )

    def saved(comm):
        simulation = start(bouncy, device, comm=comm)
        simulation.run()
        history = simulation.engine.save().tables["impulses"]
        return dict(zip(history["key"].tolist(), map(bytes, history["impulse"]), strict=True))

    together = dict(itertools.chain(*(share.items() for share in world.gather(saved(MPI.COMM_WORLD)))))
    assert len(together) > 300
    assert together == saved(MPI.COMM_SELF)


def test_each_rank_holds_its_own_slab_and_the_cuts_follow_the_bed(device):
    bodies = lattice((4, 4, 100), pitch=2.6 * RADIUS, speed=0.5)
    simulation = start(
        scene(bodies, open_box(10.4 * RADIUS), end=1.0, step=0.01, solver={"max_iterations": 8}), device
    )
    simulation.run()
    heights = simulation._world.gather(simulation.engine.local_bodies().position[:, 2])
    assert sum(map(len, heights)) == len(bodies)
    assert max(map(len, heights)) < 1.3 * len(bodies) / len(heights)
    assert all(lower.max() < upper.min() + 2 * RADIUS for lower, upper in itertools.pairwise(heights))


def test_a_sphere_twenty_times_larger_has_the_same_contacts_across_slabs(device):
    """2000 spheres fall on it from all sides, in two shells."""
    turns = np.arange(1000) + 0.5
    z, angle = 1 - turns / 500, np.pi * (1 + 5**0.5) * turns
    outward = np.column_stack([np.sqrt(1 - z**2) * np.cos(angle), np.sqrt(1 - z**2) * np.sin(angle), z])
    shell = [sphere(way * far, velocity=(-2 * way).tolist()) for way in outward for far in (0.66, 0.74)]
    crowd = scene(
        [sphere([0, 0, 0], 20 * RADIUS), *shell], end=0.03, gravity=[0, 0, 0], solver={"max_iterations": 12}
    )
    simulation = assert_same_as_alone(crowd, device)
    touching = simulation._world.gather(int((simulation.engine.local_contacts()["first"] == 0).sum()))
    assert min(touching) > 100
    assert np.linalg.norm(simulation.frame().position[1:], axis=1).min() > 20.8 * RADIUS


def test_momentum_is_kept_far_from_convergence(device):
    solver = {"precision": "double", "max_iterations": 2, "tolerance": 0}
    simulation = start(
        scene(lattice((4, 4, 20), speed=1.0), end=0.1, gravity=[0, 0, 0], solver=solver), device
    )
    before = simulation.frame().velocity
    simulation.run()
    after = simulation.frame().velocity
    assert np.abs(after - before).max() > 0.5
    assert MASS * after.sum(axis=0) == pytest.approx(MASS * before.sum(axis=0), abs=1e-12)
