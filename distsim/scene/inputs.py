"""The files that a scene reads, and the copies of its meshes that keep a run folder whole without them."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import numpy as np

from distsim.errors import InputError
from distsim.scene.mesh_files import read_copy
from distsim.scene.model import Scene
from distsim.scene.particle_files.snapshots import find_snapshots
from distsim.scene.section import Section
from distsim.scene.sizes import SieveCurve
from distsim.scene.walls import MeshWall


def input_files(scene: Scene) -> Iterator[tuple[str, Path]]:
    """Each that exists, with the key that names it. A run folder stands for its last snapshot."""
    for key, path in (("the scene file", scene._source.file), *_paths("", scene)):
        with suppress(InputError, OSError):  # Whatever reads the file reports it.
            if path and path.exists():
                yield key, find_snapshots(str(path))[-1] if path.is_dir() else path


def _paths(key: str, value: object) -> Iterator[tuple[str, Path | None]]:
    if isinstance(value, Path):
        yield key, value
    elif isinstance(value, SieveCurve):
        yield f"{key}.sieve", value._file
    elif isinstance(value, Section):
        for name in type(value).model_fields:
            yield from _paths(f"{key}.{name}" if key else name, getattr(value, name))
    elif isinstance(value, tuple) and value and isinstance(value[0], Section):
        for index, entry in enumerate(value):
            yield from _paths(f"{key}.{index}", entry)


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
