"""Who may touch whom on a rank."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from distsim.backend.device import Array
from distsim.bodies.model import Model
from distsim.bodies.slots import Slots
from distsim.bodies.state import Bodies
from distsim.collision.walls import Walls
from distsim.contacts.proxies import Proxies
from distsim.contacts.rows import Rows
from distsim.domain.halo import Halo
from distsim.domain.periodic import Images


@dataclass(frozen=True)
class Graph:
    """It holds from one rebuild to the next."""

    bodies: Bodies
    walls: Walls
    slots: Slots
    tag: Array
    rows: Rows
    halo: Halo
    proxies: Proxies
    images: Images

    def name_walls(self, ids: NDArray[np.int64]) -> NDArray[np.int64]:
        """Turn the ids of walls' surfaces, as tags hold them, into −1 − wall, in place."""
        ids[ids < 0] = ~self.walls.wall_of(~ids[ids < 0])
        return ids

    def accelerations(self, model: Model, scale: float = 1.0) -> tuple[Array, bool]:
        """Collective: the arguments of `free_acceleration` in pair.h, times `scale`."""
        of_bodies, stride = self.bodies.accelerations
        slots = self.slots
        records = model.device.filled(
            "slot accelerations", (len(slots.motion) if stride else 1, 4), model.real
        )
        records[: len(of_bodies), :3] = of_bodies[:, :3] * scale
        if stride:
            self.share(records, 3)
        return records, stride > 0

    def share(self, records: Array, moving: int) -> None:
        """Collective: give ghosts their bodies' records, and proxies the first `moving` words of theirs."""
        self.halo.share(records)
        if self.slots.wide:
            self.proxies.spread(records, moving)()


@dataclass(frozen=True)
class Contacts:
    """The rows of one step. The figures are over all ranks."""

    graph: Graph
    count: int
    overlap: float  # m, the deepest
    excess: float  # m, the deepest overlap that compliance does not explain
    preloaded: bool = False  # Whether the first step has impulses to start from.
