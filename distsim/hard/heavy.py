"""Whether a body is so heavy that the sweeps need the coarse correction, however few contacts carry it."""

import math

import numpy as np

from distsim.shapes.rotations import matrices
from distsim.stages.stage import StepState

_HEAVY_MASS = 100  # Times the usual one.
_HEAVY_DEPTH = 4  # diameters of the grains' solid. A body that presses less is only more bed,
_MOST_BORNE = 50  # if it puts no more than so many usual masses on each sphere that bears it.


def has_heavy_body(state: StepState) -> bool:
    """Collective. A lid spreads its weight while it lies flat, but not on its edge or on a few spheres."""
    model, bodies, scales = state.model, state.bodies, state.model.scales
    if scales.heaviest <= _HEAVY_MASS * scales.mass:
        return False
    if not (scales.few_shapes and model.gravity):
        return True
    others = bodies.mass[bodies.wide : bodies.count]
    wanted = {
        name: getattr(bodies, name)[: bodies.wide] for name in ("mass", "radius", "shape", "orientation")
    }
    wanted["heaviest other"] = others.max(keepdims=True) if len(others) else others
    mass, radius, shape, orientation, heaviest = model.device.download_all(wanted).values()
    if model.world.largest(heaviest) > _HEAVY_MASS * scales.mass:
        return True
    mass = mass / scales.mass
    shapes, down = model.scene.shape_table, np.array(model.scene.net_gravity) / model.gravity
    upright = np.abs((matrices(orientation) * down[:, None]).sum(axis=1))
    height = (upright * (shapes.bounds[shape, 1] - shapes.bounds[shape, 0])).sum(axis=1)
    area = shapes.volume[shape] / height * (radius / scales.diameter) ** 2  # At most its footprint.
    return any(
        mass[body] > _HEAVY_DEPTH * area[body] * 6 / math.pi or _rests_on_few(state, int(body), mass[body])
        for body in np.flatnonzero(mass > _HEAVY_MASS)
    )


def _rests_on_few(state: StepState, body: int, mass: float) -> bool:
    """Or is about to land on them."""
    model, graph = state.model, state.contacts.graph
    rows, count_bearers = graph.rows, model.kernels("hard/heavy.cpp").count_bearers
    inputs = graph.slots.wide, graph.proxies.link, rows.pair_of_proxy, rows.row_of_pair, rows.previous
    near, loaded = model.reduce(count_bearers, graph.proxies.count, body, *inputs)
    return near > 0 and mass > _MOST_BORNE * (loaded or near)
