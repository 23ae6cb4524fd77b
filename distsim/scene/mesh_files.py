"""Triangles from STL and OBJ files, recognised by their content.

Mesh libraries will not do for the text formats. trimesh, for one, passes over damaged facets, covers the
notch of a concave face, and counts negative indices from the file's last vertex rather than the latest one.
"""

import codecs
import hashlib
import os
from array import array
from pathlib import Path
from tokenize import TokenError
from typing import Any

import numpy as np
from numpy.typing import NDArray

from distsim.errors import InputError
from distsim.scene.tables import to_number
from distsim.scene.tessellation import Triangles, area_normals
from distsim.scene.text_file import LONGEST_LINE, TextFile, first_bytes
from distsim.scene.units import LARGEST, shown, unit_factor
from distsim.scene.values import ZERO, Vector

LARGEST_FILE = 2**30
MOST_TRIANGLES = 2_000_000
MOST_CORNERS = 1000  # Of one face.

_STL_HEADER = 84  # Bytes.
_STL_FACET = np.dtype([("normal", "<f4", 3), ("corners", "<f4", (3, 3)), ("spare", "<u2")])
_ARCHIVES = (b"\x1f\x8b", b"PK\3\4")
_OTHER_BINARIES = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE, *_ARCHIVES)
_KEYWORD = r"(facet|vertex|endsolid)\b|(v|f|vn|vt|mtllib)\s"  # Of an ASCII STL, or of an OBJ.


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
        triangles = _read_obj(file)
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
    with np.errstate(invalid="ignore"):
        triangles = np.array(np.fromfile(file.name, _STL_FACET, offset=_STL_HEADER)["corners"], np.float64)
    if not (finite := (np.abs(triangles) <= LARGEST).all(axis=(1, 2))).all():
        place = f"{file.name}, triangle {finite.argmin() + 1}"
        raise InputError(f"{place}: is not finite. Export the mesh again.")
    return triangles


def _read_ascii_stl(file: TextFile) -> Triangles:
    values, corners, ended = array("d"), 0, False
    for number, line in enumerate(file.lines(), 1):
        words = line.lower().split() or [""]
        if words[0] == "vertex":
            values.extend(_vertex(words[1:], file, number))
            corners, ended = corners + 1, False
        elif words[0] in ("facet", "endloop", "endfacet", "endsolid") or words[:2] == ["end", "solid"]:
            if corners == 3:
                _check_count(file, len(values) // 9)
            elif corners or words[0] == "endloop":
                message = f"the facet above has {corners} vertices, not 3. Export the mesh again."
                raise file.error(message, number)
            corners, ended = 0, words[0] in ("endsolid", "end")
    if not ended:
        raise file.error('has no "endsolid" at its end, so it is cut short. Copy it again.')
    return np.reshape(values, (-1, 3, 3))


def _read_obj(file: TextFile) -> Triangles:
    values, corners, lines, begun = array("d"), array("q"), array("q"), ""
    for number, line in enumerate(file.lines(), 1):
        line, begun = begun + line.partition("#")[0].rstrip(), ""
        match line.lower().split():
            case _ if line.endswith("\\") and len(line) < LONGEST_LINE:  # The next line continues it.
                begun = line[:-1] + " "
            case ["v", *words]:
                values.extend(_vertex(words[:3], file, number))  # A weight or a colour may follow.
                if len(values) > 9 * MOST_TRIANGLES:
                    raise file.error(f"has over {3 * MOST_TRIANGLES:,} vertices, the limit. Export fewer.")
            case ["f", *words]:
                face = _face(words, len(values) // 3, file, number)
                for corner in range(2, len(face)):
                    corners.extend((face[0], face[corner - 1], face[corner]))
                    lines.append(number)
                _check_count(file, len(lines))
            case ["surf", *_]:
                raise file.error("a free-form surface. Export it as polygons.", number)
    points, index = np.reshape(values, (-1, 3)), np.reshape(corners, (-1, 3))
    if (beyond := (index >= len(points)).any(axis=1)).any():
        row = int(beyond.argmax())
        message = f"the face uses vertex {index[row].max() + 1}, but the file has {len(points):,}."
        raise file.error(f"{message} Copy or export the mesh again.", lines[row])
    return _without_folds(points[index], np.array(lines))


def _vertex(words: list[str], file: TextFile, line: int) -> Vector:
    try:
        x, y, z = map(float, words)
    except ValueError:
        numbers: list[Any] = [to_number(word) for word in words]
        x, y, z = numbers if len(words) == 3 and None not in numbers else [np.nan] * 3
    if not abs(x) + abs(y) + abs(z) <= LARGEST:
        message = f"a vertex is three finite numbers, not {shown(' '.join(words))}."
        raise file.error(f"{message} Correct it, or export the mesh again.", line)
    return x, y, z


def _face(words: list[str], vertices: int, file: TextFile, line: int) -> list[int]:
    """Indices from 0. Negative ones in the file count back from the latest vertex."""
    try:
        given = [int(word.partition("/")[0]) for word in words]
    except ValueError:
        given = []
    if not 3 <= len(given) <= MOST_CORNERS or 0 in given or min(given) < -vertices or max(given) > 2**31:
        message = f"a face is 3 to {MOST_CORNERS:,} numbers of vertices, counted from 1 or back from -1, not"
        raise file.error(f"{message} {shown(' '.join(words))}. Correct it, or export the mesh again.", line)
    return [index - 1 if index > 0 else vertices + index for index in given]


def _check_count(file: TextFile, count: int) -> None:
    if count > MOST_TRIANGLES:
        raise file.error(f"has over {MOST_TRIANGLES:,} triangles, the limit. Export it coarser.")


def _without_folds(fans: Triangles, faces: NDArray[np.int64]) -> Triangles:
    """A fan of triangles folds over itself where its face is concave, and would cover the notch."""
    _, starts, face, sizes = np.unique(faces, return_index=True, return_inverse=True, return_counts=True)
    normals = area_normals(fans)
    face_normals = np.add.reduceat(normals, starts)
    for folded in np.unique(face[(normals * face_normals[face]).sum(axis=1) < 0]):
        fan = fans[starts[folded] : starts[folded] + sizes[folded]]
        fan[:] = _clip_ears(np.vstack([fan[0, :2], fan[:, 2]]), face_normals[folded])
    return fans


def _clip_ears(points: NDArray[np.float64], normal: NDArray[np.float64]) -> Triangles:
    """Cuts off one corner at a time, each holding no other corner. `normal` follows the winding."""
    axis = int(np.abs(normal).argmax())
    x, y = points[:, (axis + 1) % 3], points[:, (axis + 2) % 3] * np.sign(normal[axis])

    def left_of(start: int, end: int) -> NDArray[np.float64]:
        return np.asarray((x[end] - x[start]) * (y - y[start]) - (y[end] - y[start]) * (x - x[start]))

    ring = list(range(len(points)))
    remaining = np.ones(len(points), bool)
    cut, refused = [], 0
    while len(ring) > 2:
        a, b, c = ring[:3]
        first, second, third = left_of(a, b), left_of(b, c), left_of(c, a)
        inside = remaining & (first > 0) & (second > 0) & (third >= 0)
        # A polygon that crosses itself may have no such corner: then any will do.
        if (first[c] >= 0 and not inside.any()) or refused >= len(ring):
            cut.append((a, b, c))
            remaining[ring.pop(1)] = False
            refused = 0 if refused < len(ring) else refused
        else:
            refused += 1
        ring.append(ring.pop(0))
    return points.take(cut, axis=0)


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
