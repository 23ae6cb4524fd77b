import math
import os
import shutil

import h5py
import numpy as np
import pytest
from drifting_simulation import DriftingSimulation, contents
from scenes import RADIUS, lattice, open_box, scene, start

from distsim.errors import InputError
from distsim.files.checkpoint import read_tables, read_values, write_checkpoint
from distsim.ranks.world import World


def test_any_values_and_columns_come_back_exactly(tmp_path):
    path = tmp_path / "checkpoint.h5"
    values = {"a": [math.inf, -math.inf, -0.0, 5e-324, 0.1 + 0.2], "b": {"c": 2**70, "d": None, "e": "é"}}
    bits = np.random.default_rng(1).integers(0, 2**64, (7, 3), np.uint64)
    tables = {
        "some": {
            "bits": bits.view(np.float64),
            "flags": np.arange(7) > 2,
            "narrow": bits.view(np.float32)[::2],
        },
        "no rows": {"x": np.zeros((0, 4), np.int32)},
        "no columns": {},
    }
    write_checkpoint(path, World(), values, tables)
    assert repr(read_values(path)) == repr(values)

    def exactly(tables):
        return {t: {n: (c.dtype, c.shape, c.tobytes()) for n, c in tables[t].items()} for t in tables}

    assert exactly(read_tables(path, World())) == exactly(tables)


def flip_a_bit_of(dataset):
    def damage(path):
        with h5py.File(path) as file:
            place = file[dataset].id.get_offset() + 17
        data = bytearray(path.read_bytes())
        data[place] ^= 1
        path.write_bytes(data)

    return damage


def make_newer(path):
    with h5py.File(path, "r+") as file:
        file.attrs["format_version"] = 3


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda path: os.truncate(path, 0), "cut short"),
        (lambda path: os.truncate(path, 100), "cut short"),
        (lambda path: os.truncate(path, path.stat().st_size - 1), "cut short"),
        (lambda path: path.write_text("somebody's notes"), "not a distsim checkpoint"),
        (lambda path: shutil.copy(path.parent / "snapshots/000000.vtkhdf", path), "not a distsim checkpoint"),
        (flip_a_bit_of("tables/bodies/position"), "checksum of bodies/position"),
        (flip_a_bit_of("header"), "checksum of its header"),
        (make_newer, "version 3.*Upgrade"),
    ],
)
def test_a_bad_checkpoint_is_refused_and_left_alone(tmp_path, damage, message):
    DriftingSimulation(tmp_path).run(0.1)
    damage(tmp_path / "checkpoint.h5")
    before = contents(tmp_path)
    with pytest.raises(InputError, match=rf"checkpoint\.h5: .*{message}"):
        DriftingSimulation(tmp_path)
    assert contents(tmp_path) == before
    assert DriftingSimulation(tmp_path, overwrite=True).steps == 0


def test_a_refused_simulation_frees_the_folder_while_its_error_is_held(tmp_path, device):
    made = scene(lattice((2, 2, 2), 2.1 * RADIUS), open_box(6 * RADIUS))
    start(made, device, output=tmp_path).close()
    flip_a_bit_of("tables/bodies/position")(tmp_path / "checkpoint.h5")
    before = contents(tmp_path)
    with pytest.raises(InputError) as refusal:
        start(made, device, output=tmp_path)
    assert contents(tmp_path) == before
    assert "checksum of bodies/position" in str(refusal.value)


def test_all_that_a_checkpoint_counts_on_reaches_the_disk_before_it(tmp_path, monkeypatch):
    simulation = DriftingSimulation(tmp_path, every=0.05)
    simulation.advance(0.1)
    checkpoint, synchronised = tmp_path / "checkpoint.h5", []
    old = checkpoint.stat().st_ino
    monkeypatch.setattr(
        os,
        "fsync",
        lambda file: synchronised.append((os.fstat(file).st_ino, checkpoint.stat().st_ino == old)),
    )
    simulation.run(0.1)
    first = "log.csv", "walls.csv", "events.csv", "snapshots", "snapshots/000002.vtkhdf", "checkpoint.h5"
    assert {((tmp_path / name).stat().st_ino, True) for name in first} <= set(synchronised)
    assert (tmp_path.stat().st_ino, False) in synchronised
