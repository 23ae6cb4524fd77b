"""The force and torque on each wall."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from distsim.analysis.arrays import Floats
from distsim.analysis.grains import gravity, is_grain, masses
from distsim.analysis.logs import read_log
from distsim.analysis.sources import Run
from distsim.analysis.vertical import vertical_of
from distsim.errors import InputError
from distsim.fields import joined
from distsim.files.triggers import reached
from distsim.scene.walls import Wall

COMPONENTS = ("fx", "fy", "fz", "tx", "ty", "tz")


@dataclass(frozen=True)
class Drive:
    """The torque and power that keep a wall turning against the bodies."""

    wall: str
    torque: float  # N·m, about the axis of its spin
    power: float  # W


@dataclass(frozen=True, eq=False)
class WallLoads:
    names: list[str]
    force: Floats  # (walls, 3), N, the mean over `times`
    torque: Floats  # (walls, 3), N·m about each wall's pivot
    times: tuple[float, float]  # s
    weight: float  # N, of the bodies that are not fixed, at the later time; NaN if their masses are unknown
    time: Floats  # s, of every row of walls.csv after the first
    history: Floats  # (rows, walls, 6): force and torque, each averaged since the row before
    drives: list[Drive]  # of the walls that turn throughout `times`
    parts_weight: float  # N, the share of `weight` that is machine parts
    down: Floats  # a unit vector


def wall_loads(run: Run, *, start: float | None = None, stop: float | None = None) -> WallLoads:
    """Averaged between two snapshots: by default the last two."""
    if run.folder is None:
        raise InputError("One frame has no record of wall loads. Give a run folder.")
    frames = run[-2:] if start is None and stop is None else run.between(start, stop)
    last, first_time = frames[-1], float(frames[:1].times[0])
    walls = last.scene.walls if last.scene else ()
    names = [wall.name for wall in walls]
    if not names:
        raise InputError("The scene has no walls, so there are no loads.")
    path = run.folder / "walls.csv"
    log = joined(list(read_log(path, dict.fromkeys(("time", *COMPONENTS), float))))
    rows = len(log["time"]) // len(names)
    table = np.column_stack(list(log.values()))[: rows * len(names)].reshape(rows, len(names), 7)
    time = table[:, 0, 0]
    if (table[..., 0] != time[:, None]).any():
        raise InputError(f"{path}: does not have a row for each wall at each time. Copy the file again.")
    weights = np.diff(np.clip(time, first_time, last.time))
    if not weights.sum() > 0:
        raise InputError(
            "Loads are averaged from one snapshot to a later one, and there is only one here. "
            "Run for longer, or widen --start and --stop."
        )
    mean = np.average(table[1:, :, 1:], axis=0, weights=weights)
    known = not {"mass", "material"} <= last.missing
    pull = np.linalg.norm(gravity(last))
    each = masses(last) * pull if known else np.full(len(last), np.nan)
    weight, parts = (float(each[~last.fixed & rows].sum()) for rows in (np.True_, ~is_grain(last)))
    down = gravity(last) / pull if pull else 0.0 - vertical_of(last).up
    times, force, torque = (first_time, last.time), mean[:, :3], mean[:, 3:]
    drives = _drives(walls, torque, times)
    return WallLoads(names, force, torque, times, weight, time[1:], table[1:, :, 1:], drives, parts, down)


def _drives(walls: Sequence[Wall], torques: Floats, times: tuple[float, float]) -> list[Drive]:
    drives = []
    for wall, torque in zip(walls, torques, strict=True):
        speed, power = np.linalg.norm(wall.angular_velocity), -torque @ wall.angular_velocity
        if speed and reached(times[0], wall.moving[0]) and reached(wall.moving[1], times[1]):
            drives.append(Drive(wall.name, float(power / speed), float(power)))
    return drives
