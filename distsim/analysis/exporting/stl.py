"""Bodies as a binary STL surface for a CFD mesher, which cannot mesh the points where they touch."""

from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

import numpy as np

from distsim.analysis.arrays import Floats
from distsim.analysis.checks import warn
from distsim.analysis.destinations import replacing
from distsim.analysis.exporting import facets, overlap_removal
from distsim.analysis.exporting.bed import Bed, Precision, Triple
from distsim.analysis.exporting.facets import Touches
from distsim.analysis.frame import Frame
from distsim.analysis.neighbours import Pairs, lengths, near_pairs
from distsim.analysis.obstacles import Obstacle, shape_obstacles, wall_obstacles
from distsim.errors import InputError
from distsim.scene.tessellation import area_normals
from distsim.shapes.parts import Part, cylinder

PRECISION = Precision(error=2.0**-24, has_centres=False)

# Each treatment's default size, as a fraction of the radius or diameter, and its description.
TREATMENTS = {
    "flatten": (0.01, "spheres are flattened where they meet, to a gap of {:.3g}% of a diameter"),
    "shrink": (0.01, "every body is shrunk by {:.3g}%"),
    "grow": (0.01, "every body is grown by {:.3g}%"),
    "bridge": (0.1, "near neighbours are joined by cylinders {:.3g}% of a diameter wide"),
}
_FACETS = (20, 80, 320, 1280, 5120, 20480)
_BRIDGE_SIDES = 12
_BRIDGED_GAP = 0.02  # of a diameter
_VOLUME_TOLERANCE = 1e-3
_GAP_FOR_32 = 0.01  # The least change of size that 32 facets round a curve will do for.
_MAX_SEGMENTS = 512
_HEADER_BYTES = 84
_RECORD = np.dtype([("normal", "<f4", 3), ("corners", "<f4", (3, 3)), ("attribute", "<u2")])


class Meshing:
    """The options of an STL file, checked and with their defaults."""

    def __init__(self, grains: Frame, contacts: str | None, size: float | None, count: int | None) -> None:
        if contacts in ("flatten", "bridge"):
            grains.require_spheres(f"--contacts {contacts}", "Use shrink or grow.")
        if count is not None:
            grains.require_spheres("--facets", "Leave it out.")
        # Only shrinking gives other shapes the gap that a size asks for.
        contacts = contacts or ("shrink" if grains.has_shapes and size is not None else "flatten")
        if contacts not in TREATMENTS:
            raise InputError(f'--contacts: there is no "{contacts}". Use {", ".join(TREATMENTS)}.')
        if size is not None and not 0 < size <= 0.5:
            raise InputError(f"--contact-size is {size:g}. Give a fraction of a diameter above 0, up to 0.5.")
        if count is not None and count not in _FACETS:
            raise InputError(f"--facets is {count}. Use {', '.join(map(str, _FACETS))}.")
        self.contacts, self.size, self.facets = contacts, size or TREATMENTS[contacts][0], count or 320
        self.factor = 1 + self.size * {"shrink": -1, "grow": 1}.get(contacts, 0)  # Of every body's size.
        # Round a curved part: enough that the corners, which protrude, take up only some of a gap.
        finer = np.sqrt(_GAP_FOR_32 / abs(self.factor - 1)) - 1e-9 if self.factor != 1 else 1
        self.segments = 4 * int(np.clip(np.ceil(8 * finer), 8, _MAX_SEGMENTS // 4))

    def as_written(self, part: Part) -> Part:
        return facets.inflated(part.scaled(self.factor), self.segments)


def write_stl(bed: Bed, path: Path, meshing: Meshing, vessel: Triple | None) -> list[str]:
    """The facets are made in metres, as the walls are, and converted last."""
    frame, spheres = bed.frame, bed.frame.take(bed.frame.shape == 0)
    obstacles = wall_obstacles(spheres) + shape_obstacles(frame, spheres, meshing.as_written)
    obstacles += overlap_removal.vessel_obstacles(spheres, *vessel) if vessel else []
    mesh, radius = facets.Icosphere(meshing.facets), spheres.radius * meshing.factor
    gap = meshing.size / meshing.factor if meshing.contacts in ("flatten", "shrink") else None
    reach = radius * (mesh.max_distance(gap) + 2 * gap if gap else 1)
    touches = [] if meshing.contacts == "bridge" else list(_touches(spheres, reach, obstacles, meshing))
    title = f"distsim {'bodies' if frame.has_shapes else 'spheres'}, {meshing.contacts} {meshing.size:g}"
    with replacing(path) as unfinished, unfinished.open("wb") as file:
        file.write(title.encode().ljust(_HEADER_BYTES))
        of_spheres = _write(file, bed, facets.sphere_facets(spheres.position, radius, mesh, touches, gap))
        of_others = _write(file, bed, facets.shape_facets(frame, meshing.as_written, meshing.segments))
        if meshing.contacts == "bridge":
            _write(file, bed, _bridges(spheres, meshing.size))
        count = (file.tell() - _HEADER_BYTES) // _RECORD.itemsize
        file.seek(_HEADER_BYTES - 4)
        file.write(count.to_bytes(4, "little"))
    treatment = TREATMENTS[meshing.contacts][1].format(100 * meshing.size)
    notes = [f"Contacts: {treatment}."] if len(spheres) or meshing.factor != 1 else []
    if frame.has_shapes and meshing.factor == 1:
        notes.append("Other shapes keep their size, and touch where they do. --contacts shrink parts them.")
    if len(frame):
        share = (of_spheres + of_others) / frame.volume.sum()
        notes.append(f"The {count:,} facets hold {share:.2%} of the true bodies' volume.")
    if len(spheres):
        _warn_of_errors(bed, meshing, of_spheres / (spheres.volume.sum() * meshing.factor**3))
    return notes


def _warn_of_errors(bed: Bed, meshing: Meshing, share: float) -> None:
    if abs(share - 1) > _VOLUME_TOLERANCE:
        warn(
            f"To treat the contacts, these facets must change the volume by {share - 1:+.2%}. "
            "Raise --facets, or lower --contact-size."
        )
    if 2.0**-21 * np.abs(bed.position).max() > meshing.size * bed.radius.min():
        warn(
            "An STL file has 7 digits, too few for the contacts this far from 0, 0, 0. "
            "Give an --origin in the bed, or raise --contact-size."
        )


def _touches(frame: Frame, reach: Floats, obstacles: list[Obstacle], meshing: Meshing) -> Iterator[Touches]:
    """Where a gap is too narrow, two spheres are each cut by half the shortfall; at a wall, by all of it."""
    radius, flattens = frame.radius * meshing.factor, meshing.contacts == "flatten"
    pairs = near_pairs(frame.position, reach, frame.periodic_cell[1])
    first, second = frame.radius[pairs.first], frame.radius[pairs.second]
    wanted = meshing.size * (2 * np.minimum(first, second) if flattens else first + second)
    gaps = pairs.gaps(frame.position, radius)
    loss = (wanted - gaps) / 2 if flattens else np.minimum(wanted - gaps, 0) / 2
    offset = pairs.offsets(frame.position)
    usable = (loss < np.minimum(first, second)) & offset.any(axis=1)
    if flattens and (deep := np.count_nonzero(~usable)):
        warn(f"{deep:,} pairs of spheres overlap too deeply to be flattened. Add --remove-overlap.")
    if meshing.contacts == "shrink" and (deep := np.count_nonzero(gaps < 0)):
        remedy = "Add --remove-overlap, or raise --contact-size."
        warn(f"{deep:,} pairs of spheres overlap even when shrunk. {remedy}")
    sphere = np.concatenate([pairs.first[usable], pairs.second[usable]])
    direction, order = offset[usable] / lengths(offset[usable])[:, None], np.argsort(sphere, kind="stable")
    distance = 1 - np.tile(loss[usable], 2) / radius[sphere]
    yield Touches(sphere[order], np.concatenate([direction, -direction])[order], distance[order])
    for obstacle in obstacles:
        sphere, parts = obstacle.near(frame.position, reach)
        distance, away = obstacle.surface.distances(frame.position[sphere], parts)
        flat = (distance - meshing.size * frame.radius[sphere] * (2 if flattens else 1)) / radius[sphere]
        # A sphere sunk this deep was placed in the wall on purpose, and is left whole.
        rows = np.flatnonzero((distance > frame.radius[sphere] / 2) & (flat > 0))
        rows = rows[np.argsort(sphere[rows], kind="stable")]
        flat = flat if flattens else np.maximum(flat, 1)
        yield Touches(sphere[rows], -away[rows], flat[rows], (obstacle.surface, parts[rows]))


def _write(file: BinaryIO, bed: Bed, batches: Iterator[Floats]) -> float:
    """Appends closed surfaces. Returns their volume, m³."""
    volume = 0.0
    for triangles in map(bed.place, batches):
        records, normal = np.zeros(len(triangles), _RECORD), area_normals(triangles)
        records["corners"] = triangles
        records["normal"] = normal / np.maximum(lengths(normal), np.finfo(float).tiny)[:, None]
        file.write(records.tobytes())
        volume += np.einsum("ij,ij", normal, triangles[:, 0] - triangles[0, 0]) / 6
        if file.tell() >= 2**32 * _RECORD.itemsize:
            raise InputError("An STL file cannot hold so many facets. Lower --facets.")
    return volume * bed.metres**3


def _bridges(frame: Frame, width: float) -> Iterator[Floats]:
    """Closed prisms that end halfway inside each sphere. One across a periodic face is made on both sides."""
    pairs = near_pairs(frame.position, frame.radius * (1 + _BRIDGED_GAP), frame.periodic_cell[1])
    across = pairs.shift.any(axis=1)
    first = np.concatenate([pairs.first, pairs.second[across]])
    second = np.concatenate([pairs.second, pairs.first[across]])
    pairs = Pairs(first, second, np.concatenate([pairs.shift, -pairs.shift[across]]))
    pairs = pairs.take(np.flatnonzero(lengths(pairs.offsets(frame.position)) > 0))
    prism = facets.inflated(cylinder(1, 1).placed((0, 0, 0.5)), _BRIDGE_SIDES).triangles(_BRIDGE_SIDES)
    step = facets.FACETS_AT_ONCE // len(prism)
    for start in range(0, len(pairs.first), step):
        batch = pairs.take(np.arange(start, min(start + step, len(pairs.first))))
        offset = batch.offsets(frame.position)
        near, far = frame.radius[batch.first, None], frame.radius[batch.second, None]
        axis = offset / lengths(offset)[:, None]
        side = np.cross(axis, np.eye(3)[np.abs(axis).argmin(axis=1)])
        side *= width * np.minimum(near, far) / lengths(side)[:, None]
        basis = np.stack([side, np.cross(axis, side), offset - axis * (near + far) / 2], axis=1)
        base = frame.position[batch.first] + axis * near / 2
        yield (base[:, None] + prism.reshape(-1, 3) @ basis).reshape(-1, 3, 3)
