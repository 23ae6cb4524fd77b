"""Where the slabs are cut, and across which axis."""

import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scenes import FLOOR, lattice, scene, start

from distsim.domain.slabs import cut_tightly, heaviest


@given(st.lists(st.integers(1, 1000), min_size=1, max_size=8), st.integers(1, 4))
def test_no_other_cuts_are_lighter(amounts, parts):
    layers, work = 3 * np.arange(len(amounts)) - 5, np.array(amounts, float)
    best = min(
        max(map(sum, np.split(work, places)))
        for places in itertools.combinations_with_replacement(range(len(work) + 1), parts - 1)
    )
    cuts = cut_tightly(layers, work, parts)
    assert (len(cuts), sorted(cuts)) == (parts - 1, cuts.tolist())
    assert heaviest(layers, work, cuts) <= best + 0.0101 * work.max()


@pytest.mark.parametrize(
    ("shape", "pitch", "gravity", "axis"),
    [
        ((3, 3, 12), 0.066, [0, 0, -9.81], 2),
        ((3, 12, 3), 0.066, [0, 0, -9.81], 1),
        ((4, 3, 8), 0.3, [0, 0, -9.81], 0),  # A tall cloud that will settle into one layer,
        ((4, 3, 8), 0.3, [0, 0, 0], 2),  # unless nothing makes it.
    ],
)
def test_the_axis_is_the_settled_beds_longest(device, shape, pitch, gravity, axis):
    simulation = start(scene(lattice(shape, pitch), [FLOOR], gravity=gravity), device)
    assert simulation.engine.model.scales.axis == axis
