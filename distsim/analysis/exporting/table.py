"""Bodies as CSV."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from distsim.analysis.destinations import write_csv
from distsim.analysis.exporting.bed import Bed, rows, text_cells
from distsim.shapes.parts import Part

_COLUMNS = {"velocity": ("vx", "vy", "vz"), "angular_velocity": ("wx", "wy", "wz")}


def write_table(bed: Bed, path: Path) -> list[str]:
    frame = bed.frame
    has_shapes = bool(frame.scene and frame.scene.has_shapes)  # The same columns in every frame of a run.
    columns: dict[str, NDArray[Any]] = {
        "id": frame.id,
        **dict(zip(("x", "y", "z"), bed.position.T, strict=True)),
        "bounding_radius" if has_shapes else "radius": bed.radius,
        **dict(zip(("vx", "vy", "vz"), bed.velocity.T, strict=True)),
        **dict(zip(("wx", "wy", "wz"), frame.angular_velocity.T, strict=True)),
        **dict(zip(("qw", "qx", "qy", "qz"), frame.orientation.T, strict=True)),
    }
    if has_shapes:
        columns |= _shape_columns(bed)
    if frame.scene:
        columns |= {"mass": frame.mass, "material": text_cells(frame.material)}
    if frame.scene or (frame.type != "").any():
        columns["type"] = text_cells(frame.type)
    if frame.scene or frame.passes.any():
        columns["pass"] = frame.passes
    columns |= frame.fields
    if bed.queued is not None:
        columns["queued"] = bed.queued.astype(int)
    if bed.metres != 1:
        columns["length_unit"] = np.broadcast_to(bed.unit, len(frame))
    left_out = {column for field in frame.missing for column in _COLUMNS.get(field, (field,))}
    known = {name: cells for name, cells in columns.items() if name not in left_out}
    write_csv(path, list(known), rows(list(known.values())))
    return []


def _shape_columns(bed: Bed) -> dict[str, NDArray[Any]]:
    table, shape = bed.frame.shape_table, bed.frame.shape
    size = (table.bounds[:, 1] - table.bounds[:, 0])[shape] * bed.radius[:, None]
    return {
        "shape": shape,
        "kind": np.array([_kind(parts) for parts in table.parts], np.str_)[shape],
        **dict(zip(("size_x", "size_y", "size_z"), size.T, strict=True)),
        "volume": bed.frame.volume / bed.metres**3,
    }


def _kind(parts: tuple[Part, ...]) -> str:
    return parts[0].kind.name.lower() if len(parts) == 1 and parts[0].orientation[0] == 1 else "compound"
