"""Reading a run's CSV logs, which may still be growing."""

from __future__ import annotations

import csv
from collections.abc import Iterator, Mapping
from itertools import islice, takewhile
from pathlib import Path

import numpy as np

from distsim.errors import InputError
from distsim.fields import Columns

_ROWS_AT_ONCE = 50_000
_REMEDY = "Copy the file again, or remove that row."


def read_log(path: Path, types: Mapping[str, type]) -> Iterator[Columns]:
    """The named columns, in blocks of rows. There is at least one block."""
    try:
        with path.open(encoding="utf-8", newline="") as file:
            # A last line with no end is still being written.
            reader = csv.reader(takewhile(lambda line: line.endswith("\n"), file))
            header = next(reader, [])
            if absent := [name for name in types if name not in header]:
                raise InputError(f"{path}: has no column {absent[0]}. Copy the file again from the run.")
            while True:
                first, rows = reader.line_num + 1, list(islice(reader, _ROWS_AT_ONCE))
                yield _block(path, header, rows, types, first)
                if len(rows) < _ROWS_AT_ONCE:
                    return
    except OSError as error:
        raise InputError(f"{path}: cannot read: {error.strerror}. Give the whole run folder.") from None
    except (UnicodeError, csv.Error) as error:
        raise InputError(f"{path}: is not a CSV file ({error}). Copy the file again from the run.") from None


def _block(
    path: Path, header: list[str], rows: list[list[str]], types: Mapping[str, type], first: int
) -> Columns:
    try:
        return _converted(header, [row for row in rows if row], types)
    except ValueError:
        for line, row in enumerate(rows, first):
            try:
                _converted(header, [row] if row else [], types)
            except ValueError as error:
                raise InputError(f"{path}, line {line}: the row is damaged ({error}). {_REMEDY}") from None
        raise


def _converted(header: list[str], rows: list[list[str]], types: Mapping[str, type]) -> Columns:
    cells = dict.fromkeys(header, ()) if not rows else {}
    if any(len(row) != len(header) for row in rows):
        raise ValueError(f"it does not have {len(header)} cells")
    cells.update(zip(header, zip(*rows, strict=True), strict=False))
    columns: Columns = {name: np.array(cells[name], kind) for name, kind in types.items()}
    if not all(np.isfinite(columns[name]).all() for name, kind in types.items() if kind is float):
        raise ValueError("a number is not finite")
    return columns
