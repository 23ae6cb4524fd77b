"""Overlap correction, which moves bodies and leaves their velocities alone."""

from __future__ import annotations

from dataclasses import replace

from distsim.backend import shared_buffers
from distsim.backend.device import TILE
from distsim.backend.tally import Tally
from distsim.bodies.model import Model
from distsim.contacts.detection import Contacts, Graph
from distsim.hard.sweeps import Sweeps

# In diameters. Each shift disturbs the network of forces, and a bed that is corrected all the time packs
# denser and never rests. So small overlaps stay.
_TRIGGER = 3e-3
_SLOP = 2e-3  # What a correction leaves.
_TARGET = 1e-3  # The residual at which the sweeps stop.
_MOST = 0.1

# A few contacts have no network to spare, and are held to a share of those limits.
_CROWD = 1000
_STRICTEST = 0.1

_MOMENTUM = 0.9
_BLOCK = 4
_MOST_SWEEPS = 40


def separate(sweeps: Sweeps, diameter: float, rows: int, parameter: float) -> None:
    """Run a prepared position pass until it has converged or given up."""
    target = _TARGET * diameter
    for done in range(0, _MOST_SWEEPS, _BLOCK):
        if sweeps.run(done, _BLOCK, _MOMENTUM, parameter, target, rows).largest <= target:
            break


class OverlapSolver:
    def __init__(self, model: Model) -> None:
        self._model = model
        self._kernels = model.kernels("hard/overlap.cpp")
        self._sweeps = Sweeps(model, "overlap", moving=3)
        self._deepest = Tally(model.device, 2, 0)
        self._graph: Graph | None = None

    def correct(self, contacts: Contacts) -> Contacts:
        """Fill the slots' shifts and open the rows' gaps to match."""
        graph = contacts.graph
        diameter = self._model.scales.diameter * min(max(contacts.count / _CROWD, _STRICTEST), 1.0)
        if contacts.excess <= _TRIGGER * diameter:
            return contacts
        self._attach(graph)
        separate(self._sweeps, diameter, contacts.count, _SLOP * diameter)
        self._kernels.limit_shifts(graph.slots.first_proxy, graph.slots.site, graph.slots.shift)
        self._sweeps.refresh_proxies()
        rows, tally = graph.rows, self._deepest.cleared()
        for schedule in rows.schedules.values():
            self._kernels.update_gaps(schedule.any_order, rows.ends, graph.slots.shift, rows.geometry, tally)
        overlap, excess = (max(depth, 0.0) for depth in self._deepest.read(self._model.world.stack))
        return replace(contacts, overlap=overlap, excess=excess)

    def _attach(self, graph: Graph) -> None:
        if graph is self._graph:
            return
        self._graph, rows, model = graph, graph.rows, self._model
        pushes = model.device.buffer(shared_buffers.PER_ROW, (len(rows.ends), 2, TILE), model.real)
        most = _MOST * model.scales.diameter
        self._sweeps.attach(graph, graph.slots.shift)
        self._sweeps.prepare(
            self._kernels.separate, True, rows.ends, rows.geometry, most, graph.slots.shift, pushes
        )
