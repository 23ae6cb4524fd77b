"""Each experiment of benchmarks/papers at a small size, against the paper's claim or a formula."""

import re
import shutil
from pathlib import Path

import pytest

from benchmarks.pages import write_section
from benchmarks.papers import report
from benchmarks.papers.__main__ import EXPERIMENTS, PAGE, main
from benchmarks.papers.study import Study, example

FREE_FALL = 98.1  # mm/s, in a step of 0.01 s.


@pytest.fixture(scope="module")
def rows(tmp_path_factory):
    study = Study(tmp_path_factory.mktemp("papers"), small=True)
    return lambda name: EXPERIMENTS[name](study).rows


def test_the_220_spheres_have_the_stated_mass_and_density(tmp_path):
    run, _ = Study(tmp_path).run("stack", example("sphere-stack", ["time.end=0.01"]))
    start = run[0]
    assert start.mass == pytest.approx([10] * 220, rel=1e-5)
    assert start.position[:, 2].max() + 1.6 == pytest.approx(220 * 17.157 / (0.4 * 20 * 20), rel=0.02)


def test_longer_steps_converge_faster_until_jacobi_diverges(rows):
    left = {(row["Method"], row["ω"], row["λ"]): row["After 80, mm/s"] for row in rows("relaxation")}
    assert left["pgs", 1.4, 1] < left["pgs", 1, 1] < left["pgs", 0.6, 1] < left["pgs", 0.2, 1]
    assert left["pgs", 1, 1] < left["pgs", 1, 0.6] < left["pgs", 1, 0.2]
    assert left["pgj", 0.2, 1] == pytest.approx(left["pgs", 0.2, 1], rel=0.1)
    assert left["pgj", 0.8, 1] == "diverged"


def test_a_higher_stack_converges_more_slowly(rows):
    low, high = rows("stack-height")
    assert high["Height, d"] > 2 * low["Height, d"]
    assert high["Error after 100"] > 2 * low["Error after 100"]
    assert high["Error after 100"] < high["Error after 60"] < high["Error after 20"] < FREE_FALL


def test_overlap_falls_with_the_step_and_with_iterations(rows):
    few, many = (row for row in rows("penetration") if row["Solver"] == "Theirs, cold")
    assert few["10 ms"] > many["10 ms"] > many["5 ms"]
    assert few["10 ms"] > few["5 ms"]


def test_trucks_are_independent_and_their_joints_hold(rows):
    one, three = rows("forklifts")
    assert (one["Bodies"], three["Bodies"]) == (8, 24)
    assert three["Pairs"] == pytest.approx(3 * one["Pairs"], rel=0.1)
    assert three["Joint error, µm"] < 6  # The paper's best.


def test_the_frictionless_iteration_contracts(rows):
    theirs, ours = rows("shaker")
    assert theirs["Iterations"] == 50
    assert ours["Overlap, % of d"] < 1
    jacobi, *others = rows("contraction")
    assert jacobi["Times it grew"] == 0  # The case that the paper proves.
    assert all(row["Last over first"] < jacobi["Last over first"] < 0.5 for row in others)


def test_krylov_methods_rank_as_in_the_paper(rows):
    found = {row["Method"]: row for row in rows("krylov")}
    count = {name: row["Iterations"] for name, row in found.items() if row["Outcome"] == "converged"}
    assert set(count) == {"cg", "cgs", "minres", "qmr", "bicg", "bicgstab"}
    assert sorted(count, key=count.get)[:2] == ["bicgstab", "cgs"]
    assert count["bicg"] == pytest.approx(count["cg"], abs=2)
    assert found["gd"]["Residual, µm/s"] > found["sd"]["Residual, µm/s"]


def test_both_integrators_bring_a_bonded_bed_to_rest(rows):
    for row in rows("integrators"):
        assert row["Rms speed, mm/s"] < 0.1 * FREE_FALL
        assert row["Iterations, settled"] < row["Iterations, settling"]


def test_a_letter_flows_flat_unless_it_has_friction_and_cohesion(rows):
    neither, both = rows("letter-drop")
    assert neither["Mean height, d"] == pytest.approx(0.5, abs=0.05)  # One layer.
    assert both["Mean height, d"] > 2
    assert both["Floor covered, %"] < neither["Floor covered, %"] / 2


def test_the_ball_breaks_the_wall(rows):
    (wall,) = rows("brick-wall")
    assert 10 < wall["Dislodged"] < wall["Bricks"]
    assert wall["At worst"] < 1


def test_the_hourglass_flows_by_beverloos_law(rows):
    narrow, wide = rows("hourglass")
    assert wide["Flow, t/s"] / narrow["Flow, t/s"] == pytest.approx((6.5 / 4.5) ** 2.5, rel=0.15)
    assert 1 < wide["Over Beverloo's"] < 1.5  # A cone gives more than a flat floor.


def test_a_random_order_is_as_good_as_a_fixed_one_and_jacobi_worse(rows):
    left = {row["Method"]: row["After 140, mm/s"] for row in rows("orders")}
    assert left["random-gs"] == pytest.approx(left["pgs"], rel=0.2)
    assert left["pgj"] > 1.2 * left["pgs"]


def test_the_reactor_is_refuelled_as_fast_as_it_is_drained(rows):
    (core,) = rows("reactor")
    assert core["Drawn off"] == pytest.approx(40 * 0.5, abs=1)
    assert core["Pebbles"] == pytest.approx(500, abs=2)
    assert core["Overlap, % of d"] < 1


def test_an_interrupted_run_keeps_the_time_of_every_step(tmp_path):
    study = Study(tmp_path)
    _, first = study.run("stack", example("sphere-stack", ["time.end=0.02"]))
    _, both = study.run("stack", example("sphere-stack", ["time.end=0.04"]))
    assert both.time == pytest.approx([0.01, 0.02, 0.03, 0.04])
    assert both.seconds[:2].tolist() == first.seconds.tolist()
    assert (both.after(0.02).seconds > 0).tolist() == [True, True]


def test_the_command_writes_its_table_and_plot_and_resumes(tmp_path, capsys, monkeypatch):
    arguments = ["letter-drop", "--small", "-o", str(tmp_path)]
    assert main(arguments) == 0
    printed = capsys.readouterr().out
    assert (tmp_path / "small" / "letter-drop.md").read_text("utf-8") in printed
    assert (tmp_path / "small" / "letter-drop.png").read_bytes().startswith(b"\x89PNG")
    monkeypatch.delattr(Study, "run")
    assert (main(arguments), capsys.readouterr().out) == (0, printed)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["hourglas"], "Choose from"),
        (["--small", "--docs"], "Leave out"),
        (["--stretch", "nan"], "1 or more"),
    ],
)
def test_bad_arguments_are_refused(capsys, arguments, message):
    with pytest.raises(SystemExit, match="2"):
        main(arguments)
    assert message in capsys.readouterr().err


@pytest.mark.parametrize("name", EXPERIMENTS)
def test_the_page_has_a_table_that_the_command_can_replace(name, tmp_path):
    before, page = PAGE.read_text("utf-8"), Path(shutil.copy(PAGE, tmp_path))
    write_section(page, name, report.table([{"Time": 0.12345, "Count": 1234.4}]))
    changed = page.read_text("utf-8")
    assert f"{name} -->\n\n| Time | Count |\n| --- | --- |\n| 0.123 | 1,234 |\n\n" in changed
    assert len(re.findall(r"\n\| ?---", changed)) == len(re.findall(r"\n\| ?---", before))
