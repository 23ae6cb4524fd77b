"""Cut volumes against formulas, and against slices summed by adaptive quadrature."""

from itertools import pairwise
from math import asin, atan2, cos, hypot, pi, sqrt

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.integrate import quad

from distsim.analysis.voids.grid import Grid

CENTRE, UNIT = np.zeros((1, 3)), np.ones(1)
SPHERE = 4 * pi / 3

# Round values put faces on tangents, centres and each other; the nudge leaves them almost there.
nudges = st.sampled_from([0, 0, 1e-12, -1e-9, 1e-6, -1e-4, 1e-2])
offsets = st.one_of(
    st.floats(-1.3, 1.3).map(lambda value: round(value, 9)),
    st.tuples(st.sampled_from([-1, -0.8, -0.6, -0.5, 0, 0.5, 0.6, 0.8, 1]), nudges).map(sum),
)
ranges = st.tuples(offsets, offsets).filter(lambda pair: pair[0] != pair[1]).map(sorted)
seeded = settings(max_examples=250)


def in_box(x, y, z):
    return Grid(tuple(np.array(axis, float) for axis in (x, y, z))).sphere_volumes(CENTRE, UNIT).item()


def in_cylinder(distance, radius, z):
    return (
        Grid((np.array([0.0, radius]), np.array(z, float)), (distance, 0)).sphere_volumes(CENTRE, UNIT).item()
    )


def sum_slices(area, z, kinks):
    """Integrate area(slice radius) over latitude, in pieces between the radii where it has a kink."""
    low, high = (asin(min(max(height, -1), 1)) for height in z)
    latitudes = [sign * atan2(sqrt(1 - r * r), r) for r in kinks if r <= 1 for sign in (-1, 1)]
    ends = sorted({low, high, *(angle for angle in latitudes if low < angle < high)})
    return sum(
        quad(lambda t: area(cos(t)) * cos(t), a, b, epsabs=1e-13, epsrel=1e-13, limit=200, full_output=1)[0]
        for a, b in pairwise(ends)
    )


def disk_in_quadrant(r, x, y):
    """Signed area of a disk in the rectangle from its centre to (x, y)."""

    def under_arc(u):
        height = sqrt((r - u) * (r + u))
        return (u * height + r * r * atan2(u, height)) / 2

    a, b = min(abs(x), r), min(abs(y), r)
    flat = min(a, sqrt((r - b) * (r + b)))
    return np.sign(x) * np.sign(y) * (flat * b + under_arc(a) - under_arc(flat))


def lens_area(distance, big, r):
    if distance >= big + r:
        return 0.0
    if distance <= abs(big - r):
        return pi * min(big, r) ** 2
    gap, span = big - distance, big + distance
    kite = sqrt(max((r + gap) * (r - gap) * (span - r) * (span + r), 0))
    return (
        r * r * atan2(kite, r * r - gap * span)
        + big**2 * atan2(kite, distance**2 + big**2 - r * r)
        - kite / 2
    )


@seeded
@given(ranges, ranges, ranges)
def test_box_agrees_with_quadrature(x, y, z):
    def area(r):
        return sum((-1) ** (i + j) * disk_in_quadrant(r, x[i], y[j]) for i in (0, 1) for j in (0, 1))

    kinks = [hypot(a, b) for a in (0, *x) for b in (0, *y)]
    assert in_box(x, y, z) == pytest.approx(sum_slices(area, z, kinks), abs=1e-10)


@seeded
@given(offsets.map(abs), st.sampled_from([0, 0, 0, 1, 3, 40]), offsets, st.one_of(ranges, st.just([-2, 2])))
def test_cylinder_agrees_with_quadrature(near, farther, gap, z):
    distance = near + farther
    radius = abs(distance + gap) or 0.3
    expected = sum_slices(
        lambda r: lens_area(distance, radius, r), z, [abs(radius - distance), radius + distance]
    )
    assert in_cylinder(distance, radius, z) == pytest.approx(expected, abs=1e-10)


@pytest.mark.parametrize(
    ("distance", "radius", "z", "expected"),
    [
        (0.5, 0.5, (-2, 2), 2 * pi / 3 - 8 / 9),  # Viviani's body
        (0, 0.6, (-2, 2), SPHERE * (1 - 0.8**3)),  # the core of a napkin ring
        (0.2, 0.3, (-0.1, 0.4), pi * 0.3**2 * 0.5),  # a region inside the sphere
        (3, 9, (0.5, 2), pi * 0.5**2 * (3 - 0.5) / 3),  # a cap
        (1e5, 1e5, (-2, 2), SPHERE / 2 - pi / 8e5),  # a wall so wide that it is nearly a plane
        (3, 2, (-2, 2), 0),
    ],
)
def test_cylinder_formulas(distance, radius, z, expected):
    assert in_cylinder(distance, radius, z) == pytest.approx(expected, abs=1e-10)


def test_box_formulas():
    half = 3**-0.5
    assert in_box((0, 2), (-2, 0), (0, 1)) == pytest.approx(SPHERE / 8, abs=1e-14)
    assert in_box(*[(-half, half)] * 3) == pytest.approx((2 * half) ** 3, abs=1e-14)
    assert in_box(*[(-0.8, 0.8)] * 3) == pytest.approx(SPHERE - 6 * pi * 0.2**2 * (3 - 0.2) / 3, abs=1e-14)


@pytest.mark.parametrize("shape", ["cells", "rings"])
def test_every_cell_of_a_grid_holds_what_it_would_alone(shape):
    random = np.random.default_rng(5)
    position, radius = random.uniform(-1, 1, (3000, 3)), random.uniform(0.02, 0.3, 3000)
    radius[0] = 1.1
    across = np.array([-3, -0.4, 0.05, 0.1, 3])

    def volumes(*edges):
        if shape == "cells":
            return Grid(edges).sphere_volumes(position, radius)
        return Grid(edges, (0.1, -0.2)).sphere_volumes(position, radius)

    edges = (
        [across[[0, 2, 4]], across[[0, 1, 3, 4]], across] if shape == "cells" else [across[1:] + 0.4, across]
    )
    grid = volumes(*edges)
    assert grid.sum() == pytest.approx(SPHERE * (radius**3).sum(), rel=1e-12)
    for cell in np.ndindex(grid.shape):
        alone = volumes(*(axis[k : k + 2] for axis, k in zip(edges, cell, strict=True)))
        assert grid[cell] == pytest.approx(alone.item(), rel=1e-11)
