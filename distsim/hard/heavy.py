"""Whether a body is so heavy that the sweeps need the coarse correction, however few contacts carry it."""

import math

import numpy as np

from distsim.shapes.rotations import matrices
from distsim.stages.stage import StepState

_HEAVY_MASS = 100  # Times the usual one.
_HEAVY_DEPTH = 4  # diameters of the grains' solid. A body that presses less is only more bed.


def has_heavy_body(state: StepState) -> bool:
    """Collective. A lid spreads its weight while it lies flat, but not on its edge."""
    model, bodies, scales = state.model, state.bodies, state.model.scales
    if scales.heaviest <= _HEAVY_MASS * scales.mass:
        return False
    if not (scales.few_shapes and model.gravity):
        return True
    mass = model.device.download(bodies.mass[: bodies.wide]) / scales.mass
    others = bodies.mass[bodies.wide : bodies.count]
    heaviest = model.device.download(others.max(keepdims=True) if len(others) else others)
    if model.world.largest(heaviest) > _HEAVY_MASS * scales.mass:
        return True
    radius, shape, orientation = (
        model.device.download(column[: bodies.wide])
        for column in (bodies.radius, bodies.shape, bodies.orientation)
    )
    shapes, down = model.scene.shape_table, np.array(model.scene.net_gravity) / model.gravity
    upright = np.abs((matrices(orientation) * down[:, None]).sum(axis=1))
    height = (upright * (shapes.bounds[shape, 1] - shapes.bounds[shape, 0])).sum(axis=1)
    area = shapes.volume[shape] / height * (radius / scales.diameter) ** 2  # At most its footprint.
    return bool((mass > np.maximum(_HEAVY_MASS, _HEAVY_DEPTH * area * 6 / math.pi)).any())
