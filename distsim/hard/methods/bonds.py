"""The linear formulation of Mazhar (2013): touching contacts are bonds, and friction an applied force."""

from __future__ import annotations

import itertools

from distsim.backend.device import TILE
from distsim.backend.tally import Tally
from distsim.hard.methods.contacts import ContactProblem
from distsim.hard.methods.problem import Sweep, Vector

_SWEEPS = 4  # To find what is applied: friction, and the impacts of pairs that do not yet touch.


class BondedProblem(ContactProblem):
    """The normal impulses of another problem's bonds, which push or pull without limit. That problem can
    no longer be used."""

    strained = 0  # After `commit`: the bonds, on all ranks, that pull harder than their cohesion.

    def __init__(self, cones: ContactProblem) -> None:
        vars(self).update(vars(cones))
        model, shape = self._model, (len(cones.start), self._model.laws.points, TILE)
        *_, swept = cones.sweeps(cones.start, itertools.repeat(Sweep(), _SWEEPS))
        bonds = model.device.filled("bonds", shape, model.real)
        self.start, self._applied = model.device.xp.zeros(shape, model.real), swept * 0.0
        outputs = bonds, self.start, self._applied
        self._visit(self._kernels.make_bonds, *self._contact, self._moved, cones.start, swept, *outputs)
        self._moved[...] = self._free
        self._push(self._applied)
        self._free[...] = self._moved
        self._lay_out(model.laws.points, bonds)

    def commit(self, x: Vector) -> None:
        self._graph.slots.motion[...] = self._respond(x)
        total, strained = self._applied.copy(), Tally(self._model.device, 0, 1)
        self._visit(
            self._kernels.add_pressures, *self._contact, self._moved, self._pushed, total, strained.words
        )
        self._keep(total)
        self.strained = int(strained.read(self._model.world.stack)[0])

    def _error(self, x: Vector) -> Vector:
        """The same as the general formula, which a huge impulse would round to zero."""
        return self.velocity(x)
