"""Free motion and integration of bodies that have an orientation and an inertia tensor."""

from __future__ import annotations

from typing import Any

import numpy as np

from distsim.backend.device import Array
from distsim.bodies.model import Model
from distsim.bodies.motion import Motion
from distsim.bodies.slots import SLOTS_PER_DUMMY, Slots
from distsim.bodies.state import Bodies
from distsim.fields import Columns

_POSE_WORDS = 16  # As in records.h.


class RigidMotion(Motion):
    pose: Array

    def __init__(self, model: Model, bodies: Bodies) -> None:
        super().__init__(model, bodies)
        self._rigid = model.kernels("contacts/manifolds/motion.cpp")
        table = model.scene.shape_table
        self._inertia, self._inverse_inertia, self._inner_radius = map(
            model.device.upload, (table.inertia, table.inverse_inertia, table.inner_radius)
        )

    def write_poses(self, step: float, ghosts: int) -> Array:
        """The bodies' pose records, with room for the ghosts'."""
        bodies = self._bodies
        self.pose = self._model.device.buffer("pose", (bodies.count + ghosts, _POSE_WORDS), np.float64)
        state = bodies.position, bodies.orientation, bodies.shape, bodies.id
        self._rigid.write_poses(bodies.count, *self._path(step), *state, self.pose)
        return self.pose

    def open_slots(self, proxies: int, blocks: int, step: float) -> tuple[Slots, Array]:
        """Slots and their inertia records, filled for bodies and dummies. Ghosts lack only their motion."""
        model, bodies, posed = self._model, self._bodies, len(self.pose)
        first_dummy = posed + proxies
        records = model.device.buffer(
            "rigid slots", (4, first_dummy + SLOTS_PER_DUMMY * (blocks + 1), 8), model.real
        )
        records[:, first_dummy:] = 1
        site, motion, shift, inertia = records
        self._rigid.fall(bodies.count, *self._path(step), motion)
        self._rigid.fill_slots(posed, self.pose, self._inverse_inertia, site, shift, inertia)
        return Slots(bodies.wide, bodies.count, posed, first_dummy, site, motion, shift), inertia

    def integrate(self, slots: Slots, step: float) -> None:
        bodies = self._bodies
        state = bodies.position, bodies.orientation, bodies.motion, bodies.allowance
        self._rigid.integrate(bodies.count, self.pose, slots.motion, slots.shift, self._inertia, step, *state)

    def widen(self, slots: Slots, step: float) -> None:
        bodies = self._bodies
        before = bodies.radius, bodies.motion, *self._gravity, step
        self._rigid.widen(bodies.count, *before, slots.motion, bodies.shape, bodies.allowance)
        self._rigid.add_shifts(bodies.count, self.pose, slots.shift, bodies.position, bodies.orientation)

    def corrected(self, slots: Slots, rows: slice) -> Columns:
        device, count = self._model.device, self._bodies.count
        position, orientation = (device.xp.empty((count, words), np.float64) for words in (3, 4))
        self._rigid.add_shifts(count, self.pose, slots.shift, position, orientation)
        return {
            "position": device.download(position[rows]),
            "orientation": device.download(orientation[rows]),
        }

    def _tally_motion(self, *arguments: Any) -> None:
        bodies = self._bodies
        shapes = bodies.orientation, bodies.shape, self._inertia, self._inner_radius
        self._rigid.survey(*arguments, *shapes, self._survey.cleared())
