"""`distsim analyze`: measurements of a run, a snapshot or a particle file."""

import typer

from distsim.cli.analyze import flow, forces, voids
from distsim.cli.analyze.commands import as_command

app = typer.Typer(help="Measure a run, a sweep of runs, a snapshot or a particle file.", no_args_is_help=True)

app.command()(as_command(voids.porosity, parallel_with=("against_time",)))
app.command()(as_command(voids.grid))
app.command()(as_command(voids.voronoi))
app.command()(as_command(flow.flow))
app.command()(as_command(flow.channels))
app.command()(as_command(flow.discharge))
app.command()(as_command(flow.residence))
app.command()(as_command(flow.mixing))
app.command()(as_command(flow.surface, parallel_with=("start", "stop")))
app.command()(as_command(forces.contacts))
app.command()(as_command(forces.walls, parallel_with=("pressure",)))
