"""A rank's bodies, on its device: first the wide ones, which every rank holds, then those of its slab."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from distsim.backend.device import Array
from distsim.bodies.model import Model
from distsim.fields import FIELDS, BodyTable, Columns, joined

_SPIN_MOBILITY = 2.5  # mass × radius² / inertia, for a solid sphere


def mobilities(mass: NDArray[np.float64], model: Model) -> NDArray[np.float64]:
    """The last two words of each motion."""
    return np.outer(model.scales.mass / mass, [1.0, _SPIN_MOBILITY])


def columns_of(table: BodyTable, model: Model) -> Columns:
    """The fields, and the engine's own arrays. Sorting, migration and checkpoints go by this alone."""
    columns = table.columns([*model.body_fields, *table.extra])
    velocity, spin = columns.pop("velocity"), columns.pop("angular_velocity") * table.radius[:, None]
    motion = np.hstack([velocity, spin, mobilities(table.mass, model)]) * ~columns.pop("fixed")[:, None]
    if model.scene.time.integrator == "bdf2":
        columns["trend"] = np.zeros((len(table), 12), model.real)  # see bdf2.cpp
    if model.scene.is_soft:
        columns["remainder"] = np.zeros((len(table), 6), np.float32)  # see soft/courses.cpp
    return columns | {
        "motion": motion.astype(model.real),  # see records.h
        "envelope": np.zeros((len(table), 4), np.float32),  # m: the centre and radius of a sphere
        "periodic_wraps": np.zeros(len(table), np.int32),  # see records.h
        "allowance": np.zeros(len(table), np.float32),  # m: extra margin, while a step is repeated
    }


class Bodies:
    """The arrays of `columns_of`, as attributes."""

    id: Array
    position: Array  # Before the pending overlap correction.
    radius: Array
    mass: Array
    material: Array
    passes: Array
    motion: Array
    envelope: Array
    periodic_wraps: Array
    allowance: Array
    orientation: Array  # These two only if the scene `is_rigid`.
    shape: Array
    trend: Array  # Only under BDF2.
    remainder: Array  # Only with soft contacts.
    acceleration: Array  # Only once a force other than gravity acts.
    porosity: Array  # These three only in a fluid,
    sauter_diameter: Array
    resistance: Array
    temperature: Array  # and these four only with heat.
    power: Array
    conducted: Array
    warming: Array
    wear: Array  # Only with wear.

    def __init__(self, model: Model, columns: Columns) -> None:
        """Each body is in the columns of one rank, whichever. A checkpoint's bring their added fields."""
        self._model, self._device = model, model.device
        added = {key: field for key, field in FIELDS.items() if key in columns}
        self.fields = {field.key: field for field in model.body_fields} | added
        self.with_ghosts: dict[str, Array] = {}  # By key, each ghosted field as `share_fields` left it.
        self.numbering = 0  # It grows whenever bodies change rows.
        self._store(columns)

    @property
    def first_counted(self) -> int:
        """Rank 0 alone counts the wide bodies, which every rank holds."""
        return self.wide if self._model.world.rank else 0

    @property
    def accelerations(self) -> tuple[Array, int]:
        """The records of records.h, and their stride."""
        if "acceleration" in self._storage:
            return self.acceleration, self.acceleration.shape[1]
        return self._model.gravity_record, 0

    @property
    def as_spheres(self) -> tuple[Array, Array, Array]:
        """The arguments of `grain_radius` in grain.h."""
        shape = self.shape if self._model.oriented else self.material[:0]
        return self.radius, shape, self._model.equal_radius

    def forecast(self, step: float) -> tuple[Any, ...]:
        """The arguments of `forecast` in forecast.h."""
        return self.radius, self.motion, self.allowance, *self.accelerations, step

    def add_field(self, key: str) -> Array:
        """Collective: the array of one of `FIELDS`. If it is new to this run, it holds its default."""
        if key not in self.fields:
            self.fields[key] = FIELDS[key]
            self._storage[key] = self._device.upload(FIELDS[key].defaults(self.count))
            self._resize(self.count)
        return getattr(self, key)

    def share_fields(self, ghosts: int, share: Callable[[Array], None]) -> None:
        """Collective: copy each ghosted field, with rows after the bodies' for `share` to fill."""
        for key, field in self.fields.items():
            if field.ghosted:
                shape = self.count + ghosts, *field.shape
                values = self._device.buffer(f"ghosted {key}", shape, field.dtype)
                values[: self.count] = getattr(self, key)
                share(values)
                self.with_ghosts[key] = values

    def table_of(self, columns: Columns) -> BodyTable:
        """From the rows that `download` gave."""
        motion = columns["motion"]
        unpacked = {
            "velocity": motion[:, :3].astype(np.float64),
            "angular_velocity": motion[:, 3:6] / columns["radius"][:, None],
            "fixed": motion[:, 6] == 0,
        }
        return BodyTable.of(columns | unpacked, self.fields.values())

    def regroup(self) -> None:
        """Collective, and slow: give every rank the wide bodies that `exchange` has added to a slab."""
        self._store(self.download(slice(self.first_counted, None)))

    def _store(self, columns: Columns) -> None:
        model = self._model
        is_wide = model.scales.is_wide(columns["radius"], columns.get("shape"))
        if model.scene.mechanism_ids:
            is_wide |= np.isin(columns["id"], model.scene.mechanism_ids)
        wide = joined(model.world.gather({name: column[is_wide] for name, column in columns.items()}))
        order = np.argsort(wide["id"])
        self.wide = len(order)
        self._storage = {
            name: self._device.upload(np.concatenate([wide[name][order], column[~is_wide]]))
            for name, column in columns.items()
        }
        self._resize(len(self._storage["id"]))

    def download(self, rows: NDArray[Any] | slice, copy: bool = True) -> Columns:
        """Some rows on the host. Without `copy` they may be the engine's own: read them before it steps."""
        device = self._device
        if isinstance(rows, slice):
            columns = {name: device.download(getattr(self, name)[rows]) for name in self._storage}
            return {name: column.copy() for name, column in columns.items()} if copy else columns
        index = device.upload(rows)
        return device.download_all({name: array[index] for name, array in self._storage.items()})

    def exchange(self, leaving: NDArray[Any], arriving: Mapping[str, NDArray[Any]]) -> None:
        """Drop some rows and add others. The last rows fill the holes, so little is copied.

        A wide body must be dropped on every rank. A field that `arriving` lacks takes its default."""
        device = self._device
        if self.wide and (leaving < self.wide).any():
            leaving = self._move_to_slab(leaving)
        kept = self.count - len(leaving)
        count = kept + len(arriving["id"])
        stays = np.ones(len(leaving), np.bool_)
        stays[leaving[leaving >= kept] - kept] = False
        holes, fillers = device.upload(leaving[leaving < kept]), device.upload(kept + np.flatnonzero(stays))
        for name, array in self._storage.items():
            if len(holes):
                array[holes] = array[fillers]
            if count > len(array):
                self._storage[name] = device.xp.empty((count + count // 8, *array.shape[1:]), array.dtype)
                self._storage[name][:kept] = array[:kept]
            if count > kept:
                rows = arriving[name] if name in arriving else self.fields[name].defaults(count - kept)
                self._storage[name][kept:count] = device.upload(rows)
        self._resize(count)

    def reorder(self, order: Array) -> None:
        """Permute the slab's bodies. No result depends on their order; only speed does."""
        self.numbering += 1
        for array in self._storage.values():
            slab = array[self.wide : self.count]
            slab[...] = slab.take(order, axis=0)

    def _move_to_slab(self, leaving: NDArray[Any]) -> NDArray[Any]:
        """Make the leaving wide bodies the slab's first. Returns `leaving` in the new numbering."""
        gone = leaving[leaving < self.wide]
        order = self._device.upload(np.concatenate([np.delete(np.arange(self.wide), gone), gone]))
        for array in self._storage.values():
            array[: self.wide] = array[order]
        in_slab = leaving[leaving >= self.wide]
        self.wide -= len(gone)
        return np.concatenate([self.wide + np.arange(len(gone)), in_slab])

    def _resize(self, count: int) -> None:
        self.count, self.numbering = count, self.numbering + 1
        for name, array in self._storage.items():
            setattr(self, name, array[:count])
