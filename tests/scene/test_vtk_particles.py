import gzip
import sys

import numpy as np
import pytest
from particle_samples import LEGACY_VTK, POSITIONS, VTK_FORMATS, VTU, read_particles
from vtk_samples import write_vtk

from distsim.errors import InputError
from distsim.scene.particle_files import ParticleSource

pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture
def saved(tmp_path):
    def write(content, name="bed"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return write


@pytest.mark.parametrize("how", ["legacy binary", "legacy grid", "vtp lz4", "vtu base64", "vtu zlib"])
def test_every_encoding_gives_the_same_spheres_in_any_shares(tmp_path, how):
    source = ParticleSource(write_vtk(tmp_path / "lité.bed", how))
    for size in (1, 3):
        parts = [source.read(share=(rank, size)) for rank in range(size)]
        table = np.vstack([np.c_[p.id, p.position, p.radius, p.velocity, p.angular_velocity] for p in parts])
        assert table.tolist() == [
            [7, *POSITIONS[0], 0.01, 1, 2, 3, 0, 8, 0],
            [3, *POSITIONS[1], 0.0123, 4, 5, 6, 0, 0, 9],
        ]
        assert [label for part in parts for label in part.type] == ["1", "2"]
    assert source.times == [0.5]


@pytest.mark.parametrize("name", VTK_FORMATS)
def test_files_that_programs_print_themselves(saved, name):
    rows = read_particles(saved(VTK_FORMATS[name].replace("\n", "\r\n")), unit="cm")
    np.testing.assert_allclose(rows.position, np.array(POSITIONS) / 100)
    assert rows.radius.tolist() == [0.0025, 0.0025]


def test_the_pieces_of_a_parallel_file_are_one_bed(saved):
    saved(VTU, "0.vtu")
    second = saved(VTU.replace("-1.25", "2"), "1.vtu")
    whole = saved(
        '<VTKFile type="PUnstructuredGrid" version="0.1"><PUnstructuredGrid GhostLevel="0">'
        '<PPointData><PDataArray type="Float32" Name="Diameter"/></PPointData>'
        '<PPoints><PDataArray type="Float32" NumberOfComponents="3"/></PPoints>'
        '<Piece Source="0.vtu"/><Piece Source="1.vtu"/></PUnstructuredGrid></VTKFile>'
    )
    assert read_particles(whole).position[:, 1].tolist() == [-1.25, -1.25, 2, 2]
    second.unlink()
    with pytest.raises(InputError, match="cut short or damaged"):
        read_particles(whole)


def test_a_cut_that_vtk_does_not_notice_or_survive_is_refused(tmp_path, saved, capfd):
    packed, text = (write_vtk(tmp_path / how, how).read_bytes() for how in ("vtu zlib", "legacy text"))
    for content in (packed[: packed.rindex(b"\n   _") + 5], text[: text.index(b"type 1 2") + 8]):
        with pytest.raises(InputError, match="cut short or damaged"):
            read_particles(saved(content))
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (LEGACY_VTK.replace("VERTICES 2 4\n1 0\n1 1", "LINES 1 3\n2 0 1"), "holds a mesh"),
        (LEGACY_VTK.replace("POLYDATA", "STRUCTURED_POINTS"), "not particles"),
        ('<VTKFile type="Collection"></VTKFile>', "not particles"),
        (LEGACY_VTK.replace("radius", "charge"), "give the diameter"),
        (LEGACY_VTK.replace("0.25 0.25", "0.25 -1"), "point 1: radius must be zero or more"),
        (LEGACY_VTK.replace("0.25 0.25", "0.25"), "cut short or damaged"),
        (VTU.replace("0.5 0.5", "0.5"), "cut short or damaged"),
        (gzip.compress(VTU.encode()), "Unzip it"),
    ],
)
def test_what_is_no_bed_is_refused(saved, content, message):
    with pytest.raises(InputError, match=message):
        read_particles(saved(content))


def test_without_vtk_the_message_says_how_to_get_it(saved, monkeypatch):
    monkeypatch.setitem(sys.modules, "vtkmodules", None)
    with pytest.raises(InputError, match=r"pip install vtk"):
        read_particles(saved(VTU))
