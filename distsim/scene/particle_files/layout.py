"""What a format tells the reader about a file: where its rows are, and what their cells mean."""

from __future__ import annotations

import csv
import re
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from numpy.typing import NDArray

from distsim.errors import InputError
from distsim.scene.particle_files.periodic import Cell
from distsim.scene.units import SPEED, Dimension, unit_factor

WHITESPACE = " "
LENGTHS = ("x", "y", "z", "radius", "diameter")
VELOCITIES = ("vx", "vy", "vz")
SPINS = ("wx", "wy", "wz")
CLOCKS = ("time", "t", "step", "frame")  # They tell frames apart.
LABELS = ("type", *CLOCKS)  # Read as text.
COLUMNS = (*LENGTHS, *VELOCITIES, *SPINS, "id", "pass", *LABELS)
FIELD = "the field "  # Starts the name of a column that fills a field, to keep it apart from COLUMNS.

_MAYBE_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")


@dataclass(frozen=True)
class Layout:
    header_lines: int
    separator: str
    decimal_mark: str
    width: int  # Cells in a row.
    columns: Mapping[str, int]  # The cell of each of COLUMNS that is present.
    units: Mapping[str, str] = field(default_factory=dict)  # Of the columns whose unit the file states.
    usual_unit: str = "m"  # The format's own, where neither the file nor the user names one.
    named: bool = True  # Whether a header row names the cells.
    last_line: int | None = None  # None if the rows reach the end of the file.
    promised: int | None = None  # The number of rows, if the file states it.
    remarks: str = ""  # The character that starts a comment at the end of a row, if any does.
    cell: Cell | None = None  # The box, in the file's unit.
    scaled: bool = False  # Whether x, y, z are fractions of its edges.
    velocities: Layout | None = None  # A second table, joined by id.
    heading: tuple[str, ...] = ()  # The header row, then the other lines above the rows. They may come again.
    first_line: int | None = None  # None if the rows start right below the header.
    only: tuple[str, tuple[str, ...]] | None = None  # A column, and its cells in the rows that count.
    arrays: Sequence[NDArray[Any]] | None = None  # The columns, if a library has read them already.
    other_columns: Mapping[str, int] = field(default_factory=dict)  # The cell of each other heading.

    def with_fields(self, names: Iterable[str]) -> Layout:
        """Also reads the other columns of these names. A heading's case and bracketed unit do not count."""
        bare = {re.split(r"[(\[]", title)[0].strip().lower(): k for title, k in self.other_columns.items()}
        cells = {name: self.other_columns.get(name, bare.get(name.lower())) for name in names}
        found = {FIELD + name: cell for name, cell in cells.items() if cell is not None}
        return replace(self, columns={**self.columns, **found})

    @property
    def lines_above(self) -> int:
        return self.header_lines if self.first_line is None else self.first_line - 1

    def place(self, name: str, line: int | None = None) -> str:
        """For a message about a row, or else about the header."""
        if self.arrays is None:
            return f"{name}, line {line or self.header_lines}"
        return f"{name}, point {line - 1}" if line else name

    def factor(self, column: str, dimension: Dimension, name: str) -> float:
        """The SI value of the unit that the file states for a column."""
        try:
            unit = self.units[column]
            if dimension is SPEED and unit[0].isdigit() and unit.endswith("/s"):  # As in "6 cm/s".
                return unit_factor(unit.removesuffix("/s"))
            return unit_factor(unit, dimension)
        except InputError as error:
            problem = str(error).partition(" Give")[0]
            raise InputError(f"{self.place(name)}: {column}: {problem} Fix the heading.") from None


@dataclass(frozen=True)
class Moment:
    """One frame of a file."""

    layout: Callable[[], Layout]  # Finding it may take a pass over the file.
    time: float | None = None  # s
    step: int = 0


def units_of(length: str = "", time: str = "s") -> dict[str, str]:
    """For each column, in a file that states one unit for all."""
    if not length:
        return {}
    speeds = dict.fromkeys(VELOCITIES, f"{length}/{time}") | dict.fromkeys(SPINS, f"rad/{time}")
    return dict.fromkeys(LENGTHS, length) | speeds


def warn_cut_short(name: str, line: int) -> None:
    warnings.warn(f"{name}, line {line}: the last frame is cut short, so it is left out.", stacklevel=3)


def split_cells(line: str, separator: str) -> list[str]:
    """Raises csv.Error on broken quotes."""
    if '"' not in line:
        return line.split() if separator == WHITESPACE else [cell.strip() for cell in line.split(separator)]
    if separator == WHITESPACE:
        line = " ".join(line.split())
    else:
        line = re.sub(f'" +(?={re.escape(separator)}|$)', '"', line)
    cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True, strict=True))
    return [cell.strip() for cell in cells]


def cells_or_none(line: str, separator: str) -> list[str]:
    try:
        return split_cells(line, separator)
    except csv.Error:
        return []


def decimal_mark(cells: Sequence[str], separator: str, place: str) -> str:
    with_comma = [cell for cell in cells if "," in cell]
    if len(with_comma) <= sum("." in cell and "," not in cell for cell in cells):
        return "."
    if separator != ";" and all(map(_MAYBE_THOUSANDS.fullmatch, with_comma)):
        raise InputError(
            f'{place}: the comma in "{with_comma[0]}" could mark decimals or thousands. '
            "Write the numbers with a decimal point and no thousands separator."
        )
    return ","


def pick_frame(frame: int | None, count: int, name: str) -> int:
    """The index of a frame: the last by default, and counted from the end if negative."""
    if frame is not None and not -count <= frame < count:
        raise InputError(
            f"{name}: has no frame {frame}. "
            f"Choose one from 0 to {count - 1}, or count back from -1, the last."
        )
    return (-1 if frame is None else frame) % count


def listed(axes: str) -> str:
    return f"{', '.join(axes[:-1])} and {axes[-1]}"
