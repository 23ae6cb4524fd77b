import csv

import numpy as np
import pytest
from particle_samples import read_particles

from distsim import open_run
from distsim.errors import InputError
from distsim.scene import tables

PLAIN = "x,y,z,radius\n0.5,-1.25,3,0.03\n1e-3,2,1500.5,0.25\n"


@pytest.fixture
def read(tmp_path):
    def write_and_read(content, **options):
        (tmp_path / "bed.csv").write_bytes(content.encode() if isinstance(content, str) else content)
        return read_particles(tmp_path / "bed.csv", **options)

    return write_and_read


SPELLINGS = {
    "plain": PLAIN,
    "tabs": PLAIN.replace(",", "\t"),
    "spaces": PLAIN.replace(",", "   "),
    "decimal commas": PLAIN.replace(",", ";").replace(".", ","),
    "quoted decimal commas": 'x,y,z,radius\n"0,5","-1,25",3,"0,03"\n1e-3,2,"1500,5","0,25"\n',
    "capitals": PLAIN.upper(),
    "windows": PLAIN.replace("\n", "\r\n").encode("utf-8-sig"),
    "utf-16": PLAIN.encode("utf-16"),
    "blank rows": PLAIN.replace("\n", "\n\n,,,\n"),
    "titles": "Bed 7: x y z in metres\nAuteur: générée\n\n".encode("cp1252") + PLAIN.encode(),
    "comments": "# " + PLAIN + "# 1,2,3,4\n",
    "code fence": f"```csv\n{PLAIN}```\n",
    "trailing commas": PLAIN.replace("\n", ",\n"),
    "unicode minus": PLAIN.replace("-1", "−1"),
    "other order": 'Diameter,note,z,y,x\n0.06,"a, ""b""\nc",3,-1.25,0.5\n0.5,,1500.5,2,1e-3',
    "units in headings": "x (mm),y [m],z (m),radius (cm)\n500,-1.25,3,3\n1,2,1500.5,25\n",
    "row of units": "x,y,z,radius\nmm,m,m,cm\n500,-1.25,3,3\n1,2,1500.5,25\n",
}


@pytest.mark.parametrize("block", [1, 1000])
@pytest.mark.parametrize("spelling", SPELLINGS)
def test_spellings_give_the_same_spheres(read, monkeypatch, spelling, block):
    monkeypatch.setattr(tables, "BLOCK_LINES", block)
    rows = read(SPELLINGS[spelling])
    assert rows.position.tolist() == [[0.5, -1.25, 3], [1e-3, 2, 1500.5]]
    assert (rows.radius.tolist(), rows.id, rows.total) == ([0.03, 0.25], None, 2)
    assert not rows.velocity.any()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (PLAIN + "\n1,2,abc,1\n", 'line 5: z is "abc"'),
        (PLAIN + "\n1,nan,3,1\n", "line 5: y must be a finite number"),
        (PLAIN + "#N/A,2,3,1\n", 'line 4: x is "#N/A"'),
        (PLAIN + "1,2,,1\n", "line 4: z is empty"),
        (PLAIN + "1,2,3,-1\n", "line 4: radius must be zero or more"),
        (PLAIN + "1,2,3", "line 4: the header has 4 cells, but this row has 3"),
        (PLAIN + "1,2,3,0,5\n", "line 4: .*decimal points"),
        (PLAIN + '1,2,"1,500",1\n', "line 4: .*one decimal mark"),
        ('x,y,z,radius,note\n1,2,3,1,"open\n1,2,3,1,b\n', "line 2: a quote is not closed"),
        ("x y z radius\n1,500 2 3 4\n", "decimals or thousands"),
        ("x,y,z,X,radius\n", 'two columns are named "x"'),
        ("x,y,z\n1,2,3\n", "give the diameter"),
        ("x (cm),y,z,radius\n", "x states its unit but y does not"),
        ("x (kg),y,z,radius\n", "not a unit of a length"),
        ("1,2,3,4,5,6\n", "no header row"),
        ("", "is empty"),
        (b"x,y,z\n\0\0", "line 2: not a text file"),
        (b"PK\3\4\0\0", "spreadsheet"),
    ],
)
def test_bad_file_is_refused_by_every_share(read, content, message):
    for rank in range(2):
        with pytest.raises(InputError, match=rf"bed\.csv.*{message}"):
            read(content, share=(rank, 2))


def test_a_cut_snapshot_is_named_as_one_whatever_it_is_called(tmp_path):
    (tmp_path / "bed.csv").write_bytes(b"\x89HDF\r\n\x1a\n\0\0")
    with pytest.raises(InputError, match=r"bed\.csv.*cut short or damaged"):
        open_run(tmp_path / "bed.csv")[0]


def test_unit_scales_lengths_and_speeds_but_not_spin_or_the_given_diameter(read):
    rows = read("x,y,z,vz,wy\n100,200,400,50,7\n", unit="cm", diameter=0.06)
    assert (rows.position.tolist(), rows.radius.tolist()) == ([[1, 2, 4]], [0.03])
    assert (rows.velocity.tolist(), rows.angular_velocity.tolist()) == ([[0, 0, 0.5]], [[0, 7, 0]])


def test_sizes_in_the_file_win_with_a_warning(read):
    with pytest.warns(UserWarning, match="own sizes"):
        assert read(PLAIN, diameter=1).radius.tolist() == [0.03, 0.25]


def test_header_alone_is_an_empty_bed(read):
    assert read("id,x,y,z,radius\n").position.shape == (0, 3)


@pytest.mark.parametrize("size", [1, 3, 50])
def test_shares_tile_the_file_exactly(tmp_path, monkeypatch, size):
    monkeypatch.setattr(tables, "BLOCK_LINES", 7)
    values = np.random.default_rng(0).lognormal(size=(40, 10))
    values[[4, 5, 39], 3] = 0
    with (tmp_path / "bed.csv").open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["id", "x", "y", "z", "radius", "vx", "vy", "vz", "wx", "wy", "wz", "type"])
        writer.writerows([2**40 + index, *row, 'a, "b"'] for index, row in enumerate(values.tolist()))
    with pytest.warns(UserWarning, match="skipped 3 rows of radius 0, the first on line 6"):
        parts = [read_particles(tmp_path / "bed.csv", share=(rank, size)) for rank in range(size)]
    kept = np.flatnonzero(values[:, 3])
    joined = [np.column_stack([p.position, p.radius, p.velocity, p.angular_velocity]) for p in parts]
    assert np.array_equal(np.concatenate(joined), values[kept])
    assert np.array_equal(np.concatenate([part.id for part in parts]), 2**40 + kept)
    counts = [len(part.radius) for part in parts]
    assert [(part.first, part.total) for part in parts] == [(sum(counts[:rank]), 37) for rank in range(size)]
    assert max(counts) <= 40 // size + 1
