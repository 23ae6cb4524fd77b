import os
import pty
import shlex
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from types import ModuleType

import pytest
from commands import DROP_SCENE, mpiexec, python
from in_process import command_runner
from restarts import summary

from distsim.cli.reporting import is_first_rank
from distsim.cli.run import default_folder
from distsim.errors import LaunchError


@pytest.fixture
def run(tmp_path, device, capsys, monkeypatch):
    (tmp_path / "drop.toml").write_text(DROP_SCENE)
    monkeypatch.chdir(tmp_path)

    def start(*arguments, ranks=1, status=0):
        """What the command printed, and its errors."""
        command = ["run", "drop.toml", "--device", device, *arguments]
        if ranks == 1:
            return command_runner(capsys)(shlex.join(command), status)
        result = python("-m", "distsim", *command, ranks=ranks)
        assert result.returncode == status, result.stderr
        return result.stdout, result.stderr

    return start


@pytest.mark.parametrize("ranks", [1, 2])
def test_a_run_reports_once_and_is_not_overwritten(run, tmp_path, device, ranks):
    printed, _ = run(ranks=ranks)
    assert printed.count("100%") == printed.count("Next: distsim analyze porosity runs/drop") == 1
    assert "\x1b" not in printed
    written = summary(tmp_path / "runs" / "drop")
    assert (written["steps"], written["ranks"], written["device"]) == (10, ranks, device)

    _, refusal = run("--set", "time.step=0.02", "-o", "runs/drop", ranks=ranks, status=2)
    assert refusal.count("--overwrite") == 1
    assert summary(tmp_path / "runs" / "drop") == written


def test_until_overwrite_and_quiet(run, tmp_path):
    for until, steps in (("0.035", 4), ("5", 10)):
        assert run("--until", until, "--quiet", "--overwrite", "-o", "out")[0] == ""
        assert summary(tmp_path / "out")["steps"] == steps


def test_unconverged_steps_get_a_note(run):
    region = '{ shape = "box", min = [1, 1, 0], max = [1.2, 1.2, 0.5] }'
    fill = f"particles=[{{ count = 30, diameter = 0.06, region = {region} }}]"
    settings = (fill, "time.end=0.4", "solver.max_iterations=1", "solver.tolerance=1e-9")
    assert "did not converge" in run("--quiet", *(f"--set={setting}" for setting in settings))[1]


@pytest.mark.parametrize(
    ("arguments", "named", "ranks"),
    [
        (("--threads", "0"), "--threads 0", 1),
        (("--until", "nan"), "--until nan", 1),
        (("--wall-time", "90"), "HH:MM:SS or", 2),
        (("--set", "time.stp=1"), "unknown key", 2),
    ],
)
def test_bad_input_is_one_message(run, tmp_path, arguments, named, ranks):
    assert run(*arguments, ranks=ranks, status=2)[1].count(named) == 1
    assert not (tmp_path / "runs").exists()


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_the_bar_is_live_when_mpiexec_has_a_terminal(tmp_path, device):
    (tmp_path / "drop.toml").write_text(DROP_SCENE)
    command = [*mpiexec(2), sys.executable, "-m", "distsim", "run", "drop.toml", "--device", device]
    screen, terminal = pty.openpty()
    environment = os.environ | {"TERM": "xterm", "MPIEXEC_TIMEOUT": "120"}
    shown = b""
    with subprocess.Popen(
        command, cwd=tmp_path, env=environment, stdin=subprocess.DEVNULL, stdout=terminal
    ) as job:
        os.close(terminal)
        with suppress(OSError):  # How a terminal says that its last writer has gone.
            while data := os.read(screen, 4096):
                shown += data
    os.close(screen)
    assert job.returncode == 0
    assert b"\r\x1b[2K" in shown
    assert b"100%" in shown


def test_default_folders():
    assert default_folder("pebble-bed", []) == Path("runs/pebble-bed")
    assert default_folder("in/bed.toml", ["time.step=0.002", "seed=2"]) == Path(
        "runs/bed-time.step=0.002,seed=2"
    )
    awkward = ["a=../../b", "a=.._.._b", "a=6 cm", "a=6/cm", "a=" + "x" * 400, "a=" + "x" * 401]
    folders = {default_folder("bed", [override]) for override in awkward}
    assert len(folders) == len(awkward)
    assert all(folder.parent == Path("runs") and len(folder.name) < 100 for folder in folders)


def test_only_the_first_task_of_an_srun_without_mpi_reports_the_mismatch(run, monkeypatch):
    def mismatch():
        raise LaunchError("MPI sees only this one")

    monkeypatch.setenv("SLURM_PROCID", "1")
    assert is_first_rank()  # To other commands, such a task is a job of its own.
    monkeypatch.setattr("distsim.ranks.launcher.open_world", mismatch)
    assert run(status=2)[1] == ""
    monkeypatch.setenv("SLURM_PROCID", "0")
    assert "MPI sees only this one" in run(status=2)[1]


def test_a_warning_while_mpi_is_half_imported(monkeypatch):
    half = ModuleType("mpi4py.MPI")
    monkeypatch.setitem(sys.modules, "mpi4py.MPI", half)
    monkeypatch.setenv("PMI_RANK", "1")
    assert not is_first_rank()
