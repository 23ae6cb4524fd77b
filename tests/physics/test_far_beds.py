"""A bed may be two million diameters from the origin, in a straight line."""

import pytest
from scenes import scene, sphere, start

from distsim import InputError

FAR = [1900, 1900, 1900]  # 1900 √3 = 3290.9 m.


def test_the_distance_is_the_true_one():
    with pytest.raises(InputError, match=r"the bed is 3,290\.9 m from the origin"):
        start(scene([sphere(FAR, 0.0008)]))
    assert start(scene([sphere(FAR, 0.00085)])).report.bodies == 1


def test_one_body_at_the_origin_does_not_hide_a_far_bed_and_one_stray_is_no_bed():
    far, near = ([sphere([x, y, 0]) for y in (0, 1)] for x in (5e6, 0))
    with pytest.raises(InputError, match="the bed is 5,000,000 m"):
        start(scene([*far, near[0]]))
    assert start(scene([far[0], *near])).report.bodies == 3


def test_an_inlet_is_held_to_it_too():
    region = {"shape": "box", "min": FAR, "max": [1901, 1901, 1901]}
    with pytest.raises(InputError, match=r"an inlet is 3,290\.9 m"):
        start(scene(inlets=[{"region": region, "rate": 1, "diameter": 0.001}]))
