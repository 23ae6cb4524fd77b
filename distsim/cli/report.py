"""`distsim report`: one web page about a run."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

from distsim.cli.options import Diameter, FrameNumber, Periodic, Source, Unit
from distsim.cli.reporting import is_first_rank


def report(
    source: Source,
    output: Annotated[
        Path | None,
        typer.Option(
            "--output",
            "-o",
            metavar="FILE",
            help="By default report.html in a run folder, or NAME-report.html here for a file.",
        ),
    ] = None,
    frame: FrameNumber = -1,
    unit: Unit = None,
    diameter: Diameter = None,
    periodic: Periodic = None,
) -> None:
    """Write one offline HTML page: a 3D view, porosity profiles, convergence, timings and the scene."""
    from distsim.analysis.pictures import write_report

    if not is_first_rank():
        return
    output = output or (source / "report.html" if source.is_dir() else Path(f"{source.stem}-report.html"))
    write_report(source, output, frame=frame, unit=unit, diameter=diameter, periodic=periodic)
    typer.echo(f"Wrote {output}. Open it in a browser; it needs no network.")
