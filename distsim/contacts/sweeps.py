"""Gauss–Seidel sweeps over every rank's rows, in an order that no rank count changes."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from distsim.backend import shared_buffers
from distsim.backend.device import Array, Call, Calls, Kernel, Program, Schedule
from distsim.backend.gpu_layers import Transfer
from distsim.backend.posted import Reading
from distsim.backend.tally import Tally
from distsim.bodies.model import Model
from distsim.contacts.graph import Graph
from distsim.contacts.layered_sweeps import Launches, Trial, Visit, bind_layers, choose
from distsim.contacts.rows import BOUNDARY, INNER, SEAM
from distsim.domain.halo import GhostExchange

_COUNTS_AT_SCALE = 64  # With `tally_residual`'s ceiling, an rms from 1/8 to 32 times the scale is resolved.
_EARLY_COLOURS = 2  # They hold about half of the seams' rows.
_REMAINING, _IDLE = 5, 7  # As in sweep_control.h.


class _OnHost(partial[None]):
    """A call that needs Python, and so splits the device's program."""


def on_host(call: Call) -> Call:
    return _OnHost(call)


class Residual(NamedTuple):
    largest: float
    rms: float
    load: float  # The mean of what the kernel tallies as a row's load.


class Sweeps:
    """Sweeps that change the first `moving` words of one kind of record.

    They may be `layered` on a GPU if their kernels gather no other records, and those that `run` repeats
    leave the rows' two arrays of impulses alone, or heed ALTERNATING."""

    graph: Graph | None = None  # The one that it is attached to.

    def __init__(self, model: Model, name: str, moving: int, layered: bool = False) -> None:
        self._model, self._name, self._moving = model, name, moving
        self._kernels = model.kernels("contacts/sweeps.cpp")
        self.control = model.device.xp.zeros(8, model.real)
        self._layered, self._first_control = layered, self.control.copy()
        self.tally = Tally(model.device, 1, 2)
        self._begin_sweep = self._kernels.begin_sweep.bind(1, self.control)

    def attach(self, graph: Graph, records: Array, schedules: dict[int, Schedule] | None = None) -> None:
        self.graph, self._schedules, self._records = graph, schedules or graph.rows.schedules, records
        self._wave, self._wide = graph.rows.wave, graph.slots.wide
        self._exchange = graph.halo.exchange(self._name, records) if graph.halo.in_use else None
        self._spread: list[Call] = []  # Before a sweep, from the wide bodies to their proxies,
        self._merge: list[Call] = []  # and back after it.
        if graph.slots.wide:
            add, across, apply = graph.proxies.merge(self._name, records, self._moving)
            self._spread = [graph.proxies.spread(records, self._moving)]
            self._merge = [add, _OnHost(across), apply] if self._model.world.size > 1 else [add, apply]
        self._layers = graph.rows.layers if self._layered else None
        shape = (len(records) if self._layers else graph.slots.first_ghost, records.shape[1])
        self._spare = self._model.device.buffer(shared_buffers.PER_BODY, shape, records.dtype)
        self._previous = self._spare[: graph.slots.first_ghost]

    def set_parameter(self, parameter: float) -> None:
        self._kernels.begin_block(1, 0, 0, 0, parameter, 0, self.control)

    def prepare(
        self, kernel: Kernel, accelerated: bool, *arguments: Any, first: Calls = (), after: Calls = ()
    ) -> None:
        """Set the sweep that `run` repeats. The kernel takes the control and the tally last."""
        before, outputs = [self._begin_sweep, *first], (self.control, self.tally.words)
        transfer, folded = Transfer(self._records, self._records, self.control), [self._begin_sweep]
        in_wave = None
        if accelerated:
            (bodies, words), wave, wide = self._previous.shape, self._wave, self._wide
            if wave:  # Only the wide bodies go ahead of it, as their proxies must follow them.
                listed = wave.bodies, self.control, self._records[wide:], self._previous[wide:]
                in_wave = getattr(self._kernels, f"extrapolate_listed_{words}").bind(bodies - wide, *listed)
            extrapolate = getattr(self._kernels, f"extrapolate_{words}")
            before.append(
                extrapolate.bind(wide if wave else bodies, self.control, self._records, self._previous)
            )
            transfer = Transfer(self._records, self._spare, self.control, bodies)
            folded.append(before[-1])
        visit = Visit(kernel, (*arguments, *outputs), transfer)
        self._iterate = self._record(visit, before, after, folded, in_wave)

    def run(
        self, first: int, count: int, momentum: float, parameter: float, scale: float, rows: int
    ) -> Residual:
        """Sweeps `first` to `first + count`, and the last one's residual, whose rms is near `scale`."""
        return self.post(first, count, momentum, parameter, scale, rows)()

    def post(
        self, first: int, count: int, momentum: float, parameter: float, scale: float, rows: int
    ) -> Reading[Residual]:
        """As `run`, but it does not wait."""
        if first == 0:
            self._previous[...] = self._records[: len(self._previous)]
        per_square = _COUNTS_AT_SCALE / scale**2
        self._kernels.begin_block(1, first, count, momentum, parameter, per_square, self.control)
        self.tally.cleared()
        self._iterate(count)
        tallied = self.tally.post(self._model.world)

        def residual() -> Residual:
            largest, counts, load = tallied()
            return Residual(math.sqrt(max(largest, 0.0)), math.sqrt(counts / per_square / rows), load / rows)

        return residual

    @contextmanager
    def outside_momentum(self, count: int | None = None) -> Iterator[None]:
        """For a change between sweeps, to the first `count` bodies, that the next must not extrapolate."""
        previous = self._previous[:count]
        bodies = self._records[: len(previous)]
        previous -= bodies
        yield
        previous += bodies

    def refresh_proxies(self) -> None:
        """After a sweep, ghosts agree with their owners, but proxies not yet with their wide bodies."""
        for spread in self._spread:
            spread()

    def record_pass(self, kernel: Kernel, *arguments: Any, before: Calls = (), after: Calls = ()) -> Program:
        """One visit to every row, between other calls. By itself it has no momentum and no residual."""
        visit = Visit(kernel, arguments, Transfer(self._records, self._records, self.control))
        return self._record(visit, before, after, [])

    def _record(
        self, visit: Visit, before: Calls, after: Calls, folded: Calls, in_wave: Call | None = None
    ) -> Program:
        """Sweeps in layers do the work of the `folded` calls themselves, and have no place for others."""
        graph, device, exchange = self.graph, self._model.device, self._exchange

        def simple() -> Program:
            calls = _around_messages(self._bind_colours(visit, in_wave), exchange)
            return self._fuse([*before, *self._spread, *calls, *self._merge, *after])

        if not (graph and self._layers) or after or list(before) != folded:
            return simple()
        rows, start, visits = graph.rows, [], [visit]
        written = [self._records, self._previous, self.control, *visit.kernel.outputs(visit.arguments)]
        if folded:
            start = [self._kernels.begin_two_sweeps.bind(1, self._first_control, self.control)]
            there = visit.swapped((self.control, self._first_control))
            back = visit.swapped(
                (rows.impulse, rows.previous), (visit.transfer.source, visit.transfer.target)
            )
            visits = [there, back]

        def fast() -> Program:
            calls = [*start]
            for one in visits:
                halo = exchange and graph.halo.exchange(self._name, one.transfer.target)
                calls += _around_messages(bind_layers(device, rows, one, bool(halo)), halo)
            return self._fuse(calls)

        def alone(calls: Calls, times: int) -> None:
            self.control[_REMAINING : _REMAINING + 1].fill(2)  # So that the second sweep measures.
            self.control[_IDLE:].fill(0)
            # In a loose bed few rows would act, and a fault could go unseen.
            self._records[: len(self._previous), :3] += device.upload(_stirring(self._previous))
            device.program(calls)(times)

        def try_simple() -> None:
            alone([*before, *_around_messages(self._bind_colours(visit), None)], len(visits))

        def try_fast() -> None:
            passes = (_around_messages(bind_layers(device, rows, one, False), None) for one in visits)
            alone([*start, *itertools.chain(*passes)], 1)

        trial = Trial(try_simple, try_fast, written)
        return choose(device, self._layers, visit.kernel, trial, simple, fast, len(visits))

    def _bind_colours(self, visit: Visit, in_wave: Call | None = None) -> Launches:
        kernel, arguments, schedules = visit.kernel, visit.arguments, self._schedules
        inner, seams, boundary = (
            [kernel.bind(schedules[phase], *arguments)] if phase in schedules else []
            for phase in (INNER, SEAM, BOUNDARY)
        )
        if wave := self._wave:
            parts = (calls[0] if calls else None for calls in (inner, seams))
            first, early, late = wave.bind((in_wave, *parts), bool(self._exchange))
            return Launches(first, early, boundary, late)
        # The seams share no body with the boundary, so some can wait for the second message.
        if self._exchange and seams and self._model.device.wide_launches:
            early, late = ([kernel.bind(part, *arguments)] for part in schedules[SEAM].split(_EARLY_COLOURS))
            return Launches(inner, early, boundary, late)
        return Launches(inner, seams, boundary, [])

    def _fuse(self, calls: Calls) -> Program:
        """Each run of kernels becomes one program."""
        program = self._model.device.program
        if not any(isinstance(call, _OnHost) for call in calls):
            return program(calls)
        actions: list[Call] = []
        for on_host, group in itertools.groupby(calls, lambda call: isinstance(call, _OnHost)):
            run = list(group)
            actions += run if on_host else [partial(program(run), 1)]

        def repeat(times: int) -> None:
            for action in actions * times:
                action()

        return repeat


def _stirring(records: Array) -> NDArray[Any]:
    return np.random.default_rng(0).uniform(-1, 1, (len(records), 3)).astype(records.dtype)


def _around_messages(launches: Launches, exchange: GhostExchange | None) -> list[Call]:
    first, during_descent, boundary, during_return = launches
    if not exchange:
        return [*first, *during_descent, *during_return]
    calls: list[Call] = [*first, exchange.pack, _OnHost(exchange.send_down), *during_descent]
    calls += [_OnHost(exchange.await_ghosts), *boundary, _OnHost(exchange.return_up), *during_return]
    return [*calls, _OnHost(exchange.await_face), exchange.unpack]
