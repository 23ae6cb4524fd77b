"""A user's edits of a run: each is checked whole, and then made in place if the run's scales still hold."""

import math
from dataclasses import replace

import numpy as np

from distsim.bodies.edits import Edit, Ids
from distsim.bodies.few_shapes import allows_few_shapes, has_few_shapes
from distsim.bodies.scales import Scales
from distsim.engine.engine import Engine
from distsim.engine.rebuilding import rebuilt, with_travels_of
from distsim.errors import InputError
from distsim.feed import clearance
from distsim.feed.flow.inlets_and_outlets import InletsAndOutlets
from distsim.feed.given import densities
from distsim.fields import BodyTable
from distsim.scene import Scene

_NEAR = 1.25  # Scales stay while the diameter and the heaviest mass are within this factor,
_NEAR_MASS = 4  # and the unit of mass within this.
_LARGE = 1.5  # A radius of so many diameters may be a wide body's.
_GEOMETRY = {"position", "radius", "orientation"}


def edited(engine: Engine, edit: Edit) -> Engine:
    """Collective: the same engine, or else one that takes its place. An InputError leaves all as it was."""
    if not edit.changes_contacts:
        engine.edit(edit)
        return engine
    model, bodies, scene = engine.model, engine.bodies, engine.model.scene
    _refuse_linked(engine, edit)
    rows, changed = engine.editor.preview(edit)
    counted = rows >= bodies.first_counted
    share = edit.add.take(slice(model.world.rank, None, model.world.size))
    placed = BodyTable.join([changed.take(counted), share]) if edit.values else share
    resized = bool(len(edit.add) or edit.values.keys() & {"radius", "mass", "material"})
    resized |= model.scales.few_shapes and "shape" in edit.values
    outgrown = resized and model.world.any(_may_leave_scales(engine, placed, rows))
    scales, fastest = model.scales, _fastest(engine, placed)
    if fastest > engine.memory.fastest and not engine.clock.can_follow(fastest):
        scales = replace(scales, speed=max(fastest, scales.speed))
    moved = bool(len(edit.add) or edit.values.keys() & _GEOMETRY)
    if outgrown or moved:
        others = _own_bodies(engine)
        if len(rows):
            others = others.take(np.delete(np.arange(len(others)), rows[counted] - bodies.first_counted))
        if outgrown:
            scales = _fitted(engine, scene, BodyTable.join([others, placed]), scales)
        if moved:
            depth = clearance.NEW if len(edit.add) else clearance.MOVED
            _clearance(engine, scene, depth, scales).check(placed, others)
    if scales != model.scales or (outgrown and engine.editor.crosses_width(edit)):
        return rebuilt(engine, scene, scales, edit, fastest)
    engine.edit(edit, fastest)
    return engine


def with_scene(engine: Engine, scene: Scene) -> Engine:
    """Collective: an engine that takes this one's place. An InputError leaves all as it was."""
    old, scales = engine.model.scene, engine.model.scales
    scene = with_travels_of(scene, old)
    engine.stage(InletsAndOutlets).check_counts(scene)
    if scene.walls != old.walls:
        check = _clearance(engine, scene, clearance.MOVED, scales)
        clearance.refuse_cutting_walls(check, old.walls, _own_bodies(engine))
    ratios = densities(scene)[: len(old.materials)] / densities(old)
    feeds = [[(each.feeds, each.diameter, each.material) for each in some.inlets] for some in (old, scene)]
    if (ratios != 1).any() or feeds[0] != feeds[1]:
        table = _own_bodies(engine)
        scales = _fitted(engine, scene, replace(table, mass=table.mass * ratios[table.material]), scales)
    speed = max([scales.speed, *(math.hypot(*inlet.velocity) for inlet in scene.inlets)])
    few_shapes = scales.few_shapes and allows_few_shapes(scene)
    return rebuilt(engine, scene, replace(scales, speed=speed, few_shapes=few_shapes))


def _own_bodies(engine: Engine) -> BodyTable:
    """Only to be read. Their speeds are left out, and so is the pending correction of their places."""
    bodies, download = engine.bodies, engine.model.device.download
    keys = {"id", "position", "radius", "mass", "material", "orientation", "shape"} & bodies.fields.keys()
    own = slice(bodies.first_counted, None)
    columns = {key: download(getattr(bodies, key)[own]) for key in keys}
    return BodyTable.of(columns | {"fixed": download(bodies.motion[own, 6] == 0)})


def _clearance(engine: Engine, scene: Scene, depth: float, scales: Scales) -> clearance.Clearance:
    return clearance.Clearance(scene, engine.model.world, engine.clock.time, depth, scales.diameter)


def _fastest(engine: Engine, table: BodyTable) -> float:
    velocity = table.velocity[~table.fixed]
    return math.sqrt(engine.model.world.largest((velocity * velocity).sum(axis=1), 0.0))


def _may_leave_scales(engine: Engine, placed: BodyTable, rows: Ids) -> bool:
    """Measuring them reads every body, so it is kept for these cases."""
    scene, scales = engine.model.scene, engine.model.scales
    inner = (
        placed.radius
        if placed.shape is None
        else placed.radius * scene.shape_table.inner_radius[placed.shape]
    )
    largest = min(
        _LARGE * scales.diameter,
        scales.wide_radius,
        *(period / 2 for period in scene.domain.period if period),
    )
    outside = (_NEAR * 2 * inner < scales.diameter) | (placed.radius > largest)
    outside |= (placed.mass > _NEAR * scales.heaviest) | (2 * _NEAR_MASS * placed.mass < scales.mass)
    reshaped = scales.few_shapes and np.any(placed.shape)
    return bool(outside.any() or reshaped or (rows < engine.bodies.wide).any())


def _fitted(engine: Engine, scene: Scene, table: BodyTable, scales: Scales) -> Scales:
    """Those of a run that starts with these bodies, unless the present ones are near them."""
    world = engine.model.world
    new = replace(Scales.measure(scene, table, world), speed=scales.speed)
    # A run that has manifolds keeps them, as their impulses would not fit the rows of spheres.
    few_shapes = scales.few_shapes and has_few_shapes(scene, table, new.wide_radius, world)
    new, scales = (replace(each, few_shapes=few_shapes) for each in (new, scales))
    if engine.clock.steps and engine.report.bodies:
        new = replace(new, first_diameter=scales.first_diameter or scales.diameter)
    if scene.mechanism_ids or 1 / _NEAR_MASS <= new.mass / scales.mass <= _NEAR_MASS:
        new = replace(new, mass=scales.mass)  # Joints keep their impulses in the unit that they began with.
    regrouped = ((table.radius > new.wide_radius) != (table.radius > scales.wide_radius)).any()
    near = 1 / _NEAR <= new.diameter / scales.diameter <= _NEAR and new.heaviest <= _NEAR * scales.heaviest
    fed_wide = any(inlet.feeds for inlet in scene.inlets) and new.wide_radius > scales.wide_radius
    return new if world.any(bool(regrouped)) or fed_wide or not near or new.mass != scales.mass else scales


def _refuse_linked(engine: Engine, edit: Edit) -> None:
    scene = engine.model.scene
    if not scene.mechanism_ids:
        return
    jointed = {name for joint in scene.joints for name in joint.bodies}
    for id in scene.mechanism_ids:  # They are wide, so every rank's edit lists them.
        name = scene.bodies[scene.body_ids.index(id)].name
        if id in edit.remove or (name in jointed and id in edit.ids and edit.values.keys() & _GEOMETRY):
            raise InputError(
                f'Body {id}, "{name}", is held by a joint or a force, so it cannot be removed, nor '
                "moved or resized against a joint. Drive it with `controls`."
            )
