"""The two-step backward differentiation formula, as Mazhar (2013) uses it, for steps of any lengths."""

from __future__ import annotations

from distsim.bodies.model import Model
from distsim.contacts.detection import Graph


class Bdf2:
    def __init__(self, model: Model) -> None:
        self._model, self._kernels = model, model.kernels("hard/methods/bdf2.cpp")
        self.gain = 1.0  # The share of a step's impulses that acts within it.

    def begin(self, step: float, last_step: float | None) -> None:
        """The first step of a run has no last one, and is Euler's."""
        self.gain = 1.0 if last_step is None else (last_step + step) / (last_step + 2 * step)

    def anticipate(self, graph: Graph, step: float) -> None:
        """Add to the free velocities what is left of the last step's impulses."""
        self._kernels.anticipate(graph.bodies.count, graph.bodies.trend, self.gain, step, graph.slots.motion)

    def conclude(self, graph: Graph, step: float) -> None:
        """Once a step's solution is accepted, and before the bodies move."""
        bodies, slots = graph.bodies, graph.slots
        shifts = slots.shift.shape[1], 6 if self._model.laws.manifolds else 3
        timing = *self._model.scene.gravity, self.gain, step
        self._kernels.conclude(
            bodies.count, bodies.motion, slots.motion, *timing, *shifts, bodies.trend, slots.shift
        )
