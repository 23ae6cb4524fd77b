"""Finding the snapshots at a path, without the time that importing h5py takes."""

import re
from pathlib import Path

from distsim.errors import InputError
from distsim.scene.text_file import first_bytes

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


def last_snapshot(path: Path) -> Path | None:
    """A run folder's last, or the path itself if it is a snapshot."""
    snapshots = find_snapshots(str(path))
    return snapshots[-1] if snapshots else None


def run_folders_in(path: Path) -> list[Path]:
    """The runs of a sweep; none if the path is a run itself, or a file."""
    if any(path.glob("snapshots/")):
        return []
    return sorted(snapshots.parent for snapshots in path.glob("*/snapshots/"))
