"""A run's progress: a live bar where a terminal is watching, and plain lines for a job's log."""

import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from distsim.files.triggers import reached
from distsim.simulation.simulation import Simulation

Display = Callable[[Simulation], None]

_LAUNCHERS = ("mpiexec", "mpirun", "srun", "prterun", "orterun")
_SECONDS_BETWEEN_REDRAWS = 0.2
_SECONDS_BETWEEN_LINES = 60.0
_BAR_LENGTH = 20


@contextmanager
def progress_display(start: float, end: float, enabled: bool) -> Iterator[Display | None]:
    """A function to call after each step of a run from time `start` to `end`."""
    is_dumb = os.environ.get("TERM") in ("dumb", "unknown")
    if not enabled or end <= start:
        yield None
    elif not is_dumb and (sys.stdout.isatty() or _launcher_has_terminal()):
        yield from _live_bar(end)
    else:
        yield _PlainLines(start, end)


def _status(simulation: Simulation) -> str:
    report = simulation.report
    return f"t = {report.time:.4g} s, step {report.step:,}, {report.contacts:,} contacts"


def _live_bar(end: float) -> Iterator[Display]:
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

    columns = (BarColumn(_BAR_LENGTH), TaskProgressColumn(), TimeRemainingColumn())
    console = Console(force_terminal=True)
    # No refresh thread: it would take turns with the solver on the rank that all others wait for.
    with Progress(*columns, TextColumn("{task.description}"), console=console, auto_refresh=False) as bar:
        console.show_cursor()  # A launcher that kills us gives no chance to restore it.
        task = bar.add_task("", total=1)
        redraw = 0.0

        def display(simulation: Simulation) -> None:
            nonlocal redraw
            now, done = time.monotonic(), _fraction(simulation, end)
            if now >= redraw or done == 1:
                redraw = now + _SECONDS_BETWEEN_REDRAWS
                bar.update(task, completed=done, description=_status(simulation), refresh=True)

        yield display


class _PlainLines:
    """A line for each tenth of the run, and one a minute when those are far apart."""

    def __init__(self, start: float, end: float) -> None:
        self._end = end
        self._tenths = int(10 * start / end)
        self._started = self._printed = time.monotonic()

    def __call__(self, simulation: Simulation) -> None:
        now, done = time.monotonic(), _fraction(simulation, self._end)
        if int(10 * done) > self._tenths or now - self._printed >= _SECONDS_BETWEEN_LINES:
            self._tenths, self._printed = int(10 * done), now
            bar = ("#" * int(_BAR_LENGTH * done)).ljust(_BAR_LENGTH, "-")
            print(f"[{bar}] {done:4.0%} after {now - self._started:.0f} s: {_status(simulation)}", flush=True)


def _fraction(simulation: Simulation, end: float) -> float:
    return 1.0 if reached(simulation.time, end) else simulation.time / end


def _launcher_has_terminal() -> bool:
    """A rank's output is a pipe to the launcher, so ask where the launcher's own goes (Linux only)."""
    with suppress(OSError, ValueError):
        process = Path("/proc", str(os.getppid()))
        while True:  # The first process's parent, 0, has no entry.
            name, _, rest = (process / "stat").read_text().partition("(")[2].rpartition(")")
            if name.startswith(_LAUNCHERS):
                return str((process / "fd" / "1").readlink()).startswith(("/dev/pts/", "/dev/tty"))
            process = Path("/proc", rest.split()[1])
    return False
