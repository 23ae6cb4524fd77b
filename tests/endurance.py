"""A long recirculation that is killed again and again must end with the bits of an unbroken run.

python tests/endurance.py runs/endurance
"""

import argparse
import os
import random
import signal
import subprocess
import sys
import time
from collections import Counter
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from commands import mpiexec
from restarts import assert_same_results

from distsim import Simulation, load_scene, open_run
from distsim.files.checkpoint import read_tables, read_values
from distsim.ranks.world import World

SCENE = """
time = { end = 1e9 }
output = { every = 4.3, contacts = true, checkpoint_every = 0.5 }
solver = { max_iterations = 24 }
materials.graphite = { density = 1750, friction = 0.3 }
walls = [
  { name = "floor", shape = "plane", point = [0, 0, 0], normal = [0, 0, 1] },
  { name = "core", shape = "cylinder", base = [0, 0, 0], radius = 0.14, height = 3 },
]
[[particles]]
count = 200
diameter = { uniform = [0.055, 0.06] }
region = { shape = "cylinder", base = [0, 0, 0], radius = 0.14, height = 1.1 }
[[inlets]]
name = "top"
region = { shape = "cylinder", base = [0, 0, 0.8], radius = 0.14, height = 0.15 }
[[outlets]]
name = "drain"
below = 0.05
rate = 13.7
return_to = "top"
"""
PATIENCE = 300  # s for a job to start or stop; it gets 0.1 s more for each step
# The last is what a queue does to a job that is slow to stop, and lands in the closing writes.
BLOWS = (("SIGKILL",), ("SIGKILL",), ("SIGTERM",), ("SIGUSR1",), ("SIGTERM", "SIGKILL"))


@dataclass
class Spell:
    """One job. With no steps, it is struck while it resumes."""

    ranks: int
    steps: int
    signals: tuple[str, ...]


class BrokenRun:
    def __init__(self, scene, folder, until, device, chance):
        self.folder, self._chance = folder, chance
        self._ids, self._printed = folder.with_name("ranks.txt"), folder.with_name("printed.txt")
        # Each rank notes its process id, so that no other process can be signalled.
        noting = ["sh", "-c", 'echo $$ >> "$0"; exec "$@"', self._ids]
        options = ["-o", folder, "--until", repr(until), "--device", device, "--threads", "1", "--quiet"]
        self._command = [*noting, sys.executable, "-m", "distsim", "run", scene, *options]

    def saved_steps(self):
        checkpoint = self.folder / "checkpoint.h5"
        return read_values(checkpoint)["output"]["steps"] if checkpoint.exists() else 0

    def endure(self, spell):
        """Returns whether the run has ended."""
        self._ids.write_text("")
        command = [*(mpiexec(spell.ranks) if spell.ranks > 1 else ()), *self._command]
        due = self._moment(spell.steps)
        with (
            self._printed.open("w") as out,
            subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=out, stderr=out) as job,
        ):
            try:
                deadline = time.monotonic() + PATIENCE + 0.1 * spell.steps
                while job.poll() is None and not due():
                    assert time.monotonic() < deadline, f"{spell} hangs"
                    time.sleep(0.02)
                struck = job.poll() is None
                for name in spell.signals:
                    self._strike(job, signal.Signals[name])
                status = job.wait(PATIENCE)
            finally:
                job.kill()
        killed = struck and "SIGKILL" in spell.signals
        assert killed or status in (0, 75), f"{spell} exited with {status}:\n{self._printed.read_text()}"
        return status == 0

    def _moment(self, steps):
        """A test of whether the next job has taken the folder, and then this many steps."""
        lock, log, goal = self.folder / ".lock", self.folder / "log.csv", self.saved_steps() + steps
        stale = log.exists() and log.stat().st_mtime_ns

        def due():
            with suppress(FileNotFoundError, IndexError, ValueError):
                if not steps:
                    return lock.read_text().split()[1] in self._ids.read_text().split()
                return log.stat().st_mtime_ns != stale and _last_step(log) >= goal
            return False

        return due

    def _strike(self, job, number):
        time.sleep(self._chance.uniform(0, 0.05))
        ranks = [int(word) for word in self._ids.read_text().split()]
        if job.poll() is None:
            with suppress(ProcessLookupError):
                os.kill(self._chance.choice(ranks), number)


def _last_step(log):
    with log.open("rb") as file:
        file.seek(max(log.stat().st_size - 1000, 0))
        return int(file.read().split(b"\n")[-2].split(b",")[0])


def random_spells(chance, longest, longest_on_several):
    while True:
        ranks = chance.choice([1, 1, 1, 1, 1, 2, 3, 4])
        steps = chance.randint(1, longest if ranks == 1 else longest_on_several)
        yield Spell(ranks, steps * (chance.random() > 0.12), chance.choice(BLOWS))


def _final_state(folder):
    """The checkpoint's values, and its tables as sets of rows: their order depends on the ranks."""
    path, rows = folder / "checkpoint.h5", {}
    for table, columns in read_tables(path, World()).items():
        cells = [[np.asarray(cell).tobytes() for cell in columns[name]] for name in sorted(columns)]
        rows[table] = sorted(zip(*cells, strict=True))
    return read_values(path)["state"], rows


def compare(folder, steps, spells, chance, device="cpu", say=print):
    """Fills folder/whole and folder/broken, and raises unless they agree. Returns the spells endured."""
    scene, whole = folder / "core.toml", folder / "whole"
    scene.write_text(SCENE)
    with closing(Simulation(load_scene(scene), device, output=whole, threads=1)) as unbroken:
        unbroken.run(stop=lambda simulation: simulation.steps >= steps)
    broken, endured = BrokenRun(scene, folder / "broken", unbroken.time, device, chance), []
    for spell in spells:
        if broken.endure(spell):
            break
        endured.append(spell)
        say(f"{spell}: the checkpoint is at step {broken.saved_steps():,}")
    assert_same_results(broken.folder, whole)
    assert _final_state(broken.folder) == _final_state(whole)
    return endured


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path, help="a new folder for both runs")
    parser.add_argument("--steps", type=int, default=100_000)
    parser.add_argument("--longest", type=int, default=10_000, help="most steps of a job on one rank")
    parser.add_argument("--longest-on-several", type=int, default=40, help="the same on 2 to 4 ranks")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--device", default="cpu")
    options = parser.parse_args()
    options.folder.mkdir(parents=True)
    spells = random_spells(random.Random(options.seed), options.longest, options.longest_on_several)
    endured = compare(options.folder, options.steps, spells, random.Random(options.seed), options.device)
    run = open_run(options.folder / "broken")
    events = (options.folder / "broken/events.csv").read_text().count("\n") - 1
    print(f"The same bits after {run[-1].step:,} steps, {len(run)} snapshots and {events:,} events.")
    print("Jobs by ranks:", dict(sorted(Counter(spell.ranks for spell in endured).items())))
    print("Jobs by signal:", dict(Counter(" then ".join(spell.signals) for spell in endured)))


if __name__ == "__main__":
    main()
