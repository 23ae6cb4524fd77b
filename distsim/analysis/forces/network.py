"""Coordination number, the distribution of forces, and stress."""

from __future__ import annotations

import warnings
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from distsim.analysis.beds import grains_of, is_grain
from distsim.analysis.bulk import find_bulk
from distsim.analysis.contents import parts_reaching
from distsim.analysis.cuts import Floats
from distsim.analysis.doubts import size_doubts
from distsim.analysis.forces.stress import NO_FORCES, centred_in, mean_stress, present_contacts, rows_of
from distsim.analysis.frame import Contacts, Frame
from distsim.analysis.neighbours import near_pairs
from distsim.analysis.obstacles import Surface, wall_obstacles
from distsim.analysis.periodic import in_cell, with_images
from distsim.analysis.planar import section
from distsim.analysis.regions import Region, bounding_box
from distsim.analysis.vertical import upright_for
from distsim.analysis.voids import outside_the_bed
from distsim.errors import InputError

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
    histogram: NDArray[np.intp]  # bodies with 0, 1, 2... contacts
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
    frame = upright_for(in_cell(frame), region, up)
    region = section(frame, frame.vertical.region(region) if region else find_bulk(frame))
    inside, contacts = centred_in(frame, region), present_contacts(frame)
    if not inside.any():
        raise outside_the_bed(frame, region)
    if contacts is not None and gap is None:
        if (inside & ~frame.fixed).any():  # Fixed grains load no contact with each other.
            inside &= ~frame.fixed
        ids = np.concatenate([contacts.first, contacts.second[contacts.second >= 0]])
        count = np.bincount(rows_of(frame, ids), minlength=len(frame))[inside]
    else:
        grains_of(frame).require_spheres(
            "Finding contacts by distance", "Run with output.contacts = true, and leave out --gap."
        )
        gap = _GAP if gap is None else gap
        count = _touching(frame, gap)[inside[is_grain(frame)]]
    for doubt in size_doubts(frame) + ([NO_FORCES] if contacts is None and frame.scene else []):
        warnings.warn(doubt, stacklevel=2)
    held = count[count >= 2]
    return ContactStatistics(
        region=frame.vertical.scene_region(region),
        bodies=len(count),
        coordination=float(count.mean()),
        rattlers=1 - len(held) / len(count),
        coordination_without_rattlers=float(held.mean()) if len(held) else np.nan,
        histogram=np.bincount(count),
        gap=gap,
        forces=None if contacts is None else _forces(frame, contacts, inside),
        stress=None
        if contacts is None or frame.across is not None
        else mean_stress(frame, contacts, region, inside),
    )


def _touching(whole: Frame, gap: float) -> NDArray[np.intp]:
    """For each grain."""
    from scipy.spatial import KDTree

    frame = grains_of(whole)
    swollen = frame.radius * (1 + gap + 1e-12)
    margin = 2 * swollen.max()
    position, rows = with_images(
        frame, frame.position.min(axis=0) - margin, frame.position.max(axis=0) + margin
    )
    pairs = near_pairs(position, swollen[rows], np.zeros(3))
    count = np.bincount(np.append(pairs.first, pairs.second), minlength=len(rows))[: len(frame)]
    reach = 2 * swollen - frame.radius
    for wall in wall_obstacles(frame):
        count += _wall_touches(wall.surface, frame.position, reach) * wall.stops
    pieces = parts_reaching(whole, bounding_box(frame.position, reach)).pieces()
    tree = KDTree(frame.position if pieces else np.zeros((0, 3)))
    for piece in pieces:
        near = np.array(
            tree.query_ball_point(piece.part.centre, piece.part.outer_radius + reach.max()), np.intp
        )
        count[near] += piece.distance(frame.position[near]) <= reach[near]
    return count


def _wall_touches(surface: Surface, position: Floats, reach: Floats) -> NDArray[np.intp]:
    """For each body. It may touch a wall more than once, as in a corner."""
    rows, facets = surface.near(position, reach)
    distance, direction = surface.distances(position[rows], facets)
    order, count = np.lexsort((distance, rows)), np.zeros(len(position), np.intp)
    rows, direction = rows[order], direction[order]
    while len(rows):
        touching, nearest, own = np.unique(rows, return_index=True, return_inverse=True)
        count[touching] += 1
        other = np.einsum("ij,ij->i", direction, direction[nearest[own]]) < _SAME_TOUCH
        rows, direction = rows[other], direction[other]
    return count


def _forces(frame: Frame, contacts: Contacts, inside: NDArray[np.bool_]) -> Forces | None:
    paired = contacts.second >= 0
    ends = [rows_of(frame, ids[paired]) for ids in (contacts.first, contacts.second)]
    kept = inside[ends].any(axis=0) & is_grain(frame)[ends].all(axis=0)
    normal = np.einsum("ij,ij->i", contacts.force[paired], contacts.normal[paired])[kept]
    if not normal.sum() > 0:
        return None
    scaled = normal / normal.mean()
    width = _BIN * max(1, np.ceil(np.ptp(scaled) / _BIN / _MOST_BINS))
    # Cohesive contacts pull, so the bins may start below zero.
    edges = width * np.arange(min(0, np.floor(scaled.min() / width)), np.floor(scaled.max() / width) + 2)
    return Forces(
        float(normal.mean()), float(normal.max()), edges, np.histogram(scaled, edges, density=True)[0]
    )
