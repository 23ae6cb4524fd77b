"""Triangles from STL and OBJ files, recognised by their content."""

from __future__ import annotations

import codecs
import hashlib
import os
from pathlib import Path
from tokenize import TokenError

import numpy as np

from distsim.errors import InputError
from distsim.scene import mesh_text
from distsim.scene.tessellation import Triangles
from distsim.scene.text_file import TextFile, first_bytes
from distsim.scene.units import LARGEST
from distsim.scene.values import Vector

LARGEST_FILE = 2**30
MOST_TRIANGLES = 2_000_000

_STL_HEADER = 84
_ARCHIVES = (b"\x1f\x8b", b"PK\3\4")
_OTHER_BINARIES = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE, *_ARCHIVES)
_STL_FACET = np.dtype([("normal", "<f4", 3), ("corners", "<f4", (3, 3)), ("spare", "<u2")])


def read_mesh(path: str | os.PathLike[str], scale: float = 1.0, offset: Vector = (0, 0, 0)) -> Triangles:
    """The file's distinct triangles that have an area, scaled and then shifted."""
    name = os.fspath(path)
    start = first_bytes(name, 1024, LARGEST_FILE)
    if _is_binary_stl(Path(path), start):
        triangles = _read_binary_stl(name, start)
    else:
        unzip = " If it is a binary STL, unzip it." if start.startswith(_ARCHIVES) else ""
        text = TextFile(name, LARGEST_FILE, f"Export the surface as STL or OBJ.{unzip}")
        triangles = mesh_text.parse(text, MOST_TRIANGLES)
        _check_count(len(triangles), name)
    triangles = cleaned(triangles) * scale + offset
    if not len(triangles):
        raise InputError(f"{name}: holds no triangle with an area. Export the surface's faces as STL or OBJ.")
    return triangles


def _is_binary_stl(path: Path, start: bytes) -> bool:
    """Not by the word "solid", with which many binary files start too."""
    held, spare = divmod(path.stat().st_size - _STL_HEADER, _STL_FACET.itemsize)
    if not spare and held == int.from_bytes(start[80:_STL_HEADER], "little"):
        return True
    if held < 0 or b"\0" not in start[80:] or start.startswith(_OTHER_BINARIES):
        return False
    # Its count is wrong, so one other sign must do: a count of a likely size, whole facets, or its name.
    return start[83] == 0 or not spare or path.suffix.lower() == ".stl"


def _read_binary_stl(name: str, start: bytes) -> Triangles:
    count = int.from_bytes(start[80:_STL_HEADER], "little")
    held = (Path(name).stat().st_size - _STL_HEADER) // _STL_FACET.itemsize
    if held != count:
        raise InputError(
            f"{name}: as a binary STL, it says it has {count:,} triangles but holds {held:,}. "
            "Copy it again if it was cut short, or export the surface again, as ASCII STL or OBJ."
        )
    _check_count(count, name)
    corners = np.fromfile(name, _STL_FACET, count, offset=_STL_HEADER)["corners"]
    with np.errstate(invalid="ignore"):
        finite = (np.abs(corners) <= LARGEST).all(axis=(1, 2))
    if not finite.all():
        raise InputError(f"{name}, triangle {finite.argmin() + 1}: is not finite. Export the mesh again.")
    return np.array(corners, np.float64)


def _check_count(count: int, name: str) -> None:
    if count > MOST_TRIANGLES:
        raise InputError(f"{name}: has over {MOST_TRIANGLES:,} triangles, the limit. Export it coarser.")


def cleaned(triangles: Triangles) -> Triangles:
    """In the same order, without repeats and triangles of no area."""
    edges = triangles - np.roll(triangles, 1, axis=1)
    twice_area = np.linalg.norm(np.cross(edges[:, 0], edges[:, 1]), axis=1)
    triangles = triangles[twice_area > 1e-12 * (edges**2).sum(axis=2).max(axis=1, initial=0)] + 0.0
    # As bytes, corners sort in one pass. Adding zero above made -0.0 the same bytes as 0.0.
    corners = np.sort(np.ascontiguousarray(triangles).reshape(-1, 9).view("S24"), axis=1)
    _, firsts = np.unique(corners.view("S72"), return_index=True)
    return np.asarray(triangles[np.sort(firsts)])


def digest(triangles: Triangles) -> str:
    return hashlib.sha256(np.ascontiguousarray(triangles, "<f8").tobytes()).hexdigest()


def read_copy(path: Path, expected: str) -> Triangles | None:
    """The triangles in a NumPy file, or None unless it is whole and has that digest."""
    try:
        mapped = np.lib.format.open_memmap(path, "r")  # A damaged header then allocates nothing.
    except (OSError, ValueError, SyntaxError, TokenError):
        return None
    fits = mapped.dtype == np.float64 and mapped.shape[1:] == (3, 3)
    return np.array(mapped) if fits and digest(mapped) == expected else None
