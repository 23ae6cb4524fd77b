"""The space that bodies keep new ones out of, as spheres."""

from __future__ import annotations

import math

import numpy as np

from distsim.fields import BodyTable
from distsim.scene import Scene
from distsim.scene.geometry.space import Spheres
from distsim.shapes.covers import cover
from distsim.shapes.rotations import Floats, apply, matrices

_LARGE = 3  # Bodies this many times the size of the newcomers are followed more closely.


def poses(bodies: BodyTable) -> Floats:
    """Rows of centre, bounding radius and, if the table has them, orientation and shape."""
    columns = bodies.position, bodies.radius, bodies.orientation, bodies.shape
    return np.column_stack([column for column in columns if column is not None])


def obstacles(scene: Scene, poses: Floats, newcomer: float) -> Spheres:
    """Spheres that hold the bodies with those poses.

    The bounding sphere of a piston, a blade or a bucket would shut grains of radius `newcomer` out of
    most of their vessel, so such a body becomes many spheres that hug it.
    """
    if poses.shape[1] == 4:
        return poses
    large = (poses[:, 8] > 0) & (poses[:, 3] > _LARGE * newcomer)
    spheres = [poses[~large, :4]]
    for pose in poses[large]:
        radius = pose[3]
        slack = 2.0 ** math.floor(math.log2(newcomer / radius))  # Bodies of about one size share a cover.
        own = cover(scene.shape_table, int(pose[8]), slack) * radius
        spheres.append(np.column_stack([pose[:3] + apply(matrices(pose[4:8]), own[:, :3]), own[:, 3]]))
    return np.concatenate(spheres)
