"""What each body carries: the declarations of its fields, and tables of their values on the host.

To give bodies a new field, add a line to `FIELDS`. Ghosts, migration, recirculation, checkpoints, snapshots,
frames and exports all loop over the declarations.
"""

from __future__ import annotations

import dataclasses
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

Columns: TypeAlias = dict[str, NDArray[Any]]  # Arrays with the same rows, by name.


class Field(NamedTuple):
    """The declaration of a value that each body has."""

    name: str  # In snapshots, frames and exports.
    dtype: str = "f8"
    shape: tuple[int, ...] = ()  # Of one body's value.
    unit: str = ""
    default: float | tuple[float, ...] = 0.0
    ghosted: bool = False  # Whether kernels read it on ghosts too: see `Bodies.with_ghosts`.
    # In snapshots. `output.fields` chooses among the optional ones.
    written: Literal["always", "optional", "never"] = "optional"
    # Whether a scene has it, or the property of `Scene` that says so. False awaits `Bodies.add_field`.
    when: bool | str = True
    attribute: str = ""  # Its `key`, where `name` cannot be one.

    @property
    def key(self) -> str:
        """Its name among columns, as an attribute of `Bodies`, and in checkpoints."""
        return self.attribute or self.name

    @property
    def is_real(self) -> bool:
        return self.dtype.startswith("f")

    def defaults(self, count: int) -> NDArray[Any]:
        values = np.zeros((count, *self.shape), self.dtype)
        if self.default:  # Zeros take no memory until they are written to.
            values[:] = self.default
        return values


_DECLARATIONS = (
    Field("id", "i8", written="always"),
    Field("position", shape=(3,), unit="m", written="always"),
    Field("radius", unit="m", written="always"),
    Field("velocity", shape=(3,), unit="m/s"),
    Field("angular_velocity", shape=(3,), unit="rad/s"),
    Field("mass", unit="kg"),
    Field("material", "i4"),
    Field("type", "i4"),
    Field("fixed", "?", written="never"),
    Field("pass", "i4", attribute="passes"),
    Field("orientation", shape=(4,), default=(1, 0, 0, 0), written="always", when="is_rigid"),
    Field("shape", "i4", written="always", when="is_rigid"),
    Field("held_force", shape=(3,), unit="N", written="never", when=False),  # These two from `set_forces`.
    Field("held_torque", shape=(3,), unit="N m", written="never", when=False),
    Field("acceleration", shape=(6,), unit="m/s²", written="never", when=False),  # See records.h.
    Field("porosity", default=1.0, when="has_fluid"),  # Of the bed round it.
    Field("drag", unit="N", when="has_fluid"),  # The size of the fluid's force, buoyancy apart.
    Field("sauter_diameter", unit="m", written="never", when="has_fluid"),  # Round it. 0 stands for its own.
    Field("resistance", unit="N s/m", written="never", when="has_fluid"),  # Its drag over its slip.
    Field("temperature", unit="K", default=293.15, when="has_heat"),
    Field("power", unit="W", when="has_heat"),
    Field("conducted", unit="W", when="has_heat"),  # What it gains from other bodies, radiation included.
    Field("warming", shape=(6,), written="never", when="has_heat"),  # See heat/stepping.cpp.
    Field("wear", unit="kg", when="has_wear"),
)
FIELDS = {field.key: field for field in _DECLARATIONS}
WARMTH = "temperature", "power"  # The fields of heat that a user gives.


def user_field(name: str, default: float) -> Field:
    """An entry of a scene's [fields]. The prefix keeps it apart from the engine's own arrays."""
    return Field(name, default=default, attribute=f"user_{name}")


@dataclasses.dataclass(frozen=True)
class BodyTable:
    """One row per body, in any order. `table[field]` gives any field, with defaults if the table lacks it."""

    id: NDArray[np.int64]
    position: NDArray[np.float64]
    radius: NDArray[np.float64]  # For other shapes, of the bounding sphere.
    velocity: NDArray[np.float64]
    angular_velocity: NDArray[np.float64]
    mass: NDArray[np.float64]
    material: NDArray[np.int32]  # Index into Scene.material_names.
    type: NDArray[np.int32]  # Index into Scene.type_names.
    fixed: NDArray[np.bool_]
    passes: NDArray[np.int32]  # Times that an outlet has sent the body back.
    # Both or neither.
    orientation: NDArray[np.float64] | None = None  # w, x, y, z, from the body's axes to the world's.
    shape: NDArray[np.int32] | None = None  # Index into Scene.shape_table.
    extra: Mapping[Field, NDArray[Any]] = dataclasses.field(default_factory=dict)  # All other fields.

    @staticmethod
    def of(columns: Columns, fields: Iterable[Field] = ()) -> BodyTable:
        """From columns by key, among them `id`. Of the extra fields, only those in `fields` are taken."""
        named = {key: column for key, column in columns.items() if key in _ATTRIBUTES}
        count = len(named["id"])
        absent = {key: FIELDS[key].defaults(count) for key in _REQUIRED if key not in named}
        extra = {field: columns[field.key] for field in extra_fields(fields) if field.key in columns}
        return BodyTable(**named, **absent, extra=extra)

    @staticmethod
    def zeros(count: int = 0) -> BodyTable:
        return BodyTable.of({"id": np.zeros(count, np.int64)}) if count else _EMPTY

    @staticmethod
    def join(tables: Sequence[BodyTable]) -> BodyTable:
        """With every field that any of them has."""
        fields = dict.fromkeys(field for table in tables for field in table.optional_fields)
        parts = tables or [_EMPTY]
        columns: dict[str, Any] = {
            key: np.concatenate([getattr(table, key) for table in parts]) for key in _REQUIRED
        }
        columns |= {field.key: np.concatenate([table[field] for table in parts]) for field in fields}
        return BodyTable.of(columns, fields) if fields else BodyTable(**columns)

    def __len__(self) -> int:
        return len(self.id)

    def __getitem__(self, field: Field) -> NDArray[Any]:
        column = getattr(self, field.key) if field.key in _ATTRIBUTES else self.extra.get(field)
        return field.defaults(len(self)) if column is None else column

    @property
    def optional_fields(self) -> list[Field]:
        """The fields that it holds beyond those that every table has."""
        pose = (FIELDS[key] for key in ("orientation", "shape") if getattr(self, key) is not None)
        return [*pose, *self.extra]

    def columns(self, fields: Iterable[Field] | None = None) -> Columns:
        """By key. Without `fields`, those that it holds."""
        if fields is None:
            return self._attributes() | self.columns(self.extra)
        return {field.key: self[field] for field in fields}

    def take(self, rows: NDArray[Any] | slice) -> BodyTable:
        extra = {field: column[rows] for field, column in self.extra.items()}
        return BodyTable(**{key: column[rows] for key, column in self._attributes().items()}, extra=extra)

    def _attributes(self) -> Columns:
        return {key: column for key in _ATTRIBUTES if (column := getattr(self, key)) is not None}


def extra_fields(fields: Iterable[Field]) -> list[Field]:
    """Those that are not attributes of a table or a frame."""
    return [field for field in fields if field.key not in _ATTRIBUTES]


def joined(parts: Sequence[Mapping[str, NDArray[Any]]]) -> Columns:
    """The rows of each part in turn, column by column."""
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


_ATTRIBUTES = {key: FIELDS[key] for key in BodyTable.__annotations__ if key in FIELDS}
_REQUIRED = [key for key, field in _ATTRIBUTES.items() if field.when is True]
_EMPTY = BodyTable.of({"id": np.zeros(0, np.int64)})
