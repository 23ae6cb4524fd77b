"""`distsim export`, `render` and `report`: writing a source as a data file, a picture, a film or a page."""

import warnings
from pathlib import Path
from typing import Annotated

import typer

from distsim.cli.options import Diameter, FrameNumber, Periodic, Reader, Source, Unit
from distsim.cli.reporting import is_first_rank
from distsim.errors import InputError

_FORMATS = (
    "The file to write: .csv; .data or .dump (LAMMPS); .pbed (Serpent); .npz (OpenMC); .stl; "
    "or the walls for ParaView, as .vtp or, for every frame, .vtp.series."
)
_FIELDS = (
    "x, y, z, r, radius, diameter, speed, vx, vy, vz, spin, wx, wy, wz, mass, id, pass, type, material, "
    "volume, shape, contacts, load (their normal forces, summed), "
    "temperature, wear and others that the run has, or one of the scene's [fields]. "
    "By default, one in which the bodies differ."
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
    universe: Annotated[
        str | None,
        typer.Option(
            metavar="BY",
            help="Number universes from 1 by type (the default for .pbed), id, pass, or a field's bins, "
            "as in burnup:30,60,90. type+pass and the like add 1000 times the type.",
        ),
    ] = None,
    keep_lines: Annotated[
        bool,
        typer.Option(
            "--keep-lines",
            help="Keep each body on its line in every frame of the run; a new one takes a retired one's.",
        ),
    ] = False,
    unit: Unit = None,
    diameter: Diameter = None,
    periodic: Periodic = None,
) -> None:
    """Write one frame, sorted by id, for a spreadsheet, LAMMPS, Serpent, OpenMC, a mesher or ParaView."""
    from distsim.analysis import export_frame
    from distsim.analysis.destinations import check_destination
    from distsim.analysis.exporting.export import WALL_SERIES, format_of
    from distsim.analysis.exporting.walls import write_wall_series

    if not is_first_rank():
        return
    check_destination(output, source)
    reader = Reader(source, unit, diameter, periodic)
    if output.name.lower().endswith(WALL_SERIES):
        given = vessel, contacts, contact_size, facets, universe
        if remove_overlap or keep_lines or frame != -1 or given != (None,) * len(given):
            raise InputError(f"{output}: holds the walls of every frame. Give only --to-unit and --origin.")
        write_wall_series(run := reader.open(), output, to_unit or "m", origin)
        typer.echo(f"Wrote the walls of {len(run):,} frames to {output}, with lengths in {to_unit or 'm'}.")
        return
    format_of(output)  # Fails before a large source is read.
    run = reader.open()
    result = export_frame(
        run[frame],
        output,
        unit=to_unit,
        origin=origin,
        remove_overlap=remove_overlap,
        vessel=vessel,
        contacts=contacts,
        contact_size=contact_size,
        facets=facets,
        universe=universe,
        keep_lines=run if keep_lines else None,
    )
    has_bodies = output.suffix.lower() != ".vtp"
    if has_bodies and not result.count:
        warnings.warn(f"{source}: the frame holds no bodies. Choose another with --frame.", stacklevel=1)
    content = f"{result.count:,} bodies" if has_bodies else "the walls"
    typer.echo("\n".join([f"Wrote {content} to {output}, with lengths in {result.unit}.", *result.notes]))


def render(
    source: Source,
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="FILE", help="A picture (.png) or a film (.gif, .mp4).")
    ],
    frame: Annotated[
        int | None, typer.Option(metavar="K", help="Which snapshot a picture shows; by default the last.")
    ] = None,
    colour: Annotated[str | None, typer.Option("--colour", "--color", metavar="FIELD", help=_FIELDS)] = None,
    colour_range: Annotated[
        tuple[float, float] | None, typer.Option(metavar="LOW HIGH", help="The ends of the colour bar.")
    ] = None,
    colour_frame: Annotated[
        int | None, typer.Option(metavar="K", help="Each body keeps the colour that it had in this snapshot.")
    ] = None,
    cut: Annotated[
        str | None,
        typer.Option(
            metavar="PART", help="Cut away a quarter (the default above 1,000 bodies), half or none."
        ),
    ] = None,
    walls: Annotated[
        list[str] | None,
        typer.Option(
            metavar="[NAME=]STYLE",
            help="glass (the default: see-through where they would hide the bodies), solid, clear or none; "
            "a colour; or both. Repeat it for single walls, as in belt=solid:black.",
        ),
    ] = None,
    chains: Annotated[
        bool,
        typer.Option(
            "--chains",
            help="Draw force chains: the contacts above the mean force, or above --colour-range's LOW.",
        ),
    ] = False,
    look_from: Annotated[
        tuple[float, float, float] | None,
        typer.Option(metavar="X Y Z", help="The direction from the bodies to the camera."),
    ] = None,
    box: Annotated[
        tuple[float, float, float, float, float, float] | None,
        typer.Option(metavar="X0 X1 Y0 Y1 Z0 Z1", help="Show only this box (m): a slice or a close-up."),
    ] = None,
    size: Annotated[
        int | None, typer.Option(metavar="PIXELS", help="The view's longer side: 1000, or 640 for a film.")
    ] = None,
    fps: Annotated[float | None, typer.Option(metavar="N", help="A film's frames a second: 10.")] = None,
    unit: Unit = None,
    diameter: Diameter = None,
    periodic: Periodic = None,
) -> None:
    """Draw the bodies and walls, shaded and cut away. Needs no display or GPU."""
    from distsim.analysis import Work
    from distsim.analysis.destinations import check_destination
    from distsim.analysis.pictures import rendering
    from distsim.ranks.launcher import failing_together, open_world
    from distsim.ranks.world import World

    film = rendering.is_film(output)
    if film and frame is not None:
        raise InputError(f"{output}: a film shows every frame. Leave out --frame, or write a .png.")
    if not film and not is_first_rank():
        return
    world = open_world() if film else World()
    with failing_together(world):
        check_destination(output, source)
        run = Reader(source, unit, diameter, periodic).open()
        run = run[: min(world.gather(len(run)))]  # Ranks may see different lengths of a growing run.
        rendering.render(
            run if film else run[-1 if frame is None else frame],
            output,
            colour=colour,
            colour_range=colour_range,
            colour_frame=None if colour_frame is None else run[colour_frame],
            cut=cut,
            walls=walls or (),
            chains=chains,
            look_from=look_from,
            box=box,
            size=size,
            fps=fps,
            work=Work(world.comm, progress=True),
        )
    if world.rank == 0:
        typer.echo(f"Wrote {f'a film of {len(run):,} frames' if film else 'a picture'} to {output}.")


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
    """Write one offline HTML page: a 3D view, the measures that fit the run, convergence and the scene."""
    from distsim.analysis.pictures import write_report

    if not is_first_rank():
        return
    output = output or (source / "report.html" if source.is_dir() else Path(f"{source.stem}-report.html"))
    write_report(source, output, frame=frame, unit=unit, diameter=diameter, periodic=periodic)
    typer.echo(f"Wrote {output}. Open it in a browser; it needs no network.")
