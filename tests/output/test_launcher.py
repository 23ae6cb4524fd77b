import os

import pytest
from commands import python

OPEN = "import sys; from distsim.ranks.launcher import *; world = open_world()\n"
REPORT = OPEN + "print(world.size, 'mpi4py.MPI' in sys.modules)"
NO_LIBRARY = {"MPI4PY_LIBMPI": "no-such-library.so"}


def test_a_lone_process_does_not_start_mpi():
    assert python("-c", REPORT).stdout == "1 False\n"


def test_one_rank_needs_no_mpi_library():
    assert python("-c", REPORT, env=os.environ | NO_LIBRARY | {"PMI_RANK": "0"}).stdout == "1 False\n"


def test_several_ranks_without_a_library_are_told_what_to_install():
    result = python("-c", REPORT, env=os.environ | NO_LIBRARY | {"PMI_SIZE": "2"})
    assert "LaunchError: 2 ranks were launched" in result.stderr
    assert "distsim[mpich]" in result.stderr


@pytest.mark.parametrize("variable", ["PMI_SIZE", "OMPI_COMM_WORLD_SIZE", "SLURM_STEP_NUM_TASKS"])
def test_a_mismatched_launcher_stops_before_writing(tmp_path, variable):
    result = python("-m", "distsim", "run", "pebble-bed", cwd=tmp_path, env=os.environ | {variable: "4"})
    assert result.returncode == 2
    assert f"4 ranks were launched ({variable}" in result.stderr
    assert list(tmp_path.iterdir()) == []


def test_mpiexec_inside_a_slurm_step_is_no_mismatch():
    result = python(
        "-c", OPEN + "assert world.size == 2", ranks=2, env=os.environ | {"SLURM_STEP_NUM_TASKS": "1"}
    )
    assert result.returncode == 0, result.stderr


@pytest.mark.parametrize(("error", "status"), [("ZeroDivisionError", 1), ("InputError", 2)])
def test_a_failure_on_one_rank_ends_all(error, status):
    program = f"""{OPEN}
import distsim.ranks.launcher
from distsim.errors import InputError
distsim.ranks.launcher._SECONDS_TO_AGREE = 0.2
with failing_together(world):
    if world.rank == 1:
        raise {error}("only " + "here")
    world.gather(None)
"""
    result = python("-c", program, ranks=2)
    assert result.returncode == status
    assert result.stderr.count("only here") == 1


@pytest.mark.parametrize(("ranks", "start"), [({1}, "error on rank 1"), ({0, 1}, "error")])
def test_running_out_of_memory_on_some_ranks_takes_one_line(tmp_path, ranks, start):
    program = f"""
import distsim.cli, distsim.ranks.launcher, distsim.engine.starting
def fill(scene, world, device):
    world.gather(None)
    world.gather(bytearray(2**60 if world.rank in {ranks} else 1))
distsim.engine.starting.initial_state = fill
distsim.ranks.launcher._SECONDS_TO_AGREE = {5.0 if len(ranks) > 1 else 0.2}
distsim.cli.main(["run", "pebble-bed", "--device", "cpu"])
"""
    result = python("-c", program, ranks=2, cwd=tmp_path)
    assert result.returncode == 1
    assert result.stderr.count("Memory ran out") == 1
    assert f"{start}: Memory ran out. Use fewer bodies" in result.stderr
    assert "Traceback" not in result.stderr
