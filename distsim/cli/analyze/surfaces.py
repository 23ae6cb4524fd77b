"""The command that measures a free surface."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from distsim.cli import options as o
from distsim.cli.analyze.answers import Answer, attributes, time_of, time_span
from distsim.cli.analyze.commands import Reader
from distsim.errors import InputError

if TYPE_CHECKING:
    from distsim.analysis import Frame, Run, Work
    from distsim.analysis.flow.surface import SurfaceAngle, SurfaceHistory


def surface(
    reader: Reader,
    work: Work,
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
    up: o.Up = None,
) -> Answer:
    """The angle of a heap's, a crater's or a drum's surface: in one frame, or averaged from --start."""
    from distsim.analysis.flow.surface import surface_angle, surface_history
    from distsim.cli.analyze.sweeps import surface_across

    averaged = start is not None or stop is not None
    if averaged and frame != -1:
        raise InputError("--frame picks one frame, and --start and --stop several. Give only one kind.")

    def angle_and_error(run: Run) -> tuple[float, float]:
        if averaged:
            history = surface_history(run.between(start, stop), shape, up, work)
            return float(history.angle.mean()), history.deviation
        result = surface_angle(run[frame], shape=shape, up=up)
        return result.angle, result.angle_error

    if reader.is_sweep:
        return surface_across(reader.source, angle_and_error, None if match is None else _degrees(match))
    run = reader.open()
    if match is not None:
        raise InputError("--match compares runs. Give the folder that holds them.")
    if averaged:
        return _averaged(surface_history(run.between(start, stop), shape, up, work))
    state = run[frame]
    return _single(state, surface_angle(state, shape=shape, up=up))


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
        **attributes(result, "shape", "is_hollow", "scatter"),
        "time": time_of(frame),
    }
    table = attributes(result, "distance", "height", "fitted", "used")
    return Answer(summary, values, table, lambda: surface_figure(frame, result))


def _averaged(history: SurfaceHistory) -> Answer:
    from distsim.analysis.plots.flow import surface_history_figure

    mean, time = history.angle.mean(), history.time
    summary = {
        "Angle": f"{mean:.2f} degrees on average, with standard deviation {history.deviation:.2f}",
        "Frames": f"{len(time):,}, {time_span(time[0], time[-1])}",
    }
    values = {"angle_degrees": mean, "angle_deviation_degrees": history.deviation}
    table = {"time": time, "angle_degrees": history.angle}
    return Answer(summary, values, table, lambda: surface_history_figure(history), "history")
