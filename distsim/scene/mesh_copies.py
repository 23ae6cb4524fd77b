"""The copies of meshes that keep a run folder whole when the originals move or change."""

from __future__ import annotations

import os
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from distsim.scene.mesh_files import read_copy
from distsim.scene.model import Scene
from distsim.scene.walls import MeshWall


def save_meshes(scene: Scene, folder: str | os.PathLike[str]) -> None:
    """Write `walls/<index>.npy` in a run folder for each mesh wall. For one rank to call."""
    for wall, path in _copies(scene, folder):
        if read_copy(path, wall.digest) is None:
            path.parent.mkdir(parents=True, exist_ok=True)
            partial = path.with_suffix(".partial")
            with partial.open("wb") as file:
                np.save(file, wall.triangles())
            partial.replace(path)


def attach_meshes(scene: Scene, folder: str | os.PathLike[str]) -> Scene:
    """Let a stored scene's walls, changed in place, take their triangles from a run folder when asked."""
    for wall, path in _copies(scene, folder):
        wall.use_copy(path)
    return scene


def _copies(scene: Scene, folder: str | os.PathLike[str]) -> Iterator[tuple[MeshWall, Path]]:
    for index, wall in enumerate(scene.walls):
        if isinstance(wall, MeshWall):
            yield wall, Path(folder).absolute() / "walls" / f"{index}.npy"
