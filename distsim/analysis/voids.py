"""Porosity of a region and its profiles, from the bodies' own volumes."""

from __future__ import annotations

import warnings
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from distsim.analysis.beds import grains_of, typical_diameter
from distsim.analysis.bulk import find_bulk
from distsim.analysis.contents import contents_of
from distsim.analysis.cuts import Floats
from distsim.analysis.doubts import bulk_doubts, region_doubts, size_doubts, wall_doubts
from distsim.analysis.frame import Frame
from distsim.analysis.periodic import in_cell, periodic_ranges
from distsim.analysis.planar import Rectangle, section
from distsim.analysis.regions import Cylinder, Region, bounding_box
from distsim.analysis.vertical import Upright, Vertical, upright_for
from distsim.analysis.vessel import vessel_of
from distsim.analysis.volumes import cell_volumes, ring_volumes
from distsim.errors import InputError

ProfileKind = Literal["radial", "axial", "rz"]

_BINS_PER_DIAMETER = 8  # resolves the layering at a wall
_DEFAULT_BINS = (10, 200)
_MOST_BINS = 100_000
_MOST_RZ_BINS = 2000  # each way


@dataclass(frozen=True, eq=False)
class Profile:
    """Porosity in bins of equal width; NaN in one that has no room for grains."""

    kind: ProfileKind
    edges: Floats  # m from the axis, or along the vertical; one more than there are bins
    porosity: Floats  # for rz, a row for each ring and a column for each layer
    volume: Floats  # m³ of each bin that lies inside the vessel, and outside machine parts
    z_edges: Floats | None = None  # for rz
    axis: str = "z"  # the vertical


@dataclass(frozen=True, eq=False)
class Porosity:
    """The void fraction of a region."""

    porosity: float
    region: Region
    volume: float  # m³ of the region inside the vessel and outside machine parts; m² in a planar run
    bodies: int  # in the frame
    bodies_in_region: int  # grains, wholly or in part
    profile: Profile | None
    uncertainty: float = 0.0  # of `porosity`, from sampling bodies other than spheres
    level: float | None = None  # m: where the levelled surface is along the vertical, for a bulk that has one
    overlap: float = 0.0  # the share of `volume` that lies in two grains at once

    @property
    def packing(self) -> float:
        """The grains' own volumes over the region's, which their mass goes by."""
        return 1 - self.porosity + self.overlap


def porosity(
    frame: Frame,
    region: Region | None = None,
    *,
    profile: ProfileKind | None = None,
    bins: int | None = None,
    up: str | None = None,
) -> Porosity:
    """Measure the void fraction of a region, by default the bed's bulk.

    Only space inside the vessel and outside machine parts counts, and the lens where two spheres overlap
    counts once. A number that may mislead comes with a warning.
    """
    _check_profile(profile, bins)
    frame = upright_for(in_cell(frame), region, up)
    vertical = frame.vertical
    result = measure(frame, vertical.region(region) if region else find_bulk(frame), profile, bins)
    shown = vertical.scene_region(result.region)
    if len(frame) and not result.bodies_in_region:
        raise outside_the_bed(frame, result.region)
    if not result.volume:
        raise InputError(f"The {shown} lies outside the vessel. Give the region in metres.")
    for doubt in _doubts(grains_of(frame), result, is_bulk=region is None):
        warnings.warn(doubt, stacklevel=2)
    if region is None and frame.across is None and result.region.z != periodic_ranges(frame).get(2):
        result = replace(result, level=vertical.height(level_height(frame, result)))
    return replace(result, region=shown, profile=result.profile and _in_scene_axes(result.profile, vertical))


def measure(
    frame: Upright, region: Region, profile: ProfileKind | None = None, bins: int | None = None
) -> Porosity:
    """The numbers alone, in upright axes, with no judgement of whether they mean anything."""
    region, grains = section(frame, region), grains_of(frame)
    contents, r = contents_of(frame, region), None
    lenses = contents.lenses
    z = _edges(grains, region.z, bins) if profile in ("axial", "rz") else np.array(region.z, float)
    if isinstance(region, Cylinder):
        radii = (region.inner_radius, region.radius)
        r = _edges(grains, radii, bins) if profile in ("radial", "rz") else np.array(radii, float)
        found = contents.grains.in_rings(region.centre, r, z)
        shared = ring_volumes(lenses.position, lenses.radius, region.centre, r, z)
        solid, space = found.volume - shared, contents.room_in_rings(region.centre, r, z)
    elif profile in ("radial", "rz"):
        box = frame.vertical.scene_region(region)
        raise InputError(
            f"The {profile} profile needs a cylinder, but the region is a {box}. "
            "Give --cylinder R Z0 Z1, or ask for --profile axial."
        )
    else:
        x, y = np.array([region.x, region.y], float)
        found = contents.grains.in_cells(x, y, z)
        shared = cell_volumes(lenses.position, lenses.radius, x, y, z)[0]
        solid, space = found.volume[0] - shared, contents.room_in_cells(x, y, z)[0]
    thickness = region.thickness if isinstance(region, Rectangle) else 1.0
    return Porosity(
        porosity=float(void_fraction(solid.sum(), space.sum())),
        region=region,
        volume=float(space.sum()) / thickness,
        bodies=len(frame),
        bodies_in_region=int(np.count_nonzero(np.bincount(contents.grains.rows))),
        profile=_profile(profile, r, z, solid / thickness, space / thickness) if profile else None,
        uncertainty=found.uncertainty / (float(space.sum()) or 1.0),
        overlap=float(shared.sum()) / (float(space.sum()) or 1.0),
    )


def level_height(frame: Upright, bulk: Porosity) -> float:
    """Where the top of the grains would be, were they levelled at the bulk's porosity."""
    grains, floor = grains_of(frame), bulk.region.z[0]
    top = float((grains.position[:, 2] + grains.radius).max())
    column = measure(frame, replace(bulk.region, z=(floor, top)), None if grains is frame else "axial")
    needed = column.packing * column.volume / bulk.packing
    if column.profile is None:
        return floor + needed / bulk.region.area
    return float(np.interp(needed, np.cumsum([0, *column.profile.volume]), column.profile.edges))


def void_fraction(solid: Floats | np.float64, space: Floats | np.float64) -> Floats:
    return np.asarray(1 - solid / np.where(space > 0, space, np.nan))


def outside_the_bed(frame: Upright, region: Region) -> InputError:
    grains = grains_of(frame)
    asked, bed = map(frame.vertical.scene_region, (region, bounding_box(grains.position, grains.radius)))
    return InputError(
        f"No body reaches into the {asked}: the bed fills a {bed}. "
        "Give the region in metres" + ("." if frame.scene else ", and name the file's unit with --unit.")
    )


def _profile(kind: ProfileKind, r: Floats | None, z: Floats, solid: Floats, space: Floats) -> Profile:
    if kind == "axial" or r is None:
        return Profile(kind, z, void_fraction(solid, space)[0], space[0])
    if kind == "radial":
        return Profile(kind, r, void_fraction(solid, space)[:, 0], space[:, 0])
    return Profile(kind, r, void_fraction(solid, space), space, z)


def _in_scene_axes(profile: Profile, vertical: Vertical) -> Profile:
    if profile.kind == "radial":
        return replace(profile, axis=vertical.name)
    voids, volume = (values[..., :: vertical.sign] for values in (profile.porosity, profile.volume))
    profile = replace(profile, porosity=voids, volume=volume, axis=vertical.name)
    if profile.z_edges is None:
        return replace(profile, edges=np.sort(vertical.height(profile.edges)))
    return replace(profile, z_edges=np.sort(vertical.height(profile.z_edges)))


def _check_profile(profile: str | None, bins: int | None) -> None:
    if profile not in (None, "radial", "axial", "rz"):
        raise InputError(f"There is no {profile!r} profile. Choose rz, radial or axial.")
    if bins is not None and profile is None:
        raise InputError("--bins divides a profile. Add --profile radial or --profile axial.")
    most = _MOST_RZ_BINS if profile == "rz" else _MOST_BINS
    if bins is not None and not 1 <= bins <= most:
        raise InputError(f"--bins is {bins}. Give a whole number from 1 to {most}.")


def _edges(frame: Frame, limits: tuple[float, float], bins: int | None) -> Floats:
    if bins is None and len(frame):
        resolved = _BINS_PER_DIAMETER * (limits[1] - limits[0]) / typical_diameter(frame.radius)
        bins = round(float(np.clip(resolved, *_DEFAULT_BINS)))
    return np.linspace(*limits, (bins or 1) + 1)


def _doubts(frame: Upright, result: Porosity, is_bulk: bool) -> list[str]:
    if not len(frame):
        return ["The frame holds no bodies, so all of the region is void."]
    if frame.across is not None:
        return []
    vessel = vessel_of(frame)
    doubts = bulk_doubts(frame, result.porosity) if is_bulk else region_doubts(frame, vessel, result.region)
    return size_doubts(frame) + doubts + wall_doubts(frame, vessel, result.region)
