"""The volume that a bed takes up in whatever vessel the walls make.

Cells that no wall passes through are joined to their neighbours, and the bed is the group of them that a
sphere falling from the fill's region ends up in. Gaps much narrower than a cell count as closed.
"""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from distsim.errors import InputError
from distsim.scene import Domain, PlaneWall
from distsim.scene.geometry.space import Floats, Space, wall_distance
from distsim.scene.values import Vector

_COARSE, _FINE = 100_000, 250_000  # Cells.
_WIDENINGS = 3
_OTHERWISE = "or give `count` or `mass`."

_Cells = NDArray[np.bool_]


@dataclass(frozen=True)
class _Survey:
    """A grid over a box, in a frame whose first axis points up."""

    space: Space
    frame: Floats  # Its axes, as rows.
    low: Floats
    cell: Floats
    distance: Floats  # From the middle of each cell to the nearest wall.

    @staticmethod
    def of(space: Space, frame: Floats, low: Floats, high: Floats, cells: int) -> _Survey:
        side = math.cbrt(math.prod(high - low) / cells)
        shape = np.ceil((high - low) / side).clip(2, cells // 50).astype(np.intp)
        cell = (high - low) / shape
        middles = low + (np.indices(shape.tolist()).reshape(3, -1).T + 0.5) * cell
        return _Survey(
            space, frame, low, cell, _nearest(space, frame, middles, 2 * cell.max())[0].reshape(shape)
        )

    @property
    def side(self) -> float:
        return float(self.cell.max())

    @property
    def box(self) -> Floats:
        return np.array([self.low, self.low + self.cell * np.array(self.distance.shape)])

    @property
    def free(self) -> _Cells:
        return self.distance > 0.501 * self.side

    def middles(self, cells: _Cells) -> Floats:
        middles: Floats = self.low + (np.argwhere(cells) + 0.5) * self.cell
        return middles

    def index(self, points: Floats) -> tuple[NDArray[np.intp], ...]:
        return tuple(
            np.clip((points - self.low) / self.cell, 0, np.array(self.distance.shape) - 1).astype(np.intp).T
        )

    def bottom(self, starts: Floats) -> Floats:
        """The lowest place that a sphere reaches by falling from the first free start, and rolling on."""
        from scipy.ndimage import label

        free = self.free
        usable = starts[free[self.index(starts)]]
        if not len(usable):
            raise InputError(f"finds no room between the walls in the region. Move it, {_OTHERWISE}")
        layer, row, column = (int(along[0]) for along in self.index(usable[:1]))
        while layer and free[layer - 1, row, column]:
            layer -= 1
        reached = np.zeros_like(free[0])
        reached[row, column] = True
        while True:
            pools = label(free[layer])[0]
            reached = np.isin(pools, pools[reached])
            if not layer or not (reached & free[layer - 1]).any():
                break
            layer, reached = layer - 1, reached & free[layer - 1]
        clearest = np.unravel_index(np.where(reached, self.distance[layer], 0).argmax(), reached.shape)
        place: Floats = self.low + (np.array([layer, *clearest]) + 0.5) * self.cell
        return place

    def pool(self, point: Floats) -> _Cells:
        """The free cells joined to the one nearest the point."""
        from scipy.ndimage import label

        pools = label(self.free)[0]
        if not pools.any():
            raise InputError(f"is too low to measure in this vessel. Raise it, {_OTHERWISE}")
        nearest = np.square(self.middles(self.free) - point).sum(axis=1).argmin()
        cells: _Cells = pools == pools[self.free][nearest]
        return cells

    def volume(self, pool: _Cells) -> float:
        """A cell by a wall counts if a random point in it, moved away from the walls, gets to the pool."""
        from scipy.ndimage import binary_dilation

        deep = pool & (self.distance > self.side)
        points = self.middles(binary_dilation(pool, iterations=4) & (self.distance <= self.side))
        points += np.random.Generator(np.random.PCG64(0)).uniform(-0.5, 0.5, points.shape) * self.cell
        for _ in range(6):
            distance, away = _nearest(self.space, self.frame, points, 2 * self.side)
            points = (points + away * np.maximum(1.5 * self.side - distance.clip(0), 0)[:, None])[
                distance >= 0
            ]
        return float((deep.sum() + pool[self.index(points)].sum()) * math.prod(self.cell))


def volume_below(height: float, space: Space, domain: Domain, gravity: Vector) -> float:
    """Of the vessel under the space, from its lowest point up to this height above that."""
    frame = _upright(gravity)
    if any(np.array(domain.period) * frame[0]):
        raise InputError(f"has no meaning when the vertical axis is periodic. Close it, {_OTHERWISE}")
    repeats = np.abs(frame) @ domain.period > 0
    low, high = _bounds(space, frame)
    starts = _starts(space) @ frame.T
    for _ in range(_WIDENINGS):
        margin = 0.1 * (high - low)
        low = np.where(repeats, frame @ domain.origin, low - margin)
        high = np.where(repeats, frame @ np.add(domain.origin, domain.period), high + margin)
        survey = _Survey.of(space, frame, low, high, _COARSE)
        bottom = survey.bottom(starts)
        problem = "needs a closed floor under the region at the start, and there is none. Add one"
        if bottom[0] > low[0] + survey.cell[0]:
            level = _floor(survey, bottom, repeats) + height
            if volume := _pool_volume(survey, bottom, level, repeats):
                return volume
            problem = "is more than the walls around the region hold. Lower it, or raise or close them"
        low, high = low - (high - low) / 2, high + (high - low) / 2 * [0, 1, 1]
    raise InputError(f"{problem}, {_OTHERWISE}")


def _pool_volume(survey: _Survey, bottom: Floats, level: float, repeats: NDArray[np.bool_]) -> float | None:
    """None if the bed would spill out of the survey's box."""
    box = survey.box
    low, high = box[0].copy(), box[1].copy()
    low[0], high[0] = min(bottom[0], level) - 6 * survey.side, level
    for cells in (_COARSE, _FINE):
        survey = _Survey.of(survey.space, survey.frame, low, high, cells)
        pool = survey.pool(bottom)
        if any(pool.take([0, -1], axis).any() for axis in (1, 2) if not repeats[axis]):
            return None
        middles = survey.middles(pool)
        low = np.where(repeats, box[0], middles.min(axis=0) - 4 * survey.side)
        high = np.where(repeats, box[1], middles.max(axis=0) + 4 * survey.side)
        high[0] = level
    return survey.volume(pool)


def _floor(survey: _Survey, bottom: Floats, repeats: NDArray[np.bool_]) -> float:
    """The level of the lowest point, from ever finer looks at it."""
    least, most = np.where(repeats, survey.box, [[-np.inf], [np.inf]])
    for _ in range(3):
        reach = 5 * survey.side
        low, high = (
            np.maximum(bottom - reach * np.array([1.9, 1, 1]), least),
            np.minimum(bottom + reach, most),
        )
        finer = _Survey.of(survey.space, survey.frame, low, high, 40_000)
        lower = finer.bottom(bottom[None])
        if lower[0] < low[0] + finer.cell[0]:  # Through a crack.
            break
        survey, bottom = finer, lower
    return float(bottom[0] - min(survey.distance[survey.index(bottom[None])][0], survey.side * 2))


def _upright(gravity: Vector) -> Floats:
    vertical = np.flatnonzero(gravity)
    if len(vertical) != 1:
        raise InputError(f"needs gravity along x, y or z, to know which way is up. Turn it, {_OTHERWISE}")
    frame = np.roll(np.eye(3), -vertical[0], axis=0)
    frame[0] *= -np.sign(gravity[vertical[0]])
    return frame


def _bounds(space: Space, frame: Floats) -> tuple[Floats, Floats]:
    """Around the region and the walls. A plane has no end, so its point nearest the region stands for it."""
    points = [np.array(space.bounds())]
    for wall in space.walls:
        if isinstance(wall, PlaneWall):
            distance, away = wall_distance(wall, space.centre[None])
            points.append(space.centre - distance * away)
        else:
            points.append(wall.triangles().reshape(-1, 3))
    upright = np.concatenate(points) @ frame.T
    return upright.min(axis=0), upright.max(axis=0)


def _starts(space: Space) -> Floats:
    """Points of the region, the most central first."""
    points = space.sample(2000)
    points = points[space.interior.encloses(points)] if space.interior else points
    for solid in space.solids:
        points = points[~solid.buries(points)]
    return points[np.argsort(np.square(points - space.centre).sum(axis=1), kind="stable")]


def _nearest(space: Space, frame: Floats, points: Floats, reach: float) -> tuple[Floats, Floats]:
    least, direction, placed = np.full(len(points), np.inf), np.zeros((len(points), 3)), points @ frame
    for wall in space.walls:
        distance, away = wall_distance(wall, placed, reach=reach)
        nearer = distance < np.minimum(least, reach)
        least[nearer], direction[nearer] = distance[nearer], away[nearer]
    return least, direction @ frame.T
