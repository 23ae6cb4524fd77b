"""The refusal of given bodies that start between two surfaces of a wall, which they could never leave."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from distsim.errors import InputError
from distsim.feed.batches import Batch
from distsim.feed.fill_checks import point_text
from distsim.feed.new_bodies import listed_body
from distsim.fields import BodyTable
from distsim.ranks.world import World
from distsim.scene import BoxWall, MeshWall, Scene, Wall
from distsim.scene.geometry.solids import Solid, bed_nesting, closed_walls, count_nestings, nesting
from distsim.scene.geometry.triangles import mesh_of
from distsim.scene.geometry.vectors import Floats, Ints, Mask, wrapped
from distsim.scene.geometry.walls import stops, wall_distance

_CLEARANCE = 0.9  # Of a radius: a sphere that can get this far from the wall is not wedged.
_MOVES = 40
_ALONG_PLANE = 0.99  # A cosine. A planar scene ignores the surfaces that lie along its plane.
_NEAR = 3.0  # radii
_BOTH_SIDES = 0.25  # Bodies near a wall on the bed's side, for each on the other, that make them one bed.
_LEAST_BED = 10  # Bodies near a wall. Fewer may be loose parts round a vessel.
_FEW = 0.1  # Of the bodies. More than this in a thick wall are a bed in a ring-shaped vessel.


def refuse_trapped(scene: Scene, files: Mapping[int, BodyTable], fills: list[Batch], world: World) -> None:
    """Collective. `files` has this rank's rows of each file in `particles`."""
    walls = [wall for wall in scene.walls if isinstance(wall, BoxWall | MeshWall) and stops(wall)]
    if not walls or not (files or scene.bodies):
        return
    singles = [
        listed_body(scene, scene.bodies[k], k) for k in range(world.rank, len(scene.bodies), world.size)
    ]
    entries = {"bodies": BodyTable.join(singles)} | {f"particles.{k}": table for k, table in files.items()}
    for wall in walls:
        balls = [_inner_balls(scene, table, wall) for table in entries.values()]
        centres, radii, ids = map(np.concatenate, zip(*balls, strict=True))
        distance = wall_distance(wall, centres, reach=_NEAR * radii.max(initial=0.0))[0]
        trapped = _wedged(wall, centres, radii, distance, scene.domain.across)
        if world.any(bool(nesting(wall, centres).any())):
            trapped |= _in_solid(scene, wall, centres, distance < _NEAR * radii, fills, world)
        owner = np.repeat(np.arange(len(balls)), [len(ball[0]) for ball in balls])
        for index, name in enumerate(entries):
            rows = np.flatnonzero(trapped & (owner == index))
            if count := sum(world.gather(len(rows))):
                first = [(int(ids[row]), centres[row].tolist()) for row in rows[np.argsort(ids[rows])[:1]]]
                number, centre = min(found for some in world.gather(first) for found in some)
                raise _error(scene, f"bodies.{number}" if name == "bodies" else name, wall, count, centre)


def _inner_balls(scene: Scene, table: BodyTable, wall: BoxWall | MeshWall) -> tuple[Floats, Floats, Ints]:
    """A ball within each free, convex body that the wall stops. A ring may well have its centre in a rod."""
    rows = ~table.fixed & np.array([stops(wall, 0.0, name) for name in scene.material_names])[table.material]
    radii = table.radius
    if table.shape is not None:
        convex = np.array([True, *(len(shape.solid.parts) == 1 for shape in scene.catalogue.shapes)])
        rows &= convex[table.shape]
        radii = radii * scene.shape_table.inner_radius[table.shape]
    return wrapped(table.position[rows], scene.domain), radii[rows], table.id[rows]


def _wedged(wall: Wall, centres: Floats, radii: Floats, gap: Floats, across: int | None) -> Mask:
    """Those that cannot get clear by moving away from the wall. No move is long enough to cross it."""
    wedged, centres = (gap > 0) & (gap < _CLEARANCE * radii), centres.copy()
    for _ in range(_MOVES):
        if not len(rows := np.flatnonzero(wedged)):
            break
        gap, away = wall_distance(wall, centres[rows])
        wedged[rows] = gap < _CLEARANCE * radii[rows]
        if across is not None:
            wedged[rows] &= np.abs(away[:, across]) < _ALONG_PLANE
        centres[rows] += away * np.minimum(radii[rows] - gap, 0.9 * gap)[:, None]
    return wedged


def _in_solid(
    scene: Scene, wall: BoxWall | MeshWall, centres: Floats, near: Mask, fills: list[Batch], world: World
) -> Mask:
    """Those inside a closed wall that stands in the bed. One that has a bed of its own is a vessel."""
    inside = centres[nesting(wall, centres) > 0]
    closed = closed_walls([other for other in scene.walls if stops(other)])
    separate = [other for other in closed if not world.any(bool(nesting(other, inside).any()))]

    def count(points: Floats, near: Mask) -> Ints:
        """As in `solids_among`: the nestings of all, then of those near the wall."""
        nestings, counted = nesting(wall, points), np.ones(len(points), np.bool_)
        for other in separate:
            counted &= nesting(other, points) == 0
        return np.array([count_nestings(nestings[counted]), count_nestings(nestings[counted & near])])

    totals = world.total(count(centres, near))
    for batch in fills:
        points, reach = batch.space.allowed_points(), _NEAR * batch.radius
        sampled = count(points, wall_distance(wall, points, reach=reach)[0] < reach)
        totals = totals + np.ceil(sampled * batch.count / max(len(points), 1)).astype(np.int64)
    counts, near_counts = totals
    bed = bed_nesting(wall, counts, scene.walls, scene.domain)
    others = [side for side in (1, 2, 3) if side != bed]
    in_the_bed = near_counts[bed] >= max(_LEAST_BED, _BOTH_SIDES * near_counts[others].sum())
    in_a_shell = 0 < counts[others].sum() < _FEW * counts[bed] and mesh_of(wall).is_thick
    return Solid(wall, bed).contains(centres) & (in_the_bed or in_a_shell)


def _error(scene: Scene, entry: str, wall: Wall, count: int, centre: list[float]) -> InputError:
    place = f"{point_text(centre)} m"
    which = f"the body at {place} starts" if count == 1 else f"{count:,} bodies, the first at {place}, start"
    return InputError(
        f"{scene.origin}: {entry}: {which} inside the solid of walls.{wall.name}, between its skins, and "
        f"could never leave. Remove or move {'it' if count == 1 else 'them'}, check the units and the wall's "
        "place, or start the wall clear of the bed and move it in."
    )
