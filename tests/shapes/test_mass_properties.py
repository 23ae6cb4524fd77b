"""Volumes, centres and inertia tensors against textbook formulas, and the table's layout."""

import itertools
import math

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from distsim.shapes import parts, rotations
from distsim.shapes.moments import Moments
from distsim.shapes.solids import Solid
from distsim.shapes.table import ShapeTable

CUBE = np.array(list(itertools.product((-0.5, 0.5), repeat=3)))
TURN = np.array([0.5, 0.1, -0.7, 0.5])
MATRIX = Rotation.from_quat(np.roll(TURN, -1)).as_matrix()


def capsule_inertia(r, h):
    barrel, caps = h, 4 * r / 3
    across = barrel * (h**2 / 12 + r**2 / 4) + caps * (2 * r**2 / 5 + h**2 / 4 + 3 * h * r / 8)
    return np.array([across, across, barrel * r**2 / 2 + caps * 2 * r**2 / 5]) / (barrel + caps)


PRIMITIVES = [
    (parts.sphere(2), 32 * math.pi / 3, [1.6] * 3, 2),
    (parts.box((1, 2, 3)), 6, np.array([13, 10, 5]) / 12, math.sqrt(14) / 2),
    (parts.cylinder(1, 4), 4 * math.pi, [19 / 12, 19 / 12, 0.5], math.sqrt(5)),
    (parts.capsule(1, 3), 13 * math.pi / 3, capsule_inertia(1, 3), 2.5),
    (parts.ellipsoid((1, 2, 3)), 8 * math.pi, np.array([13, 10, 5]) / 5, 3),
    (parts.hull(CUBE * (1, 2, 3)), 6, np.array([13, 10, 5]) / 12, math.sqrt(14) / 2),
]


@pytest.mark.parametrize(("part", "volume", "inertia", "radius"), PRIMITIVES)
def test_a_turned_and_moved_primitive(part, volume, inertia, radius):
    solid = Solid.of([part.placed((1e3, -2, 3), TURN)])
    assert (solid.volume, solid.radius) == pytest.approx((volume, radius), rel=1e-12)
    assert solid.centre == pytest.approx([1e3, -2, 3], rel=1e-12)
    assert solid.inertia == pytest.approx(MATRIX @ np.diag(inertia) @ MATRIX.T, abs=1e-12)


@pytest.mark.parametrize(("part", "volume"), [case[:2] for case in PRIMITIVES])
def test_the_surface_the_inside_and_the_bounds_agree(part, volume):
    part = part.placed((0.3, 0.2, -0.4), TURN)
    surface, (low, high) = part.triangles(), part.bounds()
    assert 0.98 * volume < Moments.inside(surface).volume <= volume * (1 + 1e-12)
    assert np.array([surface.min(axis=(0, 1)), surface.max(axis=(0, 1))]) == pytest.approx(
        np.array([low, high]), abs=0.03
    )
    assert np.linalg.norm(surface, axis=2).max() <= part.bounding_radius() * (1 + 1e-12)
    points = np.random.default_rng(1).uniform(low, high, (100_000, 3))
    assert part.contains(points).mean() * (high - low).prod() == pytest.approx(volume, rel=0.02)


def test_a_corner_tetrahedron_has_products_of_inertia():
    solid = Solid.of([parts.hull([[0, 0, 0], [1, 0, 0], [0, 1, 0], [0, 0, 1], [0.1, 0.1, 0.1]])])
    assert (solid.volume, *solid.centre) == pytest.approx((1 / 6, 0.25, 0.25, 0.25))
    assert solid.inertia == pytest.approx((1 + 5 * np.eye(3)) / 80)


def test_touching_parts_are_exact():
    halves = [parts.box((1, 2, 3)).placed((x, 0, 0)) for x in (0, 1)]
    solid = Solid.of(halves)
    assert (solid.volume, *solid.centre) == pytest.approx((12, 0.5, 0, 0), abs=1e-13)
    assert solid.inertia == pytest.approx(np.diag([13, 13, 8]) / 12, abs=1e-13)


@pytest.mark.parametrize("distance", [0.0, 0.3, 1.0, 1.9])
def test_overlapping_spheres_count_their_lens_once(distance):
    solid = Solid.of([parts.sphere(1), parts.sphere(1).placed((0, 0, distance))])
    half = distance / 2  # Each sphere is cut off at the middle plane.
    volume = 2 * math.pi * (2 / 3 + half - half**3 / 3)
    axial = math.pi * (8 / 15 + half - 2 * half**3 / 3 + half**5 / 5)
    assert (solid.volume, solid.inertia[2, 2]) == pytest.approx((volume, axial / volume), rel=2e-3)
    assert solid.centre == pytest.approx([0, 0, half], abs=1e-3)


def test_hulls_merge_flat_faces_even_after_rounding():
    middles = np.concatenate([np.eye(3), -np.eye(3)]) / 2
    points = (np.concatenate([CUBE, middles]) @ MATRIX.T).astype(np.float32)
    polytope = parts.hull(points).polytope
    assert (len(polytope.vertices), [len(face) for face in polytope.faces]) == (8, [4] * 6)


def test_the_table_holds_closed_polytopes_of_unit_radius():
    stone = parts.hull(np.random.default_rng(2).normal(size=(40, 3)))
    pair = Solid.of([parts.capsule(1, 2), parts.box((1, 2, 3)).placed((5, 0, 0), TURN)])
    table = ShapeTable([pair, Solid.of([stone])])
    assert table.part_range.tolist() == [[0, 1], [1, 2], [3, 1]]
    assert table.inertia @ table.inverse_inertia == pytest.approx(np.tile(np.eye(3), (3, 1, 1)), abs=1e-12)
    for shape in range(3):
        surface = np.concatenate([part.triangles() for part in table.parts[shape]])
        assert 0.99 < np.linalg.norm(surface, axis=2).max() < 1 + 1e-12
    for _, vertex, vertices, face, faces, edge, edges, _ in table.part_index[2:]:
        assert vertices - edges + faces == 2
        own = table.vertices[vertex : vertex + vertices]
        for plane, (first, count) in zip(table.planes[face:][:faces], table.face_range[face:], strict=False):
            ring = table.vertices[table.corners[first : first + count]]
            assert ring @ plane[:3] == pytest.approx(plane[3])
            assert (own @ plane[:3] <= plane[3] + 1e-12).all()
            assert np.cross(ring[1] - ring[0], ring[2] - ring[1]) @ plane[:3] > 0
        for a, b, left, right in table.edges[edge : edge + edges]:
            along = np.cross(table.planes[left, :3], table.planes[right, :3])
            assert along @ (table.vertices[b] - table.vertices[a]) > 0


def test_quaternions_compose_as_matrices_and_random_ones_favour_no_direction():
    turns = rotations.random_orientations(1, np.arange(20_000))
    matrices = rotations.matrices(turns)
    assert rotations.matrices(rotations.multiply(TURN, turns[0])) == pytest.approx(MATRIX @ matrices[0])
    assert matrices.mean(axis=0) == pytest.approx(np.zeros((3, 3)), abs=0.02)
    assert (matrices**2).mean(axis=0) == pytest.approx(np.full((3, 3), 1 / 3), abs=0.01)
