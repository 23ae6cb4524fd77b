"""What stays the same through a run: scales, material tables and the kernels' switches."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property
from types import SimpleNamespace
from typing import Any

import numpy as np

from distsim.backend.device import Device
from distsim.bodies.scales import Scales
from distsim.laws.laws import Laws
from distsim.ranks.stopwatch import Stopwatch
from distsim.ranks.world import World
from distsim.scene import Scene

# Files whose kernels have counterparts, with the same parameters, for rows of several points.
_FOR_MANIFOLDS = {
    "contacts/rows.cpp": "contacts/manifolds/rows.cpp",
    "contacts/forces.cpp": "contacts/manifolds/forces.cpp",
    "contacts/stribeck.cpp": "contacts/manifolds/stribeck.cpp",
    "collision/wall_loads.cpp": "contacts/manifolds/wall_loads.cpp",
}


@dataclass(frozen=True)
class Model:
    scene: Scene
    scales: Scales
    device: Device
    world: World
    stopwatch: Stopwatch

    @property
    def real(self) -> type[np.floating[Any]]:
        """The solver's arithmetic."""
        return np.float64 if self.scene.solver.precision == "double" else np.float32

    @property
    def gravity(self) -> float:
        return math.hypot(*self.scene.gravity)

    @property
    def gravity_scale(self) -> float:
        """What steps and loads are measured against: Earth's gravity, where the scene has none."""
        return self.gravity or 9.81

    @cached_property
    def laws(self) -> Laws:
        return Laws.of(self.scene, self.scales.mass)

    @cached_property
    def switches(self) -> dict[str, int]:
        """The macros that kernels are compiled under, so that a feature costs nothing where it is unused."""
        solver, laws = self.scene.solver, self.laws
        return {
            "DOUBLE_PRECISION": solver.precision == "double",
            "RELAXED_FRICTION": solver.friction == "relaxed",
            "PERIODIC": bool(self.scene.domain.periodic),
            "WITH_RESTITUTION": laws.restitution,
            "WITH_ROLLING": laws.rolling,
            "WITH_COHESION": laws.cohesion,
            "WITH_COMPLIANCE": laws.compliance,
            "WITH_STRIBECK": laws.stribeck,
            "WITH_PLANE": self.scene.domain.plane_switch,
        }

    def kernels(self, file: str) -> SimpleNamespace:
        if self.laws.manifolds:
            file = _FOR_MANIFOLDS.get(file, file)
        return self.device.load(file, self.switches)
