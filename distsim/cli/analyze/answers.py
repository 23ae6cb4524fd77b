"""Giving a measurement as text, JSON, CSV and a plot: once, however many ranks made it."""

from __future__ import annotations

import json
import math
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from distsim.cli.reporting import is_first_rank
from distsim.errors import InputError

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from distsim.analysis import Profile, Work

Table = Mapping[str, Any]  # A column's name, and its values as an array or a list.

Up = Annotated[
    str | None,
    typer.Option(
        "--up", metavar="AXIS", help="Which way is up, such as y or -z. By default, against gravity."
    ),
]

FORMAT_VERSION = 1

_ROWS_AT_ONCE = 10_000
_SHOWN_ALONE, _SHOWN_BESIDE_FILES = 1000, 12  # the most rows of a table that is printed


@dataclass(frozen=True)
class Answer:
    summary: Mapping[str, str]  # the headings and lines of the text
    values: Mapping[str, object]  # for --json
    table: Table = field(default_factory=dict)  # for --csv
    figure: Callable[[], Figure] | None = None
    listed_as: str | None = None  # a short table is also printed, and goes in the JSON under this key


@dataclass(frozen=True)
class Outputs:
    """Where an answer goes. Creating one checks the destinations, before any long work."""

    source: Path
    as_json: bool
    csv: Path | None
    plot: Path | None

    def __post_init__(self) -> None:
        from distsim.analysis.destinations import check_destination
        from distsim.analysis.plots import check_picture_name

        for path in filter(None, (self.csv, self.plot)):
            check_destination(path, self.source)
        if self.plot:
            check_picture_name(self.plot)
        if self.csv and self.plot and self.csv.resolve() == self.plot.resolve():
            raise InputError(f"{self.csv}: is named by both --csv and --plot. Give two names.")

    def alone(self, measure: Callable[[], Answer]) -> None:
        """For quick work: under a launcher, the other ranks have nothing to do."""
        if is_first_rank():
            with self._naming_source():
                answer = measure()
            self._give(answer)

    def shared(self, measure: Callable[[Work], Answer]) -> None:
        from distsim.analysis import Work
        from distsim.ranks.launcher import failing_together, open_world

        try:
            world = open_world()
        except InputError:  # A launcher whose MPI we cannot join: slower, but still right.
            self.alone(lambda: measure(Work(progress=True)))
            return
        with failing_together(world), self._naming_source():
            answer = measure(Work(world.comm, progress=True))
        if world.rank == 0:
            self._give(answer)

    @contextmanager
    def _naming_source(self) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            if f"{self.source}" in str(error).partition(": ")[0] and ": " in str(error):
                raise
            raise InputError(f"{self.source}: {error}") from None

    def _give(self, answer: Answer) -> None:
        from distsim.analysis.destinations import write_csv
        from distsim.analysis.plots import save_picture

        if self.csv:
            write_csv(self.csv, list(answer.table), _rows(answer.table))
        if self.plot and answer.figure:
            save_picture(answer.figure(), self.plot)
        if self.as_json:
            listed = {answer.listed_as: records(answer.table)} if answer.listed_as else {}
            typer.echo(json.dumps(_plain({"format_version": FORMAT_VERSION, **listed, **answer.values})))
            return
        files = " and ".join(str(path) for path in (self.csv, self.plot) if path)
        lines = {**answer.summary, **({"Written": files} if files else {})}
        width = max(map(len, lines))
        typer.echo("\n".join(f"{heading:{width}}  {line}" for heading, line in lines.items()))
        length = len(next(iter(answer.table.values()), ()))
        if answer.listed_as and length <= (_SHOWN_BESIDE_FILES if files else _SHOWN_ALONE):
            typer.echo(f"\n{_aligned(answer.table)}")


def _aligned(table: Table) -> str:
    rows = [list(table), *([shown(cell) for cell in row] for row in _rows(table))]
    widths = [max(12, *map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join(" ".join(map(str.rjust, row, widths)) for row in rows)


def records(table: Table) -> list[dict[str, object]]:
    return [dict(zip(table, row, strict=True)) for row in _rows(table)]


def bins_of(profile: Profile) -> Table:
    import numpy as np

    edges, z = profile.edges, profile.z_edges
    if z is None:
        return {"lo": edges[:-1], "hi": edges[1:], "porosity": profile.porosity}
    ring, layer = np.indices(profile.porosity.shape).reshape(2, -1)
    limits = {
        "r_lo": edges[ring],
        "r_hi": edges[ring + 1],
        f"{profile.axis}_lo": z[layer],
        f"{profile.axis}_hi": z[layer + 1],
    }
    return {**limits, "porosity": profile.porosity.ravel(), "volume": profile.volume.ravel()}


def shown(value: object, unit: str = "") -> str:
    value = _plain(value)
    if value is None:
        return "unknown" if unit else "-"
    return f"{value:.6g} {unit}".strip() if isinstance(value, float) else str(value)


def _rows(table: Table) -> Iterator[tuple[object, ...]]:
    for start in range(0, len(next(iter(table.values()))), _ROWS_AT_ONCE):
        yield from zip(
            *(_plain(column[start : start + _ROWS_AT_ONCE]) for column in table.values()), strict=True
        )


def _plain(value: Any) -> Any:
    """Python's own types, with None for a number that is not finite: null in JSON, an empty cell in CSV."""
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return {key: _plain(item) for key, item in value.items()} if isinstance(value, dict) else value
