"""The ranks of a run, and the collectives on host arrays that the engine needs. One rank needs no MPI."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from distsim.errors import DistsimError

if TYPE_CHECKING:
    from mpi4py import MPI

T = TypeVar("T")


class World:
    """A communicator, or a lone rank when `comm` is None. Every method is collective."""

    def __init__(self, comm: MPI.Intracomm | None = None) -> None:
        self.rank = 0 if comm is None else comm.rank
        self.size = 1 if comm is None else comm.size
        self.comm = comm if self.size > 1 else None

    def maximum(self, values: NDArray[Any]) -> NDArray[Any]:
        return self._reduce(values, "MAX")

    def largest(self, values: NDArray[Any], initial: float = -np.inf) -> float:
        """Of all ranks' values, however many each has."""
        return float(self.maximum(np.array([values.max(initial=initial)]))[0])

    def total(self, values: NDArray[np.int64]) -> NDArray[np.int64]:
        """Integers only: a sum of floats would depend on the rank count."""
        return self._reduce(values, "SUM")

    def any(self, flag: bool) -> bool:
        """Whether any rank's flag is set."""
        return flag if self.comm is None else bool(self._reduce(np.array([flag], np.int32), "MAX")[0])

    def stack(self, values: NDArray[Any]) -> NDArray[Any]:
        """Every rank's small array, all of one shape, as rows in rank order."""
        if self.comm is None:
            return values[None]
        rows = np.empty((self.size, *values.shape), values.dtype)
        self.comm.Allgather(values, rows)
        return rows

    def gather(self, value: T) -> list[T]:
        """Every rank's small Python value, on every rank."""
        return [value] if self.comm is None else self.comm.allgather(value)

    def together(self, action: Callable[[], T]) -> T:
        """Run `action` on each rank; if any raises a DistsimError, all raise the lowest rank's."""
        try:
            result = action()
        except DistsimError as error:
            raise next(failure for failure in self.gather(error) if failure) from None
        for failure in self.gather(None):
            if failure:
                raise failure
        return result

    def on_first(self, action: Callable[[], T]) -> T:
        """Run `action` on rank 0, and give every rank its small result or its DistsimError."""
        result: Any = self.together(action if self.rank == 0 else lambda: None)
        shared: T = result if self.comm is None else self.comm.bcast(result)
        return shared

    def route(self, columns: Mapping[str, NDArray[Any]], ranks: NDArray[Any]) -> dict[str, NDArray[Any]]:
        """Send row k of every column to `ranks[k]`. Returns the rows received, in order of sender."""
        if self.comm is None:
            return dict(columns)
        layout = np.dtype([(name, column.dtype, column.shape[1:]) for name, column in columns.items()])
        order = np.argsort(ranks, kind="stable")
        outgoing = np.empty(len(order), layout)
        for name, column in columns.items():
            outgoing[name] = column[order]
        sent = np.bincount(ranks, minlength=self.size)
        received = np.empty_like(sent)
        self.comm.Alltoall(sent, received)
        incoming = np.empty(received.sum(), layout)
        from mpi4py import MPI

        # Counting in rows rather than bytes keeps the counts within MPI's 32 bits.
        row = MPI.BYTE.Create_contiguous(layout.itemsize).Commit()
        self.comm.Alltoallv([outgoing.view(np.uint8), sent, row], [incoming.view(np.uint8), received, row])
        row.Free()
        return {name: np.ascontiguousarray(incoming[name]) for name in columns}

    def place_on_node(self) -> tuple[int, int]:
        """This rank's number among the ranks of its node, and how many they are."""
        if self.comm is None:
            return 0, 1
        from mpi4py import MPI

        node = self.comm.Split_type(MPI.COMM_TYPE_SHARED, key=self.rank)
        place = node.rank, node.size
        node.Free()
        return place

    def _reduce(self, values: NDArray[Any], operation: str) -> NDArray[Any]:
        if self.comm is None:
            return values
        from mpi4py import MPI

        result = np.array(values)
        self.comm.Allreduce(MPI.IN_PLACE, result, getattr(MPI, operation))
        return result
