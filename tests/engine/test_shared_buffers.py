"""Arrays share buffers, and output discards the idle ones of a large bed. Neither may change a result."""

import numpy as np
import pytest
from busy_scenes import BUSY_SCENES
from emulation.comparison import assert_emulation_matches_cpu
from flow_scenes import circuit
from joint_scenes import plough
from law_scenes import STRIBECK
from method_scenes import METHOD_SCENES
from scenes import FLOOR, RADIUS, fingerprint, scene, sphere, start

from distsim.backend import pages, shared_buffers
from distsim.backend.cpu import CpuDevice

SHARED = {value for name, value in vars(shared_buffers).items() if name.isupper()}


def struck_row():
    """Balls slide on a shaken floor, and a blow throws some so far that the step is solved again."""
    row = [sphere([2.001 * RADIUS * k, 0, RADIUS], velocity=[0, 0.1, 0]) for k in range(6)]
    hammer = sphere([-0.6, 0, RADIUS], velocity=[20, 0, 0])
    floor = FLOOR | {"oscillation": {"amplitude": [0, 0.01, 0], "frequency": 9}}
    return scene([*row, hammer], [floor], 0.06, 0.01, STRIBECK | {"stribeck_speed": 0.5})


SCENES = {
    **{
        name: BUSY_SCENES[name]
        for name in ("every law", "two wide spheres", "a deep column", "three spheres")
    },
    "bdf2": METHOD_SCENES["apgs, bdf2"],
    "an inlet and an outlet": lambda: circuit(end=0.3),
    "shapes and joints": plough,
    "static friction, solved again": struck_row,
}


def spoil(array):
    """As with discarded pages, a zero stays a zero."""
    words = array[: len(array) & -4].view(np.int32)
    words[words != 0] = -1


def unshared(device, name, shape, dtype, usual=CpuDevice.buffer):
    """Each array gets new storage, full of NaN, as if its buffer had grown."""
    if name not in SHARED:
        return usual(device, name, shape, dtype)
    device._buffers.pop(name, None)
    array = usual(device, name, shape, dtype)
    device._buffers[name].fill(255)
    return array


def outcome(busy, progress=None):
    simulation = start(busy)
    simulation.run(progress=progress)
    return fingerprint(simulation), sorted(simulation.engine.local_contacts()["force"].tolist())


@pytest.mark.parametrize("name", SCENES)
def test_spoiling_the_idle_buffers_is_the_same_as_sharing_none(name, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(CpuDevice, "buffer", unshared)
        expected = outcome(SCENES[name]())
    monkeypatch.setattr(pages, "discard", spoil)
    assert outcome(SCENES[name](), lambda simulation: simulation.engine.save(copy=False)) == expected


def test_the_emulated_gpu_keeps_the_slips_of_a_step_that_is_solved_again():
    assert_emulation_matches_cpu(struck_row(), steps=5)


def test_a_discarded_array_reads_as_zeros_and_its_neighbours_are_kept():
    whole = np.ones(20 << 20, np.uint8)
    pages.discard(whole[100:-100])
    assert whole[:100].all()
    assert whole[-100:].all()
    assert not whole[1 << 17 : -(1 << 17)].any()
