"""Each body's radical Voronoi cell. For equal sizes that is the ordinary one.

Lifted onto a paraboloid, less their squared radii, the centres have a lower convex hull whose facets are
the cells' corners. Qhull finds the hull. A body's mirror image ends its cell at a wall.
"""

from dataclasses import dataclass
from itertools import combinations, product

import numpy as np

from distsim.analysis.arrays import Floats, Indices
from distsim.analysis.bed import UprightBed
from distsim.analysis.convex import points_within
from distsim.analysis.frame import Frame
from distsim.analysis.neighbours import with_images_near
from distsim.analysis.regions import bounding_box, corners
from distsim.analysis.vessel.walls import Vessel
from distsim.analysis.voids import overlaps, plausibility
from distsim.analysis.work import SERIAL, Work
from distsim.errors import InputError

_BLOCK = 30_000  # bodies in one hull
_MAX_REACH = 1.0  # diameters beyond a body's surface; a cell that reaches farther opens onto empty space
_EDGES = np.array(list(combinations(range(4), 2)))


@dataclass(frozen=True, eq=False)
class VoronoiCells:
    """A row for each body of the frame. A machine part, and a cell that is open to empty space, has NaN."""

    volume: Floats  # m³
    porosity: Floats  # 1 − the body's volume within its cell, over the cell's
    mean: float  # the porosity of the closed cells together


def voronoi_cells(frame: Frame, *, work: Work = SERIAL) -> VoronoiCells:
    """The void fraction round each sphere, from the volume of its cell outside machine parts."""
    frame.require_bodies()
    frame.require_depth("The Voronoi analysis", "For the area fraction, use distsim analyze porosity.")
    bed = UprightBed(frame)
    grains, diameter = bed.grains, bed.diameter
    grains.require_spheres("The Voronoi analysis", "For local porosity, use distsim analyze grid.")
    volume, solid = np.full(len(frame), np.nan), frame.volume
    volume[bed.is_grain] = _cell_volumes(bed, work)
    # The cap of a sphere beyond the plane where it meets another lies in that one's cell.
    position, rows = with_images_near(grains, 2 * grains.radius.max())
    solid[bed.is_grain] -= overlaps.lenses_of(position, grains.radius[rows]).caps[: len(grains)]
    closed = np.isfinite(volume)
    if not closed.any():
        raise InputError(
            f"No body is enclosed by its neighbours and walls: the bodies, {diameter:.3g} m across, are not "
            "packed. Choose another --frame" + ("." if frame.scene else ", or check --diameter and --unit.")
        )
    plausibility.warn_about_sizes(grains)
    return VoronoiCells(volume, 1 - solid / volume, float(1 - solid[closed].sum() / volume[closed].sum()))


def _cell_volumes(bed: UprightBed, work: Work) -> Floats:
    """The volume of each grain's cell, or NaN where it is open."""
    frame, diameter = bed.grains, bed.diameter
    reach = frame.radius + _MAX_REACH * diameter
    # No body beyond this can cut a closed cell.
    halo = reach.max() + np.hypot(reach.max(), frame.radius.max())
    position, rows = with_images_near(frame, halo)
    position, rows = _with_mirrors(bed.vessel, position, rows, reach)

    def block(own: Indices) -> Floats:
        low, high = position[own].min(axis=0) - halo, position[own].max(axis=0) + halo
        near = ((position >= low) & (position <= high)).all(axis=1)
        near[own] = False
        used = np.concatenate([own, np.flatnonzero(near)])
        centres = (position[used] - (low + high) / 2) / diameter
        return _hull_volumes(centres, frame.radius[rows[used]] / diameter, len(own)) * diameter**3

    blocks, volume = _blocks(frame.position, np.arange(len(frame))), np.empty(len(frame))
    volume[np.concatenate(blocks)] = np.concatenate(list(work.map(block, blocks, "blocks")))
    return volume - _parts_volumes(bed, position, frame.radius[rows], reach)


def _parts_volumes(bed: UprightBed, position: Floats, radius: Floats, reach: Floats) -> Floats:
    """The machine parts' volume in each cell, by sampling. No closed cell extends beyond `reach`."""
    from scipy.spatial import KDTree

    box, taken = bounding_box(bed.grains.position, reach), np.zeros(len(position) + 1)
    if pieces := bed.parts_reaching(box).pieces():
        # With this fourth coordinate, the nearest centre is the one whose radical cell holds the point.
        tree = KDTree(np.column_stack([position, np.sqrt(radius.max() ** 2 - radius**2)]))
        farthest = np.hypot(reach.max(), radius.max())
        for point, volume in points_within(pieces, *corners(box)):
            _, owner = tree.query(np.pad(point, [(0, 0), (0, 1)]), distance_upper_bound=farthest)
            np.add.at(taken, owner, volume)
    return taken[: len(reach)]


def _with_mirrors(vessel: Vessel, position: Floats, rows: Indices, reach: Floats) -> tuple[Floats, Indices]:
    """The centres and rows, followed by those of their mirror images in the walls within reach."""
    positions, sources, inside = [position], [rows], vessel.contains(position)
    for surface in vessel.surfaces:
        clearance = surface.clearance(position)
        near = np.flatnonzero(inside & (clearance > 0) & (clearance < reach[rows]))
        mirrored = position[near] - 2 * clearance[near, None] * surface.inward(position[near])
        behind = ~vessel.contains(mirrored)  # Behind a thin rod there is more of the bed.
        positions.append(mirrored[behind])
        sources.append(rows[near[behind]])
    return np.concatenate(positions), np.concatenate(sources)


def _blocks(position: Floats, rows: Indices) -> list[Indices]:
    if len(rows) <= _BLOCK:
        return [rows]
    spread = np.ptp(np.quantile(position[rows], [0.05, 0.95], axis=0), axis=0)
    halves = np.array_split(rows[np.argsort(position[rows, np.argmax(spread)], kind="stable")], 2)
    return [block for half in halves for block in _blocks(position, half)]


def _hull_volumes(centres: Floats, radius: Floats, count: int) -> Floats:
    """Of the first `count` cells, with lengths in diameters."""
    from scipy.spatial import ConvexHull

    # Far points close every cell, and one above them keeps the hull solid however flat the bed.
    span = np.abs(centres).max() + 4 * (radius.max() + _MAX_REACH)
    centres = np.vstack([centres, span * np.array(list(product((-1, 1), repeat=3)))])
    radius = np.append(radius, np.zeros(8))
    lifted = np.column_stack([centres, (np.sum(centres**2, axis=1) - radius**2) / span])
    hull = ConvexHull(np.vstack([lifted, [0, 0, 0, 6 * span]]), qhull_options="Qt Q12")
    lower = (hull.simplices < len(centres)).all(axis=1) & (hull.simplices < count).any(axis=1)
    bodies, planes = hull.simplices[lower].astype(np.intp), hull.equations[lower]
    vertices = planes[:, :3] / planes[:, 3:4] * (-span / 2)
    volume = _sum_of_pyramids(centres, radius, bodies, vertices)
    too_far = np.linalg.norm(vertices[:, None] - centres[bodies], axis=2) > radius[bodies] + _MAX_REACH
    volume[bodies[too_far]] = np.nan
    return np.where(volume > 0, volume, np.nan)[:count]


def _sum_of_pyramids(centres: Floats, radius: Floats, bodies: Indices, vertices: Floats) -> Floats:
    """Two bodies share a face whose corners are the vertices that both belong to."""
    ends = np.sort(bodies, axis=1)[:, _EDGES]
    keys, face = np.unique((ends[..., 0] * len(centres) + ends[..., 1]).ravel(), return_inverse=True)
    first, second = np.divmod(keys, len(centres))
    offset = centres[second] - centres[first]
    distance = np.linalg.norm(offset, axis=1)
    area = _face_areas(offset / distance[:, None], face, np.repeat(vertices, len(_EDGES), axis=0))
    height = (distance + (radius[first] ** 2 - radius[second] ** 2) / distance) / 2
    volume = np.bincount(first, area * height, len(centres))
    return (volume + np.bincount(second, area * (distance - height), len(centres))) / 3


def _face_areas(normal: Floats, face: Indices, corner: Floats) -> Floats:
    """Of convex faces whose corners come in any order, and perhaps repeated."""
    across = np.cross(normal, np.eye(3)[np.argmin(np.abs(normal), axis=1)])
    across /= np.linalg.norm(across, axis=1)[:, None]
    count = np.bincount(face)
    u, v = (np.einsum("ij,ij->i", corner, axis[face]) for axis in (across, np.cross(normal, across)))
    u, v = (part - (np.bincount(face, part) / count)[face] for part in (u, v))
    order = np.argsort(8.0 * face + np.arctan2(v, u))
    u, v, following, last = u[order], v[order], np.arange(1, len(face) + 1), np.cumsum(count) - 1
    following[last] -= count
    return np.asarray(np.bincount(face[order], u * v[following] - v * u[following]) / 2)
