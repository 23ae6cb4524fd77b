"""The frames of a table that lists its spheres at several times."""

from __future__ import annotations

import re
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import pairwise

import numpy as np

from distsim.errors import InputError
from distsim.scene import units
from distsim.scene.particle_files.cells import is_comment, to_number
from distsim.scene.particle_files.layout import CLOCKS, Layout, Moment
from distsim.scene.particle_files.repeats import SeenIds
from distsim.scene.particle_files.tables import blocks
from distsim.scene.text_file import TextFile

MOST_FRAMES = 100_000

_TIME_COMMENT = r"[#%]+[ \t]*(?:time ?step|time|t|step|frame)[ \t=:]+[\d.]"
_YADE_HEADINGS = r"#[ \t]*format[ \t]+(?:id_)?x_y_z", "##periodic"


@dataclass
class _Rows:
    """Those that share one value of a clock."""

    first: int
    last: int
    count: int = 0
    spellings: set[str] = field(default_factory=set, compare=False)


_Clock = dict[float | str, _Rows]  # By value: text, where it is no number.


def refuse_joined_files(text: TextFile, layout: Layout | None) -> None:
    """A second heading may start another frame, or more of the same bed. Only times or ids can tell."""
    if layout and layout.columns.keys() & {"id", *CLOCKS}:
        return
    kinds = [_TIME_COMMENT, *_YADE_HEADINGS]
    if layout and layout.heading:
        kinds.append(rf"{re.escape(layout.heading[0])}[ \t]*(?=\n)")
    lines = enumerate(text.head, 1)
    above = layout.header_lines if layout else 0
    first_row = next((k for k, line in lines if k > above and line.strip() and not is_comment(line)), np.inf)
    seen = set()
    for number, line in text.starting_with("|".join(f"\ufeff?{kind}" for kind in kinds)):
        kind = next(kind for kind in kinds if re.match(f"\ufeff?{kind}", line + "\n", re.IGNORECASE))
        if kind in seen and number > first_row:
            raise InputError(
                f"{text.name}, line {number}: {units.shown(line)} heads more rows, which could be another "
                'frame or more of the same bed. For frames, add a column "time"; for one bed, remove '
                "such lines."
            )
        seen.add(kind)


def split(text: TextFile, layout: Layout) -> list[Moment]:
    """One frame for each value of the columns that hold a time, a step or a frame's number."""
    clocks, ids_recur = _tally(text, layout)
    bare = replace(
        layout, columns={name: cell for name, cell in layout.columns.items() if name not in CLOCKS}
    )
    if "t" in clocks and "id" in layout.columns and not ids_recur:
        del clocks["t"]  # It is some property of the spheres.
    running = [name for name, clock in clocks.items() if len(clock) > 1]
    if not running:
        values = {name: next(iter(clock), "") for name, clock in clocks.items() if name != "t"}
        return [_moment(text, bare, values)]
    for name in running:
        _check_clock(text.name, name, clocks[name], clocks[running[0]], "id" in layout.columns, ids_recur)
    main = clocks[running[0]]
    ends = dict(pairwise(rows.first for rows in main.values())) if _stand_together(main) else None
    moments = {}
    for (value, rows), *readings in zip(main.items(), *(clocks[name] for name in running), strict=True):
        if ends is None:
            columns = {**bare.columns, running[0]: layout.columns[running[0]]}
            part = replace(bare, columns=columns, only=(running[0], tuple(rows.spellings)))
        else:
            last = ends[rows.first] - 1 if rows.first in ends else None
            part = replace(bare, first_line=rows.first, last_line=last)
        moments[value] = _moment(text, part, dict(zip(running, readings, strict=True)))
    return [moments[value] for value in sorted(moments)]


def _tally(text: TextFile, layout: Layout) -> tuple[dict[str, _Clock], bool]:
    """The rows of each value of each clock, in the file's order, and whether any id comes twice."""
    clocks: dict[str, _Clock] = {name: {} for name in CLOCKS if name in layout.columns}
    wanted = {name: cell for name, cell in layout.columns.items() if name in ("id", *CLOCKS)}
    seen, ids_recur = SeenIds(), False
    for block in blocks(text, replace(layout, columns=wanted)) if clocks else ():
        ids_recur = ids_recur or ("id" in wanted and seen.first_repeat(block.columns["id"]) is not None)
        for name, clock in clocks.items():
            cells = block.columns[name]
            spellings, first, counts = np.unique(cells, return_index=True, return_counts=True)
            last = len(cells) - 1 - np.unique(cells[::-1], return_index=True)[1]
            for k in np.argsort(first) if len(clock) <= MOST_FRAMES else ():
                rows = clock.setdefault(_value(str(spellings[k])), _Rows(int(block.lines[first[k]]), 0))
                rows.last, rows.count = max(rows.last, int(block.lines[last[k]])), rows.count + int(counts[k])
                rows.spellings.add(str(spellings[k]))
    return clocks, ids_recur


def _value(cell: str) -> float | str:
    try:
        return number if abs(number := to_number(cell)) <= units.LARGEST else cell
    except ValueError:
        return cell


def _stand_together(clock: _Clock) -> bool:
    return all(before.last < after.first for before, after in pairwise(clock.values()))


def _check_clock(file: str, name: str, clock: _Clock, main: _Clock, has_ids: bool, ids_recur: bool) -> None:
    place = f"{file}, line {list(clock.values())[1].first}"
    rename = "If the rows are one bed, give that column another name."
    if len(clock) > MOST_FRAMES:
        raise InputError(f"{place}: {name} has over {MOST_FRAMES:,} values. Split the file. {rename}")
    for value, rows in clock.items():
        if isinstance(value, str):
            raise InputError(
                f"{file}, line {rows.first}: {name} is {units.shown(value)}, not a number, and differs from "
                f"row to row. Give each row a bare number. {rename}"
            )
    if list(clock.values()) != list(main.values()):
        raise InputError(
            f"{place}: {name} does not change together with the other column that tells frames apart. "
            "Give one of the two another name."
        )
    if ids_recur:
        return
    if has_ids:
        reason, remedy = "no id comes twice", "give each sphere one id throughout, or remove the ids"
    elif name == "t":
        reason, remedy = "it may be no time", 'name the column "time"'
    elif not _stand_together(clock):
        reason, remedy = "the rows of one value are not together", "sort them by it, or add ids"
    elif 2 * len(clock) > sum(rows.count for rows in clock.values()):
        reason, remedy = "few rows share a value", "add ids"
    else:
        return
    raise InputError(
        f"{place}: {name} changes, but {reason}, so the rows could be several frames or one bed. "
        f"For frames, {remedy}. {rename}"
    )


def _moment(text: TextFile, layout: Layout, values: dict[str, float | str]) -> Moment:
    numbers = {name: value for name, value in values.items() if isinstance(value, float)}
    name = "time" if "time" in numbers else "t"
    time, step = numbers.get(name), numbers.get("step")
    if time is not None:
        time *= layout.factor(name, units.TIME, text.name) if name in layout.units else 1.0
    return Moment(partial(replace, layout), time, int(step) if step and step.is_integer() else 0)
