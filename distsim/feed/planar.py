"""Putting given bodies in the plane of a planar scene."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from distsim.errors import InputError
from distsim.fields import BodyTable
from distsim.ranks.world import World
from distsim.scene import Scene
from distsim.scene.geometry.vectors import Floats
from distsim.scene.planar import IN_PLANE

_STILL = 1e-9  # m/s: what rounding may leave of a speed that is meant to be zero.


def flattened(table: BodyTable, scene: Scene, place: str, world: World) -> BodyTable:
    """Collective. A file's bodies exactly in the plane, which they must be in to within rounding."""
    if (across := scene.domain.across) is None:
        return table
    is_across, axis = np.arange(3) == across, "xyz"[across]
    tumbling = np.abs(table.angular_velocity[:, ~is_across]).max(axis=1) * table.radius
    faults = {
        f"centres whose {axis} is not 0": np.abs(table.position[:, across]) > IN_PLANE * table.radius,
        f"velocities along {axis}": np.abs(table.velocity[:, across]) > _STILL,
        f"spins about an axis other than {axis}": tumbling > _STILL,
    }
    for fault, count in zip(
        faults, world.total(np.array([rows.sum() for rows in faults.values()])), strict=True
    ):
        if count:
            raise InputError(
                f"{place}: the file has {fault} ({count:,} of them), but the scene is planar. "
                "Set those columns to 0, or change or remove domain.plane."
            )
    return replace(
        table,
        position=np.where(is_across, 0.0, table.position),
        velocity=np.where(is_across, 0.0, table.velocity),
        angular_velocity=np.where(is_across, table.angular_velocity, 0.0),
    )


def turns_in_plane(turns: Floats, across: int) -> Floats:
    """Rotations with no preferred direction become rotations about the normal with no preferred angle."""
    w, part = turns[:, 0], turns[:, 1 + across]
    flat = np.zeros_like(turns)
    flat[:, 0], flat[:, 1 + across] = np.array([w, part]) / np.sqrt(w * w + part * part)
    return flat
