"""The Python examples of version 0.1.0's manual still run, and mean what they meant."""

import os
import runpy
import shutil
import subprocess
import sys
import time
from importlib.util import find_spec
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from in_process import exit_status, read_rows
from PIL import Image
from scipy.spatial.distance import pdist

import distsim

RELEASE = Path(__file__).parent / "0.1.0"

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")  # The examples were written for larger beds.


@pytest.fixture(autouse=True)
def working_folder(tmp_path, monkeypatch):
    shutil.copytree(RELEASE / "folders", tmp_path, dirs_exist_ok=True)
    shutil.copytree(tmp_path / "bed", tmp_path / "runs/pebble-bed")
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def script(monkeypatch, capsys):
    def script(name, *arguments):
        monkeypatch.setattr(sys, "argv", [name, *arguments])
        runpy.run_path(str(RELEASE / "analysis" / f"{name}.py"), run_name="__main__")
        return capsys.readouterr().out.splitlines()

    return script


def example(name, **given):
    return runpy.run_path(str(RELEASE / "manual" / f"{name}.py"), given)


def test_scenes():
    names = example("scenes-1")
    assert (names["bed"].time.end, names["drop"].time.end, names["drop"].bodies[0].radius) == (1, 0.5, 0.03)


def test_python_reference():
    frame = example("python-1")["frame"]
    assert (len(frame), frame.time) == (200, pytest.approx(0.1, abs=0.01))


def test_restarts(capsys):
    Path("core").rename("runs/core")
    example("restarts-1", distsim=distsim, scene=distsim.load_scene("core.toml"), time=time, deadline=0)
    assert capsys.readouterr().out.split() == ["True", "2.2", "unfinished"]


def test_joints():
    simulations = []

    def start(scene):
        simulations.append(distsim.Simulation(scene))
        return simulations[0]

    scene = distsim.load_scene("machine.toml", ["bodies.sled.velocity=[1, 0, 0]"])
    example("joints-1", distsim=SimpleNamespace(Simulation=start), scene=scene)
    controls = simulations[0].controls
    # A drag of 50 N s/m stops 7.8 kg from 1 m/s in 7.8 / 50 m, less up to one step's travel.
    assert controls.body("sled").position[0] == pytest.approx(7.8 / 50, abs=0.0051)
    assert controls.joint("shaft").speed == pytest.approx(3, abs=1e-4)


def test_analysis():
    result = example("analysis-1")["result"]
    assert len(result.profile.edges) == len(result.profile.porosity) + 1 == 61
    assert 0 < result.porosity < 1


def test_pictures():
    example("pictures-1")
    with Image.open("bed.png") as still, Image.open("pour.gif") as film:
        assert (still.format, film.n_frames) == ("PNG", 2)
    assert "<html" in Path("report.html").read_text(encoding="utf-8")


def test_exports():
    assert 0 < example("exports-2")["result"].largest_move < 0.003
    rows = np.loadtxt("core.pbed", usecols=range(4))
    assert rows[:, 3].tolist() == [3] * 170
    assert pdist(rows[:, :3]).min() >= 6


def test_openmc():
    interpreter = os.environ.get("OPENMC_PYTHON") or (sys.executable if find_spec("openmc") else None)
    if not interpreter:
        pytest.skip("needs openmc, or OPENMC_PYTHON naming a Python that has it")
    assert exit_status("export", "bed", "-o", "core.npz", "--remove-overlap") == 0
    before = (
        "import openmc\nhelium = openmc.Material()\nfuel_universe = graphite_universe = openmc.Universe()\n"
    )
    after = "assert isinstance(lattice, openmc.RectLattice) and (high - low > 30).all()"
    program = before + (RELEASE / "manual/exports-1.py").read_text() + after
    subprocess.run([interpreter, "-c", program], check=True, timeout=180)


def test_comparing_solvers(monkeypatch):
    shutil.copy(RELEASE / "manual/comparing-solvers-1.py", "mine.py")
    monkeypatch.syspath_prepend(Path.cwd())
    assert exit_status("solvers", "core", "--write-fclib", "step.hdf5", "-m", "apgs", "--iterations", 1) == 0
    trials = example("comparing-solvers-2")["trials"]
    del sys.modules["mine"]
    assert [trial.residual[-1] < trial.residual[0] / 10 for trial in trials] == [True, True]


def test_gpu_emulation():
    assert len(example("gpu-1", scene=distsim.load_scene("topped.toml"))["reports"]) == 20


def test_own_measure(script):
    rows = script("own_measure", "bed")[1:]
    assert [row.rpartition(",")[0] for row in rows] == ["0,fuel", "1,fuel", "2,fuel"]


def test_porosity_scripts(script):
    script("porosity_grid", "bed", "grid.npz")
    with np.load("grid.npz") as grid:
        assert grid["porosity"].shape == grid["volume"].shape == (20, 20, 40)
    script("radial_porosity", "bed", "profile.csv")
    assert float(read_rows("profile.csv")[-1]["porosity"]) > 0.7  # Spheres touch the wall at points.


def test_silo_pressure(script):
    ratio, *depths = script("silo_pressure", "bed")
    assert ratio.startswith("K = ") and depths
    assert all(float(line.split()[4]) > 0 for line in depths)


def test_flow_scripts(script):
    (line,) = script("compare_discharge", "core")
    assert float(line.split()[1]) == pytest.approx(40 * 1750 * np.pi / 6 * 0.06**3, rel=0.02)
    assert {line.split()[0] for line in script("transit_times", "core")} == {"Streamline", "Entered"}
