"""The files that a scene reads."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from distsim.errors import InputError
from distsim.scene.model import Scene
from distsim.scene.particle_files.snapshots import find_snapshots
from distsim.scene.section import Section
from distsim.scene.sizes import SieveCurve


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
