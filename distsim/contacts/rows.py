"""Candidate pairs laid out for the solver, colour by colour, with space for a row for each."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from distsim.backend import shared_buffers
from distsim.backend.device import TILE, Array, Kernel, Schedule
from distsim.backend.posted import fetch
from distsim.bodies.model import Model
from distsim.bodies.slots import MOST_SLOTS, Slots
from distsim.collision.bins import Images
from distsim.contacts.colouring import Colouring
from distsim.contacts.layers import LayerPlanner, Layers, Whereabouts
from distsim.contacts.waves import Wave
from distsim.domain.slabs import TAG_LAYER, add_up, cut, sample_stride

INNER, SEAM, BOUNDARY = PHASES = range(3)

_SLOT_MASK = MOST_SLOTS - 1
_TILES_AHEAD = 2  # As in pair.h, which reads so far beyond the last row's ends.
_MOST_LAYERS = 2**15  # Bodies far apart must not make a huge table of blocks.

KeyEdit = Callable[[Array], None]


class History(NamedTuple):
    """Pair k has `key[k]`, and its impulse is in row `row[k]` of `impulse`. Pair 0 has row 0: zeros."""

    key: Array
    row: Array
    impulse: Array  # (tiles, fields, TILE)


class Rows:
    """The arrays of rows.h. A phase with no pairs has no schedule."""

    layers: Layers | None = None  # If a GPU can sweep them in shared memory.
    wave: Wave | None = None  # If a CPU has several blocks. It numbers the bodies from after the wide ones.

    def __init__(
        self,
        model: Model,
        slots: Slots,
        pair_counts: Array,
        capacities: NDArray[np.int32],
        colours: int,
        carried: Array,
    ) -> None:
        """Empty arrays for ranges of so many pairs. `capacities` is the host's copy of their counts."""
        device, buffer, laws = model.device, model.device.buffer, model.laws
        blocks = len(capacities) // (len(PHASES) * colours)
        padded = (capacities + (TILE - 1)) & -TILE
        ends = padded.cumsum(dtype=np.int32) + TILE
        size, tiles, span = int(ends[-1]), int(ends[-1]) // TILE, blocks * colours
        starts = buffer("starts", (2, len(capacities)), np.int32)
        self.pair_starts, self.starts = starts  # Of each range's pairs, and of its rows: see `first_row`.
        self.counts = buffer("row counts", len(capacities), np.int32)  # Rows in each range.
        starts[...] = device.upload(ends - padded)
        self.layout = colours, slots.blocks, slots.first_dummy  # As the kernels that pad the ranges take it.
        phases = [phase for phase, most in enumerate(capacities.reshape(-1, span).max(axis=1)) if most]
        self.pair_schedules, self.schedules = (
            {phase: Schedule(starts, counts, phase * span, blocks, colours, capacities) for phase in phases}
            for starts, counts in ((self.pair_starts, pair_counts), (self.starts, self.counts))
        )
        # The ranges that one thread takes in a row.
        shares = min(device.threads, blocks)
        self.run = len(capacities) if shares == 1 else colours * (1 if blocks % shares else blocks // shares)
        self.pair_ends = buffer(shared_buffers.PAIR_ENDS, (tiles, 2, TILE), np.int32)
        self.pair_key = buffer("pair key", size, np.uint64)
        self.pair_law = buffer("pair law", size if laws.manifolds or len(laws.table) > 1 else 0, np.int32)
        self.pair_image = buffer("pair image", size if model.scene.domain.periodic else 0, np.int32)
        self.pair_of_proxy = buffer("pair of proxy", slots.first_dummy - slots.first_proxy, np.int32)
        self.row_of_pair = buffer("row of pair", size, np.int32)
        self.ends = buffer(shared_buffers.ENDS, (tiles + _TILES_AHEAD, 2, TILE), np.int32)[:tiles]
        self.geometry = buffer(shared_buffers.GEOMETRY, (tiles, laws.geometry_fields, TILE), model.real)
        self.impulse = buffer(shared_buffers.IMPULSES, (tiles, laws.impulse_fields, TILE), model.real)
        # Impulses one sweep ago; between the narrow phase and the solver, one step ago.
        self.previous = buffer(shared_buffers.PREVIOUS_IMPULSES, self.impulse.shape, model.real)
        self.carried = carried  # Whichever array `row_of_pair` points into just now.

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
        stride = sample_stride(len(self.row_of_pair))
        first = self.pair_ends[::stride, 0].ravel()
        has_row = self.row_of_pair.reshape(-1, TILE)[::stride].ravel() > 0
        return first[has_row & (first < slots.first_proxy)], stride


class RowBuilder:
    def __init__(self, model: Model) -> None:
        self._model = model
        self._kernels = model.kernels("contacts/rows.cpp")
        self._colouring = Colouring(model.device)
        self._one_block = model.device.xp.zeros(0, np.int32)
        shared, suitable = model.device.shared_memory, not (model.laws.manifolds or model.scene.is_soft)
        self._planner = LayerPlanner(model, shared) if shared and suitable else None

    def build(
        self,
        pairs: Array,
        slots: Slots,
        images: Images,
        history: History,
        extend_key: KeyEdit | None = None,
        where: Whereabouts | None = None,
    ) -> Rows:
        """`pairs` is overwritten, and so are the last build's arrays, but for the history's impulses.

        The ids of two bodies make a key, which `extend_key` can make unique where they have several pairs."""
        device, kernels, count = self._model.device, self._kernels, len(pairs)
        tag, blocks, periodic = slots.tag, slots.blocks, self._model.scene.domain.periodic
        key = device.buffer(shared_buffers.PER_ROW, count, np.uint64)
        place_of, range_of, old_row = device.buffer(shared_buffers.PREVIOUS_IMPULSES, (3, count), np.int32)
        block, image = old_row, device.buffer("found image", count if periodic else 0, np.int32)
        cuts = self._cut_blocks(pairs, tag, blocks)
        place = slots.first_ghost, slots.first_proxy, *cuts, blocks, images.shift, images.periodic_wraps
        kernels.label(count, tag, *place, self._model.scales.axis, pairs, key, image, block, range_of)
        if extend_key:
            extend_key(key)
        planner = self._planner if self._planner and self._planner.suits(slots) else None

        def take_places(colours: int) -> tuple[Array, NDArray[np.int32]]:
            """Each range's pairs, on the device; and on the host, with the planner's counts after them."""
            if planner and where:
                groups, counts = planner.group(pairs, block, range_of, colours, slots, where)
            else:
                groups, counts = (
                    blocks,
                    device.filled("pair counts", len(PHASES) * blocks * colours, np.int32),
                )
            pair_counts, tasks = (
                counts[: len(PHASES) * groups * colours],
                count if device.wide_launches else 1,
            )
            kernels.take_places(tasks, tasks, count, colours, range_of, place_of, pair_counts)
            return pair_counts, fetch(device, counts)

        graph = pairs, key, 2 * slots.first_dummy, place_of
        colours = self._colouring.last_colours if self._model.runs_ahead else 0
        if colours:  # It will most likely be as many again, and one wait then serves for both.
            phases, is_done = range_of.copy(), self._colouring.post(*graph)
            pair_counts, counted = take_places(colours)
            if not is_done():
                range_of[...], colours = phases, 0
        if not colours:
            colours = self._colouring.run(*graph, block, blocks)
            pair_counts, counted = take_places(colours)
        ranges = len(pair_counts)
        self._look_up(history, key, old_row)
        rows = Rows(self._model, slots, pair_counts, counted[:ranges], colours, history.impulse)
        if planner and where:
            rows.layers = planner.finish(
                counted[ranges:], [*rows.schedules.values()], rows.ends, rows.geometry
            )
        padded = rows.pair_ends, rows.row_of_pair, rows.pair_image
        kernels.pad_pairs(len(pair_counts), rows.pair_starts, pair_counts, *rows.layout, *padded)
        found = range_of, place_of, rows.pair_starts, pairs, key, old_row, image, tag
        outputs = rows.pair_ends, rows.pair_key, rows.pair_law, rows.pair_image, rows.row_of_pair
        materials = len(self._model.laws.table)
        kernels.place(count, *found, materials, slots.first_proxy, *outputs, rows.pair_of_proxy)
        for first_tile in (rows.row_of_pair[:TILE], rows.impulse[0], rows.previous[0]):
            first_tile.fill(0)
        if blocks > 1:
            of_bodies = device.buffer(shared_buffers.PER_BODY, slots.first_ghost - slots.wide, np.int32)
            kernels.find_blocks(len(of_bodies), tag[slots.wide :], *cuts, of_bodies)
            rows.wave = Wave(device, of_bodies, blocks)
        return rows

    def _cut_blocks(self, pairs: Array, tag: Array, blocks: int) -> tuple[Array, int, int]:
        """The block of each layer from a lowest to a highest. Any other joins the nearer of those."""
        if blocks == 1:
            return self._one_block, 0, 0
        sample = pairs[:: sample_stride(len(pairs) // max(1, blocks // 4))] >> 32 & _SLOT_MASK
        layers = self._model.device.download(tag[:, TAG_LAYER][sample])
        cuts = cut(*add_up(layers, np.ones(len(layers))), blocks).tolist()
        lowest, highest = max(cuts[0] - 1, cuts[-1] - _MOST_LAYERS), cuts[-1]
        table = np.searchsorted(cuts, np.arange(lowest, highest + 1), "right").astype(np.int32)
        return self._model.device.upload(table), lowest, highest

    def _look_up(self, history: History, key: Array, old_row: Array) -> None:
        known, mask = len(history.key), (2 << len(history.key).bit_length()) - 1
        table = self._model.device.filled(shared_buffers.GEOMETRY, mask + 1, np.int32)
        self._kernels.remember(known, history.key, history.row, known, mask, table)
        self._kernels.look_up(len(key), key, len(key), table, mask, history.key, history.row, old_row)
