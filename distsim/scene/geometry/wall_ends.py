"""A shaped body does not meet a wall's periodic images, so a wall must not end near a periodic face."""

from __future__ import annotations

from distsim.errors import InputError
from distsim.scene import Scene


def check_wall_ends(scene: Scene, radius: float) -> None:
    """`radius` bounds every body."""
    for index, wall in enumerate(scene.walls):
        if wall.shape == "plane" or not scene.domain.periodic:
            continue
        corners = wall.triangles().reshape(-1, 3)
        for axis, (low, high) in scene.domain.periodic.items():
            along = corners[:, "xyz".index(axis)]
            clearance = along.min() - low, high - along.max()
            if min(clearance) < radius and max(clearance) > -radius:
                raise InputError(
                    f'{scene.origin}: walls.{index} ("{wall.name}") ends near a face of '
                    f"domain.periodic.{axis}, where a shaped body that overhangs the face would miss it. "
                    f"Extend it by {radius:.3g} m or more beyond both faces, or keep it that far inside them."
                )
