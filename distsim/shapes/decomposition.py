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
from distsim.shapes.rotations import Floats
from distsim.shapes.solids import Solid
from distsim.shapes.surfaces import hull_corners, weld_closed_surface

_FORMAT_VERSION = 1
_CORNERS = 64  # At most, of each piece; a mesh that is one piece may have four times as many.
_CONVEX = 0.999  # The share of its hull that a convex mesh fills, allowing for rounding.
_SLIVER = 1e-3  # Of the mesh's size: thinner pieces are left out.


@dataclass(frozen=True)
class Decomposition:
    """Held as text, so that a stored scene gives back the same bits."""

    text: str

    @staticmethod
    def of(triangles: Floats, concavity: float) -> Decomposition:
        from scipy.spatial import ConvexHull

        vertices, faces = weld_closed_surface(triangles)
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
        cached.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile("w", dir=cached.parent, delete=False) as file:
            file.write(answer)
        Path(file.name).replace(cached)
    return [np.array(piece) for piece in json.loads(answer)]


def _run_splitter(task: str) -> str:
    if importlib.util.find_spec("coacd") is None:
        raise InputError(
            "the mesh is concave, and splitting it needs CoACD. Run: pip install 'distsim[mesh]'"
        )
    with tempfile.TemporaryDirectory() as folder:
        answer = Path(folder) / "pieces.json"
        command = [sys.executable, "-P", str(Path(__file__).with_name("splitter.py")), str(answer)]
        environment = os.environ | {"OMP_NUM_THREADS": "1"}
        done = subprocess.run(command, input=task, text=True, capture_output=True, env=environment)
        if done.returncode or not answer.exists():
            reason = done.stderr.strip().rpartition("\n")[2] or f"exit status {done.returncode}"
            raise InputError(f"CoACD could not split the mesh ({reason}). Repair it, or use a compound.")
        return answer.read_text()
