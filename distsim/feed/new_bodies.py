"""New bodies with the material, label and shape of a scene's entry."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from distsim.fields import BodyTable, Columns
from distsim.scene import Inlet, ParticleFile, ParticleFill, Scene
from distsim.scene.bodies import Body
from distsim.scene.geometry.vectors import Floats
from distsim.scene.particles import BodyTemplate
from distsim.shapes.rotations import IDENTITY, random_orientations


def at_rest(
    scene: Scene,
    entry: Body | Inlet | ParticleFile | ParticleFill,
    ids: NDArray[np.int64],
    position: Floats,
    radius: Floats,
) -> BodyTable:
    columns: Columns = {
        "mass": 4 / 3 * math.pi * scene.materials[entry.material].density * radius * radius * radius,
        "material": np.full(len(ids), scene.material_names.index(entry.material), np.int32),
        "type": np.full(len(ids), scene.type_names.index(entry.type), np.int32),
    }
    return BodyTable.of({"id": ids, "position": position, "radius": radius} | columns)


def listed_body(scene: Scene, body: Body, id: int) -> BodyTable:
    """One of the scene's [[bodies]]."""
    position = np.array([scene.domain.on_plane(body.centre_of_mass)])
    radius = np.array([body.bounding_radius])
    table = at_rest(scene, body, np.array([id]), position, radius)
    table.velocity[:], table.angular_velocity[:] = body.velocity, body.angular_velocity
    table.fixed[:] = body.fixed
    if shape := scene.catalogue.number(body):
        table.mass[:] = scene.materials[body.material].density * body.solid.volume
    if body.mass is not None:
        table.mass[:] = body.mass
    if not shape and body.orientation == IDENTITY:
        return table
    return replace(table, orientation=np.array([body.orientation]), shape=np.array([shape], np.int32))


def with_shapes(
    spheres: BodyTable, scene: Scene, shape: NDArray[np.int32], orientation: Floats | None
) -> BodyTable:
    """Bodies of the same density that have those spheres as their bounds."""
    volume = scene.shape_table.volume
    return replace(
        spheres, mass=spheres.mass * (volume / volume[0])[shape], shape=shape, orientation=orientation
    )


def from_template(
    spheres: BodyTable, scene: Scene, entry: BodyTemplate, keys: NDArray[np.int64]
) -> BodyTable:
    """What a fill or an inlet puts in those bounding spheres. A turn depends on (seed, key) alone."""
    if not entry.shapes:
        return spheres
    if entry.orientation is None:
        orientation = random_orientations(scene.seed, keys)
        if scene.domain.across is not None:
            orientation = _about_normal(orientation, scene.domain.across)
    else:
        orientation = np.tile(entry.orientation, (len(keys), 1))
    return with_shapes(
        spheres, scene, np.full(len(keys), scene.catalogue.number(entry.body), np.int32), orientation
    )


def _about_normal(orientations: Floats, across: int) -> Floats:
    """Rotations with no preferred direction become rotations about the normal with no preferred angle."""
    kept = np.where(np.isin(range(4), (0, 1 + across)), orientations, 0.0)
    return np.asarray(kept / np.sqrt((kept * kept).sum(axis=1, keepdims=True)))
