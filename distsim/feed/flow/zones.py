"""Searches of a rank's bodies, on its device, for those in one part of space."""

import math
from typing import NamedTuple

import numpy as np

from distsim.backend.device import Array
from distsim.backend.tally import Tally
from distsim.bodies.model import Model
from distsim.bodies.state import Bodies
from distsim.fields import BodyTable
from distsim.scene import Region, Scene
from distsim.scene.domain import wrap
from distsim.scene.geometry.space import Space
from distsim.scene.geometry.vectors import Floats, Ints, upwards
from distsim.scene.regions import AnnulusRegion, ConeRegion, FaceRegion

_SECTION_PARTS = 1024  # As in zones.cpp.


class Candidates(NamedTuple):
    """Some of this rank's bodies, lowest first and then by id."""

    rows: Ints
    height: Floats  # m
    mass: Floats  # kg


class Zone:
    """All space, unless `region` is given. Wide bodies are found on every rank."""

    def __init__(
        self, model: Model, bodies: Bodies, region: Region | FaceRegion | None, below: float = math.inf
    ) -> None:
        self._model, self._bodies, self._below = model, bodies, below
        self._kernels = model.kernels("feed/flow/zones.cpp")
        self._table = model.device.upload(_zone_table(model.scene, region))
        self._fallen = Tally(model.device, 0, 1)
        self._expected = 64

    def move_to(self, region: Region | FaceRegion) -> None:
        self._table = self._model.device.upload(_zone_table(self._model.scene, region))

    def inside(self, ceiling: float, excluded_ids: Ints, step: float = 0.0) -> Candidates:
        """The free bodies lower than `ceiling` whose centres are in the zone, or were in the last `step`."""
        bodies, device = self._bodies, self._model.device
        found = self._find("find_inside", bodies.motion, self._table, self._below, ceiling, step)
        if not len(found):
            return Candidates(excluded_ids[:0], np.zeros(0), np.zeros(0))
        keys = device.buffer("zone keys", (len(found), 3), np.float64)
        self._kernels.read_keys(len(found), found, bodies.position, bodies.mass, bodies.id, self._table, keys)
        rows, (height, mass, ids) = device.download(found), device.download(keys).T
        order = np.lexsort((ids, height))
        if len(excluded_ids):
            order = order[~np.isin(ids[order], excluded_ids)]
        return Candidates(rows[order], height[order], mass[order])

    def touching(self, margin: float = 0.0) -> Floats:
        """Collective: every rank's bodies within `margin` of the zone, as `covering_spheres` takes them."""
        bodies, device = self._bodies, self._model.device
        found = self._find("find_touching", bodies.radius, self._table, margin)
        columns = [bodies.position, bodies.radius]
        if self._model.scene.has_shapes:
            columns += [bodies.orientation, bodies.shape]
        poses = np.column_stack([device.download(column[found]) for column in columns])
        return np.concatenate(self._model.world.gather(poses))

    def count_fallen(self, level: float) -> int:
        """Collective: the bodies that are wholly lower than `level` and going down."""
        bodies = self._bodies
        state = bodies.position, bodies.radius, bodies.motion
        tally = self._fallen.cleared()
        self._kernels.count_fallen(bodies.count, *state, self._table, level, bodies.first_counted, tally)
        return int(self._fallen.read(self._model.world)[0])

    def column(
        self, zero: float, level: float, most: int, left_out: tuple[int, int], slowest: float
    ) -> tuple[int, Ints, Floats]:
        """Collective: what is over and under the zone, at up to `most` heights `level` apart, from the top.

        Gives the lowest's number, counted from the height `zero`, the slow bodies that each cuts, and the
        solid's section in square diameters. Wide bodies, and centres between two levels, are `left_out`."""
        model, bodies, kernels = self._model, self._bodies, self._kernels
        where = bodies.position, bodies.radius, self._table, bodies.wide, zero, level, model.scales.diameter
        top, depth = model.reduce(kernels.span_column, bodies.count, *where)
        if top == -math.inf:
            return 0, np.zeros(1, np.int64), np.zeros(1)
        count = min(int(top + depth) + 1, most)
        first, changes = int(top) + 1 - count, model.device.filled("column", (count, 2), np.int64)
        kernels.fill_column(bodies.count, *where, bodies.motion, *left_out, slowest, first, changes)
        slow, solid = np.cumsum(model.world.total(model.device.download(changes)), axis=0).T
        return first, slow, solid / _SECTION_PARTS

    def gather(self, candidates: Candidates, count: int) -> BodyTable:
        """Collective: every rank's first `count` candidates, lowest first and then by id."""
        counted = candidates.rows[:count] >= self._bodies.first_counted
        rows, height = candidates.rows[:count][counted], candidates.height[:count][counted]
        share = (self._bodies.table_of(self._bodies.download(rows)), height) if len(rows) else None
        shares = [share for share in self._model.world.gather(share) if share]
        if not shares:
            return BodyTable.zeros()
        table = BodyTable.join([table for table, _ in shares])
        wrap(table.position, self._model.scene.domain.periodic)
        return table.take(np.lexsort((table.id, np.concatenate([height for _, height in shares]))))

    def _find(self, kernel: str, *arguments: object) -> Array:
        bodies, search = self._bodies, getattr(self._kernels, kernel)
        found = self._model.device.collect(
            "zone", self._expected, lambda found: search(bodies.count, bodies.position, *arguments, found)
        )
        self._expected = max(self._expected, 2 * len(found))
        return found


def _zone_table(scene: Scene, region: Region | FaceRegion | None) -> Floats:
    period, up = np.array(scene.domain.period), upwards(scene)
    everywhere = Space(scene.domain.origin + period / 2, np.eye(3), np.full(3, np.inf))
    space = everywhere if region is None else Space.of(region)
    section = space.half[0], 0.0, region.inner_radius if isinstance(region, AnnulusRegion) else 0.0
    if isinstance(region, ConeRegion):
        section = sum(region.radius) / 2, (region.radius[1] - region.radius[0]) / region.height, 0.0
    frame = space.centre, space.axes.ravel(), space.half, [space.round]
    return np.concatenate([*frame, period, (0.0, 0.0, 1.0) if up is None else up, section])
