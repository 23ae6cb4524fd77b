"""The exact distance from points to walls, and to bodies that are not spheres. Needs no compiler."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from distsim.analysis.arrays import Floats, Indices, Mask
from distsim.analysis.convex import PartCopies, copies_of, offset_from_part, offset_from_segment
from distsim.analysis.frame import Frame
from distsim.analysis.grains import body_limits
from distsim.analysis.neighbours import directions, with_images
from distsim.scene import Wall
from distsim.scene.geometry.walls import posed, posed_direction, stops, wall_distance
from distsim.scene.tessellation import area_normals
from distsim.shapes.parts import Part

_PARTS_AT_ONCE = 64
_UP = np.eye(3)[2]


class Surface(ABC):
    """A surface of numbered parts, such as triangles. A point may be near several."""

    @abstractmethod
    def distances(self, points: Floats, parts: Indices) -> tuple[Floats, Floats]:
        """From one part of the surface to each point, and the direction in which that grows fastest."""

    @abstractmethod
    def _candidates(self, points: Floats, reach: Floats) -> Iterator[tuple[Indices, Indices]]:
        """Batches of points and parts, which include all that are near each other."""

    def near(self, points: Floats, reach: Floats) -> tuple[Indices, Indices]:
        """The points within their reach of a part, and that part. One wholly behind a plane is not."""
        found = [
            np.stack([rows, parts])[:, np.abs(self.distances(points[rows], parts)[0]) < reach[rows]]
            for rows, parts in self._candidates(points, reach)
        ]
        rows, parts = np.concatenate(found, axis=1)
        return rows, parts


@dataclass(frozen=True, eq=False)
class SmoothWall(Surface):
    """A plane, tube, cone or disk, which is one part."""

    wall: Wall
    time: float

    def distances(self, points: Floats, parts: Indices) -> tuple[Floats, Floats]:
        distance, away = wall_distance(self.wall, points, self.time)
        if hasattr(self.wall, "axis"):  # A point on a round wall gets no direction from it.
            away[distance == 0] = posed_direction(self.wall, self.time, self.wall.axis)
        return distance, away

    def _candidates(self, points: Floats, reach: Floats) -> Iterator[tuple[Indices, Indices]]:
        yield np.arange(len(points)), np.zeros(len(points), np.intp)


@dataclass(frozen=True, eq=False)
class Facets(Surface):
    triangles: Floats  # (n, 3, 3)

    def distances(self, points: Floats, parts: Indices) -> tuple[Floats, Floats]:
        corners = self.triangles[parts]
        edges, offsets = np.roll(corners, -1, axis=1) - corners, points[:, None] - corners
        normal = directions(area_normals(corners), _UP)[1]
        above = (np.einsum("ikj,ij->ik", np.cross(edges, offsets), normal) >= 0).all(axis=1)
        from_edges = offset_from_segment(edges, offsets)
        from_edge = from_edges[np.arange(len(parts)), (from_edges**2).sum(axis=2).argmin(axis=1)]
        from_face = np.einsum("ij,ij->i", offsets[:, 0], normal)[:, None] * normal
        return directions(np.where(above[:, None], from_face, from_edge), normal)

    def _candidates(self, points: Floats, reach: Floats) -> Iterator[tuple[Indices, Indices]]:
        centres, normals = self.triangles.mean(axis=1), directions(area_normals(self.triangles), _UP)[1]
        radii = np.linalg.norm(self.triangles - centres[:, None], axis=2).max(axis=1)
        for rows, parts in _within_spheres(points, centres, radii + reach.max(initial=0)):
            close = np.abs(np.einsum("ij,ij->i", points[rows] - centres[parts], normals[parts])) < reach[rows]
            yield rows[close], parts[close]


@dataclass(frozen=True, eq=False)
class ConvexBodies(Surface):
    """Each copy is a part. A point inside one is at no distance."""

    copies: PartCopies

    def distances(self, points: Floats, parts: Indices) -> tuple[Floats, Floats]:
        part, local = self.copies.part, self.copies.to_local(parts, points).T
        thinnest_way = np.eye(3)[np.argmin(part.size)] * np.where(local < 0, -1, 1)
        distance, away = directions(offset_from_part(part, local), thinnest_way)
        return distance * self.copies.scale[parts], np.einsum("ni,nij->nj", away, self.copies.axes[parts])

    def _candidates(self, points: Floats, reach: Floats) -> Iterator[tuple[Indices, Indices]]:
        return _within_spheres(points, self.copies.centre, self.copies.radius + reach.max(initial=0))


def _within_spheres(points: Floats, centres: Floats, radii: Floats) -> Iterator[tuple[Indices, Indices]]:
    """Batches of points, and the sphere that each lies in."""
    from scipy.spatial import cKDTree

    tree = cKDTree(points)
    for batch in np.split(np.arange(len(centres)), range(_PARTS_AT_ONCE, len(centres), _PARTS_AT_ONCE)):
        lists = tree.query_ball_point(centres[batch], radii[batch], return_sorted=False)
        yield np.concatenate(lists).astype(np.intp), np.repeat(batch, list(map(len, lists)))


@dataclass(frozen=True, eq=False)
class Obstacle:
    surface: Surface
    stops: Mask  # whether it acts on each body

    def near(self, position: Floats, reach: Floats) -> tuple[Indices, Indices]:
        """As `Surface.near`, among the bodies that it acts on and whose reach is above 0."""
        stopped = np.flatnonzero(self.stops & (reach > 0))
        rows, parts = self.surface.near(position[stopped], reach[stopped])
        return stopped[rows], parts


def distance_without_compiler(
    wall: Wall, points: Floats, time: float, material: str | None, reach: float
) -> tuple[Floats, Floats]:
    """As `wall_distance`, but with no need of a compiler for walls of triangles."""
    if wall.shape not in ("box", "mesh") or not stops(wall, time, material):
        return wall_distance(wall, points, time, material, reach)
    surface = Facets(posed(wall, time, wall.triangles()))
    rows, facets = surface.near(points, np.full(len(points), reach))
    gaps, outward = surface.distances(points[rows], facets)
    order = np.argsort(gaps, kind="stable")
    nearest = order[np.unique(rows[order], return_index=True)[1]]
    distance, away = np.full(len(points), np.inf), np.zeros((len(points), 3))
    distance[rows[nearest]], away[rows[nearest]] = gaps[nearest], outward[nearest]
    return distance, away


def wall_obstacles(frame: Frame) -> list[Obstacle]:
    """The walls that are active at the frame's time, where they are then."""
    return [obstacle_of(wall, frame) for wall in frame.active_walls.values()]


def obstacle_of(wall: Wall, frame: Frame) -> Obstacle:
    stopped = np.ones(len(frame), np.bool_)
    if wall.acts_on:
        frame.require("material")
        stopped = np.isin(frame.material, wall.acts_on)
    if wall.shape in ("box", "mesh"):
        return Obstacle(Facets(posed(wall, frame.time, wall.triangles())), stopped)
    return Obstacle(SmoothWall(wall, frame.time), stopped)


def shape_obstacles(
    frame: Frame, spheres: Frame, as_written: Callable[[Part], Part] = lambda part: part
) -> list[Obstacle]:
    """The frame's other bodies, as walls for its spheres. `as_written` gives each part as a file has it."""
    if not (frame.has_shapes and len(spheres)):
        return []
    frame = frame.take(frame.shape > 0)
    limits = np.array(body_limits(frame, np.arange(len(frame))))
    margin = 1.5 * np.abs(limits - frame.position).max(axis=(0, 1)) + 3 * spheres.radius.max()
    position, rows = with_images(frame, spheres.position.min(0) - margin, spheres.position.max(0) + margin)
    copies = copies_of(replace(frame.take(rows), position=position), as_written)
    return [Obstacle(ConvexBodies(each), np.ones(len(spheres), np.bool_)) for each in copies]
