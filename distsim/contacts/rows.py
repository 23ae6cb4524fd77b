"""Candidate pairs laid out for the solver, colour by colour, with space for a row for each."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from distsim.backend import shared_buffers
from distsim.backend.device import TILE, Array, Kernel, Schedule
from distsim.bodies.model import Model
from distsim.bodies.slots import MOST_SLOTS, Slots
from distsim.contacts.colouring import Colouring
from distsim.domain import balance
from distsim.domain.periodic import Images
from distsim.domain.slabs import TAG_LAYER

INNER, SEAM, BOUNDARY = PHASES = range(3)

_SLOT_MASK = MOST_SLOTS - 1

KeyEdit = Callable[[Array], None]


class History(NamedTuple):
    """Pair k has `key[k]`, and its impulse is in row `row[k]` of `impulse`. Pair 0 has row 0: zeros."""

    key: Array
    row: Array
    impulse: Array  # (tiles, fields, TILE)


@dataclass
class Rows:
    """The arrays of rows.h. A phase with no pairs has no schedule."""

    pair_schedules: dict[int, Schedule]
    schedules: dict[int, Schedule]
    padding: tuple[object, ...]  # The ranges, as `pad_rows` takes them.
    counts: Array  # Rows in each range.
    pair_ends: Array
    pair_key: Array
    pair_law: Array
    pair_image: Array
    pair_of_proxy: Array
    row_of_pair: Array
    ends: Array
    geometry: Array
    impulse: Array
    previous: Array  # Impulses one sweep ago; between the narrow phase and the solver, one step ago.
    carried: Array  # Whichever array `row_of_pair` points into just now.

    def visit(self, kernel: Kernel, *arguments: Any) -> None:
        """Run a ROW_KERNEL that writes to no body."""
        for schedule in self.schedules.values():
            kernel(schedule.any_order, *arguments)

    def history(self) -> History:
        return History(self.pair_key, self.row_of_pair, self.carried)

    def keep_history(self) -> None:
        """Before rows that were never solved are found again, which overwrites `previous`."""
        if self.carried is self.previous:
            self.impulse[...], self.carried = self.previous, self.impulse

    def sample(self, slots: Slots) -> tuple[Array, int]:
        """Bodies of a sample of the rows, and how many rows each stands for."""
        stride = balance.sample_stride(len(self.row_of_pair))
        first = self.pair_ends[::stride, 0].ravel()
        has_row = self.row_of_pair.reshape(-1, TILE)[::stride].ravel() > 0
        return first[has_row & (first < slots.first_proxy)], stride


class RowBuilder:
    def __init__(self, model: Model) -> None:
        self._model = model
        self._kernels = model.kernels("contacts/rows.cpp")
        self._colouring = Colouring(model.device)
        self._one_block = model.device.xp.zeros(0, np.int32)

    def build(
        self, pairs: Array, slots: Slots, images: Images, history: History, extend_key: KeyEdit | None = None
    ) -> Rows:
        """`pairs` is overwritten, and so are the last build's arrays, but for the history's impulses.

        The ids of two bodies make a key, which `extend_key` can make unique where they have several pairs."""
        device, kernels, count = self._model.device, self._kernels, len(pairs)
        tag, blocks = slots.tag, slots.blocks
        key = device.buffer(shared_buffers.PER_ROW, count, np.uint64)
        place_of, range_of, old_row = device.buffer(shared_buffers.PREVIOUS_IMPULSES, (3, count), np.int32)
        block, image = old_row, self._images("found image", count)
        cuts = self._cut_blocks(pairs, tag, blocks)
        place = slots.first_ghost, slots.first_proxy, cuts, blocks, images.shift, images.periodic_wraps
        kernels.label(count, tag, *place, self._model.scales.axis, pairs, key, image, block, range_of)
        if extend_key:
            extend_key(key)
        colours = self._colouring.run(pairs, key, 2 * slots.first_dummy, place_of, block, blocks)
        pair_counts = device.filled("pair counts", len(PHASES) * blocks * colours, np.int32)
        tasks = count if device.wide_launches else 1
        kernels.take_places(tasks, tasks, count, colours, range_of, place_of, pair_counts)
        self._look_up(history, key, old_row)
        rows, starts = self._allocate(pair_counts, slots, colours, history)
        found = range_of, place_of, starts, pairs, key, old_row, image, tag, len(self._model.laws.table)
        outputs = rows.pair_ends, rows.pair_key, rows.pair_law, rows.pair_image, rows.row_of_pair
        kernels.place(count, *found, slots.first_proxy, *outputs, rows.pair_of_proxy)
        for first_tile in (rows.row_of_pair[:TILE], rows.impulse[0], rows.previous[0]):
            first_tile.fill(0)
        return rows

    def _images(self, name: str, count: int) -> Array:
        return self._model.device.buffer(name, count if self._model.scene.domain.periodic else 0, np.int32)

    def _cut_blocks(self, pairs: Array, tag: Array, blocks: int) -> Array:
        if blocks == 1:
            return self._one_block
        sample = pairs[:: balance.sample_stride(len(pairs) // max(1, blocks // 4))] >> 32 & _SLOT_MASK
        layers = self._model.device.download(tag[:, TAG_LAYER][sample])
        return self._model.device.upload(balance.cut(*balance.add_up(layers, np.ones(len(layers))), blocks))

    def _look_up(self, history: History, key: Array, old_row: Array) -> None:
        known, mask = len(history.key), (2 << len(history.key).bit_length()) - 1
        table = self._model.device.filled(shared_buffers.GEOMETRY, mask + 1, np.int32)
        self._kernels.remember(known, history.key, history.row, known, mask, table)
        self._kernels.look_up(len(key), key, len(key), table, mask, history.key, history.row, old_row)

    def _allocate(self, pair_counts: Array, slots: Slots, colours: int, past: History) -> tuple[Rows, Array]:
        """Empty arrays for ranges of so many pairs, and where each range starts."""
        device, real, laws, blocks = self._model.device, self._model.real, self._model.laws, slots.blocks
        capacities = device.download(pair_counts)
        padded = (capacities + (TILE - 1)) & -TILE
        ends = padded.cumsum(dtype=np.int32) + TILE
        size, tiles = int(ends[-1]), int(ends[-1]) // TILE
        starts, counts = (device.buffer(name, len(capacities), np.int32) for name in ("starts", "row counts"))
        starts[...] = device.upload(ends - padded)
        span = blocks * colours
        phases = [phase for phase, most in enumerate(capacities.reshape(-1, span).max(axis=1)) if most]
        impulses, layout = (tiles, laws.impulse_fields, TILE), (colours, blocks, slots.first_dummy)
        of_pairs, of_rows = (
            {phase: Schedule(starts, sizes, phase * span, blocks, colours, capacities) for phase in phases}
            for sizes in (pair_counts, counts)
        )
        with_laws = laws.manifolds or len(laws.table) > 1
        rows = Rows(
            pair_schedules=of_pairs,
            schedules=of_rows,
            padding=(len(counts), starts, counts, *layout),
            counts=counts,
            pair_ends=device.buffer(shared_buffers.PAIR_ENDS, (tiles, 2, TILE), np.int32),
            pair_key=device.buffer("pair key", size, np.uint64),
            pair_law=device.buffer("pair law", size if with_laws else 0, np.int32),
            pair_image=self._images("pair image", size),
            pair_of_proxy=device.buffer("pair of proxy", slots.first_dummy - slots.first_proxy, np.int32),
            row_of_pair=device.buffer("row of pair", size, np.int32),
            ends=device.buffer(shared_buffers.ENDS, (tiles, 2, TILE), np.int32),
            geometry=device.buffer(shared_buffers.GEOMETRY, (tiles, laws.geometry_fields, TILE), real),
            impulse=device.buffer(shared_buffers.IMPULSES, impulses, real),
            previous=device.buffer(shared_buffers.PREVIOUS_IMPULSES, impulses, real),
            carried=past.impulse,
        )
        padded_pairs = rows.pair_ends, rows.row_of_pair, rows.pair_image
        self._kernels.pad_pairs(len(counts), starts, pair_counts, *layout, *padded_pairs)
        return rows, starts
