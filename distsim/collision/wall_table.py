"""A scene's walls as the table that walls.h reads: their shapes, and their motion at any time."""

import math
from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from distsim.bodies.motion import Envelopes
from distsim.collision.meshes import WallMesh
from distsim.collision.slides import Slide
from distsim.scene import Scene
from distsim.scene.geometry.periodic_walls import Continued, continued
from distsim.scene.values import ALWAYS, ZERO
from distsim.scene.wall_motion import Leg, added, leg_at, pivot_at
from distsim.scene.walls import Wall

_HALF_SPACE, _REVOLVED, _MESH = range(3)
_WORDS = 46
_KIND, _MATERIAL, _FIRST_SURFACE, _ACTIVE, _TURNED, _DRIFT = 0, 1, 2, 16, 17, 39
_ORIGIN, _AXIS, _PROFILE, _TREE = slice(3, 6), slice(6, 9), slice(9, 13), slice(13, 16)
_PIVOT, _ROTATION, _VELOCITY, _SPIN = slice(18, 21), slice(21, 30), slice(30, 33), slice(33, 36)
_BELT, _SWING, _CONTINUED = slice(36, 39), slice(40, 43), slice(43, 46)
_SHARED_PROXIES, _PATCH_PROXIES = 4, 3  # As in wall_search.h.

_PLANE_EXTENT = 50  # diameters from the pivot: it only sets how often a tilting plane is searched for
_ROUND_OFF = 1e-9


class WallTable:
    def __init__(self, scene: Scene, diameter: float, slides: Mapping[int, Slide]) -> None:
        self.rows = np.zeros((len(scene.walls), _WORDS))
        self.meshes: list[WallMesh] = []
        self.timed: list[TimedWall] = []  # Those whose rows change.
        surfaces = 0
        for index, (row, wall) in enumerate(zip(self.rows, scene.walls, strict=True)):
            row[_MATERIAL], row[_FIRST_SURFACE] = scene.material_names.index(wall.material), surfaces
            extent = self._write_shape(row, wall, continued(wall, scene.domain)) or _PLANE_EXTENT * diameter
            if row[_KIND] == _MESH:
                surfaces += _SHARED_PROXIES + _PATCH_PROXIES * (int(self.meshes[-1].patches.max()) + 1)
            else:
                surfaces += 2  # The near side and the far side.
            row[_ACTIVE], row[_PIVOT] = 1, wall.position(0.0)
            row[_SPIN], row[_BELT] = wall.angular_velocity, wall.belt
            if (timed := TimedWall(wall, row, extent, slides.get(index))).changes:
                self.timed.append(timed)
        self.first_surfaces = self.rows[:, _FIRST_SURFACE].astype(np.int64)

    def _write_shape(self, row: NDArray[np.float64], wall: Wall, longer: Continued | None) -> float:
        """Returns how far the wall extends from its pivot; 0 if it has no end."""
        pivot = np.array(wall.pivot)
        if wall.shape == "plane":
            row[_KIND], row[_ORIGIN], row[_AXIS] = _HALF_SPACE, wall.point - pivot, wall.normal
            return 0.0
        if wall.shape == "box" or wall.shape == "mesh":
            corners = (longer.triangles if longer else wall.triangles()) - pivot
            mesh = WallMesh(corners)
            if longer:
                mesh.order, row[_CONTINUED][[*longer.axes]] = longer.sources[mesh.order], 1
            before = sum(len(m.nodes) for m in self.meshes), sum(len(m.triangles) for m in self.meshes)
            row[_KIND], row[_TREE] = _MESH, (*before, mesh.first_leaf)
            self.meshes.append(mesh)
            return math.sqrt((corners**2).sum(axis=2).max())
        if wall.shape == "disk":
            origin, start, end, height = wall.centre, wall.inner_radius, wall.radius, 0.0
        else:
            start, end = wall.radius if wall.shape == "cone" else (wall.radius, wall.radius)
            origin, height = wall.base, wall.height
        row[_KIND], row[_ORIGIN], row[_AXIS] = _REVOLVED, origin - pivot, wall.axis
        row[_PROFILE] = start, 0, end - start, height
        return math.hypot(*row[_ORIGIN]) + math.hypot(max(start, end), height)


class TimedWall:
    """Writes the words of one row that depend on time."""

    def __init__(self, wall: Wall, row: NDArray[np.float64], extent: float, slide: Slide | None) -> None:
        self._wall, self._row, self._extent, self._slide = wall, row, extent, slide
        self._path = legs = wall.legs
        self._spinning = [leg for leg in legs if any(leg.spin)]
        self._turns = not all(_spins_in_place(leg, row) for leg in self._spinning)
        self._shifts = bool(slide) or any(any(leg.velocity) or leg.accelerates for leg in legs)
        # A plane that slides within itself comes no nearer to anything.
        normal = wall.normal if wall.shape == "plane" and not self._turns else None
        self._legs = [(leg, leg.top_speed(normal)) for leg in legs]
        timed = wall.active != ALWAYS or wall.moving != ALWAYS or bool(wall.phases)
        self.changes = self._turns or self._shifts or timed
        self._was_active, self._until = True, math.inf

    def set_step(self, time: float, step: float) -> None:
        wall, row = self._wall, self._row
        row[_ACTIVE] = wall.is_active(time + step / 2)
        if has_belt := any(wall.belt):
            row[_BELT] = added(ZERO, wall.belt, _share(*wall.moving, time, step))
        if self._spinning or any(wall.angular_velocity):
            spin: Sequence[float] = ZERO
            for leg in self._spinning:
                spin = added(spin, leg.spin, _share(leg.start, leg.end, time, step))
            row[_SPIN] = spin
        if self._turns or self._shifts:
            start = pivot_at(self._path, wall.pivot, time)
            end = pivot_at(self._path, wall.pivot, time + step)
            x, y, z = added(end, start, -1.0)
            row[_PIVOT] = added(start, wall.travel)
            row[_VELOCITY] = x / step, y / step, z / step
            if slide := self._slide:
                row[_VELOCITY] += slide.along(slide.state.forecast)
            if self._turns:
                rotation = leg_at(self._path, time).rotation(time)
                row[_TURNED], row[_ROTATION] = 1, rotation.ravel()
                if has_belt:
                    row[_BELT] = (rotation * row[_BELT]).sum(axis=1)

    def set_search(self, envelopes: Envelopes) -> None:
        """A moving wall is looked for as far ahead as it takes to cross the skin, or for one step."""
        row, time, step = self._row, envelopes.time, envelopes.step
        self.set_step(time, step)
        self._was_active = bool(row[_ACTIVE])
        coming = [(leg, speed) for leg, speed in self._legs if self._was_active and time < leg.end]
        now = [(leg, speed) for leg, speed in coming if leg.start < time + step]
        speed = max((speed for _, speed in now), default=0.0)
        spins = [leg.spin for leg, _ in now if self._turns]
        swinging = max((math.hypot(*spin) for spin in spins), default=0.0) * self._extent
        span, self._until = 0.0, coming[len(now)][0].start if len(coming) > len(now) else math.inf
        if speed + swinging:
            span = min(max(step, envelopes.skin / (speed + swinging)), 1e6 * step)
            self._until = min(self._until, time + span)
        row[_DRIFT], row[_SWING] = speed * span, [span * w for w in spins[0]] if spins else 0
        if len(spins) > 1:  # No one axis serves.
            row[_DRIFT] += swinging * span
        if slide := self._slide:
            row[_PIVOT] = added(self._wall.on_path(time), slide.state.searched_at)
            row[_DRIFT] += slide.state.searched_within

    def outdated(self, time: float, step: float) -> bool:
        switched = self._wall.is_active(time + step / 2) != self._was_active
        strayed = self._slide is not None and self._slide.leaves_search(step)
        return switched or strayed or time + step * (1 - _ROUND_OFF) > self._until


def _share(start: float, end: float, time: float, step: float) -> float:
    """Of the step, between those times."""
    return max(min(time + step, end) - max(time, start), 0.0) / step


def _spins_in_place(leg: Leg, row: NDArray[np.float64]) -> bool:
    """Whether the spin turns the row's shape into itself."""
    vectors = np.array([leg.spin] if row[_KIND] == _HALF_SPACE else [leg.spin, row[_ORIGIN]])
    along_axis = (math.hypot(*np.cross(v, row[_AXIS])) <= 1e-12 * math.hypot(*v) for v in vectors)
    return bool(row[_KIND] != _MESH) and not any(leg.arm) and all(along_axis)
