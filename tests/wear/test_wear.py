"""Archard's and Finnie's laws, on bodies and on the facets of walls."""

import json

import numpy as np
import pytest
from fluid_scenes import column
from in_process import command_runner
from scenes import GRAVITY, start
from vtkmodules.util.numpy_support import vtk_to_numpy
from vtkmodules.vtkIOXML import vtkXMLPolyDataReader
from wear_scenes import ARCHARD, BALL, BLOCK, FLOOR_ARCHARD, MATERIALS, on_floor

from distsim import Scene, open_run
from distsim.analysis import dust

SMOOTH = {name: material | {"friction": 0} for name, material in MATERIALS.items()}


def worn(scene, device, folder):
    simulation = start(scene, device, output=folder)
    simulation.run()
    return simulation.frame(), dust(open_run(folder))


@pytest.mark.parametrize("step", [None, 0.02, 0.002])
@pytest.mark.parametrize(
    ("body", "speed", "materials", "contact"),
    [
        (BLOCK, 1.5, MATERIALS, "hard"),
        (BLOCK, 0.002, SMOOTH, "hard"),
        (BALL, 1, SMOOTH, "hard"),
        (BALL, 1, SMOOTH, "hertz"),
    ],
)
def test_each_side_loses_its_own_share_of_load_times_slip(
    device, tmp_path, body, speed, materials, contact, step
):
    keys = {"solver": {"contact": contact}, "output": {"every": 0.2}}
    frame, result = worn(
        on_floor(body | {"velocity": [speed, 0, 0]}, 0.5, step, materials, **keys), device, tmp_path
    )
    work = frame.mass[0] * GRAVITY * frame.position[0, 0]
    assert frame.fields["wear"][0] == pytest.approx(ARCHARD * work, rel=0.01)
    assert result.by_wall[0] == pytest.approx(FLOOR_ARCHARD * work, rel=0.01)
    assert result.total == pytest.approx((ARCHARD + FLOOR_ARCHARD) * work, rel=0.01)


def test_a_ball_wears_only_until_it_rolls(device, tmp_path):
    frame, _ = worn(on_floor(BALL | {"velocity": [2, 0, 0]}, 0.5, 0.0005), device, tmp_path)
    slip = 2**2 / (7 * 0.4 * GRAVITY)
    assert frame.fields["wear"][0] == pytest.approx(ARCHARD * frame.mass[0] * GRAVITY * slip, rel=0.01)


def test_a_bed_at_rest_wears_nothing(device):
    materials = {"grain": MATERIALS["graphite"]}
    simulation = start(column(0.04, 1750, 500, 6, materials=materials, time={"end": 5}), device)
    simulation.run(until=2.5)
    poured = simulation.frame().fields["wear"]
    simulation.run()
    assert poured.min() > 0
    assert (simulation.frame().fields["wear"] == poured).all()


@pytest.mark.parametrize("law", [{}, {"restitution": 0.6}, {"restitution": 0.6, "hertz": True}])
@pytest.mark.parametrize(
    ("degrees", "share"), [(15, 0.5 - 3 * np.sin(np.radians(15)) ** 2), (45, 1 / 6), (90, 0)]
)
def test_an_impact_erodes_the_wall_by_finnies_law(device, tmp_path, degrees, share, law):
    solid = {
        "density": 2500,
        "friction": 0.3,
        "youngs_modulus": 1e9,
        "restitution": law.get("restitution", 0),
    }
    materials = {"graphite": solid, "steel": solid | {"erosion": 1e-6}}
    way = np.array([np.cos(np.radians(degrees)), 0, -np.sin(np.radians(degrees))])
    body = {"radius": 0.03, "position": [0, 0, 0.047], "velocity": 3 * way}
    keys = {"gravity": [0, 0, 0], "solver": {"contact": "hertz" if "hertz" in law else "hard"}}
    frame, result = worn(on_floor(body, 0.06, None, materials, **keys), device, tmp_path)
    assert result.total == pytest.approx(1e-6 * frame.mass[0] * 9 * share, rel=0.01, abs=1e-15)


def test_dust_outlives_its_body_and_paraview_shows_the_track(device, tmp_path, capsys):
    end, begin = (
        {"shape": "box", "min": [x, -0.04, -0.001], "max": [x + 0.07, 0.04, 0.0601]} for x in (0.4, -0.035)
    )
    scene = on_floor(BALL | {"velocity": [2, 0, 0]}, 0.8, None, SMOOTH, output={"every": 0.1})
    flow = {
        "inlets": [{"name": "start", "region": begin | {"min": [-0.035, -0.04, 0]}, "velocity": [2, 0, 0]}],
        "outlets": [{"region": end, "return_to": "start", "max_passes": 2}],
    }
    start(Scene(**dict(scene) | flow), device, output=tmp_path / "run").run()
    line = f"analyze wear {tmp_path}/run --facets {tmp_path}/wear.vtp --plot {tmp_path}/wear.png --json"
    answer, first = json.loads(command_runner(capsys)(line).out), open_run(tmp_path / "run")[0]
    assert not len(open_run(tmp_path / "run")[-1])
    assert [row["bodies"] for row in answer["by_pass"]] == [1, 1]
    assert [row["mass"] for row in answer["by_pass"]] == pytest.approx(
        [ARCHARD * first.mass[0] * GRAVITY * 0.41] * 2, rel=0.05
    )

    command_runner(capsys)(f"report {tmp_path}/run -o {tmp_path}/run.html")
    assert f"The bodies have lost {answer['bodies']:.4g} kg" in (tmp_path / "run.html").read_text("utf-8")

    reader = vtkXMLPolyDataReader()
    reader.SetFileName(str(tmp_path / "wear.vtp"))
    reader.Update()
    wear, area = (vtk_to_numpy(reader.GetOutput().GetCellData().GetArray(name)) for name in ("wear", "area"))
    assert wear @ area == pytest.approx(answer["bodies"] * FLOOR_ARCHARD / ARCHARD, rel=1e-6)


def test_a_wall_keeps_its_wear_when_another_is_changed(device, tmp_path):
    scene = on_floor(BALL | {"velocity": [1, 0, 0]}, 0.5, materials=SMOOTH)
    fence = {"shape": "disk", "centre": [0, 1, 0], "axis": [0, 1, 0], "radius": 0.2, "material": "steel"}
    simulation = start(Scene(**dict(scene) | {"walls": [*scene.walls, fence]}), device, output=tmp_path)
    simulation.run(until=0.3)
    simulation.change({"walls.1.radius": 0.5})
    simulation.run()
    work = simulation.frame().mass[0] * GRAVITY * 0.5
    assert dust(open_run(tmp_path)).by_wall[0] == pytest.approx(FLOOR_ARCHARD * work, rel=0.01)
