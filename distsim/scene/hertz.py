"""The scenes that Hertz–Mindlin contact cannot take."""

from __future__ import annotations

from typing import TYPE_CHECKING

from distsim.scene.materials import Material, Pair
from distsim.scene.problems import KeyPath, KeyProblem
from distsim.scene.settings import Solver
from distsim.scene.shapes import Shape, SphereShape
from distsim.shapes.parts import Kind

if TYPE_CHECKING:
    from distsim.scene.model import Scene

_OR_HARD = 'or set solver.contact = "hard".'
_HARMLESS = "contact", "precision", "max_iterations", "tolerance"  # The last two have nothing to limit.


def check_hertz(scene: Scene) -> None:
    for name, material in scene.materials.items():
        if material.youngs_modulus is None:
            message = (
                'missing, and solver.contact = "hertz" needs it of every material. Add one, such as "10 GPa".'
            )
            raise KeyProblem(("materials", name, "youngs_modulus"), message)
    entries: dict[KeyPath, Material | Pair] = {("pairs", k): pair for k, pair in enumerate(scene.pairs)}
    entries |= {("materials", name): material for name, material in scene.materials.items()}
    for path, entry in entries.items():
        if entry.compliance:
            message = (
                f'"hertz" contacts take their stiffness from `youngs_modulus`. Remove this key, {_OR_HARD}'
            )
            raise KeyProblem((*path, "compliance"), message)
    for key, field in Solver.model_fields.items():
        if key not in _HARMLESS and getattr(scene.solver, key) != field.default:
            raise KeyProblem(
                ("solver", key), f'is for hard contacts, not "hertz". Remove this key, {_OR_HARD}'
            )
    if scene.time.integrator != "euler":
        raise KeyProblem(
            ("time", "integrator"), f'"hertz" has its own integrator. Remove this key, {_OR_HARD}'
        )
    if scene.joints:
        raise KeyProblem(("joints", 0), f'"hertz" contact cannot take joints. Remove them, {_OR_HARD}')
    for index, body in enumerate(scene.bodies):
        _check_shape(body, ("bodies", index, "shape"))
    for section in ("particles", "inlets"):
        for index, group in enumerate(getattr(scene, section)):
            for shape in group.shapes:
                _check_shape(shape, (section, index))


def _check_shape(shape: Shape, path: KeyPath) -> None:
    if not isinstance(shape, SphereShape) and any(part.kind != Kind.SPHERE for part in shape.solid.parts):
        message = f'"hertz" contact takes only spheres, and compounds of spheres. Use those, {_OR_HARD}'
        raise KeyProblem(path, message)
