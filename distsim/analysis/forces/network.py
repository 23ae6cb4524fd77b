"""Coordination number, the distribution of forces, and stress."""

from dataclasses import dataclass

import numpy as np

from distsim.analysis.arrays import Floats, Indices, Mask
from distsim.analysis.bed import UprightBed
from distsim.analysis.bulk import region_or_bulk
from distsim.analysis.checks import warn
from distsim.analysis.frame import Contacts, Frame
from distsim.analysis.neighbours import near_pairs, to_nearest_image, with_images, with_images_near
from distsim.analysis.obstacles import Obstacle, wall_obstacles
from distsim.analysis.regions import Region, bounding_box, corners
from distsim.analysis.voids.plausibility import warn_about_sizes
from distsim.analysis.voids.porosity import measure
from distsim.errors import InputError

NO_FORCES = "Forces need snapshots from a run with output.contacts = true."

_GAP = 1e-3  # of the two radii together, by default
_SAME_TOUCH = 0.7  # cosine between the directions of two facets that a body touches as one
_BIN = 0.25  # of the mean force
_MOST_BINS = 60


@dataclass(frozen=True, eq=False)
class Forces:
    """Of the contacts between grains."""

    mean: float  # N, normal
    largest: float  # N
    edges: Floats  # normal force over its mean
    density: Floats  # probability density in each bin


@dataclass(frozen=True, eq=False)
class ContactStatistics:
    """Of the grains centred in a region. Contacts with walls and machine parts count."""

    region: Region
    bodies: int
    coordination: float  # mean contacts a body
    rattlers: float  # share of the bodies with fewer than two contacts
    coordination_without_rattlers: float
    histogram: Indices  # bodies with 0, 1, 2... contacts
    gap: float | None  # that counts as touching, over the two radii; None where loaded contacts are counted
    forces: Forces | None
    stress: Floats | None  # (3, 3), Pa, compression positive. A planar bed has no area for it to act on.


def contact_statistics(
    frame: Frame, region: Region | None = None, *, gap: float | None = None, up: str | None = None
) -> ContactStatistics:
    """By default in the bulk. Without contact output, or with `gap`, bodies touch by their distance."""
    if gap is not None and not 0 <= gap <= 1:
        raise InputError(f"--gap is {gap:g}. Give a fraction of a diameter, from 0 to 1.")
    frame.require_bodies()
    bed = UprightBed(frame, up, region)
    region, contacts = region_or_bulk(bed, region), bed.contacts
    inside = _centred_in(bed.frame, region) & bed.is_grain
    if not inside.any():
        raise bed.empty_region_error(region)
    if contacts is not None and gap is None:
        if (inside & ~frame.fixed).any():  # Fixed grains load no contact with each other.
            inside &= ~frame.fixed
        rows = np.concatenate([contacts.first, contacts.second[contacts.second >= 0]])
        count = np.bincount(rows, minlength=len(frame))[inside]
    else:
        remedy = "Run with output.contacts = true, and leave out --gap."
        bed.grains.require_spheres("Finding contacts by distance", remedy)
        gap = _GAP if gap is None else gap
        count = _count_touching(bed, gap)[inside[bed.is_grain]]
    warn_about_sizes(bed.grains)
    if contacts is None and frame.scene:
        warn(NO_FORCES)
    held = count[count >= 2]
    return ContactStatistics(
        region=bed.vertical.scene_region(region),
        bodies=len(count),
        coordination=float(count.mean()),
        rattlers=1 - len(held) / len(count),
        coordination_without_rattlers=float(held.mean()) if len(held) else np.nan,
        histogram=np.bincount(count),
        gap=gap,
        forces=None if contacts is None else _forces(bed, contacts, inside),
        stress=None if contacts is None or bed.across is not None else _stress(bed, contacts, region, inside),
    )


def _centred_in(frame: Frame, region: Region) -> Mask:
    """The bodies that have their centre, or an image of it, in the region."""
    position, rows = with_images(frame, *corners(region))
    z, inside = position[:, 2], np.zeros(len(frame), np.bool_)
    inside[rows[(region.side_distance(position) == 0) & (z >= region.z[0]) & (z < region.z[1])]] = True
    return inside


def _count_touching(bed: UprightBed, gap: float) -> Indices:
    """Each grain's number of contacts, found by distance."""
    from scipy.spatial import KDTree

    grains = bed.grains
    enlarged = grains.radius * (1 + gap + 1e-12)
    position, rows = with_images_near(grains, 2 * enlarged.max())
    pairs = near_pairs(position, enlarged[rows], np.zeros(3))
    count = np.bincount(np.append(pairs.first, pairs.second), minlength=len(rows))[: len(grains)]
    reach = 2 * enlarged - grains.radius
    scene_position = bed.vertical.scene_vectors(grains.position) if bed.vertical.rotates else grains.position
    for wall in wall_obstacles(grains):
        count += _count_wall_touches(wall, scene_position, reach)
    pieces = bed.parts_reaching(bounding_box(grains.position, reach)).pieces()
    tree = KDTree(grains.position if pieces else np.zeros((0, 3)))
    for piece in pieces:
        near = tree.query_ball_point(piece.part.centre, piece.part.outer_radius + reach.max())
        count[near] += piece.distance(grains.position[near]) <= reach[near]
    return count


def _count_wall_touches(wall: Obstacle, position: Floats, reach: Floats) -> Indices:
    """Each body's number of contacts with the wall. It may have several, as in a corner."""
    rows, facets = wall.near(position, reach)
    distance, direction = wall.surface.distances(position[rows], facets)
    order, count = np.lexsort((distance, rows)), np.zeros(len(position), np.intp)
    rows, direction = rows[order], direction[order]
    while len(rows):
        touching, nearest, own = np.unique(rows, return_index=True, return_inverse=True)
        count[touching] += 1
        other = np.einsum("ij,ij->i", direction, direction[nearest[own]]) < _SAME_TOUCH
        rows, direction = rows[other], direction[other]
    return count


def _stress(bed: UprightBed, contacts: Contacts, region: Region, inside: Mask) -> Floats:
    """The mean stress within the bodies `inside`, times the solid fraction: Pa, in the scene's axes.

    Dividing by the region's own volume instead would be off by up to a layer of bodies at each face.
    """
    frame, paired = bed.frame, contacts.second >= 0
    rows = np.concatenate([contacts.first, contacts.second[paired]])
    kept = inside[rows]
    point = np.concatenate([contacts.point, contacts.point[paired]])[kept]
    force = np.concatenate([-contacts.force, contacts.force[paired]])[kept]
    moment = np.einsum("ni,nj->ij", to_nearest_image(frame, frame.position[rows[kept]] - point), force)
    stress = (moment + moment.T) / 2 * measure(bed, region).packing / frame.volume[inside].sum()
    return bed.vertical.scene_vectors(bed.vertical.scene_vectors(stress).T)


def _forces(bed: UprightBed, contacts: Contacts, inside: Mask) -> Forces | None:
    paired = contacts.second >= 0
    ends = np.array([contacts.first[paired], contacts.second[paired]])
    kept = inside[ends].any(axis=0) & bed.is_grain[ends].all(axis=0)
    normal = np.einsum("ij,ij->i", contacts.force[paired], contacts.normal[paired])[kept]
    if not normal.sum() > 0:
        return None
    scaled = normal / normal.mean()
    width = _BIN * max(1, np.ceil(np.ptp(scaled) / _BIN / _MOST_BINS))
    # Cohesive contacts pull, so the bins may start below zero.
    edges = width * np.arange(min(0, np.floor(scaled.min() / width)), np.floor(scaled.max() / width) + 2)
    density = np.histogram(scaled, edges, density=True)[0]
    return Forces(float(normal.mean()), float(normal.max()), edges, density)
