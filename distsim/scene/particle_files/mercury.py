"""MercuryDPM's .data: each frame is a line with a count, a time and a box, then one row a sphere."""

from __future__ import annotations

import re
from functools import partial
from itertools import islice

import numpy as np

from distsim.errors import InputError
from distsim.scene.particle_files.layout import SPINS, VELOCITIES, WHITESPACE, Layout, Moment, warn_cut_short
from distsim.scene.particle_files.periodic import Cell
from distsim.scene.text_file import TextFile
from distsim.scene.units import LARGEST

_NUMBER = r"[ \t]++[+-]?+(?:[0-9]++\.?+[0-9]*+|\.[0-9]++)(?:[eE][+-]?[0-9]++)?+"
_HEADING = rf"[0-9]{{1,18}}(?:{_NUMBER}){{7}}[ \t]*+(?=\n)"
_ROW = ("x", "y", "z", *VELOCITIES, "radius", "", "", "", *SPINS, "type")  # The gap is the orientation.


def recognise(text: TextFile) -> list[Moment] | None:
    rows = [cells for line in text.head if (cells := line.split()) and not line.startswith("#")]
    shapes = [len(cells) for cells in rows if cells[0] != "0" or len(cells) not in (6, 8)][:2]
    if not rows or not rows[0][0].isdigit():
        return None
    if shapes == [6, 8]:
        raise InputError(
            f"{text.name}: this looks like MercuryDPM's data in two dimensions, which is not read. Keep one "
            "frame, and put the header x y vx vy radius a b c in place of its first line, for a planar scene."
        )
    if shapes != [8, len(_ROW)] and not (
        len(rows[0]) == 8 and not shapes and len(rows) == len(text.head) > 999
    ):
        return None
    headings = [(number, line.split()) for number, line in text.starting_with(_HEADING)]
    if not headings or headings[0][1] != rows[0]:
        return None
    ends = [number - 1 for number, _ in headings[1:]] + [text.count_lines()]
    if len(headings) > 1 and ends[-1] - headings[-1][0] < int(headings[-1][1][0]):
        warn_cut_short(text.name, headings.pop()[0])
    moments = []
    for (number, cells), end in zip(headings, ends, strict=False):
        values = np.array(cells[1:], np.float64)
        if not (np.abs(values) <= LARGEST).all():
            raise InputError(
                f"{text.name}, line {number}: the time and the box must be finite. Correct them."
            )
        cell = Cell(values[1:4], np.diag(values[4:] - values[1:4]), None)
        moments.append(Moment(partial(_layout, text, number, end, int(cells[0]), cell), float(values[0])))
    return moments


def _layout(text: TextFile, heading: int, last: int, count: int, cell: Cell) -> Layout:
    columns = {name: index for index, name in enumerate(_ROW) if name}
    first_rows = islice(text.lines(heading), min(last - heading, 200))
    # The last cell is the species, unless the program puts some quantity of its own there.
    if not all(re.search(r"\s[0-9]+$", row.rstrip()) for row in first_rows if row.strip()):
        del columns["type"]
    return Layout(
        heading, WHITESPACE, ".", len(_ROW), columns, named=False, last_line=last, promised=count, cell=cell
    )
