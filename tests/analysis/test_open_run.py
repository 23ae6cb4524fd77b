import subprocess
import sys
from dataclasses import replace

import h5py
import numpy as np
import pytest
from synthetic_beds import scene_with, table_of, write_run

from distsim.analysis import Box, Frame, open_run, porosity_history
from distsim.errors import InputError

SCENE = scene_with(labels=("fuel", "moderator"))
BODIES = replace(
    table_of([[7, 0, 0], [2, 0, 0], [5, 0, 0]], [0.7, 0.2, 0.5]),
    id=np.array([7, 2, 5]),
    velocity=np.outer([7, 2, 5], [1.0, 2, 3]),
    angular_velocity=np.outer([7, 2, 5], [4.0, 5, 6]),
    mass=np.array([70.0, 20, 50]),
    type=np.array([SCENE.type_names.index(label) for label in ("moderator", "fuel", "")], np.int32),
)


@pytest.fixture
def folder(tmp_path):
    return write_run(tmp_path / "run", [table_of([]), table_of([0, 0, 1]), BODIES], SCENE)


def test_frames_are_sorted_by_id_with_labels_and_scene(folder):
    frame = open_run(folder)[-1]
    assert (frame.time, frame.step, frame.scene.walls) == (1.0, 20, SCENE.walls)
    assert frame.id.tolist() == frame.position[:, 0].tolist() == [2, 5, 7]
    assert frame.radius.tolist() == [0.2, 0.5, 0.7]
    assert frame.mass.tolist() == [20, 50, 70]
    np.testing.assert_array_equal(frame.velocity, np.outer([2, 5, 7], [1, 2, 3]))
    np.testing.assert_array_equal(frame.angular_velocity, np.outer([2, 5, 7], [4, 5, 6]))
    assert frame.type.tolist() == ["fuel", "", "moderator"]
    assert frame.material.tolist() == ["graphite"] * 3


def test_a_frame_does_not_follow_its_table():
    table = table_of([0, 0, 1])
    frame = Frame.from_table(table, SCENE, 0, 0)
    table.position[:] = 9
    assert frame.position.tolist() == [[0, 0, 1]]


def test_a_run_is_a_sequence_of_its_finished_snapshots(folder):
    for name in ("000003.vtkhdf.part", "._000001.vtkhdf", "notes.txt"):
        (folder / "snapshots" / name).write_text("unfinished")
    run = open_run(str(folder))
    assert [len(frame) for frame in run] == [0, 1, 3]
    assert [frame.step for frame in reversed(run[::2])] == [20, 0]
    assert run[-2].step == 10
    assert len(open_run(folder / "snapshots")) == 3
    for index in (3, -4):
        with pytest.raises(IndexError, match="from 0 to 2"):
            run[index]


def test_a_snapshot_is_known_by_its_content(folder, tmp_path):
    (frame,) = open_run((folder / "snapshots/000001.vtkhdf").rename(tmp_path / "bed.csv"))
    assert frame.step == 10


@pytest.mark.parametrize("kept", [0, 5, 100, -1])
def test_a_truncated_snapshot_spoils_only_its_own_frame(folder, kept):
    last = folder / "snapshots/000002.vtkhdf"
    last.write_bytes(last.read_bytes()[:kept])
    assert open_run(folder)[1].step == 10
    for source in (folder, last):
        with pytest.raises(InputError, match=r"000002\.vtkhdf: the snapshot is cut short"):
            open_run(source)[-1]


def edit(dataset, value):
    dataset[...] = value
    del dataset.attrs["checksum"]


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda file: file.attrs.modify("format_version", 2), "version 2.*Upgrade"),
        (lambda file: file.attrs.pop("format_version"), "not a distsim snapshot"),
        (lambda file: file.pop("VTKHDF/PointData/radius"), "damaged.*radius"),
        (lambda file: edit(file["VTKHDF/Points"], np.nan), "body 7 has position"),
        (lambda file: edit(file["VTKHDF/PointData/radius"], 0), "body 7 has radius 0"),
    ],
)
def test_a_snapshot_that_cannot_be_trusted_is_refused(folder, damage, message):
    with h5py.File(folder / "snapshots/000002.vtkhdf", "r+") as file:
        damage(file)
    with pytest.raises(InputError, match=rf"000002\.vtkhdf: .*{message}"):
        open_run(folder)[-1]


def test_wrong_sources(folder, tmp_path):
    with pytest.raises(InputError, match="absent: cannot read"):
        open_run(tmp_path / "absent")
    with pytest.raises(InputError, match="holds no snapshots"):
        open_run(tmp_path)
    with pytest.raises(InputError, match="Leave out --unit"):
        open_run(folder, unit="cm")


def test_a_particle_file_is_one_frame_in_si(tmp_path):
    (tmp_path / "bed.csv").write_text("id,x,y,z\n9,100,0,0\n4,0,200,0\n")
    (frame,) = open_run(tmp_path / "bed.csv", unit="cm", diameter=6)
    assert frame.id.tolist() == [4, 9]
    np.testing.assert_allclose(frame.position, [[0, 2, 0], [1, 0, 0]])
    np.testing.assert_allclose(frame.radius, 0.03)
    assert frame.scene is None
    assert frame.type.tolist() == ["", ""]


def test_reading_loads_no_mpi_device_or_plotting(folder):
    script = "import sys, distsim.analysis as a; a.open_run(sys.argv[1])[-1]; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script, folder], text=True).split()
    assert "h5py" in loaded
    assert not {"mpi4py", "cupy", "distsim.backend", "matplotlib", "scipy"} & set(loaded)


def test_every_frame_of_a_dump(tmp_path):
    head = "ITEM: TIMESTEP\n{}\nITEM: NUMBER OF ATOMS\n1\nITEM: ATOMS id x y z radius\n1 0 0 {} 0.1\n"
    (tmp_path / "fall.dump").write_text("".join(head.format(500 * k, 1 - k / 2) for k in range(3)))
    run = open_run(tmp_path / "fall.dump")
    assert [run[k].position[0, 2] for k in (0, 1, -1)] == [1, 0.5, 0]
    with pytest.raises(InputError, match="has no frame 3"):
        run[3]
    with pytest.warns(UserWarning, match="frame K stands at K s"):
        history = porosity_history(run, Box((-1, 1), (-1, 1), (0, 1)))
    assert history.time.tolist() == [0, 1, 2]
    np.testing.assert_allclose(history.porosity, 1 - np.pi / 3000 * np.array([0.5, 1, 0.5]))
