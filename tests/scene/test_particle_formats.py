import gzip
from pathlib import Path

import numpy as np
import pytest
from particle_samples import (
    CSV,
    DATA,
    DUMP,
    FORMATS,
    LEGACY_VTK,
    PBED,
    PLAIN,
    POSITIONS,
    SCALED,
    dump,
    read_particles,
)

from distsim.errors import InputError
from distsim.scene.particle_files import ParticleSource, reading

pytestmark = pytest.mark.filterwarnings("error")
OUTSIDE = Path(__file__).parents[3] / "shared" / "data" / "particles"


@pytest.fixture
def read(tmp_path):
    def write_and_read(content, name="bed", **options):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return read_particles(tmp_path / name, **options)

    return write_and_read


SAVED = {
    "as written": str,
    "windows": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "blank rows": lambda text: text.replace("\n", "\n\n"),
    "capitals, no last newline": lambda text: text.upper().rstrip(),
    "gzip": lambda text: gzip.compress(text.encode()),
}


@pytest.mark.parametrize("saved", SAVED)
@pytest.mark.parametrize("name", FORMATS)
def test_formats_give_the_same_spheres_in_any_shares(read, name, saved):
    for size in (1, 3):
        parts = [read(SAVED[saved](FORMATS[name]), share=(rank, size)) for rank in range(size)]
        assert np.concatenate([part.position for part in parts]).tolist() == POSITIONS
        assert np.concatenate([part.radius for part in parts]).tolist() == [0.25, 0.25]


@pytest.mark.parametrize("size", [1, 2])
def test_velocities_of_a_data_file_go_by_id(read, size):
    parts = [read(DATA, share=(rank, size)) for rank in range(size)]
    table = np.vstack([np.column_stack([p.id, p.velocity, p.angular_velocity]) for p in parts])
    assert table.tolist() == [[7, 1, 2, 3, 0, 8, 0], [3, 4, 5, 6, 0, 0, 9]]


def test_types_and_passes_are_kept(read):
    assert (read(CSV).type.tolist(), read(CSV).fields["pass"].tolist()) == (["fuel", "=odd"], [2, 0])
    assert read(DUMP).type.tolist() == read(DATA).type.tolist() == ["1", "2"]
    assert (read(PLAIN).type, read(PLAIN).fields) == (None, {})


WITH_BURNUP = {
    "csv": "x,y,z,r,note,Burnup (MWd/kg)\n0,0,0,1,a,1.5\n0,0,9,1,c,-2\n",
    "decimal commas": "burnup;x;y;z;r\n1,5;0;0;0;1\n-2;0;0;9;1\n",
    "frames": "time x y z r burnup\n0 0 0 0 1 7\n0 0 0 9 1 7\n1 0 0 0 1 1.5\n1 0 0 9 1 -2\n",
    "dump": dump("x y z radius d_burnup", "0 0 0 1 1.5", "0 0 9 1 -2"),
    "vtk": LEGACY_VTK + "SCALARS burnup float 1\nLOOKUP_TABLE default\n1.5 -2\n",
}


@pytest.mark.parametrize("name", WITH_BURNUP)
def test_further_columns_are_read_by_name_and_unconverted(read, name):
    parts = [read(WITH_BURNUP[name], unit="cm", fields=["burnup", "age"], share=(k, 2)) for k in range(2)]
    assert [list(part.fields) for part in parts] == [["burnup"]] * 2
    assert np.concatenate([part.fields["burnup"] for part in parts]).tolist() == [1.5, -2]


@pytest.mark.parametrize(("cell", "message"), [("high", 'is "high"'), ("", "is empty"), ("nan", "must be")])
def test_a_bad_cell_of_a_further_column_matters_only_if_it_is_asked_for(read, cell, message):
    content = f"x,y,z,r,burnup\n0,0,0,1,1.5\n0,0,9,1,{cell}\n"
    assert read(content).fields == {}
    with pytest.raises(InputError, match=f"line 3: the field burnup {message}"):
        read(content, fields=["burnup"])


def test_serpent_is_in_centimetres_unless_told(read):
    rows = read("% core\n" + PBED, "core.pbed")
    assert (rows.position.tolist(), rows.type.tolist()) == (POSITIONS, ["fuel", "graphite"])
    assert read(PBED, unit="mm").radius.tolist() == [0.025, 0.025]
    with pytest.warns(UserWarning, match="Serpent.*in cm"):
        assert read(PBED).radius.tolist() == [0.25, 0.25]


def test_a_last_whole_number_is_a_universe_only_where_the_sizes_are_a_pebbles(read):
    with pytest.warns(UserWarning, match="Serpent.*in cm"):
        assert read("0.5 0 3 3 1\n0.5 0 9 3 2\n").radius.tolist() == [0.03, 0.03]
    typed = PLAIN.replace("\n", " 1\n")
    with pytest.raises(InputError, match=r"could be Serpent's.*Give the unit"):
        read(typed)
    assert read(typed, unit="m").position.tolist() == POSITIONS


def test_a_last_name_is_a_universe_only_where_the_sizes_are_a_pebbles(read):
    named = PLAIN.replace("\n", " glass\n")
    with pytest.raises(InputError, match=r"could be Serpent's.*Give the unit"):
        read(named)
    assert read(named, unit="m").position.tolist() == POSITIONS


def test_a_pbed_file_may_start_each_row_with_a_whole_number(read):
    assert read("0 0 3 3 1\n6 0 3 3 1\n", "row.pbed").position.tolist() == [[0, 0, 0.03], [0.06, 0, 0.03]]


def test_a_column_beside_the_radius_is_no_second_size(read):
    assert read("x,y,z,r,d_in\n0,0,0,0.25,7\n").radius.tolist() == [0.25]


def test_a_column_of_units_must_name_one(read):
    with pytest.raises(InputError, match="length_unit differs"):
        read("x,y,z,r,length_unit\n0,0,0,1,cm\n0,0,30,10,mm\n")


def test_yades_last_number_is_a_clump_and_no_type(read):
    with pytest.warns(UserWarning, match="clumps"):
        rows = read(PLAIN.replace("\n", " -1\n", 1).replace("0.25\n", "0.25 4\n"))
    assert (rows.position.tolist(), rows.type) == (POSITIONS, None)


@pytest.mark.parametrize(
    ("heading", "column", "si"),
    [
        ("vx_mm_s", "velocity", 2e-3),
        ("Velocity X in cm/s", "velocity", 0.02),
        ("vx_mps", "velocity", 2),
        ("v_x", "velocity", 2),
        ("vx_max", "velocity", 0),
        ("wx_rpm", "angular_velocity", np.pi / 15),
        ("omega_x_deg_per_s", "angular_velocity", np.pi / 90),
    ],
)
def test_a_unit_may_follow_a_name(read, heading, column, si):
    rows = read(f"x_m,y_m,z_m,d_m,{heading}\n1,2,3,4,2\n")
    assert getattr(rows, column)[0, 0] == pytest.approx(si)


def test_each_length_has_its_own_suffix_and_a_bare_name_comes_first(read):
    rows = read("X_mm,y_cm,z_in,Radius_µm\n1,1,1,1\n")
    np.testing.assert_allclose([*rows.position[0], *rows.radius], [1e-3, 1e-2, 0.0254, 1e-6])
    assert read("x,y,z,radius,x_mm,r_in\n1,2,3,4,5,6\n").position.tolist() == [[1, 2, 3]]


def test_fourth_column_is_a_radius_with_a_warning_if_nothing_touches(read):
    with pytest.warns(UserWarning, match="read as the radius"):
        assert read(PLAIN.replace("0.25", "0.1")).radius.tolist() == [0.1, 0.1]


def test_dump_gives_its_last_whole_frame_or_the_one_asked_for(read, tmp_path):
    frames = "".join(dump("x y z radius", *[f"{k} 0 0 1"] * k) for k in (1, 0, 2, 3))
    assert [read(frames, frame=k).total for k in (-1, 0, 1, -2)] == [3, 1, 0, 2]
    assert len(ParticleSource(tmp_path / "bed").frames) == 4
    with pytest.raises(InputError, match="no frame 4"):
        read(frames, frame=4)
    with pytest.warns(UserWarning, match="last frame is cut short"):
        assert read(frames[:-12]).total == 2


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (PLAIN.replace("0.25", "0.5"), '"x y z diameter" or "x y z radius"'),
        ("1 0.5 2 3\n2 0.5 2 4\n", '"id x y z" or "x y z radius"'),
        ("1 0.5 2 3 0.1\n2 0.5 2 4 0.1\n", "could be .*id x y z radius"),
        ("a b c d\n" + PLAIN, "line 1: .*a title, a damaged row or a header"),
        ("0.5 oops 3 0.25\n" + PLAIN, "line 1: .*damaged row"),
        ("#DIV/0! 2 3 0.25\n" + PLAIN, "line 1: .*damaged row"),
        (CSV + "Total,1,-2.5,6.5,0.5,,2\n", 'line 4: id is "Total"'),
        ("type x y z r\nfuel 0 0 1 1\nTotal 0 0 1 1\n", 'line 3: type is "Total", as in a row of sums'),
        ("3\n" + PLAIN, "2 rows, but the file says 3"),
        (PLAIN + "1 2\n", "line 3: the first row has 4 cells"),
        (DATA.replace("2 atoms", "999999999999 atoms"), "2 rows, but the file says 999,999,999,999"),
        (DATA.replace("# sphere", "# full"), 'line 14: the atom style "full"'),
        (DATA.replace(" # sphere", "").replace("0.5 1750", "1 -0.8"), "several atom styles"),
        (DATA.replace("3 4 5 6", "4 4 5 6"), "ids in this section"),
        (DATA.replace("3.5", "nan"), "line 17: z must be a finite"),
        (DUMP.replace("x y z", "fx fy fz"), "line 9: the dump holds no x"),
        (DUMP.replace("ATOMS\n2", "ATOMS\n3"), "2 rows, but the file says 3"),
        (SCALED.replace("-2 0", "-2"), "BOX BOUNDS must be"),
        (CSV.replace("fuel", "f" * 201), "line 2: type is"),
        (gzip.compress(DUMP.encode())[:-9], "cut short"),
        pytest.param(PLAIN * 1000 + "1" * 300_000, "line 2001: over 100,000 characters", id="long line"),
    ],
)
def test_doubt_is_named_by_every_share(read, content, message):
    for rank in range(2):
        with pytest.raises(InputError, match=message):
            read(content, share=(rank, 2))


def test_size_limit_holds_for_zipped_files_too(read, monkeypatch):
    monkeypatch.setattr(reading, "LARGEST_FILE", 1000)
    for content in (PLAIN * 100, gzip.compress(PLAIN.encode() * 100)):
        with pytest.raises(InputError, match="larger than the limit"):
            read(content)


@pytest.mark.skipif(not OUTSIDE.is_dir(), reason="the folder of outside files is absent")
@pytest.mark.parametrize(
    ("name", "options", "count", "diameter"),
    [
        ("kugelpy_dist.txt", {"unit": "cm", "diameter": 0.06}, 9028, 0.06),
        ("vtb_pb67_positions.txt", {"diameter": 3}, 67, 3),
        ("deme_contact_chain.csv", {"diameter": 0.02}, None, 0.02),
        ("lammps_dense_N10648.lmp", {}, 10648, 0.0022),
    ],
)
def test_outside_files_load_with_neighbours_a_diameter_apart(name, options, count, diameter):
    from scipy.spatial import KDTree

    rows = read_particles(OUTSIDE / name, **options)
    assert rows.total == (count or len((OUTSIDE / name).read_text().split()) - 1)
    assert (rows.radius == diameter / 2).all()
    nearest = KDTree(rows.position).query(rows.position, 2)[0][:, 1]
    assert np.median(nearest) == pytest.approx(diameter, rel=0.05)
