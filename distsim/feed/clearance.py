"""Refuses to put bodies inside others, or inside walls. Shapes are judged by the balls within their parts."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from distsim.errors import InputError
from distsim.feed.occupancy import Occupancy, Slabs
from distsim.feed.position_checks import point_text
from distsim.fields import BodyTable
from distsim.ranks.world import World
from distsim.scene import BoxWall, MeshWall, Scene, Wall
from distsim.scene.geometry import walls as geometry
from distsim.scene.geometry.triangles import mesh_of
from distsim.scene.geometry.vectors import Floats, Ints, Mask, Spheres, wrapped
from distsim.shapes.rotations import apply, matrices

# The overlaps that are refused, in diameters. A body that was taken from a bed must fit back in, and those of
# a sample that is made by swelling push each other aside.
NEW, MOVED = 0.05, 0.4

_MOST_GATHERED = 10_000  # bodies. Every rank checks up to so many against its own; more are shared out.
_SAMPLED = 64  # One in so many bodies shows, as a rule, which side of a closed wall they are on.
_ALONG_PLANE = 0.99  # A cosine. A planar scene ignores the surfaces that lie along its plane.
_POINTS = np.vstack([np.zeros(3), np.eye(3), -np.eye(3)])  # Of a ball of radius 1.


@dataclass(frozen=True)
class Clearance:
    """Its methods are collective, and take each body from one rank only."""

    scene: Scene
    world: World
    time: float
    depth: float  # NEW or MOVED
    diameter: float  # m, that `depth` is of, or of any smaller body

    def check(self, placed: BodyTable, others: BodyTable) -> None:
        self._check_bodies(placed, others)
        balls = self.balls(placed)
        for wall in self.scene.walls:
            inside = self.in_wall(wall, placed, *balls)
            if isinstance(wall, BoxWall | MeshWall) and geometry.stops(wall, self.time):
                inside |= self._in_solid(wall, placed, others)
            self.refuse(placed, inside, f"would be inside walls.{wall.name}. Put it clear of the wall.")

    def in_wall(self, wall: Wall, bodies: BodyTable, balls: Spheres, rows: Ints) -> Mask:
        """On this rank alone, given their `balls`."""
        reach = balls[:, 3] - self._slack(balls[:, 3])  # Twice the slack, in all.
        centres = wrapped(balls[:, :3], self.scene.domain)
        distance, away = geometry.wall_distance(
            wall, centres, self.time, None, reach.max(initial=0.0), self.scene.domain
        )
        inside = distance < reach
        if (across := self.scene.domain.across) is not None:
            inside &= np.abs(away[:, across]) < _ALONG_PLANE
        return (np.bincount(rows[inside], minlength=len(bodies)) > 0) & self._stopped(wall, bodies)

    def refuse(self, bodies: BodyTable, faulty: Mask, fault: str) -> None:
        """Names the one of the lowest id."""
        if self.world.any(bool(faulty.any())):
            ids, places = bodies.id[faulty], wrapped(bodies.position[faulty], self.scene.domain)
            own = [(int(ids[row]), places[row].tolist()) for row in np.argsort(ids)[:1]]
            id, place = min(found for some in self.world.gather(own) for found in some)
            raise InputError(f"Body {id}, at {point_text(place)} m, {fault}")

    def _check_bodies(self, placed: BodyTable, others: BodyTable) -> None:
        world, slabs = self.world, Slabs()
        if sum(world.gather(len(placed))) <= _MOST_GATHERED:
            placed = BodyTable.join(world.gather(placed)) if world.size > 1 else placed
            others = others.take(self._near(placed, others))
        elif world.size > 1:
            slabs = self._even_slabs(np.concatenate([placed.position, others.position]))
        (balls, rows), (around, owners) = self.balls(placed), self.balls(others)
        reach = world.largest(around[:, 3], initial=float(balls[:, 3].max(initial=0.0)))
        taken = Occupancy(self.scene.domain, reach, slabs).adding(balls)
        hit = np.bincount(np.delete(owners, taken.free_rows(around)), minlength=len(others)) > 0
        clash = np.bincount(rows[taken.overlap_lower_ids(balls, placed.id[rows])], minlength=len(placed)) > 0
        if self.scene.has_shapes and len(placed):
            hit |= self._pierced(others, placed)
            clash |= self._pierced(placed, placed)
        self.refuse(others, hit, "is in the way: a body would be put inside it. Choose a free place.")
        self.refuse(placed, clash, "would be inside another of those given. Put them further apart.")

    def _near(self, placed: BodyTable, others: BodyTable) -> Ints:
        """The rows of the others that reach the box round the placed bodies."""
        rows, reach = np.arange(len(others)), placed.radius.max(initial=0.0) + others.radius.max(initial=0.0)
        for axis in np.flatnonzero(np.array(self.scene.domain.period) == 0)[::-1]:
            own, along = placed.position[:, axis], others.position[rows, axis]
            rows = rows[
                (along > own.min(initial=np.inf) - reach) & (along < own.max(initial=-np.inf) + reach)
            ]
        return rows

    def _even_slabs(self, positions: Floats) -> Slabs:
        sample = np.concatenate(self.world.gather(positions[:: len(positions) // 64 + 1]))
        sample = wrapped(sample, self.scene.domain)
        axis = int(np.argmax(np.ptp(sample, axis=0)))
        return Slabs(
            self.world, axis, np.quantile(sample[:, axis], np.arange(1, self.world.size) / self.world.size)
        )

    def _slack(self, radius: Floats) -> Floats:
        return self.depth * np.minimum(radius, self.diameter / 2)

    def balls(self, bodies: BodyTable) -> tuple[Spheres, Ints]:
        """One within each part, less the slack, and the row of its body."""
        rows, centres, radii = np.arange(len(bodies)), bodies.position, bodies.radius
        if bodies.shape is not None and bodies.orientation is not None and bodies.shape.any():
            table = self.scene.shape_table
            first, count = table.part_range[bodies.shape].T
            rows = np.repeat(rows, count)
            numbers = np.arange(len(rows)) + (first + count - np.cumsum(count))[rows]
            parts, bore = table.part_geometry[numbers], table.part_bore[numbers]
            ring = np.flatnonzero(bore)  # Its ball is in its wall.
            outer, half_height = parts[ring, 8], parts[ring, 10]
            parts[ring, :3] += matrices(parts[ring, 4:8])[:, :, 0] * ((outer + bore[ring]) / 2)[:, None]
            parts[ring, 11] = np.minimum((outer - bore[ring]) / 2, half_height)
            arms = apply(matrices(bodies.orientation[rows]), parts[:, :3] * radii[rows, None])
            centres, radii = centres[rows] + arms, radii[rows] * parts[:, 11]
        return np.column_stack([centres, radii - self._slack(radii)]), rows

    def _pierced(self, bodies: BodyTable, placed: BodyTable) -> Mask:
        """Which of `bodies` have a ball that reaches into a part of one `placed`, or the reverse."""
        from scipy.spatial import KDTree

        taken = Occupancy(self.scene.domain, float(bodies.radius.max(initial=0.0)))
        images, copied = taken.with_images(np.column_stack([placed.position, placed.radius]))
        bounds = wrapped(np.column_stack([bodies.position, bodies.radius]), self.scene.domain)
        near = np.delete(np.arange(len(bodies)), taken.adding(images[: len(placed)]).free_rows(bounds))
        found = KDTree(images[:, :3]).query_ball_point(
            bounds[near, :3], bounds[near, 3] + placed.radius.max()
        )
        rows, image = np.repeat(near, [len(some) for some in found]), np.concatenate([[], *found]).astype(int)
        first, second = bodies.take(rows), placed.take(copied[image])
        first.position[:], second.position[:] = bounds[rows, :3], images[image, :3]
        inside = (self._reaches_into(first, second) | self._reaches_into(second, first)) & (
            first.id != second.id
        )
        return np.bincount(rows[inside], minlength=len(bodies)) > 0

    def _reaches_into(self, first: BodyTable, second: BodyTable) -> Mask:
        """Row by row."""
        inside = np.zeros(len(first), np.bool_)
        if second.shape is None or second.orientation is None:
            return inside
        balls, rows = self.balls(first)
        points = balls[:, None, :3] + _POINTS * (balls[:, 3] - self._slack(balls[:, 3]))[:, None, None]
        rows = np.repeat(rows, len(_POINTS))
        offsets = (points.reshape(-1, 3) - second.position[rows]) / second.radius[rows, None]
        local = apply(matrices(second.orientation[rows]).swapaxes(-1, -2), offsets)
        for shape in np.unique(second.shape).tolist():
            chosen = second.shape[rows] == shape
            for part in self.scene.shape_table.parts[shape]:
                own = apply(matrices(part.orientation).T, local[chosen] - part.centre)
                inside[rows[chosen][part.distance_bound(own) < 0]] = True
        return inside

    def _stopped(self, wall: Wall, bodies: BodyTable) -> Mask:
        by_material = [geometry.stops(wall, self.time, name) for name in self.scene.material_names]
        return np.asarray(np.array(by_material)[bodies.material] & ~bodies.fixed)

    def _in_solid(self, wall: BoxWall | MeshWall, placed: BodyTable, others: BodyTable) -> Mask:
        """A closed surface is solid if the other bodies are all round it, or if it is a vessel's metal."""
        nestings = self._nestings(wall, placed.position) * self._stopped(wall, placed)
        asked = self.world.total(geometry.count_nestings(nestings))[1:] > 0
        if not asked.any():
            return nestings > 0
        for sample in self._samples(others, self._stopped(wall, others)):
            counts = self.world.total(geometry.count_nestings(self._nestings(wall, sample)))
            if counts[1:][asked].all():
                return nestings < 0
        is_outermost = geometry.is_outermost(wall, self.scene.walls, self.scene.domain)
        solid = counts == 0
        if mesh_of(wall).is_thick:
            solid &= np.array([False, True, False, True])
        elif is_outermost or not counts.any() or self._holds_all(wall, others):
            return nestings < 0
        return np.asarray(solid[np.minimum(nestings, 3)] & (nestings > 0))

    def _holds_all(self, wall: BoxWall | MeshWall, bodies: BodyTable) -> bool:
        """Whether the bodies are in vessels beside this wall, which may then be one too."""
        held, centre = np.zeros(len(bodies), np.bool_), self._centre(wall)
        for other in geometry.closed_walls(self.scene.walls):
            if other is not wall and not self._nestings(other, centre).any():
                held |= self._nestings(other, bodies.position) > 0
        return not self.world.any(not held.all())

    def _centre(self, wall: BoxWall | MeshWall) -> Floats:
        return geometry.posed(wall, self.time, wall.triangles().mean(axis=(0, 1))[None])

    @staticmethod
    def _samples(bodies: BodyTable, chosen: Mask) -> Iterator[Floats]:
        yield bodies.position[chosen & (bodies.id % _SAMPLED == 0)]
        yield bodies.position[chosen]

    def _nestings(self, wall: BoxWall | MeshWall, points: Floats) -> Ints:
        return geometry.nesting(wall, wrapped(points, self.scene.domain), self.time)


def refuse_cutting_walls(clearance: Clearance, before: Sequence[Wall], bodies: BodyTable) -> None:
    """Collective: for walls that have just been changed."""
    for old, wall in zip(before, clearance.scene.walls, strict=True):
        if wall != old:
            balls = clearance.balls(bodies)
            cut = clearance.in_wall(wall, bodies, *balls) & ~clearance.in_wall(old, bodies, *balls)
            clearance.refuse(bodies, cut, f"would be inside walls.{wall.name}. Move it in by its velocity.")
