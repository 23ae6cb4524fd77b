"""Narrow beds that land hard and end deep."""

from scenes import FLOOR, RADIUS, lattice, open_box, scene

WIDTH = 6.6 * RADIUS


def frictionless_bed(layers=222, end=6):
    return scene(lattice((3, 3, layers), speed=0.3), open_box(WIDTH), end=end, material={"friction": 0})


def periodic_column(end, floor_until):
    floor, periodic = FLOOR | {"active": [0, floor_until]}, {"x": [0, WIDTH], "y": [0, WIDTH]}
    return scene(lattice((3, 3, 280), speed=0.3), [floor], end=end, domain={"periodic": periodic})
