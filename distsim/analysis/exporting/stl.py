"""Bodies as a binary STL surface for a CFD mesher, which cannot mesh the points where they touch."""

from __future__ import annotations

import warnings
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from distsim.analysis.destinations import replacing
from distsim.analysis.exporting.bed import Bed, Floats, Triple, periodic_cell
from distsim.analysis.exporting.facets import FACETS_AT_ONCE, Icosphere, Touches, faceted
from distsim.analysis.exporting.shapes import Faceting
from distsim.analysis.frame import Frame
from distsim.analysis.neighbours import Pairs, lengths, near_pairs
from distsim.analysis.obstacles import Obstacle, shape_obstacles, vessel_obstacles, wall_obstacles
from distsim.errors import InputError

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
_NOTABLE = 1e-3  # of the volume
_RECORD = np.dtype([("normal", "<f4", 3), ("corners", "<f4", (3, 3)), ("attribute", "<u2")])


@dataclass(frozen=True)
class Meshing:
    contacts: str
    size: float
    facets: int
    vessel: Triple | None

    @classmethod
    def checked(
        cls,
        grains: Frame,
        contacts: str | None,
        size: float | None,
        facets: int | None,
        vessel: Triple | None,
    ) -> Meshing:
        if contacts in ("flatten", "bridge"):
            grains.require_spheres(f"--contacts {contacts}", "Use shrink or grow.")
        if facets is not None:
            grains.require_spheres("--facets", "Leave it out.")
        # Only shrinking gives other shapes the gap that a size asks for.
        contacts = contacts or ("shrink" if grains.has_shapes and size is not None else "flatten")
        if contacts not in TREATMENTS:
            raise InputError(f'--contacts: there is no "{contacts}". Use {", ".join(TREATMENTS)}.')
        if size is not None and not 0 < size <= 0.5:
            raise InputError(f"--contact-size is {size:g}. Give a fraction of a diameter above 0, up to 0.5.")
        if facets is not None and facets not in _FACETS:
            raise InputError(f"--facets is {facets}. Use {', '.join(map(str, _FACETS))}.")
        return cls(contacts, size or TREATMENTS[contacts][0], facets or 320, vessel)

    @property
    def factor(self) -> float:
        """Of every body's size."""
        return 1 + self.size * {"shrink": -1, "grow": 1}.get(self.contacts, 0)

    def __str__(self) -> str:
        return TREATMENTS[self.contacts][1].format(100 * self.size)


def write_stl(bed: Bed, path: Path, meshing: Meshing) -> list[str]:
    """The facets are made in metres, as the walls are, and converted last."""
    frame = replace(bed.frame, position=bed.position * bed.metres + bed.origin)
    spheres, faceting = frame.take(frame.shape == 0), Faceting(meshing.factor)
    obstacles = wall_obstacles(spheres) + shape_obstacles(frame, spheres, faceting.drawn)
    obstacles += vessel_obstacles(spheres, *meshing.vessel) if meshing.vessel else []
    ball, radius = Icosphere.of(meshing.facets), spheres.radius * meshing.factor
    gap = meshing.size / meshing.factor if meshing.contacts in ("flatten", "shrink") else None
    reach = radius * (ball.reach(gap) + 2 * gap if gap else 1)
    touches = [] if meshing.contacts == "bridge" else list(_touches(spheres, reach, obstacles, meshing))
    round_volumes: list[float] = []
    other_volumes: list[float] = []
    batches = chain(
        faceted(spheres.position, radius, ball, touches, gap, round_volumes),
        faceting.surfaces(frame, other_volumes),
        _bridges(spheres, meshing.size) if meshing.contacts == "bridge" else (),
    )
    title = f"distsim {'bodies' if frame.has_shapes else 'spheres'}, {meshing.contacts} {meshing.size:g}"
    count = _write_facets(path, title, map(bed.place, batches))
    notes = [f"Contacts: {meshing}."] if len(spheres) or meshing.factor != 1 else []
    if frame.has_shapes and meshing.factor == 1:
        notes.append("Other shapes keep their size, and touch where they do. --contacts shrink parts them.")
    if len(frame):
        share = sum(round_volumes + other_volumes) / frame.volume.sum()
        notes.append(f"The {count:,} facets hold {share:.2%} of the true bodies' volume.")
    if len(spheres):
        _warn_of_errors(bed, meshing, sum(round_volumes) / (spheres.volume.sum() * meshing.factor**3))
    return notes


def _warn_of_errors(bed: Bed, meshing: Meshing, share: float) -> None:
    if abs(share - 1) > _NOTABLE:
        warnings.warn(
            f"To treat the contacts, these facets must change the volume by {share - 1:+.2%}. "
            "Raise --facets, or lower --contact-size.",
            stacklevel=3,
        )
    if 2.0**-21 * np.abs(bed.position).max() > meshing.size * bed.radius.min():
        warnings.warn(
            "An STL file has 7 digits, too few for the contacts this far from 0, 0, 0. "
            "Give an --origin in the bed, or raise --contact-size.",
            stacklevel=3,
        )


def _touches(frame: Frame, reach: Floats, obstacles: list[Obstacle], meshing: Meshing) -> Iterator[Touches]:
    """Each side of a gap that is too narrow gives up half of what it lacks. A wall gives up nothing."""
    radius, flattens = frame.radius * meshing.factor, meshing.contacts == "flatten"
    pairs = near_pairs(frame.position, reach, periodic_cell(frame)[1])
    first, second = frame.radius[pairs.first], frame.radius[pairs.second]
    wanted = meshing.size * (2 * np.minimum(first, second) if flattens else first + second)
    gaps = pairs.gaps(frame.position, radius)
    loss = (wanted - gaps) / 2 if flattens else np.minimum(wanted - gaps, 0) / 2
    offset = pairs.offsets(frame.position)
    usable = (loss < np.minimum(first, second)) & offset.any(axis=1)
    if flattens:
        _warn_of_overlap(~usable, "too deeply to be flattened. Add --remove-overlap")
    elif meshing.contacts == "shrink":
        _warn_of_overlap(gaps < 0, "even when shrunk. Add --remove-overlap, or raise --contact-size")
    sphere = np.concatenate([pairs.first[usable], pairs.second[usable]])
    direction, order = offset[usable] / lengths(offset[usable])[:, None], np.argsort(sphere, kind="stable")
    distance = 1 - np.tile(loss[usable], 2) / radius[sphere]
    yield Touches(sphere[order], np.concatenate([direction, -direction])[order], distance[order])
    for obstacle in obstacles:
        sphere, parts = obstacle.near(frame.position, reach)
        distance, away = obstacle.surface.distances(frame.position[sphere], parts)
        flat = (distance - meshing.size * frame.radius[sphere] * (2 if flattens else 1)) / radius[sphere]
        # A sphere that is sunk into a wall is meant to be.
        rows = np.flatnonzero((distance > frame.radius[sphere] / 2) & (flat > 0))
        rows = rows[np.argsort(sphere[rows], kind="stable")]
        flat = flat if flattens else np.maximum(flat, 1)
        yield Touches(sphere[rows], -away[rows], flat[rows], (obstacle.surface, parts[rows]))


def _warn_of_overlap(pairs: NDArray[np.bool_], how: str) -> None:
    if pairs.any():
        warnings.warn(f"{pairs.sum():,} pairs of spheres overlap {how}.", stacklevel=2)


def _write_facets(path: Path, title: str, batches: Iterator[Floats]) -> int:
    count = 0
    with replacing(path) as unfinished, unfinished.open("wb") as file:
        file.write(title.encode().ljust(84))
        for triangles in batches:
            records = np.zeros(len(triangles), _RECORD)
            records["corners"], records["normal"] = triangles, _normals(triangles)
            file.write(records.tobytes())
            count += len(records)
            if count >= 2**32:
                raise InputError(f"{path}: an STL file cannot hold so many facets. Lower --facets.")
        file.seek(80)
        file.write(count.to_bytes(4, "little"))
    return count


def _normals(triangles: Floats) -> Floats:
    normal = np.cross(triangles[:, 1] - triangles[:, 0], triangles[:, 2] - triangles[:, 0])
    return np.asarray(normal / np.maximum(lengths(normal), np.finfo(float).tiny)[:, None])


def _bridges(frame: Frame, width: float) -> Iterator[Floats]:
    """Closed prisms that end halfway inside each sphere. One across a periodic face is made on both sides."""
    pairs = near_pairs(frame.position, frame.radius * (1 + _BRIDGED_GAP), periodic_cell(frame)[1])
    across = pairs.shift.any(axis=1)
    first = np.concatenate([pairs.first, pairs.second[across]])
    second = np.concatenate([pairs.second, pairs.first[across]])
    pairs = Pairs(first, second, np.concatenate([pairs.shift, -pairs.shift[across]]))
    pairs = pairs.take(np.flatnonzero(lengths(pairs.offsets(frame.position)) > 0))
    prism, step = _prism(), FACETS_AT_ONCE // (4 * _BRIDGE_SIDES)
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


def _prism() -> Floats:
    """With the volume of a cylinder of radius 1, from z = 0 to 1."""
    angle = np.linspace(0, 2 * np.pi, _BRIDGE_SIDES, endpoint=False)
    low = np.column_stack([np.cos(angle), np.sin(angle), 0 * angle]) * np.sqrt(angle[1] / np.sin(angle[1]))
    after, up, centre = np.roll(low, -1, axis=0), np.eye(3)[2], 0 * low
    quarters = [
        (low, after, after + up),
        (low, after + up, low + up),
        (centre, after, low),
        (centre + up, low + up, after + up),
    ]
    return np.concatenate([np.stack(quarter, axis=1) for quarter in quarters])
