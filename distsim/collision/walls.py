"""Contacts with walls: the search at a rebuild, and the proxies at each step."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from distsim.backend.device import Array, Call
from distsim.backend.posted import fetch
from distsim.bodies.model import Model
from distsim.bodies.motion import Envelopes
from distsim.bodies.slots import Slots
from distsim.bodies.state import Bodies
from distsim.collision.slides import Slides
from distsim.collision.wall_table import TimedWall, WallTable
from distsim.errors import DistsimError

_FACET_WORDS, _NEARBY_WORDS, _APPROACH_WORDS = 6, 3, 4  # As in near_facets.h and wall_choice.h.
_MOST_FACETS = 2**27  # On one rank: 8 GB.


class Walls:
    def __init__(self, model: Model, bodies: Bodies) -> None:
        self._device, self._bodies = model.device, bodies
        self.slides = Slides(model)
        self._host = host = WallTable(model.scene, model.scales.diameter, self.slides.of_wall)
        # The same build serves spheres and manifolds, whose slots it never fills.
        self.switches = {"WITH_MESHES": bool(host.meshes), "WITH_MANIFOLDS": False}
        self._kernels = model.device.load("collision/walls.cpp", model.switches | self.switches)
        scene, meshes, upload = model.scene, host.meshes, model.device.upload
        self.table = upload(host.rows.copy())
        acts = [[w.acts_on is None or m in w.acts_on for w in scene.walls] for m in scene.material_names]
        self._acts_on = upload(np.array(acts, np.int32))  # (materials, walls)
        faces = [scene.domain.periodic.get(axis, (-np.inf, np.inf)) for axis in "xyz"]
        self._cell = upload(np.array(faces).T.copy())  # The low and the high faces of the periodic cell.
        self._nodes = upload(np.concatenate([m.nodes for m in meshes] or [np.zeros(0, np.float32)]))
        self._triangles = upload(np.concatenate([m.triangles for m in meshes] or [np.zeros(0, np.float64)]))
        self._patches = upload(np.concatenate([m.patches for m in meshes] or [np.zeros(0, np.int32)]))
        orders = [m.order for m in meshes if scene.sums_facets]
        self.triangle_numbers = upload(np.concatenate([*orders, []]).astype(np.int32))  # In their own walls.
        meshes.clear()
        self._claimed = model.device.xp.zeros(2, np.int64)
        self._reserve(0, 0)
        self._locate_for: dict[float, Call] = {}  # By the step, until the next `find`.

    def outdated(self, time: float, step: float) -> bool:
        """Whether the walls in this step are not covered by the last `find`."""
        return any(wall.outdated(time, step) for wall in self._host.timed)

    def name_walls(self, ids: NDArray[np.int64]) -> NDArray[np.int64]:
        """Turn the ids of walls' surfaces, as tags hold them, into −1 − wall, in place."""
        ids[ids < 0] = -np.searchsorted(self._host.first_surfaces, ~ids[ids < 0], side="right")
        return ids

    def find(self, envelopes: Envelopes) -> tuple[Array, int]:
        """A (body, ~surface) for each proxy, and how many of them, at the end, are wide bodies'."""
        bodies = self._bodies
        self.slides.note_search(envelopes)
        self._update(lambda wall: wall.set_search(envelopes))
        self._locate_for.clear()
        self._nearby = self._device.buffer("nearby walls", (bodies.count, _NEARBY_WORDS), np.int32)
        while True:
            self._claimed.fill(0)
            facets, of_slab = self._search(bodies.wide, bodies.count)
            with_wide = bodies.first_counted < bodies.wide
            facets, proxies = self._search(0, bodies.wide) if with_wide else (facets, of_slab)
            if facets <= len(self._facets) and proxies <= len(self._found):
                return self._found[:proxies], proxies - of_slab
            self._reserve(max(facets, len(self._facets)), max(proxies, len(self._found)))

    def pose(self, time: float, step: float) -> None:
        self._update(lambda wall: wall.set_step(time, step))

    def facets(self) -> tuple[Array, ...]:
        """What the last `find` found, and the walls' shapes."""
        found = self._nearby, self._facets, self._clearance, self._approaches
        return *found, self.table, self._cell, self._triangles

    def shapes(self) -> tuple[Array | int, ...]:
        """What a `FacetSearch` goes through."""
        return self.table, len(self.table), self._acts_on, self._cell, self._nodes, self._triangles

    def locate(self, link: Array, slots: Slots, time: float, step: float) -> None:
        self.pose(time, step)
        if step not in self._locate_for:
            bodies = self._bodies
            near = link, self._nearby, self._clearance, bodies.position, bodies.radius, bodies.envelope
            walls = self.table, self._cell, self._triangles, step, slots.first_proxy
            outputs = self._facets, self._approaches, slots.site, slots.motion, slots.shift
            self._locate_for[step] = self._kernels.locate_walls.bind(len(link), *near, *walls, *outputs)
        self._locate_for[step]()

    def _update(self, write_row: Callable[[TimedWall], None]) -> None:
        for wall in self._host.timed:
            write_row(wall)
        if self._host.timed:
            self.table[...] = self._device.upload(self._host.rows)

    def _search(self, first: int, end: int) -> list[int]:
        """The facets and the proxies claimed so far."""
        inputs = end - first, first, self._bodies.envelope, self._bodies.material, self.table, len(self.table)
        shapes = self._acts_on, self._cell, self._nodes, self._triangles, self._patches
        counts = len(self._facets), len(self._found), self._claimed
        outputs = self._nearby, self._facets, self._clearance, self._found
        self._kernels.find_walls(end - first, *inputs, *shapes, *counts, *outputs)
        return list(map(int, fetch(self._device, self._claimed)))

    def _reserve(self, facets: int, proxies: int) -> None:
        if facets > _MOST_FACETS:
            raise DistsimError(
                f"The bodies of one rank are within reach of {facets:,} wall triangles in all, and the limit "
                f"is {_MOST_FACETS:,}. Use a coarser mesh, a shorter time.step or more ranks."
            )
        buffer, facets, proxies = self._device.buffer, facets + facets // 4 + 64, proxies + proxies // 4 + 64
        self._facets = buffer("wall facets", (facets, _FACET_WORDS), np.int32)
        self._clearance = buffer("wall clearance", facets, np.float32)
        self._approaches = buffer("wall approaches", (facets, _APPROACH_WORDS), np.float64)
        self._found = buffer("wall proxies", proxies, np.int64)
