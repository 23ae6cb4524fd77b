"""`distsim render` and `report`: a picture of one frame, a film of a run, or a web page about it."""

from pathlib import Path
from typing import Annotated

import typer

from distsim.cli.options import Diameter, FrameNumber, Periodic, Source, Unit
from distsim.cli.reporting import is_first_rank
from distsim.errors import InputError

_FIELDS = (
    "x, y, z, r, radius, diameter, speed, vx, vy, vz, spin, wx, wy, wz, mass, id, pass, type, material, "
    "or one of the scene's [fields]. By default, one in which the bodies differ."
)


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
        str, typer.Option(metavar="STYLE", help="glass (where they would hide the bodies), solid or none.")
    ] = "glass",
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
    from distsim.analysis import open_run
    from distsim.analysis.destinations import check_destination
    from distsim.analysis.pictures import rendering
    from distsim.analysis.work import Work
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
        run = open_run(source, unit=unit, diameter=diameter, periodic=periodic)
        run = run[: min(world.gather(len(run)))]  # It may have grown between two ranks' looks at it.
        rendering.render(
            run if film else run[-1 if frame is None else frame],
            output,
            colour=colour,
            colour_range=colour_range,
            colour_frame=None if colour_frame is None else run[colour_frame],
            cut=cut,
            walls=walls,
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
    """Write one offline HTML page: a 3D view, porosity profiles, convergence, timings and the scene."""
    from distsim.analysis.pictures import write_report

    if not is_first_rank():
        return
    output = output or (source / "report.html" if source.is_dir() else Path(f"{source.stem}-report.html"))
    write_report(source, output, frame=frame, unit=unit, diameter=diameter, periodic=periodic)
    typer.echo(f"Wrote {output}. Open it in a browser; it needs no network.")
