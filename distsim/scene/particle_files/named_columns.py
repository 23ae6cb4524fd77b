"""The particle CSV: a header row that names x, y and z, with any common separator."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace

from distsim.errors import InputError
from distsim.scene.particle_files.headings import column_names
from distsim.scene.particle_files.layout import (
    COLUMNS,
    LABELS,
    WHITESPACE,
    Layout,
    cells_or_none,
    decimal_mark,
    units_of,
)

_SEPARATORS = (",", ";", "\t", "|", WHITESPACE)
_UNIT_CELL = re.compile(r"(?!nan|inf|na$|null|none)[(\[]?([^\W\d]+|-)[)\]]?", re.IGNORECASE)


def recognise(head: Sequence[str], name: str, axes: str) -> Layout | None:
    """The layout, if one of the first lines is a header with all of `axes`."""
    for number, line in enumerate(head, 1):
        if not all(axis in line.lower() for axis in axes) and not re.search("[:_]0", line):
            continue
        for separator in _SEPARATORS:
            headings = _headings(line, separator)
            if {*axes} <= {heading for heading, _ in headings}:
                rows = [[] if row.startswith("#") else cells_or_none(row, separator) for row in head[number:]]
                if not _is_title(head[number:], axes):
                    layout = _layout(headings, rows, number, separator, name)
                    above = [row.strip() for row in (line, *head[: layout.header_lines])]
                    titles = enumerate(_titles(line, separator))
                    others = {title: k for k, title in titles if k not in layout.columns.values()}
                    return replace(layout, heading=tuple(filter(None, above)), other_columns=others)
    return None


def _is_title(below: Sequence[str], axes: str) -> bool:
    """A title may mention x, y and z too; then the true header comes before any number."""
    for row in below:
        if re.match(r'\s*"?[+-]?[\d.]', row):
            return False
        if any({*axes} <= {name for name, _ in _headings(row, mark)} for mark in _SEPARATORS):
            return True
    return False


def _headings(line: str, separator: str) -> list[tuple[str, str]]:
    """Each column's name and unit, from cells such as "X (cm)"."""
    return column_names(_titles(line, separator))


def _titles(line: str, separator: str) -> list[str]:
    line = re.sub(r"^[#%]+ *", "", line.replace("\xa0", " "))
    if separator == WHITESPACE:
        line = re.sub(r" (?=[(\[])", "", " ".join(line.split()))
    elif separator == "\t" and "\t\t" in line.strip():  # Tabs that align, rather than separate.
        return []
    return cells_or_none(line, separator)


def _layout(
    headings: list[tuple[str, str]], rows: list[list[str]], number: int, separator: str, name: str
) -> Layout:
    columns: dict[str, int] = {}
    for index, (heading, _) in enumerate(headings):
        if heading in COLUMNS and columns.setdefault(heading, index) != index:
            raise InputError(
                f'{name}, line {number}: two columns are named "{heading}". Rename or remove one.'
            )
    if not columns.keys() & {"radius", "diameter"} and "boundingradius" in dict(headings):
        raise InputError(
            f"{name}, line {number}: the file lists other shapes than spheres, and does not describe them "
            "in full. Give the run folder or snapshot that it was exported from."
        )
    if rows and _holds_units(rows[0], columns, len(headings)):
        below = zip(headings, rows[0], strict=True)
        headings = [(heading, unit or cell.strip("[]()- ")) for (heading, unit), cell in below]
        number, rows = number + 1, rows[1:]
    width = max(index for index, (heading, _) in enumerate(headings) if heading) + 1
    rows = [row for row in rows if len(row) >= width and any(row)]
    for column in {"id", "pass"} & columns.keys():
        labels = sum(not re.fullmatch(r"[-+\d.,eE]+", row[columns[column]]) for row in rows)
        if 2 * labels > len(rows):  # A lone label, such as "Total", is an error in its row instead.
            del columns[column]
    common = {row[k] for row in rows for k, (heading, _) in enumerate(headings) if heading == "lengthunit"}
    if len(common) > 1:
        raise InputError(f"{name}, line {number}: length_unit differs from row to row. Use one unit.")
    units = units_of(*common) | {column: headings[k][1] for column, k in columns.items() if headings[k][1]}
    cells = [row[index] for row in rows for column, index in columns.items() if column not in LABELS]
    if not re.search("[.,]", "".join(cells)) and separator == ";":  # Then only a field can show the mark.
        cells = [cell for row in rows for cell in row if re.fullmatch(r"[-+]?\d*[.,]\d+", cell)]
    mark = decimal_mark(cells, separator, f"{name}, below line {number}")
    return Layout(number, separator, mark, width, columns, units)


def _holds_units(row: list[str], columns: dict[str, int], width: int) -> bool:
    """Whether the row under the header is one of units, such as "cm,cm,cm"."""
    cells = (columns[axis] for axis in "xyz" if axis in columns)
    return len(row) == width and all(_UNIT_CELL.fullmatch(row[cell]) for cell in cells)
