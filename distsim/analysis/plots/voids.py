"""Plots of void fraction, with the published fits that a profile is compared with."""

import numpy as np

from distsim.analysis.arrays import Floats, middles
from distsim.analysis.bed import UprightBed
from distsim.analysis.bulk import region_or_bulk
from distsim.analysis.frame import Frame
from distsim.analysis.plots.canvas import POROSITY, RADIUS, Axes, Figure, bodies_at, canvas, draw_map, label
from distsim.analysis.regions import Cylinder, Region
from distsim.analysis.vertical import vertical_of
from distsim.analysis.voids.porosity import Porosity, PorosityGrid, PorosityHistory, Profile
from distsim.analysis.voids.voronoi import VoronoiCells
from distsim.errors import InputError

_WALL_ZONE = 5  # diameters from the wall, beyond which its layering has died away
_EQUAL_SIZES = 0.1  # spread of radii, relative to their mean, that still counts as one size


def profile_figure(
    frame: Frame, result: Porosity, profile: Profile, spread: tuple[int, Floats | None] = (1, None)
) -> Figure:
    """`spread` is the number of beds that the profile averages, and each bin's standard deviation."""
    beds, deviation = spread
    details = f"{bodies_at(frame) if deviation is None else f'Mean of {beds} beds'}; {result.region}"
    height = f"Height {profile.axis} (m)"
    if profile.z_edges is not None:
        figure, (axes,) = canvas("Porosity, averaged round the axis", details, height=7)
        mesh = draw_map(axes, profile.edges, profile.z_edges, profile.porosity, (RADIUS, height), vmax=1)
        figure.colorbar(mesh, label=POROSITY)
        return figure
    figure, (axes,) = canvas(f"{profile.kind.capitalize()} porosity profile", details)
    name = "This bed" if deviation is None else "These beds"
    axes.stairs(profile.porosity, profile.edges, baseline=None, linewidth=1.6, label=name, zorder=3)
    if deviation is not None:
        low, high = profile.porosity - deviation, profile.porosity + deviation
        name = "± one deviation"
        axes.stairs(high, profile.edges, baseline=low, fill=True, alpha=0.3, color="C0", label=name)
    axes.axhline(result.porosity, color="0.4", linestyle=":", label=f"Mean, {result.porosity:.4f}")
    bed = UprightBed(frame, None if vertical_of(frame).name == profile.axis else profile.axis)
    if vessel := _vessel_of_equal_spheres(bed, bed.vertical.region(result.region)):
        if profile.kind == "radial":
            _overlay_de_klerk(axes, bed.grains, vessel, profile)
        _overlay_dixon(axes, bed.grains, vessel, result.region)
    axes.set(xlim=profile.edges[[0, -1]], ylim=(min(0.0, np.nanmin(profile.porosity)), 1.02))
    label(axes, RADIUS if profile.kind == "radial" else height, POROSITY, "upper center")
    return figure


def history_figure(history: PorosityHistory) -> Figure:
    details = f"In the {history.region}" if history.region else "In each frame's bulk"
    figure, (axes,) = canvas("Porosity against time", details)
    axes.plot(history.time, history.porosity, marker=".")
    label(axes, "Time (s)", POROSITY)
    return figure


def grid_figure(frame: Frame, grid: PorosityGrid) -> Figure:
    cells = " × ".join(map(str, grid.porosity.shape))
    figure, panels = canvas("Porosity on a grid", f"{bodies_at(frame)}; {cells} cells", 2, 5.5)
    lowest = np.nanmin(grid.porosity)
    for axes, cut in zip(panels, (1, 2), strict=True):
        middle, other = grid.porosity.shape[cut] // 2, 3 - cut
        values, names = grid.porosity.take(middle, cut), ("x (m)", f"{'xyz'[other]} (m)")
        mesh = draw_map(axes, grid.edges[0], grid.edges[other], values, names, vmin=lowest, vmax=1)
        axes.set_title(f"{'xyz'[cut]} = {grid.edges[cut][middle : middle + 2].mean():.3g} m", fontsize=10)
    figure.colorbar(mesh, ax=panels, label=POROSITY)
    return figure


def voronoi_figure(frame: Frame, cells: VoronoiCells) -> Figure:
    closed = cells.porosity[np.isfinite(cells.porosity)]
    details = f"{bodies_at(frame)}; {len(closed):,} closed cells"
    figure, (axes,) = canvas("Porosity of each body's Voronoi cell", details)
    axes.hist(closed, bins=60, range=(closed.min() - 0.01, closed.max() + 0.01))
    axes.axvline(cells.mean, color="0.2", linestyle=":", label=f"All together, {cells.mean:.4f}")
    label(axes, POROSITY, "Bodies", "upper right")
    return figure


def _vessel_of_equal_spheres(bed: UprightBed, region: Region) -> Cylinder | None:
    """The correlations are for equal spheres, about the axis of a cylindrical vessel."""
    frame = bed.grains
    if not (isinstance(region, Cylinder) and len(frame)) or frame.has_shapes:
        return None
    try:
        vessel: Region | None = bed.vessel.cylinder_around(frame.position)
        if not frame.scene or (vessel is None and bed.vessel.shells):
            vessel = region_or_bulk(bed)
    except InputError:
        return None
    if not isinstance(vessel, Cylinder) or frame.radius.std() > _EQUAL_SIZES * frame.radius.mean():
        return None
    return vessel if np.hypot(*np.subtract(region.centre, vessel.centre)) < frame.radius.mean() / 10 else None


def _overlay_de_klerk(axes: Axes, frame: Frame, vessel: Cylinder, profile: Profile) -> None:
    r = np.linspace(max(profile.edges[0], vessel.inner_radius), min(profile.edges[-1], vessel.radius), 2000)
    diameter, inner = 2 * frame.radius.mean(), vessel.inner_radius or -np.inf
    places = r, middles(profile.edges)
    depth, bin_depth = (np.minimum(vessel.radius - at, at - inner) / diameter for at in places)
    core = (bin_depth >= min(_WALL_ZONE, bin_depth.max() / 2)) & (profile.volume > 0)
    if core.any():
        bulk = float(np.average(profile.porosity[core], weights=profile.volume[core]))
        name = f"de Klerk (2003), about the core value of {bulk:.3f}"
        axes.plot(r, de_klerk(depth, bulk), color="C1", linewidth=1.2, label=name)


def _overlay_dixon(axes: Axes, frame: Frame, vessel: Cylinder, region: Region) -> None:
    """It is a mean over the whole width of a plain tube."""
    width = vessel.radius / frame.radius.mean()
    if width >= 2 and not vessel.inner_radius and region.area > 0.98 * vessel.area:
        name = f"Dixon (1988), mean at D/d = {width:.3g}: {dixon(width):.4f}"
        axes.axhline(dixon(width), color="C2", linestyle="--", linewidth=1.2, label=name)


def de_klerk(z: Floats, bulk_porosity: float) -> Floats:
    """Porosity of equal spheres in a cylinder, `z` diameters from the wall (de Klerk 2003)."""
    layers = 0.29 * np.exp(-0.6 * z) * np.cos(2.3 * np.pi * (z - 0.16)) + 0.15 * np.exp(-0.9 * z)
    return np.where(z <= 0.637, 2.14 * z**2 - 2.53 * z + 1, bulk_porosity + layers)


def dixon(width: float) -> float:
    """Mean porosity of equal spheres in a cylinder `width` diameters across, 2 or more (Dixon 1988)."""
    return 0.4 + 0.05 / width + 0.412 / width**2
