"""How pairs become the rows of soft contacts: by the gaps that there are, as bodies may go any way."""

import itertools
import math
from abc import abstractmethod
from typing import NamedTuple

import numpy as np

from distsim.backend.device import Array, Call
from distsim.backend.posted import Reading
from distsim.backend.tally import Tally
from distsim.bodies.model import Model
from distsim.contacts.geometry import Geometry, Rebuild
from distsim.contacts.graph import Graph
from distsim.contacts.manifolds.geometry import Manifolds
from distsim.contacts.spheres.geometry import Spheres

_EASING = 0.2  # × √(g d): how fast a wall that appears inside a body pushes it out


class Early(NamedTuple):
    """What `PrepareSubsteps` posted for the present rows."""

    step: float
    fastest: Reading[list[float]]
    rates: Reading[list[float]]


class SoftGeometry(Geometry):
    # m/s: the fastest that any wall comes at a body near it, as the step starts
    wall_speeds: Reading[list[float]]
    travel: Array  # These two are as in records.h.
    pace: Array
    early: Early | None = None
    allowance = math.inf  # m: what `SetReach` last gave every body
    _escape: tuple[int, float, Reading[list[float]]] | None = None  # With the clock's steps and step by then.

    def set_up(self) -> None:
        model = self.model
        meshes = any(wall.shape in ("box", "mesh") for wall in model.scene.walls)
        self._wall_kernels = model.device.load("soft/walls.cpp", model.switches | {"WITH_MESHES": meshes})
        self._part_range = model.device.upload(model.scene.shape_table.part_range)
        self.walls_now = self.walls.table.copy()
        self._wall_accelerations = model.device.xp.zeros((len(model.scene.walls), 3), np.float64)
        planes = [wall.shape == "plane" and not wall.moves for wall in model.scene.walls]
        self._still_planes = model.device.upload(np.array(planes, np.int32))
        self.pace = model.device.xp.zeros(5, np.float64)
        self._wall_speeds, self._unread = Tally(model.device, 1, 0), Tally(model.device, 2, 1)

    @abstractmethod
    def write_rows(self, graph: Graph, tally: Array) -> None:
        """All but the normals and gaps of walls."""

    def foresee_escapes(self, courses: Array) -> None:
        """After the sub-steps: post what may show, with no wait of its own, that the pairs last."""
        model, bodies, clock = self.model, self.bodies, self.clock
        if model.runs_ahead and self.skin:
            inputs = courses, bodies.position, bodies.radius, *bodies.accelerations, clock.step
            kernel = model.kernels("soft/courses.cpp").foresee_escapes
            escape = model.post(kernel, bodies.count, *inputs, bodies.envelope)
            self._escape = clock.steps + 1, clock.step, escape

    def find_rows(self, graph: Graph, last_step: float, tally: Array) -> None:
        model, rows = self.model, graph.rows
        self.early = self._escape = None
        self.write_rows(graph, tally)
        counts = next(iter(rows.schedules.values())).counts if rows.schedules else rows.counts[:0]
        padded = rows.ends, rows.geometry, rows.previous
        model.kernels("contacts/rows.cpp").pad_rows(len(counts), rows.starts, counts, *rows.layout, *padded)
        shape = len(graph.slots.motion), 8 if model.laws.manifolds else 4
        self.travel, self.wall_speeds = model.device.filled("travel", shape, model.real), list
        if model.scene.walls:
            self._pose_walls()
            self._wall_speeds.cleared()
            self._locate(graph, True, rows.previous, tally)()
            self.wall_speeds = self._wall_speeds.post(model.world)

    def begin_substep(self, graph: Graph) -> list[Call]:
        moving = len(self.walls_now) * any(wall.moves for wall in self.model.scene.walls)
        tables = self.walls.table, self._wall_accelerations, self.pace, self.walls_now
        tick = self._wall_kernels.tick.bind(1, moving, *tables)
        return [tick, self._locate(graph, False, graph.rows.impulse, self._unread.words)]

    def _pose_walls(self) -> None:
        time, step = self.clock.time, self.clock.step
        self.walls.pose(time, step)
        self.walls_now[...] = self.walls.table
        for index, wall in enumerate(self.model.scene.walls):
            # Steady speeds from step to step would hammer the bodies on a shaken wall.
            shaken = [leg for leg in wall.legs if leg.accelerates]
            if any(leg.start <= time and time + step <= leg.end for leg in shaken):
                start, middle, end = np.array([wall.on_path(time + share * step) for share in (0, 0.5, 1)])
                self._wall_accelerations[index] = self.model.device.upload(
                    4 * (start + end - 2 * middle) / step**2
                )
            elif shaken:
                self._wall_accelerations[index] = 0

    def _locate(self, graph: Graph, starting: bool, history: Array, tally: Array) -> Call:
        bodies, rows, slots, link = self.bodies, graph.rows, graph.slots, graph.proxies.link
        shape = bodies.shape if self.model.laws.manifolds else self._part_range
        spheres = bodies.position, bodies.radius, bodies.envelope, shape, self._part_range, self.travel
        speed = _EASING * math.sqrt(self.model.gravity_scale * self.model.scales.diameter)
        easing = self._still_planes, speed, self.pace
        *found, _, cell, triangles = self.walls.facets()
        inputs = (
            link,
            rows.pair_of_proxy,
            rows.row_of_pair,
            *spheres,
            slots.first_proxy,
            starting,
            *easing,
            *found,
        )
        outputs = rows.geometry, history, slots.motion, tally, self._wall_speeds.words
        call: Call = self._wall_kernels.locate.bind(
            len(link), *inputs, self.walls_now, cell, triangles, *outputs
        )
        return call


class SoftSpheres(SoftGeometry, Spheres):
    def set_up(self) -> None:
        Spheres.set_up(self)
        SoftGeometry.set_up(self)

    def _paths_stay_inside(self) -> bool:
        steps, step, escape = self._escape or (None, None, list)
        foreseen = (steps, step) == (self.clock.steps, self.clock.step)
        return (foreseen and escape()[0] + self.allowance < 0) or super()._paths_stay_inside()

    def write_rows(self, graph: Graph, tally: Array) -> None:
        slots, rows, link = graph.slots, graph.rows, graph.proxies.link
        kernels = self.model.kernels("soft/spheres.cpp")
        graph.halo.share(slots.site)
        graph.halo.share(slots.motion)
        kernels.fill_proxies(len(link), link, slots.first_proxy, slots.site, slots.motion, slots.shift)
        rows.counts.fill(0)
        pairs = rows.pair_ends, rows.pair_law, rows.pair_image, self.laws, len(self.laws), graph.images.site
        state = slots.site, slots.motion, slots.tag, slots.first_proxy, slots.first_dummy, rows.carried
        outputs = rows.counts, rows.row_of_pair, rows.ends, rows.geometry, rows.previous, tally
        for schedule, touching in itertools.product(rows.pair_schedules.values(), (True, False)):
            kernels.narrow(schedule.any_order, touching, *pairs, *state, rows.starts, *outputs)


class Clumps(SoftGeometry, Manifolds):
    """A touch is of two spheres, and has only its names."""

    def set_up(self) -> None:
        Manifolds.set_up(self)
        SoftGeometry.set_up(self)
        self._kernels = self.model.kernels("soft/clumps.cpp")
        self._parts = self.model.device.upload(self.model.scene.shape_table.part_geometry)

    def find_touches(self, pose: Array, rebuild: Rebuild) -> int:
        bodies, images, kernels = self.bodies, rebuild.images, self._kernels
        pairs, with_walls = self.find_near(rebuild)
        self._pose, shapes = pose, (pose, self._part_range)

        def launch(*outputs: int | Array) -> None:
            for found in pairs:
                kernels.touch_bodies(
                    len(found), found, images.site, *shapes, self._parts, bodies.wide, *outputs
                )
            kernels.touch_walls(len(with_walls), with_walls, self.walls.facets()[0], *shapes, *outputs)

        own_proxies = self.touches.collect(launch)
        self.touches.records[-1].fill(0)  # The motions of walls' proxies.
        return own_proxies

    def write_rows(self, graph: Graph, tally: Array) -> None:
        rows, slots = graph.rows, graph.slots
        touches = (
            rows.ends,
            rows.pair_law,
            self.touches.names,
            graph.images.site,
            self._pose,
            self._part_range,
        )
        past = slots.tag, self.laws, len(self.laws), rows.carried, slots.first_dummy
        outputs = rows.row_of_pair, rows.geometry, rows.previous, tally
        rows.visit(self._kernels.fill_rows, *touches, self._parts, *past, *outputs)


def soft_geometry(model: Model) -> type[Geometry]:
    return Clumps if model.laws.manifolds else SoftSpheres
