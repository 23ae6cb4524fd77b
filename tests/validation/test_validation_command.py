import math
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from validation import report
from validation.__main__ import main
from validation.cases import CASES, Case
from validation.parts import poured_tube
from validation.study import Curve, Finding, Result

PAGE = Path(__file__).parents[2] / "docs" / "validation.md"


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
    monkeypatch.setitem(CASES, "fall", Case("Fall", falling))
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
    "arguments", [["silo"], ["--docs", "--small"], ["--docs", "anand"], ["--measured", "no-such-folder"]]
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


def test_refreshing_the_manual_replaces_its_table_and_nothing_else(tmp_path, monkeypatch):
    page = Path(shutil.copy(PAGE, tmp_path))
    monkeypatch.setattr("validation.__main__._DOCS", tmp_path)
    monkeypatch.setattr("validation.__main__.CASES", {"fall": Case("Fall", falling)})
    main(["--docs", "-o", str(tmp_path / "runs"), "--device", "cpu", "--threads", "1"])
    start, _, rest = PAGE.read_text("utf-8").partition("| Case | Quantity |")
    table = (tmp_path / "runs" / "table.md").read_text("utf-8")
    assert page.read_text("utf-8") == start + table + "\n" + rest.partition("\n\n")[2]
