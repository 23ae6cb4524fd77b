"""What stays the same through a run: scales, material tables and the kernels' switches."""

from __future__ import annotations

import math
import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial
from types import SimpleNamespace
from typing import Any

import numpy as np

from distsim.backend.device import Array, Device, Kernel
from distsim.backend.posted import Reading
from distsim.backend.tally import Tally
from distsim.bodies.scales import Scales
from distsim.fields import Field
from distsim.laws.laws import Laws
from distsim.ranks.stopwatch import Stopwatch
from distsim.ranks.world import World
from distsim.scene import Scene
from distsim.scene.settings import Solver


@dataclass(frozen=True)
class Model:
    scene: Scene
    scales: Scales
    device: Device
    world: World
    stopwatch: Stopwatch

    def __post_init__(self) -> None:
        """Walls with a `force` are moved in place, so that whatever asks finds them. The user's must stay."""
        sliding = {index: wall.travel for index, wall in enumerate(self.scene.walls) if wall.force}
        vars(self)["scene"] = self.scene.with_travels(sliding)

    @cached_property
    def real(self) -> type[np.floating[Any]]:
        """The solver's arithmetic."""
        return np.float64 if self.scene.solver.precision == "double" else np.float32

    @cached_property
    def gravity(self) -> float:
        """m/s², net of a fluid's lift and push."""
        return math.hypot(*self.scene.net_gravity)

    @cached_property
    def gravity_scale(self) -> float:
        """What steps and loads are measured against: Earth's gravity, where the scene has none."""
        return self.gravity or 9.81

    @cached_property
    def runs_ahead(self) -> bool:
        """Whether work is launched before the host knows that it is needed, to save a wait. It changes no
        result. Several ranks wait for each other far more often anyway."""
        return self.device.queues and self.world.size == 1 and not any(w.force for w in self.scene.walls)

    def with_solver(self, settings: Solver) -> Model:
        return replace(self, scene=self.scene.model_copy(update={"solver": settings}))

    @cached_property
    def gravity_record(self) -> Array:
        """The acceleration of every body while nothing else acts on any: see records.h."""
        return self.device.upload(np.array([[*self.scene.gravity, 0, 0, 0]], np.float64))

    @cached_property
    def gravity_times(self) -> Callable[[float], Array]:
        """Gives a record of four words. A run has few lengths of step."""
        gravity = np.array([[*self.scene.gravity, 0]])
        return cache(lambda scale: self.device.upload((gravity * scale).astype(self.real)))

    @cached_property
    def equal_radius(self) -> Array:
        """For each shape: the radius of the sphere of its volume, over its bounding radius."""
        volumes = self.scene.shape_table.volume.tolist()
        return self.device.upload(np.array([round(math.cbrt(volume / volumes[0]), 12) for volume in volumes]))

    @cached_property
    def body_fields(self) -> list[Field]:
        """Cached, as the scene works them out anew each time."""
        return self.scene.body_fields

    @cached_property
    def laws(self) -> Laws:
        return Laws(self.scene, self.scales.mass, self.scales.few_shapes)

    @cached_property
    def oriented(self) -> bool:
        """Whether bodies have an orientation and a shape."""
        return self.scene.is_rigid

    @cached_property
    def switches(self) -> dict[str, int]:
        """The macros that kernels are compiled under, so that a feature costs nothing where it is unused."""
        return self.laws.macros | {
            "DOUBLE_PRECISION": self.scene.solver.precision == "double",
            "RELAXED_FRICTION": self.scene.solver.friction == "relaxed",
            "WITH_FLUID": self.scene.has_fluid,
            "PERIODIC": bool(self.scene.domain.periodic),
            "WITH_PLANE": self.scene.domain.plane_switch,
        }

    @cached_property
    def kernels(self) -> Callable[[str], SimpleNamespace]:
        """Gives the kernels of a file."""
        return cache(partial(self.device.load, switches=self.switches))

    def reduce(self, kernel: Kernel, count: int, *arguments: Any, local: bool = False) -> list[float]:
        """Run a kernel whose last parameter is a tally, and read it over all ranks unless `local`."""
        tally = self.tally_for(kernel)
        kernel(count, *arguments, tally.cleared())
        return tally.read(None if local else self.world)

    def post(self, kernel: Kernel, count: int, *arguments: Any) -> Reading[list[float]]:
        """As `reduce`, but it does not wait. Every rank must take the reading, or none."""
        tally = self.tally_for(kernel)
        kernel(count, *arguments, tally.cleared())
        return tally.post(self.world)

    def tally_for(self, kernel: Kernel) -> Tally:
        return self._tallies(kernel.declaration.parameters[-1].declared)

    @cached_property
    def _tallies(self) -> Callable[[str], Tally]:
        """By C++ type, such as "Tally<3, 4>"."""
        return cache(lambda declared: Tally(self.device, *map(int, re.findall(r"\d+", declared))))
