"""The walls as VTK polygons, for ParaView."""

import base64
import json
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from distsim.analysis.arrays import Array
from distsim.analysis.destinations import replacing_text
from distsim.analysis.exporting.bed import Bed, Triple
from distsim.analysis.frame import Frame
from distsim.analysis.surfaces import Bounds, body_bounds, wall_bounds, wall_triangles
from distsim.errors import InputError
from distsim.files.disk import writing
from distsim.scene import Wall
from distsim.scene.geometry.walls import posed
from distsim.scene.tessellation import SEGMENTS


def write_walls(bed: Bed, path: Path) -> list[str]:
    count = _write_polygons(bed, path, _plane_bounds(bed.frame))
    return [f"It holds the {count} wall{'s' * (count != 1)} active at {bed.frame.time:g} s."]


def write_wall_series(frames: Sequence[Frame], path: Path, unit: str, origin: Triple) -> None:
    """A file for each frame in a folder beside `path`, which lists them."""
    last = Bed.of(frames[-1], unit, origin)
    bounds, folder, entries = _plane_bounds(last.frame), path.with_name(f"{path.stem}.frames"), []
    with writing(folder):
        folder.mkdir(exist_ok=True)
    for index, frame in enumerate(frames):
        _write_polygons(replace(last, frame=frame), folder / f"{index:06d}.vtp", bounds)
        entries.append({"name": f"{folder.name}/{index:06d}.vtp", "time": frame.time})
    with replacing_text(path) as file:
        json.dump({"file-series-version": "1.0", "files": entries}, file, indent=1)


def _plane_bounds(frame: Frame) -> Bounds:
    """An endless plane is cut off a little beyond the bodies and the other walls."""
    if not (frame.scene and frame.scene.walls):
        raise InputError("The source has no walls. Give a run that has some, or choose another format.")
    bodies = body_bounds(frame)
    bounds = Bounds.around(bodies, wall_bounds(frame, bodies)) or Bounds(-np.ones(3), np.ones(3))
    return bounds.padded(0.05)


def _write_polygons(bed: Bed, path: Path, bounds: Bounds) -> int:
    walls = bed.frame.scene.walls if bed.frame.scene else ()
    surfaces = wall_triangles(bed.frame, bounds)
    for number in surfaces:
        if walls[number].shape in ("cylinder", "cone", "disk"):
            surfaces[number] = posed(walls[number], bed.frame.time, _widened(walls[number]).triangles())
    corners = np.concatenate([np.zeros((0, 3, 3)), *surfaces.values()]).reshape(-1, 3)
    points, connectivity = np.unique(bed.place(corners), axis=0, return_inverse=True)
    index = np.repeat(list(surfaces), [len(triangles) for triangles in surfaces.values()])
    # VTK writes a string as the numbers of its bytes, so no name can be taken for markup.
    names = " ".join(str(byte) for wall in walls for byte in wall.name.encode() + b"\0")
    with replacing_text(path) as file:
        file.write(
            '<?xml version="1.0"?>\n'
            '<VTKFile type="PolyData" version="1.0" byte_order="LittleEndian" header_type="UInt64">\n'
            "<PolyData>\n<FieldData>\n"
            f'<Array type="String" Name="wall_names" NumberOfTuples="{len(walls)}" format="ascii">'
            f"{names}</Array>\n</FieldData>\n"
            f'<Piece NumberOfPoints="{len(points)}" NumberOfPolys="{len(index)}">\n'
            f"<Points>{_array('Points', points.astype('<f8'), 3)}</Points>\n"
            f"<CellData>{_array('wall', index.astype('<i8'))}</CellData>\n"
            f"<Polys>{_array('connectivity', connectivity.astype('<i8'))}\n"
            f"{_array('offsets', 3 * np.arange(1, len(index) + 1, dtype='<i8'))}</Polys>\n"
            "</Piece>\n</PolyData>\n</VTKFile>\n"
        )
    return len(surfaces)


def _widened(wall: Wall) -> Wall:
    """So that the polygon inside each of its circles has the true circle's area."""
    factor = np.sqrt(2 * np.pi / SEGMENTS / np.sin(2 * np.pi / SEGMENTS))
    radii = wall.model_dump(include={"radius", "inner_radius"})
    return wall.model_copy(update={key: np.multiply(value, factor).tolist() for key, value in radii.items()})


def _array(name: str, values: Array, components: int = 1) -> str:
    kind = "Float64" if values.dtype.kind == "f" else "Int64"
    encoded = base64.b64encode(values.nbytes.to_bytes(8, "little") + values.tobytes()).decode()
    attributes = f'type="{kind}" Name="{name}" NumberOfComponents="{components}" format="binary"'
    return f"<DataArray {attributes}>{encoded}</DataArray>"
