"""Bodies other than spheres, drawn by casting a ray from each pixel at each of their convex parts."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from distsim.analysis.convex import crossing
from distsim.analysis.frame import Frame
from distsim.analysis.pictures.camera import Camera
from distsim.analysis.pictures.raster import DepthBuffer, Indices, whole_numbers
from distsim.analysis.pictures.surfaces import Floats
from distsim.shapes.parts import Kind, Part
from distsim.shapes.rotations import apply, matrices

_PARTS_IN_A_WAVE = 1500


@dataclass(frozen=True, eq=False)
class Copies:
    """One part of a shape, in each of the bodies that have that shape. In metres, or in a camera's pixels."""

    part: Part
    body: Indices  # among the bodies on the stage
    centre: Floats
    axes: Floats  # (n, 3, 3): the part's axes as rows
    scale: Floats

    def seen_by(self, camera: Camera) -> Copies:
        turned = self.axes @ camera.axes.T
        return Copies(self.part, self.body, camera.project(self.centre), turned, self.scale * camera.scale)

    def draw(self, buffer: DepthBuffer, first: int) -> None:
        """They are numbered from `first`. Waves from the front let hidden ones be skipped."""
        order, radius = np.argsort(-self.centre[:, 2]), self.scale * self.part.outer_radius
        for number, wave in enumerate(np.array_split(order, min(-(-len(order) // _PARTS_IN_A_WAVE), 40))):
            shown = wave[~buffer.hides(self.centre[wave], radius[wave])] if number else wave
            for copy, column, row in self._pixels(shown, buffer.shape):
                start = self._local(copy, np.column_stack([column + 0.5, row + 0.5, self.centre[copy, 2]]))
                rise = _last_exit(self.part, start, self.axes[copy, :, 2].T)
                hit = rise > -np.inf
                nearness = self.centre[copy[hit], 2] + rise[hit] * self.scale[copy[hit]]
                buffer.add((row * buffer.shape[1] + column)[hit], nearness, first + copy[hit])

    def normals(self, copy: Indices, points: Floats) -> Floats:
        """At points of their surfaces."""
        normal = np.einsum("in,nij->nj", _outward(self.part, self._local(copy, points)), self.axes[copy])
        return np.asarray(normal / np.maximum(np.linalg.norm(normal, axis=1, keepdims=True), 1e-30))

    def _local(self, copy: Indices, points: Floats) -> Floats:
        return np.asarray(
            np.einsum("nij,nj->in", self.axes[copy], points - self.centre[copy]) / self.scale[copy]
        )

    def _pixels(self, copies: Indices, shape: tuple[int, int]) -> Iterator[tuple[Indices, Indices, Indices]]:
        """Batches of a copy, a column and a row, over a rectangle round each copy."""
        half = self.part.size + (self.part.size[0] * np.eye(3)[2] if self.part.kind == Kind.CAPSULE else 0)
        reach = (
            np.minimum(half @ np.abs(self.axes[copies, :, :2]), self.part.outer_radius)
            * self.scale[copies, None]
        )
        low, high = (
            np.clip(np.rint(self.centre[copies, :2] + side * reach), 0, shape[::-1]) for side in (-1, 1)
        )
        for copy, row in whole_numbers(low[:, 1], high[:, 1]):
            for span, column in whole_numbers(low[copy, 0], high[copy, 0]):
                yield copies[copy[span]], column, row[span]


def copies_of(frame: Frame, rows: Indices) -> list[Copies]:
    """The parts of those of the rows that are not spheres."""
    shape, copies = frame.shape[rows], []
    for number in np.unique(shape[shape > 0]):
        body = np.flatnonzero(shape == number)
        turn, scale = matrices(frame.orientation[rows[body]]), frame.radius[rows[body]]
        for part in frame.shape_table.parts[number]:
            centre = frame.position[rows[body]] + apply(turn, part.centre) * scale[:, None]
            copies.append(
                Copies(part, body, centre, (turn @ matrices(part.orientation)).swapaxes(1, 2), scale)
            )
    return copies


def _last_exit(part: Part, start: Floats, direction: Floats) -> Floats:
    """How far along each line, given as (3, n), it leaves the part; -inf for a miss."""
    enters, leaves = crossing(part, start, direction)
    return np.where(enters < leaves, leaves, -np.inf)


def _outward(part: Part, point: Floats) -> Floats:
    size = part.size[:, None]
    if part.polytope is not None:
        planes = part.polytope.planes
        height, normal = np.full(point.shape[1], -np.inf), np.zeros_like(point)
        for plane in planes:
            above = plane[:3] @ point - plane[3]
            normal[:, above > height], height = plane[:3, None], np.maximum(height, above)
        return normal
    if part.kind in (Kind.SPHERE, Kind.ELLIPSOID):
        return point / size**2
    if part.kind == Kind.CAPSULE:
        return np.array([point[0], point[1], point[2] - np.clip(point[2], -size[2], size[2])])
    on_cap = np.abs(point[2]) - size[2] > np.hypot(point[0], point[1]) - size[0]
    return np.where([on_cap, on_cap, ~on_cap], 0.0, point)
