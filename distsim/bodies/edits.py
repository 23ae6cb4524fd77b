"""The one way to add, change and remove bodies."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from distsim.backend.device import Array
from distsim.backend.tally import Tally
from distsim.bodies.model import Model
from distsim.bodies.state import Bodies, columns_of
from distsim.errors import InputError
from distsim.fields import FIELDS, BodyTable, extra_fields, joined

Ids = NDArray[np.int64]

_NO_IDS: Ids = np.zeros(0, np.int64)
_KERNELS = "bodies/edits.cpp"
_CORE_KEYS = FIELDS.keys() - {field.key for field in extra_fields(FIELDS.values())} - {"type", "passes"}
_SPEEDS = {"velocity", "angular_velocity"}
_OF_WIDE = {"radius", "mass", "shape"}  # Their proxies depend on these.
_WRAP_BITS = 10  # As in records.h.


class Edit(NamedTuple):
    """Every rank gives the same one, unless it is `local`. No id may both leave and enter."""

    ids: Ids = _NO_IDS  # Of the bodies to change.
    values: Mapping[str, NDArray[Any]] = {}  # Their new fields, by key.
    remove: Ids = _NO_IDS
    add: BodyTable = BodyTable.zeros()
    local: bool = False  # Whether `ids` are this rank's own, after `Editor.with_wide`.

    @property
    def changes_contacts(self) -> bool:
        """Whether it changes anything but the fields that bodies only carry."""
        return bool(len(self.remove) or len(self.add.id)) or not _CORE_KEYS.isdisjoint(self.values)


class Editor:
    """All is collective. Pairs number their bodies by row, so rows stay until `compact`."""

    def __init__(self, model: Model, bodies: Bodies) -> None:
        self._model, self._bodies = model, bodies
        self._found = Tally(model.device, 0, 1)
        self._listed: tuple[bytes, bool] | None = None  # The ids in the hash table, and whether local.
        self._leaving, self._wide_entered = _NO_IDS, False
        self.edited = False  # Whether the contacts must be found anew.

    def find(self, ids: Ids, local: bool = False) -> Array:
        """For each of this rank's bodies, its place in `ids`, or −1. Each id must be a body's, once; but
        for `local` ones, `with_wide` checks that.

        A coupled code gives the same ids at every step, so the answer is kept while it holds."""
        if (listed := (ids.tobytes(), local)) != self._listed:
            self._listed = None
            self._index(ids)
            self._look_up()
            if not local:
                self._refuse_missing(ids)
            self._listed = listed
        elif self._numbering != self._bodies.numbering:
            self._look_up()
        return self._entry_of

    def with_wide(self, edit: Edit) -> Edit:
        """Checks a `local` edit. Rank 0 owns the wide bodies, and the others get its values for them."""
        world, bodies = self._model.world, self._bodies
        world.together(lambda: self._refuse_foreign(edit.ids))
        if world.size == 1 or not bodies.wide:
            return edit
        entries = self._model.device.download(self._entry_of[: bodies.wide])
        own = {**edit.values, "id": edit.ids}
        wide = world.on_first(lambda: {key: column[entries[entries >= 0]] for key, column in own.items()})
        values = joined([own, wide]) if world.rank else own
        return edit._replace(ids=values.pop("id"), values=values)

    def rows(self, ids: Ids, local: bool = False) -> tuple[Ids, Ids]:
        """This rank's rows among `ids`, and their places there."""
        entry_of = self._model.device.download(self.find(ids, local))
        rows = np.flatnonzero(entry_of >= 0)
        return rows, entry_of[rows]

    def set_fields(self, edit: Edit) -> None:
        """Applies an edit that changes no contacts, on the device."""
        device, bodies, entry_of = self._model.device, self._bodies, self.find(edit.ids, edit.local)
        set_field, count = self._model.kernels(_KERNELS).set_field, max(len(edit.ids), 1)
        for key, column in edit.values.items():
            array = bodies.add_field(key)
            words = device.upload(np.ascontiguousarray(column, array.dtype).view(np.int32))
            set_field(bodies.count, entry_of, words, words.size // count, array.view(np.int32))

    def check(self, edit: Edit) -> None:
        """Raises if an edit that `changes_contacts` cannot be applied."""
        if len(edit.remove):
            self.find(edit.remove)
        if edit.values:
            self.find(edit.ids, edit.local)
        if self.crosses_width(edit):
            raise InputError(f"No radius can cross {self._model.scales.wide_radius:g} m in this engine.")

    def crosses_width(self, edit: Edit) -> bool:
        """Whether a body would become wide, or cease to be."""
        if "radius" not in edit.values:
            return False
        device, limit, (rows, entries) = self._model.device, self._model.scales.wide_radius, self._rows(edit)
        before = device.download(self._bodies.radius[device.upload(rows)])
        return self._model.world.any(
            bool(((edit.values["radius"][entries] > limit) != (before > limit)).any())
        )

    def preview(self, edit: Edit) -> tuple[Ids, BodyTable]:
        """This rank's rows that it changes, and what they become. A mass follows the size and material."""
        if not edit.values:
            return _NO_IDS, BodyTable.zeros()
        bodies, values, (rows, entries) = self._bodies, edit.values, self._rows(edit)
        old = bodies.table_of(bodies.download(rows))
        new = BodyTable.of(
            old.columns() | {key: column[entries] for key, column in values.items()}, old.extra
        )
        if "mass" not in values and values.keys() & {"radius", "material"}:
            density = np.array([material.density for material in self._model.scene.materials.values()])
            scale = new.radius / old.radius
            new.mass[:] *= scale * scale * scale * (density[new.material] / density[old.material])
        return rows, new

    def apply(self, edit: Edit) -> None:
        """One that `changes_contacts`."""
        model, bodies = self._model, self._bodies
        if len(edit.remove):
            rows = self.rows(edit.remove)[0]
            self._leaving = np.union1d(self._leaving, rows) if len(self._leaving) else rows
        if edit.values:
            self._change(edit)
        # Otherwise the pairs hold while each body is in its envelope, which every search checks.
        regrouped = "material" in edit.values or (bodies.wide and edit.values.keys() & _OF_WIDE)
        self.edited |= bool(len(edit.remove) or len(edit.add) or regrouped)
        if len(edit.add):
            share = edit.add.take(slice(model.world.rank, None, model.world.size))  # Migration sorts them.
            bodies.exchange(_NO_IDS, columns_of(share, model))
            self._wide_entered |= bool(model.scales.is_wide(edit.add.radius, edit.add.shape).any())

    def widest_staying(self) -> float:
        """m, the largest envelope that `compact` will leave in any slab."""
        model, bodies = self._model, self._bodies
        shape = bodies.shape if "shape" in bodies.fields else None
        sizes = bodies.envelope[:, 3] * ~model.scales.is_wide(bodies.radius, shape)
        sizes[model.device.upload(self._leaving)] = 0
        return model.world.largest(model.device.download(sizes[bodies.wide :]), 0.0)

    def renumber(self) -> bool:
        """For a rebuild. False if there was no edit."""
        edited, self.edited = self.edited, False
        if edited:
            self.compact()
        return edited

    def compact(self) -> None:
        """Drop the removed bodies, and give every rank the new wide ones. The pairs no longer hold."""
        if len(self._leaving):
            self._bodies.exchange(self._leaving, {"id": _NO_IDS})
        if self._wide_entered:
            self._bodies.regroup()
        self._leaving, self._wide_entered, self._listed = _NO_IDS, False, None

    def _index(self, ids: Ids) -> None:
        device, mask = self._model.device, (2 << len(ids).bit_length()) - 1
        self._table = device.upload(ids.copy()), mask, device.filled("edited ids", mask + 1, np.int32)
        index_ids = self._model.kernels(_KERNELS).index_ids
        if (repeated := self._model.reduce(index_ids, len(ids), *self._table, local=True)[0]) >= 0:
            raise InputError(f"The id {ids[int(repeated)]} is given twice. List each body once.")

    def _look_up(self) -> None:
        bodies, find_ids = self._bodies, self._model.kernels(_KERNELS).find_ids
        self._entry_of = self._model.device.buffer("edited entries", bodies.count, np.int32)
        self._numbering, outputs = bodies.numbering, (self._entry_of, self._found.cleared())
        find_ids(bodies.count, bodies.id, *self._table, bodies.first_counted, *outputs)

    def _rows(self, edit: Edit) -> tuple[Ids, Ids]:
        return self.rows(edit.ids, edit.local)

    def _refuse_foreign(self, ids: Ids) -> None:
        """On this rank alone."""
        entry_of = self.find(ids, local=True)[self._bodies.first_counted :]
        if self._found.read()[0] < len(ids):
            entries = self._model.device.download(entry_of)
            foreign = np.delete(ids, entries[entries >= 0])[0]
            raise InputError(
                f"Rank {self._model.world.rank} has no body with the id {foreign} now. "
                "With local=True, take the ids from `local().id` after each step or edit."
            )

    def _refuse_missing(self, ids: Ids) -> None:
        world = self._model.world
        if self._found.read(world)[0] < len(ids):
            entries = self._model.device.download(self._entry_of)
            missing = np.delete(ids, np.concatenate(world.gather(entries[entries >= 0])))
            raise InputError(
                f"No body has the id {missing[0]} now. Take the ids from `frame().id`: an outlet may have "
                "removed this one, or it may wait to return."
            )

    def _change(self, edit: Edit) -> None:
        """Through a table, which brings the mobilities and the spin's scale up to date."""
        model, bodies, values = self._model, self._bodies, edit.values
        for key in sorted(values.keys() - bodies.fields.keys()):
            bodies.add_field(key)
        rows, table = self.preview(edit)
        changed, index = columns_of(table, model), model.device.upload(rows)
        keys = {"motion", "mass", *values, *(("trend", "remainder") if values.keys() & _SPEEDS else ())}
        if "position" in values and model.scene.domain.periodic:
            # The keys of its contacts count the periods that a body has been moved by.
            before, period = bodies.download(rows), np.array(model.scene.domain.period)
            laps = np.rint((before["position"] - table.position) / np.where(period > 0, period, np.inf))
            wraps = before["periodic_wraps"] + (laps.astype(np.int64) << _WRAP_BITS * np.arange(3)).sum(
                axis=1
            )
            changed["periodic_wraps"], keys = wraps, keys | {"periodic_wraps"}
        for key in changed.keys() & keys:
            array = getattr(bodies, key)
            array[index] = model.device.upload(changed[key].astype(array.dtype))
