"""Rows of numbers with no header row: bare centres, Serpent's pbed files and Yade's text."""

from __future__ import annotations

import re
import warnings
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from distsim.errors import InputError
from distsim.scene.particle_files.cells import is_comment, to_number
from distsim.scene.particle_files.layout import WHITESPACE, Layout, cells_or_none, decimal_mark
from distsim.scene.particle_files.periodic import Cell
from distsim.scene.text_file import TextFile
from distsim.scene.units import LARGEST, shown

_SEPARATORS = (";", "|", WHITESPACE, ",")
_YADE = re.compile(r"\s*#\s*format\s+((?:id_)?x_y_z_r\w*)", re.IGNORECASE)
_YADE_COLUMNS = {"r": "radius", "matid": "type"}
_HEADER_OR_ROW = re.compile(r"\t|\d\.\d|_|\b([b-z]|id|type|rad\w*|diam\w*|\w?[xyz]\d?)\b", re.IGNORECASE)
_PEBBLE_RADIUS = 0.5  # From this size a radius is a pebble's in cm, since no grain's is so large in m.
_ADD_HEADER = "Put a line above the rows that names the columns, such as"


@dataclass(frozen=True)
class _Sample:
    """The rows among the first lines of a file."""

    layout: Layout  # With no columns yet.
    numbers: NDArray[np.float64]  # NaN where a cell is not a number.
    place: str

    def named(self, *columns: str) -> Layout:
        return replace(self.layout, columns={column: cell for cell, column in enumerate(columns) if column})

    def is_whole(self, cell: int) -> bool:
        return bool((self.numbers[:, cell] % 1 == 0).all())


def recognise_yade(text: TextFile) -> Layout | None:
    """Yade names its columns in a comment, as in "#format x_y_z_r_matId"."""
    found = next(filter(None, map(_YADE.match, text.head)), None)
    if not found:
        return None
    words = found[1].lower().split("_")
    columns = [word if word in ("id", "x", "y", "z") else _YADE_COLUMNS.get(word, "") for word in words]
    if "clumpid" in words:
        _warn_of_clumps(text.name)
    sample = _sample(text) or _Sample(Layout(0, WHITESPACE, ".", len(words), {}), np.empty(0), text.name)
    if sample.layout.width < len(words) - ("attrs" in words):
        raise InputError(
            f'{sample.place}: has {sample.layout.width} cells, too few for the format "{found[1]}". '
            "Correct the #format line."
        )
    return sample.named(*columns)


def yade_cell(text: TextFile) -> Cell | None:
    """A periodic packing starts with "##PERIODIC::" and the three lengths of its cell."""
    for number, line in enumerate(text.head, 1):
        if found := re.match(r"\s*##\s*periodic:+(.*)", line, re.IGNORECASE):
            lengths = np.array([_number(cell) for cell in found[1].split()])
            if len(lengths) != 3 or not (lengths > 0).all():
                raise InputError(
                    f"{text.name}, line {number}: ##PERIODIC needs three lengths above zero. "
                    "Correct or remove the line."
                )
            return Cell(np.zeros(3), np.diag(lengths), "xyz")
    return None


def _warn_of_clumps(name: str) -> None:
    warnings.warn(f"{name}: the members of Yade's clumps are read as free spheres.", stacklevel=3)


def recognise(text: TextFile, unit: str | None) -> Layout | None:
    sample = _sample(text)
    if sample is None:
        return None
    width = sample.layout.width
    if width == 3:
        return sample.named("x", "y", "z")
    if width in (4, 5) and _is_sphere_pack(text, sample):
        if width == 5 and (sample.numbers[:, 4] >= 0).any():
            _warn_of_clumps(text.name)
        return sample.named("x", "y", "z", "radius")
    if width == 4:
        return _four_columns(sample)
    if width == 5:
        return _five_columns(sample, unit, text.name)
    raise InputError(
        f"{sample.place}: no header row says what the {width} columns hold. Put a line above the rows with "
        "a name for each, among them x, y, z and radius. Use decimal points if commas separate the cells."
    )


def _is_sphere_pack(text: TextFile, sample: _Sample) -> bool:
    """Yade's SpherePack ends each row with the number of the sphere's clump, or -1 if it has none."""
    if yade_cell(text):
        return True
    return sample.layout.width == 5 and sample.is_whole(4) and sample.numbers[:, 4].min() == -1


def _four_columns(sample: _Sample) -> Layout:
    last = sample.numbers[:, 3]
    if np.isnan(last).all():
        return sample.named("x", "y", "z", "type")
    if _starts_with_ids(sample):
        if (last < 0).any():
            return sample.named("id", "x", "y", "z")
        raise _ambiguous(sample, "id x y z", "x y z radius")
    closest = _closest(sample.numbers[:, :3], last)
    if closest < 0.75:
        reason = " (as radii, the spheres overlap deeply; so do several frames in one file)"
        raise _ambiguous(sample, "x y z diameter", "x y z radius", reason)
    if closest > 1.05:  # Nothing touches, so the spacing does not confirm the reading.
        warnings.warn(
            f"{sample.place}: no header row, so the fourth column is read as the radius. "
            f"{_ADD_HEADER} x y z radius.",
            stacklevel=2,
        )
    return sample.named("x", "y", "z", "radius")


def _five_columns(sample: _Sample, unit: str | None, name: str) -> Layout:
    serpent = replace(sample.named("x", "y", "z", "radius", "type"), usual_unit="cm")
    has_names = np.isnan(sample.numbers[:, 4]).any()
    if not (has_names or sample.is_whole(4)):
        if _starts_with_ids(sample):
            raise _ambiguous(sample, "id x y z radius", "id type x y z")
        raise _ambiguous(sample, "x y z radius mass", "x y z diameter density")
    if name.lower().removesuffix(".gz").endswith(".pbed"):
        return serpent
    if _starts_with_ids(sample) and not has_names:
        raise _ambiguous(sample, "id x y z radius", "x y z radius type")
    if unit is None:
        advice = "Give the unit (the scene's `unit` key, or --unit)"
        if np.median(sample.numbers[:, 3]) < _PEBBLE_RADIUS:
            raise InputError(
                f"{sample.place}: the rows could be Serpent's x y z radius universe, in cm, or end with "
                f"a type{' or the number of a clump' * (not has_names)}, in m. {advice}."
            )
        message = (
            f"{name}: read as Serpent's x y z radius universe, in cm. {advice} to confirm or change that."
        )
        warnings.warn(message, stacklevel=3)
    return serpent


def _starts_with_ids(sample: _Sample) -> bool:
    first = sample.numbers[:, 0]
    return sample.is_whole(0) and first.min() >= 0 and len(np.unique(first)) == len(first) > 1


def _closest(centres: NDArray[np.float64], radii: NDArray[np.float64]) -> float:
    """The least distance between two centres, over the sum of their radii."""
    centres, radii = centres[radii > 1 / LARGEST], radii[radii > 1 / LARGEST]
    squares = sum((axis[:, None] - axis) ** 2 for axis in centres.T)
    ratios = np.sqrt(squares) / (radii[:, None] + radii)
    return float(ratios[ratios > 0].min(initial=np.inf))


def _ambiguous(sample: _Sample, one: str, other: str, reason: str = "") -> InputError:
    return InputError(
        f'{sample.place}: no header row, and the columns could be "{one}" or "{other}"{reason}. '
        f"{_ADD_HEADER} one of those."
    )


def _sample(text: TextFile) -> _Sample | None:
    lines = [
        (number, line)
        for number, line in enumerate(text.head, 1)
        if line.strip(' \t\n",;|') and not is_comment(line)
    ]
    for index, (number, line) in enumerate(lines):
        for separator in _SEPARATORS:
            cells = _cells(line, separator)
            if len(cells) >= 3 and not np.isnan([_number(cell) for cell in cells[:3]]).any():
                promised = _check_titles(lines[:index], separator, len(cells), text.name)
                rows = [_cells(row, separator) for _, row in lines[index:]]
                rows = [row for row in rows if len(row) == len(cells)]
                place = f"{text.name}, line {number}"
                mark = decimal_mark([cell for row in rows for cell in row], separator, place)
                layout = Layout(number - 1, separator, mark, len(cells), {}, named=False, promised=promised)
                numbers = np.array([[_number(cell) for cell in row] for row in rows])
                return _Sample(replace(layout, remarks="%"), numbers, place)
    return None


def _check_titles(titles: list[tuple[int, str]], separator: str, width: int, name: str) -> int | None:
    """Refuses lines above the rows that may be more than titles. Returns a count that stands alone there."""
    promised = None
    for number, line in titles:
        cells = _cells(line, separator)
        numbers = sum(not np.isnan(_number(cell)) for cell in cells)
        if len(cells) == 1 and re.fullmatch("[0-9]{1,12}", cells[0]):
            promised = int(cells[0])
        elif 2 * numbers > len(cells) or (len(cells) == width and not _is_prose(line, separator)):
            raise InputError(
                f"{name}, line {number}: {shown(line.strip())} could be a title, a damaged row or a header "
                'that does not name x, y and z. Start a title with "#"; name columns as in x y z radius.'
            )
    return promised


def _is_prose(line: str, separator: str) -> bool:
    return separator == WHITESPACE and not _HEADER_OR_ROW.search(line.strip())


def _cells(line: str, separator: str) -> list[str]:
    cells = cells_or_none(line.partition("%")[0], separator)
    while cells and not cells[-1]:
        cells.pop()
    return cells


def _number(cell: str) -> float:
    try:
        number = to_number(cell)
    except ValueError:
        return np.nan
    if cell.endswith(","):  # That comma separates cells.
        return np.nan
    return number if abs(number) <= LARGEST else 0.0  # The row is refused later, by its line.
