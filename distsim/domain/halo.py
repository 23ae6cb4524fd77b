"""Ghosts: copies of the bodies at the lower face of the slab above."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, cast

import numpy as np

from distsim.backend.device import Array, Call, Mailbox
from distsim.bodies.model import Model

_DOWN, _UP = 1, 2  # Message tags.


@dataclass(frozen=True)
class GhostExchange:
    """The calls of one sweep, in their order. Other rows are swept while the ghosts travel."""

    pack: Call
    send_down: Callable[[], None]
    await_ghosts: Callable[[], None]
    return_up: Callable[[], None]
    await_face: Callable[[], None]
    unpack: Call


class Halo:
    def __init__(
        self, model: Model, face: Array, below: int | None, above: int | None, first_ghost: int, lowest: int
    ) -> None:
        self.lowest = 0 if below is None else lowest  # The face's layer.
        self._model, self._face, self._first_ghost = model, face, first_ghost
        self._comm = cast("Any", model.world.comm)
        self.ghosts, self.in_use = 0, False
        if below is None and above is None:
            return
        from mpi4py import MPI

        self._below, self._above = (MPI.PROC_NULL if rank is None else rank for rank in (below, above))
        count = np.zeros(1, np.int64)
        self._comm.Sendrecv(np.array([len(face)], np.int64), self._below, _DOWN, count, self._above, _DOWN)
        self.ghosts = int(count[0])
        # With no ghosts to exchange with a neighbour, a rank need not wait for it.
        self._below = self._below if len(face) else MPI.PROC_NULL
        self._above = self._above if self.ghosts else MPI.PROC_NULL
        self.in_use = bool(len(face) or self.ghosts)
        self._kernels = model.kernels("domain/halo.cpp")

    def share(self, records: Array) -> None:
        """Fill the ghosts' rows of an array from their owners."""
        if self.in_use:
            face = self._model.device.mailbox("shared face", records.take(self._face, axis=0))
            ghosts = self._model.device.mailbox("shared ghosts", self._ghost_rows(records))
            self._swap(face, self._below, ghosts, self._above, _DOWN)

    def add_back(self, sums: Array) -> None:
        """Add the ghosts' rows of an array of integers to their owners'."""
        if self.in_use:
            device = self._model.device
            returned = device.buffer("returned sums", (len(self._face), *sums.shape[1:]), sums.dtype)
            ghosts = device.mailbox("summed ghosts", self._ghost_rows(sums))
            self._swap(ghosts, self._above, device.mailbox("returned sums", returned), self._below, _UP)
            sums[self._face] += returned

    def exchange(self, name: str, records: Array) -> GhostExchange:
        device, stopwatch, comm = self._model.device, self._model.stopwatch, self._comm
        count, words = len(self._face), records.shape[1]
        message = device.buffer(f"{name} face", (count, words), records.dtype)
        face = device.mailbox(f"{name} face", message)
        ghosts = device.mailbox(f"{name} ghosts", self._ghost_rows(records))
        requests: list[Any] = []

        def send(outgoing: Mailbox, target: int, incoming: Mailbox, source: int, tag: int) -> None:
            requests[:] = comm.Irecv(incoming.buffer, source, tag), comm.Isend(outgoing.buffer, target, tag)

        def wait() -> None:
            with stopwatch("exchange"):
                requests[0].Waitall(requests)

        down, up = (
            (face, self._below, ghosts, self._above, _DOWN),
            (ghosts, self._above, face, self._below, _UP),
        )
        pack = self._kernels.pack.bind(count, self._face, records, words, message)
        unpack = self._kernels.unpack.bind(count, self._face, message, words, records)
        exchange = partial(GhostExchange, pack=pack, unpack=unpack)
        if device.queues:  # Other rows are launched first, and run while the host waits and sends.
            return exchange(
                send_down=partial(_announce, face, ghosts),
                await_ghosts=partial(self._swap, *down),
                return_up=partial(_announce, ghosts, face),
                await_face=partial(self._swap, *up),
            )
        # A CPU's mailboxes are the arrays themselves.
        return exchange(
            send_down=partial(send, *down), await_ghosts=wait, return_up=partial(send, *up), await_face=wait
        )

    def _ghost_rows(self, records: Array) -> Array:
        return records[self._first_ghost : self._first_ghost + self.ghosts]

    def _swap(self, outgoing: Mailbox, target: int, incoming: Mailbox, source: int, tag: int) -> None:
        with self._model.stopwatch("exchange"):
            # A wait for what goes out is also one for all that was queued before it.
            if outgoing.buffer.size:
                outgoing.before_send()
            else:
                incoming.before_receive()
            self._comm.Sendrecv(outgoing.buffer, target, tag, incoming.buffer, source, tag)
            incoming.after_receive()


def _announce(outgoing: Mailbox, incoming: Mailbox) -> None:
    sending = bool(outgoing.buffer.size)
    (outgoing if sending else incoming).announce(sending)
