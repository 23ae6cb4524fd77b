"""Tells a squeeze from an impact, by what takes up the push of a wall or a motor.

In an impact, however violent, the bodies' inertia takes it. In a squeeze other supports push back, and the
work goes into overlap. Supports are walls, fixed bodies and the bodies of mechanisms.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from distsim.crush.pressed import Floats, Pressed
from distsim.ranks.world import World
from distsim.scene.geometry.vectors import dot

_RESISTED = 0.5  # Of the driver's work.
_LEAST_SUNK = 0.1  # Of the same. Friction may take the rest.
_MOST_SUNK = 3.0  # With more, the overlap comes from the bodies' own momentum.
_BITS = 30


@dataclass(frozen=True)
class Squeeze:
    driver: int  # An id, as in `Pressed`.
    against: int | None  # The same, or None for fixed bodies.
    work: float  # Of the driver, in the units of `Pressed`.
    point: tuple[float, ...]  # m, where it works hardest


def find_squeeze(
    pressed: Pressed, supports: Sequence[int], world: World, sure: bool = False
) -> Squeeze | None:
    """Collective. `supports` has the ids of all walls, and of the bodies that motors may drive, in order.

    If `sure`, it only finds who takes part.
    """
    named = np.isin(pressed.ids, supports)
    rows, sides = np.nonzero(named | pressed.immovable)
    owner = np.where(named, np.searchsorted(supports, pressed.ids), len(supports))[rows, sides]
    push = pressed.push[rows] * np.where(sides, -1.0, 1.0)[:, None]  # From the support.
    point, velocity, spin = pressed.point[rows], pressed.velocity[rows, sides], pressed.spin[rows, sides]
    work = np.abs(dot(push, velocity)) if sure else dot(push, velocity)
    works = _sums(work, owner, len(supports) + 1, world)
    driver = int(works.argmax())
    if works[driver] <= 0:
        return None
    own = np.column_stack([work, point, velocity, spin])[owner == driver]
    best = own[own[:, 0] == own[:, 0].max(initial=-np.inf)].tolist()
    at, moving, turning = np.reshape(max(row for some in world.gather(best) for row in some)[1:], (3, 3))
    # Seen from the driver, it is the others that move and do the work. Walls that move as one do none.
    relative = velocity - moving - np.cross(turning, point - at)
    answers = _sums(dot(push, relative), owner, len(supports) + 1, world)
    sunk = _sums(pressed.sunk, np.zeros(len(pressed.sunk), np.intp), 1, world)[0]
    resisted = min(works.sum(), answers.sum()) >= _RESISTED * works[driver]
    if not sure and not (resisted and _LEAST_SUNK <= sunk / works[driver] <= _MOST_SUNK):
        return None
    against = int(np.abs(answers).argmax())
    other = supports[against] if against < len(supports) else None
    return Squeeze(supports[driver], other, float(works[driver]), tuple(at.tolist()))


def _sums(values: Floats, groups: NDArray[np.intp], count: int, world: World) -> Floats:
    """Over all ranks, in integers, so that no order changes them."""
    unit = float(world.maximum(np.array([np.abs(values).max(initial=0.0)]))[0]) / 2**_BITS or 1.0
    sums = np.zeros(count, np.int64)
    np.add.at(sums, groups, np.rint(values / unit).astype(np.int64))
    return world.total(sums) * unit
