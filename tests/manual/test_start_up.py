"""Start-up is mostly imports, so what is imported is guarded. benchmarks/start_up.py gives the time."""

import pytest
from commands import python

HEAVY = {"scipy", "matplotlib", "pint", "PIL", "cupy", "coacd", "rich", "mpi4py.MPI", "distsim.analysis"}


def imported_by(*arguments, folder):
    result = python("-X", "importtime", "-m", "distsim", *arguments, cwd=folder)
    assert result.returncode == 0, result.stderr[-2000:]
    return {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}


@pytest.mark.parametrize("scene", ["pebble-bed", "drum"])
def test_a_run_of_spheres_imports_nothing_heavy(scene, tmp_path):
    small = ("--set", "particles.0.count=50", "--until", "1e-6", "--device", "cpu")
    modules = imported_by("run", scene, *small, folder=tmp_path)
    assert "distsim.engine.engine" in modules
    assert not modules & HEAVY


def test_the_list_of_commands_imports_no_numerics(tmp_path):
    modules = imported_by("--help", folder=tmp_path)
    assert "distsim.cli.run" in modules
    assert not modules & {*HEAVY, "numpy", "h5py", "distsim.scene"}
