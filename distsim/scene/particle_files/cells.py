"""Rows of text to numbers: by NumPy where a block is clean, cell by cell where it is not."""

from __future__ import annotations

import csv
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from distsim.errors import InputError
from distsim.scene.particle_files.layout import LABELS, WHITESPACE, Layout, split_cells
from distsim.scene.units import shown

LONGEST_CELL = 20  # Lines in one quoted cell.
LONGEST_LABEL = 200

_SPREADSHEET_ERROR = re.compile(r"#(N/A|[A-Z/0]+[!?]|#{3,}[,;\t])")
_SUMMARY = re.compile(r"((grand |sub)?totals?|sum):?", re.IGNORECASE)
_SPELLINGS = str.maketrans({"−": "-", "–": "-", "D": "e", "d": "e", ",": ".", "_": "?"})


@dataclass(frozen=True)
class Block:
    lines: NDArray[np.int64]  # The line of each row in the file.
    columns: dict[str, NDArray[Any]]


def is_comment(line: str) -> bool:
    line = line.lstrip()
    return line.startswith(("#", "%", "//", "```")) and not _SPREADSHEET_ERROR.match(line)


def to_number(cell: str) -> float:
    """Takes Fortran's exponents, a decimal comma and a typographic minus too."""
    return float(cell.translate(_SPELLINGS))


def parse_block(lines: Sequence[str], first_line: int, layout: Layout, name: str) -> Block:
    if layout.remarks and layout.remarks in "".join(lines):
        lines = [line.partition(layout.remarks)[0] for line in lines]
    if layout.heading:
        again = {*layout.heading, f"\ufeff{layout.heading[0]}"}  # Where files were joined.
        lines = ["\n" if line.strip() in again else line for line in lines]
    filler = f' \t\n"{layout.separator}'
    kept = [index for index, line in enumerate(lines) if line.strip(filler)]
    columns = _parse_clean([lines[index] for index in kept], layout)
    if columns is not None:
        return Block(np.array(kept, np.int64) + first_line, columns)
    numbers, rows = [], []
    following = 0
    for index in kept:
        if index < following:
            continue
        try:
            row, used = _parse_row(lines[index : index + LONGEST_CELL], layout)
        except ValueError as error:
            raise InputError(f"{name}, line {first_line + index}: {error}") from None
        following = index + used
        if row:
            numbers.append(first_line + index)
            rows.append(row)
    columns = {
        column: np.array([row[cell] for row in rows], np.str_ if column in LABELS else np.float64)
        for cell, column in enumerate(layout.columns)
    }
    return Block(np.array(numbers, np.int64), columns)


def _parse_clean(lines: list[str], layout: Layout) -> dict[str, NDArray[Any]] | None:
    if not lines or any(line[0] in "#%/" for line in lines):
        return None
    separator = None if layout.separator == WHITESPACE else layout.separator
    labelled = [column for column in layout.columns if column in LABELS]
    if layout.decimal_mark == ",":
        if separator == "," or labelled or any("." in line for line in lines):
            return None
        lines = [line.replace(",", ".") for line in lines]
    # Naming every cell, wanted or not, makes NumPy check the length of each row.
    kinds = {cell: "O" if column in LABELS else "f8" for column, cell in layout.columns.items()}
    row = np.dtype([(str(cell), kinds.get(cell, "U1")) for cell in range(layout.width)])
    try:
        table = np.loadtxt(lines, row, comments=None, delimiter=separator, quotechar='"', ndmin=1)
    except ValueError:
        return None
    if len(table) != len(lines):  # An open quote swallowed some.
        return None
    columns = {column: table[str(cell)] for column, cell in layout.columns.items()}
    for column in labelled:
        if any('"' in cell for cell in set(columns[column])):  # NumPy misses a quote after a space.
            return None
        try:
            labels = {cell: to_label(cell, column) for cell in set(columns[column])}
        except ValueError:
            return None
        columns[column] = np.array([labels[cell] for cell in columns[column]], np.str_)
    return columns


def to_label(cell: str, column: str) -> str:
    label = "".join(filter(str.isprintable, " ".join(cell.split())))
    if len(label) > LONGEST_LABEL:
        raise ValueError(f"{column} is {shown(label)}. Give a label of at most {LONGEST_LABEL} characters.")
    if _SUMMARY.fullmatch(label):
        raise ValueError(f"{column} is {shown(label)}, as in a row of sums. Remove the row, or relabel it.")
    # An apostrophe keeps spreadsheets from running a label as a formula, and is no part of it.
    return re.sub(r"^'(?=[=+@-])", "", label)


def _parse_row(lines: Sequence[str], layout: Layout) -> tuple[list[float | str], int]:
    """The numbers of the row that starts `lines`, if it has any, and the count of lines it takes."""
    line = lines[0].lstrip()
    if is_comment(line):
        if 0 not in layout.columns.values() and re.match(r"#\w", line):
            raise ValueError('this could be a comment or a label. Put a space after "#", or quote the label.')
        return [], 1
    for used in range(1, len(lines) + 1):
        with suppress(csv.Error):
            return _parse_cells(split_cells("".join(lines[:used]), layout.separator), layout), used
    raise ValueError("a quote is not closed, or text follows it. Correct the quotes.")


def _parse_cells(cells: list[str], layout: Layout) -> list[float | str]:
    if not any(cells):
        return []
    if len(cells) < layout.width or any(cells[layout.width :]):
        remedy = "Complete or remove the row."
        if len(cells) > layout.width:
            remedy = "Name every column, and use decimal points if commas separate the cells."
        model = "the header" if layout.named else "the first row"
        raise ValueError(f"{model} has {layout.width} cells, but this row has {len(cells)}. {remedy}")
    return [_parse_cell(cells[cell], column, layout.decimal_mark) for column, cell in layout.columns.items()]


def _parse_cell(cell: str, column: str, decimal_mark: str) -> float | str:
    if column in LABELS:
        return to_label(cell, column)
    if not cell:
        raise ValueError(f"{column} is empty. Fill it in, or remove the row.")
    try:
        number = to_number(cell)
    except ValueError:
        raise ValueError(
            f"{column} is {shown(cell)}, not a number. Write a bare number with no thousands separator."
        ) from None
    if ("," if decimal_mark == "." else ".") in cell:
        raise ValueError(
            f'{column} is {shown(cell)}, but other cells mark decimals with "{decimal_mark}". '
            "Use one decimal mark, and no thousands separator."
        )
    return number
