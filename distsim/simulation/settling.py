"""Whether a bed has come to rest, from values that are the same on every rank."""

from __future__ import annotations

import math
from collections.abc import Iterator

from distsim.engine.engine import Engine
from distsim.files.triggers import reached
from distsim.scene import Scene

_CALM_SPEED = 0.01  # × √(g d). A body let go in mid-air passes it within 0.01 √(d/g).
_CALM_TIME = 5.0  # × √(d/g)


class Settling:
    """Runs in every scene, so that `time.stop` may be set when a run is resumed."""

    def __init__(self, engine: Engine, calm_since: float | None = None) -> None:
        gravity, diameter = engine.model.gravity_scale, engine.model.scales.diameter
        self._speed = _CALM_SPEED * math.sqrt(gravity * diameter)
        self._duration = _CALM_TIME * math.sqrt(diameter / gravity)
        self._last_change = max(_changes(engine.model.scene), default=0.0)
        self.calm_since = calm_since

    def observe(self, engine: Engine) -> None:
        """Call after every step."""
        time = engine.clock.time
        if engine.memory.rms_speed >= self._speed or time < self._last_change or engine.feeding:
            self.calm_since = None
        elif self.calm_since is None:
            self.calm_since = time

    def settled(self, time: float) -> bool:
        return self.calm_since is not None and reached(time, self.calm_since + self._duration)


def _changes(scene: Scene) -> Iterator[float]:
    """When walls, outlets and forces come and go, and until when walls and motors move."""
    for part in (*scene.walls, *scene.outlets, *scene.forces):
        yield from filter(math.isfinite, part.active)
    for wall in scene.walls:
        if wall.moves or any(wall.belt):
            yield min(wall.moving[1], wall.active[1])
    for motor in (joint.motor for joint in scene.joints if joint.motor):
        time, target = motor.points[-1]
        yield math.inf if motor.repeat or (motor.mode == "speed" and target) else time
