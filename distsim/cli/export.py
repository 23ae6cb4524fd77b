"""`distsim export`: one frame as a file for another program."""

import warnings
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from distsim.cli.options import Diameter, FrameNumber, Periodic, Source, Unit
from distsim.cli.reporting import is_first_rank
from distsim.errors import InputError

_FORMATS = (
    "The file to write: .csv; .data or .dump (LAMMPS); .pbed (Serpent); .npz (OpenMC); .stl; "
    "or the walls for ParaView, as .vtp or, for every frame, .vtp.series."
)


def export(
    source: Source,
    output: Annotated[Path, typer.Option("--output", "-o", metavar="FILE", help=_FORMATS)],
    frame: FrameNumber = -1,
    to_unit: Annotated[
        str | None,
        typer.Option(metavar="UNIT", help="The unit of the lengths written: m, or cm for .pbed and .npz."),
    ] = None,
    origin: Annotated[
        tuple[float, float, float], typer.Option(metavar="X Y Z", help="The point (m) that becomes 0, 0, 0.")
    ] = (0.0, 0.0, 0.0),
    remove_overlap: Annotated[
        bool | None,
        typer.Option(
            "--remove-overlap/--keep-overlap",
            help="Move bodies, at their size, until none overlaps another or a wall; or leave them. "
            "With neither, .pbed and .npz are parted, and shrunk if they must be.",
        ),
    ] = None,
    vessel: Annotated[
        tuple[float, float, float] | None,
        typer.Option(metavar="R Z0 Z1", help="Keep moved bodies in this cylinder (m); Z1 may be inf."),
    ] = None,
    contacts: Annotated[
        str | None,
        typer.Option(metavar="HOW", help="For .stl: flatten (the default), shrink, grow or bridge."),
    ] = None,
    contact_size: Annotated[
        float | None,
        typer.Option(metavar="F", help="By this fraction of a diameter: 0.01, or 0.1 for a bridge's width."),
    ] = None,
    facets: Annotated[
        int | None,
        typer.Option(metavar="N", help="For .stl, facets a sphere: 20, 80, 320 (default), 1280..."),
    ] = None,
    unit: Unit = None,
    diameter: Diameter = None,
    periodic: Periodic = None,
) -> None:
    """Write one frame, sorted by id, for a spreadsheet, LAMMPS, Serpent, OpenMC, a mesher or ParaView."""
    from distsim.analysis import export_frame, open_run
    from distsim.analysis.destinations import check_destination
    from distsim.analysis.exporting.export import WALL_SERIES, format_of
    from distsim.analysis.exporting.walls import write_wall_series

    if not is_first_rank():
        return
    check_destination(output, source)
    read = partial(open_run, source, unit=unit, diameter=diameter, periodic=periodic)
    if output.name.lower().endswith(WALL_SERIES):
        if remove_overlap or frame != -1 or (vessel, contacts, contact_size, facets) != (None,) * 4:
            raise InputError(f"{output}: holds the walls of every frame. Give only --to-unit and --origin.")
        write_wall_series(run := read(), output, to_unit or "m", origin)
        typer.echo(f"Wrote the walls of {len(run):,} frames to {output}, with lengths in {to_unit or 'm'}.")
        return
    format_of(output)  # Fails before a large source is read.
    state = read()[frame]
    result = export_frame(
        state,
        output,
        unit=to_unit,
        origin=origin,
        remove_overlap=remove_overlap,
        vessel=vessel,
        contacts=contacts,
        contact_size=contact_size,
        facets=facets,
    )
    has_bodies = output.suffix.lower() != ".vtp"
    if has_bodies and not result.count:
        warnings.warn(f"{source}: the frame holds no bodies. Choose another with --frame.", stacklevel=1)
    content = f"{result.count:,} bodies" if has_bodies else "the walls"
    typer.echo("\n".join([f"Wrote {content} to {output}, with lengths in {result.unit}.", *result.notes]))
