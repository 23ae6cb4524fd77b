import numpy as np
import pytest

from distsim.analysis.pictures.raster import FAR, DepthBuffer
from distsim.analysis.surfaces import Bounds
from distsim.scene.tessellation import area_normals, clip_to_box


@pytest.mark.parametrize(("count", "radii"), [(30, (1, 90)), (6000, (1, 6))], ids=["large", "mostly hidden"])
def test_spheres_match_a_ray_through_each_pixel(count, radii):
    random = np.random.default_rng(count)
    centre, radius = random.uniform(-10, 70, (count, 3)), random.uniform(*radii, count)
    buffer = DepthBuffer((41, 59))
    buffer.add_spheres(centre, radius)
    nearest, of_owner = np.zeros((2, 41, 59))
    for row, owners in enumerate(buffer.owners()):
        rise = (
            radius**2 - (np.arange(59)[:, None] + 0.5 - centre[:, 0]) ** 2 - (row + 0.5 - centre[:, 1]) ** 2
        )
        hits = np.where(rise > 0, centre[:, 2] + np.sqrt(np.abs(rise)), FAR)
        nearest[row], of_owner[row] = hits.max(axis=1), hits[np.arange(59), owners]
    np.testing.assert_allclose(buffer.nearness(), nearest, atol=0.01)
    np.testing.assert_allclose(of_owner, nearest, atol=0.01)


def test_two_triangles_cover_their_rectangle_without_a_seam():
    corners = np.array([[x, y, 2 * x - y] for x, y in [(2, -5), (12, -5), (12, 5), (2, 5)]], float)
    buffer = DepthBuffer((10, 20))
    buffer.add_triangles(corners[[[0, 1, 2], [0, 3, 2]]])
    y, x = np.indices((10, 20)) + 0.5
    np.testing.assert_allclose(buffer.nearness(), np.where((x > 2) & (x < 12) & (y < 5), 2 * x - y, FAR))


def test_a_slanted_plane_clipped_to_a_cube_is_a_regular_hexagon():
    plane = 30 * np.eye(3)[None] - 10
    pieces = clip_to_box(plane, Bounds(-np.ones(3), np.ones(3)))
    np.testing.assert_allclose(area_normals(pieces).sum(axis=0) / 2, [3, 3, 3])  # area 3√3, along 1, 1, 1
