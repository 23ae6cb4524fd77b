"""Reads a table of text a block at a time, checks every row, and keeps one rank's share."""

from __future__ import annotations

import warnings
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from distsim.errors import InputError
from distsim.scene.particle_files.cells import LONGEST_CELL, Block, parse_block
from distsim.scene.particle_files.layout import LABELS, Layout
from distsim.scene.particle_files.repeats import SeenIds, SeenPlaces
from distsim.scene.text_file import TextFile
from distsim.scene.units import LARGEST

BLOCK_LINES = 8192


@dataclass
class Share:
    columns: dict[str, NDArray[Any]]  # In the file's units.
    first: int = 0  # Spheres before these.
    total: int = 0
    id_checksum: int = 0  # Of the whole table.


def read_share(text: TextFile, layout: Layout, share: tuple[int, int]) -> Share:
    start, stop = _share_of_lines(text, layout, share)
    parts: dict[str, list[NDArray[Any]]] = {
        column: [np.empty(0, np.str_ if column in LABELS else np.float64)] for column in layout.columns
    }
    kept = Share({})
    skipped = first_skipped = 0
    for block in _listed_once(text, layout):
        solid = block.columns.get("radius", block.columns.get("diameter", block.lines)) > 0
        if not solid.all():
            skipped += int((~solid).sum())
            first_skipped = first_skipped or int(block.lines[solid.argmin()])
        kept.total += int(solid.sum())
        kept.first += int((solid & (block.lines < start)).sum())
        kept.id_checksum += _checksum(block.columns["id"]) if layout.velocities else 0
        mine = solid & (block.lines >= start) & (block.lines < stop)
        for column, values in block.columns.items():
            parts[column].append(values[mine])
    if skipped:
        rows = f"{skipped:,} row{'s' * (skipped > 1)}"
        where = f"on line {first_skipped}" if layout.arrays is None else f"at point {first_skipped - 1}"
        message = f"{text.name}: skipped {rows} of radius 0, the first {where}."
        warnings.warn(message, stacklevel=4)
    kept.columns = {column: np.concatenate(parts.pop(column)) for column in layout.columns}
    if layout.velocities:
        _join(kept, text, layout.velocities)
    return kept


def _listed_once(text: TextFile, layout: Layout) -> Iterator[Block]:
    ids, places = SeenIds(), SeenPlaces()
    is_table = layout.promised is None and layout.arrays is None  # Other formats count a frame's rows.
    for block in blocks(text, layout):
        if "id" in block.columns and (row := ids.first_repeat(block.columns["id"])) is not None:
            frames = ' If the rows are several frames, tell them apart by a column "time".' * is_table
            raise InputError(
                f"{layout.place(text.name, block.lines[row])}: the id {block.columns['id'][row]:.0f} comes "
                f"a second time.{frames} For one bed, give each sphere its own id, or rename the column."
            )
        if is_table and "id" not in block.columns and (line := places.first_repeat(block)):
            raise InputError(
                f"{text.name}, line {line}: from here on, spheres lie deep in the first ones, as if the "
                'file held several frames. Keep one, or tell them apart by a column "time". For one bed, '
                'add a column "id".'
            )
        yield block


def _join(kept: Share, text: TextFile, layout: Layout) -> None:
    """Add the columns of a second table, whose rows may be in another order."""
    order = np.argsort(kept.columns["id"])
    ids = np.append(kept.columns["id"][order], np.inf)
    added = {column: np.zeros(len(order)) for column in layout.columns if column != "id"}
    checksum = 0
    for block in blocks(text, layout):
        checksum += _checksum(block.columns["id"])
        found = np.searchsorted(ids, block.columns["id"])
        mine = ids[found] == block.columns["id"]
        for column, values in added.items():
            values[order[found[mine]]] = block.columns[column][mine]
    if (checksum - kept.id_checksum) % 2**64:
        raise InputError(
            f"{text.name}, line {layout.header_lines}: the ids in this section are not those of the atoms. "
            "Correct them, or remove the section."
        )
    kept.columns.update(added)


def _checksum(ids: NDArray[np.float64]) -> int:
    """Of a set of ids, so that every rank can compare two tables without holding either."""
    mixed = ids.astype(np.int64).view(np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    mixed ^= mixed >> np.uint64(31)
    return int((mixed * mixed).sum())


def _share_of_lines(text: TextFile, layout: Layout, share: tuple[int, int]) -> tuple[float, float]:
    """From the first line of the share to the first of the next."""
    rank, size = share
    count = (
        (text.count_lines() if layout.last_line is None else layout.last_line) - layout.lines_above
        if size > 1
        else 0
    )
    start, stop = (layout.lines_above + 1 + count * part // size for part in (rank, rank + 1))
    return start, stop if rank + 1 < size else np.inf


def blocks(text: TextFile, layout: Layout) -> Iterator[Block]:
    for block in _parsed(text, layout) if layout.arrays is None else _whole(layout.arrays, layout.columns):
        if layout.only:
            kept = np.isin(block.columns[layout.only[0]], layout.only[1])
            block = Block(block.lines[kept], {name: cells[kept] for name, cells in block.columns.items()})
        _check_values(block, layout, text.name)
        yield block


def _whole(arrays: Sequence[NDArray[Any]], columns: Mapping[str, int]) -> list[Block]:
    return [Block(np.arange(len(arrays[0])) + 1, {name: arrays[cell] for name, cell in columns.items()})]


def _parsed(text: TextFile, layout: Layout) -> Iterator[Block]:
    lines = text.lines(layout.lines_above)
    if layout.last_line is not None:
        lines = islice(lines, layout.last_line - layout.lines_above)
    number, rows = layout.lines_above + 1, 0
    while run := list(islice(lines, BLOCK_LINES)):
        if "".join(run).count('"') % 2:  # The block may end inside a quoted cell.
            for line in islice(lines, LONGEST_CELL):
                run.append(line)
                if line.count('"') % 2:
                    break
        block = parse_block(run, number, layout, text.name)
        yield block
        number, rows = number + len(run), rows + len(block.lines)
    if layout.promised not in (None, rows):
        raise InputError(
            f"{text.name}, below line {layout.header_lines}: {rows:,} rows, but the file says "
            f"{layout.promised:,}. Copy it again if it was cut short, or correct the count."
        )


def _check_values(block: Block, layout: Layout, name: str) -> None:
    for column, values in block.columns.items():
        if column in LABELS:
            continue
        rules = [(np.abs(values) <= LARGEST, "a finite number")]
        if column in ("radius", "diameter", "pass"):
            rules.append((values >= 0, "zero or more"))
        if bits := {"id": 53, "pass": 31}.get(column):
            whole = (values == np.rint(values)) & (np.abs(values) < 2**bits)
            rules.append((whole, f"a whole number below 2^{bits}"))
        for valid, requirement in rules:
            if not valid.all():
                row = valid.argmin()
                raise InputError(
                    f"{layout.place(name, block.lines[row])}: {column} must be {requirement}, "
                    f"not {values[row]:g}. Correct or remove the row."
                )
