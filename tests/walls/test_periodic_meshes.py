"""A mesh that is one period of a longer shape: a groove whose bottom lies in the periodic face."""

import math

import numpy as np
import pytest
from cluster_tools import slow
from scenes import RADIUS, WEIGHT, mean_wall_loads, scene, sphere, start
from wall_scenes import mesh_wall, sheet

from distsim.analysis import facet_loads, open_run
from distsim.scene.geometry.periodic_walls import continued

PERIOD, SLOPE = 0.4, 0.75
DOMAIN = {"periodic": {"x": [0, PERIOD], "y": [0, PERIOD]}}
RESTING = RADIUS * math.hypot(1, SLOPE)  # Over the groove's bottom, against both sides.
SMOOTH = {"material": {"friction": 0}}
HERTZ = {"solver": {"contact": "hertz"}, "material": {"friction": 0, "youngs_modulus": 1e9}}


def grooves(folder, overhang=0.0, far_height=0.0):
    x = np.array([-overhang, 0, PERIOD / 2, PERIOD, PERIOD + overhang])
    z = SLOPE * np.array([overhang, 0, PERIOD / 2, far_height, overhang])
    return mesh_wall(folder, sheet(x, [0, PERIOD], z))


@pytest.mark.parametrize(
    ("overhang", "keys"), [(0, SMOOTH), (0.005, SMOOTH), pytest.param(0, HERTZ, marks=slow)]
)
def test_a_sphere_slides_into_the_groove_and_rests_against_both_sides(tmp_path, overhang, keys):
    ball = sphere([0.03, 0.2, RESTING + 0.03 * SLOPE])
    simulation = start(scene([ball], [grooves(tmp_path, overhang)], domain=DOMAIN, **keys))
    lowest = math.inf
    while simulation.time < 0.6:
        simulation.step()
        lowest = min(lowest, simulation.frame().position[0, 2])
    assert lowest == pytest.approx(RESTING, abs=0.006 * RADIUS)
    assert mean_wall_loads(simulation, 0.2)[0, :3] == pytest.approx([0, 0, -WEIGHT], abs=0.02 * WEIGHT)


@pytest.mark.filterwarnings("ignore:.*both sides of walls.mesh")
def test_a_fill_keeps_clear_of_the_slope_beyond_the_face(tmp_path):
    steep = mesh_wall(tmp_path, sheet([0, 0.02, 0.38, PERIOD], [0, PERIOD], [0.1, 0, 0.2, 0.1]))
    region = {"shape": "box", "min": [0, 0, 0], "max": [PERIOD, PERIOD, 0.2]}
    fill = {"count": 300, "diameter": RADIUS, "region": region}
    x, _, z = start(scene([], [steep], particles=[fill], domain=DOMAIN)).frame().position.T
    across = (x + PERIOD / 2) % PERIOD - PERIOD / 2  # From the face, through which the slope is straight.
    beside = (np.abs(z - 0.1) < 0.08) & (np.abs(across) < 0.04)
    assert beside.sum() > 20
    assert np.abs(5 * across + z - 0.1)[beside].min() / math.hypot(5, 1) > 0.999 * RADIUS / 2


def test_loads_beyond_a_face_fall_on_the_triangles_within_it(tmp_path):
    keys = SMOOTH | {"domain": DOMAIN, "output": {"facet_loads": True, "every": 0.1}}
    resting = scene([sphere([0, 0.1, RESTING])], [grooves(tmp_path)], end=0.2, **keys)
    start(resting, output=tmp_path / "run").run()
    facets = facet_loads(open_run(tmp_path / "run"))
    each_side = WEIGHT / 2 * math.hypot(1, SLOPE)
    assert np.sort(facets.pressure * facets.area) == pytest.approx([0, 0, each_side, each_side], rel=0.01)


def test_a_mesh_that_differs_at_the_faces_is_not_continued(tmp_path):
    ramp = scene([sphere([0.2, 0.2, 1])], [grooves(tmp_path, far_height=0.05)], domain=DOMAIN)
    assert continued(ramp.walls[0], ramp.domain) is None


def test_a_slice_of_a_wider_trough_is_not_continued(tmp_path):
    """Its copies would cross the cell, though none of their corners lies in it."""
    trough = mesh_wall(tmp_path, sheet([-2, PERIOD / 2, 2.4], [-1, 1], [0.5, 0, 0.5]))
    sliced = scene([sphere([0.2, 0.2, 1])], [trough], domain=DOMAIN)
    assert continued(sliced.walls[0], sliced.domain) is None
