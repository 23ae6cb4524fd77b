"""Periodic beds that come without a scene."""

import json
from dataclasses import replace

import numpy as np
import pytest
from in_process import command_runner
from synthetic_beds import DIAMETER, LATTICES, frame_of, lattice

from distsim.analysis import Box, contact_statistics, porosity, porosity_grid, voronoi_cells

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

PERIOD, FCC = LATTICES["fcc"][0] * DIAMETER, 1 - np.pi / 18**0.5


def repeating(position, **periods):
    return replace(frame_of(position), _periodic={name: (0, n * PERIOD) for name, n in periods.items()})


@pytest.mark.parametrize("laps", [0, 30])
def test_a_crystal_fills_its_cell_even_if_unwrapped(laps):
    position = lattice("fcc", (3, 3, 3))
    position += 3 * PERIOD * np.random.default_rng(0).integers(-laps, laps + 1, position.shape)
    frame = repeating(position, x=3, y=3, z=3)
    found = porosity(frame).porosity, porosity_grid(frame).mean, voronoi_cells(frame).mean
    assert found == pytest.approx((FCC,) * 3, abs=1e-9)
    assert porosity(frame).level is None
    assert contact_statistics(frame).histogram.tolist() == [0] * 12 + [108]
    beyond = contact_statistics(frame, Box(*[(3 * PERIOD, 4 * PERIOD)] * 3))
    assert beyond.histogram.tolist() == [0] * 12 + [4]


@pytest.mark.parametrize(
    ("cells", "periods", "up"),
    [
        ((4, 4, 10), {"x": 4, "y": 4}, "z"),
        ((4, 10, 4), {"x": 4, "z": 4}, "y"),
        ((4, 4, 10), {"x": 4, "y": 4, "z": 20}, "z"),
    ],
)
def test_a_layer_is_measured_over_its_whole_cell_and_not_above_its_surface(cells, periods, up):
    frame = repeating(lattice("fcc", cells), **periods)
    result = porosity(frame)
    assert [getattr(result.region, name) for name in "xyz" if name != up] == [(0, 4 * PERIOD)] * 2
    assert result.porosity == pytest.approx(FCC, abs=1e-3)
    assert result.level == pytest.approx(10 * PERIOD + (DIAMETER - PERIOD / 2) / 2, abs=0.05 * DIAMETER)
    assert contact_statistics(frame).coordination == 12


@pytest.mark.parametrize(
    ("name", "key", "expected"),
    [
        ("porosity", "porosity", FCC),
        ("grid", "porosity", FCC),
        ("voronoi", "porosity", FCC),
        ("contacts", "coordination", 12),
    ],
)
def test_each_command_takes_the_faces(tmp_path, capsys, name, key, expected):
    np.savetxt(tmp_path / "bed.csv", lattice("fcc", (2, 2, 2)), delimiter=",", header="x,y,z", comments="")
    faces = ",".join(f"{axis}=0:{2 * PERIOD!r}" for axis in "xyz")
    line = f"analyze {name} {tmp_path}/bed.csv --diameter {DIAMETER} --periodic {faces} --json"
    assert json.loads(command_runner(capsys)(line).out)[key] == pytest.approx(expected)
