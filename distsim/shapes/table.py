"""All the shapes of a scene, as flat arrays.

Each has its centre of mass at the origin and a bounding radius of 1, so that a body's `radius` is its scale.
Shape 0 is the sphere. Indices are absolute, and no array is empty.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from distsim.shapes.parts import Part, sphere
from distsim.shapes.rotations import Floats
from distsim.shapes.solids import Solid

Ints = NDArray[np.int32]


@dataclass(frozen=True, eq=False)
class ShapeTable:
    parts: tuple[tuple[Part, ...], ...]  # Of each shape.
    part_range: Ints  # (shapes, 2): first part, count
    volume: Floats  # (shapes,): times radius³
    inertia: Floats  # (shapes, 3, 3), along the body's axes: times mass × radius²
    inverse_inertia: Floats
    bounds: Floats  # (shapes, 2, 3): low and high corners along the body's axes
    inner_radius: Floats  # (shapes,): of a ball inside the thinnest part
    part_index: Ints  # (parts, 8): kind; first and count of vertices, of faces and of edges; 0
    part_geometry: Floats  # (parts, 12): centre, outer radius, orientation, size, inner radius
    vertices: Floats  # (vertices, 3), in the part's frame
    planes: Floats  # (faces, 4), in the part's frame: outward normal, offset
    face_range: Ints  # (faces, 2): first corner, count
    corners: Ints  # Vertices, anticlockwise from outside.
    edges: Ints  # (edges, 4): vertices a and b, the face that runs from a to b, the other face

    @staticmethod
    def of(solids: Iterable[Solid]) -> ShapeTable:
        """The solids become shapes 1, 2 and so on."""
        every = [Solid.of([sphere(1)]), *solids]
        shapes = tuple(tuple(part.scaled(1 / solid.radius) for part in solid.parts) for solid in every)
        parts = [part for shape in shapes for part in shape]
        inertia = np.array([solid.inertia / solid.radius**2 for solid in every])
        boxes = [np.array([part.bounds() for part in shape]) for shape in shapes]
        index = _part_index(parts)
        return ShapeTable(
            shapes,
            _ranges([len(shape) for shape in shapes]),
            np.array([solid.volume / solid.radius**3 for solid in every]),
            inertia,
            _inverses(inertia),
            np.array([[box[:, 0].min(axis=0), box[:, 1].max(axis=0)] for box in boxes]),
            np.array([solid.thickness / solid.radius for solid in every]),
            index,
            np.array([[*p.centre, p.outer_radius, *p.orientation, *p.size, p.inner_radius] for p in parts]),
            *_polytopes(parts, index),
        )

    def __len__(self) -> int:
        return len(self.parts)


def _ranges(counts: Sequence[int]) -> Ints:
    return np.column_stack([np.cumsum(counts) - counts, counts]).astype(np.int32)


def _inverses(tensors: Floats) -> Floats:
    """By cofactors, which give the same bits on every machine."""
    cofactors = np.cross(np.roll(tensors, -1, axis=1), np.roll(tensors, -2, axis=1))
    return np.asarray(cofactors / (tensors[:, 0] * cofactors[:, 0]).sum(axis=1)[:, None, None] + 0.0)


def _part_index(parts: Sequence[Part]) -> Ints:
    polytopes = [part.polytope for part in parts]
    vertices = _ranges([len(each.vertices) if each else 0 for each in polytopes])
    faces = _ranges([len(each.faces) if each else 0 for each in polytopes])
    edges = _ranges([len(each.edges()) if each else 0 for each in polytopes])
    kinds = [part.kind for part in parts]
    return np.column_stack([kinds, vertices, faces, edges, np.zeros(len(parts))]).astype(np.int32)


def _polytopes(parts: Sequence[Part], index: Ints) -> tuple[Floats, Floats, Ints, Ints, Ints]:
    found = [(part.polytope, row[1], row[3]) for part, row in zip(parts, index, strict=True) if part.polytope]
    if not found:
        none = np.zeros((1, 4), np.int32)
        return np.zeros((1, 3)), np.zeros((1, 4)), none[:, :2].copy(), none[0, :1].copy(), none
    faces = [np.add(face, vertex) for each, vertex, _ in found for face in each.faces]
    edges = [np.add(each.edges(), (vertex, vertex, face, face)) for each, vertex, face in found]
    return (
        np.concatenate([each.vertices for each, _, _ in found]),
        np.concatenate([each.planes for each, _, _ in found]),
        _ranges([len(face) for face in faces]),
        np.concatenate(faces).astype(np.int32),
        np.concatenate(edges).astype(np.int32),
    )
