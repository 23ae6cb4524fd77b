"""The list of commands. Each imports what it needs only when it runs."""

from typing import Annotated

import typer

from distsim.cli import analyze, export, machine, pictures, run, scenes, solvers

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,  # Markup would swallow the [tables] in help texts.
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"distsim {version('distsim')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Granular simulation on CPUs and GPUs. To start: distsim run pebble-bed"""


app.command()(run.run)
app.command()(scenes.check)
app.command()(scenes.examples)
app.command()(scenes.schema)
app.add_typer(analyze.app, name="analyze")
app.command()(export.export)
app.command()(pictures.render)
app.command()(pictures.report)
app.command()(solvers.solvers)
app.command()(machine.doctor)
app.command()(machine.bench)
