"""A rank's slots, and the pairs of them that may touch."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from distsim.backend.device import Array, Call
from distsim.backend.posted import Reading
from distsim.bodies.model import Model
from distsim.bodies.slots import Slots
from distsim.bodies.state import Bodies
from distsim.collision.bins import Images
from distsim.collision.walls import Walls
from distsim.contacts.rows import Rows
from distsim.domain.halo import Halo


class Proxies:
    """The slots that stand for walls and wide bodies: see collision/proxies.h. The geometry fills them."""

    def __init__(self, model: Model, slots: Slots) -> None:
        self._model, self._slots, device = model, slots, model.device
        self._kernels = model.kernels("contacts/proxies.cpp")
        self.count = slots.first_dummy - slots.first_proxy
        self.link = device.buffer("link", (self.count, 2), np.int32)
        self.share = device.buffer("share", self.count, model.real)  # Of its wide body's mass.
        self.balls = self.share[:0]  # These two only for shapes among spheres: see spheres/shapes.py.
        self.manifolds = slice(0, 0)  # The proxies at the second ends of points that come in fours.
        # Fixed-point sums, by which each wide body's mass is split.
        self.weights = device.buffer("weights", (2 * slots.wide, 2), np.int64)

    def spread(self, records: Array, moving: int) -> Call:
        """Copies the first `moving` words of each wide body's record to its proxies."""
        layout = self._slots.first_proxy, records.shape[1], moving, records
        call: Call = self._kernels.spread.bind(self.count, self.link, *layout)
        return call

    def merge(self, name: str, records: Array, moving: int) -> tuple[Call, Call, Call]:
        """After a sweep: calls that add up the proxies' changes, add those over the ranks, and apply them."""
        model, slots, words = self._model, self._slots, records.shape[1]
        changes = model.device.filled(f"{name} changes", (slots.wide * words, 2), np.int64)
        sums = words, moving, records, self.weights, changes, changes.view(model.real)
        add = self._kernels.add_changes.bind(self.count, self.link, self.share, slots.first_proxy, *sums)
        apply = self._kernels.apply_changes.bind(slots.wide, *sums)
        return add, partial(self.add_across_ranks, changes), apply

    def add_across_ranks(self, sums: Array) -> None:
        model = self._model
        if model.world.size > 1:
            with model.stopwatch("exchange"):
                sums[...] = model.device.upload(model.world.total(model.device.download(sums)))


@dataclass(frozen=True)
class Graph:
    """Valid from one rebuild to the next."""

    bodies: Bodies
    walls: Walls
    slots: Slots
    rows: Rows
    halo: Halo
    proxies: Proxies
    images: Images

    @property
    def faced_spheres(self) -> tuple[Array, Array, int, Array]:
        """The last arguments of `FacedSphere` in balls.h."""
        return self.bodies.position, self.bodies.radius, self.slots.wide, self.proxies.balls

    def accelerations(self, model: Model, scale: float = 1.0) -> tuple[Array, bool]:
        """Collective: the arguments of `free_acceleration` in pair.h, times `scale`."""
        of_bodies, stride = self.bodies.accelerations
        if not stride:
            return model.gravity_times(scale), False
        records = model.device.filled("slot accelerations", (len(self.slots.motion), 4), model.real)
        records[: len(of_bodies), :3] = of_bodies[:, :3] * scale
        self.share(records, 3)
        return records, True

    def share(self, records: Array, moving: int) -> None:
        """Collective: give ghosts their bodies' records, and proxies the first `moving` words of theirs."""
        self.halo.share(records)
        if self.slots.wide:
            self.proxies.spread(records, moving)()


@dataclass(frozen=True)
class Contacts:
    """The rows of one step. The figures are over all ranks."""

    graph: Graph
    figures: Reading[tuple[int, float, float]]  # The three below. A GPU may still be working them out.
    preloaded: bool = False  # Whether the first step has impulses to start from.

    @property
    def count(self) -> int:
        return self.figures()[0]

    @property
    def overlap(self) -> float:
        """m, the deepest"""
        return self.figures()[1]

    @property
    def excess(self) -> float:
        """m, the deepest overlap that compliance does not explain"""
        return self.figures()[2]
