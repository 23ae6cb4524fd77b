"""The `repeat` key, which makes one [[bodies]] entry a grid of bodies."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Annotated, Self

from pydantic import Field, model_validator

from distsim.scene.problems import KeyProblem
from distsim.scene.section import Section
from distsim.scene.values import Point, list_of, whole

if TYPE_CHECKING:
    from distsim.scene.bodies import Body

_MOST_COPIES = 20_000  # Each is written out in the scene that every snapshot carries.
_Count = Annotated[int, whole(1, _MOST_COPIES)]
_Counts = Annotated[tuple[_Count, _Count, _Count], list_of("three counts, [x, y, z]", 3)]


class Repeat(Section):
    """A grid of equal bodies."""

    count: _Counts = Field(description="The number of bodies along x, y and z.")
    spacing: Point = Field(description="From each body to the next along x, y and z, m.")

    @model_validator(mode="after")
    def _check(self) -> Self:
        if (total := math.prod(self.count)) > _MOST_COPIES:
            message = f"makes {total:,} bodies, over the limit of {_MOST_COPIES:,}. Use [[particles]]."
            raise KeyProblem(("count",), message)
        for axis, count, spacing in zip("xyz", self.count, self.spacing, strict=True):
            if count > 1 and not spacing:
                raise KeyProblem(("spacing",), f"is zero in {axis}, so bodies would coincide. Give a length.")
        return self


def expand_repeats(bodies: Sequence[Body]) -> Iterator[Body]:
    """Copies are called NAME-0, NAME-1..., and run along x first, then y, then z."""
    taken = {body.name for body in bodies}
    for index, body in enumerate(bodies):
        if body.repeat is None:
            yield body
            continue
        sites = itertools.product(*map(range, reversed(body.repeat.count)))
        for number, site in enumerate(sites):
            if (name := f"{body.name}-{number}") in taken:
                raise KeyProblem(("bodies", index, "name"), f'a copy would be a second "{name}". Rename one.')
            steps = zip(body.position, reversed(site), body.repeat.spacing, strict=True)
            position = tuple(start + count * spacing for start, count, spacing in steps)
            yield body.model_copy(update={"name": name, "position": position, "repeat": None})
