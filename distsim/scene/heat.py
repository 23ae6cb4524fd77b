"""The [heat] table, and what a scene with heat must give."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from pydantic import Field

from distsim.errors import InputError
from distsim.fields import WARMTH
from distsim.scene.problems import KeyPath, KeyProblem
from distsim.scene.section import Section
from distsim.scene.values import Window

if TYPE_CHECKING:
    from distsim.scene.model import Scene


class Heat(Section):
    """How heat is stepped. Any material's `conductivity` turns it on."""

    frozen: Window | None = Field(
        default=None, description="When bodies hold still and only heat is stepped, [start, end] in s."
    )


def check_heat(scene: Scene) -> None:
    entries = (*scene.particles, *scene.bodies, *scene.inlets)
    only_walls = {wall.material for wall in scene.walls} - {entry.material for entry in entries}
    of_bodies = [name for name in scene.materials if name not in only_walls]
    if not scene.has_heat:
        for path in _thermal_keys(scene):
            where = f"[materials.{of_bodies[0]}]" if of_bodies else "the bodies' material"
            raise KeyProblem(path, f"needs heat. Add `conductivity` to {where}, or remove this key.")
        return
    heated = [wall.material for wall in scene.walls if wall.temperature is not None]
    for path, message in _missing(scene, of_bodies, heated):
        raise KeyProblem(path, message)
    if (fluid := scene.fluid) and fluid.flows:
        for key in ("conductivity", "heat_capacity", "temperature"):
            if getattr(fluid, key) is None:
                raise KeyProblem(("fluid", key), "missing. Add it: a flow past warm bodies carries heat.")
    if scene.heat.frozen:
        _check_frozen(scene, *scene.heat.frozen)


def require_warmable(scene: Scene, names: Iterable[str]) -> None:
    """For bodies that take a material which only walls had."""
    for path, message in _missing(scene, [*names], []) if scene.has_heat else ():
        raise InputError(f"{scene.origin}: {'.'.join(map(str, path))}: {message}")


def _missing(scene: Scene, of_bodies: list[str], of_walls: list[str]) -> Iterator[tuple[KeyPath, str]]:
    radiates = any(scene.materials[name].emissivity is not None for name in (*of_bodies, *of_walls))
    for name in (*of_bodies, *of_walls):
        needed = {"conductivity": "heat", "heat_capacity": "heat"} if name in of_bodies else {}
        needed |= {"youngs_modulus": "the areas of contact"} | (
            {"emissivity": "radiation"} if radiates else {}
        )
        for key, purpose in needed.items():
            if getattr(scene.materials[name], key) is None:
                yield ("materials", name, key), f"missing. Add it: it is needed for {purpose}."


def _thermal_keys(scene: Scene) -> Iterator[KeyPath]:
    if scene.heat.frozen:
        yield "heat", "frozen"
    for section in ("particles", "bodies", "inlets", "walls"):
        for index, entry in enumerate(getattr(scene, section)):
            yield from ((section, index, k) for k in WARMTH if getattr(entry, k, None) is not None)


def _check_frozen(scene: Scene, start: float, end: float) -> None:
    """Nothing may happen to the bodies meanwhile, or they would thaw in another place than their walls."""
    for index, wall in enumerate(scene.walls):
        if any(leg.start < end and start < leg.end for leg in wall.legs):
            raise KeyProblem(("walls", index, "moving"), f"overlaps heat.frozen. End it by {start:g} s.")
        if any(start < time < end for time in wall.active):
            raise KeyProblem(("walls", index, "active"), "changes within heat.frozen. Move one of the two.")
    for index, joint in enumerate(scene.joints):
        if (
            (motor := joint.motor)
            and (motor.repeat or start < motor.points[-1][0])
            and motor.points[0][0] < end
        ):
            raise KeyProblem(
                ("joints", index, "motor"), f"changes within heat.frozen. End it by {start:g} s."
            )
    for section in ("inlets", "outlets") if math.isfinite(end) else ():
        for index, opening in enumerate(getattr(scene, section)):
            if opening.given_rate and opening.active[0] < end and start < opening.active[1]:
                raise KeyProblem((section, index, "active"), f"overlaps heat.frozen. End it by {start:g} s.")
