import errno
import fcntl
import resource
import signal
from contextlib import contextmanager

import pytest
from drifting_simulation import DriftingSimulation, contents
from in_process import read_rows
from restarts import assert_same_results

from distsim.errors import DistsimError, InputError
from distsim.ranks.world import World
from distsim.simulation.recorder import Recorder


@contextmanager
def files_limited_to(size):
    """Writes past `size` fail, as on a full disk."""
    limits, handler = resource.getrlimit(resource.RLIMIT_FSIZE), signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        signal.signal(signal.SIGXFSZ, handler)


def test_a_run_is_kept_until_its_replacement_has_started(tmp_path):
    first = DriftingSimulation(tmp_path)
    first.run(0.1)
    before = contents(tmp_path)
    with pytest.raises(InputError, match=r"different scene.*--overwrite"):
        DriftingSimulation(tmp_path, wall="lid")
    Recorder(tmp_path, first.scene, World(), overwrite=True).release()
    Recorder(tmp_path / "new" / "run", first.scene, World(), overwrite=False)
    assert contents(tmp_path) == before
    assert not (tmp_path / "new").exists()


def test_a_run_that_appears_during_set_up_is_kept(tmp_path):
    other = DriftingSimulation(tmp_path / "other")
    slow = Recorder(tmp_path / "run", other.scene, World(), overwrite=False)
    DriftingSimulation(tmp_path / "run").run(0.1)
    with pytest.raises(InputError, match="already holds a run"):
        slow.begin(other)


def test_overwrite_removes_only_the_old_run(tmp_path):
    DriftingSimulation(tmp_path, every=0.01).run(0.1)
    (tmp_path / "snapshots" / "000011.vtkhdf.part").touch()
    theirs = {"notes.txt": b"mine", "snapshots/best.vtkhdf": b"also mine"}
    for name, data in theirs.items():
        (tmp_path / name).write_bytes(data)
    DriftingSimulation(tmp_path, overwrite=True).recorder.release()
    after = contents(tmp_path)
    assert theirs.items() <= after.items()
    assert after.keys() - theirs == {
        "log.csv",
        "walls.csv",
        "events.csv",
        "checkpoint.h5",
        "snapshots.vtkhdf.series",
        "snapshots/000000.vtkhdf",
    }
    assert read_rows(tmp_path / "log.csv") == []


def test_a_foreign_folder_needs_overwrite(tmp_path):
    (tmp_path / "thesis.tex").write_text("words")
    with pytest.raises(InputError, match="is not empty"):
        DriftingSimulation(tmp_path)
    DriftingSimulation(tmp_path, overwrite=True)
    assert (tmp_path / "thesis.tex").read_text() == "words"


@pytest.mark.parametrize("name", ["log.csv", "summary.json", "checkpoint.h5"])
def test_a_foreign_file_with_one_of_our_names_is_never_replaced(tmp_path, name):
    (tmp_path / name).write_text("somebody's data")
    with pytest.raises(InputError, match=f"not a distsim run.*{name}"):
        DriftingSimulation(tmp_path, overwrite=True)
    assert contents(tmp_path) == {name: b"somebody's data"}


@pytest.mark.parametrize("folder", ["file", "file/run", "x" * 300])
def test_an_impossible_folder_is_bad_input(tmp_path, folder):
    (tmp_path / "file").touch()
    with pytest.raises(InputError, match="Choose another output folder"):
        DriftingSimulation(tmp_path / folder)


@pytest.mark.filterwarnings("error::pytest.PytestUnraisableExceptionWarning")
@pytest.mark.parametrize(
    ("keys", "name"),
    [
        ({"ids": range(9000), "every": 0.05}, "000001.vtkhdf"),
        ({"ids": range(9000), "every": 0.05, "compression": True}, "000001.vtkhdf"),
        ({"ids": range(9000)}, "checkpoint.h5"),
        ({"step": 0.0001}, ".csv"),
    ],
)
def test_a_full_disk_leaves_a_run_that_resumes(tmp_path, keys, name):
    broken, whole = tmp_path / "broken", tmp_path / "whole"
    simulation = DriftingSimulation(broken, **keys)
    before = contents(broken)
    with pytest.raises(DistsimError, match=f"{name}: cannot write"), files_limited_to(30_000):
        simulation.run(0.1)
    simulation.recorder.release()
    after = contents(broken)
    assert after.keys() == before.keys() - {".lock"}
    assert all(after[file] == before[file] for file in ("checkpoint.h5", "snapshots/000000.vtkhdf"))

    DriftingSimulation(broken, **keys).run(0.1)
    DriftingSimulation(whole, **keys).run(0.1)
    assert_same_results(broken, whole)


def test_a_log_that_does_not_fit_stops_the_run_early(tmp_path):
    simulation = DriftingSimulation(tmp_path)
    with pytest.raises(DistsimError, match=r"\.csv: cannot write"), files_limited_to(50_000):
        simulation.run(1000)
    assert simulation.time < 20


def test_a_run_that_died_before_its_first_checkpoint_starts_again(tmp_path):
    DriftingSimulation(tmp_path).recorder.release()
    (tmp_path / "checkpoint.h5").rename(tmp_path / "checkpoint.h5.part")
    (tmp_path / ".lock").write_text("process 1 on a dead node")
    DriftingSimulation(tmp_path).run(0.1)
    assert len(read_rows(tmp_path / "log.csv")) == 10
    assert not {".lock", "checkpoint.h5.part"} & contents(tmp_path).keys()


def test_results_are_kept_when_only_the_checkpoint_has_gone(tmp_path):
    DriftingSimulation(tmp_path).run(0.1)
    (tmp_path / "checkpoint.h5").unlink()
    before = contents(tmp_path)
    with pytest.raises(InputError, match=r"no checkpoint\.h5"):
        DriftingSimulation(tmp_path)
    assert contents(tmp_path) == before


def test_a_file_system_without_locks_gets_a_warning(tmp_path, monkeypatch):
    def unsupported(*_):
        raise OSError(errno.ENOSYS, "Function not implemented")

    monkeypatch.setattr(fcntl, "flock", unsupported)
    with pytest.warns(UserWarning, match="has no locks"):
        DriftingSimulation(tmp_path).run(0.1)
    assert len(read_rows(tmp_path / "log.csv")) == 10
