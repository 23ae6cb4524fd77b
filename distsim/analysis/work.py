"""Mapping a task over frames or blocks: on several ranks, in a fixed order, with a report of progress."""

from __future__ import annotations

import sys
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, TypeVar

from distsim.ranks.world import World

if TYPE_CHECKING:
    from mpi4py import MPI

Piece = TypeVar("Piece")
Result = TypeVar("Result")

_SECONDS_BETWEEN_REDRAWS = 1.0
_SECONDS_BETWEEN_LINES = 10.0


@dataclass(frozen=True)
class Work:
    """How to do long work: over the ranks of `comm`, which must all make the call, and whether to report."""

    comm: MPI.Intracomm | None = None
    progress: bool = False

    def map(self, task: Callable[[Piece], Result], pieces: Sequence[Piece], noun: str) -> Iterator[Result]:
        """Every piece's result, in order, on every rank. A rank holds one piece at a time."""
        world = World(self.comm)
        report = _Progress(noun, len(pieces)) if self.progress and world.rank == 0 else None
        for first in range(0, len(pieces), world.size):

            def own_share(index: int = first + world.rank) -> list[Result]:
                return [task(pieces[index])] if index < len(pieces) else []

            for share in world.gather(world.together(own_share)):
                yield from share
            if report:
                report(min(first + world.size, len(pieces)))


ALONE = Work()


class _Progress:
    """On standard error, which leaves --json whole, and only once the work has proved slow."""

    def __init__(self, noun: str, total: int) -> None:
        self._noun, self._total = noun, total
        self._live = sys.stderr.isatty()
        self._started = time.monotonic()
        self._due = self._started + 2 * _SECONDS_BETWEEN_REDRAWS
        self._shown = False

    def __call__(self, done: int) -> None:
        now, finished = time.monotonic(), done == self._total
        if not (self._shown if finished else now >= self._due):
            return
        self._shown = True
        self._due = now + (_SECONDS_BETWEEN_REDRAWS if self._live else _SECONDS_BETWEEN_LINES)
        left = (now - self._started) * (self._total / done - 1)
        line = f"{done:,} of {self._total:,} {self._noun}" + (
            "" if finished else f", about {left:.0f} s left"
        )
        end = "\r" if self._live and not finished else "\n"
        print(line.ljust(50) if self._live else line, end=end, file=sys.stderr, flush=True)
