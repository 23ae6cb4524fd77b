"""The commands that measure flow."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from distsim.cli import options as o
from distsim.cli.analyze import sweeps
from distsim.cli.analyze.answers import Answer, Outputs, Table, Up, shown

if TYPE_CHECKING:
    from distsim.analysis import Work
    from distsim.analysis.flow.field import FlowField

_Cell = Annotated[
    float | None,
    typer.Option("--cell", metavar="SIZE", help="A cell's edge (m). By default, 1 to 1.5 diameters."),
]

_STAY = ("left", "inside", "median", "mean", "mean_is_lower_bound")
_STATES = {
    "flowing": "still flowing",
    "jammed": "jammed, with bodies left above the opening",
    "drained": "drained",
    "closed": "stopped, because the way was closed",
    "waiting": "nothing has left",
}


def flow(
    source: o.Source,
    view: Annotated[
        Literal["rz", "xz", "yz", "xy"] | None,
        typer.Option(help="Average round the axis (rz) or, as for a drum by default, through the depth."),
    ] = None,
    start: o.Start = None,
    stop: o.Stop = None,
    cell: _Cell = None,
    centre: o.Centre = None,
    stagnant: Annotated[
        float, typer.Option(metavar="FRACTION", help="Of the typical speed, below which a cell is stagnant.")
    ] = 0.05,
    unit: o.Unit = None,
    diameter: o.Diameter = None,
    periodic: o.Periodic = None,
    up: Up = None,
    as_json: o.Json = False,
    csv: o.Csv = None,
    plot: o.Plot = None,
) -> None:
    """Mean velocity, streamlines and stagnant zones, by default during the steady discharge."""
    from distsim.analysis import flow_field, open_run
    from distsim.analysis.plots.flow import flow_figure

    def measure(work: Work) -> Answer:
        run = open_run(source, unit=unit, diameter=diameter, periodic=periodic)
        field = flow_field(
            run,
            view=view,
            start=start,
            stop=stop,
            cell=cell,
            centre=centre,
            stagnant=stagnant,
            up=up,
            work=work,
        )
        is_round = field.view[0] == "r"
        summary = {
            "Speed": f"{field.typical_speed:.4g} m/s, typically",
            "Stagnant": f"{field.stagnant_fraction:.1%} of the solid moves at under {stagnant:.3g} of that",
            "View": f"(r, {field.view[1]}), round the axis"
            if is_round
            else f"{field.view}, through the depth",
            "Frames": _frames(field),
        }
        values = {
            **{
                name: getattr(field, name)
                for name in ("view", "typical_speed", "stagnant_fraction", "times", "frames")
            },
            "centre": field.centre if is_round else None,
            "streamlines": [{"time": line.time, "points": line.points} for line in field.streamlines],
        }
        return Answer(
            summary, values, _cells(field), lambda: flow_figure(field), "cells" if as_json else None
        )

    Outputs(source, as_json, csv, plot).shared(measure)


def channels(
    source: o.Folder,
    count: Annotated[int, typer.Option(metavar="N", help="The number of channels.")] = 5,
    start: o.Start = None,
    stop: o.Stop = None,
    cell: _Cell = None,
    centre: o.Centre = None,
    as_json: o.Json = False,
    csv: o.Csv = None,
    plot: o.Plot = None,
) -> None:
    """Channels about the axis that carry equal flows: their boundaries and transit times."""
    from distsim.analysis import flow_field, open_run
    from distsim.analysis.flow.channels import check_count, flow_channels
    from distsim.analysis.plots.flow import channels_figure

    def measure(work: Work) -> Answer:
        field = flow_field(
            open_run(source), view="rz", start=start, stop=stop, cell=cell, centre=centre, work=work
        )
        result = flow_channels(field, count)
        axis = result.vertical.name
        times = ", ".join(f"{time:.4g}" for time in result.transit_times)
        summary = {
            "Transit": f"{times} s, from the axis outwards",
            "Flow": f"{result.flow:.4g} m^3/s of solid, in {count} equal parts",
            "Heights": "from {} = {:.4g} to {:.4g} m".format(axis, *result.span[:: -result.vertical.sign]),
            "Frames": _frames(field),
        }
        values = {
            **{name: getattr(result, name) for name in ("transit_times", "solid", "flow", "span")},
            **{name: getattr(field, name) for name in ("centre", "times", "frames")},
        }
        table = {axis: result.z, **{f"r{k}": radii for k, radii in enumerate(result.radii.T)}}
        return Answer(summary, values, table, lambda: channels_figure(result), "boundaries")

    check_count(count)
    Outputs(source, as_json, csv, plot).shared(measure)


def discharge(
    source: o.Folder,
    outlet: Annotated[str | None, typer.Option(metavar="NAME", help="Count only this outlet.")] = None,
    plane: Annotated[
        float | None,
        typer.Option(metavar="Z", help="Count bodies that go down through this place (m) on the vertical."),
    ] = None,
    start: o.Start = None,
    stop: o.Stop = None,
    as_json: o.Json = False,
    csv: o.Csv = None,
    plot: o.Plot = None,
) -> None:
    """The mass rate in the steady part of a discharge, its uncertainty, and any jam.

    For a folder of runs, each one's rate, and Beverloo's law if the opening is what differs.
    """
    from distsim.analysis import discharge_rate, open_run
    from distsim.analysis.plots.flow import discharge_figure

    def measure(work: Work) -> Answer:
        rate_of = partial(discharge_rate, outlet=outlet, plane=plane, start=start, stop=stop, work=work)
        if sweeps.is_sweep(source):
            return sweeps.discharge_across(source, rate_of)
        result = rate_of(open_run(source))
        mass = result.mass[-1] if len(result.mass) else 0.0
        error = f" +/- {result.mass_rate_error:.2g}" if result.mass_rate_error >= 0 else ""
        summary = {
            "Mass rate": f"{result.mass_rate:.6g}{error} kg/s",
            "Steady": "from {:.6g} to {:.6g} s".format(*result.steady) if result.steady else "never",
            "Total": f"{mass:.6g} kg in {result.bodies:,} bodies, through {outlet or result.where}",
            "State": f"{_STATES[result.state]}, at {result.end:.6g} s",
        }
        names = ("mass_rate", "mass_rate_error", "steady", "state", "jammed", "pauses", "bodies", "plane")
        values = {**{name: getattr(result, name) for name in names}, "mass": mass}
        return Answer(
            summary, values, {"time": result.time, "mass": result.mass}, lambda: discharge_figure(result)
        )

    Outputs(source, as_json, csv, plot).shared(measure)


def residence(
    source: o.Folder,
    bins: Annotated[int, typer.Option(metavar="N", help="Rings of entry radius.")] = 5,
    centre: o.Centre = None,
    as_json: o.Json = False,
    csv: o.Csv = None,
    plot: o.Plot = None,
) -> None:
    """Residence time by entry radius, allowing for the bodies still inside."""
    from distsim.analysis import open_run, residence_times
    from distsim.analysis.plots.flow import residence_figure

    def measure() -> Answer:
        result = residence_times(open_run(source), bins=bins, centre=centre)
        overall, since = result.overall, result.since
        summary = {
            "Median": shown(overall.median, "s"),
            "Mean": "at least " * overall.mean_is_lower_bound + shown(overall.mean, "s"),
            **({"Inventory / rate": shown(result.turnover, "s")} if result.turnover > 0 else {}),
            "Passes": f"{overall.left:,} ended, and {overall.inside:,} still inside",
            "Clock": "from each insertion; any starting bed is left out"
            if since is None
            else f"from the first removal, at {since:.6g} s",
        }
        values = {**{name: getattr(overall, name) for name in _STAY}, "centre": result.centre, "since": since}
        values["inventory_over_rate"] = result.turnover
        rings = {name: [getattr(ring, name) for ring in result.rings] for name in _STAY}
        table = {"lo": result.edges[:-1], "hi": result.edges[1:], **rings}
        return Answer(summary, values, table, lambda: residence_figure(result), "rings")

    Outputs(source, as_json, csv, plot).alone(measure)


def mixing(
    source: o.Source,
    by: Annotated[
        Literal["type", "material", "size", "x", "y", "z"] | None,
        typer.Option(help="What tells the two kinds apart; x, y or z is the half that each body began in."),
    ] = None,
    tracer: Annotated[
        str | None, typer.Option(metavar="LABEL", help="The type or material to follow among the rest.")
    ] = None,
    cell: Annotated[
        float | None,
        typer.Option(metavar="SIZE", help="A cubic sample's edge (m). By default it holds 30 bodies."),
    ] = None,
    unit: o.Unit = None,
    diameter: o.Diameter = None,
    periodic: o.Periodic = None,
    as_json: o.Json = False,
    csv: o.Csv = None,
    plot: o.Plot = None,
) -> None:
    """Lacey's mixing index against time: 0 is segregated, 1 a random mixture."""
    from distsim.analysis import mixing_index, open_run
    from distsim.analysis.plots.flow import mixing_figure

    def measure(work: Work) -> Answer:
        run = open_run(source, unit=unit, diameter=diameter, periodic=periodic)
        result = mixing_index(run, by=by, tracer=tracer, cell=cell, work=work)
        summary = {
            "Lacey index": f"{shown(result.index[-1])} at {result.time[-1]:.6g} s",
            "Tracers": f"bodies with {result.tracer}",
            "Samples": f"{result.samples[-1]:,} cubes of {result.cell:.4g} m",
        }
        values = {"index": result.index[-1], "by": result.by, "tracer": result.tracer, "cell": result.cell}
        table = {"time": result.time, "index": result.index, "samples": result.samples}
        return Answer(summary, values, table, lambda: mixing_figure(result), "history")

    Outputs(source, as_json, csv, plot).shared(measure)


def _frames(field: FlowField) -> str:
    return f"{field.frames:,}, from {field.times[0]:.6g} to {field.times[1]:.6g} s"


def _cells(field: FlowField) -> Table:
    """The cells that held a body."""
    i, j = field.samples.nonzero()
    table: dict[str, object] = {}
    for name, edges, rows in zip(field.view, field.edges, (i, j), strict=True):
        table |= {f"{name}_lo": edges[rows], f"{name}_hi": edges[rows + 1]}
    across, vertical = field.view[0], field.view[1]
    sideways = "theta" if across == "r" else "xyz".replace(across, "").replace(vertical, "")
    return {
        **table,
        **dict(zip((f"v{across}", f"v{sideways}", f"v{vertical}"), field.velocity[i, j].T, strict=True)),
        "samples": field.samples[i, j],
        "stagnant": field.stagnant[i, j],
    }
