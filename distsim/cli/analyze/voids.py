"""The commands that measure void fraction."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated, Literal

import typer

from distsim.cli import options as o
from distsim.cli.analyze import sweeps
from distsim.cli.analyze.answers import Answer, Outputs, Up, bins_of, shown
from distsim.errors import InputError

if TYPE_CHECKING:
    from distsim.analysis import Frame, Porosity, Run, Work
    from distsim.analysis.regions import Region


def porosity(
    source: o.Source,
    box: o.BoxLimits = None,
    cylinder: o.CylinderLimits = None,
    inner_radius: o.InnerRadius = None,
    centre: o.Centre = None,
    profile: Annotated[
        Literal["radial", "axial", "rz"] | None, typer.Option(help="Also measure a profile.")
    ] = None,
    bins: Annotated[
        int | None, typer.Option(metavar="N", help="Bins in the profile. By default, 8 to a diameter.")
    ] = None,
    against_time: Annotated[
        bool, typer.Option("--against-time", help="Measure every frame of a run.")
    ] = False,
    frame: o.FrameNumber = -1,
    unit: o.Unit = None,
    diameter: o.Diameter = None,
    periodic: o.Periodic = None,
    up: Up = None,
    as_json: o.Json = False,
    csv: o.Csv = None,
    plot: o.Plot = None,
) -> None:
    """The void fraction, exact for spheres. With no region, that of the bed's bulk.

    For a folder of runs, the mean and the spread.
    """
    from distsim import analysis

    region = o.region_of(box, cylinder, inner_radius, centre)
    if against_time and (profile or bins is not None or frame != -1):
        raise InputError(
            "--against-time gives one number for every frame. Leave out --profile, --bins and --frame."
        )
    across_runs = unit is None and diameter is None and periodic is None and sweeps.is_sweep(source)
    if across_runs and up:
        raise InputError(
            "--up is for one bed. In a folder of runs, each scene's gravity says which way is up."
        )
    if (csv or plot) and not (profile or against_time or across_runs):
        raise InputError(f"{'--csv' if csv else '--plot'} saves a profile. Add --profile or --against-time.")

    def measure() -> Answer:
        state = analysis.open_run(source, unit=unit, diameter=diameter, periodic=periodic)[frame]
        result = analysis.porosity(state, region, profile=profile, bins=bins, up=up)
        return _porosity(state, result, region is None, up)

    outputs = Outputs(source, as_json, csv, plot)
    if against_time:
        outputs.shared(
            lambda work: _history(
                analysis.open_run(source, unit=unit, diameter=diameter, periodic=periodic), region, up, work
            )
        )
    elif across_runs:
        outputs.alone(lambda: sweeps.porosity_across(source, region, frame, profile, bins))
    else:
        outputs.alone(measure)


def grid(
    source: o.Source,
    box: o.BoxLimits = None,
    cells: Annotated[
        tuple[int, int, int] | None,
        typer.Option(
            metavar="NX NY NZ", help="Cells along each axis. By default they are two diameters wide."
        ),
    ] = None,
    frame: o.FrameNumber = -1,
    unit: o.Unit = None,
    diameter: o.Diameter = None,
    periodic: o.Periodic = None,
    up: Up = None,
    as_json: o.Json = False,
    csv: o.Csv = None,
    plot: o.Plot = None,
) -> None:
    """The void fraction on a Cartesian grid, for CFD. With no box, round the whole bed."""
    import numpy as np

    from distsim.analysis import Box, open_run, porosity_grid
    from distsim.analysis.plots.voids import grid_figure

    region = Box(box[:2], box[2:4], box[4:]) if box else None

    def measure(work: Work) -> Answer:
        state = open_run(source, unit=unit, diameter=diameter, periodic=periodic)[frame]
        result = porosity_grid(state, region, cells=cells, up=up, work=work)
        shape = result.porosity.shape
        middles = np.meshgrid(
            *((axis[1:] + axis[:-1]) / 2 for axis in result.edges), indexing="ij", copy=False
        )
        columns = {
            **dict(zip("xyz", middles, strict=True)),
            "porosity": result.porosity,
            "volume": result.volume,
        }
        return Answer(
            {
                "Porosity": f"{result.mean:.6f} inside the vessel, with any space above the bed",
                "Region": str(result.region),
                "Cells": f"{' x '.join(map(str, shape))}, with {np.sum(result.volume == 0):,} outside it",
            },
            {
                "porosity": result.mean,
                **_frame_values(state),
                "region": result.region.to_dict(),
                "cells": shape,
            },
            {name: column.flat for name, column in columns.items()},
            lambda: grid_figure(state, result),
        )

    Outputs(source, as_json, csv, plot).shared(measure)


def voronoi(
    source: o.Source,
    frame: o.FrameNumber = -1,
    unit: o.Unit = None,
    diameter: o.Diameter = None,
    periodic: o.Periodic = None,
    as_json: o.Json = False,
    csv: o.Csv = None,
    plot: o.Plot = None,
) -> None:
    """The void fraction round each body, from its radical Voronoi cell."""
    import numpy as np

    from distsim.analysis import open_run, voronoi_cells
    from distsim.analysis.beds import grains_of
    from distsim.analysis.plots.voids import voronoi_figure

    def measure(work: Work) -> Answer:
        state = open_run(source, unit=unit, diameter=diameter, periodic=periodic)[frame]
        cells = voronoi_cells(state, work=work)
        closed, median = int(np.isfinite(cells.volume).sum()), np.nanmedian(cells.porosity)
        place = {"id": state.id, **dict(zip("xyz", state.position.T, strict=True)), "radius": state.radius}
        return Answer(
            {
                "Porosity": f"{cells.mean:.6f} in the closed cells; the median cell has {median:.6f}",
                "Cells": f"{closed:,} closed, and {len(grains_of(state)) - closed:,} open to empty space",
            },
            {"porosity": cells.mean, "median": median, "closed_cells": closed, **_frame_values(state)},
            {**place, "volume": cells.volume, "porosity": cells.porosity},
            lambda: voronoi_figure(state, cells),
        )

    Outputs(source, as_json, csv, plot).shared(measure)


def _frame_values(frame: Frame) -> dict[str, object]:
    return {"bodies": len(frame), "time": frame.time if frame.scene else None}


def _porosity(frame: Frame, result: Porosity, is_bulk: bool, up: str | None) -> Answer:
    from distsim.analysis.beds import grains_of
    from distsim.analysis.plots import profile_figure
    from distsim.analysis.vertical import vertical_of

    grains, vertical = grains_of(frame), vertical_of(frame, up)
    is_cell = result.level is None and vertical.name in frame.periodic
    found = (
        " (the bed's bulk, a whole period)"
        if is_cell
        else " (the bed's bulk, without its floor and free surface)"
    )
    when = f", at {frame.time:.6g} s" if frame.scene else ""
    summary = {
        "Porosity": f"{result.porosity:.6f} (solid fraction {1 - result.porosity:.6f})",
        "Region": f"{result.region}" + found * is_bulk,
        "Volume": f"{result.volume:.6g} m^3 of it lies inside the vessel",
        "Bodies": f"{result.bodies:,}, of which {result.bodies_in_region:,} reach into the region{when}",
    }
    values = {
        "porosity": result.porosity,
        **_frame_values(frame),
        "bodies_in_region": result.bodies_in_region,
        "region": result.region.to_dict(),
        "volume": result.volume,
    }
    if parts := len(frame) - len(grains):
        summary["Volume"] += ", and outside machine parts"
        summary["Parts"] = f"{parts:,} of the bodies: neither grains nor void"
        values["parts"] = parts
    if result.level is not None:
        meaning = "on average, as gravity is tilted" if vertical.tilt > 1 else "were the bed levelled"
        summary["Top" if vertical.sign > 0 else "Surface"] = (
            f"{vertical.name} = {result.level:.4g} m, {meaning}"
        )
        values["level"] = result.level
    if frame.across is not None:
        summary["Porosity"] = f"{result.porosity:.6f} by area (area fraction {1 - result.porosity:.6f})"
        summary["Area"] = summary.pop("Volume").replace("m^3", "m^2")
        values["area"] = values.pop("volume")
    if frame.has_shapes:
        values["uncertainty"] = result.uncertainty
    if grains.has_shapes:
        sampled = f"within {result.uncertainty:.1g}, as bodies other than spheres are sampled"
        summary["Accuracy"] = sampled if result.uncertainty else "no sampling error in the region as a whole"
    if (profile := result.profile) is None:
        return Answer(summary, values)
    summary["Profile"] = f"{profile.kind}, {profile.porosity.size:,} bins with edges in metres"
    return Answer(
        summary, values, bins_of(profile), lambda: profile_figure(frame, result, profile), "profile"
    )


def _history(run: Run, region: Region | None, up: str | None, work: Work) -> Answer:
    from distsim.analysis import porosity_history
    from distsim.analysis.plots.voids import history_figure

    history = porosity_history(run, region, up=up, work=work)
    region = history.region
    return Answer(
        {
            "Porosity": f"{shown(history.porosity[-1])} at {history.time[-1]:.6g} s",
            "Region": str(region or "each frame's own bulk"),
        },
        {"porosity": history.porosity[-1], "region": region.to_dict() if region else None},
        {
            "time": history.time,
            "porosity": history.porosity,
            f"{history.axis}_lo": history.z[:, 0],
            f"{history.axis}_hi": history.z[:, 1],
        },
        lambda: history_figure(history, region),
        "history",
    )
