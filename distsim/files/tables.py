"""One HDF5 file from the rows of every rank, with no gathering.

Rank 0 lays out contiguous datasets without filling them. Each rank then puts its rows in place.
With compression, each rank makes HDF5's shuffled, deflated chunks of its rows, and rank 0 only stores them.
"""

from __future__ import annotations

import io
import posixpath
import zlib
from bisect import bisect_right
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from itertools import accumulate
from pathlib import Path
from typing import TYPE_CHECKING, Any

import h5py
import numpy as np
from numpy.typing import NDArray

from distsim.errors import DistsimError
from distsim.fields import Columns
from distsim.files.disk import discard, synchronise, unfinished_path, writing
from distsim.ranks.world import World

if TYPE_CHECKING:
    from mpi4py import MPI

_Describe = Callable[[h5py.File], None]
_Chunks = list[tuple[int, bytes]]  # Each with its first row.
_Pieces = Iterator[tuple[int, memoryview]]  # This rank's bytes, each run with its position in the file.

_LARGEST_WRITE = 1 << 30  # MPI counts have 32 bits.
_VERSION = ("v108", "v108")  # HDF5's oldest that has checksums on its own structures.
_CHUNK_ROWS = 1 << 15  # Three doubles a row then fit in HDF5's default chunk cache.
_LEVEL = 1  # Higher levels gain little on floats.


def write_table(
    path: Path,
    world: World,
    columns: Columns,
    describe: _Describe,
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
    table = _Table(path, world, columns, describe)

    @writing(path)
    def rename() -> None:
        table.unfinished.replace(path)
        if durable:
            synchronise(path.parent)

    try:
        (table.write_compressed if compressed else table.write_contiguous)()
        if durable:
            world.together(lambda: synchronise(table.unfinished))
        world.on_first(rename)
    except DistsimError:
        if world.rank == 0:
            discard(table.unfinished)
        raise


class _Table:
    def __init__(self, path: Path, world: World, columns: Columns, describe: _Describe) -> None:
        self._path, self.unfinished = path, unfinished_path(path)
        self._world, self._columns, self._describe = world, columns, describe
        shares = world.gather({name: len(rows) for name, rows in columns.items()})
        # Of each column, every rank's first row, and then the total.
        self._starts = {name: [0, *accumulate(share[name] for share in shares)] for name in columns}

    def write_contiguous(self) -> None:
        offsets = self._world.on_first(self._lay_out)
        self._world.together(writing(self._path)(lambda: self._fill(offsets)))

    def write_compressed(self) -> None:
        arrivals = self._collect({name: self._compress(name) for name in self._columns})

        def store() -> None:
            try:
                if self._world.rank == 0:
                    self._store(arrivals)
            finally:
                deque(arrivals, maxlen=0)  # The other ranks send, even if rank 0 has failed.

        self._world.together(store)

    def _lay_out(self) -> dict[str, int]:
        with self._created() as file:
            columns = self._columns.items()
            offsets = {name: _reserve(file, name, rows, self._starts[name][-1]) for name, rows in columns}
            self._describe(file)
        return offsets

    def _fill(self, offsets: Mapping[str, int]) -> None:
        comm, columns = self._world.comm, self._columns
        first_rows = {name: starts[self._world.rank] for name, starts in self._starts.items()}
        if comm is None or ":" in str(self.unfinished):  # MPI-IO may take "a:b" as file b on system a.
            with self.unfinished.open("r+b") as file:
                for position, data in _pieces(columns, first_rows, offsets):
                    file.seek(position)
                    file.write(data)
        elif h5py.get_config().mpi:
            _write_by_driver(self.unfinished, comm, columns, first_rows)
        else:
            _write_by_mpi(self.unfinished, comm, _pieces(columns, first_rows, offsets))

    def _store(self, arrivals: Iterator[tuple[str, _Chunks]]) -> None:
        with self._created() as file:
            for name, like in self._columns.items():
                rows, shape = self._starts[name][-1], like.shape[1:]
                filters = {"shuffle": True, "compression": _LEVEL, "chunks": (_chunk_rows(rows), *shape)}
                file.create_dataset(name, (rows, *shape), like.dtype, **(filters if rows else {}))
            self._describe(file)
            for name, chunks in arrivals:
                dataset = file[name]
                for row, data in chunks:
                    dataset.id.write_direct_chunk((row, *[0] * (dataset.ndim - 1)), data)

    def _compress(self, name: str) -> _Chunks:
        """Collective. A chunk is made by the rank that has its first row."""
        rows, starts = self._columns[name], self._starts[name]
        length, first = _chunk_rows(starts[-1]), starts[self._world.rank]
        head = min(-first % length, len(rows))
        owner = bisect_right(starts, first - first % length) - 1
        tail = self._world.route({"rows": rows[:head]}, np.full(head, owner))["rows"]
        rows, first = np.concatenate([rows[head:], tail]), first + head
        return [(first + k, _deflate(rows[k : k + length], length)) for k in range(0, len(rows), length)]

    def _collect(self, chunks: Mapping[str, _Chunks]) -> Iterator[tuple[str, _Chunks]]:
        """On rank 0, every rank's chunks, a column at a time. All ranks must run it to its end."""
        world = self._world
        if world.rank == 0:
            yield from chunks.items()
        if world.comm is not None:
            for name in chunks:
                if world.rank:
                    world.comm.ssend(chunks[name], dest=0)
                else:
                    yield from ((name, world.comm.recv(source=rank)) for rank in range(1, world.size))

    @contextmanager
    def _created(self) -> Iterator[h5py.File]:
        with writing(self._path):
            with _DeferringFile(self.unfinished, "w+") as raw, h5py.File(raw, "w", libver=_VERSION) as file:
                yield file
            if raw.failure:
                raise raw.failure


def _chunk_rows(total: int) -> int:
    return min(max(total, 1), _CHUNK_ROWS)


def _deflate(rows: NDArray[Any], length: int) -> bytes:
    whole = np.zeros((length, *rows.shape[1:]), rows.dtype)  # The last chunk is stored at full size too.
    whole[: len(rows)] = rows
    return zlib.compress(whole.reshape(-1).view(np.uint8).reshape(-1, rows.itemsize).T.tobytes(), _LEVEL)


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


def _pieces(columns: Columns, first_rows: Mapping[str, int], offsets: Mapping[str, int]) -> _Pieces:
    for name, rows in columns.items():
        data = np.ascontiguousarray(rows).reshape(-1).view(np.uint8).data
        for done in range(0, len(data), _LARGEST_WRITE):
            start = offsets[name] + first_rows[name] * (len(data) // len(rows))
            yield start + done, data[done : done + _LARGEST_WRITE]


def _write_by_mpi(path: Path, comm: MPI.Intracomm, pieces: _Pieces) -> None:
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


def _write_by_driver(path: Path, comm: MPI.Intracomm, columns: Columns, first_rows: dict[str, int]) -> None:
    with h5py.File(path, "r+", driver="mpio", comm=comm) as file:
        datasets = {name: file[name] for name in columns}
        for name, rows in columns.items():
            if rows.size:
                datasets[name][first_rows[name] : first_rows[name] + len(rows)] = rows
