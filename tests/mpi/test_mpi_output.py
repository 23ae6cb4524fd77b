import json

import h5py
import numpy as np
import pytest
from drifting_simulation import DriftingSimulation, assert_snapshot_holds, drifting_bodies
from in_process import read_rows

from distsim.errors import DistsimError, InputError
from distsim.files import tables
from distsim.ranks.launcher import open_world

pytestmark = pytest.mark.mpi


def test_the_world_is_the_launched_one_or_the_given_one(world):
    from mpi4py import MPI

    assert (world.rank, world.size) == (MPI.COMM_WORLD.rank, MPI.COMM_WORLD.size)
    assert open_world(MPI.COMM_SELF).size == 1
    hosts = world.gather(MPI.Get_processor_name())
    assert world.place_on_node()[1] == hosts.count(hosts[world.rank])
    assert world.place_on_node()[0] == hosts[: world.rank].count(hosts[world.rank])


@pytest.mark.parametrize("counts", [(3, 500, 1, 7), (0, 4, 0, 2), (5, 0, 3, 0), (0, 0, 0, 0)])
@pytest.mark.parametrize("compressed", [False, True])
def test_every_rank_writes_its_rows(world, folder, counts, compressed, monkeypatch):
    monkeypatch.setattr(tables, "_CHUNK_ROWS", 8)  # Some chunks then span three ranks.
    shares = [range(1000 * rank, 1000 * rank + count) for rank, count in enumerate(counts[: world.size])]
    output = {"every": 0.05, "compression": compressed, "contacts": True}
    DriftingSimulation(folder, shares[world.rank], world, **output).run(0.1)
    ids = [number for share in shares for number in share]
    snapshots = sorted((folder / "snapshots").iterdir())
    assert len(snapshots) == len(read_rows(folder / "walls.csv")) == 3
    for path in snapshots:
        assert_snapshot_holds(path, ids)
        with h5py.File(path, locking=False) as file:
            np.testing.assert_array_equal(file["contacts/force"][:], drifting_bodies(ids, 0).angular_velocity)
    assert len(read_rows(folder / "log.csv")) == 10
    summary = json.loads((folder / "summary.json").read_text())
    assert summary["ranks"] == summary["seconds"]["solver"] == world.size  # Rank r reports r + 1 seconds.


@pytest.mark.parametrize("name", ["table.h5", "at 12:30.h5"])
def test_columns_of_any_type_and_length(world, folder, monkeypatch, name):
    def columns(rank):
        return {
            "flags": np.arange(rank + 2) % 2 == 0,
            "a/b/strided": (np.arange(120, dtype=np.float32) + rank).reshape(10, 4, 3)[::2, :, 1:],
            "a/records": np.full(3 * rank, rank, [("key", "<u8"), ("impulse", "<f4", 3)]),
        }

    monkeypatch.setattr(tables, "_LARGEST_WRITE", 50)
    tables.write_table(folder / name, world, columns(world.rank), lambda file: file.attrs.update(answer=42))
    with h5py.File(folder / name) as file:
        assert file.attrs["answer"] == 42
        for column in columns(0):
            expected = np.concatenate([columns(rank)[column] for rank in range(world.size)])
            np.testing.assert_array_equal(file[column][:], expected, strict=True)


def test_an_unusable_folder_fails_on_every_rank(world, folder):
    world.on_first((folder / "file").touch)
    with pytest.raises(InputError, match="is not a folder"):
        DriftingSimulation(folder / "file" / "run", world=world)


def test_a_write_that_fails_on_one_rank_fails_on_all_and_keeps_the_old_file(world, folder, monkeypatch):
    def full_disk(*_):
        raise OSError(28, "No space left on device")
        yield

    path = folder / "table:1.h5"
    tables.write_table(path, world, {"x": np.ones(2)}, lambda file: None)
    if world.rank == world.size - 1:
        monkeypatch.setattr(tables, "_pieces", full_disk)
    with pytest.raises(DistsimError, match="cannot write: No space left"):
        tables.write_table(path, world, {"x": np.zeros(2)}, lambda file: None)
    assert world.on_first(lambda: list(folder.iterdir())) == [path]
    with h5py.File(path) as file:
        assert file["x"][:].tolist() == [1, 1] * world.size


def test_a_compressed_write_that_fails_leaves_no_rank_waiting(world, folder):
    with pytest.raises(DistsimError, match="cannot write: No such file"):
        tables.write_table(folder / "gone" / "t.h5", world, {"x": np.ones(9)}, print, compressed=True)
