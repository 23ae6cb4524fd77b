"""`distsim solvers`: run several methods on one problem."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from distsim.cli.analyze.answers import Answer, Outputs, attributes
from distsim.cli.options import DeviceChoice, Json, Overrides, Plot, Threads
from distsim.cli.reporting import counted
from distsim.errors import InputError

if TYPE_CHECKING:
    from distsim.comparing.trials import Trial

Form = Literal["global", "local"]

_LAWS = {"coulomb": "Coulomb friction", "relaxed": "relaxed friction", "bonded": "bonded"}
_MEASURED = ("seconds", "residual", "largest")  # after each iteration


def solvers(
    source: Annotated[
        str, typer.Argument(metavar="SOURCE", help="A scene, a run folder, a checkpoint or an FCLib file.")
    ],
    methods: Annotated[
        list[str] | None,
        typer.Option(
            "--method",
            "-m",
            metavar="NAME",
            help="As in pgs, or pgj,omega=0.2, or mine.py:solve. Repeat it, or list them with commas.",
            show_default="all that can take the problem",
        ),
    ] = None,
    time: Annotated[
        float | None,
        typer.Option(
            "--time", metavar="TIME", help="Freeze the step from this time (s).", show_default="the end"
        ),
    ] = None,
    iterations: Annotated[int, typer.Option(metavar="N", help="The most for each method.")] = 1000,
    tolerance: Annotated[
        float, typer.Option(metavar="SPEED", help="The rms residual at which a method stops (m/s).")
    ] = 1e-6,
    warm: Annotated[
        bool,
        typer.Option("--warm", help="Start from the last step's impulses or the file's guess, not zero."),
    ] = False,
    overrides: Overrides = None,
    device: DeviceChoice = "auto",
    threads: Threads = None,
    as_json: Json = False,
    csv: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write the residual after every iteration.")
    ] = None,
    plot: Plot = None,
    fclib: Annotated[
        Path | None,
        typer.Option(
            "--write-fclib",
            metavar="FILE",
            help="Write the step. Only --method, --csv or --plot also solves it.",
        ),
    ] = None,
    form: Annotated[Form, typer.Option(help="The form that --write-fclib writes.")] = "global",
) -> None:
    """Compare solvers on one step of a scene or run, or on an FCLib problem."""
    from distsim.analysis.destinations import check_destination
    from distsim.comparing.comparison import Request, run_trials
    from distsim.comparing.trials import Limits
    from distsim.ranks.launcher import failing_together, open_world

    world = open_world()

    def announce(line: str) -> None:
        if world.rank == 0 and not as_json:
            typer.echo(line)

    with failing_together(world):
        limits, outputs = Limits(iterations, tolerance), Outputs(Path(source), as_json, csv, plot)
        if fclib:
            check_destination(fclib, Path(source))
            if fclib.resolve() in (path.resolve() for path in (csv, plot) if path):
                raise InputError(f"{fclib}: is named by two options. Give two names.")
        export = (fclib, form) if fclib else None
        request = Request(
            source, methods or (), time, warm, overrides or (), device, threads, export, announce
        )
        case = request.open(world)
        trials = run_trials(case, limits) if methods or csv or plot or not fclib else []
    facts = {"source": source, **case.facts, "warm": warm, "tolerance": tolerance}
    outputs.write(lambda _: _answer(facts, trials, f"{fclib}, in the {form} form" if fclib else ""))
    if trials:
        announce("\n" + _table(trials))


def _answer(facts: Mapping[str, Any], trials: Sequence[Trial], exported: str) -> Answer:
    from distsim.comparing.plot import draw_trials

    moment = f" at t = {facts['time']:.6g} s" if "time" in facts else ""
    problem = f"{counted(facts['contacts'], 'contact')}, {_LAWS[facts['law']]}"
    summary = {"Problem": f"{facts['source']}{moment}: {problem}"}
    if trials:
        ranks = f"{counted(facts['ranks'], 'rank')} ({facts['device']})"
        start = "a warm start" if facts["warm"] else "zero impulses"
        summary["Solved"] = f"from {start}, in {facts['precision']} precision, on {ranks}"
        summary["Residual"] = (
            f"{trials[0].residual[0]:.2e} m/s at the start; the aim is {facts['tolerance']:g}"
        )
    if exported:
        summary["FCLib"] = exported
    history = {"method": [trial.method for trial in trials for _ in trial.iteration]}
    for column in ("iteration", *_MEASURED):
        history[column] = [value for trial in trials for value in getattr(trial, column)]
    values = {**facts, "methods": [_record(trial) for trial in trials]}
    title = f"{Path(facts['source']).name}{moment}: {problem}"
    return Answer(summary, values, history, lambda: draw_trials(trials, title))


def _record(trial: Trial) -> dict[str, Any]:
    outcome = attributes(trial, "method", "outcome", "reason")
    final = {column: getattr(trial, column)[-1] for column in _MEASURED}
    return {**outcome, "iterations": trial.iteration[-1], **final, "merit": trial.merit}


def _table(trials: Sequence[Trial]) -> str:
    columns = {
        "method": [trial.method for trial in trials],
        "iterations": [f"{trial.iteration[-1]:,}" for trial in trials],
        "time (ms)": [f"{1e3 * trial.seconds[-1]:,.1f}" for trial in trials],
        "residual (m/s)": [f"{trial.residual[-1]:.2e}" for trial in trials],
        "largest (m/s)": [f"{trial.largest[-1]:.2e}" for trial in trials],
        "FCLib merit": [f"{trial.merit:.2e}" for trial in trials if trial.merit is not None],
        "outcome": [": ".join(filter(None, (trial.outcome, trial.reason))) for trial in trials],
    }
    aligned = []
    for heading, cells in columns.items():
        if cells:
            align = str.ljust if heading in ("method", "outcome") else str.rjust
            width = max(map(len, (heading, *cells)))
            aligned.append([align(cell, width) for cell in (heading, *cells)])
    return "\n".join("  ".join(row).rstrip() for row in zip(*aligned, strict=True))
