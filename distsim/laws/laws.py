"""The contact laws that a scene's materials use, and the room that they take in a row (see rows.h)."""

from __future__ import annotations

import itertools
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from distsim.scene import Scene

_PROPERTIES = ("friction", "restitution", "rolling_friction", "spinning_friction", "cohesion", "compliance")


@dataclass(frozen=True)
class Laws:
    table: NDArray[Any]  # (materials, materials, properties), in the solver's mass unit
    restitution: bool
    rolling: bool
    cohesion: bool
    compliance: bool
    stribeck: bool
    manifolds: bool  # Whether rows are those of contacts/manifolds/rows.h.

    @staticmethod
    def of(scene: Scene, mass_unit: float) -> Laws:
        table = np.stack([scene.pair_table(name) for name in _PROPERTIES], axis=-1)
        _, restitution, rolling, spinning, cohesion, compliance = (
            bool(table[..., k].any()) for k in range(len(_PROPERTIES))
        )
        table *= (1, 1, 1, 1, 1 / mass_unit, mass_unit)
        stribeck = scene.has_static_friction
        return Laws(table, restitution, rolling or spinning, cohesion, compliance, stribeck, scene.is_rigid)

    @cached_property
    def most_friction(self) -> float:
        return float(self.table[..., 0].max())

    @property
    def geometry_fields(self) -> int:
        if self.manifolds:
            return (
                4 * (15 + 2 * self.restitution + self.cohesion + 3 * self.compliance) + 2 + 5 * self.rolling
            )
        return 5 + 3 * self.restitution + self.cohesion + 2 * self.compliance + 4 * self.rolling

    @cached_property
    def impulse_layout(self) -> dict[str, tuple[int, int]]:
        """Where each part of a row's history starts and stops."""
        points = 4 if self.manifolds else 1
        sizes = {"push": 3 * points, "twist": 3 * self.rolling, "impact": points * self.restitution}
        sizes["slip"] = self.stribeck
        stops = itertools.accumulate(sizes.values())
        return {name: (stop - size, stop) for (name, size), stop in zip(sizes.items(), stops, strict=True)}

    @property
    def impulse_fields(self) -> int:
        return self.impulse_layout["slip"][1]
