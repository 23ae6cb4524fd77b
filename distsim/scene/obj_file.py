"""The triangles in an OBJ file.

trimesh's reader will not do: it covers the notch of a concave face, and it counts negative indices from the
file's last vertex rather than the latest one.
"""

from __future__ import annotations

from array import array
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from distsim.scene.tables import to_number
from distsim.scene.tessellation import Triangles
from distsim.scene.text_file import LONGEST_LINE, TextFile
from distsim.scene.units import LARGEST, shown

MOST_CORNERS = 1000  # Of one face.


def read_obj(text: TextFile, most: int) -> Triangles:
    """Stops soon after `most` triangles, for the caller to refuse."""
    values, corners, lines = array("d"), array("q"), array("q")
    for number, words in _statements(text):
        if words[0] == "v":
            values.extend(_vertex(words[1:4], text, number))  # A weight or a colour may follow.
        elif words[0] == "f":
            face = _face(words[1:], len(values) // 3, text, number)
            for corner in range(2, len(face)):
                corners.extend((face[0], face[corner - 1], face[corner]))
                lines.append(number)
        elif words[0] == "surf":
            raise text.error("a free-form surface. Export it as polygons.", number)
        if len(lines) > most:
            return np.broadcast_to(0.0, (len(lines), 3, 3))
        if len(values) > 9 * most:
            raise text.error(f"has over {3 * most:,} vertices, the limit. Export it coarser.")
    points, index = np.array(values).reshape(-1, 3), np.array(corners, np.int64).reshape(-1, 3)
    if (beyond := (index >= len(points)).any(axis=1)).any():
        row = int(beyond.argmax())
        message = f"the face uses vertex {index[row].max() + 1}, but the file has {len(points):,}."
        raise text.error(f"{message} Copy or export the mesh again.", lines[row])
    return _without_folds(points[index], np.array(lines))


def _statements(text: TextFile) -> Iterator[tuple[int, list[str]]]:
    """The words of each statement. A backslash at the end of a line continues it."""
    begun = ""
    for number, line in enumerate(text.lines(), 1):
        line = begun + line.partition("#")[0].rstrip()
        continued = line.endswith("\\") and len(line) < LONGEST_LINE
        begun = line[:-1] + " " if continued else ""
        if not continued and (words := line.lower().split()):
            yield number, words


def _vertex(words: list[str], text: TextFile, line: int) -> list[float]:
    try:
        point = list(map(float, words))
    except ValueError:
        point = [number for number in map(to_number, words) if number is not None]
    if len(point) != 3 or not sum(map(abs, point)) <= LARGEST:
        message = f"a vertex is three finite numbers, not {shown(' '.join(words))}."
        raise text.error(f"{message} Correct it, or export the mesh again.", line)
    return point


def _face(words: list[str], vertices: int, text: TextFile, line: int) -> list[int]:
    """Indices from 0. Negative ones in the file count back from the latest vertex."""
    try:
        given = [int(word.partition("/")[0]) for word in words]
    except ValueError:
        given = []
    if not 3 <= len(given) <= MOST_CORNERS or 0 in given or min(given) < -vertices or max(given) > 2**31:
        message = f"a face is 3 to {MOST_CORNERS:,} numbers of vertices, counted from 1 or back from -1, not"
        raise text.error(f"{message} {shown(' '.join(words))}. Correct it, or export the mesh again.", line)
    return [index - 1 if index > 0 else vertices + index for index in given]


def _without_folds(fans: Triangles, faces: NDArray[np.int64]) -> Triangles:
    """A fan of triangles folds over itself where its face is concave, and would cover the notch."""
    _, starts, face, sizes = np.unique(faces, return_index=True, return_inverse=True, return_counts=True)
    normals = np.cross(fans[:, 1] - fans[:, 0], fans[:, 2] - fans[:, 0])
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
