import json
import math
import re
import shutil
from dataclasses import asdict, replace
from types import SimpleNamespace

import numpy as np
import pytest

from benchmarks.pages import ROOT
from validation import ball_with_lammps, loads, report, with_lammps
from validation.__main__ import main
from validation.cases import CASES, Case
from validation.parts import poured_tube
from validation.study import LAMMPS_ANSWERS, Curve, Finding, Result


def falling(study):
    """A case that a first-order step misses by g × step × time / 2."""
    ball = {"position": [0, 0, 1], "radius": 0.03}
    run = study.run(
        "fall", poured_tube(1, 4, 0.3) | {"time": {"end": 0.2}, "particles": [], "bodies": [ball]}
    )
    excess = 1 - run[-1].position[0, 2] - 9.81 * 0.2**2 / 2
    return Result(
        [Finding("Excess", "0", excess, (0, 0.007), 4)], ("x", "y"), [Curve.of("a", (0, 1), (0, 1))]
    )


def test_the_command_halves_the_step_reports_a_miss_and_resumes(tmp_path, monkeypatch):
    monkeypatch.setitem(CASES, "fall", Case("Fall", falling, halves=True))
    command = ["fall", "-o", str(tmp_path), "--device", "cpu", "--threads", "1"]
    assert main(command) == 1
    row = "| Fall | Excess | 0 | 0.0098 | 0.0049 | 0.0000 to 0.0070 | **missed** at the default step |"
    assert (tmp_path / "table.md").read_text("utf-8").splitlines()[-1] == row
    assert (tmp_path / "fall.png").exists()
    snapshots = sorted(tmp_path.glob("*/snapshots/*"))
    written = [path.stat().st_mtime_ns for path in snapshots]
    assert main(command) == 1
    assert snapshots and np.array_equal([path.stat().st_mtime_ns for path in snapshots], written)


@pytest.mark.parametrize(
    "arguments",
    [
        ["silo"],
        ["--docs", "--small"],
        ["--docs", "anand"],
        ["--measured", "no-such-folder"],
        ["--soften", "0"],
    ],
)
def test_bad_arguments_exit_with_status_2(arguments):
    with pytest.raises(SystemExit, match="2"):
        main(arguments)


@pytest.mark.parametrize(
    ("default", "halved", "expected"),
    [
        (0.55, 0.56, "met"),
        (0.55, 0.60, "**missed**: moves with the step"),
        (0.55, 0.49, "**missed** at half the step"),
        (0.45, 0.46, "**missed**"),
        (math.nan, math.nan, "**missed**"),
    ],
)
def test_a_figure_is_met_only_at_both_steps(default, halved, expected):
    finding = Finding("C", "0.58", default, (0.5, 0.7), drift=0.05)
    assert report.verdict(finding, replace(finding, value=halved)) == expected


def stated(value, main=False):
    """A case that runs nothing."""
    return lambda study: Result([Finding("Value", "1", value, (0.5, 1.5), 1, main=main)])


def test_the_pages_are_assembled_from_separate_runs_and_change_only_in_their_tables(
    tmp_path, monkeypatch, capsys
):
    pages = [tmp_path / "docs" / "validation.md", tmp_path / "validation" / "README.md"]
    for page in pages:
        page.parent.mkdir()
        shutil.copy(ROOT / page.relative_to(tmp_path), page)
    before = [re.split("<!--.*-->", page.read_text("utf-8")) for page in pages]
    cases = {
        "main": Case("Main", stated(1, main=True)),
        "minor": Case("Minor", stated(1)),
        "miss": Case("Miss", stated(math.nan)),
        "costly": Case("Costly", stated(1), costly=True),
    }
    monkeypatch.setattr("benchmarks.pages.ROOT", tmp_path)
    monkeypatch.setattr("validation.__main__.CASES", cases)
    folder = ["-o", str(tmp_path / "runs")]
    assert main(["miss", *folder]) == 1
    assert main(["--docs", *folder]) == 2
    assert "python -m validation main minor" in capsys.readouterr().err
    assert main(["minor", "main", *folder]) == 0
    assert main(["--docs", *folder]) == 1
    after = [re.split("<!--.*-->", page.read_text("utf-8")) for page in pages]
    assert [parts[::2] for parts in after] == [parts[::2] for parts in before]
    shown = [re.findall(r"^\| (\w+) \| Value", parts[1], re.MULTILINE) for parts in after]
    assert shown == [["Main", "Miss"], ["Main", "Minor", "Miss"]]
    assert all("Not run: `costly`." in parts[1] for parts in after)


def test_a_costly_case_runs_only_if_named_and_says_how_it_was_softened(tmp_path, monkeypatch, capsys):
    def modulus(study):
        scene = study.under_law({"materials": {"glass": {}}}, {"glass": (100, 0.3)})
        assert scene["solver"] == {"contact": "hertz"}
        return stated(scene["materials"]["glass"]["youngs_modulus"])(study)

    monkeypatch.setattr("validation.__main__.CASES", {"soft": Case("Soft", modulus, costly=True, hertz=True)})
    assert main(["-o", str(tmp_path)]) == 0
    assert "Soft" not in capsys.readouterr().out
    assert main(["soft", "--soften", "100", "-o", str(tmp_path)]) == 0
    assert "| Soft, Hertz, E/100 | Value | 1 | 1.0 |" in capsys.readouterr().out


def test_lammps_has_a_stored_answer_for_each_of_its_runs_at_their_present_settings():
    stored = json.loads(LAMMPS_ANSWERS.read_text("utf-8"))
    assert stored.pop("dosta-ball")["step"] == ball_with_lammps.STEP
    assert stored.keys() == with_lammps.RUNS.keys()
    for name, (*_, springs) in with_lammps.RUNS.items():
        assert asdict(springs).items() <= stored[name].items()


@pytest.mark.parametrize(("turn", "height", "expected"), [(0, 0.04, 0.2), (90, 0.07, 0.1), (90, 0.08, 0)])
def test_the_overlap_of_two_bricks_is_measured_in_thicknesses(turn, height, expected):
    half = math.radians(turn) / 2  # About the length, so 90° stands the upper brick on its edge.
    orientation = np.array([[1, 0, 0, 0], [math.cos(half), math.sin(half), 0, 0]])
    pair = SimpleNamespace(position=np.array([[0, 0, 0], [0, 0, height]]), orientation=orientation)
    assert loads.brick_overlap(pair) == pytest.approx(expected)
