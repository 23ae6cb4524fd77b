"""Points with arrays, in VTK's legacy and XML files. VTK itself reads them."""

from __future__ import annotations

import importlib.util
import io
import re
import subprocess
import sys
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from distsim.errors import InputError
from distsim.scene.particle_files.cells import to_label
from distsim.scene.particle_files.headings import column_names
from distsim.scene.particle_files.layout import CLOCKS, COLUMNS, WHITESPACE, Layout, Moment
from distsim.scene.units import LARGEST, shown

SIGNATURE = re.compile(r"\A\W*# *vtk datafile|<VTKFile\b", re.IGNORECASE)

_XML_READERS = {
    kind: f"vtkXML{kind}Reader" for kind in ("PolyData", "UnstructuredGrid", "PPolyData", "PUnstructuredGrid")
}
_LEGACY_READERS = {"POLYDATA": "vtkPolyDataReader", "UNSTRUCTURED_GRID": "vtkUnstructuredGridReader"}
_COMPLAINT = re.compile(r"(?:ERR|WARN)\| *(?:vtk\w+ \(\w+\): )?([^\n\x1b]*)")


def read(name: str, start: str) -> Moment:
    """`start` is the beginning of the file."""
    data = _contents(name, _reader_for(name, start))
    if data["is_mesh"]:
        raise InputError(
            f"{name}: holds a mesh of lines, faces or volumes, not particles. "
            "Give a file with one point for each sphere, saved before any glyph is applied."
        )
    centres = _widened(data["centres"])
    count, time = len(centres), float(data["time"])
    if not count and re.search(r"NumberOfPoints\s*=\s*[\"']\s*[1-9]", start):
        raise _damaged(name, "its points are missing")
    found: list[tuple[str, NDArray[Any]]] = []
    for index, title in enumerate(data["titles"].tolist()):
        values = _widened(data[f"arr_{index}"])
        if len(values) != count:
            raise _damaged(name, f"the array {shown(title)} does not have a value for each point")
        if values.ndim == 1:
            found.append((title, values))
        elif values.shape[1] == 3:
            found += [(f"{title}:{axis}", values[:, axis]) for axis in range(3)]
    arrays = dict(zip("xyz", centres.T, strict=True))
    stated: dict[str, str] = {}
    names = column_names(["x", "y", "z", *(title for title, _ in found)])[3:]
    others: dict[str, NDArray[Any]] = {}
    for (column, unit), (title, values) in zip(names, found, strict=True):
        usable = column in COLUMNS and column not in CLOCKS and (column == "type" or values.dtype.kind == "f")
        if usable and column not in arrays:
            arrays[column] = _labels(values, name) if column == "type" else values
            stated |= {column: unit} if unit else {}
        elif values.dtype.kind == "f":
            others[title] = values
    if not count:
        arrays["radius"] = np.empty(0)
    columns = {column: index for index, column in enumerate(arrays)}
    cells = [*arrays.values(), *others.values()]
    other_columns = {title: index for index, title in enumerate(others, len(arrays))}
    layout = partial(Layout, 0, WHITESPACE, ".", len(cells), columns, stated, last_line=count)
    layout = partial(layout, arrays=cells, other_columns=other_columns)
    return Moment(layout, time if abs(time) <= LARGEST else None)


def _reader_for(name: str, start: str) -> str:
    if found := re.search(r"<VTKFile\b[^>]*?\btype\s*=\s*[\"'](\w*)", start):
        reader = _XML_READERS.get(found[1])
    elif found := re.search(r"\n\s*dataset\s+(\w+)", start.partition("\n")[2], re.IGNORECASE):
        reader = _LEGACY_READERS.get(found[1].upper())
    else:
        raise _damaged(name, "it does not say what kind of data it holds")
    if reader is None:
        raise InputError(
            f"{name}: holds VTK data of the kind {shown(found[1])}, not particles. "
            "Give one .vtk, .vtu or .vtp file with a point for each sphere."
        )
    return reader


def _contents(name: str, reader: str) -> Any:
    if not importlib.util.find_spec("vtkmodules"):
        raise InputError(f"{name}: reading a VTK file needs VTK. Run: pip install vtk")
    script = Path(__file__).with_name("vtk_arrays.py")
    child = subprocess.run(
        [sys.executable, "-P", script, reader, name], stdin=subprocess.DEVNULL, capture_output=True
    )
    said = child.stderr.decode(errors="replace").strip()
    # After a complaint VTK still hands over arrays, with whatever was in their memory.
    if complaint := _COMPLAINT.search(said):
        raise _damaged(name, f"VTK says {shown(complaint[1].strip())}")
    if "ImportError" in said:
        raise InputError(f"{name}: VTK does not load. Install it again. It says: {said.splitlines()[-1]}")
    if child.returncode:
        raise _damaged(name, "VTK failed on it")
    return np.load(io.BytesIO(child.stdout))


def _damaged(name: str, reason: str) -> InputError:
    return InputError(f"{name}: cut short or damaged: {reason}. Copy or write the file again.")


def _widened(values: NDArray[Any]) -> NDArray[Any]:
    """Numbers as doubles. A single that stands for a short decimal, such as 0.01, becomes that decimal."""
    if values.dtype.kind == "U":
        return values
    with np.errstate(all="ignore"):
        wide = values.astype(np.float64)
        if values.dtype != np.float32:
            return wide
        scale = 10 ** (5 - np.floor(np.log10(np.abs(wide))))
        decimal = np.rint(wide * scale) / scale
        return np.where(decimal.astype(np.float32) == values, decimal, wide)


def _labels(values: NDArray[Any], name: str) -> NDArray[np.str_]:
    kinds, index = np.unique(values, return_inverse=True)
    try:
        labels = [to_label(kind, "type") if isinstance(kind, str) else f"{kind:.15g}" for kind in kinds]
    except ValueError as error:
        raise InputError(f"{name}: {error}") from None
    return np.array(labels, np.str_)[index]
