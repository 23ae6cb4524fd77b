"""What differs between scenes of plain spheres and scenes of shapes: how pairs become rows."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

from distsim.backend.device import Array
from distsim.bodies.clock import Clock
from distsim.bodies.model import Model
from distsim.bodies.state import Bodies
from distsim.collision.bins import Bins
from distsim.collision.envelopes import Envelopes
from distsim.collision.walls import Walls
from distsim.contacts.graph import Graph
from distsim.contacts.history import History
from distsim.contacts.rows import RowBuilder
from distsim.domain.halo import Halo
from distsim.domain.periodic import Images
from distsim.domain.slabs import Slabs


@dataclass(frozen=True)
class Surroundings:
    """What a rebuild has settled before it looks for pairs."""

    envelopes: Envelopes
    envelope: Array  # Of each body, then of each ghost.
    halo: Halo
    images: Images


class Geometry(ABC):
    keeps_pairs: ClassVar[bool]  # Whether a graph can serve for several steps.

    def __init__(self, model: Model, bodies: Bodies, clock: Clock, slabs: Slabs) -> None:
        self.model, self.bodies, self.clock, self.slabs = model, bodies, clock, slabs
        scales, periodic = model.scales, bool(model.scene.domain.periodic)
        self.bins = Bins(model.device, scales.axis, scales.diameter, periodic)
        self.walls, self.builder = Walls(model, bodies), RowBuilder(model)
        self.laws = model.device.upload(model.laws.table.astype(model.real))
        # Only restitution reads the accelerations.
        self._no_accelerations = model.device.xp.zeros((1, 4), model.real), False

    @abstractmethod
    def connect(self, surroundings: Surroundings, history: History) -> Graph:
        """Find the pairs, and fill the bodies' slots for the coming step."""

    @abstractmethod
    def find_rows(self, graph: Graph, last_step: float, tally: Array) -> None:
        """Write the rows' geometry, and their history into `previous`.

        The tally gets the deepest overlap, the deepest that compliance does not explain, and the rows."""

    def reuse(self, graph: Graph) -> bool:
        """Fill the slots for another step. False if the graph no longer holds, on any rank."""
        return False

    def accelerations(self, graph: Graph) -> tuple[Array, bool]:
        return (
            graph.accelerations(self.model)
            if "restitution" in self.model.laws.used
            else self._no_accelerations
        )

    def pairs_with_wide(self, name: str, first: int, end: int) -> Array:
        """Each of these bodies with each wide body whose envelope overlaps its own."""
        find = self.model.kernels("contacts/proxies.cpp").find_wide
        search = end - first, self.bodies.envelope, first, self.bodies.wide
        return self.model.device.collect(name, end - first, lambda found: find(*search, found))
