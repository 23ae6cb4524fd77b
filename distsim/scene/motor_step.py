"""The longest automatic step that a scene's motors allow."""

from __future__ import annotations

import itertools
import math

from distsim.scene import Scene
from distsim.scene.drives import Motor, TurningMotor

_MOST_TURN = 0.1  # rad a step


def longest_step(scene: Scene) -> float:
    """Sliding motors need no limit: the step already follows the fastest body."""
    motors = (joint.motor for joint in scene.joints if isinstance(joint.motor, TurningMotor))
    fastest = max(map(_top_speed, motors), default=0.0)
    return _MOST_TURN / fastest if fastest else math.inf


def _top_speed(motor: Motor) -> float:
    if motor.mode == "speed":
        return max(abs(speed) for _, speed in motor.points)
    if motor.mode != "position":
        return 0.0
    slopes = (abs(b[1] - a[1]) / (b[0] - a[0]) for a, b in itertools.pairwise(motor.points))
    return max(slopes, default=0.0) * (1.5 if motor.smooth else 1)
