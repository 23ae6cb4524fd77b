"""Checks of the positions that a scene gives itself: those of particle files, single bodies and inlets."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from distsim.errors import InputError
from distsim.fields import BodyTable
from distsim.ranks.world import World
from distsim.scene import PlaneWall, Scene
from distsim.scene.geometry.space import Space
from distsim.scene.geometry.vectors import Floats, wrapped
from distsim.scene.geometry.walls import stops, wall_distance
from distsim.scene.particle_files import ParticleRows
from distsim.scene.planar import IN_PLANE
from distsim.scene.values import ALWAYS

_STILL = 1e-9  # m/s: what rounding may leave of a speed that is meant to be zero.
_MANY = 8  # Bodies through each of two opposite faces, where the file does not say that they repeat.


def entries_behind_planes(scene: Scene) -> Iterator[str]:
    """Warnings for single bodies and inlets."""
    free = [body for body in scene.bodies if not body.fixed]
    centres = np.array([body.centre_of_mass for body in free]).reshape(-1, 3)
    materials = np.array([scene.material_names.index(body.material) for body in free], np.int32)
    yield from (f"bodies: {text}" for text in _behind_planes(scene, centres, materials, World()))
    for inlet in scene.inlets:
        points = Space.of(inlet.region).sample()
        for wall in scene.walls:
            lasting = not wall.moves and wall.active == ALWAYS and wall.acts_on is None
            if isinstance(wall, PlaneWall) and lasting and (wall_distance(wall, points)[0] < 0).all():
                yield (
                    f"inlets.{inlet.name}: the region is behind walls.{wall.name}, so nothing can enter. "
                    "Move it, or check that the wall's normal points towards the bodies."
                )


def file_warnings(scene: Scene, rows: ParticleRows | None, free: BodyTable, world: World) -> Iterator[str]:
    """Collective. `free` has the file's bodies that are not fixed."""
    yield from _behind_planes(scene, free.position, free.material, world)
    if rows:  # A snapshot has none.
        yield from _unmatched_periods(scene, rows, world)
    if not scene.has_shapes:  # Their bounding spheres may well overlap.
        yield from _oversized(free, world)


def _behind_planes(
    scene: Scene, centres: Floats, materials: NDArray[np.int32], world: World
) -> Iterator[str]:
    """Such bodies are pushed out slowly, through whatever is above them."""
    centres = wrapped(centres, scene.domain)
    for wall in (wall for wall in scene.walls if isinstance(wall, PlaneWall)):
        stopped = np.array([stops(wall, 0.0, name) for name in scene.material_names])[materials]
        behind = stopped & (wall_distance(wall, centres)[0] < 0)
        if count := sum(world.gather(int(behind.sum()))):
            yield (
                f"{count:,} {'centres are' if count > 1 else 'centre is'} behind walls.{wall.name}. Check "
                "the positions and their unit, and that the wall's normal points towards the bodies."
            )


def _unmatched_periods(scene: Scene, rows: ParticleRows, world: World) -> Iterator[str]:
    """Bodies that reach through a face of the file's cell lose the images that held them, or meet others."""
    if (cell := rows.cell) is None:
        return
    crossing = world.total(cell.crossings(rows.position, rows.radius).sum(axis=0).ravel()).reshape(3, 2)
    axes = ""
    for axis, (low, high) in cell.faces(scene.domain.plane or "xyz").items():
        counts, period = crossing["xyz".index(axis)], scene.domain.period["xyz".index(axis)]
        repeats = (
            counts.min() >= _MANY
            if cell.periodic_axes is None
            else axis in cell.periodic_axes and counts.any()
        )
        if repeats and (cell.is_tilted(axis) or not math.isclose(period, high - low, rel_tol=1e-4)):
            axes += axis
    if not axes:
        return
    faces = {**scene.domain.periodic, **cell.faces(axes)}
    table = ", ".join(f"{axis} = [{low:.12g}, {high:.12g}]" for axis, (low, high) in sorted(faces.items()))
    remedy = f"Unless that is meant, set domain.periodic = {{ {table} }}."
    yield (
        f"the file's bed {'seems to repeat' if cell.periodic_axes is None else 'repeats'} along "
        f"{' and '.join(axes)}, but the scene does not repeat with it, so the bodies at those faces lose "
        f"their support. {'No scene repeats in a tilted box.' if cell.is_tilted(axes) else remedy}"
    )


def _oversized(bodies: BodyTable, world: World) -> Iterator[str]:
    radius = bodies.radius[:, None]
    reach = np.hstack([radius + bodies.position, radius - bodies.position]).max(axis=0, initial=-np.inf)
    solid = sum(world.gather(4 / 3 * np.pi * float((radius**3).sum())))
    box = world.maximum(reach).reshape(2, 3).sum(axis=0).prod()
    if solid and solid > box:
        yield (
            f"the spheres have {solid / box:.2g} times the volume of the box round them, so they overlap "
            "deeply. Check `unit` and the sizes; a bare `diameter` is in metres."
        )


def flattened(table: BodyTable, scene: Scene, place: str, world: World) -> BodyTable:
    """Collective. A file's bodies exactly in the scene's plane, which they must be in to within rounding."""
    if (across := scene.domain.across) is None:
        return table
    is_across, axis = np.arange(3) == across, "xyz"[across]
    tumbling = np.abs(table.angular_velocity[:, ~is_across]).max(axis=1) * table.radius
    faults = {
        f"centres whose {axis} is not 0": np.abs(table.position[:, across]) > IN_PLANE * table.radius,
        f"velocities along {axis}": np.abs(table.velocity[:, across]) > _STILL,
        f"spins about an axis other than {axis}": tumbling > _STILL,
    }
    for fault, rows in faults.items():
        if count := sum(world.gather(int(rows.sum()))):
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
