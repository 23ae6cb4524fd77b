"""Beds of spheres and shapes give the same bits on any rank count."""

import pytest
from cluster_tools import slow
from few_shape_scenes import LIVELY, scramble
from mixed_beds import deep_bed, spheres_under_lid
from scenes import assert_same_as_alone

pytestmark = pytest.mark.mpi


@pytest.mark.parametrize("build", [deep_bed, spheres_under_lid])
def test_the_coarse_correction_gives_the_same_bits(build, device):
    assert_same_as_alone(build(), device)


@pytest.mark.parametrize("material", [{}, pytest.param(LIVELY, marks=slow)], ids=["plain", "lively"])
def test_few_shapes_among_spheres_give_the_same_bits(material, device):
    assert assert_same_as_alone(scramble(material=material), device).engine.model.scales.few_shapes
