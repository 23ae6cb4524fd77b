"""The data files and text dumps of LAMMPS and LIGGGHTS."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from distsim.errors import InputError
from distsim.scene.particle_files.cells import to_number
from distsim.scene.particle_files.layout import (
    CLOCKS,
    COLUMNS,
    SPINS,
    VELOCITIES,
    WHITESPACE,
    Layout,
    Moment,
    decimal_mark,
    listed,
    units_of,
    warn_cut_short,
)
from distsim.scene.particle_files.periodic import Cell
from distsim.scene.text_file import TextFile
from distsim.scene.units import LARGEST, TIME, shown, unit_factor

_SPHERE = "id type diameter density x y z"
_STYLES = {
    "sphere": _SPHERE,
    "granular": _SPHERE,
    "bpm/sphere": "id molecule type diameter density x y z",
    "atomic": "id type x y z",
}
_IMAGE_FLAGS = 3
_UNIT_SYSTEMS = {"cgs": ("cm", "s"), "micro": ("um", "us"), "nano": ("nm", "ns")}
_SECTION = r"[a-z][a-z /]*+[ \t]*+(?=[#\n])"
_DUMP_NAMES = {"omegax": "wx", "omegay": "wy", "omegaz": "wz", "i_pass": "pass"}
_BOX_LINE = re.compile(r"([^#]*?)\s([xyz]lo|xy|[abc]vec|abc)\b")
_LONGEST_FRAME_HEADER = 50  # Lines.

_Items = list[list[list[str]]]  # The words of each line of each item in a frame's header.


@dataclass(frozen=True)
class _DumpFrame:
    start: int  # The line of its first ITEM.
    atoms: int  # The line of ITEM: ATOMS.
    last: int


def recognise_data(text: TextFile) -> Layout | None:
    counts = [re.match(r"\s*([0-9]{1,18})\s+atoms\s*(#|$)", line, re.IGNORECASE) for line in text.head]
    if not any(counts) or not any(re.search(r"xlo\s+xhi|\savec\b", line.lower()) for line in text.head):
        return None
    count = next(int(found[1]) for found in counts if found)
    sections = _sections(text)
    if "atoms" not in sections:
        if count == 0:
            return Layout(0, WHITESPACE, ".", 7, _cells_of(_SPHERE.split()), last_line=0)
        raise InputError(f"{text.name}: this LAMMPS data file has no Atoms section. Copy the file again.")
    heading, first, last = sections["atoms"]
    layout, rows = _table(text, first, last, count)
    names = _style(heading, rows, f"{text.name}, line {first}")
    layout = replace(layout, columns=_cells_of(names), width=layout.width or len(names))
    if "velocities" in sections:
        layout = replace(layout, velocities=_velocities(text, *sections["velocities"][1:], count))
    header = [line.lower() for line in text.head[:first]]
    stated = units_of(*_system(r"units\s*=\s*", text.head[:first]))
    return replace(layout, units=stated, cell=_data_cell(header, text.name))


def is_dump(text: TextFile) -> bool:
    return any(re.match(r"\s*item:\s*(timestep|number of atoms)", line, re.IGNORECASE) for line in text.head)


def dump_moments(text: TextFile, axes: str) -> list[Moment]:
    """The whole frames. A run that is still going, or was killed, leaves a part of one more."""
    frames, start, atoms = [], 0, 0
    for number, line in text.starting_with("item:"):
        if atoms:
            frames.append(_DumpFrame(start, atoms, number - 1))
            start = atoms = 0
        start = start or number
        if line[5:].lower().split()[:1] == ["atoms"]:
            atoms = number
    if atoms:
        frames.append(_DumpFrame(start, atoms, text.count_lines()))
    if not frames:
        raise InputError(f'{text.name}: this dump has no "ITEM: ATOMS". Give one from `dump custom`.')
    spans = [range(frame.start, frame.atoms + 1)[:_LONGEST_FRAME_HEADER] for frame in frames]
    lines = text.lines_at(number for span in spans for number in span)
    headers = [_items(list(islice(lines, len(span)))) for span in spans]
    if not atoms:
        warn_cut_short(text.name, start)
    elif len(frames) > 1 and frames[-1].last - atoms < _count(headers[-1], f"{text.name}, line {start}"):
        warn_cut_short(text.name, frames.pop().start)
    # LAMMPS states the units in the first frame only.
    system = _system(r"item:\s*units\s+", text.head)
    seconds = unit_factor(system[1], TIME) if system else 1.0
    moments = []
    for frame, items in zip(frames, headers, strict=False):
        time, step = _number(items, "time"), _number(items, "timestep")
        layout = partial(_dump_layout, text, frame, items, axes, units_of(*system))
        moments.append(Moment(layout, None if time is None else time * seconds, int(step or 0)))
    return moments


def _dump_layout(
    text: TextFile, chosen: _DumpFrame, items: _Items, axes: str, units: dict[str, str]
) -> Layout:
    place = f"{text.name}, line {chosen.atoms}"
    names = [_DUMP_NAMES.get(name, name) for name in _item(items, "atoms", place)[0]]
    suffix = next(
        (end for end in ("", "s", "u", "su") if {f"{axis}{end}" for axis in axes} <= {*names}), None
    )
    if suffix is None:
        raise InputError(
            f"{place}: the dump holds no {listed(axes)}. Add them, and radius, to `dump custom`."
        )
    places = {axis: names.index(axis + suffix) for axis in "xyz" if axis + suffix in names}
    columns = _cells_of(names) | places
    layout, _ = _table(text, chosen.atoms, chosen.last, _count(items, place))
    scaled = "s" in suffix
    boxed = scaled or any(heading[:1] == ["box"] for heading, *_ in items)
    cell = _dump_cell(_item(items, "box bounds", place), place) if boxed else None
    # `fix property/atom` puts d_ or i_ before the name of a user's own number.
    others = {re.sub("^[di]_", "", name): k for k, name in enumerate(names) if k not in columns.values()}
    layout = replace(layout, width=len(names), columns=columns, other_columns=others, named=True)
    return replace(layout, units=units, cell=cell, scaled=scaled)


def _cells_of(names: Sequence[str]) -> dict[str, int]:
    return {name: cell for cell, name in enumerate(names) if name in COLUMNS and name not in CLOCKS}


def _system(label: str, lines: Sequence[str]) -> tuple[str, ...]:
    """The units of length and time that follow a label, or that we wrote where no system has the length."""
    if own := re.search(r'lengths in "([^"]+)"', "".join(lines[:2])):
        return own[1], "s"
    named = re.search(rf"{label}(\w+)", "".join(lines).lower())
    return _UNIT_SYSTEMS.get(named[1], ()) if named else ()


def _table(text: TextFile, heading: int, last: int, count: int) -> tuple[Layout, list[list[str]]]:
    """The layout of the rows below a line, with no columns yet, and the first of those rows."""
    lines = islice(text.lines(heading), min(last - heading, 200))
    rows = [cells for line in lines if (cells := line.partition("#")[0].split())]
    mark = decimal_mark([cell for row in rows for cell in row], WHITESPACE, f"{text.name}, line {heading}")
    width = len(rows[0]) if rows else 0
    layout = Layout(heading, WHITESPACE, mark, width, {}, named=False, last_line=last, promised=count)
    return replace(layout, remarks="#"), rows


def _sections(text: TextFile) -> dict[str, tuple[str, int, int]]:
    """The heading of each section of a data file, its line, and the section's last line."""
    headings = [(number, line.lower()) for number, line in text.starting_with(_SECTION) if number > 1]
    ends = [number - 1 for number, _ in headings[1:]] + [text.count_lines()]
    sections: dict[str, tuple[str, int, int]] = {}
    for (number, line), end in zip(headings, ends, strict=False):
        name = line.partition("#")[0].strip()
        if name in sections and name in ("atoms", "velocities"):
            raise InputError(f"{text.name}, line {number}: a second section of {name}. Keep only one.")
        sections[name] = (line, number, end)
    return sections


def _style(heading: str, rows: list[list[str]], place: str) -> list[str]:
    """The columns of the Atoms section."""
    words = heading.partition("#")[2].split()
    style = words[0] if words else _guess_style(rows)
    if style not in _STYLES:
        problem = (
            f"the atom style {shown(style)} is not read" if style else "several atom styles fit the rows"
        )
        raise InputError(
            f'{place}: {problem}. Head the section "Atoms # STYLE" with one of {", ".join(_STYLES)} '
            "if its rows are in that style, or give a dump with x, y, z and radius."
        )
    names = _STYLES[style].split()
    if rows and len(rows[0]) not in (len(names), len(names) + _IMAGE_FLAGS):
        raise InputError(
            f'{place}: rows of the style {style} are "{_STYLES[style]}", but the first has '
            f"{len(rows[0])} cells. Correct the row or the style."
        )
    return names


def _guess_style(rows: list[list[str]]) -> str:
    width = len(rows[0]) if rows else 7
    if width in (7, 10):
        # The style "full" is as wide, with a whole type for the diameter and a charge for the density.
        full = rows and all(len(row) > 3 and row[2].isdigit() for row in rows)
        return "" if full and any(re.fullmatch(r"-.*|[0.]*", row[3]) for row in rows) else "sphere"
    flagged = width == 8 and all(re.fullmatch(r"-?\d+", cell) for row in rows for cell in row[5:])
    return "atomic" if width == 5 or flagged else ""


def _velocities(text: TextFile, heading: int, last: int, count: int) -> Layout:
    layout, _ = _table(text, heading, last, count)
    names = ("id", *VELOCITIES, *SPINS)
    if layout.width not in (0, 4, 7):
        raise InputError(
            f'{text.name}, line {heading}: rows of Velocities are "{" ".join(names)}", but the first has '
            f"{layout.width} cells. Correct the row, or remove the section."
        )
    return replace(layout, width=layout.width or 7, columns=_cells_of(names[: layout.width or 7]))


def _items(lines: list[str]) -> _Items:
    items: _Items = []
    for line in lines:
        line = line.strip().lower()
        if line.startswith("item:"):
            items.append([line[5:].split()])
        elif line and items:
            items[-1].append(line.split())
    return items


def _item(items: _Items, title: str, place: str) -> list[list[str]]:
    """The words that follow an item's title, then those of the lines below it."""
    words = title.split()
    for heading, *lines in items:
        if heading[: len(words)] == words:
            return [heading[len(words) :], *lines]
    raise InputError(f'{place}: the frame has no "ITEM: {title.upper()}". Copy the file again.')


def _count(items: _Items, place: str) -> int:
    words = " ".join(word for line in _item(items, "number of atoms", place) for word in line)
    if not re.fullmatch("[0-9]{1,18}", words):
        raise InputError(f"{place}: the frame's number of atoms is {shown(words)}. Give a whole number.")
    return int(words)


def _number(items: _Items, title: str) -> float | None:
    """The number under a title, if the frame has that item and it holds one."""
    cells = [cell for heading, *lines in items if heading == [title] for line in lines for cell in line]
    numbers = _numbers([cells])
    return float(numbers[0, 0]) if numbers.shape == (1, 1) else None


def _numbers(lines: list[list[str]]) -> NDArray[np.float64]:
    """Empty unless the lines are a table of finite numbers."""
    try:
        numbers = np.array([[to_number(cell) for cell in line] for line in lines])
    except ValueError:
        return np.empty(0)
    return numbers if (np.abs(numbers) <= LARGEST).all() else np.empty(0)


def _repeats(flags: Sequence[str]) -> str | None:
    """The periodic axes, from the three words of a `boundary` command."""
    if len(flags) != 3 or not all(re.fullmatch("[pfsm]{1,2}", flag) for flag in flags):
        return None
    return "".join(axis for axis, flag in zip("xyz", flags, strict=True) if flag[0] == "p")


def _dump_cell(item: list[list[str]], place: str) -> Cell:
    kind, *lines = item
    bounds, repeats = _numbers(lines), _repeats(kind[-3:])
    width = 4 if "abc" in kind else 3 if "xy" in kind else 2
    if bounds.shape != (3, width):
        raise InputError(f"{place}: BOX BOUNDS must be three lines of {width} numbers. Correct them.")
    if "abc" in kind:
        return Cell(bounds[:, 3], bounds[:, :3], repeats)
    xy, xz, yz = bounds[:, 2] if "xy" in kind else (0, 0, 0)
    # The bounds of a tilted box are those of the upright box around it.
    low = bounds[:, 0] - (min(0, xy, xz, xy + xz), min(0, yz), 0)
    x, y, z = bounds[:, 1] - (max(0, xy, xz, xy + xz), max(0, yz), 0) - low
    return Cell(low, np.array([(x, 0, 0), (xy, y, 0), (xz, yz, z)]), repeats)


def _data_cell(header: list[str], name: str) -> Cell:
    """A data file has no place for its boundaries, but a title or a comment may quote the command."""
    found = {"xlo": [-0.5, 0.5], "ylo": [-0.5, 0.5], "zlo": [-0.5, 0.5], "xy": [0.0] * 3, "abc": [0.0] * 3}
    for number, line in enumerate(header, 1):
        if (match := _BOX_LINE.match(line)) and re.match(r"\s*[-+−.\d]", line) and number > 1:
            numbers, width = _numbers([match[1].split()]), 2 if match[2].endswith("lo") else 3
            if numbers.shape != (1, width):
                raise InputError(f"{name}, line {number}: {match[2]} needs {width} numbers. Correct them.")
            found[match[2]] = numbers[0].tolist()
    command = re.search(r"\bboundary[ =]+(\w+) +(\w+) +(\w+)", "".join(header))
    repeats = _repeats(command.groups()) if command else None
    if found.keys() >= {"avec", "bvec", "cvec"}:
        return Cell(np.array(found["abc"]), np.array([found[f"{edge}vec"] for edge in "abc"]), repeats)
    low, high = np.array([found[f"{axis}lo"] for axis in "xyz"]).T
    (x, y, z), (xy, xz, yz) = high - low, found["xy"]
    return Cell(low, np.array([(x, 0, 0), (xy, y, 0), (xz, yz, z)]), repeats)
