"""Columns as HDF5's shuffled, deflated chunks. Each rank compresses its own; rank 0 only stores them."""

from __future__ import annotations

import zlib
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray

from distsim.ranks.world import World

Chunks = list[tuple[int, bytes]]  # Each with its first row.

_CHUNK_ROWS = 1 << 15  # Three doubles a row then fit in HDF5's default chunk cache.
_LEVEL = 1  # Higher levels gain little on floats.


def compress(rows: NDArray[Any], counts: Sequence[int], world: World) -> Chunks:
    """Collective: `counts` has every rank's number of rows. A chunk goes to the rank of its first row."""
    length, ends = _chunk_rows(sum(counts)), np.cumsum(counts)
    first = int(ends[world.rank]) - len(rows)
    head = min(-first % length, len(rows))
    owner = np.searchsorted(ends, first - first % length, side="right")
    tail = world.route({"rows": rows[:head]}, np.full(head, owner))["rows"]
    rows = np.concatenate([rows[head:], tail])
    return [(first + head + k, _deflate(rows[k : k + length], length)) for k in range(0, len(rows), length)]


def collect(chunks: Mapping[str, Chunks], world: World) -> Iterator[tuple[str, Chunks]]:
    """On rank 0, every rank's chunks, a column at a time. All ranks must run it to its end."""
    if world.rank == 0:
        yield from chunks.items()
    if world.comm is not None:
        for name in chunks:
            if world.rank:
                world.comm.ssend(chunks[name], dest=0)
            else:
                yield from ((name, world.comm.recv(source=rank)) for rank in range(1, world.size))


def create(file: h5py.File, name: str, like: NDArray[Any], rows: int) -> h5py.Dataset:
    shape = like.shape[1:]
    filters = {"shuffle": True, "compression": _LEVEL, "chunks": (_chunk_rows(rows), *shape)} if rows else {}
    return file.create_dataset(name, (rows, *shape), like.dtype, **filters)


def store(dataset: h5py.Dataset, chunks: Chunks) -> None:
    for row, data in chunks:
        dataset.id.write_direct_chunk((row, *[0] * (dataset.ndim - 1)), data)


def _chunk_rows(total: int) -> int:
    return min(max(total, 1), _CHUNK_ROWS)


def _deflate(rows: NDArray[Any], length: int) -> bytes:
    whole = np.zeros((length, *rows.shape[1:]), rows.dtype)  # The last chunk is stored at full size too.
    whole[: len(rows)] = rows
    return zlib.compress(whole.reshape(-1).view(np.uint8).reshape(-1, rows.itemsize).T.tobytes(), _LEVEL)
