"""The estimate of memory allows for the larger rows of some laws."""

import pytest
from hertz_scenes import soft
from scenes import scene

from distsim.feed.memory import usual_bytes


def test_the_estimate_follows_the_peak_of_a_close_packed_bed():
    """The peak resident bytes of each of 100,000 spheres were 1,092, 1,375 and 2,072."""
    plain = usual_bytes(scene(), 1)
    assert usual_bytes(scene(material={"restitution": 0.5}), 1) - plain == pytest.approx(283, rel=0.15)
    assert usual_bytes(soft(), 1) - plain == pytest.approx(980, rel=0.15)
