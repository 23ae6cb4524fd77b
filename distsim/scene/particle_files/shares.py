"""Checks every row of a table of spheres, and keeps one rank's share.

The checks for spheres that are listed twice remember only the first rows, so their memory is bounded.
"""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from distsim.scene.particle_files.layout import FRAME_COLUMNS, LABELS, Layout
from distsim.scene.tables import Block

_REMEMBERED_IDS = 2**17
_PROBES, _FEWEST_PROBES = 32, 8  # Of the first spheres, in which later ones are looked for.
_DEEP_OVERLAP = 1.5  # The distance between two centres, in the smaller's radii.


def read_share(layout: Layout, rank: int, size: int) -> tuple[Block, int, int]:
    """The share's columns in the file's units, the number of spheres before it, and the number in all."""
    count = (layout.last_line or layout.text.line_count) + 1 - layout.start if size > 1 else 0
    start = layout.start + count * rank // size
    stop = layout.start + count * (rank + 1) // size if rank + 1 < size else np.inf
    wanted = [column for column in layout.columns if column not in FRAME_COLUMNS]
    parts = {column: [np.empty(0, np.str_ if column in LABELS else np.float64)] for column in wanted}
    before = total = skipped = first_skipped = id_checksum = 0
    for block in _blocks_without_duplicates(layout):
        lines = block["line"]
        solid = block.get("radius", block.get("diameter", lines)) > 0
        if not solid.all():
            skipped += int((~solid).sum())
            first_skipped = first_skipped or int(lines[solid.argmin()])
        total += int(solid.sum())
        before += int((solid & (lines < start)).sum())
        id_checksum += _checksum(block["id"]) if layout.velocities else 0
        mine = solid & (lines >= start) & (lines < stop)
        for column, kept in parts.items():
            kept.append(block[column][mine])
    if skipped:
        rows, first = f"{skipped:,} row{'s' * (skipped > 1)}", layout.row_name(first_skipped)
        layout.text.warn(f"skipped {rows} of radius 0, the first {first}.")
    columns: Block = {column: np.concatenate(parts.pop(column)) for column in wanted}
    if layout.velocities:
        columns |= _columns_by_id(layout.velocities, columns["id"], id_checksum)
    return columns, before, total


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


def _blocks_without_duplicates(layout: Layout) -> Iterator[Block]:
    """Refuses a table that lists a sphere twice, as one with several frames does."""
    ids, places = SeenIds(), _SeenPlaces()
    may_hold_frames = layout.stated_rows is None  # Other formats count a frame's rows.
    for block in layout.checked_blocks():
        if "id" in block and (row := ids.first_repeat(block["id"])) is not None:
            frames = ' If the rows are several frames, tell them apart by a column "time".' * may_hold_frames
            raise layout.error(
                f"the id {block['id'][row]:.0f} comes a second time.{frames} "
                "For one bed, give each sphere its own id, or rename the column.",
                block["line"][row],
            )
        if may_hold_frames and "id" not in block and (line := places.first_repeat(block)):
            raise layout.error(
                "from here on, spheres lie deep in the first ones, as if the file held several frames. "
                'Keep one, or tell them apart by a column "time". For one bed, add a column "id".',
                line,
            )
        yield block


class SeenIds:
    def __init__(self) -> None:
        self._sorted = np.array([np.inf])

    def first_repeat(self, ids: NDArray[np.float64]) -> int | None:
        """The first of these rows whose id has come before."""
        repeated = np.ones(len(ids), np.bool_)
        repeated[np.unique(ids, return_index=True)[1]] = False
        repeated |= self._sorted[np.searchsorted(self._sorted, ids)] == ids
        if len(self._sorted) < _REMEMBERED_IDS:
            self._sorted = np.sort(np.concatenate([self._sorted, ids]), kind="stable")
        return int(repeated.argmax()) if repeated.any() else None


class _SeenPlaces:
    """Without ids, a second frame shows in rows that suddenly lie deep in the first spheres.

    The first of those rows is about a frame down the file, and the rest are within the next frame. Where one
    bed overlaps, as clumps or random spheres do, such rows start early and are spread out.
    """

    def __init__(self) -> None:
        self._probes: NDArray[np.float64] | None = None
        self._first_inside = np.full(_PROBES, np.inf)  # The first row that lies in each probe.
        self._rows = self._line = 0

    def first_repeat(self, block: Block) -> int | None:
        """The line at which the second frame starts to show."""
        radius = block.get("radius", block.get("diameter", 0.0 * block["line"]) / 2)
        rows = np.column_stack([*(block[axis] for axis in "xyz" if axis in block), radius])
        if self._probes is None:
            start = rows[:_PROBES]
            count = next((k for k, row in enumerate(start) if len(_inside(row, start[:k]))), len(start))
            self._probes = start[: count * (count >= _FEWEST_PROBES)]
        for index, probe in enumerate(self._probes):
            found = _inside(probe, rows) if np.isinf(self._first_inside[index]) else np.empty(0, np.intp)
            if len(found := found[found + self._rows != index]):
                if found[0] + self._rows < self._first_inside.min():
                    self._line = int(block["line"][found[0]])
                self._first_inside[index] = found[0] + self._rows
        self._rows += len(rows)
        soon = np.count_nonzero(self._first_inside < 2 * self._first_inside.min())
        return self._line if soon >= max(len(self._probes) / 2, _FEWEST_PROBES) else None


def _inside(sphere: NDArray[np.float64], others: NDArray[np.float64]) -> NDArray[np.intp]:
    near = np.flatnonzero(np.abs(others[:, 0] - sphere[0]) <= _DEEP_OVERLAP * sphere[-1])
    distance = np.linalg.norm(others[near, :-1] - sphere[:-1], axis=1)
    return near.compress(distance <= _DEEP_OVERLAP * np.minimum(others[near, -1], sphere[-1]))
