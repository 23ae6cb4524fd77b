"""Measuring and drawing planar runs."""

import json
import math

import numpy as np
import pytest
from fill_scenes import initial_bodies
from in_process import command_runner
from law_scenes import STRIBECK, XZ, sheet
from rigid_scenes import turn
from scenes import open_box, scene, start

from distsim import analysis
from distsim.analysis.frame import Frame
from distsim.analysis.pictures.fields import ColourScale, find_field
from distsim.analysis.pictures.view import Style, View
from distsim.ranks.world import World

ROW = 0.1 * math.sqrt(3) / 2
HEXAGONAL = math.pi / math.sqrt(12)


def first_frame(fill, domain=XZ, **keys):
    given = scene(particles=[fill], domain=domain, **keys)
    return Frame.from_table(initial_bodies(given, World()), given, 0, 0)


@pytest.mark.parametrize("plane", ["xy", "xz", "yz"])
@pytest.mark.parametrize(("lattice", "fraction"), [("hcp", HEXAGONAL), ("sc", math.pi / 4)])
def test_the_area_fractions_of_lattices(plane, lattice, fraction):
    sides = dict(zip(plane, (1.0, 10 * (ROW if lattice == "hcp" else 0.1)), strict=True))
    region = {"shape": "box", "min": [0, 0, 0], "max": [sides.get(axis, 0) for axis in "xyz"]}
    domain = {"plane": plane, "periodic": {axis: [0, side] for axis, side in sides.items()}}
    frame = first_frame({"lattice": lattice, "diameter": 0.1, "region": region}, domain, gravity=[0, 0, 0])
    result = analysis.porosity(frame)
    assert len(frame) == 100
    assert 1 - result.porosity == pytest.approx(fraction, rel=1e-6)
    assert result.volume == pytest.approx(math.prod(sides.values()))


def test_the_area_fraction_of_discs():
    disc = {"shape": "cylinder", "radius": 0.04, "height": 0.06}  # In a sphere of diameter 0.1.
    fill = {"body": disc, "orientation": turn([1, 0, 0], math.pi / 2), "lattice": "sc", "spacing": 0.1001}
    frame = first_frame(fill | {"region": sheet([0, 0], [1.01, 1.01])})
    result = analysis.porosity(frame, analysis.Box((0, 1.001), (5, 6), (0, 1.001)))
    assert 1 - result.porosity == pytest.approx(100 * math.pi * 0.04**2 / 1.001**2, abs=result.uncertainty)
    assert result.uncertainty < 0.02


@pytest.mark.parametrize("shape", [None, "cone"])
def test_the_angle_of_a_hexagonal_heap(shape):
    heap = {"shape": "cone", "base": [0, 0, 0], "radius": [3, 0], "height": 3 * math.tan(math.radians(25))}
    frame = first_frame({"lattice": "hcp", "diameter": 0.05, "region": heap})
    assert analysis.surface_angle(frame, shape=shape).angle == pytest.approx(25, abs=0.5)


def test_a_picture_is_face_on_and_uncut():
    frame = first_frame({"lattice": "sc", "diameter": 0.025, "region": sheet([0, 0], [1, 1])})
    view = View([frame], Style(size=200), ColourScale(find_field("z", frame), None))
    assert view.camera.axes.tolist() == [[1, 0, 0], [0, 0, -1], [0, -1, 0]]
    assert not view.cut
    assert np.ptp(view.draw(frame)[90:110, 90:110]) > 30


def test_a_floor_seen_edge_on_is_drawn_as_a_line():
    floor = {"shape": "disk", "centre": [0.5, 0, -0.2], "radius": 0.5}
    frame = first_frame({"lattice": "sc", "diameter": 0.1, "region": sheet([0, 0], [1, 1])}, walls=[floor])
    view = View([frame], Style(size=200), ColourScale(find_field("z", frame), None))
    column, row, _ = view.camera.project(np.array([0.5, 0, -0.2])).astype(int)
    picture = view.draw(frame)[:, column, :3].astype(int)
    assert picture[row - 1 : row + 2].min() < picture[row - 10].min() - 30


def test_the_commands_on_a_hexagonal_bed_at_rest(capsys, tmp_path):
    fill = {"lattice": "hcp", "diameter": 0.1, "region": sheet([0, 0], [1, 1.5])}
    walls = open_box(1)[:3]
    bed = scene([], walls, 0.02, material=STRIBECK, particles=[fill], domain=XZ, output={"contacts": True})
    start(bed, output=tmp_path / "run").run()
    command, run = command_runner(capsys), tmp_path / "run"
    answer = json.loads(
        command(f"analyze porosity {run} --box 0.25 0.75 -1 1 0.3 {0.3 + 8 * ROW} --json").out
    )
    assert (1 - answer["porosity"], answer["area"]) == pytest.approx((HEXAGONAL, 4 * ROW), rel=1e-3)
    bulk = command(f"analyze porosity {run}").out.partition("by area (area fraction ")[2]
    # Between the walls, rows of 10 and 9 alternate. The bulk's ends cut through rows.
    assert float(bulk[:8]) == pytest.approx(0.95 * HEXAGONAL, abs=0.01)
    touching = command(f"analyze contacts {run} --box 0.2 0.8 -1 1 0.3 1 --gap 0.01 --json")
    assert json.loads(touching.out)["coordination"] == 6
    for line in (
        f"grid {run}",
        f"voronoi {run}",
        f"walls {run} --pressure",
        f"porosity {run} --cylinder 1 0 1",
    ):
        assert "planar" in command(f"analyze {line}", status=2).err
