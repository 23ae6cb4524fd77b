"""The bodies that a run's inlets and outlets have put in and taken out."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from distsim.analysis.frame import Frame
from distsim.analysis.logs import read_log
from distsim.analysis.sources import Run
from distsim.errors import InputError
from distsim.fields import Columns
from distsim.files.logs import as_text


def has_events(run: Run) -> bool:
    return run.folder is not None and (run.folder / "events.csv").exists()


def outlets_of(frame: Frame, name: str | None = None) -> list[Any]:
    """The scene's outlets, or the one of that name."""
    outlets = frame.scene.outlets if frame.scene else ()
    chosen = [outlet for outlet in outlets if name in (None, outlet.name)]
    if name is not None and not chosen:
        names = ", ".join(outlet.name for outlet in outlets)
        remedy = f"Choose from: {names}." if outlets else "The scene has none, so leave out --outlet."
        raise InputError(f'There is no outlet "{name}". {remedy}')
    return chosen


def read_events(
    run: Run, event: str, types: Mapping[str, type], name: str | None = None
) -> Iterator[Columns]:
    """Blocks of the `insert` or the `remove` rows."""
    if run.folder is None:
        raise InputError("One frame has no history of inlets and outlets. Give a run folder.")
    for block in read_log(run.folder / "events.csv", {**types, "event": str, "name": str}):
        kept = block["event"] == event
        if name is not None:
            kept &= np.isin(block["name"], [name, as_text(name)])
        yield {column: block[column][kept] for column in types}
