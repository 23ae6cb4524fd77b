"""The particle CSV: a header row that names x, y and z, with any common separator."""

from __future__ import annotations

import re
from dataclasses import replace

from distsim.scene.particle_files.headings import column_names
from distsim.scene.particle_files.layout import COLUMNS, LABELS, Layout, units_of
from distsim.scene.tables import WHITESPACE, decimal_mark, split_cells
from distsim.scene.text_file import TextFile

_SEPARATORS = (",", ";", "\t", "|", WHITESPACE)
_UNIT_CELL = re.compile(r"(?!nan|inf|na$|null|none)[(\[]?([^\W\d]+|-)[)\]]?", re.IGNORECASE)


def recognise(text: TextFile, axes: str) -> Layout | None:
    """A title may mention the axes too, so the header is the last such line before the numbers."""
    header = None
    for number, line in enumerate(text.head, 1):
        if header and re.match(r'\s*"?[+-]?[\d.]', line):
            break
        if all(axis in line.lower() for axis in axes) or re.search("[:_]0", line):
            for separator in _SEPARATORS:
                if {*axes} <= dict(column_names(_headings(line, separator))).keys():
                    header = number, separator
                    break
    return _layout(text, *header) if header else None


def _headings(line: str, separator: str) -> list[str]:
    line = re.sub(r"^[#%]+ *", "", line.replace("\xa0", " "))
    if separator == WHITESPACE:
        line = re.sub(r" (?=[(\[])", "", " ".join(line.split()))  # "x (cm)" is one heading.
    elif separator == "\t" and "\t\t" in line.strip():  # Tabs that align, rather than separate.
        return []
    return split_cells(line, separator)


def _layout(text: TextFile, number: int, separator: str) -> Layout:
    header = text.head[number - 1]
    headings = _headings(header, separator)
    names, units = zip(*column_names(headings), strict=True)
    columns: dict[str, int] = {}
    for index, name in enumerate(names):
        if name in COLUMNS and columns.setdefault(name, index) != index:
            raise text.error(f'two columns are named "{name}". Rename or remove one.', number)
    if not columns.keys() & {"radius", "diameter"} and "boundingradius" in names:
        message = "the file lists other shapes than spheres, and does not describe them in full."
        raise text.error(f"{message} Give the run folder or snapshot that it was exported from.", number)
    rows = [[] if row.startswith("#") else split_cells(row, separator) for row in text.head[number:]]
    if rows and _holds_units(rows[0], columns, len(names)):
        units = tuple(unit or cell.strip("[]()- ") for unit, cell in zip(units, rows.pop(0), strict=True))
        number += 1
    width = max(index for index, name in enumerate(names) if name) + 1
    rows = [row for row in rows if len(row) >= width and any(row)]
    for column in {"id", "pass"} & columns.keys():
        labels = sum(not re.fullmatch(r"[-+\d.,eE]+", row[columns[column]]) for row in rows)
        if 2 * labels > len(rows):  # A lone label, such as "Total", is an error in its row instead.
            del columns[column]
    common = {row[k] for row in rows for k, name in enumerate(names) if name == "lengthunit"}
    if len(common) > 1:
        raise text.error("length_unit differs from row to row. Use one unit.", number)
    cells = [row[index] for row in rows for column, index in columns.items() if column not in LABELS]
    if not re.search("[.,]", "".join(cells)) and separator == ";":  # Then only a field can show the mark.
        cells = [cell for row in rows for cell in row if re.fullmatch(r"[-+]?\d*[.,]\d+", cell)]
    mark = decimal_mark(cells, separator, f"{text.name}, below line {number}")
    return replace(
        Layout(text, number, width, columns, separator, mark, has_headings=True),
        header_texts=tuple(line.strip() for line in (header, *text.head[:number]) if line.strip()),
        units=units_of(*common) | {column: units[k] for column, k in columns.items() if units[k]},
        headings={heading: k for k, heading in enumerate(headings[:width])},
    )


def _holds_units(row: list[str], columns: dict[str, int], width: int) -> bool:
    """Whether the row under the header is one of units, such as "cm,cm,cm"."""
    cells = (columns[axis] for axis in "xyz" if axis in columns)
    return len(row) == width and all(_UNIT_CELL.fullmatch(row[cell]) for cell in cells)
