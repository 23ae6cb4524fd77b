"""The bodies of a particle file, or of another run."""

from __future__ import annotations

import warnings
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from distsim.errors import InputError
from distsim.feed.given_checks import file_warnings, flattened
from distsim.feed.new_bodies import at_rest, shaped
from distsim.feed.numbering import MOST_BODIES
from distsim.fields import BodyTable
from distsim.files.handover import may_lack_queues, read_queues, read_shares
from distsim.ranks.world import World
from distsim.scene import ParticleFile, Scene
from distsim.scene.earlier import OPTIONAL_FIELDS, EarlierRun, is_at, read_earlier_run
from distsim.scene.particle_files import ParticleRows, read_particles
from distsim.scene.particle_files.snapshot_file import opened_snapshot
from distsim.scene.particle_files.snapshots import find_snapshots

_COLUMNS = (
    "Points",
    *(f"PointData/{name}" for name in ("id", "radius", "shape", "orientation", *OPTIONAL_FIELDS)),
)


@dataclass(frozen=True)
class Inheritance:
    """What comes with the bodies of a snapshot. It is the same on every rank."""

    snapshot: Path
    queues: dict[str, BodyTable]
    ids: range  # From the lowest to the highest, the queues' included.
    same_weights: bool  # Whether gravity and the bodies' masses are as they were.
    load_scale: float  # The least ratio of a body's weight to its earlier one, along the earlier gravity.
    same_walls: bool
    id_offset: int = 0


@dataclass(frozen=True)
class FileShare:
    table: BodyTable  # This rank's rows, numbered from 0 at the top of the file unless they keep their ids.
    total: int  # On all ranks.
    inheritance: Inheritance | None


def read_file(scene: Scene, index: int, world: World) -> FileShare:
    entry = scene.particles[index]
    assert isinstance(entry, ParticleFile)
    place = f"{scene.origin}: particles.{index}"
    share, plane = (world.rank, world.size), scene.domain.plane
    snapshots = world.on_first(lambda: find_snapshots(str(entry.file))[-1:])  # Once: its run may be going on.
    if snapshots and world.size > 1:
        read_shares(snapshots[0], "VTKHDF", world, _COLUMNS)  # No rank can verify its rows alone.
    path = snapshots[0] if snapshots else entry.file
    rows = world.together(
        lambda: read_particles(path, unit=entry.unit, diameter=entry.diameter, share=share, plane=plane)
    )
    mine = slice(rows.first, rows.first + len(rows.radius))
    earlier = world.together(lambda: read_earlier_run(path, mine)) if rows.from_snapshot else None
    table = _bodies(rows, earlier, scene, entry, place, world)
    table.fixed[:] = is_at(np.array(entry.fixed_at), table)
    free = table.take(~table.fixed) if entry.fixed_at else table
    doubts = [f"{place}: {text}" for text in file_warnings(scene, rows, free, world)]
    if earlier and earlier.missing:
        doubts.append(
            f"{place}: the snapshot holds no {', '.join(earlier.missing)}, so the bodies start without their "
            "own. To keep them, leave output.fields out of the earlier scene."
        )
    doubts += _listed_body_doubts(earlier.scene, scene, place) if earlier else []
    for doubt in doubts:
        warnings.warn(doubt, stacklevel=2)
    inheritance = _inheritance(table, earlier, scene, entry, place, world) if earlier else None
    return FileShare(table, rows.total, inheritance)


def _listed_body_doubts(earlier: Scene, scene: Scene, place: str) -> Iterator[str]:
    """A snapshot brings its run's [[bodies]] as particles, though a copy of its scene lists them again."""
    if earlier.joints:
        yield f"{place}: the earlier run's joints do not come with its bodies, which therefore start loose."
    before = {body.name: body.position for body in earlier.bodies}
    twins = [
        body.name
        for index, body in enumerate(scene.bodies)
        if body.name in before and (body.name != f"body{index}" or body.position == before[body.name])
    ]
    if twins:
        more = f" and {len(twins) - 1:,} more" if len(twins) > 1 else ""
        yield (
            f'{place}: the earlier scene has the body "{twins[0]}"{more} too, and the snapshot brings its '
            "own, so there may now be two of each. Remove this scene's, or rename them if both are meant."
        )


def _bodies(
    rows: ParticleRows,
    earlier: EarlierRun | None,
    scene: Scene,
    entry: ParticleFile,
    place: str,
    world: World,
) -> BodyTable:
    table = at_rest(scene, entry, rows.first + np.arange(len(rows.radius)), rows.position, rows.radius)
    table = replace(table, velocity=rows.velocity, angular_velocity=rows.angular_velocity)
    table = flattened(table, scene, place, world)
    if rows.passes is not None:
        table.passes[:] = rows.passes
    if rows.type is not None and not entry.type:
        table.type[:] = _types(rows.type, scene, place, world)
    if not earlier:
        return table
    assert rows.id is not None
    if scene.is_rigid and rows.shape is not None:
        numbers = np.array([0, *map(scene.catalogue.number, earlier.shapes)], np.int32)
        table = shaped(table, scene, numbers[rows.shape], rows.orientation)
    return _carried_over(replace(table, id=rows.id), earlier, scene, entry, place)


def _inheritance(
    table: BodyTable, earlier: EarlierRun, scene: Scene, entry: ParticleFile, place: str, world: World
) -> Inheritance:
    def read() -> dict[str, BodyTable]:
        with opened_snapshot(earlier.snapshot) as file:
            if may_lack_queues(file, earlier.scene):
                warnings.warn(
                    f"{place}: this snapshot, by distsim 0.1.0, lacks any bodies that waited to return. "
                    "To keep them, give its run's folder, whose checkpoint has those of the last frame.",
                    stacklevel=2,
                )
            return read_queues(file, earlier.scene)

    queues = {}
    for inlet, old in world.on_first(read).items():
        labels = None if "type" in earlier.missing else np.array(earlier.scene.type_names)[old.type]
        motion = old.position, old.radius, old.velocity, old.angular_velocity
        rows = ParticleRows(
            *motion, old.id, 0, len(old), labels, old.passes, True, old.orientation, old.shape
        )
        of_queue = replace(earlier, material=old.material, mass=old.mass)
        queues[inlet] = _bodies(rows, of_queue, scene, entry, place, World())
    ids = np.concatenate([table.id, *(queue.id for queue in queues.values() if world.rank == 0)])
    ratios = table.mass / (table.mass if earlier.mass is None else earlier.mass)
    same_weights = scene.gravity == earlier.scene.gravity and not world.any(bool((ratios != 1).any()))
    scale = min((least for least in world.gather(ratios.min(initial=np.inf)) if least < np.inf), default=1)
    if any(down := earlier.scene.gravity):
        scale *= max(np.dot(scene.gravity, down) / np.dot(down, down), 0)
    same_walls = scene.model_dump(include={"walls"}) == earlier.scene.model_dump(include={"walls"})
    span = _id_span(ids, entry, world)
    if span.stop > scene.body_ids.start:
        raise InputError(
            f"{earlier.snapshot}: has the id {span.stop - 1}, which its run had not used. If that run is "
            "still going, name one snapshot as the file. If you changed its ids, delete its "
            '"next_id" attribute.'
        )
    return Inheritance(earlier.snapshot, queues, span, same_weights, float(scale), same_walls)


def _types(labels: NDArray[np.str_], scene: Scene, place: str, world: World) -> NDArray[np.int32]:
    present, which = np.unique(labels, return_inverse=True)
    numbers = {name: number for number, name in enumerate(scene.type_names)}
    unknown = [label for label in present.tolist() if label not in numbers]
    if lost := sorted(label for some in world.gather(unknown[:1]) for label in some):
        message = f"{place}: some labels of the file, such as {lost[0]!r}, are not kept. Add them to `types`."
        warnings.warn(message, stacklevel=2)
    return np.array([numbers.get(label, 0) for label in present.tolist()], np.int32)[which]


def _carried_over(
    table: BodyTable, earlier: EarlierRun, scene: Scene, entry: ParticleFile, place: str
) -> BodyTable:
    """Materials go by name. A mass changes as the density does, so one that was set by hand survives."""
    names, old = (
        earlier.material_names,
        np.zeros(len(table), np.int32) if earlier.material is None else earlier.material,
    )
    if entry.keep_materials and names:
        if gone := [name for name in names if name not in scene.materials]:
            message = f'{place}: no material is called "{gone[0]}", so its bodies become "{entry.material}".'
            warnings.warn(message, stacklevel=2)
        table.material[:] = np.array(
            [scene.material_names.index(entry.material if n in gone else n) for n in names]
        )[old]
    density = np.array([material.density for material in scene.materials.values()])[table.material]
    if earlier.mass is not None and names:
        before = np.array([material.density for material in earlier.scene.materials.values()])[old]
        table.mass[:] = earlier.mass * (density / before)
    else:
        table.mass[:] *= density / scene.materials[entry.material].density
    return table


def _id_span(ids: NDArray[np.int64], entry: ParticleFile, world: World) -> range:
    ids = np.sort(world.route({"id": ids}, ids % world.size)["id"])
    twice = ids[1:][ids[1:] == ids[:-1]]
    lowest, highest, twin = world.maximum(
        np.array([-ids.min(initial=MOST_BODIES), ids.max(initial=0), twice.max(initial=-1)])
    )
    if twin >= 0 or highest >= MOST_BODIES:
        problem = f"the id {twin} appears twice" if twin >= 0 else f"the id {highest} is too high"
        raise InputError(f"{entry.file}: {problem}. Export it as CSV, whose rows are numbered afresh.")
    return range(-int(lowest), int(highest) + 1) if -lowest <= highest else range(0)
