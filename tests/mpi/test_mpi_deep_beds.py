"""Halved steps, rounds of the position pass and the sweeps for sway give the same bits on any ranks."""

import pytest
from deep_scenes import frictionless_bed
from scenes import assert_same_as_alone

pytestmark = pytest.mark.mpi


def test_a_deep_frictionless_bed(device):
    together = assert_same_as_alone(frictionless_bed(layers=100, end=2.6), device)
    assert together.engine.memory.sway_sweeps
