"""One HDF5 file from the rows of every rank, with no gathering.

Rank 0 lays out contiguous datasets without filling them. Each rank then puts its rows in place.
"""

from __future__ import annotations

import io
import posixpath
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import h5py
import numpy as np
from numpy.typing import NDArray

from distsim.errors import DistsimError
from distsim.fields import Columns
from distsim.files import compression
from distsim.files.disk import discard, synchronise, unfinished_path, writing
from distsim.ranks.world import World

if TYPE_CHECKING:
    from mpi4py import MPI

_Counts = Mapping[str, list[int]]  # Each column's rows on each rank.

_LARGEST_WRITE = 1 << 30  # MPI counts have 32 bits.
_VERSION = ("v108", "v108")  # HDF5's oldest that has checksums on its own structures.


def write_table(
    path: Path,
    world: World,
    columns: Columns,
    describe: Callable[[h5py.File], None],
    *,
    compressed: bool = False,
    durable: bool = False,
) -> None:
    """Write the file under another name, then rename it. Collective; a failure on any rank raises on all.

    `columns` maps each dataset's path to this rank's rows, which are stored in rank order. Every rank
    gives the same paths and types. Columns may differ in length, and may be empty.
    `describe` runs on rank 0 and adds the attributes and small datasets.
    A `durable` file is on the disk before it takes the place of an older one.
    """
    shares = world.gather({name: len(rows) for name, rows in columns.items()})
    counts = {name: [share[name] for share in shares] for name in columns}

    @writing(path)
    def rename() -> None:
        unfinished_path(path).replace(path)
        if durable:
            synchronise(path.parent)

    try:
        (_write_compressed if compressed else _write_contiguous)(path, world, columns, counts, describe)
        if durable:
            world.together(lambda: synchronise(unfinished_path(path)))
        world.on_first(rename)
    except DistsimError:
        if world.rank == 0:
            discard(unfinished_path(path))
        raise


def _write_contiguous(
    path: Path, world: World, columns: Columns, counts: _Counts, describe: Callable[[h5py.File], None]
) -> None:
    first_rows = {name: sum(counts[name][: world.rank]) for name in columns}
    unfinished = unfinished_path(path)

    def lay_out() -> dict[str, int]:
        with _created(path) as file:
            offsets = {name: _reserve(file, name, rows, sum(counts[name])) for name, rows in columns.items()}
            describe(file)
        return offsets

    @writing(path)
    def fill() -> None:
        pieces = _pieces(columns, first_rows, offsets)
        if world.comm is None or ":" in str(unfinished):  # MPI-IO may take "a:b" as file b on system a.
            _write_plainly(unfinished, pieces)
        elif h5py.get_config().mpi:
            _write_by_driver(unfinished, world.comm, columns, first_rows)
        else:
            _write_by_mpi(unfinished, world.comm, pieces)

    offsets = world.on_first(lay_out)
    world.together(fill)


def _write_compressed(
    path: Path, world: World, columns: Columns, counts: _Counts, describe: Callable[[h5py.File], None]
) -> None:
    own = {name: compression.compress(rows, counts[name], world) for name, rows in columns.items()}
    arrivals = compression.collect(own, world)

    def store() -> None:
        try:
            if world.rank == 0:
                with _created(path) as file:
                    for name, rows in columns.items():
                        compression.create(file, name, rows, sum(counts[name]))
                    describe(file)
                    for name, chunks in arrivals:
                        compression.store(file[name], chunks)
        finally:
            deque(arrivals, maxlen=0)  # The other ranks send, even if rank 0 has failed.

    world.together(store)


@contextmanager
def _created(path: Path) -> Iterator[h5py.File]:
    with writing(path):
        with _DeferringFile(unfinished_path(path), "w+") as raw, h5py.File(raw, "w", libver=_VERSION) as file:
            yield file
        if raw.failure:
            raise raw.failure


class _DeferringFile(io.FileIO):
    """Records a failed write in place of raising: HDF5 would print tracebacks, and fail to close the file."""

    failure: OSError | None = None

    def write(self, data: Any) -> int:
        left = view = memoryview(data)
        try:
            while left:
                left = left[super().write(left) :]
        except OSError as error:
            self.failure = error
        return len(view)

    def truncate(self, size: int | None = None) -> int:
        try:
            return super().truncate(size)
        except OSError as error:
            self.failure = error
            return 0


def _reserve(file: h5py.File, name: str, like: NDArray[Any], rows: int) -> int:
    """Create a dataset without writing to it, and return where its bytes start in the file."""
    creation = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
    creation.set_alloc_time(h5py.h5d.ALLOC_TIME_EARLY)
    creation.set_fill_time(h5py.h5d.FILL_TIME_NEVER)
    creation.set_obj_track_times(False)
    group, leaf = posixpath.split(name)
    dataset = h5py.h5d.create(
        file.require_group(group or "/").id,
        leaf.encode(),
        h5py.h5t.py_create(like.dtype, logical=True),
        h5py.h5s.create_simple((rows, *like.shape[1:])),
        dcpl=creation,
    )
    return dataset.get_offset() or 0  # An empty dataset has no place.


def _pieces(
    columns: Columns, first_rows: Mapping[str, int], offsets: Mapping[str, int]
) -> Iterator[tuple[int, memoryview]]:
    """This rank's bytes, in pieces, each with its position in the file."""
    for name, rows in columns.items():
        data = np.ascontiguousarray(rows).reshape(-1).view(np.uint8).data
        for done in range(0, len(data), _LARGEST_WRITE):
            start = offsets[name] + first_rows[name] * (len(data) // len(rows))
            yield start + done, data[done : done + _LARGEST_WRITE]


def _write_plainly(path: Path, pieces: Iterator[tuple[int, memoryview]]) -> None:
    with path.open("r+b") as file:
        for position, data in pieces:
            file.seek(position)
            file.write(data)


def _write_by_mpi(path: Path, comm: MPI.Intracomm, pieces: Iterator[tuple[int, memoryview]]) -> None:
    from mpi4py import MPI

    file = MPI.File.Open(comm, str(path), MPI.MODE_WRONLY)
    status = MPI.Status()
    try:
        # Independent writes: the pieces are long and disjoint, and a rank that fails holds up no other.
        for position, data in pieces:
            file.Write_at(position, data, status)
            if status.Get_count() != len(data):
                raise OSError("only part of the data was stored")
    finally:
        file.Close()


def _write_by_driver(
    path: Path, comm: MPI.Intracomm, columns: Columns, first_rows: Mapping[str, int]
) -> None:
    with h5py.File(path, "r+", driver="mpio", comm=comm) as file:
        datasets = {name: file[name] for name in columns}
        for name, rows in columns.items():
            if rows.size:
                datasets[name][first_rows[name] : first_rows[name] + len(rows)] = rows
