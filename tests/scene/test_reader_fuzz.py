"""A short run of tests/fuzz.py, and the faults that long ones have found."""

import re
from pathlib import Path

import h5py
import numpy as np
import pytest
from commands import DROP_SCENE, python
from synthetic_beds import scene_with, table_of, write_run

from distsim import load_scene, open_run
from distsim.analysis.pictures.run_logs import read_summary
from distsim.errors import InputError
from distsim.ranks.world import World
from distsim.scene.particle_files.snapshot_file import Snapshot, read_shared

TESTS = Path(__file__).parents[1]
# Each of these targets goes wrong in its own way, in trial 1 of 0 to 2.
FAULTY_FUZZER = """
import itertools, os, random, fuzz

def target(fault):
    unlucky = lambda folder: random.Random(f"1 {folder.name[:-5]} 1").random()
    return lambda folder: lambda chance: chance.random() == unlucky(folder) and fault()

fuzz.CPU_SECONDS = 0.2
fuzz.TARGETS = {
    "raises": target(lambda: [][0]),
    "crashes": target(os.abort),
    "loops": target(lambda: sum(itertools.count())),
    "swells": target(lambda: bytes(2 * fuzz.MEMORY)),
}
raise SystemExit(fuzz.main())
"""


def _counts(printed):
    rows = re.findall(r"(\w+): (\d+) results, (\d+) refusals, (\d+) failures", printed)
    return {name: tuple(map(int, counts)) for name, *counts in rows}


@pytest.mark.parametrize(
    ("trials", "targets"),
    [(250, "particles meshes"), (6, "vtk"), (10, "scenes overrides sizes snapshots checkpoints logs fclib")],
)
def test_damaged_input_gives_a_result_or_a_refusal(tmp_path, trials, targets):
    options = [f"--target={name}" for name in targets.split()]
    result = python(TESTS / "fuzz.py", f"--trials={trials}", f"--folder={tmp_path}", *options)
    assert result.returncode == 0, result.stdout + result.stderr
    results, refusals, _ = np.array([_counts(result.stdout)[name] for name in targets.split()]).T
    assert (results + refusals == trials).all() and refusals.all() and results.any()


def test_the_fuzzer_reports_each_kind_of_failure_and_goes_on(tmp_path):
    result = python("-c", FAULTY_FUZZER, "--trials=3", f"--folder={tmp_path}", cwd=TESTS)
    assert result.returncode == 1
    assert _counts(result.stdout) == dict.fromkeys(("raises", "crashes", "loops", "swells"), (2, 0, 1))


@pytest.mark.parametrize(
    "override", ["seed=" + "9" * 5000, "gravity=" + "[" * 2000, "time.end=1 m^0"], ids=len
)
def test_overrides_that_broke_a_library(tmp_path, override):
    (tmp_path / "drop.toml").write_text(DROP_SCENE)
    with pytest.raises(InputError, match="--set"):
        load_scene(tmp_path / "drop.toml", [override])


def test_a_summary_with_a_number_that_is_no_float(tmp_path):
    text = '{"steps": 1, "ranks": 1, "contact_sweeps": 1, "seconds": {"total": 1.5, "output": 7}}'
    for number, readable in (("7", True), ("7" * 400, False)):
        (tmp_path / "summary.json").write_text(text.replace("7", number))
        assert bool(read_summary(tmp_path)) == readable


@pytest.fixture
def snapshot(tmp_path):
    return write_run(tmp_path, [table_of(np.eye(3))], scene_with()) / "snapshots/000000.vtkhdf"


def read_to_start(path):
    return read_shared(path, World(), Snapshot.bodies)["id"]


@pytest.mark.parametrize("read", [lambda path: open_run(path)[0], read_to_start])
@pytest.mark.parametrize(
    ("name", "make"),
    [
        ("PointData/id", lambda file, name: file.create_group(name)),
        ("PointData/id", lambda file, name: file.create_dataset(name, data=np.full(3, np.nan))),
        ("PointData/mass", lambda file, name: file.create_dataset(name, data=np.ones((2, 2)))),
        ("PointData/velocity", lambda file, name: file.create_dataset(name, data=np.full((3, 3), 1e300))),
        ("Points", lambda file, name: file.create_dataset(name, (2**30, 3), "f8", chunks=True)),
    ],
)
def test_a_snapshot_with_a_wrong_column(snapshot, read, name, make):
    with h5py.File(snapshot, "r+") as file:
        del file["VTKHDF"][name]
        make(file["VTKHDF"], name)
    with pytest.raises(InputError, match=f"damaged.*{name.rpartition('/')[2]}"):
        read(snapshot)


def test_a_snapshot_has_no_structure_that_hdf5_follows_unchecked(snapshot):
    """HDF5 can loop for ever in a damaged global heap, and the older groups have no checksums."""
    content = snapshot.read_bytes()
    assert b"OHDR" in content
    assert not [mark for mark in (b"GCOL", b"HEAP", b"SNOD") if mark in content]


def test_a_snapshot_that_the_script_has_open_too(snapshot):
    with h5py.File(snapshot):
        assert len(open_run(snapshot)[0]) == len(read_to_start(snapshot)) == 3
