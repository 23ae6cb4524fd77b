"""What walls and regions of the same shape both ask of their keys."""

from typing import Annotated, Any

from pydantic import AfterValidator

from distsim.scene.problems import KeyProblem
from distsim.scene.values import SizeOrZero, list_of


def _not_a_line(radii: tuple[float, float]) -> tuple[float, float]:
    if not any(radii):
        raise ValueError("is zero at both ends. Give one end a radius.")
    return radii


ConeRadii = Annotated[
    tuple[SizeOrZero, SizeOrZero],
    list_of("two radii, [at the base, at the top]", 2),
    AfterValidator(_not_a_line),
]


def check_corners(box: Any) -> Any:
    for axis, low, high in zip("xyz", box.min, box.max, strict=True):
        if high <= low:
            raise KeyProblem(("max",), f"must be above min in {axis}, but {high:g} is not above {low:g}.")
    return box


def check_hole(ring: Any) -> Any:
    if ring.inner_radius >= ring.radius:
        message = f"must be below the radius, {ring.radius:g} m, not {ring.inner_radius:g} m."
        raise KeyProblem(("inner_radius",), message)
    return ring
