"""The refusal of given bodies that start between the skins of a wall, which they could never leave."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from distsim.errors import InputError
from distsim.feed.batches import Batch
from distsim.feed.new_bodies import single
from distsim.fields import BodyTable
from distsim.ranks.world import World
from distsim.scene import BoxWall, MeshWall, Scene
from distsim.scene.geometry.images import Images
from distsim.scene.geometry.solids import Solid, closed_walls, home_side, is_hollow, skins_around, votes
from distsim.scene.geometry.vectors import Floats
from distsim.scene.geometry.walls import stops, wall_distance

_ROOM = 0.9  # Of a radius: a sphere that can get this far from the wall is not wedged.
_MOVES = 40
_ALONG_PLANE = 0.99  # A cosine. A planar scene ignores the surfaces that lie along its plane.
_BESIDE = 3.0  # radii
_BOTH_SIDES = 0.25  # Bodies beside a skin on the home side, for each one on the other, that make it one bed.
_LEAST_BED = 10  # Bodies beside a skin. Fewer may be loose parts round a vessel.
_FEW = 0.1  # Of the bodies. More than this in a hollow wall are a bed in a ring-shaped vessel.
_SAMPLES = 8000


def refuse_caught(
    scene: Scene, files: Mapping[int, BodyTable], batches: Sequence[Batch], world: World
) -> None:
    """Collective. `files` has this rank's rows of each file in `particles`."""
    walls = [wall for wall in scene.walls if isinstance(wall, BoxWall | MeshWall) and stops(wall)]
    if not walls or not (files or scene.bodies):
        return
    singles = [single(scene, scene.bodies[k], k) for k in range(world.rank, len(scene.bodies), world.size)]
    entries = {"bodies": BodyTable.join(singles)} | {f"particles.{k}": table for k, table in files.items()}
    for wall in walls:
        balls = {name: _balls(scene, table, wall) for name, table in entries.items()}
        centres, radii, ids = (np.concatenate(column) for column in zip(*balls.values(), strict=True))
        distance = wall_distance(wall, centres, reach=_BESIDE * radii.max(initial=0.0))[0]
        caught = _wedged(wall, centres, radii, distance, scene.domain.across)
        if world.any(bool(skins_around(wall, centres).any())):
            caught |= _buried(scene, wall, centres, distance < _BESIDE * radii, batches, world)
        owner = np.repeat(np.arange(len(balls)), [len(ball[0]) for ball in balls.values()])
        for index, name in enumerate(balls):
            rows = np.flatnonzero(caught & (owner == index))
            if count := int(world.total(np.array([len(rows)]))[0]):
                first = [(int(ids[row]), centres[row].tolist()) for row in rows[np.argsort(ids[rows])[:1]]]
                number, centre = min(found for some in world.gather(first) for found in some)
                raise _refusal(scene, f"bodies.{number}" if name == "bodies" else name, wall, count, centre)


def _balls(
    scene: Scene, table: BodyTable, wall: BoxWall | MeshWall
) -> tuple[Floats, Floats, NDArray[np.int64]]:
    """A ball within each free body that the wall stops. A ring may well have its centre in a rod."""
    rows = ~table.fixed & np.array([stops(wall, 0.0, name) for name in scene.material_names])[table.material]
    radii = table.radius
    if table.shape is not None:
        rows &= np.array([True, *(len(shape.solid.parts) == 1 for shape in scene.catalogue.shapes)])[
            table.shape
        ]
        radii = radii * scene.shape_table.inner_radius[table.shape]
    centres = Images(scene.domain.origin, scene.domain.period).wrap(table.position[rows])
    return centres, radii[rows], table.id[rows]


def _wedged(
    wall: BoxWall | MeshWall, centres: Floats, radii: Floats, distance: Floats, across: int | None
) -> NDArray[np.bool_]:
    """Those that find no room by moving away from the wall. No move is long enough to cross a skin."""
    rows = np.flatnonzero((distance > 0) & (distance < _ROOM * radii))
    points = centres[rows]
    for _ in range(_MOVES):
        apart, away = wall_distance(wall, points)
        tight = apart < _ROOM * radii[rows]
        if across is not None:
            tight &= np.abs(away[:, across]) < _ALONG_PLANE
        points = (points + away * np.minimum(radii[rows] - apart, 0.9 * apart)[:, None])[tight]
        if not len(rows := rows[tight]):
            break
    wedged = np.zeros(len(centres), np.bool_)
    wedged[rows] = True
    return wedged


def _buried(
    scene: Scene,
    wall: BoxWall | MeshWall,
    centres: Floats,
    beside: NDArray[np.bool_],
    batches: Sequence[Batch],
    world: World,
) -> NDArray[np.bool_]:
    """Those inside a closed wall that stands in the bed. One that has a bed of its own is a vessel."""
    held = centres[skins_around(wall, centres) > 0]
    closed = closed_walls([other for other in scene.walls if stops(other)])
    apart = [other for other in closed if not world.any(bool(skins_around(other, held).any()))]

    def poll(points: Floats, touching: NDArray[np.bool_]) -> NDArray[np.int64]:
        """As in `solids_among`: the votes of all, then of those beside a skin."""
        around, voting = skins_around(wall, points), np.ones(len(points), np.bool_)
        for other in apart:
            voting &= skins_around(other, points) == 0
        return np.array([votes(around[voting]), votes(around[voting & touching])])

    polled = world.total(poll(centres, beside))
    for batch in batches:
        places, reach = batch.space.open_places(_SAMPLES), _BESIDE * batch.radius
        touching = wall_distance(wall, places, reach=reach)[0] < reach
        polled = polled + np.ceil(poll(places, touching) * batch.count / max(len(places), 1)).astype(np.int64)
    counts, near = polled
    home = home_side(wall, counts, scene.walls, scene.domain)
    others = [side for side in (1, 2, 3) if side != home]
    in_the_bed = near[home] >= max(_LEAST_BED, _BOTH_SIDES * near[others].sum())
    in_a_shell = 0 < counts[others].sum() < _FEW * counts[home] and is_hollow(wall)
    return Solid(wall, home).buries(centres) & (in_the_bed or in_a_shell)


def _refusal(
    scene: Scene, entry: str, wall: BoxWall | MeshWall, count: int, centre: list[float]
) -> InputError:
    place = f"[{', '.join(f'{x:.6g}' for x in centre)}] m"
    which = f"the body at {place} starts" if count == 1 else f"{count:,} bodies, the first at {place}, start"
    return InputError(
        f"{scene.origin}: {entry}: {which} inside the solid of walls.{wall.name}, between its skins, and "
        f"could never leave. Remove or move {'it' if count == 1 else 'them'}, check the units and the wall's "
        "place, or start the wall clear of the bed and move it in."
    )
