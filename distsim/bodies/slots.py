"""The numbering of everything that a contact can touch on this rank, and its records."""

from dataclasses import dataclass

from distsim.backend.device import Array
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
    """Wide bodies, the slab's bodies, ghosts, proxies, then dummies for padding. Valid from one
    rebuild to the next. records.h describes the records."""

    wide: int
    first_ghost: int
    first_proxy: int
    first_dummy: int
    blocks: int  # Of rows. Each has a dummy of its own.
    tag: Array  # (slots, 4), without the dummies
    site: Array  # (slots, 8)
    motion: Array  # (slots, 8): the solver's velocities
    shift: Array  # The overlap correction that is still to be added to the positions.
    inertia: Array  # (slots, 8) with manifolds, (wide, 8) with few shapes, and otherwise empty
    first_turn: int  # With few shapes, the last proxies hold the wide bodies' turns.

    @property
    def turns(self) -> Array:
        """What the overlap correction is still to turn those by, times their radii."""
        return self.shift[self.first_turn : self.first_dummy]
