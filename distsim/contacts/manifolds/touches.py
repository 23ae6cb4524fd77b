"""The narrow phase for shapes. touch.h describes what it finds."""

from collections.abc import Callable, Sequence
from functools import cached_property
from types import SimpleNamespace

import numpy as np

from distsim.backend.device import Array
from distsim.bodies.model import Model
from distsim.bodies.state import Bodies
from distsim.collision.walls import Walls

TOUCH_POINTS, POSE_WORDS, _PLANES, _TOUCH_WORDS, _NAME_WORDS = 4, 16, 6, 8, 6  # As in touch.h.
_TASK_WORDS = 2512  # As in touches.cpp.
_MOST_TASKS = 2**15  # An H100 has registers for not many more threads of these kernels.
_PAIRS_PER_THREAD = 1024


class Touches:
    count = 0  # How many manifolds may close within the step. The record after the last is blank.

    def __init__(self, model: Model, bodies: Bodies, walls: Walls) -> None:
        self._model, self._bodies, self._walls, shapes = model, bodies, walls, model.scene.shape_table
        parts = shapes.part_range, shapes.inner_radius, shapes.part_index, shapes.part_geometry
        hulls = shapes.vertices, shapes.planes, shapes.face_range, shapes.corners
        self.shapes = [model.device.upload(table) for table in (*parts, *hulls)]
        self._claimed = model.device.xp.zeros(2, np.int64)
        self._reserve()

    def find(self, pose: Array, pairs: Sequence[Array], with_walls: Array, images: Array, step: float) -> int:
        """As `collect`, with the walls as they are posed. Only the last `pairs` may be of two spheres of
        the slab. `images` has the periodic images' sites, in float64."""
        kernels, wide, sag = self._kernels, self._bodies.wide, self._model.gravity * step * step
        near = *self._walls.facets(), self._bodies.envelope, step

        def launch(*claims: int | Array) -> None:
            outputs = wide, *claims, self.records
            kernels.touch_spheres(len(pairs[-1]), pairs[-1], images, pose, self.shapes[1], *outputs)
            for found in pairs:
                kernels.touch_bodies(*self._share_out(found), images, sag, pose, *self.shapes, *outputs)
            kernels.touch_walls(*self._share_out(with_walls), *near, pose, *self.shapes, *outputs)

        own_proxies = self.collect(launch)
        self.records[:, self.count] = 0
        return own_proxies

    def collect(self, launch: Callable[[int, Array, Array], None]) -> int:
        """`launch` gets the capacity, the counts and the names, and runs again if they overflow.

        Returns how many touches need a proxy of their own."""
        while True:
            self._claimed.fill(0)
            launch(len(self.names), self._claimed, self.names)
            self.count, own_proxies = self._model.device.download(self._claimed).tolist()
            if self.count < len(self.names):
                return int(own_proxies)
            self._reserve()

    @cached_property
    def _kernels(self) -> SimpleNamespace:
        """They are slow to compile, and clumps with soft contacts do without."""
        precision = {"DOUBLE_PRECISION": self._model.switches["DOUBLE_PRECISION"]}
        return self._model.device.load("contacts/manifolds/touches.cpp", precision)

    def _share_out(self, entries: Array) -> tuple[int, int, int, Array, Array]:
        """A launch's extent, then its first arguments."""
        device, count = self._model.device, len(entries)
        threads = min(device.threads, max(count // _PAIRS_PER_THREAD, 1))
        tasks = min(count, _MOST_TASKS if device.wide_launches else threads)
        return tasks, tasks, count, device.buffer("tasks", (tasks, _TASK_WORDS), np.float64), entries

    def _reserve(self) -> None:
        buffer, capacity = self._model.device.buffer, self.count + self.count // 4 + 64
        self.names = buffer("touch names", (capacity, _NAME_WORDS), np.int32)
        self.records = buffer("touches", (_PLANES, capacity, _TOUCH_WORDS), self._model.real)
