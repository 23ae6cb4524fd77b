"""A mesh as convex hulls, which collide in its place, with the mesh's own mass properties."""

from __future__ import annotations

import contextlib
import hashlib
import importlib.util
import json
import os
import subprocess
import sys
import tempfile
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from distsim.errors import InputError
from distsim.shapes import parts
from distsim.shapes.moments import Moments
from distsim.shapes.polytopes import NoSolid
from distsim.shapes.rotations import Floats, apply
from distsim.shapes.solids import Solid

_FORMAT_VERSION = 1
_CORNERS = 64  # At most, of each piece; a mesh that is one piece may have four times as many.
_CONVEX = 0.999  # The share of its hull that a convex mesh fills, allowing for rounding.
_SLIVER = 1e-3  # Of the mesh's size: thinner pieces are left out.
_WELD = 1e-9  # Of the mesh's size: nearer corners are one.


@dataclass(frozen=True)
class Decomposition:
    """Held as text, so that a stored scene gives back the same bits."""

    text: str

    @staticmethod
    def of(triangles: Floats, concavity: float) -> Decomposition:
        from scipy.spatial import ConvexHull

        vertices, faces = _weld_closed_surface(triangles)
        middle = (vertices.min(axis=0) + vertices.max(axis=0)) / 2
        vertices = vertices - middle
        moments = Moments.inside(vertices[faces])
        if moments.volume > _CONVEX * ConvexHull(vertices).volume:
            hulls = [hull_corners(vertices, 4 * _CORNERS)]
        else:
            least = _SLIVER * float(np.abs(vertices).max())
            pieces = _split(vertices, faces, concavity)
            hulls = [hull_corners(piece, _CORNERS) for piece in pieces if _thickness(piece) > least]
        if not hulls:
            raise NoSolid("it is too thin to split into convex pieces")
        record = {"format_version": _FORMAT_VERSION, "middle": middle, "hulls": hulls, **vars(moments)}
        return Decomposition(json.dumps(record, default=np.ndarray.tolist))

    @cached_property
    def digest(self) -> str:
        return hashlib.sha256(self.text.encode()).hexdigest()

    def solid(self) -> Solid:
        record = json.loads(self.text)
        moments = Moments(record["volume"], np.array(record["first"]), np.array(record["second"]))
        solid = Solid.of([parts.hull(points) for points in record["hulls"]], moments)
        return replace(solid, centre=solid.centre + record["middle"])


def _weld_closed_surface(triangles: Floats) -> tuple[Floats, NDArray[np.int64]]:
    """Vertices, and faces that run anticlockwise from outside. Raises NoSolid unless it encloses a volume."""
    corners = triangles.reshape(-1, 3)
    size = float(np.ptp(corners, axis=0).max())
    cells = np.rint((corners - corners[0]) / (_WELD * size)).astype(np.int64)
    _, firsts, faces = np.unique(cells, axis=0, return_index=True, return_inverse=True)
    vertices, faces = corners[firsts], faces.reshape(-1, 3)
    starts, ends = faces.ravel(), np.roll(faces, -1, axis=1).ravel()
    edge_keys = np.minimum(starts, ends) * len(vertices) + np.maximum(starts, ends)
    keys, edge = np.unique(edge_keys, return_inverse=True)
    if (unpaired := np.bincount(edge, starts != ends) % 2 == 1).any():
        x, y, z = vertices[keys[unpaired][0] // len(vertices)]
        raise NoSolid(f"the surface is open near ({x:g}, {y:g}, {z:g}) m, so it has no volume")
    if np.bincount(edge, np.sign(ends - starts)).any():
        raise NoSolid("some of its triangles face inwards and some outwards")
    volume = Moments.inside(vertices[faces]).volume
    if abs(volume) < _WELD * size**3:
        raise NoSolid("the surface is flat, so it has no volume")
    return vertices, faces if volume > 0 else faces[:, ::-1].copy()


def hull_corners(points: Floats, most: int) -> Floats:
    """The corners of the hull, or that many of them: each next one lies farthest outside those before."""
    from scipy.spatial import ConvexHull

    corners: NDArray[np.int64] = np.sort(ConvexHull(points).vertices)
    points = points[corners]
    if len(points) <= most:
        return points
    offsets, chosen = points - points[0], [0]
    for _ in range(3):
        chosen.append(int((offsets**2).sum(axis=1).argmax()))
        along = offsets[chosen[-1]]
        offsets = offsets - (offsets * along).sum(axis=1, keepdims=True) * along / (along**2).sum()
    heights, above = np.zeros(len(points)), np.zeros((len(points), 4))  # The face that each is highest above.
    stale = np.arange(len(points))
    while len(chosen) < most:
        planes = ConvexHull(points[chosen]).equations
        every = apply(planes[:, :3], points[stale]) + planes[:, 3]
        heights[stale], above[stale] = every.max(axis=1), planes[every.argmax(axis=1)]
        chosen.append(int(heights.argmax()))
        stale = np.flatnonzero(apply(above[:, :3], points[chosen[-1]]) + above[:, 3] > 0)
    return points[sorted(set(chosen))]


def _thickness(points: Floats) -> float:
    try:
        return parts.hull(points).inner_radius
    except NoSolid:
        return 0.0


def _split(vertices: Floats, faces: NDArray[np.int64], concavity: float) -> list[Floats]:
    """Kept in the cache: it takes seconds, and a resumed run must find the same pieces."""
    from distsim.backend.compiler import cache_folder

    task = json.dumps({"vertices": vertices.tolist(), "faces": faces.tolist(), "concavity": concavity})
    cached = cache_folder() / f"hulls{_FORMAT_VERSION}-{hashlib.sha256(task.encode()).hexdigest()[:32]}.json"
    with contextlib.suppress(OSError, ValueError):
        return [np.array(piece) for piece in json.loads(cached.read_text())]
    answer = _run_splitter(task)
    with contextlib.suppress(OSError):
        with tempfile.NamedTemporaryFile("w", dir=cached.parent, delete=False) as file:
            file.write(answer)
        Path(file.name).replace(cached)
    return [np.array(piece) for piece in json.loads(answer)]


def _run_splitter(task: str) -> str:
    if importlib.util.find_spec("coacd") is None:
        remedy = "Run: pip install 'distsim[mesh]'"
        raise InputError(f"the mesh is concave, and splitting it needs CoACD. {remedy}")
    with tempfile.TemporaryDirectory() as folder:
        answer = Path(folder) / "pieces.json"
        command = [sys.executable, "-P", str(Path(__file__).with_name("splitter.py")), str(answer)]
        environment = os.environ | {"OMP_NUM_THREADS": "1"}
        done = subprocess.run(command, input=task, text=True, capture_output=True, env=environment)
        if done.returncode or not answer.exists():
            reason = done.stderr.strip().rpartition("\n")[2] or f"exit status {done.returncode}"
            raise InputError(f"CoACD could not split the mesh ({reason}). Repair it, or use a compound.")
        return answer.read_text()
