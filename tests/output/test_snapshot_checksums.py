import h5py
import pytest
from drifting_simulation import DriftingSimulation
from scenes import scene, sphere, start

import distsim
from distsim.errors import InputError

BODY_COLUMNS = ("id", "radius", "velocity", "angular_velocity", "mass", "material", "type", "pass")
TO_START_FROM = ["scene", "type_names", "VTKHDF/Points", *(f"VTKHDF/PointData/{c}" for c in BODY_COLUMNS)]
CONTACTS = [f"contacts/{name}" for name in ("first", "second", "point", "normal", "force")]


def damaged(folder, name, **output):
    """The lowest bit of the first number, which no check of its range could notice."""
    DriftingSimulation(folder, contacts=True, **output).recorder.release()
    path = folder / "snapshots/000000.vtkhdf"
    with h5py.File(path) as file:
        place = file[name].id.get_offset()
    data = bytearray(path.read_bytes())
    data[place] ^= 1
    path.write_bytes(data)
    return path


@pytest.mark.parametrize("name", TO_START_FROM + CONTACTS)
def test_a_flipped_bit_is_not_analysed(tmp_path, name):
    path = damaged(tmp_path, name, precision="single")
    with pytest.raises(InputError, match=rf"000000\.vtkhdf: .*checksum of /{name} is wrong"):
        len(distsim.open_run(path)[0].contacts)


@pytest.mark.parametrize("name", TO_START_FROM)
def test_a_flipped_bit_starts_no_run(tmp_path, name):
    path = damaged(tmp_path, name)
    materials = {name: {"density": 1000, "friction": 0} for name in ("steel", "béton")}
    with pytest.raises(InputError, match=rf"000000\.vtkhdf: .*checksum of /{name} is wrong"):
        entry = {"file": str(path), "material": "steel"}
        distsim.Simulation(distsim.Scene(time={"end": 1}, materials=materials, particles=[entry]))


@pytest.mark.parametrize("compression", [False, True])
def test_a_snapshot_of_shapes_records_no_clock_time(tmp_path, compression):
    brick = {"shape": "box", "size": [1, 2, 3], "position": [0, 0, 0]}
    start(scene([brick], end=0, output={"compression": compression}), output=tmp_path).run()
    with h5py.File(tmp_path / "snapshots/000000.vtkhdf") as file:
        names = []
        file.visit(names.append)
        assert "shapes" in names
        assert [name for name in names if h5py.h5o.get_info(file[name].id).ctime] == []


@pytest.mark.parametrize("name", ["id", "pass"])
def test_a_negative_number_is_analysed_but_starts_no_run(tmp_path, name):
    """Version 0.1.0 wrote a negative pass when the count overflowed."""
    start(scene([sphere([0, 0, 0])], end=0), output=tmp_path).run()
    with h5py.File(tmp_path / "snapshots/000000.vtkhdf", "r+") as file:
        file[f"VTKHDF/PointData/{name}"][0] = -3
        del file[f"VTKHDF/PointData/{name}"].attrs["checksum"]
    frame = distsim.open_run(tmp_path)[0]
    assert (frame.id if name == "id" else frame.passes).tolist() == [-3]
    with pytest.raises(InputError, match=f"a body has {name} -3"):
        start(scene(particles=[{"file": str(tmp_path)}]))
