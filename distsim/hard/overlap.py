"""Overlap correction, which moves bodies and leaves their velocities alone."""

from dataclasses import replace

from distsim.backend import shared_buffers
from distsim.backend.device import TILE
from distsim.backend.tally import Tally
from distsim.contacts.graph import Graph
from distsim.contacts.sweeps import Sweeps
from distsim.hard.velocity import solver_kernels
from distsim.stages.stage import Stage, StepState

# In diameters. Each shift disturbs the network of forces, and a bed that is corrected all the time packs
# denser and never rests. So small overlaps stay.
_TRIGGER = 3e-3
_ALLOWED = 2e-3  # What a correction leaves.
_TARGET = 1e-3  # The residual at which the sweeps stop.
_MOST_OPENING, _MOST_MANIFOLD_OPENING = 0.1, 0.3  # In one step.

# A few spheres have no network of forces to disturb, and are held to a share of those limits.
_MANY_CONTACTS = 1000
_LEAST_SHARE = 0.1

_MOMENTUM = 0.9
_BLOCK = 4
_MOST_SWEEPS = 40


class CorrectOverlaps(Stage):
    """Fills the slots' shifts, and opens the rows' gaps to match."""

    reads = ("slots.site",)
    writes = "slots.shift", "rows.geometry"

    def __init__(self, state: StepState) -> None:
        super().__init__(state)
        manifolds = self.model.laws.manifolds
        self._kernels = solver_kernels(self.model)
        self._sweeps = Sweeps(self.model, "overlap", moving=6 if manifolds else 3)
        self._most = (_MOST_MANIFOLD_OPENING if manifolds else _MOST_OPENING) * self.model.scales.diameter
        self._deepest = Tally(self.model.device, 2, 0)

    def run(self) -> None:
        model, contacts, rows, slots = self.model, self.state.contacts, self.graph.rows, self.graph.slots
        share = 1.0 if model.laws.manifolds else min(max(contacts.count / _MANY_CONTACTS, _LEAST_SHARE), 1.0)
        diameter = model.scales.diameter * share
        if contacts.excess > _TRIGGER * diameter:
            with model.stopwatch("solver"):
                self._separate(diameter, contacts.count)
                arguments = rows.ends, slots.inertia, slots.shift, rows.geometry, self._deepest.cleared()
                rows.visit(self._kernels.update_gaps, *arguments)
                overlap, excess = (max(0.0, depth) for depth in self._deepest.read(model.world.stack))
            self.state.contacts = replace(contacts, overlap=overlap, excess=excess)

    def _separate(self, diameter: float, rows: int) -> None:
        slots, target = self.graph.slots, _TARGET * diameter
        if self.graph is not self._sweeps.graph:
            self._attach(self.graph)
        for done in range(0, _MOST_SWEEPS, _BLOCK):
            if self._sweeps.run(done, _BLOCK, _MOMENTUM, _ALLOWED * diameter, target, rows).largest <= target:
                break
        self._kernels.limit_shifts(slots.first_proxy, slots.site, self._most, slots.shift)
        self._sweeps.refresh_proxies()

    def _attach(self, graph: Graph) -> None:
        rows, slots, model = graph.rows, graph.slots, self.model
        shape, joints = (len(rows.ends), 2 * model.laws.points, TILE), self.state.mechanisms
        pushes = model.device.buffer(shared_buffers.PER_ROW, shape, model.real)
        arguments = rows.ends, rows.geometry, slots.inertia, self._most, slots.shift, pushes
        self._sweeps.attach(graph, slots.shift)
        after = [joints.hold_shifts(slots.shift)] if joints else []
        self._sweeps.prepare(self._kernels.separate, True, *arguments, after=after)
