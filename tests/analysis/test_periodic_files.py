"""The periodic axes of a particle file: from the user, or from the file itself."""

import importlib.util
from pathlib import Path

import numpy as np
import pytest
from particle_samples import FORMATS, dump

from distsim import open_run
from distsim.analysis import porosity
from distsim.errors import InputError


@pytest.fixture
def pair(tmp_path):
    path = tmp_path / "pair.csv"
    path.write_text("x,y,z,radius\n0.25,0.5,3,0.1\n1.75,-0.25,4,0.1\n")
    return path


@pytest.mark.parametrize(
    "periodic", ["x=0:1,y=0:1", " Y = 0 : 100 cm; x=0:1e0", {"x": (0, 1), "y": [0, "100 cm"]}]
)
def test_given_faces_wrap_the_bodies(pair, periodic):
    frame = open_run(pair, periodic=periodic)[0]
    assert frame.periodic == {"x": (0, 1), "y": (0, 1)}
    np.testing.assert_array_equal(frame.position, [[0.25, 0.5, 3], [0.75, 0.75, 4]])


@pytest.mark.parametrize("periodic", [None, "none", {}])
def test_no_faces_leave_the_bodies_where_they_are(pair, periodic):
    frame = open_run(pair, periodic=periodic)[0]
    assert frame.periodic == {}
    assert frame.position[1, 0] == 1.75


@pytest.mark.parametrize(
    ("periodic", "message"),
    [
        ("w=0:1", "not an axis"),
        ("x=0:1,x=0:2", "twice"),
        ("x=1", "two faces"),
        ("x=1:0", "lower face first"),
        ("x=0:nan", "--periodic x"),
        ("x=0:1 kg", "--periodic x"),
        (True, "names no axes"),
    ],
)
def test_bad_faces_are_refused(pair, periodic, message):
    with pytest.raises(InputError, match=message):
        open_run(pair, periodic=periodic)


SIDE = 3 * 0.01 * 2**0.5  # Three cubic cells of spheres 0.01 across.
FCC_POROSITY = 1 - np.pi / 18**0.5


def fcc(shift=0.25):
    basis = np.array([[0, 0, 0], [1, 1, 0], [1, 0, 1], [0, 1, 1]]) / 2
    return (np.indices((3, 3, 3)).reshape(3, -1).T[:, None] + basis + shift).reshape(-1, 3) * SIDE / 3


def rows_of(position, *more):
    return [" ".join(map(str, [*centre, *more])) for centre in position.tolist()]


def data_file(position, high, diameter=0.01, title="A bed"):
    box = "".join(f"0 {end} {axis}lo {axis}hi\n" for axis, end in zip("xyz", high, strict=True))
    atoms = "".join(f"{k + 1} 1 {diameter} 1000 {row}\n" for k, row in enumerate(rows_of(position)))
    return f"{title}\n\n{len(position)} atoms\n{box}\nAtoms # sphere\n\n{atoms}"


def _cube(side, flags="pp pp pp"):
    return flags + f"\n0 {side}" * 3


UNWRAPPED = fcc() + SIDE * np.random.default_rng(0).integers(-3, 4, (108, 3))
STATED = {
    "dump": dump("x y z radius", *rows_of(fcc(), 0.005), box=_cube(SIDE)),
    "unwrapped": dump("xu yu zu radius", *rows_of(UNWRAPPED, 0.005), box=_cube(SIDE)),
    "cgs": "ITEM: UNITS\ncgs\n" + dump("x y z radius", *rows_of(100 * fcc(), 0.5), box=_cube(100 * SIDE)),
    "no tilt": dump("x y z radius", *rows_of(fcc(), 0.005), box="xy xz yz pp pp pp" + f"\n0 {SIDE} 0" * 3),
    "yade": "\n".join([f"##PERIODIC:: {SIDE} {SIDE} {SIDE}", *rows_of(UNWRAPPED, 0.005, -1)]),
    "titled data": data_file(fcc(), [SIDE] * 3, title="atom_style sphere; boundary p p p"),
    "our data in mm": data_file(1000 * fcc(), [1000 * SIDE] * 3, 10, 'lengths in "mm"; boundary p p p'),
}


@pytest.fixture
def opened(tmp_path):
    def write_and_open(content, **options):
        (tmp_path / "bed").write_text(content)
        return open_run(tmp_path / "bed", **options)[-1]

    return write_and_open


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", STATED)
def test_a_stated_cell_needs_no_option(opened, name):
    frame = opened(STATED[name])
    np.testing.assert_allclose([frame.periodic[axis] for axis in "xyz"], [(0, SIDE)] * 3)
    np.testing.assert_allclose(frame.position, fcc())
    assert porosity(frame).porosity == pytest.approx(FCC_POROSITY, abs=1e-7)


def test_only_the_flagged_axes_repeat_and_the_user_has_the_last_word(opened):
    content = dump("x y z radius", *rows_of(fcc(), 0.005), box=_cube(SIDE, "ff pp fs"))
    assert opened(content).periodic == {"y": (0, SIDE)}
    assert opened(content, periodic="z, x").periodic == {"x": (0, SIDE), "z": (0, SIDE)}
    assert opened(content, periodic="none").periodic == {}
    assert opened(content, unit="cm").periodic == {"y": (0, SIDE * 0.01)}


def test_the_third_axis_of_a_flat_simulation_does_not_repeat(opened):
    content = dump("x y z radius", "1 1 0 0.1", "2 1 0 0.1", box="pp pp pp\n0 4\n0 4\n-0.1 0.1")
    assert list(opened(content).periodic) == ["x", "y"]


@pytest.mark.parametrize(
    ("position", "high", "axes"),
    [
        (fcc(), [SIDE] * 3, "xyz"),
        (fcc(0), [SIDE] * 3, "xyz"),
        (UNWRAPPED, [SIDE] * 3, "xyz"),
        (fcc(), [SIDE, SIDE, 2 * SIDE], "xy"),  # A floor that the spheres cross, and room above.
        (fcc(), [0.93 * SIDE, SIDE, SIDE], "yz"),  # Cut off where its images would not fit.
    ],
)
def test_a_data_file_repeats_where_its_bodies_mesh_with_their_images(opened, position, high, axes):
    with pytest.warns(UserWarning, match=f"Confirm that with --periodic {','.join(axes)},"):
        assert opened(data_file(position, high)).periodic == dict.fromkeys(axes, (0, SIDE))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("clearance", [0, 0.0049])
def test_a_bed_between_walls_does_not_repeat(opened, clearance):
    """The box may fit its centres or its spheres."""
    assert opened(data_file(fcc(0) + clearance, [SIDE * 5 / 6 + 2 * clearance] * 3)).periodic == {}


@pytest.mark.skipif(not importlib.util.find_spec("lammps"), reason="LAMMPS is not installed")
def test_the_chute_benchmark_repeats_as_its_script_says():
    found = list(Path(importlib.util.find_spec("lammps").origin).parent.glob("share/*/bench/data.chute"))
    if not found:
        pytest.skip("this LAMMPS comes without its benchmarks")
    with pytest.warns(UserWarning, match="periodic there"):
        assert open_run(found[0], unit="m")[0].periodic == {"x": (0, 40), "y": (0, 20)}


TILTED_DATA = data_file(fcc(), [SIDE] * 3).replace("zhi\n", "zhi\n0.01 0 0 xy xz yz\n")


@pytest.mark.parametrize("content", [FORMATS["tilted dump"], TILTED_DATA], ids=["dump", "data"])
def test_a_tilted_cell_is_refused_with_a_way_out(opened, content):
    with pytest.raises(InputError, match=r"tilted.*--periodic none"):
        opened(content)
    assert opened(content, periodic="none", unit="m").periodic == {}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"periodic": "x,y", "unit": "cm"}, "states no box"),
        ({"periodic": "x=0:0.04", "unit": "m"}, "less than one body"),
        ({"periodic": "x=0:4", "unit": "cm"}, "not in the file's unit: x=0:0.04"),
    ],
)
def test_faces_that_cannot_be_meant_are_refused(opened, options, message):
    with pytest.raises(InputError, match=message):
        opened("\n".join(["x y z r", *rows_of(100 * fcc(), 0.5)]), **options)


@pytest.mark.parametrize("headroom", [0, 2])
def test_the_bulk_of_a_tube_in_a_periodic_box_leaves_out_the_corners(tmp_path, headroom):
    """Square layers in a tube of radius 8, each turned further, so that they leave no gaps along x and y."""
    x, y, z = np.indices((21, 21, 10)).reshape(3, -1) - np.array([[10], [10], [-0.5]])
    turned = (x + 1j * y) * np.exp(0.4j * z)
    position = np.c_[turned.real, turned.imag, z][np.abs(turned) <= 7.5]
    box = f"pp pp pp\n-8 8\n-8 8\n0 {10 + headroom}"
    (path := tmp_path / "tube.dump").write_text(dump("x y z radius", *rows_of(position, 0.5), box=box))
    result = porosity(open_run(path, unit="m")[0])
    solid = len(position) / 10 * np.pi / 6  # In each layer.
    assert result.region.radius == pytest.approx(np.hypot(7, 2) + 0.5)  # The farthest site.
    assert result.porosity == pytest.approx(1 - solid / (np.pi * result.region.radius**2), abs=0.005)
