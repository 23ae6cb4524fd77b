"""Moving spheres a little, until none overlaps another or a wall.

The spheres are swollen by a small margin, and conjugate gradients lower the sum of their squared overlaps.
That stops as soon as the true spheres are apart, which is long before it converges. If it stalls instead,
the spheres do not fit at that size, and the overlaps that are left tell what size to try next.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from distsim.analysis.arrays import Array, Floats, Indices, Mask, Singles
from distsim.analysis.neighbours import lengths, near_pairs
from distsim.analysis.obstacles import Obstacle

# As fractions of each radius.
_MARGIN = 1e-4
_SKIN = 0.1  # how near a neighbour must be to be listed
_MAX_MOVE = 0.4  # the longest move in a pass, and between searches: together too short to cross a wall

_ITERATIONS = 25  # in a pass, between two updates of the contacts' directions
_MOST_PASSES = 2000
_STALLED = 2e-3  # of the squared overlaps, removed in a pass
_EXTRA_SHRINKAGE = 0.02  # of the shrinking, by which it may exceed the least
# A force crosses one sphere in an iteration, so later passes add a coarse correction that lifts whole levels.
_WORK_BEFORE_COARSE = 300_000  # passes times spheres: a shallow bed is done by then
_PASSES_BEFORE_COARSE = (2, 12)  # at least, and at most
_LEVELS = 24
_COARSE_WEIGHT = 0.01  # More takes fewer passes, and leaves the bed looser than it need be.
# After this much work, the two tolerances and that weight double every other pass, to end a large bed soon.
_WORK_LIMIT = 2_000_000  # passes times spheres
_MIN_PASS_LIMIT = 8
_SAMPLES_IN_A_RADIUS = 10  # along a sphere's move


@dataclass(frozen=True, eq=False)
class Confinement:
    """What limits the spheres of one frame. Fixed bodies stay put, and may overlap walls and each other."""

    obstacles: Sequence[Obstacle]
    corner: Floats
    period: Floats
    free: Mask
    vertical: int  # the axis

    def take(self, rows: Indices) -> Confinement:
        obstacles = [replace(obstacle, stops=obstacle.stops[rows]) for obstacle in self.obstacles]
        return replace(self, obstacles=obstacles, free=self.free[rows])

    def wrap(self, position: Floats) -> Floats:
        periods = np.floor((position - self.corner) / np.where(self.period > 0, self.period, np.inf))
        return np.asarray(position - periods * self.period)

    def deepest_overlap(self, position: Floats, radius: Floats) -> float:
        return float(_Contacts(self, position, radius).measure(position)[0].max(initial=0))

    def shrinkage(self, position: Floats, radius: Floats) -> Floats:
        """The fraction of its radius that each free sphere must lose, if all stay where they are."""
        contacts, fractions = _Contacts(self, position, radius), np.zeros(len(radius) + 1)
        needed = contacts.measure(position)[0] / contacts.span
        for side in (contacts.first, contacts.second):
            np.maximum.at(fractions, side, needed)
        return np.asarray(fractions[:-1] * self.free)


class _Contacts:
    """The free spheres' contacts, with gaps up to `skin` radii. A wall's `second` is the sphere count."""

    def __init__(self, space: Confinement, position: Floats, radius: Floats, skin: float = 0.0) -> None:
        self._free, reach = np.append(space.free, False), radius * (1 + skin)
        pairs = near_pairs(position, reach, space.period)
        self._pairs = pairs.take(np.flatnonzero(space.free[pairs.first] | space.free[pairs.second]))
        self._walls = [(each.surface, *each.near(position, reach * space.free)) for each in space.obstacles]
        self.first = np.concatenate([self._pairs.first, *(bodies for _, bodies, _ in self._walls)])
        self.second = np.full(len(self.first), len(radius))
        self.second[: len(self._pairs.second)] = self._pairs.second
        self._touching_distance = self._summed(radius)
        self.span = self._summed(radius * space.free)  # The part of that which can shrink.

    def _summed(self, radius: Floats) -> Floats:
        return np.asarray(radius[self.first] + np.append(radius, 0)[self.second])

    def measure(self, position: Floats) -> tuple[Floats, Floats]:
        """Each overlap, negative for a gap, and the direction in which the first sphere leaves it."""
        offset = self._pairs.offsets(position)
        distance = lengths(offset)
        offset /= -np.where(distance > 0, distance, 1)[:, None]
        # Spheres with one centre separate in a direction that differs from pair to pair.
        same = np.flatnonzero(distance == 0)
        offset[same] = np.cos(np.outer(same + 1, [1.0, 2.3, 3.7]))
        found = [surface.distances(position[bodies], parts) for surface, bodies, parts in self._walls]
        distances, directions = zip((distance, offset), *found, strict=True)
        return self._touching_distance - np.concatenate(distances), np.concatenate(directions)

    def jacobian(self, away: Floats) -> Any:
        """The sparse matrix that gives how far each contact opens when the spheres move."""
        from scipy.sparse import csr_matrix

        ends, count = np.column_stack([self.first, self.second]).astype(np.int32), len(self._free) - 1
        sides = self._free[ends] * np.array([1, -1], np.float32)
        values = sides[:, :, None] * away.astype(np.float32)[:, None]
        columns = 3 * (ends % count)[:, :, None] + np.arange(3, dtype=np.int32)
        starts = 6 * np.arange(len(ends) + 1)
        return csr_matrix((values.ravel(), columns.ravel(), starts), shape=(len(ends), 3 * count))


def separate(
    space: Confinement, start: Floats, radius: Floats, smallest: float = 1.0, limit_work: bool = True
) -> tuple[Floats, bool]:
    """Positions at which the spheres are apart, at their size or the largest that fits, and whether they are.

    It gives up once they would have to be less than `smallest` times their size.
    """
    from scipy.spatial import cKDTree

    order = cKDTree(start, balanced_tree=False).indices  # Neighbours are then near in memory too.
    space, start, radius, restore = space.take(order), start[order], radius[order], np.argsort(order)
    pass_limit = max(_WORK_LIMIT / len(start), _MIN_PASS_LIMIT) if limit_work else np.inf
    unit = float(np.median(radius))  # Keeps the numbers within single precision's range.
    size, previous = 1 + _MARGIN, np.inf
    descent = _Descent(start[:, space.vertical], space, _MAX_MOVE * radius / unit)
    listed, drift, wrapping = space.wrap(start), np.zeros_like(start), start - space.wrap(start)
    contacts = _Contacts(space, listed, radius, _SKIN)
    for _ in range(_MOST_PASSES):
        depth, away = contacts.measure(listed + drift)
        fit = 1 - float((depth / contacts.span).max(initial=0))
        depth = depth + (size - 1) * contacts.span
        overlap = np.maximum(depth, 0)
        energy = _dot(overlap, overlap)
        easing = 2 ** float(np.clip((descent.passes - pass_limit) / 2, 0, 7))
        enough = 1.0 if size > 1 else size - min(easing * _EXTRA_SHRINKAGE, 0.25) * (1 - size) - 1e-12
        is_apart, stalled = fit >= enough, energy > (1 - easing * _STALLED) * previous
        drifted = float((lengths(drift) / radius).max())
        if drifted > (_SKIN - _MARGIN if is_apart or stalled else _MAX_MOVE):
            wrapped = space.wrap(listed + drift)
            listed, drift, wrapping = wrapped, np.zeros_like(start), wrapping + (listed + drift - wrapped)
            contacts, previous = _Contacts(space, listed, radius, _SKIN), np.inf
        elif is_apart:
            return (listed + drift + wrapping)[restore], fit >= smallest
        elif stalled:
            # The overlaps are in balance, so no small move can lower their mean, weighted by themselves.
            size, previous = size - energy / _dot(overlap, contacts.span), np.inf
            if size < smallest:
                break
            descent.restart()
        else:
            allowed = 0.9 * (size - enough) * contacts.span
            moves, is_within = descent.run(contacts.jacobian(away), depth / unit, allowed / unit, easing)
            drift += unit * moves
            previous = energy if is_within else np.inf
    return (listed + drift + wrapping)[restore], False


def _dot(first: Array, second: Array) -> float:
    """Not by BLAS, whose sums depend on the number of threads."""
    return float(np.einsum("i,i", first, second))


class _Descent:
    """Conjugate gradients, on overlaps that are taken as linear in the moves for the length of a pass."""

    def __init__(self, height: Floats, space: Confinement, max_move: Floats) -> None:
        self._level_moves = _level_moves(height, space)
        self._max_move = np.repeat(max_move / 3**0.5, 3).astype(np.float32)
        self._coarse_from = np.clip(_WORK_BEFORE_COARSE / len(height), *_PASSES_BEFORE_COARSE)
        self.passes = 0
        self.restart()

    def restart(self) -> None:
        self._direction = self._force = np.zeros_like(self._max_move)
        self._force_norm = np.inf

    def run(self, jacobian: Any, overlaps: Floats, allowed: Floats, easing: float) -> tuple[Floats, bool]:
        """The moves, and whether they stayed within their limit."""
        depth, tolerance = overlaps.astype(np.float32), allowed.astype(np.float32)
        moves, is_within = np.zeros_like(self._max_move), True
        precondition = self._preconditioner(jacobian, depth, easing)
        for _ in range(_ITERATIONS):
            force = jacobian.T @ np.maximum(depth, 0)
            steepest = precondition(force)
            beta = max(0.0, _dot(steepest, force - self._force) / self._force_norm)
            direction = steepest + beta * self._direction
            if _dot(direction, force) <= 0:
                direction = steepest
            self._direction, self._force, self._force_norm = direction, force, _dot(steepest, force) or np.inf
            rate = jacobian @ direction
            step = _best_step(depth, rate)
            moves += step * direction
            if (longest := float((np.abs(moves) / self._max_move).max())) > 1:
                moves, is_within = moves / longest, False
                break
            depth -= step * rate
            if (depth < tolerance).all():
                break
        self.passes += 1
        return moves.reshape(-1, 3).astype(np.float64), is_within

    def _preconditioner(self, jacobian: Any, depth: Singles, easing: float) -> Callable[[Singles], Singles]:
        """Adds the coarse correction to a force."""
        if self.passes < self._coarse_from:
            return lambda force: force
        levels = self._level_moves
        opened = (jacobian[depth > 0] @ levels).astype(np.float64)
        # The added stiffness holds a level that touches nothing.
        added = 1e-5 * (len(self._max_move) / 3 / _LEVELS)
        stiffness = (opened.T @ opened).toarray() + added * np.eye(_LEVELS)
        compliance = easing * _COARSE_WEIGHT * np.linalg.inv(stiffness)
        return lambda force: force + levels @ (compliance @ (levels.T @ force)).astype(np.float32)


def _level_moves(height: Floats, space: Confinement) -> Any:
    """The sparse matrix that gives the spheres' moves when some levels of the bed rise."""
    from scipy.sparse import csr_matrix

    level = np.interp(height, np.quantile(height, np.linspace(0, 1, _LEVELS)), np.arange(_LEVELS))
    below: Indices = np.minimum(level.astype(np.intp), _LEVELS - 2)
    shares = np.concatenate([below + 1 - level, level - below]) * np.tile(space.free, 2)
    places = np.tile(3 * np.arange(len(height)) + space.vertical, 2), np.concatenate([below, below + 1])
    return csr_matrix((shares.astype(np.float32), places), shape=(3 * len(height), _LEVELS))


def _best_step(depth: Singles, rate: Singles) -> float:
    """Where the sum of the squared overlaps is least, by Newton's method."""
    step = 0.0
    for _ in range(3):
        left = depth - step * rate
        counted = rate * (left > 0)
        step += _dot(counted, left) / (_dot(counted, counted) or np.inf)
    return step


def count_escapes(space: Confinement, start: Floats, end: Floats, radius: Floats) -> int:
    """How many spheres were squeezed through a thin wall. To end clear of it, one must move by its radius."""
    moves, escaped = lengths(end - start), np.zeros(len(radius), np.bool_)
    for obstacle in space.obstacles:
        bodies = np.unique(obstacle.near(start, moves * (moves > radius))[0])
        if not len(bodies):
            continue
        path, reach = (end - start)[bodies], radius[bodies] / _SAMPLES_IN_A_RADIUS
        # A sphere that starts on a wall has no side to keep to.
        clear = np.ones(len(bodies), np.bool_)
        clear[obstacle.surface.near(start[bodies], reach)[0]] = False
        for fraction in np.linspace(0, 1, int((moves[bodies] / reach).max()) + 2):
            touching = obstacle.surface.near(start[bodies] + fraction * path, reach / 2)[0]
            escaped[bodies[touching[clear[touching]]]] = True
    return int(escaped.sum())
