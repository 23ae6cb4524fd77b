"""The data files and text dumps of LAMMPS and LIGGGHTS."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from distsim.scene.particle_files import layout as layouts
from distsim.scene.particle_files.layout import SPINS, VELOCITIES, Cell, FrameEntry, Layout, units_of
from distsim.scene.tables import WHITESPACE, decimal_mark, to_number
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
_BOX_LINE = re.compile(r"(?=\s*[-+−.\d])([^#]*?)\s([xyz]lo|xy|[abc]vec|abc)\b")
_LONGEST_FRAME_HEADER = 50  # Lines.


def recognise_data(text: TextFile) -> Layout | None:
    head = "".join(text.head).lower()
    stated = re.search(r"^[ \t]*([0-9]{1,18})[ \t]+atoms[ \t]*(#|$)", head, re.MULTILINE)
    if not stated or not re.search(r"xlo\s+xhi|\savec\b", head):
        return None
    count, sections = int(stated[1]), _data_sections(text)
    if "atoms" not in sections:
        if count == 0:
            return Layout(text, 0, 7, _cells_of(_SPHERE.split()), last_line=0)
        raise text.error("this LAMMPS data file has no Atoms section. Copy the file again.")
    heading, first, last = sections["atoms"]
    layout, rows = _table(text, first, last, count)
    style = _atom_style(heading, rows, layout)
    layout = _with_columns(layout, f"the style {style}", _STYLES[style].split(), _IMAGE_FLAGS)
    if "velocities" in sections:
        speeds, _ = _table(text, *sections["velocities"][1:], count)
        speeds = _with_columns(speeds, "Velocities", ["id", *VELOCITIES, *SPINS], -len(SPINS))
        layout = replace(layout, velocities=speeds)
    units = units_of(*_unit_system(r"units\s*=\s*", text.head[:first]))
    return replace(layout, units=units, cell=_data_cell(text, first))


def _data_sections(text: TextFile) -> dict[str, tuple[str, int, int]]:
    """The heading of each section, its line, and the section's last line."""
    sections: dict[str, tuple[str, int, int]] = {}
    for heading, number, last in text.sections(_SECTION):
        name = heading.partition("#")[0].strip().lower()
        if name in sections and name in ("atoms", "velocities"):
            raise text.error(f"a second section of {name}. Keep only one.", number)
        if number > 1:  # The first line is a title.
            sections[name] = (heading.lower(), number, last)
    return sections


def _atom_style(heading: str, rows: list[list[str]], layout: Layout) -> str:
    words = heading.partition("#")[2].split()
    style = words[0] if words else _guess_style(rows)
    if style not in _STYLES:
        fault = f"the atom style {shown(style)} is not read" if style else "several atom styles fit the rows"
        raise layout.error(
            f'{fault}. Head the section "Atoms # STYLE" with one of {", ".join(_STYLES)} '
            "if its rows are in that style, or give a dump with x, y, z and radius."
        )
    return style


def _guess_style(rows: list[list[str]]) -> str:
    width = len(rows[0]) if rows else 7
    if width in (7, 10):
        # The style "full" is as wide, with a whole type for the diameter and a charge for the density.
        full = rows and all(len(row) > 3 and row[2].isdigit() for row in rows)
        return "" if full and any(re.fullmatch(r"-.*|[0.]*", row[3]) for row in rows) else "sphere"
    flagged = width == 8 and all(re.fullmatch(r"-?\d+", cell) for row in rows for cell in row[5:])
    return "atomic" if width == 5 or flagged else ""


def _with_columns(layout: Layout, kind: str, names: list[str], more: int) -> Layout:
    """The rows have a cell for each name, or `more` than that."""
    if (width := layout.width or len(names)) not in (len(names), len(names) + more):
        message = f'rows of {kind} are "{" ".join(names)}", but the first has {width} cells.'
        raise layout.error(f"{message} Correct the row, or the section's heading.")
    return replace(layout, width=width, columns=_cells_of(names[:width]))


def _data_cell(text: TextFile, atoms_line: int) -> Cell:
    """A data file has no place for its boundaries, but a title or a comment may quote the command."""
    header = [line.lower() for line in text.head[:atoms_line]]
    found = {"xlo": [-0.5, 0.5], "ylo": [-0.5, 0.5], "zlo": [-0.5, 0.5], "xy": [0.0] * 3, "abc": [0.0] * 3}
    for number, line in enumerate(header[1:], 2):
        if match := _BOX_LINE.match(line):
            numbers, width = _numbers(match[1].split()), 2 if match[2].endswith("lo") else 3
            if len(numbers) != width:
                raise text.error(f"{match[2]} needs {width} numbers. Correct them.", number)
            found[match[2]] = numbers.tolist()
    command = re.search(r"\bboundary[ =]+(\w+) +(\w+) +(\w+)", "".join(header))
    periodic = _periodic_axes(command.groups() if command else ())
    if found.keys() >= {"avec", "bvec", "cvec"}:
        return Cell(np.array(found["abc"]), np.array([found[f"{edge}vec"] for edge in "abc"]), periodic)
    low, high = np.array([found[f"{axis}lo"] for axis in "xyz"]).T
    (x, y, z), (xy, xz, yz) = high - low, found["xy"]
    return Cell(low, np.array([(x, 0, 0), (xy, y, 0), (xz, yz, z)]), periodic)


def recognise_dump(text: TextFile, axes: str) -> list[FrameEntry] | None:
    """The whole frames. A run that is still going, or was killed, leaves a part of one more."""
    if not any(re.match(r"\s*item:\s*(timestep|number of atoms)", line.lower()) for line in text.head):
        return None
    spans, first = [], 0
    for heading, number, last in text.sections("item:"):
        first = first or number
        if heading[5:].lower().split()[:1] == ["atoms"]:
            spans.append((range(first, number + 1)[:_LONGEST_FRAME_HEADER], number, last))
            first = 0
    if not spans:
        raise text.error('this dump has no "ITEM: ATOMS". Give one from `dump custom`.')
    lines = text.lines_at(number for header, _, _ in spans for number in header)
    frames = [_DumpFrame(text, "\n".join(islice(lines, len(span[0]))).lower(), *span[1:]) for span in spans]
    if first:
        text.warn(layouts.CUT_SHORT, first)
    elif len(frames) > 1 and frames[-1].last_line - frames[-1].atoms_line < frames[-1].count():
        frames.pop()
        text.warn(layouts.CUT_SHORT, spans[-1][0].start)
    system = _unit_system(r"item:\s*units\s+", text.head)  # LAMMPS states it in the first frame only.
    seconds = unit_factor(system[1], TIME) if system else 1.0
    entries = []
    for frame in frames:
        layout, time = partial(frame.layout, axes, units_of(*system)), frame.number("time")
        entries.append(FrameEntry(layout, time and time * seconds, int(frame.number("timestep") or 0)))
    return entries


@dataclass(frozen=True)
class _DumpFrame:
    text: TextFile
    header: str  # From the frame's first ITEM to ITEM: ATOMS, in lower case.
    atoms_line: int
    last_line: int

    def layout(self, axes: str, units: dict[str, str]) -> Layout:
        names = [_DUMP_NAMES.get(name, name) for name in self._item("atoms").split()]
        suffixes = (end for end in ("", "s", "u", "su") if all(axis + end in names for axis in axes))
        if (suffix := next(suffixes, None)) is None:
            message = f"the dump holds no {layouts.axis_names(axes)}. Add them, and radius, to `dump custom`."
            raise self.text.error(message, self.atoms_line)
        coordinates = {axis: names.index(axis + suffix) for axis in "xyz" if axis + suffix in names}
        return replace(
            _table(self.text, self.atoms_line, self.last_line, self.count())[0],
            width=len(names),
            columns=_cells_of(names) | coordinates,
            has_headings=True,
            # `fix property/atom` puts d_ or i_ before the name of a user's own number.
            headings={re.sub("^[di]_", "", name): cell for cell, name in enumerate(names)},
            units=units,
            cell=self._cell() if "s" in suffix or self._find("box") is not None else None,
            scaled="s" in suffix,
        )

    def count(self) -> int:
        words = " ".join(self._item("number of atoms").split())
        if not re.fullmatch("[0-9]{1,18}", words):
            message = f"the frame's number of atoms is {shown(words)}. Give a whole number."
            raise self.text.error(message, self.atoms_line)
        return int(words)

    def number(self, title: str) -> float | None:
        """The number under a title, if the frame has that item and it holds one."""
        numbers = _numbers((self._find(title) or "").split())
        return float(numbers[0]) if len(numbers) == 1 else None

    def _cell(self) -> Cell:
        kind, *lines = (line.split() for line in self._item("box bounds").split("\n"))
        rows, periodic = [_numbers(line) for line in lines if line], _periodic_axes(kind[-3:])
        width = 4 if "abc" in kind else 3 if "xy" in kind else 2
        if list(map(len, rows)) != [width] * 3:
            message = f"BOX BOUNDS must be three lines of {width} numbers. Correct them."
            raise self.text.error(message, self.atoms_line)
        bounds = np.array(rows)
        if "abc" in kind:
            return Cell(bounds[:, 3], bounds[:, :3], periodic)
        xy, xz, yz = bounds[:, 2] if "xy" in kind else (0, 0, 0)
        # The bounds of a tilted box are those of the upright box around it.
        low = bounds[:, 0] - (min(0, xy, xz, xy + xz), min(0, yz), 0)
        x, y, z = bounds[:, 1] - (max(0, xy, xz, xy + xz), max(0, yz), 0) - low
        return Cell(low, np.array([(x, 0, 0), (xy, y, 0), (xz, yz, z)]), periodic)

    def _item(self, title: str) -> str:
        if (item := self._find(title)) is None:
            message = f'the frame has no "ITEM: {title.upper()}". Copy the file again.'
            raise self.text.error(message, self.atoms_line)
        return item

    def _find(self, title: str) -> str | None:
        """The text from an item's title to the next item."""
        words = r"[ \t]+".join(title.split())
        found = re.search(rf"(?ms)^[ \t]*item:[ \t]*{words}(?!\S)(.*?)(?=^[ \t]*item:|\Z)", self.header)
        return found[1] if found else None


def _table(text: TextFile, heading: int, last: int, count: int) -> tuple[Layout, list[list[str]]]:
    """The layout of the rows below a line, with no columns yet, and the first of those rows."""
    lines = text.lines(heading + 1, min(last, heading + 200))
    rows = [cells for line in lines if (cells := line.partition("#")[0].split())]
    mark = decimal_mark([cell for row in rows for cell in row], WHITESPACE, f"{text.name}, line {heading}")
    layout = Layout(text, heading, len(rows[0]) if rows else 0, {}, decimal_mark=mark, comment_mark="#")
    return replace(layout, last_line=last, stated_rows=count), rows


def _cells_of(names: Sequence[str]) -> dict[str, int]:
    wanted = set(layouts.COLUMNS) - set(layouts.FRAME_COLUMNS)
    return {name: cell for cell, name in enumerate(names) if name in wanted}


def _unit_system(label: str, lines: Sequence[str]) -> tuple[str, ...]:
    """The units of length and time that follow a label, or that we wrote where no system has the length."""
    if own := re.search(r'lengths in "([^"]+)"', "".join(lines[:2])):
        return own[1], "s"
    named = re.search(rf"{label}(\w+)", "".join(lines).lower())
    return _UNIT_SYSTEMS.get(named[1], ()) if named else ()


def _numbers(words: list[str]) -> NDArray[np.float64]:
    """Empty unless all are finite numbers."""
    numbers = np.array([to_number(word) for word in words], np.float64)
    return numbers if (np.abs(numbers) <= LARGEST).all() else np.empty(0)


def _periodic_axes(flags: Sequence[str]) -> str | None:
    """From the three words of a `boundary` command."""
    if len(flags) != 3 or not all(re.fullmatch("[pfsm]{1,2}", flag) for flag in flags):
        return None
    return "".join(axis for axis, flag in zip("xyz", flags, strict=True) if flag[0] == "p")
