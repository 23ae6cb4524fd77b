"""The numbering of everything that a contact can touch on this rank, and its records."""

from __future__ import annotations

from dataclasses import dataclass

from distsim.backend.device import Array
from distsim.bodies.model import Model
from distsim.errors import DistsimError

MOST_SLOTS = 2**28  # A found pair has SLOT_BITS for each: see records.h.
SLOTS_PER_DUMMY = 4  # Keeps each block's dummy, which its thread writes, on a cache line of its own.


def check_slot_count(count: int) -> None:
    if count >= MOST_SLOTS:
        raise DistsimError(
            f"One rank holds {count:,} bodies, counting ghosts and contacts with walls and wide bodies, and "
            f"the limit is {MOST_SLOTS - 1:,}. Use more ranks."
        )


@dataclass(frozen=True)
class Slots:
    """Wide bodies, the slab's bodies, ghosts, proxies, then dummies for padding. It holds from one
    rebuild to the next. records.h describes the records."""

    wide: int
    first_ghost: int
    first_proxy: int
    first_dummy: int
    site: Array  # (slots, 8)
    motion: Array  # (slots, 8): the solver's velocities
    shift: Array  # The overlap correction that is still to be added to the positions.
    inertia: Array  # (slots, 8) with manifolds, and otherwise empty

    def __post_init__(self) -> None:
        check_slot_count(self.first_dummy)

    @staticmethod
    def allocate(model: Model, wide: int, bodies: int, ghosts: int, proxies: int, blocks: int) -> Slots:
        first_dummy = bodies + ghosts + proxies
        total = first_dummy + SLOTS_PER_DUMMY * (blocks + 1)
        shift_words, inertia_words = (8, 8) if model.laws.manifolds else (4, 0)
        site, motion, shift, inertia = (
            model.device.buffer(name, (total, words), model.real)
            for name, words in (
                ("site", 8),
                ("motion", 8),
                ("shift", shift_words),
                ("inertia", inertia_words),
            )
        )
        # A dummy has mass, so that nothing divides by zero, and a margin that lets it touch nothing.
        site[first_dummy:].fill(-1e9)
        for records in (motion, shift, inertia) if inertia_words else (motion, shift):
            records[first_dummy:].fill(1)
        return Slots(wide, bodies, bodies + ghosts, first_dummy, site, motion, shift, inertia)
