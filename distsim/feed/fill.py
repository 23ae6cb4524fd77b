"""The refusal of fills that cannot fit."""

from __future__ import annotations

import warnings
from collections.abc import Sequence

import numpy as np

from distsim.errors import InputError
from distsim.feed.batches import Batch, plan_batches
from distsim.feed.doubts import fill_doubts, misplaced
from distsim.feed.lattice import tightest_lattice
from distsim.feed.numbering import first_ids
from distsim.scene import BoxRegion, ParticleFill, Region, Scene
from distsim.scene.geometry.space import ROUND_OFF, Space
from distsim.scene.regions import MeshRegion

_MOST_COUNTED = 10**7  # Lattice nodes: about a second's work.


def check_fills(scene: Scene) -> list[Batch]:
    """Refuse fills that arithmetic shows to be impossible. Walls and other bodies may still be in the way."""
    batches = plan_batches(scene)
    for batch in batches:
        _check_width(scene, batch)
        _check_period(scene, batch)
        _check_count(scene, batch)
    for region in dict.fromkeys(batch.region for batch in batches):
        mixture = [batch for batch in batches if batch.region == region]
        if len(mixture) > 1 and sum(batch.solid_fraction for batch in mixture) > mixture[0].packings.densest:
            raise _overfull_mixture(scene, mixture)
    first_ids(scene, [entry.count if isinstance(entry, ParticleFill) else 0 for entry in scene.particles], {})
    for doubt in (*fill_doubts(scene, batches), *misplaced(scene)):
        warnings.warn(doubt, stacklevel=2)
    return batches


def no_room(scene: Scene, batches: Sequence[Batch], failed: Batch, fitting: int) -> InputError:
    """The error for a batch of which only `fitting` spheres found a place."""
    if failed.crystal:
        return _too_few_sites(scene, failed, f"{fitting:,}")
    mixture = [batch for batch in batches if batch.region == failed.region]
    if len(mixture) > 1 and sum(batch.solid_fraction for batch in mixture) > failed.packings.easy + 0.05:
        return _overfull_mixture(scene, mixture)
    return _refusal(
        scene,
        [failed],
        f"has no room for {failed.count:,} spheres of {_size(failed)}: about {fitting:,} "
        "would fit clear of the walls and the other bodies. Lower the count, or enlarge or move the region.",
    )


def _check_width(scene: Scene, batch: Batch) -> None:
    least = batch.radius * (1 - ROUND_OFF / 2)
    faced = ~(batch.space.wraps | [False, batch.space.flat, False])
    uncut = Space.of(batch.region, across=scene.domain.across)
    whole, clear = (space.half[faced].min(initial=np.inf) for space in (uncut, batch.space))
    if clear >= least:
        return
    if whole < least:
        problem, remedy = f"is only {2 * whole:g} m across", "Enlarge the region or reduce the diameter"
    else:
        problem = f"has only {2 * clear:g} m in front of the plane walls"
        remedy = "Move the region, or check that each wall's normal points towards the bodies"
    diameter = 2 * batch.radius
    raise _refusal(scene, [batch], f"{problem}, so 0 spheres of diameter {diameter:g} m would fit. {remedy}.")


def _check_period(scene: Scene, batch: Batch) -> None:
    laps = batch.space.laps()
    for name, (low, high) in scene.domain.periodic.items():
        if name in laps and (batch.crystal or batch.solid_fraction > batch.packings.proposals):
            problem = f"is {laps[name]:g} m long in {name}, and would meet itself across the period"
            raise _refusal(scene, [batch], f"{problem}, {high - low:g} m. Shorten it, or use a box.")
        if 2 * batch.radius > high - low:
            problem = f"has spheres of {_size(batch)}, wider than the period in {name}, {high - low:g} m"
            raise _refusal(scene, [batch], f"{problem}. Lengthen the period, or check its unit.")


def _check_count(scene: Scene, batch: Batch) -> None:
    space = batch.space
    if not space.volume:
        raise _refusal(scene, [batch], "encloses nothing in front of the plane walls. Move or change it.")
    if batch.crystal and batch.count > batch.crystal.nodes:
        nodes = batch.crystal.nodes
        sites = f"{batch.crystal.count():,}" if nodes < _MOST_COUNTED else f"at most {nodes:,}"
        raise _too_few_sites(scene, batch, sites)
    if batch.crystal or batch.solid_fraction <= batch.packings.random_close:
        return
    if space.interior or not batch.is_equal:
        raise _overfull_mixture(scene, [batch])
    capacity = tightest_lattice(space.walled(), batch.radius).count()
    if batch.count > capacity:
        raise _refusal(
            scene,
            [batch],
            f"is overfull: {batch.count:,} spheres of diameter {2 * batch.radius:g} m make a solid "
            f"fraction of {batch.solid_fraction:.3g}, and about {capacity:,} would fit. Lower the count or "
            "enlarge the region.",
        )


def _too_few_sites(scene: Scene, batch: Batch, sites: str) -> InputError:
    return _refusal(
        scene,
        [batch],
        f"has {sites} free lattice sites for {batch.count:,} spheres. Set `count` to no more than that, "
        "or enlarge the region.",
    )


def _overfull_mixture(scene: Scene, mixture: Sequence[Batch]) -> InputError:
    fraction, count = sum(batch.solid_fraction for batch in mixture), sum(batch.count for batch in mixture)
    easy = mixture[0].packings.easy
    return _refusal(
        scene,
        mixture,
        f"is overfull: these {count:,} spheres make a solid fraction of {fraction:.3g}. About "
        f"{int(count * easy / fraction):,} would fit in the same proportions, at a fraction of "
        f"{easy}. Lower the counts or enlarge the region.",
    )


def _refusal(scene: Scene, batches: Sequence[Batch], problem: str) -> InputError:
    entries = ", ".join(f"particles.{index}" for index in sorted({k for b in batches for k in b.entries}))
    if any(part.fill.shapes for batch in batches for part in batch.parts):
        problem += " Each `body` needs a whole sphere to start in. An inlet can load more, as they settle."
    return InputError(f"{scene.origin}: {entries}: the region ({_describe(batches[0].region)}) {problem}")


def _describe(region: Region) -> str:
    if isinstance(region, BoxRegion):
        return f"box from {_point(region.min)} to {_point(region.max)} m"
    if isinstance(region, MeshRegion):
        return f"inside of {region.file.name}"
    radius = f"{region.radius:g}" if isinstance(region.radius, float) else _point(region.radius)
    return f"{region.shape} of radius {radius} m and height {region.height:g} m from {_point(region.base)}"


def _size(batch: Batch) -> str:
    return f"diameter {'' if batch.is_equal else 'up to '}{2 * batch.radius:g} m"


def _point(point: Sequence[float]) -> str:
    return f"[{', '.join(f'{x:g}' for x in point)}]"
