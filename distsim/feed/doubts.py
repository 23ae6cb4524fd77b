"""Bodies that can be placed, but probably not as was meant."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from distsim.feed.batches import Batch
from distsim.fields import BodyTable
from distsim.ranks.world import World
from distsim.scene import BoxWall, ConeWall, CylinderWall, MeshWall, ParticleFill, PlaneWall, Scene, Wall
from distsim.scene.geometry.images import Images
from distsim.scene.geometry.interiors import Revolved, enclosed_by
from distsim.scene.geometry.solids import is_hollow
from distsim.scene.geometry.space import Floats, Space, dot
from distsim.scene.geometry.walls import stops, wall_distance
from distsim.scene.values import ALWAYS

_SAMPLES = 8000
_VESSEL_SHARE = 0.2


def fill_doubts(scene: Scene, batches: Sequence[Batch]) -> Iterator[str]:
    smallest = {entry: batch for batch in batches for entry in batch.entries}
    for entry, batch in sorted(smallest.items()):
        for wall, share in _straddled(batch, scene):
            percent = float(f"{100 * share:.2g}")
            yield (
                f"{scene.origin}: particles.{entry}: the region is on both sides of walls.{wall.name}, so "
                f"about {percent:g}% of its spheres start outside that {wall.shape}. Unless that is "
                "meant, keep the region to one side: it may be a box, cylinder, annulus, cone or mesh."
            )
        for wall, share in _avoided(batch):
            yield (
                f"{scene.origin}: particles.{entry}: walls.{wall.name} is closed and takes up only "
                f"{share:.0%} of the region, so it counts as a solid, and the spheres start outside it. "
                "If it is the vessel, keep the region within it."
            )
        for name, length in batch.space.laps().items():
            yield (
                f"{scene.origin}: particles.{entry}: the region is {length:g} m long in {name}, more than "
                "the period, so the fill is denser where its ends meet. Unless that is meant, use a box."
            )
    beds: dict[object, list[float]] = {}
    for fill in scene.particles:
        if isinstance(fill, ParticleFill) and fill.height is not None:
            beds.setdefault((fill.region, fill.height), []).append(1.0 if fill.share is None else fill.share)
    for shares in beds.values():
        if sum(shares) > 1.01:
            yield (
                f"{scene.origin}: {len(shares)} fills in one region have shares of `height` that add up to "
                f"{sum(shares):g}, so the bed will be higher. Give each a `share`, to add up to 1."
            )


def misplaced(scene: Scene) -> Iterator[str]:
    """Single bodies and inlets that are behind a plane wall."""
    centres = np.array([body.centre_of_mass for body in scene.bodies]).reshape(-1, 3)
    free = np.array([not body.fixed for body in scene.bodies], np.bool_)
    materials = np.array([scene.material_names.index(body.material) for body in scene.bodies], np.int32)
    yield from behind_planes(scene, "bodies", centres[free], materials[free], World())
    for inlet in scene.inlets:
        points = Space.of(inlet.region).sample(_SAMPLES)
        for wall in scene.walls:
            lasting = not wall.moves and wall.active == ALWAYS and wall.acts_on is None
            if isinstance(wall, PlaneWall) and lasting and (wall_distance(wall, points)[0] < 0).all():
                yield (
                    f"{scene.origin}: inlets.{inlet.name}: the region is behind walls.{wall.name}, so "
                    "nothing can enter. Move it, or check that the wall's normal points towards the bodies."
                )


def crowded(scene: Scene, entry: str, bodies: BodyTable, world: World) -> Iterator[str]:
    """Collective: whether the spheres have more volume than the box round them."""
    radius = bodies.radius[:, None]
    reach = np.hstack([radius + bodies.position, radius - bodies.position]).max(axis=0, initial=-np.inf)
    solid = sum(world.gather(4 / 3 * np.pi * float((radius**3).sum())))
    box = world.maximum(reach).reshape(2, 3).sum(axis=0).prod()
    if solid and solid > box:
        yield (
            f"{scene.origin}: {entry}: the spheres have {solid / box:.2g} times the volume of the box round "
            "them, so they overlap deeply. Check `unit` and the sizes; a bare `diameter` is in metres."
        )


def behind_planes(
    scene: Scene, entry: str, centres: Floats, materials: NDArray[np.int32], world: World
) -> Iterator[str]:
    """Collective. Such bodies are pushed out slowly, through whatever is above them."""
    centres = Images(scene.domain.origin, scene.domain.period).wrap(centres)
    for wall in (wall for wall in scene.walls if isinstance(wall, PlaneWall)):
        stopped = np.array([stops(wall, 0.0, name) for name in scene.material_names])[materials]
        behind = stopped & (wall_distance(wall, centres)[0] < 0)
        if count := int(world.total(np.array([behind.sum()]))[0]):
            yield (
                f"{scene.origin}: {entry}: {count:,} {'centres are' if count > 1 else 'centre is'} behind "
                f"walls.{wall.name}. Check the positions and their unit, and that the wall's normal points "
                "towards the bodies."
            )


def _straddled(batch: Batch, scene: Scene) -> Iterator[tuple[Wall, float]]:
    """The walls that would have spheres on both sides, and the share outside."""
    centres = batch.space.sample(_SAMPLES, batch.radius)
    centres = centres[batch.space.admitted(np.column_stack([centres, np.full(len(centres), batch.radius)]))]
    for wall in batch.space.walls:
        inside, beside = _sides(wall, centres, np.array(scene.gravity))
        if (inside & beside).any() and (outside := beside & ~inside).any():
            yield wall, float(outside.mean())


def _avoided(batch: Batch) -> Iterator[tuple[Wall, float]]:
    """The solids that are large enough to have been meant as vessels, and their shares of the region."""
    if not batch.space.solids:
        return
    places = replace(batch.space, solids=()).open_places(_SAMPLES)
    for solid in batch.space.solids:
        share = solid.buries(places).sum() / max(len(places), 1)
        if solid.home == 0 and share > _VESSEL_SHARE and not is_hollow(solid.wall):
            yield solid.wall, float(share)


def _sides(wall: Wall, points: Floats, gravity: Floats) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
    """Which points are inside the wall, and which are level with it: a cloud may well reach above it."""
    if isinstance(wall, CylinderWall | ConeWall):
        base, top = wall.radius if isinstance(wall, ConeWall) else (wall.radius, wall.radius)
        along = dot(points - wall.base, np.array(wall.axis))
        inside = Revolved(wall.base, wall.axis, base, (top - base) / wall.height, 1).encloses(points)
        return inside, (along > 0) & (along < wall.height)
    if isinstance(wall, BoxWall | MeshWall):
        depth, span = dot(points, gravity), dot(wall.triangles(), gravity)
        return enclosed_by(wall.triangles()).encloses(points), (depth >= span.min()) & (depth <= span.max())
    return np.zeros(len(points), np.bool_), np.zeros(len(points), np.bool_)
