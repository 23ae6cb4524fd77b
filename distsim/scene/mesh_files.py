"""Triangles from STL and OBJ files, recognised by their content."""

from __future__ import annotations

import codecs
import hashlib
import io
import os
import re
from pathlib import Path
from tokenize import TokenError

import numpy as np

from distsim.errors import InputError
from distsim.scene.obj_file import read_obj
from distsim.scene.tessellation import Triangles
from distsim.scene.text_file import TextFile, first_bytes
from distsim.scene.units import LARGEST, shown, unit_factor
from distsim.scene.values import ZERO, Vector

LARGEST_FILE = 2**30
MOST_TRIANGLES = 2_000_000

_STL_HEADER = 84  # Bytes.
_STL_FACET = np.dtype([("normal", "<f4", 3), ("corners", "<f4", (3, 3)), ("spare", "<u2")])
_ARCHIVES = (b"\x1f\x8b", b"PK\3\4")
_OTHER_BINARIES = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE, *_ARCHIVES)
_KEYWORD = r"(facet|vertex|endsolid)\b|(v|f|vn|vt|mtllib)\s"  # Of an ASCII STL, or of an OBJ.

# trimesh skips or misreads what is damaged in an ASCII STL, and names no line. These patterns find it.
_STL_STATEMENT = re.compile(r"^[^\S\n]*(vertex\b.*|facet|end(?:loop|facet| *solid)|).*\n", re.MULTILINE)
_NUMBER = r"[ \t]++[-+]?+(?:[0-9]++\.?+[0-9]*+|\.[0-9]++)(?:e[-+]?[0-9]++)?+"
_BAD_VERTEX = re.compile(rf"vertex(?!(?:{_NUMBER}){{3}}[ \t]*\n)(.*)")
_BAD_FACET = re.compile(r"(\A|facet|loop|solid)\s*+(?!(vertex.*\s+){3}[ef])((vertex.*\s+)++|(?=endloop))")
_SPELLINGS = {",": ".", "−": "-", "–": "-", "\xa0": " "}


def read_mesh(path: str | os.PathLike[str], unit: str | None = None, offset: Vector = ZERO) -> Triangles:
    """The file's distinct triangles that have an area, in metres and then shifted."""
    start = first_bytes(os.fspath(path), 1024, LARGEST_FILE)
    unzip = " If it is a binary STL, unzip it." if start.startswith(_ARCHIVES) else ""
    file = TextFile(os.fspath(path), LARGEST_FILE, f"Export the surface as STL or OBJ.{unzip}")
    if _is_binary_stl(file, start):
        triangles = _read_binary_stl(file)
    elif (first := next(file.starting_with(_KEYWORD), None)) is None:
        raise file.error(f"holds no STL facets and no OBJ vertices. {file.remedy}")
    elif first[1].lower().startswith(("facet", "vertex", "endsolid")):
        triangles = _read_ascii_stl(file)
    else:
        triangles = read_obj(file, MOST_TRIANGLES)
    _check_count(file, len(triangles))
    if not (finite := (np.abs(triangles) <= LARGEST).all(axis=(1, 2))).all():
        raise InputError(
            f"{file.name}, triangle {finite.argmin() + 1}: is not finite. Export the mesh again."
        )
    triangles = _cleaned(triangles) * unit_factor(unit or "m") + offset
    if not len(triangles):
        raise file.error("holds no triangle with an area. Export the surface's faces as STL or OBJ.")
    return triangles


def _is_binary_stl(file: TextFile, start: bytes) -> bool:
    """Not by the word "solid", with which many binary files start too. Refuses one whose count is wrong."""
    stated = int.from_bytes(start[80:_STL_HEADER], "little")
    held, spare = divmod(Path(file.name).stat().st_size - _STL_HEADER, _STL_FACET.itemsize)
    if spare or held != stated:
        if held < 0 or b"\0" not in start[80:] or start.startswith(_OTHER_BINARIES):
            return False
        # One other sign must do: a count of a likely size, whole facets, or the name.
        if start[83] and spare and not file.name.lower().endswith(".stl"):
            return False
    if held != stated:
        raise file.error(
            f"as a binary STL, it says it has {stated:,} triangles but holds {held:,}. "
            "Copy it again if it was cut short, or export the surface again, as ASCII STL or OBJ."
        )
    _check_count(file, held)
    return True


def _read_binary_stl(file: TextFile) -> Triangles:
    """NumPy does this alone, which spares the half second that importing trimesh takes."""
    with np.errstate(invalid="ignore"):
        return np.array(np.fromfile(file.name, _STL_FACET, offset=_STL_HEADER)["corners"], np.float64)


def _read_ascii_stl(file: TextFile) -> Triangles:
    from trimesh.exchange.stl import load_stl_ascii

    # Every line stays, for the line numbers, but only vertices keep more than their keyword.
    pieces = (_STL_STATEMENT.findall(piece.lower()) for _, piece in file.pieces())
    text = "".join("\n".join([*statements, ""]) for statements in pieces)
    text = re.sub(r"d(?<=[\d.]d)", "e", text)  # Fortran's exponents.
    for spelling, plain in _SPELLINGS.items():
        text = text.replace(spelling, plain)
    if bad := _BAD_VERTEX.search(text):
        message = f"a vertex is three finite numbers, not {shown(bad[1].strip())}. Correct it, or export"
        raise file.error(f"{message} the mesh again.", text.count("\n", 0, bad.end()) + 1)
    if (bad := _BAD_FACET.search(text)) and bad.end() < len(text):
        message = f"the facet above has {bad[0].count('vertex')} vertices, not 3. Export the mesh again."
        raise file.error(message, text.count("\n", 0, bad.end()) + 1)
    if not text.rstrip().endswith("solid"):
        raise file.error('has no "endsolid" at its end, so it is cut short. Copy it again.')
    _check_count(file, text.count("vertex") // 3)
    mesh = load_stl_ascii(io.StringIO(f"solid\n{text.replace('solid', '')}endsolid"))
    return np.reshape(mesh.get("vertices", ()), (-1, 3, 3))


def _check_count(file: TextFile, count: int) -> None:
    if count > MOST_TRIANGLES:
        raise file.error(f"has over {MOST_TRIANGLES:,} triangles, the limit. Export it coarser.")


def _cleaned(triangles: Triangles) -> Triangles:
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
