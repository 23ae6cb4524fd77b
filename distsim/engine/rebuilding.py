"""An engine for a changed scene or new scales, made from the saved state of the one before."""

import math
from dataclasses import asdict, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from distsim.bodies.clock import Clock
from distsim.bodies.edits import Edit
from distsim.bodies.model import Model
from distsim.bodies.scales import Scales
from distsim.bodies.state import Bodies, mobilities
from distsim.engine.engine import Engine
from distsim.feed.flow.inlets_and_outlets import InletsAndOutlets
from distsim.feed.given import densities
from distsim.fields import Columns, joined
from distsim.files.facet_sums import SUMS
from distsim.scene import Scene
from distsim.shapes.rotations import scramble
from distsim.soft.pace import start_soft_clock
from distsim.stages.stage import SavedState
from distsim.stages.wall_loads import FINE_BITS

_IN_CONTACTS = {
    "gravity": True,
    "solver": True,
    "materials": True,
    "pairs": True,
    "walls": True,
    "fluid": True,
    "heat": True,
    "time": {"step"},
}
_STIFFNESSES = "contact_modulus", "shear_modulus"
_ALIGNED = 0.99  # A cosine.


def rebuilt(
    old: Engine, scene: Scene, scales: Scales, edit: Edit | None = None, fastest: float = 0.0
) -> Engine:
    """Collective. The two share the device's buffers, so `old` is of no use once this has returned.

    Without an `edit`, a scene that a stage refuses leaves `old` as it was. Unless the contacts are affected,
    the run goes on with the bits that it would have had."""
    before, saved = old.model, old.save()
    slots = old.contacts.graph.slots  # Saving may rebuild them.
    contact_keys = [each.model_dump(include=_IN_CONTACTS) for each in (before.scene, scene)]  # type: ignore[arg-type]
    anew = edit is not None or scales != before.scales or contact_keys[0] != contact_keys[1]
    own = slice(old.bodies.first_counted, old.bodies.count)
    if edit is not None:
        old.motion.apply_shifts(slots)
        old.editor.apply(edit)
        saved.tables["bodies"] = old.bodies.download(slice(old.bodies.first_counted, None))
    elif anew:
        saved.tables["bodies"] |= old.motion.corrected(slots, own)
    if anew:
        scene = _with_slides(scene, old.slides.placed_scene(), saved.values)
    model = replace(before, scene=scene, scales=scales)
    _convert_bodies(saved, before, model)
    bodies = Bodies(model, saved.tables.pop("bodies"))
    if anew:
        saved.tables["impulses"] = _converted_history(saved.tables["impulses"], before, model)
        _convert_loads(saved, before.scales.mass, scales.mass)
        engine = Engine(model, bodies, _clock_for(model, old.clock, bodies))
        engine.go_on_anew(saved, fastest)
    else:
        engine = Engine(model, bodies, Clock(**asdict(old.clock)))
        engine.go_on(saved)
    engine.stage(InletsAndOutlets).take_over(old.stage(InletsAndOutlets))
    return engine


def _convert_bodies(saved: SavedState, old: Model, new: Model) -> None:
    """Masses follow densities, types go by name, and a new field has its starting value."""
    ratios = densities(new.scene)[: len(old.scene.materials)] / densities(old.scene)
    types = np.array([new.scene.type_names.index(name) for name in old.scene.type_names], np.int32)
    for name, columns in saved.tables.items():
        if name == "bodies" or name.startswith("queue"):
            columns["mass"] = columns["mass"] * ratios[columns["material"]]
            known = columns["type"] < len(types)  # The others have labels that the scene is about to get.
            columns["type"] = np.where(known, types.take(columns["type"], mode="clip"), columns["type"])
    columns = saved.tables["bodies"]
    for field in new.body_fields:
        if field not in old.body_fields and field.key not in columns:
            columns[field.key] = field.defaults(len(columns["id"]))
    if (ratios != 1).any() or new.scales.mass != old.scales.mass:
        columns["motion"][:, 6:] *= (new.scales.mass / old.scales.mass / ratios[columns["material"]])[:, None]
    if old.scene.has_fluid and not new.scene.has_fluid:  # Its drag had made the bodies heavier.
        loose = columns["motion"][:, 6] > 0
        columns["motion"][loose, 6:] = mobilities(columns["mass"][loose], new)


def _converted_history(history: Columns, old: Model, new: Model) -> Columns:
    """In the layout of the new laws, and the new unit of mass."""
    impulse = np.zeros((len(history["key"]), new.laws.impulse_fields), new.real)
    for name, span in new.laws.impulse_layout.items():
        if name in old.laws.impulse_layout:
            words = history["impulse"][:, slice(*old.laws.impulse_layout[name])]
            impulse[:, span[0] : span[0] + words.shape[1]] = words
    impulse[:, : new.laws.force_fields] *= old.scales.mass / new.scales.mass
    known = len(old.scene.materials)
    for key in _STIFFNESSES if new.scene.is_soft else ():
        if (new.scene.pair_table(key)[:known, :known] != old.scene.pair_table(key)).any():
            # As new contacts, they keep their forces. With the old overlaps, a stiffer bed would burst.
            impulse[:, slice(*new.laws.impulse_layout["known"])] = 0
    converted = {"key": history["key"], "impulse": impulse}
    if old.scales.few_shapes and not new.scales.few_shapes:  # Manifolds add parts to the keys of spheres too.
        return joined([converted, converted | {"key": scramble(history["key"])}])
    return converted


def with_travels_of(scene: Scene, other: Scene) -> Scene:
    """A user's scene has its walls where they began."""
    return scene.with_travels({k: wall.travel for k, wall in enumerate(other.walls) if any(wall.travel)})


def _with_slides(scene: Scene, placed: Scene, values: dict[str, Any]) -> Scene:
    """The walls that slide take their pending correction, as the bodies do, and are searched for anew."""
    values.pop("wall_travels", None)
    for index, state in list(values.get("slides", {}).items()):
        state["searched_within"] = 0.0
        old, new = (each.walls[int(index)].force for each in (placed, scene))
        if not (old and new and np.dot(old, new) > _ALIGNED * math.hypot(*old) * math.hypot(*new)):
            del values["slides"][index]  # Its speeds were along another line.
    return with_travels_of(scene, placed)


def _convert_loads(saved: SavedState, old: float, new: float) -> None:
    """The impulses that walls and facets have summed, from one unit of mass to another."""
    if old == new:
        return
    saved.values["wall_loads"] = _scaled(np.reshape(saved.values["wall_loads"], (-1, 2)), old / new).tolist()
    if facets := saved.values.get("facet_loads"):
        facets["basis"] = [facets["basis"][0], new, *facets["basis"][2:]]
        impulses = np.repeat([each.unit == "N s" for each in SUMS], [math.prod(each.shape) for each in SUMS])
        sums = saved.tables["facet_loads"]["sums"]
        sums[:, impulses] = _scaled(sums[:, impulses], old / new)


def _scaled(words: NDArray[np.int64], ratio: float) -> NDArray[np.int64]:
    """Pairs of a coarse and a fine word, by way of Python's unbounded integers."""
    times, over = ratio.as_integer_ratio()
    totals = ((words[..., 0].astype(object) << FINE_BITS) + words[..., 1].astype(object)) * times // over
    return np.stack([totals >> FINE_BITS, totals % (1 << FINE_BITS)], axis=-1).astype(np.int64)


def _clock_for(model: Model, old: Clock, bodies: Bodies) -> Clock:
    """With the period that a run of this scene would start with."""
    count = int(model.world.total(np.array([bodies.count - bodies.first_counted]))[0])
    new = start_soft_clock(model, count) if model.scene.is_soft else Clock.start(model)
    if (new.period, new.travel) == (old.period, old.travel):
        return replace(old, automatic_period=new.automatic_period)
    return replace(new, steps=old.steps, origin=old.time)
