"""The frames of a table that lists its spheres at several times."""

import re
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import pairwise

import numpy as np

from distsim.scene import units
from distsim.scene.particle_files.layout import FRAME_COLUMNS, FrameEntry, Layout
from distsim.scene.particle_files.shares import SeenIds
from distsim.scene.tables import is_comment, to_number
from distsim.scene.text_file import TextFile

MOST_FRAMES = 100_000

_TIME_COMMENT = r"[#%]+[ \t]*(?:time ?step|time|t|step|frame)[ \t=:]+[\d.]"
_YADE_HEADINGS = r"#[ \t]*format[ \t]+(?:id_)?x_y_z", "##periodic"


@dataclass
class _Group:
    """The rows that share one value in a column."""

    first_line: int
    last_line: int = 0
    count: int = 0
    spellings: set[str] = field(default_factory=set, compare=False)


_Groups = dict[float | str, _Group]  # By value, in the file's order. The value is text if it is no number.


def refuse_joined_files(text: TextFile, layout: Layout | None) -> None:
    """A second heading may start another frame, or more of the same bed. Only times or ids can tell."""
    if layout and layout.columns.keys() & {"id", *FRAME_COLUMNS}:
        return
    kinds = [_TIME_COMMENT, *_YADE_HEADINGS]
    if layout and layout.header_texts:
        kinds.append(rf"{re.escape(layout.header_texts[0])}[ \t]*(?=\n)")
    lines = enumerate(text.head, 1)
    above = layout.header_line if layout else 0
    first_row = next((k for k, line in lines if k > above and line.strip() and not is_comment(line)), np.inf)
    seen = set()
    for number, line in text.starting_with("|".join(f"\ufeff?{kind}" for kind in kinds)):
        kind = next(kind for kind in kinds if re.match(f"\ufeff?{kind}", line + "\n", re.IGNORECASE))
        if kind in seen and number > first_row:
            raise text.error(
                f"{units.shown(line)} heads more rows, which could be another frame or more of the same bed. "
                'For frames, add a column "time"; for one bed, remove such lines.',
                number,
            )
        seen.add(kind)


def split(layout: Layout) -> list[FrameEntry]:
    """One frame for each value of the columns that hold a time, a step or a frame's number."""
    groups, ids_recur = _group_rows(layout)
    bare = replace(layout, columns={name: k for name, k in layout.columns.items() if name not in groups})
    if "t" in groups and "id" in layout.columns and not ids_recur:
        del groups["t"]  # It is some property of the spheres.
    varying = [name for name in groups if len(groups[name]) > 1]
    if not varying:
        return [_entry(bare, {name: next(iter(groups[name]), "") for name in groups if name != "t"})]
    main = groups[varying[0]]
    for name in varying:
        _check_groups(layout, name, groups[name], main, ids_recur)
    last_lines = {one.first_line: after.first_line - 1 for one, after in pairwise(main.values())}
    contiguous, entries = _are_contiguous(main), {}
    for group, *values in zip(main.values(), *(groups[name] for name in varying), strict=True):
        if contiguous:
            part = replace(bare, first_line=group.first_line, last_line=last_lines.get(group.first_line))
        else:
            part = replace(layout, selection=(varying[0], tuple(group.spellings)))
        entries[values[0]] = _entry(part, dict(zip(varying, values, strict=True)))
    return [entries[value] for value in sorted(entries)]


def _group_rows(layout: Layout) -> tuple[dict[str, _Groups], bool]:
    """The groups of each of FRAME_COLUMNS that is present, and whether any id comes twice."""
    groups: dict[str, _Groups] = {name: {} for name in FRAME_COLUMNS if name in layout.columns}
    wanted = {name: cell for name, cell in layout.columns.items() if name in ("id", *groups)}
    seen, ids_recur = SeenIds(), False
    for block in replace(layout, columns=wanted).checked_blocks() if groups else ():
        ids_recur = ids_recur or ("id" in block and seen.first_repeat(block["id"]) is not None)
        for name, found in groups.items():
            spellings, first, counts = np.unique(block[name], return_index=True, return_counts=True)
            last = -1 - np.unique(block[name][::-1], return_index=True)[1]
            for k in np.argsort(first) if len(found) <= MOST_FRAMES else ():
                group = found.setdefault(_value(str(spellings[k])), _Group(int(block["line"][first[k]])))
                group.last_line = max(group.last_line, int(block["line"][last[k]]))
                group.count += int(counts[k])
                group.spellings.add(str(spellings[k]))
    return groups, ids_recur


def _value(cell: str) -> float | str:
    number = to_number(cell)
    return number if number is not None and abs(number) <= units.LARGEST else cell


def _are_contiguous(groups: _Groups) -> bool:
    return all(before.last_line < after.first_line for before, after in pairwise(groups.values()))


def _check_groups(layout: Layout, name: str, groups: _Groups, main: _Groups, ids_recur: bool) -> None:
    """Refuses a column whose values may not stand for frames."""
    line = list(groups.values())[1].first_line
    rename = "If the rows are one bed, give that column another name."
    if len(groups) > MOST_FRAMES:
        raise layout.error(f"{name} has over {MOST_FRAMES:,} values. Split the file. {rename}", line)
    for value, group in groups.items():
        if isinstance(value, str):
            message = f"{name} is {units.shown(value)}, not a number, and differs from row to row."
            raise layout.error(f"{message} Give each row a bare number. {rename}", group.first_line)
    if list(groups.values()) != list(main.values()):
        message = f"{name} does not change together with the other column that tells frames apart."
        raise layout.error(f"{message} Give one of the two another name.", line)
    if ids_recur:
        return
    if "id" in layout.columns:
        reason, remedy = "no id comes twice", "give each sphere one id throughout, or remove the ids"
    elif name == "t":
        reason, remedy = "it may be no time", 'name the column "time"'
    elif not _are_contiguous(groups):
        reason, remedy = "the rows of one value are not together", "sort them by it, or add ids"
    elif 2 * len(groups) > sum(group.count for group in groups.values()):
        reason, remedy = "few rows share a value", "add ids"
    else:
        return
    message = f"{name} changes, but {reason}, so the rows could be several frames or one bed."
    raise layout.error(f"{message} For frames, {remedy}. {rename}", line)


def _entry(layout: Layout, values: dict[str, float | str]) -> FrameEntry:
    numbers = {name: value for name, value in values.items() if isinstance(value, float)}
    name = "time" if "time" in numbers else "t"
    time, step = numbers.get(name), numbers.get("step")
    if time is not None and name in layout.units:
        time *= layout.factor(name, units.TIME)
    return FrameEntry(partial(replace, layout), time, int(step) if step and step.is_integer() else 0)
