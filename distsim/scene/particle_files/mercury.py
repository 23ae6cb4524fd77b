"""MercuryDPM's .data: each frame is a line with a count, a time and a box, then one row a sphere."""

from __future__ import annotations

import re
from functools import partial

import numpy as np

from distsim.scene.particle_files.layout import CUT_SHORT, SPINS, VELOCITIES, Cell, FrameEntry, Layout
from distsim.scene.text_file import HEAD_LINES, TextFile
from distsim.scene.units import LARGEST

_NUMBER = r"[ \t]++[+-]?+(?:[0-9]++\.?+[0-9]*+|\.[0-9]++)(?:[eE][+-]?[0-9]++)?+"
_HEADING = rf"[0-9]{{1,18}}(?:{_NUMBER}){{7}}[ \t]*+(?=\n)"
_ROW = ("x", "y", "z", *VELOCITIES, "radius", "", "", "", *SPINS, "type")  # The gap is the orientation.


def recognise(text: TextFile) -> list[FrameEntry] | None:
    rows = [cells for line in text.head if (cells := line.split()) and not line.startswith("#")]
    if not rows or not rows[0][0].isdigit():
        return None
    # Those of the first frame that is not empty: its heading, and a row.
    widths = [len(cells) for cells in rows if cells[0] != "0" or len(cells) not in (6, 8)][:2]
    if widths == [6, 8]:
        raise text.error(
            "this looks like MercuryDPM's data in two dimensions, which is not read. Keep one frame, "
            "and put the header x y vx vy radius a b c in place of its first line, for a planar scene."
        )
    starts_empty = not widths and len(rows[0]) == 8 and len(rows) == HEAD_LINES
    sections = text.sections(_HEADING) if widths == [8, len(_ROW)] or starts_empty else []
    if not sections or sections[0][0].split() != rows[0]:
        return None
    frames: list[FrameEntry] = []
    for heading, number, last in sections:
        count, values = int(heading.split()[0]), np.array(heading.split()[1:], np.float64)
        if frames and last == text.line_count and last - number < count:
            text.warn(CUT_SHORT, number)
            break
        if not (np.abs(values) <= LARGEST).all():
            raise text.error("the time and the box must be finite. Correct them.", number)
        cell = Cell(values[1:4], np.diag(values[4:] - values[1:4]), None)
        frames.append(FrameEntry(partial(_layout, text, number, last, count, cell), float(values[0])))
    return frames


def _layout(text: TextFile, heading: int, last: int, count: int, cell: Cell) -> Layout:
    columns = {name: index for index, name in enumerate(_ROW) if name}
    first_rows = text.lines(heading + 1, min(last, heading + 200))
    # The last cell is the species, unless the program puts some quantity of its own there.
    if not all(re.search(r"\s[0-9]+$", row.rstrip()) for row in first_rows if row.strip()):
        del columns["type"]
    return Layout(text, heading, len(_ROW), columns, last_line=last, stated_rows=count, cell=cell)
