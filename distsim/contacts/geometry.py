"""What differs between scenes of plain spheres and scenes of shapes: how pairs become rows."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import ClassVar

from distsim.backend.device import Array
from distsim.bodies.clock import Clock
from distsim.bodies.model import Model
from distsim.bodies.motion import Envelopes
from distsim.bodies.slots import SLOTS_PER_DUMMY, Slots, check_slot_count
from distsim.bodies.state import Bodies
from distsim.collision.bins import Bins, Images
from distsim.collision.walls import Walls
from distsim.contacts.graph import Graph
from distsim.contacts.rows import History, RowBuilder
from distsim.domain.halo import Halo
from distsim.domain.slabs import Slabs

_PAIRS_PER_BLOCK = 20_000  # The block's bodies then stay in a core's own cache from colour to colour.
_PAIRS_PER_THREAD = 2_000


@dataclass(frozen=True)
class Rebuild:
    """What the search for pairs starts from."""

    envelopes: Envelopes  # `widest` and `thickness` may be NaN until `fit_layers` fills them in.
    envelope: Array  # Of each body, then of each ghost.
    halo: Halo
    images: Images
    history: History
    fit_layers: Callable[[], None]  # Before any body is tagged. After the search it costs no wait.


class Geometry(ABC):
    skin: ClassVar[float] = 0.0  # diameters, in a calm bed. With none, a graph serves for one step.

    def __init__(self, model: Model, bodies: Bodies, clock: Clock, slabs: Slabs) -> None:
        self.model, self.bodies, self.clock, self.slabs = model, bodies, clock, slabs
        scales, periodic = model.scales, bool(model.scene.domain.periodic)
        self.bins = Bins(model.device, scales.axis, scales.diameter, periodic)
        self.walls, self.builder = Walls(model, bodies), RowBuilder(model)
        self.laws = model.device.upload(model.laws.table.astype(model.real))
        self.set_up()

    @abstractmethod
    def set_up(self) -> None: ...

    @abstractmethod
    def connect(self, rebuild: Rebuild) -> Graph:
        """Find the pairs, and fill the bodies' slots for the coming step."""

    @abstractmethod
    def find_rows(self, graph: Graph, last_step: float, tally: Array) -> None:
        """Write the rows' geometry, and their history into `previous`.

        The tally gets the deepest overlap, the deepest that compliance does not explain, and the rows."""

    def reuse(self, graph: Graph) -> bool:
        """Fill the slots for another step. False if the graph no longer holds, on any rank."""
        return False

    def pairs_with_wide(self, name: str, first: int, end: int) -> Array:
        """Each of these bodies with each wide body whose envelope overlaps its own."""
        search = end - first, self.bodies.envelope, first, self.bodies.wide
        find = partial(self.model.kernels("contacts/proxies.cpp").find_wide, *search)
        return self.model.device.collect(name, end - first, find)

    def allocate_slots(self, rebuild: Rebuild, proxies: int, pairs: int) -> Slots:
        """Collective. It fills only the tags of bodies and ghosts, and the dummies."""
        model, bodies, halo, blocks = self.model, self.bodies, rebuild.halo, self._count_blocks(pairs)
        rebuild.fit_layers()
        first_proxy, turns = bodies.count + halo.ghosts, bodies.wide * model.scales.few_shapes
        first_turn, first_dummy = first_proxy + proxies, first_proxy + proxies + turns
        check_slot_count(first_dummy)
        tag, total = self.slabs.tag(first_dummy - bodies.count), first_dummy + SLOTS_PER_DUMMY * (blocks + 1)
        halo.share(tag)
        shift_words, inertia_words = (8, 8) if model.laws.manifolds else (4, 0)
        words = {"site": 8, "motion": 8, "shift": shift_words, "inertia": inertia_words}
        records = {name: model.device.buffer(name, (total, words[name]), model.real) for name in words}
        for name in filter(words.get, words):
            # A dummy has mass, so that nothing divides by zero, and a margin that lets it touch nothing.
            records[name][first_dummy:].fill(-1e9 if name == "site" else 1)
        if turns:
            records["inertia"] = model.device.buffer("inertia", (turns, 8), model.real)
        counts = bodies.wide, bodies.count, first_proxy, first_dummy, blocks
        return Slots(*counts, tag, **records, first_turn=first_turn)

    def _count_blocks(self, pairs: int) -> int:
        """Blocks are runs of layers. They change no result: they only share out work and cache."""
        threads = max(1, min(self.model.device.threads, pairs // _PAIRS_PER_THREAD))
        blocks = threads * max(1, pairs // (threads * _PAIRS_PER_BLOCK))
        return 1 if self.model.device.wide_launches else blocks
