"""Random free places in an inlet. Every rank finds the same ones, from the same few spheres."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from distsim.feed.occupancy import Occupancy
from distsim.fields import BodyTable
from distsim.scene import BoxWall, Inlet, MeshWall, Scene
from distsim.scene.geometry.solids import Solid, closed_walls, is_outermost, solids_among
from distsim.scene.geometry.space import Space
from distsim.scene.geometry.vectors import Floats, Spheres, wrapped
from distsim.scene.geometry.walls import wall_distance

_FIRST_ROUND = 256  # bodies
_FEWEST_IN_ROUND = 8
_ATTEMPTS = (3, 16, 128)  # For each body, as the inlet proves fuller.


def inlet_space(scene: Scene, inlet: Inlet) -> Space:
    """With the walls that may ever reach into it."""
    space = replace(Space.of(inlet.region, scene.domain.across), domain=scene.domain)
    centre, reach = space.centre[None], math.hypot(*space.half)
    near = tuple(
        wall
        for wall in scene.walls
        # Across a periodic face, parts of the space are far from its centre.
        if scene.domain.periodic
        or wall.moves
        or wall_distance(wall, centre, wall.active[0], None, reach)[0] < reach
    )
    if not closed_walls(near):
        return replace(space, walls=near)
    solids = tuple(
        Solid(solid.wall, 0) if _is_piston(solid.wall, scene) else solid
        for solid in solids_among(scene.walls, space.allowed_points(), scene.domain)
        if solid.wall in near
    )
    return replace(space, walls=near, solids=solids)


def _is_piston(wall: BoxWall | MeshWall, scene: Scene) -> bool:
    """One may cover a whole inlet at the start. One that is filled before it moves is a vessel."""
    under_way = any(wall.velocity) and wall.moving[0] <= min(inlet.active[0] for inlet in scene.inlets)
    return under_way and not is_outermost(wall, scene.walls, scene.domain)


def find_places(
    scene: Scene, space: Space, waiting: BodyTable, taken: Spheres, time: float, random: np.random.Generator
) -> Floats:
    """A centre for each waiting body, or NaN where none was found. The first have the best chance."""
    occupancy = Occupancy(scene.domain, waiting.radius.max())
    places = np.full((len(waiting), 3), np.nan)
    size, effort = _FIRST_ROUND, 0
    while effort < len(_ATTEMPTS) and len(trying := np.flatnonzero(np.isnan(places[:, 0]))[:size]):
        occupancy, bodies = occupancy.adding(taken), np.repeat(trying, _ATTEMPTS[effort])
        unit, radius = random.uniform(-1, 1, (len(bodies), 3)), waiting.radius[bodies]
        spheres = np.column_stack([space.to_world(unit * space.centre_range(radius)), radius])
        rows = occupancy.free_rows(spheres)
        if space.round:
            rows = rows[unit[rows, 0] * unit[rows, 0] + unit[rows, 1] * unit[rows, 1] <= 1]
        materials, allowed = waiting.material[bodies[rows]], np.zeros(len(rows), np.bool_)
        for index in set(materials.tolist()):
            same = materials == index
            allowed[same] = space.allows(spheres[rows[same]], time, scene.material_names[index])
        rows = rows[allowed]
        rows = rows[occupancy.choose_in_turn(spheres[rows], bodies[rows])]
        taken, places[bodies[rows]] = spheres[rows], spheres[rows, :3]
        if 2 * len(rows) > len(trying):
            size *= 2
        else:
            size, effort = max(size // 4, _FEWEST_IN_ROUND), effort + 1
    return wrapped(places, scene.domain)
