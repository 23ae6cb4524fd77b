"""Every kind of method gives the same bits on any number of ranks."""

import pytest
from method_scenes import METHOD_SCENES
from scenes import assert_same_as_alone

pytestmark = [pytest.mark.mpi, pytest.mark.filterwarnings("ignore:Bonds were pulled")]


@pytest.mark.parametrize("name", METHOD_SCENES)
def test_a_method_on_slabs(name, device):
    assert assert_same_as_alone(METHOD_SCENES[name](), device).engine.memory.contact_sweeps > 100
