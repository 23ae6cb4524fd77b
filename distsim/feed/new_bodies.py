"""The ids, materials, labels and shapes of the bodies that a scene's entries make."""

import math
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from distsim.errors import InputError
from distsim.fields import FIELDS, WARMTH, BodyTable, Columns
from distsim.ranks.world import World
from distsim.scene import Inlet, ParticleFile, ParticleFill, Scene
from distsim.scene.bodies import Body
from distsim.scene.geometry.vectors import Floats, Ints
from distsim.scene.particles import BodyTemplate
from distsim.shapes.rotations import IDENTITY, random_orientations

MOST_BODIES = 2**31  # Contacts know a body by 31 bits.
_WARMTH = {key: FIELDS[key] for key in WARMTH}

_Entry = Body | Inlet | ParticleFile | ParticleFill


def warmth(entry: _Entry, count: int) -> Columns:
    return {key: np.full(count, value) for key in _WARMTH if (value := getattr(entry, key)) is not None}


def at_rest(scene: Scene, entry: _Entry, ids: Ints, position: Floats, radius: Floats) -> BodyTable:
    columns: Columns = {
        "mass": 4 / 3 * math.pi * scene.materials[entry.material].density * radius * radius * radius,
        "material": np.full(len(ids), scene.material_names.index(entry.material), np.int32),
        "type": np.full(len(ids), scene.type_names.index(entry.type), np.int32),
    }
    columns |= warmth(entry, len(ids))
    return BodyTable.of({"id": ids, "position": position, "radius": radius} | columns, _WARMTH.values())


def listed_bodies(scene: Scene, world: World) -> BodyTable:
    """This rank's share of the scene's [[bodies]]."""
    share = list(zip(scene.bodies, scene.body_ids, strict=True))[world.rank :: world.size]
    return BodyTable.join([_listed_body(scene, body, id) for body, id in share])


def _listed_body(scene: Scene, body: Body, id: int) -> BodyTable:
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
    mass = spheres.mass * (volume / volume[0])[shape]
    return replace(spheres, mass=mass, shape=shape, orientation=orientation)


def from_template(spheres: BodyTable, scene: Scene, entry: BodyTemplate, keys: Ints) -> BodyTable:
    """What a fill or an inlet puts in those bounding spheres. A turn depends on (seed, key) alone."""
    if not entry.shapes:
        return spheres
    if entry.orientation is None:
        orientation = random_orientations(scene.seed, keys)
        if scene.domain.across is not None:  # Turns about the plane's normal, with no preferred angle.
            kept = np.where(np.isin(range(4), (0, 1 + scene.domain.across)), orientation, 0.0)
            orientation = kept / np.sqrt((kept * kept).sum(axis=1, keepdims=True))
    else:
        orientation = np.tile(entry.orientation, (len(keys), 1))
    shape = np.full(len(keys), scene.catalogue.number(entry.body), np.int32)
    return with_shapes(spheres, scene, shape, orientation)


def first_ids(scene: Scene, counts: Sequence[int], kept: Mapping[int, range]) -> tuple[list[int], int]:
    """What to add to the numbers of the bodies of each [[particles]], and the id after the last.

    `counts` has the bodies of each entry, which number theirs from 0. `kept` has the span of ids of those
    that bring their own, which get 0 unless an earlier such entry has the same ids. The others follow
    the [[bodies]], and so every id that an earlier run has used.
    """
    used: list[range] = []
    _check_ids_suffice(scene, "bodies", scene.body_ids.start, len(scene.bodies))
    offsets, free = [], scene.body_ids.stop
    for index, count in enumerate(counts):
        span = kept.get(index, range(count))
        if index in kept and all(max(span.start, old.start) >= min(span.stop, old.stop) for old in used):
            used.append(span)
            offsets.append(0)
            continue
        if index in kept:
            result = "these bodies get higher ones, in the same order"
            message = f"an earlier snapshot has the same ids, so {result}."
            warnings.warn(f"{scene.origin}: particles.{index}: {message}", stacklevel=2)
        _check_ids_suffice(scene, f"particles.{index}", free, len(span))
        offsets.append(free - span.start)
        free += len(span)
    return offsets, free


def _check_ids_suffice(scene: Scene, entry: str, start: int, count: int) -> None:
    if start + count > MOST_BODIES:
        raise InputError(
            f"{scene.origin}: {entry}: {count:,} spheres are too many. A scene has ids for at most "
            f"{MOST_BODIES:,} bodies, so {max(MOST_BODIES - start, 0):,} would fit in this entry. "
            "Lower the count."
        )
