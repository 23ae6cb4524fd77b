"""The kinds of source, and the keys that may be set on a stored one."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal

import h5py

from distsim.errors import InputError
from distsim.examples import example_files
from distsim.scene import Scene
from distsim.scene.loading import apply_override
from distsim.scene.settings import Solver

_CHECKPOINT = "checkpoint.h5"
_HDF5_SUFFIXES = (".h5", ".hdf5", ".hdf", ".fclib")


def identify_source(source: Path) -> tuple[Literal["scene", "checkpoint", "fclib"], Path]:
    """By content. A file that cannot be read goes by its name to the reader that can say what is wrong."""
    if source.is_dir():
        if (source / _CHECKPOINT).is_file():
            return "checkpoint", source / _CHECKPOINT
        if str(source) in example_files():
            return "scene", source
        raise InputError(f"{source}: is a folder with no {_CHECKPOINT}. Give a run folder, or name one file.")
    if source.exists() and not source.is_file():
        raise InputError(f"{source}: is not an ordinary file. Save its content in one, and name that.")
    try:
        with h5py.File(source, "r", locking=False) as file:
            is_snapshot, is_checkpoint = "VTKHDF" in file, "kind" in file.attrs and "header" in file
    except (OSError, KeyError, ValueError, RuntimeError):
        if source.name == _CHECKPOINT:
            return "checkpoint", source
        is_hdf5 = any(suffix.lower() in _HDF5_SUFFIXES for suffix in source.suffixes)
        return "fclib" if is_hdf5 else "scene", source
    if is_snapshot:
        raise InputError(f"{source}: is a snapshot, which holds no impulses. Give its run folder and --time.")
    return "checkpoint" if is_checkpoint else "fclib", source


def override_solver(keys: dict[str, Any], overrides: Sequence[str], source: Path) -> None:
    """Changes a stored scene's `keys` in place. Other keys than the solver's would change its history."""
    for override in overrides:
        try:
            if apply_override(keys, override)[0] != "solver":
                raise InputError("only solver keys can be set on a stored problem. Give a scene instead.")
            solver_settings(keys["solver"])
        except InputError as error:
            raise InputError(f"{source}, --set {override}: {str(error).removeprefix('Scene: ')}") from None


def solver_settings(keys: Any) -> Solver:
    return Scene(time={"end": 0}, solver=keys).solver
