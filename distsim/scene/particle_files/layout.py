"""What a format tells the reader about a file: its frames, and what the cells of their rows mean."""

from __future__ import annotations

import re
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from distsim.errors import InputError
from distsim.scene.particle_files.periodic import Cell
from distsim.scene.tables import Block, Table
from distsim.scene.text_file import TextFile
from distsim.scene.units import LARGEST, SPEED, Dimension, unit_factor

LENGTHS = ("x", "y", "z", "radius", "diameter")
VELOCITIES = ("vx", "vy", "vz")
SPINS = ("wx", "wy", "wz")
FRAME_COLUMNS = ("time", "t", "step", "frame")  # They tell frames apart.
LABELS = ("type", *FRAME_COLUMNS)  # Read as text.
COLUMNS = (*LENGTHS, *VELOCITIES, *SPINS, "id", "pass", *LABELS)
FIELD = "the field "  # Starts the name of a column that fills a field, to keep it apart from COLUMNS.


@dataclass(frozen=True)
class Layout(Table):
    """A table of spheres, whose columns are among COLUMNS."""

    label_columns = LABELS

    units: Mapping[str, str] = field(default_factory=dict)  # Of the columns whose unit the file states.
    default_unit: str = "m"  # The format's own, where neither the file nor the user names one.
    cell: Cell | None = None  # The box, in the file's unit.
    scaled: bool = False  # Whether x, y, z are fractions of its edges.
    velocities: Layout | None = None  # A second table, joined by id.
    selection: tuple[str, tuple[str, ...]] | None = None  # A column, and its cells in the rows to read.
    headings: Mapping[str, int] = field(default_factory=dict)  # The cell under each, as the file spells it.

    def with_fields(self, names: Iterable[str]) -> Layout:
        """Also reads the other columns of these names. A heading's case and bracketed unit do not count."""
        others = {heading: k for heading, k in self.headings.items() if k not in self.columns.values()}
        bare = {re.split(r"[(\[]", heading)[0].strip().lower(): k for heading, k in others.items()}
        cells = {FIELD + name: others.get(name, bare.get(name.lower())) for name in names}
        found = {column: cell for column, cell in cells.items() if cell is not None}
        return replace(self, columns={**self.columns, **found})

    def row_name(self, line: int) -> str:
        return f"on line {line}"

    def factor(self, column: str, dimension: Dimension) -> float:
        """The SI value of the unit that the file states for a column."""
        try:
            unit = self.units[column]
            if dimension is SPEED and unit[0].isdigit() and unit.endswith("/s"):  # As in "6 cm/s".
                return unit_factor(unit.removesuffix("/s"))
            return unit_factor(unit, dimension)
        except InputError as error:
            raise self.error(f"{column}: {str(error).partition(' Give')[0]} Fix the heading.") from None

    def checked_blocks(self) -> Iterator[Block]:
        """The selected rows, whose numbers are all in range."""
        for block in self.blocks():
            if self.selection:
                selected = np.isin(block[self.selection[0]], self.selection[1])
                block = {column: cells[selected] for column, cells in block.items()}
            for column in self.columns:
                if column not in LABELS:
                    self._check_numbers(block, column)
            yield block

    def _check_numbers(self, block: Block, column: str) -> None:
        values = block[column]
        rules = {"a finite number": np.abs(values) <= LARGEST}
        if column in ("radius", "diameter", "pass"):
            rules["zero or more"] = values >= 0
        if bits := {"id": 53, "pass": 31}.get(column):
            rules[f"a whole number below 2^{bits}"] = (values == np.rint(values)) & (np.abs(values) < 2**bits)
        for rule, valid in rules.items():
            if not valid.all():
                message = f"{column} must be {rule}, not {values[valid.argmin()]:g}."
                raise self.error(f"{message} Correct or remove the row.", block["line"][valid.argmin()])


class FrameEntry(NamedTuple):
    """What is known of a frame before its rows are read."""

    layout: Callable[[], Layout]  # Finding it may take a pass over the file.
    time: float | None = None  # s
    step: int = 0


def units_of(length: str = "", time: str = "s") -> dict[str, str]:
    """For each column, in a file that states one unit for all."""
    if not length:
        return {}
    speeds = dict.fromkeys(VELOCITIES, f"{length}/{time}") | dict.fromkeys(SPINS, f"rad/{time}")
    return dict.fromkeys(LENGTHS, length) | speeds


def warn_cut_short(text: TextFile, line: int) -> None:
    warnings.warn(f"{text.name}, line {line}: the last frame is cut short, so it is left out.", stacklevel=3)


def axis_names(axes: str) -> str:
    return f"{', '.join(axes[:-1])} and {axes[-1]}"
