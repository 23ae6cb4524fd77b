import tracemalloc

import numpy as np
import pytest
from fill_scenes import (
    CUBE,
    SCENES,
    STRADDLING,
    box,
    by_id,
    earlier_run,
    fill,
    fill_to,
    initial_bodies,
    scene_of,
)

from distsim.errors import InputError
from distsim.fields import BodyTable
from distsim.ranks.world import World

pytestmark = [pytest.mark.mpi, pytest.mark.filterwarnings(STRADDLING)]


@pytest.fixture
def world():
    from mpi4py import MPI

    return World(MPI.COMM_WORLD)


def assert_same_as_alone(scene, world):
    together = by_id(BodyTable.join(world.gather(initial_bodies(scene, world)))).columns()
    if world.rank:
        return
    for name, column in by_id(initial_bodies(scene, World())).columns().items():
        assert together[name].tobytes() == column.tobytes(), name


# Between them these take every way of placing, with spheres wider than a slab and ranks with none.
@pytest.mark.parametrize(
    "name",
    [
        "tilted dense",
        "cone mixed",
        "periodic obstacle",
        "spread",
        "lattice",
        "one sphere",
        "empty",
    ],
)
def test_the_same_bits_as_on_one_rank(name, world):
    assert_same_as_alone(SCENES[name], world)


def test_fills_avoid_file_particles_that_other_ranks_read(world, tmp_path):
    rows = np.random.default_rng(1).random((41, 4)) * [12, 12, 12, 1] + [0, 0, 0, 0.1]
    np.savetxt(tmp_path / "bed.csv", rows, delimiter=",", header="x,y,z,radius", comments="")
    scene = scene_of(fill(CUBE, 101), {"file": str(tmp_path / "bed.csv")}, fill(CUBE, 202))
    assert_same_as_alone(scene, world)


def test_another_run_is_shared_out(world, tmp_path):
    path = world.on_first(lambda: earlier_run(tmp_path))
    materials = {name: {"density": 9, "friction": 0} for name in ("glass", "steel")}
    assert_same_as_alone(
        scene_of({"file": path}, fill(CUBE, 50, material="glass"), materials=materials), world
    )


def test_every_rank_gets_the_same_refusal(world):
    scene = scene_of(fill_to(box(20, 20, 20), 0.6), bodies=[{"radius": 60, "position": [6, 6, 6]}])
    messages = []
    for ranks in (world, World()):
        with pytest.raises(InputError, match="no room") as refusal:
            initial_bodies(scene, ranks)
        messages.append(str(refusal.value))
    assert messages[0] == messages[1]


def test_memory_falls_with_the_rank_count(world):
    scene, peaks = scene_of(fill_to(box(30, 30, 120), 0.15)), []
    initial_bodies(SCENES["one sphere"], world)  # Loads the kernels.
    for ranks in (world, World()):
        tracemalloc.start()
        initial_bodies(scene, ranks)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[0] < 1.9 * peaks[1] / world.size  # Messages hold copies, which one rank does not need.
