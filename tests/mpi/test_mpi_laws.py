"""Static friction and planar scenes give the same bits on any number of ranks."""

import pytest
from law_scenes import shape_pour, sphere_pour
from scenes import assert_same_as_alone

pytestmark = pytest.mark.mpi


@pytest.mark.parametrize("pour", [sphere_pour, shape_pour])
def test_a_planar_pour_with_static_friction(device, pour):
    together = assert_same_as_alone(pour(), device)
    assert together.report.contacts > 15
    assert len(together.engine.local_bodies())
