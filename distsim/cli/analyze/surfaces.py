"""The command that measures a free surface."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from distsim.cli import options as o
from distsim.cli.analyze import sweeps
from distsim.cli.analyze.answers import Answer, Outputs, Up
from distsim.errors import InputError

if TYPE_CHECKING:
    from distsim.analysis import Frame, Run, Work
    from distsim.analysis.flow.surface import SurfaceAngle, SurfaceHistory


def surface(
    source: o.Source,
    shape: Annotated[
        Literal["plane", "cone", "ridge"] | None, typer.Option(help="By default, whichever fits best.")
    ] = None,
    frame: o.FrameNumber = -1,
    start: o.Start = None,
    stop: o.Stop = None,
    match: Annotated[
        str | None,
        typer.Option(
            metavar="ANGLE", help='In a folder of runs, find the value that gives this, as "27 deg".'
        ),
    ] = None,
    unit: o.Unit = None,
    diameter: o.Diameter = None,
    periodic: o.Periodic = None,
    up: Up = None,
    as_json: o.Json = False,
    csv: o.Csv = None,
    plot: o.Plot = None,
) -> None:
    """The angle of a heap's, a crater's or a drum's surface: in one frame, or averaged from --start."""
    from distsim.analysis import open_run, surface_angle
    from distsim.analysis.flow.surface import surface_history
    from distsim.analysis.windows import between

    averaged = start is not None or stop is not None
    across_runs = unit is None and diameter is None and periodic is None and sweeps.is_sweep(source)
    if averaged and frame != -1:
        raise InputError("--frame picks one frame, and --start and --stop several. Give only one kind.")
    if match is not None and not across_runs and source.exists():
        raise InputError(f"{source}: --match compares runs. Give the folder that holds them.")
    target = None if match is None else _degrees(match)

    def measure(work: Work) -> Answer:
        def angle_and_error(run: Run) -> tuple[float, float]:
            if averaged:
                history = surface_history(between(run, start, stop), shape, up, work)
                return float(history.angle.mean()), history.deviation
            result = surface_angle(run[frame], shape=shape, up=up)
            return result.angle, result.angle_error

        if across_runs:
            return sweeps.surface_across(source, angle_and_error, target)
        run = open_run(source, unit=unit, diameter=diameter, periodic=periodic)
        if averaged:
            return _averaged(surface_history(between(run, start, stop), shape, up, work))
        state = run[frame]
        return _single(state, surface_angle(state, shape=shape, up=up))

    outputs = Outputs(source, as_json, csv, plot)
    if averaged:
        outputs.shared(measure)
    else:
        from distsim.analysis.work import ALONE

        outputs.alone(lambda: measure(ALONE))


def _degrees(text: str) -> float:
    from distsim.scene.units import ANGLE, to_si

    try:
        return math.degrees(to_si(text, ANGLE))
    except InputError as error:
        raise InputError(f"--match: {error}") from None


def _single(frame: Frame, result: SurfaceAngle) -> Answer:
    from distsim.analysis.plots.flow import surface_figure

    summary = {
        "Angle": f"{result.angle:.2f} degrees, with standard error {result.angle_error:.2f}",
        "Fit": f"a {'hollow ' * result.is_hollow}{result.shape}, with scatter {result.scatter:.3g} m",
    }
    values = {
        "angle_degrees": result.angle,
        "angle_error_degrees": result.angle_error,
        **{name: getattr(result, name) for name in ("shape", "is_hollow", "scatter")},
        "time": frame.time if frame.scene else None,
    }
    table = {name: getattr(result, name) for name in ("distance", "height", "fitted", "used")}
    return Answer(summary, values, table, lambda: surface_figure(frame, result))


def _averaged(history: SurfaceHistory) -> Answer:
    from distsim.analysis.plots.flow import surface_history_figure

    mean, time = history.angle.mean(), history.time
    summary = {
        "Angle": f"{mean:.2f} degrees on average, with standard deviation {history.deviation:.2f}",
        "Frames": f"{len(time):,}, from {time[0]:.6g} to {time[-1]:.6g} s",
    }
    values = {"angle_degrees": mean, "angle_deviation_degrees": history.deviation}
    table = {"time": time, "angle_degrees": history.angle}
    return Answer(summary, values, table, lambda: surface_history_figure(history), "history")
