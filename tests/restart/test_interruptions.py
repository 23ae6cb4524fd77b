"""Real processes, stopped as a queue stops them."""

import os
import random
import re
import shlex
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, suppress

import pytest
from commands import mpiexec, python
from drifting_simulation import contents
from in_process import command_runner
from restarts import assert_same_results, summary

from distsim import open_run
from distsim.cli.stopping import Stopper, wall_seconds
from distsim.errors import DistsimError

SCENE = """
time = { end = 1e6, step = 0.004 }
output = { every = 0.05 }
materials.glass = { density = 2500, friction = 0.3 }
walls = [
  { shape = "plane", point = [0, 0, 0], normal = [0, 0, 1] },
  { shape = "cylinder", base = [0, 0, 0], radius = 0.1, height = 3 },
]
[[particles]]
count = 30
diameter = 0.06
region = { shape = "cylinder", base = [0, 0, 0], radius = 0.1, height = 2 }
"""


class Job:
    """A run that goes on until it is stopped."""

    def __init__(self, tmp_path, device, capsys):
        (tmp_path / "pour.toml").write_text(SCENE)
        self.folder, self._in_process = tmp_path / "run", command_runner(capsys)
        self._command = "-m", "distsim", "run", tmp_path / "pour.toml", "--device", device, "--threads", 1

    def run(self, *arguments, ranks=1):
        return python(*self._command, "-o", self.folder, *arguments, ranks=ranks)

    def run_here(self, *arguments, status=0):
        command = *self._command[2:], "-o", self.folder, *arguments
        return self._in_process(shlex.join(map(str, command)), status).out

    @contextmanager
    def running(self, *arguments, ranks=1):
        command = [*(mpiexec(ranks) if ranks > 1 else ()), sys.executable, *self._command, "-o", self.folder]
        streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "text": True}
        with subprocess.Popen([*map(str, command), *arguments], **streams) as process:
            try:
                yield process
            finally:
                process.kill()

    def logged_steps(self):
        with suppress(FileNotFoundError):
            return (self.folder / "log.csv").read_text().count("\n") - 1
        return 0

    def wait_for_step(self, process, step):
        deadline = time.monotonic() + 120
        while self.logged_steps() < step:
            assert process.poll() is None and time.monotonic() < deadline
            time.sleep(0.01)

    def first_rank(self):
        return int(re.match(r"process (\d+)", (self.folder / ".lock").read_text())[1])

    def assert_ends_like_an_unbroken_run(self):
        end = f"--set=time.end={0.004 * (self.logged_steps() + 20)}"
        whole = self.folder.with_name("whole")
        self.run_here(end)
        self.run_here(end, "-o", whole)
        assert_same_results(self.folder, whole)
        return end


@pytest.fixture
def job(tmp_path, device, capsys):
    return Job(tmp_path, device, capsys)


def test_signals_checkpoint_and_exit_75(job):
    plan = (
        (signal.SIGTERM, 1, False),
        (signal.SIGINT, 1, False),
        (signal.SIGUSR1, 2, False),
        (signal.SIGTERM, 2, True),
    )
    for number, ranks, to_one_rank in plan:
        with job.running(ranks=ranks) as process:
            job.wait_for_step(process, job.logged_steps() + 15)
            os.kill(job.first_rank() if to_one_rank else process.pid, number)
            assert process.communicate(timeout=120)[0].count(f"Stopped by {number.name}") == 1
        assert process.returncode == 75
        assert (summary(job.folder)["status"], summary(job.folder)["steps"]) == (
            "unfinished",
            job.logged_steps(),
        )
    end = job.assert_ends_like_an_unbroken_run()

    before = contents(job.folder)
    assert "has already finished" in job.run_here(end)
    assert contents(job.folder) == before


def test_a_signal_during_set_up(job):
    with job.running() as process:
        assert process.stdout.readline().startswith("Setting up")
        process.send_signal(signal.SIGUSR1)
        assert process.wait(120) == 75
    assert (job.folder / "checkpoint.h5").exists()


def test_a_set_up_that_a_signal_broke_may_be_tried_again():
    stopper = Stopper()
    with (
        pytest.raises(DistsimError) as failure,
        stopper.catching(signal.SIGUSR1),
        stopper.failing_as_stopped(),
    ):
        signal.raise_signal(signal.SIGUSR1)
        raise DistsimError("the compiler died")
    assert failure.value.exit_status == 75


def test_even_the_shortest_wall_time_makes_progress(job):
    for steps in (1, 2):
        job.run_here("--wall-time", "00:00:00", status=75)
        assert job.logged_steps() == steps


def test_the_wall_time_leaves_room_for_a_step_and_the_writing(monkeypatch):
    class SlowWriter:
        closing_seconds = 40

    now = 0
    monkeypatch.setattr(time, "monotonic", lambda: now)
    monkeypatch.setattr("distsim.cli.stopping._process_age", lambda: 0)
    stopper = Stopper()
    stopper.limit_wall_time(wall_seconds("1-01:00:30"))
    while not stopper(SlowWriter):
        now += 100
    assert 0.98 * 90_030 < now + SlowWriter.closing_seconds < 90_030 - 100


def test_sigkill_at_random_moments(job):
    delays = random.Random(1)
    for _ in range(5):
        # Most of such a run's time goes in writing, so that is where most kills land.
        with job.running("--set=output.checkpoint_every=0.01") as process:
            job.wait_for_step(process, job.logged_steps() + 5)
            time.sleep(delays.uniform(0, 0.1))
        assert process.returncode == -signal.SIGKILL
        assert {len(frame.id) for frame in open_run(job.folder)} == {30}
    job.assert_ends_like_an_unbroken_run()
    assert summary(job.folder)["resumes"] > 0


def test_a_running_job_keeps_out_a_second_but_not_readers(job):
    with job.running("--set=output.every=0.2") as process:
        job.wait_for_step(process, 100)
        for _ in range(20):
            assert len(open_run(job.folder)[-1].id) == 30
        process.send_signal(signal.SIGSTOP)  # So that the folder holds still.
        os.waitpid(process.pid, os.WUNTRACED)
        before = contents(job.folder)
        second = job.run("--overwrite", ranks=2)
        assert (second.returncode, second.stderr.count(f"in use by another run (process {process.pid}")) == (
            2,
            1,
        )
        assert contents(job.folder) == before


def test_three_bodies_on_eight_ranks(job):
    result = job.run("--set=particles.0.count=3", "--set=time.end=0.02", ranks=8)
    assert result.returncode == 0, result.stderr
    assert open_run(job.folder)[-1].id.tolist() == [0, 1, 2]
