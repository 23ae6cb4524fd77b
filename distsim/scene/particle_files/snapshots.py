"""Our own snapshots and run folders. Each share reads only its own rows."""

from __future__ import annotations

import re
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from distsim.errors import InputError
from distsim.scene.particle_files.rows import ParticleRows
from distsim.scene.text_file import first_bytes
from distsim.scene.units import LARGEST

if TYPE_CHECKING:
    import h5py

SOURCES = "Give a run folder, a snapshot or a particle file."

_SIGNATURE = b"\x89HDF\r\n\x1a\n"


def find_snapshots(name: str) -> list[Path]:
    """The finished snapshots at a path, in order; none if it is some other kind of file."""
    path = Path(name)
    if not path.is_dir():
        start = first_bytes(name, len(_SIGNATURE))
        # The name matters only for a snapshot cut off within its signature.
        cut_short = path.suffix == ".vtkhdf" and _SIGNATURE.startswith(start)
        return [path] if start == _SIGNATURE or cut_short else []
    folder = path / "snapshots" if (path / "snapshots").is_dir() else path
    finished = [file for file in folder.glob("*.vtkhdf") if re.fullmatch(r"[0-9]+", file.stem)]
    if not finished and (runs := run_folders_in(path)):
        raise InputError(f"{name}: holds no snapshots, but runs. Name one of them, such as {runs[0]}.")
    if not finished:
        raise InputError(f"{name}: holds no snapshots. {SOURCES}")
    return sorted(finished, key=lambda file: int(file.stem))


def run_folders_in(path: Path) -> list[Path]:
    """The runs of a sweep; none if the path is a run itself, or a file."""
    if any(path.glob("snapshots/")):
        return []
    return sorted(snapshots.parent for snapshots in path.glob("*/snapshots/"))


def read_snapshot_rows(path: Path, share: tuple[int, int]) -> ParticleRows:
    from distsim.scene.particle_files.snapshot_file import opened_snapshot  # h5py is slow to import.

    with opened_snapshot(path) as file:
        return _read_share(file, share)


def _read_share(file: h5py.File, share: tuple[int, int]) -> ParticleRows:
    from distsim.scene.particle_files.snapshot_file import read_column

    points, data = file["VTKHDF/Points"], file["VTKHDF/PointData"]
    total = len(points)
    first, stop = (total * part // share[1] for part in (share[0], share[0] + 1))

    def read(dataset: h5py.Dataset, kind: DTypeLike) -> NDArray[Any]:
        values = read_column(dataset, kind, slice(first, stop))
        if values.dtype.kind == "f" and not (np.abs(values) <= LARGEST).all():
            raise ValueError(f"{dataset.name} is not finite")
        if values.ndim == 1 and (values <= 0 if values.dtype.kind == "f" else values < 0).any():
            raise ValueError(f"{dataset.name} holds {values.min():g}")
        return values

    def motion(name: str) -> NDArray[np.float64]:
        return read(data[name], np.float64) if name in data else np.zeros((stop - first, 3))

    return ParticleRows(
        position=read(points, np.float64),
        radius=read(data["radius"], np.float64),
        velocity=motion("velocity"),
        angular_velocity=motion("angular_velocity"),
        id=read(data["id"], np.int64),
        first=first,
        total=total,
        type=_labels(file, read(data["type"], np.int32)) if "type" in data else None,
        passes=read(data["pass"], np.int32) if "pass" in data else None,
        from_snapshot=True,
        orientation=_unit(read(data["orientation"], np.float64)) if "shape" in data else None,
        shape=read(data["shape"], np.int32) if "shape" in data else None,
    )


def _unit(quaternions: NDArray[np.float64]) -> NDArray[np.float64]:
    """Single precision has rounded them."""
    length = np.sqrt((quaternions**2).sum(axis=1, keepdims=True))
    if (np.abs(length - 1) > 1e-3).any():
        raise ValueError("an orientation is not a unit quaternion")
    return np.where(np.abs(length - 1) > 1e-14, quaternions / length, quaternions)


def _labels(file: h5py.File, types: NDArray[np.int32]) -> NDArray[np.str_]:
    names = np.array(file["type_names"].asstr()[()], np.str_)
    if (types >= len(names)).any():
        raise ValueError(f"type {types.max()} has no name")
    return names[types]
