"""The deep or loaded contacts of a step that is solved and not yet taken, on the host."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from distsim.bodies.model import Model
from distsim.contacts.graph import Graph

Floats = NDArray[np.float64]

_WORDS = 25  # As in pressed.cpp.


@dataclass(frozen=True)
class Pressed:
    """This rank's points of contact. Impulses are in the model's unit of mass."""

    ids: NDArray[np.int64]  # (n, 2): a body's id, or −1 − wall
    immovable: NDArray[np.bool_]  # (n, 2)
    point: Floats  # (n, 3)
    push: Floats  # (n, 3): the impulse on the second end
    velocity: Floats  # (n, 2, 3): of each end, at the point
    spin: Floats  # (n, 2, 3)
    overlap: Floats  # m, now
    coming: Floats  # m, the overlap at the end of the step
    sunk: Floats  # The work that goes into making the overlap deeper.
    radius: Floats  # m, of the first end
    centre: Floats  # (n, 3): of the first end

    @staticmethod
    def find(model: Model, graph: Graph, step: float, depth: float, load: float = math.inf) -> Pressed:
        """Collective: those whose `coming` is above `depth`, or whose impulse is above `load`."""
        device, rows, slots = model.device, graph.rows, graph.slots
        kernels = model.kernels("crush/pressed.cpp")
        graph.halo.share(slots.motion)
        pairs = len(rows.row_of_pair)
        state = rows.ends, rows.geometry, rows.carried, slots.site, slots.motion
        found = device.collect(
            "pressed points",
            1024,
            lambda out: kernels.find_pressed(pairs, rows.row_of_pair, *state, step, depth, load, out),
        )
        outputs = (
            device.xp.empty((len(found), 4), np.int64),
            device.xp.empty((len(found), _WORDS), np.float64),
        )
        kernels.describe_pressed(len(found), found, *state, graph.slots.tag, step, *outputs)
        names, words = map(device.download, outputs)
        ids = graph.name_walls(names[:, :2])
        velocity, spin = (words[:, first : first + 6].reshape(-1, 2, 3) for first in (6, 12))
        point, push, centre = (words[:, first : first + 3] for first in (0, 3, 22))
        overlap, coming, sunk, radius = words[:, 18:22].T
        return Pressed(
            ids, names[:, 2:] > 0, point, push, velocity, spin, overlap, coming, sunk, radius, centre
        )
