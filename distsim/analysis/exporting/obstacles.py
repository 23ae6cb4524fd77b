"""The exact distance from a point to each kind of wall."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from distsim.analysis.exporting.bed import Floats, Indices, periodic_cell
from distsim.analysis.exporting.neighbours import lengths
from distsim.analysis.frame import Frame
from distsim.analysis.pictures.surfaces import active_walls, posed, posed_plane
from distsim.analysis.vertical import vertical_of

if TYPE_CHECKING:
    from distsim.scene.walls import Wall

_TRIANGLES_AT_ONCE = 64


class Surface(ABC):
    @abstractmethod
    def distances(self, points: Floats, parts: Indices) -> tuple[Floats, Floats]:
        """From one part of the surface to each point, and the direction in which that grows fastest."""

    def near(self, points: Floats, reach: Floats) -> tuple[Indices, Indices]:
        """The points within their reach of a part, and that part. One wholly behind a plane is not."""
        parts = np.zeros(len(points), np.intp)
        chosen = np.flatnonzero(np.abs(self.distances(points, parts)[0]) < reach)
        return chosen, parts[chosen]


@dataclass(frozen=True, eq=False)
class Plane(Surface):
    point: Floats
    normal: Floats

    def distances(self, points: Floats, parts: Indices) -> tuple[Floats, Floats]:
        return (points - self.point) @ self.normal, np.broadcast_to(self.normal, points.shape)


@dataclass(frozen=True, eq=False)
class Revolved(Surface):
    """A segment turned about an axis: a tube, a cone or a disk."""

    base: Floats
    axis: Floats
    start: tuple[float, float]  # distance from the axis, and along it
    end: tuple[float, float]

    def distances(self, points: Floats, parts: Indices) -> tuple[Floats, Floats]:
        along = (points - self.base) @ self.axis
        sideways = np.cross(self.axis, np.eye(3)[np.argmin(np.abs(self.axis))])
        out, outwards = directions(points - self.base - along[:, None] * self.axis, sideways)
        section = np.column_stack([out, along]) - self.start
        offset = _from_segment(section, np.subtract(self.end, self.start)[None])
        return directions(offset[:, :1] * outwards + offset[:, 1:] * self.axis, self.axis)


@dataclass(frozen=True, eq=False)
class Facets(Surface):
    triangles: Floats  # (n, 3, 3)

    def distances(self, points: Floats, parts: Indices) -> tuple[Floats, Floats]:
        corners = self.triangles[parts]
        edges, spokes = np.roll(corners, -1, axis=1) - corners, points[:, None] - corners
        normal = directions(np.cross(edges[:, 0], edges[:, 1]), np.eye(3)[2])[1]
        above = (np.einsum("ikj,ij->ik", np.cross(edges, spokes), normal) >= 0).all(axis=1)
        from_edges = _from_segment(spokes, edges)
        from_edge = from_edges[np.arange(len(parts)), (from_edges**2).sum(axis=2).argmin(axis=1)]
        from_face = np.einsum("ij,ij->i", spokes[:, 0], normal)[:, None] * normal
        return directions(np.where(above[:, None], from_face, from_edge), normal)

    def near(self, points: Floats, reach: Floats) -> tuple[Indices, Indices]:
        from scipy.spatial import cKDTree

        tree, found = cKDTree(points), [np.zeros((2, 0), np.intp)]
        centres = self.triangles.mean(axis=1)
        sizes = np.linalg.norm(self.triangles - centres[:, None], axis=2).max(axis=1)
        normals = np.cross(self.triangles[:, 1] - centres, self.triangles[:, 2] - centres)
        normals = directions(normals, np.eye(3)[2])[1]
        for start in range(0, len(centres) if len(points) else 0, _TRIANGLES_AT_ONCE):
            batch = np.arange(start, min(start + _TRIANGLES_AT_ONCE, len(centres)))
            lists = tree.query_ball_point(centres[batch], sizes[batch] + reach.max(), return_sorted=False)
            chosen, parts = np.concatenate(lists).astype(np.intp), np.repeat(batch, list(map(len, lists)))
            close = (
                np.abs(np.einsum("ij,ij->i", points[chosen] - centres[parts], normals[parts])) < reach[chosen]
            )
            chosen, parts = chosen[close], parts[close]
            found.append(
                np.stack([chosen, parts])[:, self.distances(points[chosen], parts)[0] < reach[chosen]]
            )
        chosen, parts = np.concatenate(found, axis=1)
        return chosen, parts


@dataclass(frozen=True, eq=False)
class Obstacle:
    surface: Surface
    stops: NDArray[np.bool_]  # for each body


def wall_obstacles(frame: Frame) -> list[Obstacle]:
    """The walls that are active at the frame's time, where they are then."""
    everything = np.ones(len(frame), np.bool_)
    if any(wall.acts_on for wall in active_walls(frame).values()):
        frame.require("material")
    return [
        Obstacle(
            _surface(wall, frame.time),
            everything if wall.acts_on is None else np.isin(frame.material, wall.acts_on),
        )
        for wall in active_walls(frame).values()
    ]


def vessel_obstacles(frame: Frame, radius: float, bottom: float, top: float) -> list[Obstacle]:
    """A tube about the z axis, with a lid at each end that is finite."""
    up, spare = np.eye(3)[2], radius + np.abs(frame.position[:, 2]).max(initial=0)
    surfaces: list[Surface] = [Revolved(np.zeros(3), up, (radius, -3 * spare), (radius, 3 * spare))]
    surfaces += [Plane(z * up, side * up) for z, side in ((bottom, 1), (top, -1)) if np.isfinite(z)]
    return [Obstacle(surface, np.ones(len(frame), np.bool_)) for surface in surfaces]


def bounded_axes(frame: Frame) -> list[str]:
    """Those along which a bed ends. Many programs call a box periodic although walls in it hold the bed."""
    spans = np.ptp(frame.position, axis=0) + 3 * frame.radius.max()
    periods = periodic_cell(frame)[1]
    return [name for name, span, period in zip("xyz", spans, periods, strict=True) if not 0 < period < span]


def outline_obstacles(frame: Frame) -> list[Obstacle]:
    """The tightest upright tube and box round a bed, open above: inside any such vessel that held it."""
    vertical, radius = vertical_of(frame), frame.radius[:, None]
    up = vertical.sign * np.eye(3)[vertical.axis]
    low, high = (frame.position - radius).min(axis=0), (frame.position + radius).max(axis=0)
    names = bounded_axes(frame)
    bounded = np.eye(3)[[name in names for name in "xyz"]]
    faces = [Plane(low, axis) for axis in bounded] + [Plane(high, -axis) for axis in bounded]
    surfaces: list[Surface] = [face for face in faces if face.normal @ up >= 0]
    if len({*names, vertical.name}) == 3:
        level, length = np.arange(3) != vertical.axis, 3 * float((high - low).max())
        middle = (low + high) / 2
        shift, width = _smallest_circle((frame.position - middle)[:, level], frame.radius)
        middle[level] += shift
        surfaces.append(Revolved(middle, up, (width, -length), (width, length)))
    return [Obstacle(surface, np.ones(len(frame), np.bool_)) for surface in surfaces]


def _smallest_circle(points: Floats, radius: Floats) -> tuple[Floats, float]:
    """The centre and radius of one round some disks that lie about the origin."""
    from scipy.optimize import minimize

    reach = lengths(points) + radius
    outer, size = reach > 0.8 * reach.max(), reach.max()
    rim, thickness = points[outer] / size, radius[outer] / size
    search = {"initial_simplex": 0.02 * np.eye(3, 2), "xatol": 1e-8, "fatol": 1e-8}
    best = minimize(
        lambda at: (lengths(rim - at) + thickness).max(), [0, 0], (), "Nelder-Mead", options=search
    )
    widths = {
        float((lengths(points - centre) + radius).max()): centre for centre in (size * best.x, 0 * best.x)
    }
    return widths[min(widths)], min(widths)


def _surface(wall: Wall, time: float) -> Surface:
    rotation = wall.pose(time)[0]
    if wall.shape == "plane":
        return Plane(*posed_plane(wall, time))
    if wall.shape == "disk":
        centre = posed(wall, time, np.array(wall.centre))
        return Revolved(centre, rotation @ wall.axis, (wall.inner_radius, 0), (wall.radius, 0))
    if wall.shape == "cylinder" or wall.shape == "cone":
        low, high = np.broadcast_to(wall.radius, 2)
        base = posed(wall, time, np.array(wall.base))
        return Revolved(base, rotation @ wall.axis, (low, 0), (high, wall.height))
    return Facets(posed(wall, time, wall.triangles()))


def _from_segment(points: Floats, segment: Floats) -> Floats:
    """The shortest vector to each point from a segment that starts at the origin."""
    fraction = (points * segment).sum(axis=-1) / (segment * segment).sum(axis=-1)
    return np.asarray(points - np.clip(fraction, 0, 1)[..., None] * segment)


def directions(vectors: Floats, fallback: Floats) -> tuple[Floats, Floats]:
    length = lengths(vectors)
    chosen = np.where(length[:, None] > 0, vectors, fallback)
    return length, chosen / lengths(chosen)[:, None]
