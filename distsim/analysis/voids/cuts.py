"""Volumes of the unit sphere cut by planes and by a cylinder.

Both functions are cumulative and odd in each plane's offset, so the volume in any cell is a difference
of their values at its corners, however many faces cut the sphere.
"""

from collections.abc import Iterator

import numpy as np

from distsim.analysis.arrays import Floats, Mask, gauss_rule

# The short quadrature rule serves arcs of the cylinder up to this angle to either side of the sphere.
_SHORT_ARC = 0.6

_Rule = Iterator[tuple[Floats, Floats]]  # For each node: sin² of half its angle, and its weight.


def box_cut(x: Floats, y: Floats, z: Floats) -> Floats:
    """Signed volume in the box between the sphere's centre and (x, y, z). Arguments broadcast."""
    a, b, c = (np.minimum(np.abs(offset), 1.0) for offset in (x, y, z))
    volume = (_slab(a) + _slab(b) + _slab(c)) / 4 - np.pi / 3
    zero = np.zeros(1)
    volume += _beyond_corner(a, b, zero) + _beyond_corner(a, c, zero) + _beyond_corner(b, c, zero)
    volume -= _beyond_corner(a, b, c)
    return np.asarray(volume * (np.sign(x) * np.sign(y) * np.sign(z)))


def cylinder_cut(distance: Floats, radius: Floats, z: Floats) -> Floats:
    """Signed volume between the equator and height z, inside a vertical cylinder.

    The cylinder has the given radius, and its axis lies at `distance` from the sphere's centre.
    Arguments broadcast.
    """
    height = np.minimum(np.abs(z), 1.0)
    enclosed = radius >= distance + 1
    crossed = ~enclosed & (radius > distance - 1) & (radius > 0)
    # Most spheres meet no plane, and one hemisphere then serves both ends.
    hemisphere = np.zeros(crossed.shape)
    crossed_distance, crossed_radius = _select(crossed, distance, radius)
    hemisphere[crossed] = _within_cylinder(crossed_distance, crossed_radius, np.ones(1))
    volume = np.where(enclosed, _slab(height), hemisphere)
    both = crossed & (height < 1)
    if both.any():
        volume[both] = _within_cylinder(*_select(both, distance, radius, height))
    return np.asarray(volume * np.sign(z))


def _select(mask: Mask, *arrays: Floats) -> list[Floats]:
    return [np.broadcast_to(array, mask.shape)[mask] for array in arrays]


def _root(square: Floats) -> Floats:
    return np.sqrt(np.maximum(square, 0.0))


def _slab(height: Floats) -> Floats:
    """Volume between the equator and a parallel plane."""
    return np.pi * height * (1 - height * height / 3)


def _beyond_corner(a: Floats, b: Floats, c: Floats) -> Floats:
    """Volume with x > a, y > b and z > c, none of which is negative.

    The divergence theorem turns it into the areas of three flat faces and a spherical triangle,
    and the Gauss–Bonnet theorem gives the triangle's area from its angles and arcs.
    """
    inside = a * a + b * b + c * c < 1
    volume, (a, b, c) = np.zeros(inside.shape), _select(inside, a, b, c)
    x, y, z = _root(1 - b * b - c * c), _root(1 - a * a - c * c), _root(1 - a * a - b * b)
    angles = np.arctan2(x, b * c) + np.arctan2(y, a * c) + np.arctan2(z, a * b) - np.pi
    arcs = (
        a * (3 - a * a) * (np.arctan2(z, b) - np.arctan2(c, y))
        + b * (3 - b * b) * (np.arctan2(x, c) - np.arctan2(a, z))
        + c * (3 - c * c) * (np.arctan2(y, a) - np.arctan2(b, x))
    )
    volume[inside] = (angles - arcs / 2 + x * b * c + a * y * c + a * b * z) / 3 - a * b * c
    return volume


def _within_cylinder(distance: Floats, radius: Floats, height: Floats) -> Floats:
    """Volume with 0 < z < height inside a cylinder that crosses the sphere.

    Seen from above, the solid's thickness depends only on the distance s from the sphere's centre, so
    Green's theorem gives a line integral round the cylinder's circle. Along it the top is first flat
    (s² < 1 − height²), then spherical, then absent (s > 1); only the middle arc needs quadrature.
    """
    flat_end, flat_bearing = _crossing(distance, radius, 1 - height * height)
    arc_end, arc_bearing = _crossing(distance, radius, np.ones(1))
    volume: Floats = height * radius * (radius * flat_end - distance * np.sin(flat_end))
    volume += _slab(height) * (1 - flat_bearing / np.pi) - 2 / 3 * (arc_bearing - flat_bearing)
    short = arc_end < _SHORT_ARC
    for rows, rule in ((short, _short_arc_rule), (~short, _long_arc_rule)):
        if rows.any():
            volume[rows] += _arc_integral(distance[rows], radius[rows], rule(flat_end[rows], arc_end[rows]))
    return volume


def _crossing(distance: Floats, radius: Floats, reach_squared: Floats) -> tuple[Floats, Floats]:
    """Where the cylinder's circle leaves a disk about the sphere's centre.

    Returns the angle seen from the axis and the angle seen from that centre, both from the outward radial.
    """
    gap, span = radius - distance, radius + distance
    near, far = _root(reach_squared - gap * gap), _root(span * span - reach_squared)
    return 2 * np.arctan2(near, far), np.arctan2(2 * radius * near * far, gap * far**2 - span * near**2)


def _arc_integral(distance: Floats, radius: Floats, rule: _Rule) -> Floats:
    """Of (s² + radius² − distance²)(w + 1/(1 + w)) / 3 over the angle, with w² = 1 − s²."""
    gap, total = radius - distance, np.zeros(len(radius))
    product, highest, offset = 4 * radius * distance, 1 - gap * gap, 2 * radius * gap
    for square, weight in rule:
        rise = product * square
        top = _root(highest - rise)
        total += weight * (offset + rise) * (top + 1 / (1 + top))
    return total / 3


def _long_arc_rule(start: Floats, end: Floats) -> _Rule:
    """Nodes crowded at the arc's end, where a near-tangent cylinder brings a second singularity close."""
    length = end - start
    for node, weight in zip(*gauss_rule(48), strict=True):
        yield np.sin((end - node**4 * length) / 2) ** 2, 4 * node**3 * weight * length


def _short_arc_rule(start: Floats, end: Floats) -> _Rule:
    """With the sine of half the angle as the variable, which spares a sine at each node."""
    (nodes, weights), last = gauss_rule(8), np.sin(end / 2)
    length = last - np.sin(start / 2)
    for angle, weight in zip(np.pi / 2 * nodes, np.pi * weights, strict=True):
        # The cosine removes the square root's singularity at the arc's end.
        square = (last - (1 - np.cos(angle)) * length) ** 2
        yield square, np.sin(angle) * weight * length / np.sqrt(1 - square)
