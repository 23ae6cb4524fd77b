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
        starts = range(0, len(pieces), world.size)
        for first in _reporting_progress(starts, noun) if self.progress and world.rank == 0 else starts:

            def own_share(index: int = first + world.rank) -> list[Result]:
                return [task(pieces[index])] if index < len(pieces) else []

            for share in world.gather(world.together(own_share)):
                yield from share


SERIAL = Work()


def _reporting_progress(starts: range, noun: str) -> Iterator[int]:
    """Reports on standard error, which leaves --json whole, and only once the work has proved slow."""
    total, live, started = starts.stop, sys.stderr.isatty(), time.monotonic()
    due, shown = started + 2 * _SECONDS_BETWEEN_REDRAWS, False
    for first in starts:
        yield first
        now, done = time.monotonic(), min(first + starts.step, total)
        if now >= due if done < total else shown:
            due, shown = now + (_SECONDS_BETWEEN_REDRAWS if live else _SECONDS_BETWEEN_LINES), True
            left = f", about {(now - started) * (total / done - 1):.0f} s left" if done < total else ""
            line = f"{done:,} of {total:,} {noun}{left}".ljust(50 if live else 0)
            print(line, end="\r" if live and left else "\n", file=sys.stderr, flush=True)
