"""The narrow phase for shapes: the manifolds that may close within a step. touch.h describes a touch."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from distsim.backend.device import Array
from distsim.bodies.model import Model
from distsim.bodies.state import Bodies
from distsim.domain.periodic import Images

_PLANES, _TOUCH_WORDS, _NAME_WORDS = 6, 8, 6
_TABLES = (
    "part_range",
    "inner_radius",
    "part_index",
    "part_geometry",
    "vertices",
    "planes",
    "face_range",
    "corners",
)


class Touches:
    """Record `count`, just after the last, is blank."""

    def __init__(self, model: Model) -> None:
        self._model, scene = model, model.scene
        self._kernels = model.device.load("contacts/manifolds/touches.cpp")
        self._shapes = [model.device.upload(getattr(scene.shape_table, name)) for name in _TABLES]
        self._claimed = model.device.xp.zeros(2, np.int64)
        self.count = self.proxies = 0
        self._make_room()

    @property
    def wall_motion(self) -> Array:
        return self.records[-1]

    def find(
        self,
        pose: Array,
        bodies: Bodies,
        pairs: Sequence[Array],
        images: Images,
        wall_proxies: Array,
        facets: Sequence[Array],
        step: float,
    ) -> None:
        image_sites, sag = images.site.astype(np.float64), self._model.gravity * step * step
        while True:
            self._claimed.fill(0)
            outputs = bodies.wide, len(self.names), self._claimed, self.names, self._exact
            for found in pairs:
                self._kernels.touch_bodies(len(found), found, image_sites, sag, pose, *self._shapes, *outputs)
            near = wall_proxies, *facets, bodies.envelope, step
            self._kernels.touch_walls(len(wall_proxies), *near, pose, *self._shapes, *outputs)
            self.count, self.proxies = self._model.device.download(self._claimed).tolist()
            if self.count < len(self.names):
                break
            self._make_room()
        self.records[:, : self.count] = self._exact[:, : self.count]
        self.records[:, self.count] = 0

    def _make_room(self) -> None:
        buffer, room = self._model.device.buffer, self.count + self.count // 4 + 64
        self.names = buffer("touch names", (room, _NAME_WORDS), np.int32)
        self.records = buffer("touches", (_PLANES, room, _TOUCH_WORDS), self._model.real)
        self._exact = buffer("exact touches", self.records.shape, np.float64)
