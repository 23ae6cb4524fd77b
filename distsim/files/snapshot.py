"""The bodies at one moment, as a VTKHDF file that also carries the scene."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import h5py
import numpy as np
from numpy.typing import NDArray

from distsim.fields import BodyTable, Columns
from distsim.files.tables import write_table
from distsim.ranks.world import World
from distsim.scene.particle_files.checksums import CHECKSUM, combined, word_sum

if TYPE_CHECKING:
    from distsim.scene import Scene
    from distsim.shapes.table import ShapeTable

FORMAT_VERSION = 1

_CONTACT_DATA = {"first": "<i8", "second": "<i8", "point": "real", "normal": "real", "force": "real"}
_VTK_VERTEX = 1


def write_snapshot(
    path: Path,
    world: World,
    bodies: BodyTable,
    scene: Scene,
    time: float,
    step: int,
    contacts: Columns | None = None,
    waiting: tuple[Mapping[str, BodyTable], int] | None = None,
) -> None:
    """Collective: `bodies` and `contacts` are this rank's shares. `waiting` is the same on every rank: the
    inlets' queues, and the id of the next new body."""
    output = scene.output
    real = "<f4" if output.precision == "single" else "<f8"
    counts = world.gather(len(bodies))
    first = sum(counts[: world.rank])
    numbers = np.arange(first, first + len(bodies) + 1, dtype="<i8")
    columns = {
        "VTKHDF/Points": np.asarray(bodies.position, real),
        # A vertex cell for each point: without cells, most of ParaView's views draw nothing.
        "VTKHDF/Connectivity": numbers[:-1],
        "VTKHDF/Offsets": numbers if world.rank == world.size - 1 else numbers[:-1],
        "VTKHDF/Types": np.full(len(bodies), _VTK_VERTEX, np.uint8),
    }
    for field in scene.snapshot_fields:
        if field.name != "position":
            dtype = real if field.dtype == "f8" else field.dtype
            columns[f"VTKHDF/PointData/{field.name}"] = np.asarray(bodies[field], dtype)
    if contacts is not None:
        for name, dtype in _CONTACT_DATA.items():
            columns[f"contacts/{name}"] = np.asarray(contacts[name], real if dtype == "real" else dtype)
    if waiting and waiting[0]:
        columns |= _queued_columns(waiting[0], scene, world)
    sums = world.gather({name: word_sum(rows) for name, rows in columns.items()})

    def describe(file: h5py.File) -> None:
        file.attrs.update(format_version=FORMAT_VERSION, time=float(time), step=int(step))
        if waiting and waiting[1]:  # A run that version 0.1.0 began counted its ids only if it had inlets.
            file.attrs["next_id"] = waiting[1]
        file["VTKHDF"].attrs.update(Version=(1, 0), Type=np.bytes_("UnstructuredGrid"))
        for name, rows in columns.items():
            _add_checksum(file, name, combined((share[name] for share in sums), rows.dtype))
        for name, values in _constants(scene, sum(counts)).items():
            file[name] = values
            _add_checksum(file, name, word_sum(values))

    write_table(path, world, columns, describe, compressed=output.compression)


def _constants(scene: Scene, bodies: int) -> Columns:
    """The datasets that rank 0 writes alone."""
    texts = {"scene": scene.to_json(), "material_names": scene.material_names, "type_names": scene.type_names}
    shapes = _shape_arrays(scene.shape_table) if scene.is_rigid else {}
    counts = ("NumberOfPoints", "NumberOfCells", "NumberOfConnectivityIds")
    return {
        **{name: _text(strings) for name, strings in texts.items()},
        **{f"shapes/{name}": values for name, values in shapes.items()},
        **{f"VTKHDF/{name}": np.array([bodies], "<i8") for name in counts},
    }


def _add_checksum(file: h5py.File, name: str, checksum: int) -> None:
    """h5py's `attrs` would nearly double the time of a small snapshot."""
    kind, scalar = h5py.h5t.STD_U64LE, h5py.h5s.create(h5py.h5s.SCALAR)
    attribute = h5py.h5a.create(file.id, CHECKSUM.encode(), kind, scalar, obj_name=name.encode())
    attribute.write(np.array(checksum, np.uint64))


def _queued_columns(queues: Mapping[str, BodyTable], scene: Scene, world: World) -> Columns:
    """Rank 0 writes them, in the order in which they will return."""
    numbers = {inlet.name: index for index, inlet in enumerate(scene.inlets)}
    table = BodyTable.join(list(queues.values()))
    columns = {field.name: table[field] for field in scene.writable_fields}
    columns["inlet"] = np.repeat(
        np.array([numbers.get(name, -1) for name in queues], np.int32),
        [len(queue) for queue in queues.values()],
    )
    rows = slice(0 if world.rank else None)
    return {f"queued/{name}": column[rows] for name, column in columns.items()}


def _text(strings: str | Sequence[str]) -> NDArray[np.bytes_]:
    """Of fixed length: HDF5 keeps other strings in a heap, where one wrong bit can hang a reader."""
    encoded = np.array(strings.encode() if isinstance(strings, str) else [s.encode() for s in strings], "S")
    return encoded.astype(h5py.string_dtype(length=encoded.itemsize))


def _shape_arrays(table: ShapeTable) -> Columns:
    """For other programs: distsim itself takes the shapes from the scene."""
    return {
        "volume": table.volume,
        "inertia": table.inertia,
        "part_range": table.part_range,
        "part_kind": table.part_index[:, 0],
        "part_centre": table.part_geometry[:, :3],
        "part_orientation": table.part_geometry[:, 4:8],
        "part_size": table.part_geometry[:, 8:11],
        "vertex_range": table.part_index[:, 1:3],
        "vertices": table.vertices,
    }


def snapshot_name(number: int) -> str:
    """Within a run folder."""
    return f"snapshots/{number:06d}.vtkhdf"
