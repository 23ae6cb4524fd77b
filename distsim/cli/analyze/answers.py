"""Writing a measurement as text, JSON, CSV and a plot: once, however many ranks made it."""

from __future__ import annotations

import json
import math
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import typer

from distsim.cli import options as o
from distsim.cli.reporting import is_first_rank
from distsim.errors import InputError

if TYPE_CHECKING:
    from distsim.analysis import Frame, Profile, Work
    from distsim.analysis.plots.canvas import Figure

Table = Mapping[str, Any]  # A column's name, and its values as an array or a list.

FORMAT_VERSION = 1

_PLOT_FORMATS = (".png", ".svg", ".pdf")
_ROWS_AT_ONCE = 10_000
_SHOWN_ALONE, _SHOWN_BESIDE_FILES = 1000, 12  # the most rows of a table that is printed


@dataclass(frozen=True)
class Answer:
    summary: Mapping[str, str]  # the headings and lines of the text
    values: Mapping[str, object]  # for --json
    table: Table = field(default_factory=dict)  # for --csv
    figure: Callable[[], Figure] | None = None
    listed_as: str | None = None  # the table's key in the JSON, if it goes there
    printed: bool = True  # whether such a table follows the text, if it is short


@dataclass(frozen=True)
class Outputs:
    """Where an answer goes. Creating one checks the destinations, before any long work."""

    source: o.Source
    as_json: o.Json = False
    csv: o.Csv = None
    plot: o.Plot = None

    def __post_init__(self) -> None:
        from distsim.analysis.destinations import check_destination

        for path in filter(None, (self.csv, self.plot)):
            check_destination(path, self.source)
        if self.plot and self.plot.suffix.lower() not in _PLOT_FORMATS:
            known = ", ".join(_PLOT_FORMATS)
            raise InputError(f"{self.plot}: the extension names no known picture format. Use {known}.")
        if self.csv and self.plot and self.csv.resolve() == self.plot.resolve():
            raise InputError(f"{self.csv}: is named by both --csv and --plot. Give two names.")

    def write(self, measure: Callable[[Work], Answer], parallel: bool = False) -> None:
        """Measure on the first rank, or in parallel on all, and write the answer from the first."""
        from distsim.analysis import Work
        from distsim.ranks.launcher import failing_together, open_world
        from distsim.ranks.world import World

        world = World()
        with suppress(InputError):  # A launcher whose MPI we cannot join: slower, but still right.
            world = open_world() if parallel else world
        if world.size == 1 and not is_first_rank():
            return
        with failing_together(world):
            try:
                answer = measure(Work(world.comm, progress=True))
            except InputError as error:
                place, colon, _ = str(error).partition(": ")
                if colon and str(self.source) in place:
                    raise
                raise InputError(f"{self.source}: {error}") from None
        if world.rank == 0:
            self._write_answer(answer)

    def _write_answer(self, answer: Answer) -> None:
        from distsim.analysis.destinations import replacing, write_csv

        if self.csv:
            write_csv(self.csv, list(answer.table), _rows(answer.table))
        if self.plot and answer.figure:
            with replacing(self.plot) as unfinished:
                answer.figure().savefig(unfinished, format=self.plot.suffix[1:].lower(), dpi=150)
        if self.as_json:
            listed = {answer.listed_as: records(answer.table)} if answer.listed_as else {}
            typer.echo(json.dumps(_plain({"format_version": FORMAT_VERSION, **listed, **answer.values})))
            return
        files = " and ".join(str(path) for path in (self.csv, self.plot) if path)
        lines = {**answer.summary, **({"Written": files} if files else {})}
        width = max(map(len, lines))
        typer.echo("\n".join(f"{heading:{width}}  {line}" for heading, line in lines.items()))
        length = len(next(iter(answer.table.values()), ()))
        if answer.listed_as and answer.printed and length <= (_SHOWN_BESIDE_FILES if files else _SHOWN_ALONE):
            typer.echo(f"\n{_aligned(answer.table)}")


def attributes(result: object, *names: str) -> dict[str, Any]:
    return {name: getattr(result, name) for name in names}


def bin_limits(edges: Any) -> Table:
    return {"lo": edges[:-1], "hi": edges[1:]}


def cell_limits(axes: str, edges: tuple[Any, Any], cells: Any) -> Table:
    """For some cells of a map, given as an index along each of its two axes."""
    columns: dict[str, Any] = {}
    for axis, along, index in zip(axes, edges, cells, strict=True):
        columns |= {f"{axis}_lo": along[index], f"{axis}_hi": along[index + 1]}
    return columns


def profile_table(profile: Profile) -> Table:
    import numpy as np

    if profile.z_edges is None:
        return {**bin_limits(profile.edges), "porosity": profile.porosity}
    cells = np.indices(profile.porosity.shape).reshape(2, -1)
    limits = cell_limits(f"r{profile.axis}", (profile.edges, profile.z_edges), cells)
    return {**limits, "porosity": profile.porosity.ravel(), "volume": profile.volume.ravel()}


def records(table: Table) -> list[dict[str, object]]:
    return [dict(zip(table, row, strict=True)) for row in _rows(table)]


def shown(value: object, unit: str = "") -> str:
    value = _plain(value)
    if value is None:
        return "unknown" if unit else "-"
    return f"{value:.6g} {unit}".strip() if isinstance(value, float) else str(value)


def time_of(frame: Frame) -> float | None:
    """None for a particle file."""
    return frame.time if frame.scene else None


def time_span(start: float, end: float) -> str:
    return f"from {start:.6g} to {end:.6g} s"


def _aligned(table: Table) -> str:
    rows = [list(table), *([shown(cell) for cell in row] for row in _rows(table))]
    widths = [max(12, *map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join(" ".join(map(str.rjust, row, widths)) for row in rows)


def _rows(table: Table) -> Iterator[tuple[object, ...]]:
    for start in range(0, len(next(iter(table.values()))), _ROWS_AT_ONCE):
        columns = [_plain(column[start : start + _ROWS_AT_ONCE]) for column in table.values()]
        yield from zip(*columns, strict=True)


def _plain(value: Any) -> Any:
    """Python's own types, with None for a number that is not finite: null in JSON, an empty cell in CSV."""
    if hasattr(value, "to_dict"):
        value = value.to_dict()
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return {key: _plain(item) for key, item in value.items()} if isinstance(value, dict) else value
