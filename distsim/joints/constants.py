"""The constants of links, joints and forces, in the order of layout.h.

A body is its index in the scene, or below 0 for the ground. The constants come from the scene alone,
so a resumed run has the same.
"""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from distsim.scene import Scene
from distsim.scene.joints import Force, Joint
from distsim.shapes import rotations

LINK_WORDS = 42
_NO_LIMIT = 1e30

Floats = NDArray[np.float64]


def link(scene: Scene, index: int) -> Floats:
    words = np.zeros(LINK_WORDS)
    words[1], words[23] = _NO_LIMIT, 1.0  # The size, and no rotation.
    if index >= 0:
        body, table = scene.bodies[index], scene.shape_table
        radius, shape = body.bounding_radius, scene.catalogue.number(body)
        mass = body.mass or scene.materials[body.material].density * body.solid.volume
        words[:2] = 1 / mass, radius
        words[2:11] = table.inertia[shape].ravel() * (mass * radius**2)
        words[11:20] = table.inverse_inertia[shape].ravel() / (mass * radius**2)
        if (across := scene.domain.across) is not None:  # As in contacts/manifolds/poses.cpp.
            normal = rotations.matrices(body.orientation)[across]
            moment = math.fsum(np.outer(normal, normal).ravel() * words[2:11])
            words[2:11], words[11:20] = np.eye(3).ravel() * moment, np.eye(3).ravel() / moment
    return words


def joint(scene: Scene, entry: Joint, ends: Sequence[int]) -> list[float]:
    anchor = entry.anchor or _centre(scene, ends[0] if ends[0] >= 0 else ends[1])
    z = np.array(entry.axis or (0.0, 0.0, 1.0))
    x = np.array(entry.second_axis or np.eye(3)[np.argmin(np.abs(z))])
    x -= z * math.fsum(x * z)
    x /= math.hypot(*x)
    words: list[float] = []
    for body, point in zip(ends, (anchor, entry.second_anchor or anchor), strict=True):
        words += _in_own_axes(scene, body, np.array([np.subtract(point, _centre(scene, body)), x, z]))
    low, high = entry.limits or (-_NO_LIMIT, _NO_LIMIT)
    words += [entry.start, -_NO_LIMIT if entry.type == "spherical" else low, high]
    if spring := entry.spring:
        words += [spring.stiffness, spring.damping, entry.start if spring.rest is None else spring.rest]
    else:
        words += [0.0] * 3
    return [*words, (entry.motor and entry.motor.limit) or _NO_LIMIT]


def force(scene: Scene, entry: Force, body: int) -> list[float]:
    centre = _centre(scene, body)
    arm = _in_own_axes(scene, body, np.subtract([entry.point or centre], centre))
    return [*entry.force, *entry.torque, *arm, *entry.active]


def _centre(scene: Scene, body: int) -> tuple[float, ...]:
    return scene.domain.on_plane(scene.bodies[body].centre_of_mass) if body >= 0 else (0.0, 0.0, 0.0)


def _in_own_axes(scene: Scene, body: int, vectors: Floats) -> list[float]:
    if body >= 0:
        vectors = rotations.apply(rotations.matrices(scene.bodies[body].orientation).T, vectors)
    words: list[float] = vectors.ravel().tolist()
    return words
