"""Checks every row of a table of spheres, and keeps one rank's share."""

from __future__ import annotations

import warnings
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from distsim.scene.particle_files.duplicates import blocks_without_duplicates
from distsim.scene.particle_files.layout import FRAME_COLUMNS, LABELS, Layout
from distsim.scene.tables import Block


@dataclass
class Share:
    columns: Block  # In the file's units.
    first: int = 0  # Spheres before these.
    total: int = 0


def read_share(layout: Layout, rank: int, size: int) -> Share:
    count = _last_line(layout) + 1 - layout.start if size > 1 else 0
    start = layout.start + count * rank // size
    stop = layout.start + count * (rank + 1) // size if rank + 1 < size else np.inf
    wanted = [column for column in layout.columns if column not in FRAME_COLUMNS]
    parts = {column: [np.empty(0, np.str_ if column in LABELS else np.float64)] for column in wanted}
    share = Share({})
    skipped = first_skipped = id_checksum = 0
    for block in blocks_without_duplicates(layout):
        lines = block["line"]
        solid = block.get("radius", block.get("diameter", lines)) > 0
        if not solid.all():
            skipped += int((~solid).sum())
            first_skipped = first_skipped or int(lines[solid.argmin()])
        share.total += int(solid.sum())
        share.first += int((solid & (lines < start)).sum())
        id_checksum += _checksum(block["id"]) if layout.velocities else 0
        mine = solid & (lines >= start) & (lines < stop)
        for column, kept in parts.items():
            kept.append(block[column][mine])
    if skipped:
        rows, first = f"{skipped:,} row{'s' * (skipped > 1)}", layout.row_name(first_skipped)
        warnings.warn(f"{layout.text.name}: skipped {rows} of radius 0, the first {first}.", stacklevel=4)
    share.columns = {column: np.concatenate(parts.pop(column)) for column in wanted}
    if layout.velocities:
        share.columns |= _columns_by_id(layout.velocities, share.columns["id"], id_checksum)
    return share


def _last_line(layout: Layout) -> int:
    return layout.text.line_count if layout.last_line is None else layout.last_line


def _columns_by_id(layout: Layout, wanted: NDArray[np.float64], checksum: int) -> Block:
    """The rows of those ids in a second table, all of whose ids must add up to `checksum`."""
    order = np.argsort(wanted)
    ids = np.append(wanted[order], np.inf)
    columns = {column: np.zeros(len(order)) for column in layout.columns if column != "id"}
    for block in layout.checked_blocks():
        checksum -= _checksum(block["id"])
        found = np.searchsorted(ids, block["id"])
        mine = ids[found] == block["id"]
        for column, values in columns.items():
            values[order[found[mine]]] = block[column][mine]
    if checksum % 2**64:
        message = "the ids in this section are not those of the atoms. Correct them, or remove the section."
        raise layout.error(message)
    return columns


def _checksum(ids: NDArray[np.float64]) -> int:
    """Of a set of ids, so that every rank can compare two tables without holding either."""
    mixed = ids.astype(np.int64).view(np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    mixed ^= mixed >> np.uint64(31)
    return int((mixed * mixed).sum())
