"""`distsim check`, `examples` and `schema`: help with writing a scene."""

import json
from pathlib import Path
from typing import Annotated

import typer

from distsim.cli.options import Overrides, SceneName
from distsim.cli.reporting import is_first_rank
from distsim.errors import InputError
from distsim.examples import FILE_SETS, example_files, files_in_set


def check(scene: SceneName, overrides: Overrides = None) -> None:
    """Validate a scene, and estimate its memory and disk space."""
    from distsim.cli.scene_summary import summarise
    from distsim.scene import load_scene

    lines = list(summarise(load_scene(scene, overrides or ())))
    if is_first_rank():
        print("\n".join(lines))


def schema() -> None:
    """Print the JSON schema of scene files, with which an editor completes and checks keys."""
    from distsim.scene.schema import scene_schema

    print(json.dumps(scene_schema(), indent=2))


def examples(
    name: Annotated[str | None, typer.Argument(metavar="NAME", help="A scene, or a set of files.")] = None,
    into: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Copy it into this folder instead of printing it.")
    ] = None,
) -> None:
    """List the shipped scenes, tutorials and cluster jobs, or get one to start your own from."""
    scenes = example_files()
    if name is None:
        if into:
            raise InputError("--into copies an example. Name one; `distsim examples` lists them.")
        width = max(map(len, [*scenes, *FILE_SETS]))
        for scene, path in scenes.items():
            print(f"{scene:{width}}  {path.read_text(encoding='utf-8').splitlines()[0].removeprefix('# ')}")
        print("\nSets of files, for distsim examples NAME --into DIR:")
        for file_set, summary in FILE_SETS.items():
            print(f"{file_set:{width}}  {summary}")
    elif name not in scenes and name not in FILE_SETS:
        from distsim.scene.problems import suggest

        raise InputError(f'There is no example "{name}". {suggest(name, [*scenes, *FILE_SETS], "examples")}')
    elif into:
        _copy(files_in_set(name) if name in FILE_SETS else {Path(f"{name}.toml"): scenes[name]}, into)
    elif name in FILE_SETS:
        raise InputError(f'"{name}" is a set of files. To copy it here: distsim examples {name} --into .')
    else:
        typer.echo(scenes[name].read_bytes(), nl=False)  # Bytes, so that a copy is UTF-8 in any locale.


def _copy(files: dict[Path, Path], folder: Path) -> None:
    contents = {folder / place: file.read_bytes() for place, file in files.items()}
    try:
        for path, content in contents.items():
            if path.exists() and path.read_bytes() != content:
                raise InputError(f"{path}: differs from the shipped file, and would be lost. Move it first.")
        for path, content in contents.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)
            if content.startswith(b"#!"):
                mode = path.stat().st_mode
                path.chmod(mode | (mode & 0o444) >> 2)  # Whoever may read it may run it.
            print(path)
    except OSError as error:
        raise InputError(
            f"{error.filename}: cannot write: {error.strerror}. Choose another --into."
        ) from None
