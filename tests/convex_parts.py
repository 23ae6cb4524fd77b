"""Posed convex parts: through the narrow phase's kernels, and by NumPy for comparison."""

from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from distsim.backend.select import open_device
from distsim.shapes import parts
from distsim.shapes.solids import Solid
from distsim.shapes.table import ShapeTable

KERNELS = str(Path(__file__).parent / "narrow" / "manifolds.cpp")
_RING = np.linspace(0, 2 * np.pi, 12, endpoint=False)
SOLIDS = {
    name: Solid.of([part])
    for name, part in {
        "sphere": parts.sphere(0.5),
        "capsule": parts.capsule(0.3, 1.0),
        "box": parts.box((1.2, 0.8, 0.6)),
        "cylinder": parts.cylinder(0.4, 1.0),
        "ellipsoid": parts.ellipsoid((0.7, 0.5, 0.35)),
        "rock": parts.hull(np.random.default_rng(1).normal(0, 0.35, (14, 3))),
        "prism": parts.hull([(0.5 * np.cos(t), 0.5 * np.sin(t), z) for t in _RING for z in (-0.3, 0.3)]),
    }.items()
}
TABLE = ShapeTable(SOLIDS.values())
TABLE_ARRAYS = ("part_index", "part_geometry", "vertices", "planes", "face_range", "corners")


@dataclass(frozen=True)
class Posed:
    """Many copies of one shape. Directions and points are (copies, any number, 3)."""

    name: str
    position: np.ndarray
    turn: Rotation
    scale: float = 1.0

    @staticmethod
    def at(name, positions, rotation_vectors=(0, 0, 0), scale=1.0):
        positions, vectors = np.broadcast_arrays(np.atleast_2d(positions), np.atleast_2d(rotation_vectors))
        return Posed(name, positions.astype(float), Rotation.from_rotvec(vectors.astype(float)), scale)

    @staticmethod
    def random(name, count, rng, spread=0.0):
        turns = Rotation.from_quat(rng.normal(size=(count, 4)))
        return Posed(name, rng.normal(0, 1, (count, 3)) * spread, turns)

    @property
    def part(self):
        return SOLIDS[self.name].parts[0].scaled(self.scale)

    def moved(self, by):
        return replace(self, position=self.position + by)

    def height(self, directions):
        """How far it extends along unit vectors."""
        d, part = directions @ self.turn.as_matrix(), self.part
        size = np.asarray(part.size)
        if self.name in ("sphere", "capsule"):
            own = size[0] + (self.name == "capsule") * size[2] * abs(d[..., 2])
        elif self.name == "cylinder":
            own = size[0] * np.hypot(d[..., 0], d[..., 1]) + size[2] * abs(d[..., 2])
        elif self.name == "ellipsoid":
            own = np.linalg.norm(d * size, axis=-1)
        else:
            own = (d @ part.polytope.vertices.T).max(axis=-1)
        return own + (directions * self.position[:, None]).sum(axis=-1)

    def outside(self, points):
        """Zero on the surface, and near it about the signed distance."""
        p, part = (points - self.position[:, None]) @ self.turn.as_matrix(), self.part
        size, out = np.asarray(part.size), np.hypot(p[..., 0], p[..., 1])
        if self.name in ("sphere", "capsule"):
            return np.hypot(out, np.maximum(abs(p[..., 2]) - (self.name == "capsule") * size[2], 0)) - size[0]
        if self.name == "cylinder":
            return np.maximum(out - size[0], abs(p[..., 2]) - size[2])
        if self.name == "ellipsoid":
            return (np.linalg.norm(p / size, axis=-1) - 1) * size.min()
        return (p @ part.polytope.planes[:, :3].T - part.polytope.planes[:, 3]).max(axis=-1)

    def to_world(self, points):
        return points @ self.turn.as_matrix().transpose(0, 2, 1) + self.position[:, None]

    def rows(self):
        count, index = len(self.position), 1 + list(SOLIDS).index(self.name)
        scale = np.full(count, self.scale * SOLIDS[self.name].radius)
        poses = np.column_stack([self.position, np.roll(self.turn.as_quat(), 1, axis=1), scale])
        return np.full(count, index, np.int32), poses


@dataclass(frozen=True)
class Manifolds:
    """(copies, 4, 7): point, normal and gap; NaN in empty slots."""

    words: np.ndarray

    point = property(lambda self: self.words[..., :3])
    normal = property(lambda self: self.words[..., 3:6])
    gap = property(lambda self: self.words[..., 6])
    other_point = property(lambda self: self.point + self.normal * self.gap[..., None])
    count = property(lambda self: np.isfinite(self.gap).sum(axis=1))
    least = property(lambda self: np.nan_to_num(self.gap, nan=np.inf).min(axis=1))

    @property
    def deepest(self):
        slot = np.nan_to_num(self.gap, nan=np.inf).argmin(axis=1)
        return Manifolds(np.take_along_axis(self.words, slot[:, None, None], axis=1))


@cache
def cpu():
    return open_device("cpu", 1, 0, 1)


def launch(kernel, bodies, arguments, out, device=None):
    device = device or cpu()
    indices, poses = (np.stack(both, axis=1) for both in zip(*(body.rows() for body in bodies), strict=True))
    values = [*(getattr(TABLE, name) for name in TABLE_ARRAYS), indices, poses, *arguments, out]
    values = [device.upload(value) if isinstance(value, np.ndarray) else value for value in values]
    getattr(device.load(KERNELS, {}), kernel)(len(out), *values)
    return device.download(values[-1])


def collide(a, b, reach, device=None):
    return Manifolds(launch("pairs", [a, b], [reach], np.full((len(a.position), 4, 7), np.nan), device))


def may_touch(a, b, reach):
    return launch("near_pairs", [a, b], [reach], np.zeros(len(a.position), np.int32)).astype(bool)


def touch_walls(body, facets, reach, hiding=0, device=None):
    table = np.array([np.pad(np.hstack(facet), (0, 10))[:10] for facet in facets], float)
    out = np.full((len(body.position), 4, 7), np.nan)
    return Manifolds(launch("walls", [body], [reach, table, len(table), hiding], out, device))


def separation(a, b, directions):
    return -a.height(directions) - b.height(-directions)


def widest_separation(a, b, rng):
    """The signed distance is the largest separation along any direction. A search finds it from below."""
    count, rows = len(a.position), np.arange(len(a.position))
    best, spread = np.zeros((count, 3)), 1.0
    for tries in (1500, *[60] * 40):
        directions = best[:, None] + spread * rng.normal(size=(count, tries, 3))
        directions[:, 0] = best if best.any() else directions[:, 0]
        directions /= np.linalg.norm(directions, axis=-1, keepdims=True)
        gaps = separation(a, b, directions)
        best, spread = directions[rows, gaps.argmax(axis=1)], min(0.8 * spread, 0.15)
    return gaps.max(axis=1), best
