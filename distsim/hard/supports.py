"""The contacts of a few wide shapes with walls and each other, solved by themselves: see supports.cpp."""

import math

from distsim.bodies.model import Model
from distsim.contacts.graph import Graph

_ENOUGH = 1e-7  # A residual, × √(g d).


def solve_supports(model: Model, graph: Graph, step: float) -> None:
    """Collective. Rank 0 has these rows."""
    rows, slots, proxies, device = graph.rows, graph.slots, graph.proxies, model.device
    pairs, wide = rows.pair_of_proxy[proxies.manifolds], slots.motion[: slots.wide]
    contacts = len(pairs), pairs, rows.row_of_pair, rows.ends, rows.geometry
    balls = proxies.link, proxies.balls, slots.first_proxy, slots.inertia
    limits = 1 / step, _ENOUGH * math.sqrt(model.gravity_scale * model.scales.diameter)
    outputs = slots.motion, rows.impulse, rows.previous
    model.kernels("hard/supports.cpp").solve_supports(1, *contacts, *balls, *limits, *outputs)
    if model.world.size > 1:
        wide[...] = device.upload(model.world.on_first(lambda: device.download(wide)))
