"""The methods on FCLib problems, what the command reports of them, and users' own methods."""

import json
import re
from pathlib import Path

import numpy as np
import pytest
from fclib_files import coulomb_faults, random_problem, read, reduced, relaxed_impulses, write
from in_process import command_runner, read_rows

from distsim.comparing import Breakdown, compare
from distsim.comparing.matrix import MatrixProblem

ROOT = Path(__file__).parents[2]
COLLECTION = ROOT.parent / "shared/data/fclib"
PROJECTED = ["apgs", "pgs", "sgs", "random-gs", "pgj", "apgd"]
LOCAL = reduced(random_problem(3))


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    write("a.hdf5", LOCAL)
    return command_runner(capsys)


@pytest.mark.parametrize("seed", range(3))
def test_relaxed_solutions_are_those_of_an_interior_point_solver(tmp_path, seed):
    problem = random_problem(seed)
    path, expected = write(tmp_path / "a.h5", problem), relaxed_impulses(reduced(problem))
    trials = compare(path, tolerance=1e-8, iterations=10_000, overrides=["solver.friction=relaxed"])
    assert [(trial.method, trial.outcome) for trial in trials] == [(name, "converged") for name in PROJECTED]
    assert np.abs(expected).max() > 0.05
    for trial in trials:
        assert trial.impulses == pytest.approx(expected, abs=1e-5), trial.method


@pytest.mark.parametrize("seed", range(3))
def test_coulomb_solutions_obey_each_clause_of_the_law(tmp_path, seed):
    local = reduced(random_problem(seed))
    assert max(coulomb_faults(local, relaxed_impulses(local)).values()) > 0.01
    for trial in compare(write(tmp_path / "a.h5", local), tolerance=1e-9, iterations=10_000):
        assert max(coulomb_faults(local, trial.impulses).values()) < 1e-7, trial.method
        assert trial.merit < 1e-7


@pytest.mark.skipif(not COLLECTION.is_dir(), reason="needs FCLib's own problems in ../shared/data/fclib")
@pytest.mark.parametrize("name", ["Box_Stacks", "Capsules", "spheres-in-a-box", "Spheres-i099"])
def test_problems_of_the_collection_are_solved(name):
    (path,) = COLLECTION.glob(f"{name}*.hdf5")
    stored = read(path)
    (trial,) = compare(path, ["apgs"], tolerance=1e-8, iterations=20_000)
    assert trial.outcome == "converged"
    assert max(coulomb_faults(stored, trial.impulses).values()) < 1e-6


def test_the_residual_and_the_merit_of_no_impulse(tmp_path):
    """One contact approaches at 3 m/s, and the other parts at 4."""
    pair = {"W": 5 * np.eye(6), "q": np.array([-3.0, 0, 0, 4, 0, 0]), "mu": np.full(2, 0.5)}
    (trial,) = compare(write(tmp_path / "a.h5", pair), [lambda problem: iter(())])
    assert (trial.outcome, trial.iteration) == ("stopped", [0])
    assert [*trial.largest, *trial.residual, trial.merit] == pytest.approx([3, 3 / 2**0.5, 3 / (1 + 5**0.5)])


def test_the_table_the_json_the_csv_and_the_plot_agree(command):
    line = "solvers a.hdf5 -m pgs,pgj,omega=9 -m apgs,omega=0.1 --iterations 60 --tolerance 1e-3"
    answer = json.loads(command(f"{line} --json --csv a.csv --plot a.svg").out)
    table, rows, picture = command(line).out, read_rows("a.csv"), Path("a.svg").read_text()
    assert (answer["contacts"], answer["law"]) == (8, "coulomb")
    outcomes = {record["method"]: record["outcome"] for record in answer["methods"]}
    assert outcomes == {"pgs": "converged", "pgj omega=9": "diverged", "apgs omega=0.1": "limit"}
    for record in answer["methods"]:
        own = [row for row in rows if row["method"] == record["method"]]
        assert [int(row["iteration"]) for row in own] == list(range(record["iterations"] + 1))
        assert float(own[-1]["residual"]) == record["residual"]
        assert re.search(rf"^{record['method']} +{record['iterations']} .* {record['outcome']}$", table, re.M)
    assert all(words in picture for words in ("pgj omega=9 (diverged)", "Iterations", "(ms)", "(m/s)"))


def test_measuring_is_not_charged_to_a_method(command, monkeypatch):
    now, measure = [0.0], MatrixProblem.residual

    def slow_residual(problem, x):
        now[0] += 100
        return measure(problem, x)

    def method(problem):
        now[0] += 5  # Setting up is the method's own time.
        while True:
            now[0] += 1
            yield problem.start

    monkeypatch.setattr("distsim.comparing.trials.perf_counter", lambda: now[0])
    monkeypatch.setattr(MatrixProblem, "residual", slow_residual)
    assert compare("a.hdf5", [method], iterations=3)[0].seconds == [0, 6, 7, 8]


@pytest.mark.filterwarnings("error")
def test_a_method_that_fails_is_reported_and_the_next_runs(command):
    def breaking(problem):
        yield problem.start
        raise Breakdown("the pivot vanished")

    def overflowing(problem):
        yield problem.start / 0

    trials = compare("a.hdf5", [breaking, overflowing, "pgs"])
    assert [trial.outcome for trial in trials] == ["breakdown", "diverged", "converged"]
    assert (trials[0].reason, trials[0].iteration) == ("the pivot vanished", [0, 1])


def test_the_manuals_own_solver(command):
    page = (ROOT / "docs/solver.md").read_text(encoding="utf-8")
    module, script = re.findall(r"```python\n(.*?)```", page, re.S)
    Path("mine.py").write_text(module)
    answer = json.loads(command("solvers a.hdf5 -m mine.py:solve -m mine:solve,push=0 --json").out)
    pushed, plain = answer["methods"]
    assert pushed["outcome"] == plain["outcome"] == "converged"
    assert pushed["iterations"] < plain["iterations"]
    names = {}
    exec(script.replace("step.hdf5", "a.hdf5"), names)
    assert max(coulomb_faults(LOCAL, names["trials"][0].impulses).values()) < 1e-5


@pytest.mark.parametrize(
    ("code", "words"),
    [
        ("def solve(problem:", "SyntaxError"),
        ("def solve(problem):\n    yield problem.x", "mine.py, line 2: AttributeError"),
        ("def solve(problem):\n    return problem.start", "must `yield`"),
        ("def solve(problem):\n    yield problem.start[1:]", "of shape (23,)"),
        ("def solve(problem):\n    yield problem.project(problem.q[:3], problem.q, 1)", "line 2: ValueError"),
        ("import sys\nsys.exit()", "mine.py, line 2: SystemExit"),
        ("from distsim.comparing import Sweep\nSweep('reverse')", '"backward" or "random", not'),
        ("def solver(problem): ...", 'Did you mean "solver"?'),
    ],
)
def test_a_mistake_in_a_users_solver_is_placed(command, code, words):
    Path("mine.py").write_text(code)
    assert words in command("solvers a.hdf5 -m mine.py:solve", 2).err


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("-m pgss", 'Did you mean "pgs"?'),
        ("-m cg", "Use one of: apgs"),
        ("-m none.py:solve", "no file none.py"),
        ("-m pgs,omga=1", 'Did you mean "omega"?'),
        ("-m pgs,omega=fast", "not a number"),
        ("-m pgs,omega=nan", "above 0"),
        ("--set time.step=1", "only solver keys"),
        ("--set solver.friction=dry", "relaxed"),
        ("--iterations 0", "1 or more"),
        ("--tolerance -1", "m/s"),
        ("--time 1", "Leave it out"),
        ("--warm", "no /guesses/1/r"),
        ("--csv a.hdf5", "would be lost"),
        ("--write-fclib b.png --plot b.png", "two names"),
    ],
)
def test_bad_options(command, options, words):
    assert words in command(f"solvers a.hdf5 {options}", 2).err


def test_a_users_solver_may_take_any_settings(command):
    Path("mine.py").write_text("def solve(problem, **keys):\n    yield from [problem.start] * keys['count']")
    answer = json.loads(command("solvers a.hdf5 -m mine.py:solve,count=3 --json").out)
    assert answer["methods"][0]["iterations"] == 3
