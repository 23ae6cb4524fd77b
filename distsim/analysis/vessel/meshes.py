"""Mesh walls as surfaces of the vessel.

A level cut through one connected piece of a mesh is a set of loops. The number that lie round most of the
bodies is its nesting: none for an insert, one for a thin vessel, two for a vessel drawn with its thickness.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from distsim.analysis.arrays import Floats, Indices, Mask, groups
from distsim.analysis.vessel.surfaces import FAR, along_x
from distsim.scene.geometry.triangles import connected, welded

_WELD = 1e-6  # of the mesh's size; STL files round their corners to about a tenth of this
_PAIRS_AT_ONCE = 1_000_000  # of a line and a segment


@dataclass(frozen=True, eq=False)
class Section:
    points: Floats  # (n, 2)
    segments: Indices  # (m, 2), rows of the points
    loop: Indices  # that each segment belongs to

    def crossings(self, origin: Floats, direction: Floats) -> tuple[Indices, Floats, Indices]:
        """Sorted along each line: the line, the distance, and how many loops lie round it from there on."""
        normal = np.array([-direction[:, 1], direction[:, 0]])
        offset, found = np.einsum("ij,ji->i", origin[:, :2], normal), []
        size = _PAIRS_AT_ONCE // len(self.segments) + 1
        for first in range(0, len(origin), size):
            # A point has one side for both of its segments, so no line slips between them.
            side = self.points @ normal[:, first : first + size]
            left = side > offset[first : first + size]
            crossed = left[self.segments[:, 0]] != left[self.segments[:, 1]]
            segment, line = np.divmod(np.flatnonzero(crossed), left.shape[1])
            start, end = self.segments[segment].T
            share = (offset[first + line] - side[start, line]) / (side[end, line] - side[start, line])
            point = self.points[start] + share[:, None] * (self.points[end] - self.points[start])
            found.append((first + line, self.loop[segment], point))
        line, loop, point = (np.concatenate(column) for column in zip(*found, strict=True))
        along = np.einsum("ij,ij->i", point - origin[line, :2], direction[line, :2])
        step = np.empty(len(line), np.intp)
        step[np.lexsort((along, loop, line))] = np.resize([1, -1], len(line))
        order = np.lexsort((along, line))
        return line[order], along[order], np.cumsum(step[order])

    def nesting(self, position: Floats) -> Indices:
        """How many loops lie round each point."""
        line, along, after = self.crossings(position, along_x(position))
        steps = np.diff(after, prepend=0) * (along < 0)
        return np.bincount(line, steps, len(position)).astype(np.intp)


@dataclass(eq=False)
class Shell:
    """A connected piece of a mesh. It bounds the vessel at the heights where its loops are closed."""

    name: str
    triangles: Floats  # (m, 3, 3)
    edges: Floats  # (n, 2, 3), the ends of each
    sides: Indices  # (m, 3), each triangle's edges
    min_radius: float  # m: a centre can rise or fall by this much without meeting a wall
    nesting: int = 0

    def __post_init__(self) -> None:
        self.heights = float(self.edges[..., 2].min()), float(self.edges[..., 2].max())
        self._tolerance = _WELD * (self.heights[1] - self.heights[0])
        # The range of height of each triangle, and of each edge that has a triangle on one side only.
        self._spans = np.sort(self.triangles[..., 2], axis=1)[:, ::2]
        self._rims = np.sort(self.edges[np.bincount(self.sides.ravel()) == 1, :, 2], axis=1)

    @cached_property
    def changes(self) -> tuple[Floats, Floats]:
        """The ranges of height over which the section changes, and the heights at which it may jump."""
        normal = np.cross(*np.diff(self.triangles, axis=1).transpose(1, 0, 2))
        sloping = self._spans[np.abs(normal[:, 2]) > _WELD * np.linalg.norm(normal, axis=1)]
        ranges = _union(np.concatenate([sloping, self._rims]))
        level = sloping[sloping[:, 1] - sloping[:, 0] <= self._tolerance, 0]
        return ranges, np.unique([*ranges.ravel(), *level, *self.heights])

    @property
    def unclosed(self) -> Floats:
        """The triangles at heights where a rim leaves the loops open."""
        gaps = _union(self._rims[self._rims[:, 1] - self._rims[:, 0] > self._tolerance])
        low, high = self._spans.T
        meets = np.searchsorted(gaps[:, 0], high) > np.searchsorted(gaps[:, 1], low, "right")
        return np.asarray(self.triangles[meets])

    def section(self, height: float) -> Section | None:
        """None beyond the ends, and where a loop is open."""
        sides = self.sides[(self._spans[:, 0] <= height) & (height < self._spans[:, 1])]
        above = self.edges[sides, :, 2] > height
        cut, segments, uses = np.unique(
            sides[above[..., 0] != above[..., 1]], return_inverse=True, return_counts=True
        )
        if not len(cut) or (uses != 2).any():
            return None
        start, end = self.edges[cut].transpose(1, 0, 2)
        points = start + (height - start[:, 2:]) / (end - start)[:, 2:] * (end - start)
        segments = segments.reshape(-1, 2)
        loops = connected(segments[:, 0], segments[:, 1], len(cut))
        return Section(points[:, :2], segments, loops[segments[:, 0]])

    def with_bed_side(self, sample: Floats, majority: float) -> Shell | None:
        """With `nesting` set to that of most bodies, or None if they differ. A closed, empty one is solid."""
        nesting = self._nestings(sample)
        counts = np.bincount(nesting[nesting >= 0], minlength=1)
        if not counts.any():
            return None if len(self._rims) else self
        return replace(self, nesting=int(counts.argmax())) if counts.max() > majority * counts.sum() else None

    def contains(self, position: Floats) -> Mask:
        nesting = self._nestings(position)
        return np.where(nesting < 0, self._is_open_at(position[:, 2]), nesting == self.nesting)

    def intervals(self, origin: Floats, direction: Floats) -> Floats:
        """(k, 2, lines): where each level line enters and leaves, first the outer wall and then each hole."""
        found = np.zeros((1, 2, len(origin)))
        for height, rows in groups(origin[:, 2]):
            section = self.section(height)
            if self._is_open_at(np.array(height)) and (section is None or not self.nesting):
                found[0, 0, rows], found[0, 1, rows] = -FAR, FAR
            if section is None:
                continue
            line, along, after = section.crossings(origin[rows], direction[rows])
            on_boundary = (after == self.nesting) | (np.roll(after, 1) == self.nesting)
            line, along = line[on_boundary], along[on_boundary]
            first, last = (np.searchsorted(line, line, side) for side in ("left", "right"))
            place = np.arange(len(line)) - first + 2
            if self.nesting:  # The first and last crossings are the outer wall's.
                place = np.where(place == 2, 0, np.where(place == last - first + 1, 1, place - 1))
            found = np.pad(found, [(0, max(0, place.max(initial=0) // 2 + 1 - len(found))), (0, 0), (0, 0)])
            found[place // 2, place % 2, rows[line]] = along
        return found

    def _nestings(self, position: Floats) -> Indices:
        """-1 where the shell has no section."""
        nesting, (low, high) = np.full(len(position), -1), self.heights
        beside = np.flatnonzero((low < position[:, 2]) & (position[:, 2] < high))
        step = (high - low) / np.ceil((high - low) / self.min_radius)
        for layer, rows in groups((position[beside, 2] - low) // step):
            if section := self.section(low + (layer + 0.5) * step):
                nesting[beside[rows]] = section.nesting(position[beside[rows]])
        return nesting

    def _is_open_at(self, height: Floats) -> Mask:
        floor, lid = self._closed_ends
        return ~((height <= self.heights[0]) & floor | (height >= self.heights[1]) & lid)

    @cached_property
    def _closed_ends(self) -> list[bool]:
        """A thin vessel is closed where it has no rim, and a thick one where its cavity stops short."""
        closed = []
        for end, inward in zip(self.heights, (self._tolerance, -self._tolerance), strict=True):
            section = self.section(end + inward)
            has_rim = (np.abs(self._rims - end) <= self._tolerance).any()
            has_cavity = self.nesting > 1 and section and section.loop.max() + 1 >= self.nesting
            closed.append(bool(self.nesting and not has_rim and not has_cavity))
        return closed


def shells_of(name: str, triangles: Floats, min_radius: float) -> Iterator[Shell]:
    """The pieces of a mesh that are not level. An edge with three triangles or more separates them."""
    points, corners = welded(triangles, _WELD)
    corners = corners[(corners != np.roll(corners, 1, axis=1)).all(axis=1)]
    ends = np.sort(corners[:, [[0, 1], [1, 2], [2, 0]]], axis=2)
    keys, sides, uses = np.unique((ends @ [len(points), 1]).ravel(), return_inverse=True, return_counts=True)
    edges = points[np.column_stack(np.divmod(keys, len(points)))]
    order = np.argsort(sides, kind="stable")
    neighbours = order[uses[sides[order]] == 2] // 3  # Two triangles for each edge that joins two.
    for _, rows in groups(connected(neighbours[::2], neighbours[1::2], len(ends))):
        used, own = np.unique(sides.reshape(-1, 3)[rows].ravel(), return_inverse=True)
        if np.ptp(edges[used, :, 2]):
            yield Shell(name, points[corners[rows]], edges[used], own.reshape(-1, 3), min_radius)


def _union(ranges: Floats) -> Floats:
    """The union of some ranges, as disjoint ranges."""
    low, high = np.sort(ranges, axis=0).T
    apart = np.flatnonzero(low[1:] > high[:-1])
    return np.column_stack([np.append(low[:1], low[apart + 1]), np.append(high[apart], high[-1:])])
