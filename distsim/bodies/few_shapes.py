"""Which scenes with shapes keep the rows of spheres: see contacts/spheres/shapes.py."""

import math

import numpy as np

from distsim.fields import BodyTable
from distsim.ranks.world import World
from distsim.scene import Scene
from distsim.scene.methods import uses_tuned_sweeps

_MOST_WIDE = 4  # More could make a stack, which needs the stricter sweeps of manifolds.
_MOST_BORNE = 4  # The free ones' mass over the lightest's. A stack of more would count as a deep bed.
_MOST_PARTS = 32  # In all. Every two of them take rows, whether they touch or not.
FEWEST_SPHERES = 1000  # A smaller scene has nothing to gain.


def allows_few_shapes(scene: Scene) -> bool:
    """Whether it follows orientations, and uses nothing that needs manifolds."""
    solver, domain = scene.solver, scene.domain
    automatic = solver.method == "apgs" and solver.tolerance is None and solver.max_iterations is None
    needs_manifolds = (
        scene.is_soft or not (automatic and uses_tuned_sweeps(scene)),
        scene.joints or scene.forces or any(wall.force for wall in scene.walls),
        domain.periodic or domain.across is not None,
        scene.has_fluid or scene.has_heat or scene.has_wear,
        scene.sticky_pairs.any() or scene.pair_table("compliance").any(),  # A manifold's points share these.
        any(inlet.body for inlet in scene.inlets),
    )
    return scene.is_rigid and not any(needs_manifolds)


def lists_few_shapes(scene: Scene) -> bool:
    """A forecast of `has_few_shapes`, before any body is made."""
    filled = any(getattr(entry, "body", None) for entry in scene.particles)
    listed = sum(body.shape != "sphere" for body in scene.bodies)
    return allows_few_shapes(scene) and not filled and listed <= _MOST_WIDE


def has_few_shapes(scene: Scene, table: BodyTable, wide_radius: float, world: World) -> bool:
    """Collective: whether the scene allows it, and its shapes are few, wide, alike in mass and no rings."""
    if not allows_few_shapes(scene):
        return False
    shape = np.zeros(len(table), np.int32) if table.shape is None else table.shape
    shapes, is_wide = scene.shape_table, table.radius > wide_radius
    parts = shapes.part_range[shape[is_wide], 1].sum()
    wide, parts, small = world.total(np.array([is_wide.sum(), parts, np.count_nonzero(shape[~is_wide])]))
    masses = np.concatenate(world.gather(table.mass[is_wide & ~table.fixed]))
    few = wide <= _MOST_WIDE and parts <= _MOST_PARTS and not small and not shapes.part_bore.any()
    return bool(few and math.fsum(masses) <= _MOST_BORNE * masses.min(initial=math.inf))
