"""Tables of text as people save them. NumPy reads a clean block of rows, and the csv module any other."""

import csv
import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from itertools import chain, islice
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from distsim.errors import InputError
from distsim.scene.text_file import TextFile
from distsim.scene.units import shown

WHITESPACE = " "
BLOCK_LINES = 8192
MOST_LINES_IN_CELL = 20
LONGEST_LABEL = 200

_COMMENT = re.compile(r"\s*(?!#(N/A|[A-Z/0]+[!?]|#{3,}[,;\t]))(#|%|//|```)")  # Not a spreadsheet's #DIV/0!.
_SUMMARY = re.compile(r"((grand |sub)?totals?|sum):?", re.IGNORECASE)
_MAYBE_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")
_SPELLINGS = str.maketrans({"−": "-", "–": "-", "D": "e", "d": "e", ",": ".", "_": "?"})

Block = dict[str, NDArray[Any]]  # Some rows, by column. The column "line" has their lines in the file.


@dataclass(frozen=True)
class Table:
    """Where a table's rows are in a file, and which of their cells to read."""

    label_columns: ClassVar[tuple[str, ...]] = ()  # They hold text. All others hold numbers.

    text: TextFile
    header_line: int  # The line above the rows.
    width: int  # Cells in a row.
    columns: Mapping[str, int]  # The cell of each column to read.
    separator: str = WHITESPACE
    decimal_mark: str = "."
    has_headings: bool = False
    first_line: int | None = None  # None if the rows start right below the header.
    last_line: int | None = None  # None if the rows reach the end of the file.
    stated_rows: int | None = None  # Their number, if the file states it.
    comment_mark: str = ""  # Starts a comment at the end of a row.
    header_texts: tuple[str, ...] = ()  # The header row, then the titles. Joined files repeat them.

    @property
    def start(self) -> int:
        return self.first_line or self.header_line + 1

    def error(self, message: str, line: int = 0) -> InputError:
        """About the row on a line, or else about the header."""
        return self.text.error(message, line or self.header_line)

    def blocks(self) -> Iterator[Block]:
        lines, number, rows = self.text.lines(self.start, self.last_line), self.start, 0
        while run := list(islice(lines, BLOCK_LINES)):
            if "".join(run).count('"') % 2:  # The block may end inside a quoted cell.
                for line in islice(lines, MOST_LINES_IN_CELL):
                    run.append(line)
                    if line.count('"') % 2:
                        break
            run = self._without_remarks(run)
            block = self._parse_clean(run, number) or self._parse_by_cell(run, number)
            yield block
            number, rows = number + len(run), rows + len(block["line"])
        if self.stated_rows not in (None, rows):
            raise InputError(
                f"{self.text.name}, below line {self.header_line}: {rows:,} rows, but the file says "
                f"{self.stated_rows:,}. Copy it again if it was cut short, or correct the count."
            )

    def _without_remarks(self, lines: list[str]) -> list[str]:
        """Removes the comments that end rows, and empties the lines that repeat the header."""
        joined = "".join(lines)
        if self.comment_mark and self.comment_mark in joined:
            lines = [line.partition(self.comment_mark)[0] for line in lines]
        repeated = {mark + text for text in self.header_texts if text in joined for mark in ("", "\ufeff")}
        return ["\n" if line.strip() in repeated else line for line in lines] if repeated else lines

    def _parse_clean(self, lines: list[str], first_line: int) -> Block | None:
        """None unless NumPy reads the lines just as the slower reading by cell would."""
        filler = f' \t\n"{self.separator}'
        kept = [index for index, line in enumerate(lines) if line.strip(filler)]
        rows = [lines[index] for index in kept]
        labels = [cell for column, cell in self.columns.items() if column in self.label_columns]
        if not rows or {row[0] for row in rows} & set("#%/"):
            return None
        if labels and self.separator != WHITESPACE and ' "' in "".join(rows):  # NumPy misses that quote.
            return None
        if self.decimal_mark == ",":
            if self.separator == "," or labels or any("." in row for row in rows):
                return None
            rows = [row.replace(",", ".") for row in rows]
        # Naming every cell, wanted or not, makes NumPy check the length of each row.
        kinds = dict.fromkeys(self.columns.values(), "f8") | dict.fromkeys(labels, "O")
        row_type = np.dtype([(str(cell), kinds.get(cell, "U1")) for cell in range(self.width)])
        delimiter = None if self.separator == WHITESPACE else self.separator
        converters: Any = dict.fromkeys(labels, cache(to_label))
        options: Any = {"delimiter": delimiter, "comments": None, "quotechar": '"', "encoding": None}
        with suppress(ValueError):
            table = np.loadtxt(rows, row_type, converters=converters, ndmin=1, **options)
            if len(table) == len(rows):  # An open quote would have joined some.
                cells = (table[str(cell)] for cell in self.columns.values())
                return self._block(np.add(kept, first_line), cells)
        return None

    def _parse_by_cell(self, lines: list[str], first_line: int) -> Block:
        numbered, rows = enumerate(lines, first_line), {}
        for number, line in numbered:
            if is_comment(line):
                if 0 not in self.columns.values() and re.match(r"\s*#\w", line):
                    message = 'this could be a comment or a label. Put a space after "#", or quote the label.'
                    raise self.error(message, number)
            elif line.strip(f' \t\n"{self.separator}'):
                following = (later for _, later in islice(numbered, MOST_LINES_IN_CELL - 1))
                try:
                    if any(cells := _split(line, self.separator, following)):
                        rows[number] = self._parse_row(cells)
                except csv.Error:
                    message = "a quote is not closed, or text follows it. Correct the quotes."
                    raise self.error(message, number) from None
                except ValueError as error:
                    raise self.error(str(error), number) from None
        return self._block(list(rows), ([row[k] for row in rows.values()] for k in range(len(self.columns))))

    def _block(self, lines: Any, columns: Iterable[Any]) -> Block:
        types = {name: np.str_ if name in self.label_columns else np.float64 for name in self.columns}
        block = {name: np.asarray(cells, types[name]) for name, cells in zip(types, columns, strict=True)}
        return {**block, "line": np.asarray(lines, np.int64)}

    def _parse_row(self, cells: list[str]) -> list[float | str]:
        if len(cells) < self.width or any(cells[self.width :]):
            remedy = "Complete or remove the row."
            if len(cells) > self.width:
                remedy = "Name every column, and use decimal points if commas separate the cells."
            model = "the header" if self.has_headings else "the first row"
            raise ValueError(f"{model} has {self.width} cells, but this row has {len(cells)}. {remedy}")
        return [self._parse_cell(cells[cell], column) for column, cell in self.columns.items()]

    def _parse_cell(self, cell: str, column: str) -> float | str:
        if column in self.label_columns:
            return to_label(cell, column)
        if not cell:
            raise ValueError(f"{column} is empty. Fill it in, or remove the row.")
        if (number := to_number(cell)) is None:
            remedy = "Write a bare number with no thousands separator."
            raise ValueError(f"{column} is {shown(cell)}, not a number. {remedy}")
        if ("," if self.decimal_mark == "." else ".") in cell:
            raise ValueError(
                f'{column} is {shown(cell)}, but other cells mark decimals with "{self.decimal_mark}". '
                "Use one decimal mark, and no thousands separator."
            )
        return number


def is_comment(line: str) -> bool:
    return bool(_COMMENT.match(line))


def to_number(cell: str) -> float | None:
    """Takes Fortran's exponents, a decimal comma and a typographic minus too."""
    try:
        return float(cell.translate(_SPELLINGS))
    except ValueError:
        return None


def to_label(cell: str, column: str = "type") -> str:
    label = "".join(filter(str.isprintable, " ".join(cell.split())))
    if len(label) > LONGEST_LABEL:
        raise ValueError(f"{column} is {shown(label)}. Give a label of at most {LONGEST_LABEL} characters.")
    if _SUMMARY.fullmatch(label):
        raise ValueError(f"{column} is {shown(label)}, as in a row of sums. Remove the row, or relabel it.")
    # An apostrophe keeps spreadsheets from running a label as a formula, and is no part of it.
    return composed(re.sub(r"^'(?=[=+@-])", "", label))


def composed(label: str) -> str:
    """One spelling for accents, which macOS may save as a letter and a mark rather than one character."""
    return unicodedata.normalize("NFC", label)


def split_cells(line: str, separator: str) -> list[str]:
    """Empty if the line's quotes are broken."""
    try:
        return _split(line, separator)
    except csv.Error:
        return []


def _split(line: str, separator: str, following: Iterable[str] = ()) -> list[str]:
    """Takes as many of the `following` lines as a quoted cell spans."""
    if '"' not in line:
        return line.split() if separator == WHITESPACE else [cell.strip() for cell in line.split(separator)]
    if separator == WHITESPACE:
        lines = (" ".join(part.split()) + "\n" for part in chain([line], following))
    else:
        lines = (re.sub(f'" +(?={re.escape(separator)}|$)', '"', part) for part in chain([line], following))
    cells = next(csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True))
    return [cell.strip() for cell in cells]


def decimal_mark(cells: Sequence[str], separator: str, place: str) -> str:
    """The mark that most of the cells use."""
    with_comma = [cell for cell in cells if "," in cell]
    if len(with_comma) <= sum("." in cell and "," not in cell for cell in cells):
        return "."
    if separator != ";" and all(map(_MAYBE_THOUSANDS.fullmatch, with_comma)):
        raise InputError(
            f'{place}: the comma in "{with_comma[0]}" could mark decimals or thousands. '
            "Write the numbers with a decimal point and no thousands separator."
        )
    return ","
