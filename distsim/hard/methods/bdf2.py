"""The two-step backward differentiation formula, as Mazhar (2013) uses it, for steps of any lengths."""

from distsim.stages.stage import Stage


class AddTrend(Stage):
    """Adds to the free velocities what is left of the last step's impulses."""

    reads = ("bodies.trend",)
    writes = ("slots.motion",)

    def run(self) -> None:
        state, bodies, step = self.state, self.bodies, self.clock.step
        if not state.attempts:  # A repeated step may be shorter, and its memory is of the attempt before.
            self._last_step = state.memory.last_step
        if self.clock.steps:  # A run's first step is Euler's.
            state.gain = (self._last_step + step) / (self._last_step + 2 * step)
        anticipate = self.model.kernels("hard/methods/bdf2.cpp").anticipate
        anticipate(bodies.count, bodies.trend, state.gain, step, self.graph.slots.motion)


class RecordTrend(Stage):
    reads = "bodies.motion", "bodies.acceleration", "slots.motion"
    writes = "bodies.trend", "slots.shift"

    def run(self) -> None:
        bodies, slots = self.bodies, self.graph.slots
        inputs = bodies.motion, slots.motion, *bodies.accelerations, self.state.gain, self.clock.step
        self.model.kernels("hard/methods/bdf2.cpp").conclude(bodies.count, *inputs, bodies.trend, slots.shift)
