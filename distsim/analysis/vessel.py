"""Which of a scene's walls hold the bed at one instant, and on which side of each it lies."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from distsim.analysis.bounds import ALIGNED, HalfSpace, Tube
from distsim.analysis.convex import Convex
from distsim.analysis.cuts import Floats
from distsim.analysis.frame import Frame
from distsim.analysis.shells import Shell, shells_of

_SAMPLE = 20_000  # bodies that vote on a wall's side
_MAJORITY = 0.9  # with fewer on one side, a wall divides the bed rather than holds it
_JOINED = 1e-3  # gap between two rims, relative to their radius


@dataclass(frozen=True, eq=False)
class Vessel:
    """The space on the bed's side of every wall. With no walls, all of space."""

    planes: tuple[HalfSpace, ...] = ()
    tubes: tuple[Tube, ...] = ()
    shells: tuple[Shell, ...] = ()
    unknown: tuple[tuple[Any, Floats], ...] = ()  # walls, with the triangles whose far side is not known
    solids: tuple[Convex, ...] = ()  # of machine parts, for the volume that they take from it

    @property
    def bounds(self) -> tuple[HalfSpace | Tube, ...]:
        return (*self.planes, *self.tubes)

    @property
    def is_everywhere(self) -> bool:
        return not (self.bounds or self.shells or self.solids)

    @property
    def upright_tubes(self) -> list[Tube]:
        return [tube for tube in self.tubes if tube.upright]

    def holds(self, position: Floats) -> NDArray[np.bool_]:
        inside = np.ones(len(position), np.bool_)
        for bound in self.bounds:
            inside &= bound.clearance(position) >= 0
        for shell in self.shells:
            inside &= shell.holds(position)
        return inside


_VESSELS: WeakKeyDictionary[Frame, Vessel] = WeakKeyDictionary()


def vessel_of(frame: Frame) -> Vessel:
    if frame not in _VESSELS:
        _VESSELS[frame] = _vessel(frame)
    return _VESSELS[frame]


def _vessel(frame: Frame) -> Vessel:
    if frame.scene is None:
        return Vessel()
    walls: list[Any] = [wall for wall in frame.scene.walls if _holds_every_body(wall, frame)]
    voters = frame.position[:: len(frame) // _SAMPLE + 1]
    round_walls = {k: _tube(w, frame.time) for k, w in enumerate(walls) if w.shape in ("cylinder", "cone")}
    leaning = [k for k, tube in round_walls.items() if tube.slope and not tube.upright]
    tubes = _sided([tube for k, tube in round_walls.items() if k not in leaning], voters)
    planes = [plane for wall in walls for plane in _planes(wall, frame.time, tubes, voters)]
    shells, unknown = [], [(walls[k], placed(walls[k], frame.time, walls[k].triangles())) for k in leaning]
    for wall in (wall for wall in walls if wall.shape == "mesh" and len(frame)):
        for piece in shells_of(wall.name, placed(wall, frame.time, wall.triangles()), frame.radius.min()):
            if shell := piece.sided(voters, _MAJORITY):
                shells.append(shell)
            unknown.append((wall, shell.unclosed if shell else piece.triangles))
    return Vessel(tuple(planes), tuple(tubes), tuple(shells), tuple(unknown))


def placed(wall: Any, time: float, point: Any) -> Floats:
    """Where points of a wall at rest have got to."""
    if not wall.moves:
        return np.array(point, float)
    rotation, pivot = wall.pose(time)
    return np.array((np.subtract(point, wall.pivot)) @ np.transpose(rotation) + pivot, float)


def _turned(wall: Any, time: float, direction: Any) -> Floats:
    return placed(wall, time, direction) - placed(wall, time, np.zeros(3))


def _holds_every_body(wall: Any, frame: Frame) -> bool:
    acts_on_all = wall.acts_on is None or np.isin(frame.material, wall.acts_on).all()
    return bool(wall.is_active(frame.time) and acts_on_all)


def _tube(wall: Any, time: float) -> Tube:
    low, high = np.broadcast_to(wall.radius, 2).tolist()
    base, axis = placed(wall, time, wall.base), _turned(wall, time, wall.axis)
    if axis[2] < -ALIGNED:
        return Tube(base + wall.height * axis, -axis, (high, low), wall.height)
    return Tube(base, axis, (low, high), wall.height)


def _sided(tubes: list[Tube], voters: Floats) -> list[Tube]:
    """The tubes that have the bed on one side. An empty one takes the side of a tube that it continues."""
    sided, empty = [], []
    for tube in tubes:
        inside = tube.clearance(voters[tube.beside(voters)]) >= 0
        if not len(inside):
            empty.append(tube)
        elif not 1 - _MAJORITY <= inside.mean() <= _MAJORITY:
            sided.append(replace(tube, is_hole=bool(inside.mean() < 0.5)))
    for known in sided:  # The list grows as the side passes from rim to rim.
        for tube in [tube for tube in empty if _joined(tube, known)]:
            empty.remove(tube)
            sided.append(replace(tube, is_hole=known.is_hole))
    return sided


def _joined(first: Tube, second: Tube) -> bool:
    rims = [
        np.array([[*tube.base, tube.radii[0]], [*(tube.base + tube.height * tube.axis), tube.radii[1]]])
        for tube in (first, second)
    ]
    gaps = np.linalg.norm(rims[0][:, None] - rims[1], axis=2)
    return bool(gaps.min() < _JOINED * max(first.radii))


def _planes(wall: Any, time: float, tubes: list[Tube], voters: Floats) -> Iterator[HalfSpace]:
    if wall.shape == "plane":
        yield HalfSpace(placed(wall, time, wall.point), _turned(wall, time, wall.normal))
    elif wall.shape == "disk":
        centre, axis = placed(wall, time, wall.centre), _turned(wall, time, wall.axis)
        for side in (HalfSpace(centre, axis), HalfSpace(centre, -axis)):
            if _closes(side, wall.radius, tubes, voters):
                yield side
    elif wall.shape == "box":
        faces = [
            HalfSpace(placed(wall, time, corner), _turned(wall, time, sign * np.eye(3)[axis]))
            for axis, letter in enumerate("xyz")
            for corner, sign, name in ((wall.min, 1, f"-{letter}"), (wall.max, -1, f"+{letter}"))
            if name not in wall.open
        ]
        if len(voters) and Vessel(tuple(faces)).holds(voters).mean() > _MAJORITY:
            yield from faces


def _closes(side: HalfSpace, radius: float, tubes: list[Tube], voters: Floats) -> bool:
    """Whether a disk spans a tube, with the bed on this side of it and no chute going on beyond."""
    if not len(voters) or (side.clearance(voters) >= 0).mean() < _MAJORITY:
        return False
    spans = False
    for tube in tubes:
        if tube.is_hole or abs(tube.axis @ side.normal) < ALIGNED:
            continue
        slack = _JOINED * max(tube.radii)
        ends = side.clearance(np.array([tube.base, tube.base + tube.height * tube.axis]))
        if ends.max() < slack:
            return False
        at_disk = tube.radii[0] + tube.slope * (side.point - tube.base) @ tube.axis
        spans |= bool(ends.min() < slack and at_disk < radius + slack)
    return spans
