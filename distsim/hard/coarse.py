"""A coarse correction for deep beds and heavy loads.

A sweep carries force across about one body, so a deep bed takes up its weight slowly, and oscillates.
But the pattern of its forces is nearly right, and only their size is wrong. Scaling them by a
smooth function of height keeps every contact in its cone and every body nearly in balance. The function
that lowers the problem's energy most solves a small tridiagonal system.
"""

import itertools
import math
from collections.abc import Sequence

import numpy as np

from distsim.backend import shared_buffers
from distsim.backend.tally import Tally
from distsim.bodies.model import Model
from distsim.contacts.graph import Graph
from distsim.contacts.pressing import Pressing
from distsim.contacts.sweeps import Sweeps

_NODES = 9  # As in coarse.cpp.
_CLOSEST_NODES = 4  # diameters; sweeps deal with anything finer
_MOST_CHANGE = 0.5  # Beyond this share, contacts open and close, and the pattern no longer holds.


class CoarseCorrection:
    def __init__(self, model: Model, sweeps: Sweeps) -> None:
        self._model, self._sweeps = model, sweeps
        self._kernels = model.kernels("hard/coarse.cpp")
        self._responses = Sweeps(model, "response", moving=8)
        self._span = Tally(model.device, 2, 0)
        self._profile = model.device.xp.zeros(_NODES + 2, model.real)
        up = (
            -np.array(model.scene.net_gravity) / model.gravity
            if model.gravity
            else np.eye(3)[model.scales.axis]
        )
        self._up = up.tolist()

    def apply(self, graph: Graph, step: float, pressing: Pressing | None = None) -> float:
        """Correct the impulses and velocities between two sweeps. Returns the kinetic energy of the
        correction, in the model's mass unit."""
        model, slots, bodies = self._model, graph.slots, graph.bodies
        self._attach(graph)
        self._response.fill(0)
        self._responses.set_parameter(1 / step)
        self._sweeps.refresh_proxies()
        self._span.cleared()
        self._probe(1)
        top, depth = self._span.read(model.world)
        if top + depth < 0:
            return 0.0
        span = max(top + depth, self._closest)
        intervals = min(int(span / self._closest), _NODES - 1)
        per_metre = intervals / span
        state = bodies.motion, slots.motion, slots.inertia, slots.site, self._response
        nodes = *self._up, -depth, per_metre, intervals, bodies.first_counted
        sums = model.reduce(self._kernels.assemble, bodies.count, *state, *bodies.accelerations, step, *nodes)
        diagonal, beside, right = sums[0::3], sums[1::3], sums[2::3]
        if pressing:
            walls = pressing.inertia_at_nodes(graph, self._height, step, -depth, per_metre, intervals)
            diagonal = [own + added for own, added in zip(diagonal, walls, strict=True)]
        scales = [min(max(s, -_MOST_CHANGE), _MOST_CHANGE) for s in _solve(diagonal, beside, right)]
        steps = [upper - lower for lower, upper in itertools.pairwise(scales)]
        self._profile[...] = model.device.upload(np.array([-depth, per_metre, scales[0], *steps], model.real))
        with self._sweeps.outside_momentum():
            self._rescale(1)
        return max(math.fsum(s * unmet for s, unmet in zip(scales, right, strict=True)) / 2, 0.0)

    def _attach(self, graph: Graph) -> None:
        if graph is self._responses.graph:
            return
        rows, slots, model = graph.rows, graph.slots, self._model
        # The matrix takes the scale to be linear across each body.
        widest = model.device.download(graph.bodies.radius[: slots.wide]).max() if slots.wide else 0.0
        self._closest = _CLOSEST_NODES * max(model.scales.diameter, float(widest))
        # At a power of two the heights seldom move, so a GPU keeps its graphs.
        start = 1 << slots.motion.size.bit_length()
        both = model.device.buffer(shared_buffers.PER_ROW, start + len(rows.row_of_pair), model.real)
        self._response, height = both[: slots.motion.size].reshape(slots.motion.shape), both[start:]
        self._height = height
        contacts, control = (rows.ends, rows.geometry, slots.inertia), self._responses.control
        self._responses.attach(graph, self._response)
        inputs = *contacts, slots.motion, slots.site, rows.impulse, control, *self._up
        outputs = self._response, height, self._span.words
        self._probe = self._responses.record_pass(self._kernels.probe, *inputs, *outputs)
        state = self._profile, slots.motion, rows.impulse, rows.previous
        self._rescale = self._sweeps.record_pass(self._kernels.rescale, *contacts, height, *state)


def _solve(diagonal: Sequence[float], beside: Sequence[float], right: Sequence[float]) -> list[float]:
    """Thomas's algorithm in plain floats, since LAPACK rounds differently from processor to processor."""
    floor = 1e-9 * max(diagonal) + 1e-15
    ratios, values = [0.0], [0.0]
    for own, before, after, wanted in zip(diagonal, [0.0, *beside], beside, right, strict=False):
        pivot = max(own * (1 + 1e-6) - before * ratios[-1], 0.0) + floor
        values.append((wanted - before * values[-1]) / pivot)
        ratios.append(after / pivot)
    for node in range(len(diagonal) - 1, 0, -1):
        values[node] -= ratios[node] * values[node + 1]
    return values[1:]
