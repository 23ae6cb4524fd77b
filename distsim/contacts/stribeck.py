"""Static and kinetic friction: each contact's coefficient for a step, from its slip in the step before."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from distsim.backend.device import Array
from distsim.bodies.model import Model

if TYPE_CHECKING:
    from distsim.contacts.detection import Graph

_CURVE = ("friction", "static_friction", "stribeck_speed")  # As in stribeck.h.


class Stribeck:
    def __init__(self, model: Model) -> None:
        self._model = model
        self._kernels = model.kernels("contacts/stribeck.cpp")
        curves = np.stack([model.scene.pair_table(name) for name in _CURVE], axis=-1)
        self._curves = model.device.upload(curves.astype(model.real))

    def set_friction(self, graph: Graph, step: float) -> None:
        """Once the rows of the coming step are written."""
        rows, fall = graph.rows, [part * step for part in self._model.scene.gravity]
        laws = graph.tag, self._curves, len(self._curves), graph.slots.first_dummy
        for schedule in rows.schedules.values():
            self._kernels.set_friction(schedule, *_bodies(graph), *fall, *laws, rows.previous, rows.geometry)

    def keep_slips(self, graph: Graph) -> None:
        """Before a step is solved again. The slip is a row's last field, which solvers leave alone."""
        graph.rows.impulse[:, -1] = graph.rows.previous[:, -1]

    def note_slips(self, graph: Graph) -> None:
        """Collective. Once a step's solution is accepted."""
        rows = graph.rows
        graph.halo.share(graph.slots.motion)
        for schedule in rows.schedules.values():
            self._kernels.note_slips(schedule, *_bodies(graph), rows.geometry, rows.impulse)


def _bodies(graph: Graph) -> tuple[Array, ...]:
    """Only rows of several points need the inertia."""
    inertia = getattr(graph, "inertia", None)
    return graph.rows.ends, graph.slots.motion, *(() if inertia is None else (inertia,))
