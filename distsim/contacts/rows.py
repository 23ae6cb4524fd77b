"""Candidate pairs laid out for the solver, colour by colour, with room for a row for each."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from distsim.backend import shared_buffers
from distsim.backend.device import TILE, Array, Schedule
from distsim.bodies.model import Model
from distsim.bodies.slots import MOST_SLOTS, Slots
from distsim.contacts.colouring import Colouring
from distsim.contacts.history import History
from distsim.domain import balance
from distsim.domain.periodic import Images
from distsim.domain.slabs import TAG_LAYER

INNER, SEAM, BOUNDARY = PHASES = range(3)

_SLOT_MASK = MOST_SLOTS - 1
_PAIRS_PER_BLOCK = 20_000  # The block's bodies then stay in a core's own cache from colour to colour.
_PAIRS_PER_THREAD = 2_000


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

    def count_blocks(self, pairs: int) -> int:
        """Blocks are runs of layers. They change no result: they only share out work and cache."""
        device = self._model.device
        if device.wide_launches:
            return 1
        threads = max(1, min(device.threads, pairs // _PAIRS_PER_THREAD))
        return threads * max(1, pairs // (threads * _PAIRS_PER_BLOCK))

    def build(
        self,
        pairs: Array,
        tag: Array,
        slots: Slots,
        blocks: int,
        images: Images,
        history: History,
        extend_key: Callable[[Array], None] | None = None,
    ) -> Rows:
        """`pairs` is overwritten, and so are the last build's arrays, but for the history's impulses.

        The ids of two bodies make a key, which `extend_key` can make unique where they have several pairs."""
        device, kernels, count = self._model.device, self._kernels, len(pairs)
        key = device.buffer(shared_buffers.PER_ROW, count, np.uint64)
        place_of, range_of, old_row = device.buffer(shared_buffers.PREVIOUS_IMPULSES, (3, count), np.int32)
        block, image = old_row, self._images("found image", count)
        cuts = self._cut_blocks(pairs, tag, blocks)
        place = slots.first_ghost, slots.first_proxy, cuts, blocks, images.shift, images.periodic_wraps
        kernels.label(count, tag, *place, self._model.scales.axis, pairs, key, image, block, range_of)
        if extend_key:
            extend_key(key)
        colours = self._colouring.colour(pairs, key, 2 * slots.first_dummy, place_of, block, blocks)
        pair_counts = device.filled("pair counts", len(PHASES) * blocks * colours, np.int32)
        tasks = count if device.wide_launches else 1
        kernels.take_places(tasks, tasks, count, colours, range_of, place_of, pair_counts)
        self._look_up(history, key, old_row)
        rows, starts = self._allocate(pair_counts, slots, blocks, colours, history)
        kernels.place(
            count,
            *(range_of, place_of, starts, pairs, key, old_row, image, tag, len(self._model.laws.table)),
            *(slots.first_proxy, rows.pair_ends, rows.pair_key, rows.pair_law, rows.pair_image),
            *(rows.row_of_pair, rows.pair_of_proxy),
        )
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

    def _allocate(
        self, pair_counts: Array, slots: Slots, blocks: int, colours: int, history: History
    ) -> tuple[Rows, Array]:
        """Empty arrays for ranges of so many pairs, and where each range starts."""
        device, real, laws = self._model.device, self._model.real, self._model.laws
        capacities = device.download(pair_counts)
        padded = (capacities + (TILE - 1)) & -TILE
        ends = padded.cumsum(dtype=np.int32) + TILE
        size, tiles = int(ends[-1]), int(ends[-1]) // TILE
        starts, counts = (device.buffer(name, len(capacities), np.int32) for name in ("starts", "row counts"))
        starts[...] = device.upload(ends - padded)
        span = blocks * colours
        phases = [phase for phase, most in enumerate(capacities.reshape(-1, span).max(axis=1)) if most]
        impulses = tiles, laws.impulse_fields, TILE
        rows = Rows(
            pair_schedules={
                p: Schedule(starts, pair_counts, p * span, blocks, colours, capacities) for p in phases
            },
            schedules={p: Schedule(starts, counts, p * span, blocks, colours, capacities) for p in phases},
            padding=(len(counts), starts, counts, colours, blocks, slots.first_dummy),
            counts=counts,
            pair_ends=device.buffer(shared_buffers.PAIR_ENDS, (tiles, 2, TILE), np.int32),
            pair_key=device.buffer("pair key", size, np.uint64),
            pair_law=device.buffer(
                "pair law", size if laws.manifolds or len(laws.table) > 1 else 0, np.int32
            ),
            pair_image=self._images("pair image", size),
            pair_of_proxy=device.buffer("pair of proxy", slots.first_dummy - slots.first_proxy, np.int32),
            row_of_pair=device.buffer("row of pair", size, np.int32),
            ends=device.buffer(shared_buffers.ENDS, (tiles, 2, TILE), np.int32),
            geometry=device.buffer(shared_buffers.GEOMETRY, (tiles, laws.geometry_fields, TILE), real),
            impulse=device.buffer(shared_buffers.IMPULSES, impulses, real),
            previous=device.buffer(shared_buffers.PREVIOUS_IMPULSES, impulses, real),
            carried=history.impulse,
        )
        layout = colours, blocks, slots.first_dummy
        self._kernels.pad_pairs(
            len(counts), starts, pair_counts, *layout, rows.pair_ends, rows.row_of_pair, rows.pair_image
        )
        return rows, starts
